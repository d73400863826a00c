/* Three instructions that end a thread with status 42: two constants and the exit call. */
	.text
	.globl leave_thread
	.type leave_thread, %function
#if defined(__arm__)
	.arm
#endif
	.balign 4
leave_thread:
#if defined(__x86_64__)
	mov $42, %edi; mov $60, %eax; syscall
#elif defined(__i386__)
	mov $42, %ebx; mov $1, %eax; int $0x80
#elif defined(__aarch64__)
	mov x0, 42; mov x8, 93; svc 0
#elif defined(__arm__)
	mov r0, #42; mov r7, #1; svc 0
#elif defined(__riscv)
	li a0, 42; li a7, 93; ecall
#elif defined(__mips64)
	li $4, 42; li $2, 5058; syscall
#elif defined(__mips__)
	li $4, 42; li $2, 4001; syscall
#elif defined(__loongarch__)
	li.w $a0, 42; li.w $a7, 93; syscall 0
#elif defined(__powerpc__)
	li 3, 42; li 0, 1; sc
#elif defined(__s390x__)
	lghi %r2, 42; lghi %r1, 1; svc 0
#elif defined(__sparc__)
	mov 42, %o0; mov 1, %g1; ta 0x6d
#elif defined(__m68k__)
	moveq #42, %d1; moveq #1, %d0; trap #0
#endif
	.size leave_thread, . - leave_thread
#if defined(__powerpc64__)
	.abiversion 2
#endif
	.section .note.GNU-stack, "", %progbits
