/*
 * A PC's firmware, of 64 KiB, which goes from real mode to long mode. The first two gigabytes map
 * the same memory, and the fourth holds the interrupt controllers. With BURST, one instruction
 * copies 1,000 words from one of them.
 */
#define ROM 0xf0000
#define APIC 0xfee00000
#define EFER 0xc0000080
#define STAR 0xc0000081
#define LSTAR 0xc0000082
#define PERIOD 50000
#define TIMER_VECTOR 0x40
#define CALL_VECTOR 0x80

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro gate vector, handler
	mov $\handler, %eax
	mov %ax, idt + 16 * \vector
	movl $0x8e000010, idt + 16 * \vector + 2
	shr $16, %eax
	mov %ax, idt + 16 * \vector + 6
.endm

	.code16
	.section .reset, "ax"
function _start
	ljmp $ROM >> 4, $0xfff5
	.byte 0xe9 /* a jump forwards, which wraps around to the segment's start */
	.word 0x10000 - 0xfff8
	.balign 16

	.section .vectors, "ax"
real_mode:
	lgdtl %cs:gdt_pointer - real_mode
	mov %cr0, %eax
	or $1, %al
	mov %eax, %cr0
	ljmpl $8, $protected_mode

	.code32
protected_mode:
	mov $24, %eax
	mov %eax, %ds
	mov %eax, %ss
	movl $directories + 7, first_table
	movl $directories + 7, second_table
	movl $low_pages + 7, directories
	movl $low_pages + 7, directories + 8
	movl $high_pages + 7, directories + 24
	movl $0x87, low_pages
	movl $0xfec00083, high_pages + 8 * 502
	movl $APIC + 0x83, high_pages + 8 * 503
	mov $first_table, %eax
	mov %eax, %cr3
	mov $0x20, %eax
	mov %eax, %cr4
	mov $EFER, %ecx
	rdmsr
	or $0x101, %eax
	wrmsr
	mov %cr0, %eax
	bts $31, %eax
	mov %eax, %cr0
	ljmp $16, $long_mode

	.code64
long_mode:
	mov $stack, %esp
	gate 6, on_undefined
	gate TIMER_VECTOR, on_tick
	gate CALL_VECTOR, on_call
	lidt idt_pointer
#ifdef BURST
	mov $UART, %esi
	mov $stack, %edi
	mov $1000, %ecx
	.globl burst
burst:
	rep movsl
#endif
	call tour

	.balign 8
gdt:	.quad 0, 0x00cf9b000000ffff, 0x00af9b000000ffff, 0x00cf93000000ffff
gdt_pointer:
	.word 31
	.long gdt
idt_pointer:
	.word 4095
	.quad idt

	.text
function timer_on
	mov $APIC, %eax
	movl $0x1ff, 0xf0(%rax)
	movl $0xb, 0x3e0(%rax)
	movl $TIMER_VECTOR, 0x320(%rax)
	movl $PERIOD, 0x380(%rax)
	sti
	ret

function timer_off
	cli
	ret

function wait
	hlt
	ret

function call
	int $CALL_VECTOR
	ret

function undefined
	ud2
	ret

function user
	mov $STAR, %ecx
	mov $0x00200010, %edx
	wrmsr
	mov $LSTAR, %ecx
	mov $2f, %eax
	xor %edx, %edx
	wrmsr
	mov $1f, %ecx
	mov $2, %r11d
	mov $10, %eax
	sysretq
1:	dec %eax
	jnz 1b
	syscall
	ud2
2:	ret

function switch_space
	mov $second_table, %eax
	mov %rax, %cr3
function second_cpu
	ret

function reboot
	mov $0xcf9, %dx
	mov $6, %al
	out %al, %dx
1:	hlt
	jmp 1b

function on_undefined
	addq $2, (%rsp)
	iretq

function on_call
	iretq

function on_tick
	push %rax
	incl ticks
	mov $APIC, %eax
	movl $0, 0xb0(%rax)
	movl $PERIOD, 0x380(%rax)
	pop %rax
	iretq

	.bss
	.balign 4096
	.globl first_table, second_table
first_table:	.skip 4096
second_table:	.skip 4096
directories:	.skip 4096
low_pages:	.skip 4096
high_pages:	.skip 4096
idt:		.skip 4096
		.skip 4096
stack:

	.section .note.GNU-stack, ""
