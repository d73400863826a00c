/* x86: instructions whose flags are known, and which QEMU works out lazily. */
	.globl _start
_start:
	xor %ebx, %ebx /* ZF PF */
	sub $1, %ebx /* SF AF PF CF */
	std /* and DF */
	cld
	add $2, %ebx /* AF CF */
#ifdef __x86_64__
	mov %ebx, %edi; mov $60, %eax; syscall
#else
	mov $1, %eax; int $0x80
#endif
