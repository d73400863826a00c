/* Finding a hypervisor on QEMU's command line. Under one, no plugin sees the guest. */
#ifndef WIRE_ACCELERATOR_H
#define WIRE_ACCELERATOR_H

#include <stdbool.h>

#define ACCELERATOR_REFUSAL \
	"under %s the guest runs on the host's CPU, where it cannot be traced; use -accel tcg"

/* The name of the one that QEMU would try first, or NULL. @words ends with NULL. */
const char *hardware_accelerator(const char *const *words);

/* Whether @word is QEMU's option @name, which it takes after one dash or two. */
bool is_qemu_option(const char *word, const char *name);

#endif
