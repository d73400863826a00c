/* The Malta board, in kseg0. One TLB entry maps the same memory for user code. */
#define INDEX $0
#define ENTRY_LO0 $2
#define ENTRY_LO1 $3
#define PAGE_MASK $5
#define COUNT $9
#define ENTRY_HI $10
#define COMPARE $11
#define STATUS $12
#define CAUSE $13
#define EPC $14
#define EBASE $15, 1
#define PERIOD 8000
#define RESET 0xbf000500

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro set value, register:vararg
	li $t0, \value
	mtc0 $t0, \register
.endm

/* If the host is slow, the count may pass before it is set. */
.macro start_timer when, now
9:	mfc0 \when, COUNT
	addiu \when, PERIOD
	mtc0 \when, COMPARE
	mfc0 \now, COUNT
	subu \now, \when
	bgez \now, 9b
.endm

function _start
	la $sp, stack - 32
	la $t0, vectors
	mtc0 $t0, EBASE
	set 0, STATUS
	set 0, INDEX
	set 0x1ffe000, PAGE_MASK
	set 0x17, ENTRY_LO0
	set 1, ENTRY_LO1
	set 1, ENTRY_HI
	tlbwi
	j tour

function timer_on
	start_timer $t0, $t1
	set 0x8001, STATUS
	jr $ra

function timer_off
	set 0, STATUS
	jr $ra

function wait
	wait
	jr $ra

function call
	syscall
	jr $ra

function undefined
	.word 0x7c00003f
	jr $ra

function user
	set 0x12, STATUS
	la $t0, 1f
	ext $t0, $t0, 0, 29
	mtc0 $t0, EPC
	li $t0, 10
	eret
	.set noreorder
1:	addiu $t0, -1
	bnez $t0, 1b
	nop
	syscall
	.set reorder

function switch_space
	set 2, ENTRY_HI
function second_cpu
	jr $ra

function reboot
	li $t0, 0x42
	sw $t0, RESET
1:	wait
	b 1b

	.balign 4096
vectors:
	.skip 0x180
function on_trap
	mfc0 $k0, CAUSE
	andi $k0, 0x7c
	beqz $k0, on_tick
	mfc0 $k0, STATUS
	andi $k0, 0x10
	beqz $k0, 1f
	mtc0 $zero, STATUS
	jr $ra
1:	mfc0 $k0, EPC
	addiu $k0, 4
	mtc0 $k0, EPC
	eret

function on_tick
	la $k0, ticks
	lw $k1, ($k0)
	addiu $k1, 1
	sw $k1, ($k0)
	start_timer $k0, $k1
	eret

	.bss
	.balign 16
	.skip 4096
stack:
