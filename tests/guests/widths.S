/* Thumb instructions of 2, 4 and 2 bytes, the last a jump into Arm code. */
	.syntax unified
	.thumb
	.globl _start
	.thumb_func
_start:
	ldr r1, =in_arm
mixed:
	movs r0, #0
	movw r7, #1
	bx r1
	.ltorg
	.arm
	.balign 4
in_arm:
	svc 0
