/* A store that turns a later instruction of its own block from "status 1" into "status 2". */
	.section .patched, "awx"
	.globl _start
_start:
#if defined(__s390x__)
	larl %r3, patched
store:
	mvi 3(%r3), 2
patched:
	lghi %r2, 1
	lghi %r1, 1; svc 0
#else
	nop
store:
	movb $2, patched + 1
patched:
#ifdef __x86_64__
	mov $1, %edi
	mov $60, %eax; syscall
#else
	mov $1, %ebx
	mov $1, %eax; int $0x80
#endif
#endif
