/*
 * Arm's MPS2 board with a Cortex-M3. With CRASH, it loads from nowhere, and the HardFault's
 * handler faults too. With BURST, one instruction reads three of the UART's registers.
 */
#define SYSTICK 0xe000e010
#define AIRCR 0xe000ed0c
#define SHCSR 0xe000ed24
#define PERIOD 1250

.macro function name
	.globl \name
	.type \name, %function
	.thumb_func
\name:
.endm

	.syntax unified
	.section .vectors, "a"
	.word stack, _start, 0, on_hard_fault, 0, 0, on_undefined, 0, 0, 0, 0, on_call, 0, 0, 0
	.word on_tick

	.text
function _start
#ifdef CRASH
	ldr r0, =stack - 256
	msr psp, r0
	movs r0, 2
	msr control, r0
	bl crash
function crash
	movs r0, 10
	movs r1, 11
	movs r2, 12
	ldr r3, =0x70000004
	mov r12, r2
	.globl bad_load
bad_load:
	ldr r0, [r3]
#endif
#ifdef BURST
	ldr r0, =UART + 0xfe0
	.globl burst
burst:
	ldm r0, {r1, r2, r3}
#endif
	ldr r0, =UART
	movs r1, 16
	str r1, [r0, 16]
	movs r1, 1
	str r1, [r0, 8]
	ldr r0, =SHCSR
	mov r1, 1 << 18
	str r1, [r0]
	ldr r0, =SHCSR - 4 /* SysTick must not keep the others out */
	mov r1, 0xff000000
	str r1, [r0]
	b tour

function timer_on
	ldr r0, =SYSTICK
	movw r1, PERIOD
	str r1, [r0, 4]
	str r1, [r0, 8]
	movs r1, 7
	str r1, [r0]
	bx lr

function timer_off
	cpsid i
	ldr r0, =SYSTICK
	movs r1, 0
	str r1, [r0]
	ldr r0, =AIRCR - 8 /* and clear one that is pending */
	mov r1, 1 << 25
	str r1, [r0]
	cpsie i
	bx lr

function wait
	wfi
	bx lr

function call
	svc 0
	bx lr

function undefined
	udf 0
	bx lr

function user
	movs r0, 10
	movs r1, 1
	msr control, r1
1:	subs r0, 1
	bne 1b
	svc 0
function switch_space
function second_cpu
	bx lr

function reboot
	ldr r0, =AIRCR
	ldr r1, =0x05fa0004
	str r1, [r0]
1:	wfi
	b 1b

function on_call
	movs r0, 0
	msr control, r0
	bx lr

function on_undefined
	ldr r0, [sp, 24]
	adds r0, 2
	str r0, [sp, 24]
	bx lr

function on_tick
	push {r4, lr}
	ldr r0, =ticks
	ldr r1, [r0]
	adds r1, 1
	str r1, [r0]
	pop {r4, pc}

function on_hard_fault
	udf 1

	.bss
	.balign 8
	.skip 4096
	.globl stack
stack:
