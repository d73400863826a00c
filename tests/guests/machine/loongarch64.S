/* QEMU's virt machine, with two direct windows on to its memory. */
#define CRMD 0x0
#define PRMD 0x1
#define ECFG 0x4
#define ESTAT 0x5
#define ERA 0x6
#define EENTRY 0xc
#define ASID 0x18
#define SAVE 0x30
#define TCFG 0x41
#define TICLR 0x44
#define DMW 0x180
#define PERIOD 5000
#define RESET 0x100e001e

.macro function name
	.globl \name
	.type \name, %function
\name:
.endm

.macro set csr, value
	li.d $t0, \value
	csrwr $t0, \csr
.endm

function _start
	la.pcrel $sp, stack
	la.pcrel $t0, on_trap
	csrwr $t0, EENTRY
	set DMW, 0x9
	set DMW + 1, ALIAS + 1
	set ASID, 1
	set CRMD, 0x10
	b tour

function timer_on
	set ECFG, 1 << 11
	set TCFG, PERIOD + 1
	set CRMD, 0x14
	ret

function timer_off
	set CRMD, 0x10
	set TCFG, 0
	set TICLR, 1
	ret

function wait
	idle 0
	ret

function call
	syscall 0
	ret

function undefined
	break 0
	ret

function user
	la.pcrel $t0, 1f
	csrwr $t0, ERA
	set PRMD, 3
	li.d $t0, 10
	ertn
1:	addi.d $t0, $t0, -1
	bnez $t0, 1b
	syscall 0

function switch_space
	set ASID, 2
function second_cpu
	ret

function reboot
	li.d $t0, RESET
	li.d $t1, 0x42
	st.b $t1, $t0, 0
1:	idle 0
	b 1b

	.balign 4096
function on_trap
	csrwr $t0, SAVE
	csrrd $t0, ESTAT
	bstrpick.d $t0, $t0, 21, 16
	beqz $t0, on_tick
	csrrd $t0, PRMD
	andi $t0, $t0, 3
	beqz $t0, 1f
	ret
1:	csrrd $t0, ERA
	addi.d $t0, $t0, 4
	csrwr $t0, ERA
	ertn

function on_tick
	csrwr $t1, SAVE + 1
	la.pcrel $t0, ticks
	ld.w $t1, $t0, 0
	addi.w $t1, $t1, 1
	st.w $t1, $t0, 0
	set TICLR, 1
	set TCFG, PERIOD + 1
	csrrd $t0, SAVE
	csrrd $t1, SAVE + 1
	ertn

	.bss
	.balign 16
	.skip 4096
stack:
