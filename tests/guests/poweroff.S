/* AArch64 with no system, on the virt board: add 1000, 999... 1 to a word, and switch off. */
	.globl _start
_start:
	adr x2, total
	mov x3, #1000
loop:
	ldr x4, [x2]
	add x4, x4, x3
	str x4, [x2]
	subs x3, x3, #1
	b.ne loop
	mov w0, #8
	movk w0, #0x8400, lsl #16
	hvc #0

	.data
	.balign 8
total:
	.quad 0
