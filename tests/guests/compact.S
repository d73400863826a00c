/* MIPS release 6: ten turns, closed by a branch that has no delay slot. */
	.set noreorder
	.globl __start
__start:
	li $8, 10
loop:
	addiu $8, $8, -1
branch:
	bnezc $8, loop
after:
	addiu $4, $4, 1
	li $2, 4001
	syscall
