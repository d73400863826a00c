/*
 * QEMU's virt machine, in supervisor mode. The third gigabyte is RAM, the fourth the same again,
 * and the fifth the same for user code.
 */
#define FINISHER 0x100000
#define PERIOD 500
#define STIMECMP 0x14d
#define MENVCFG 0x30a

.macro function name
	.balign 4
	.globl \name
	.type \name, %function
\name:
.endm

.macro use_table table
	la t0, \table
	srli t0, t0, 12
	li t1, 8 << 60
	or t0, t0, t1
	csrw satp, t0
	sfence.vma
.endm

	.section .vectors, "ax"
function _start
	csrr t0, mhartid
	bnez t0, park
	la sp, stack
	li t0, -1
	csrw pmpaddr0, t0
	csrw mcounteren, t0
	csrw mideleg, t0
	csrwi pmpcfg0, 15
	li t0, 1 << 63
	csrw MENVCFG, t0
	li t0, 1 << 2 | 1 << 8 /* undefined instructions, and calls from user code */
	csrw medeleg, t0
	la t0, on_call
	csrw mtvec, t0
	la t0, on_trap
	csrw stvec, t0
	use_table first_table
	li t0, 1 << 11
	csrw mstatus, t0
	la t0, tour
	csrw mepc, t0
	mret

	.text
function timer_on
	rdtime t0
	addi t0, t0, PERIOD
	csrw STIMECMP, t0
	li t0, 1 << 5
	csrw sie, t0
	csrsi sstatus, 2
	ret

function timer_off
	csrci sstatus, 2
	csrw sie, zero
	ret

function wait
	wfi
	ret

function call
	ecall
	ret

function undefined
	.word 0xc0001073 /* a write to the cycle counter */
	ret

function user
	la t0, 1f
	li t1, 0x80000000
	add t0, t0, t1
	csrw sepc, t0
	li t0, 1 << 8
	csrc sstatus, t0
	li t0, 10
	sret
1:	addi t0, t0, -1
	bnez t0, 1b
	ecall

function switch_space
	use_table second_table
function second_cpu
	ret

function reboot
	li t0, FINISHER
	li t1, 0x7777
	sw t1, (t0)
park:	wfi
	j park

function on_call
	csrr t0, mepc
	addi t0, t0, 4
	csrw mepc, t0
	mret

function on_trap
	sd t0, -8(sp)
	sd t1, -16(sp)
	csrr t0, scause
	bltz t0, on_tick
	li t1, 8
	bne t0, t1, 1f
	ret
1:	csrr t0, sepc
	addi t0, t0, 4
	csrw sepc, t0
	sret

function on_tick
	la t0, ticks
	lw t1, (t0)
	addi t1, t1, 1
	sw t1, (t0)
	rdtime t0
	addi t0, t0, PERIOD
	csrw STIMECMP, t0
	ld t0, -8(sp)
	ld t1, -16(sp)
	sret

	.data
.macro table name
	.balign 4096
	.globl \name
\name:
	.quad 0xcf, 0, 0x200000cf, 0x200000cf, 0x200000df
.endm
	table first_table
	table second_table

	.bss
	.balign 16
	.skip 4096
stack:
