/* The text of common AArch64 instructions that are newer than Capstone 4. */
#ifndef ARCH_AARCH64_TEXT_H
#define ARCH_AARCH64_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Replace @text if @code is an atomic, a copy or fill, or guards a branch or a return. */
void aarch64_newer_text(uint32_t code, char *text, size_t size);

#endif
