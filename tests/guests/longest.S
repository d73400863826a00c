/* For ever, blocks of the 512 instructions that QEMU allows at most, with a load in each. */
	.text
	.balign 4096
	.globl _start
_start:
	adr x1, _start
	mov x0, 0
	b turn
turn:
	and x2, x0, 255
	ldrb w3, [x1, x2]
	.rept 508
	nop
	.endr
	add x0, x0, 1
	b turn
