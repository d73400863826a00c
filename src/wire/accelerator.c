#include "wire/accelerator.h"

#include <string.h>

#include <qtrail/base.h>

bool is_qemu_option(const char *word, const char *name)
{
	return word[0] == '-' && strcmp(word + (word[1] == '-' ? 2 : 1), name) == 0;
}

/* What follows accel= in a list of settings, or NULL. */
static const char *accel_setting(const char *settings)
{
	const char *at = strstr(settings, ",accel=");

	if (strncmp(settings, "accel=", strlen("accel=")) == 0)
		return settings + strlen("accel=");
	return at ? at + strlen(",accel=") : NULL;
}

/* The accelerators that the option at @words names, or NULL. */
static const char *named_by(const char *const *words)
{
	if (is_qemu_option(words[0], "enable-kvm"))
		return "kvm";
	if (words[1] && is_qemu_option(words[0], "accel"))
		return accel_setting(words[1]) ? accel_setting(words[1]) : words[1];
	if (words[1] && (is_qemu_option(words[0], "M") || is_qemu_option(words[0], "machine")))
		return accel_setting(words[1]);
	return NULL;
}

const char *hardware_accelerator(const char *const *words)
{
	static const char *const names[][2] = { { "kvm", "KVM" }, { "xen", "Xen" } };
	const char *named = NULL;

	for (; *words && !named; words++)
		named = named_by(words);
	for (size_t i = 0; named && i < QT_COUNT(names); i++) {
		if (strncmp(named, names[i][0], strlen(names[i][0])) == 0)
			return names[i][1];
	}
	return NULL;
}
