/* Linux's names for each guest's numbers. */
#include <string.h>

#include "arch/arch.h"

struct names {
	uint32_t base, count;
	const uint16_t *indexes;
};

struct linux_abi {
	const char *target;
	struct names syscalls, errnos, signals;
};

#define NAMES(base, table)                   \
	{                                    \
		base, QT_COUNT(table), table \
	}

#include "arch/linux_names.h"

static const struct linux_abi *abi_of(const struct arch *arch)
{
	static const struct linux_abi none;

	for (size_t i = 0; arch && i < QT_COUNT(linux_abis); i++) {
		const char *target = linux_abis[i].target;

		/* Each traced process asks for thousands of names as it starts. */
		if (target[0] == arch->target[0] && strcmp(target, arch->target) == 0)
			return &linux_abis[i];
	}
	return &none;
}

static const char *name_in(const struct names *names, uint32_t number)
{
	number -= names->base;
	return number < names->count ? linux_names[names->indexes[number]] : NULL;
}

const char *arch_syscall_name(const struct arch *arch, uint32_t number)
{
	static const char *const arm_private[] = { "cacheflush", "usr26", "usr32", "set_tls",
						   "get_tls" };
	uint32_t index = number - 0xf0002;

	if (arch && arch->isa == QT_ISA_ARM && index < QT_COUNT(arm_private))
		return arm_private[index];
	return name_in(&abi_of(arch)->syscalls, number);
}

const char *arch_errno_name(const struct arch *arch, uint32_t number)
{
	if (number == QT_ERRNO_RESTART)
		return "ERESTARTSYS";
	return name_in(&abi_of(arch)->errnos, number);
}

const char *arch_signal_name(const struct arch *arch, uint32_t number)
{
	return name_in(&abi_of(arch)->signals, number);
}
