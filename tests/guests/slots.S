/* MIPS: a loop of ten turns, closed by BRANCH. */
	.set noreorder
	.globl __start
__start:
	li $8, 10
loop:
	addiu $8, $8, -1
branch:
	BRANCH $8, $0, loop
slot:
	addiu $4, $4, 1
#ifdef __mips64
	li $2, 5058
#else
	li $2, 4001
#endif
	syscall
