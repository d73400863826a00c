/* AArch64: 100 turns of a loop with one aligned load, and a store that is one byte off. */
	.globl _start
_start:
	adrp x0, data
	add x0, x0, :lo12:data
	mov x1, #100
loop:
	ldr x2, [x0]
store:
	stur w2, [x0, #1]
	subs x1, x1, #1
	b.ne loop
leave:
	mov x0, #0
	mov x8, #93
	svc #0

	.data
	.balign 8
data:
	.quad 0
