/* QEMU's virt machine, at EL1. Its first gigabyte is devices, and the next two are the same RAM. */
#define GIC 0x08000000
#define TIMER_IRQ 27
#define PERIOD 3125
#define PSCI_CPU_OFF 0x84000002
#define PSCI_CPU_ON 0xc4000003
#define PSCI_RESET 0x84000009

.macro function name
	.globl \name
	.type \name, %function
\name:
.endm

function _start
	ldr x0, =stack
	mov sp, x0
	adr x0, vectors
	msr vbar_el1, x0
	mov x0, 0xff00 /* attribute 0 is a device, and 1 is RAM */
	msr mair_el1, x0
	ldr x0, =0x800020 /* 32 bits, through TTBR0 alone */
	msr tcr_el1, x0
	ldr x0, =first_table
	msr ttbr0_el1, x0
	mrs x0, sctlr_el1
	orr x0, x0, 1
	msr sctlr_el1, x0
	isb
	b tour

function timer_on
	ldr x0, =GIC
	mov w1, 1
	str w1, [x0]
	mov w2, 1 << TIMER_IRQ
	str w2, [x0, 0x100]
	add x0, x0, 0x10000
	mov w2, 0xff
	str w2, [x0, 4]
	str w1, [x0]
	mov x0, PERIOD
	msr cntv_tval_el0, x0
	msr cntv_ctl_el0, x1
	msr daifclr, 2
	ret

function timer_off
	msr daifset, 2
	msr cntv_ctl_el0, xzr
	ret

function wait
	wfi
	ret

function call
	svc 0
	ret

function undefined
	udf 0
	ret

function user
	adr x0, 1f
	msr elr_el1, x0
	mov x0, 0x3c0
	msr spsr_el1, x0
	mov x0, 10
	eret
1:	sub x0, x0, 1
	cbnz x0, 1b
	svc 0

function switch_space
	ldr x0, =second_table
	msr ttbr0_el1, x0
	isb
	ret

function second_cpu
	ldr x0, =PSCI_CPU_ON
	mov x1, 1
	adr x2, second_start
	hvc 0
	cbnz x0, 2f
	ldr x1, =second_done
1:	yield
	ldr w0, [x1]
	cbz w0, 1b
2:	ret

function second_start
	mov x0, 1000
function second_turn
	sub x0, x0, 1
	cbnz x0, second_turn
	ldr x1, =second_done
	str w1, [x1]
	ldr x0, =PSCI_CPU_OFF
	hvc 0

function reboot
	ldr x0, =PSCI_RESET
	hvc 0
1:	wfi
	b 1b

	.balign 0x800
function vectors
	.skip 0x200
function on_exception
	stp x0, x1, [sp, -16]!
	mrs x0, esr_el1
	lsr x0, x0, 26
	cbnz x0, 1f
	mrs x0, elr_el1
	add x0, x0, 4
	msr elr_el1, x0
1:	ldp x0, x1, [sp], 16
	eret

	.balign 0x80
function on_tick
	stp x0, x1, [sp, -16]!
	ldr x0, =ticks
	ldr w1, [x0]
	add w1, w1, 1
	str w1, [x0]
	ldr x0, =GIC + 0x10000
	mov x1, PERIOD
	msr cntv_tval_el0, x1
	ldr w1, [x0, 0xc]
	str w1, [x0, 0x10]
	ldp x0, x1, [sp], 16
	eret

	.balign 0x200
function from_user
	ret

	.data
.macro table name
	.balign 4096
	.globl \name
\name:
	.quad 0x401, 0x40000405, 0x40000405, 0
.endm
	table first_table
	table second_table
second_done:
	.word 0

	.bss
	.balign 16
	.skip 4096
stack:
