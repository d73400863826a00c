/* x86: seven instructions, the fourth a rep stosb of COUNT bytes. */
	.globl _start
_start:
	mov $buffer, %edi
	mov $COUNT, %ecx
	mov $0x5a, %eax
repeat:
	rep stosb
after:
#ifdef __x86_64__
	mov $0, %edi; mov $60, %eax; syscall
#else
	mov $0, %ebx; mov $1, %eax; int $0x80
#endif
	.lcomm buffer, 1000000
