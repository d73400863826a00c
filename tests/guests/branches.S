/*
 * One branch of each kind, in a loop that counts down from 12. Each has a label at_NAME.
 * The loop begins by copying a word from buffer to buffer + 8, and pads itself with PADDING nops.
 */
#if defined(__x86_64__) || defined(__i386__)
#define SET_UP mov $12, %ebx
#define COPY mov buffer, %ecx; mov %ecx, buffer + 8
#define IF_ODD(at, to) test $1, %bl; at: jnz to
#define LOOP(at, to) sub $1, %ebx; at: jnz to
#define JUMP(to) jmp to
#define CALL(to) call to
#define POINT(to) mov $to, %eax
#define RETURN ret
#ifdef __x86_64__
#define JUMP_POINTER jmp *%rax
#define CALL_POINTER call *%rax
#else
#define JUMP_POINTER jmp *%eax
#define CALL_POINTER call *%eax
#endif

#elif defined(__aarch64__)
#define SET_UP mov x9, 12; adr x10, buffer
#define COPY ldr w11, [x10]; str w11, [x10, 8]
#define IF_ODD(at, to) at: tbnz x9, 0, to
#define LOOP(at, to) subs x9, x9, 1; at: b.ne to
#define JUMP(to) b to
#define CALL(to) bl to
#define POINT(to) adr x12, to
#define JUMP_POINTER br x12
#define CALL_POINTER blr x12
#define RETURN ret

#elif defined(__arm__)
	.syntax unified
#ifdef __thumb__
	.thumb
#define MODE_BIT 1
#define JUMP_POINTER bx r3
#else
#define MODE_BIT 0
#define JUMP_POINTER ldr pc, [r5, #16]
#endif
#define SET_UP movs r4, #12; movw r5, #:lower16:buffer; movt r5, #:upper16:buffer
#define COPY ldr r6, [r5]; str r6, [r5, #8]
#define IF_ODD(at, to) tst r4, #1; it ne; at: bne to
#define LOOP(at, to) subs r4, #1; at: bne to
#define JUMP(to) b to
#define CALL(to) bl to
#define POINT(to) movw r3, #:lower16:to; movt r3, #:upper16:to; orr r3, #MODE_BIT; str r3, [r5, #16]
#define CALL_POINTER blx r3
#define RETURN_IF_ODD(at) push {r4, lr}; tst r4, #1; it ne; at: popne {r4, pc}; pop {r4, lr}
#define RETURN bx lr

#elif defined(__riscv)
	.option norelax
#define SET_UP li s0, 12; lla s1, buffer
#define COPY lw a1, 0(s1); sw a1, 8(s1)
#define IF_ODD(at, to) andi a2, s0, 1; at: bnez a2, to
#define LOOP(at, to) addi s0, s0, -1; at: bnez s0, to
#define JUMP(to) j to
#define CALL(to) jal to
#define POINT(to) lla a3, to
#define JUMP_POINTER jr a3
#define CALL_POINTER jalr a3
#define RETURN ret

#elif defined(__mips__)
	.set noreorder
#define _start __start
#define ADDRESS(register, of) lui register, %hi(of); addiu register, register, %lo(of)
#define SET_UP li $16, 12; ADDRESS($17, buffer)
#define COPY lw $8, 0($17); sw $8, 8($17)
#define POINT(to) ADDRESS($25, to)
#if __mips_isa_rev >= 6
#define IF_ODD(at, to) andi $9, $16, 1; at: bnezc $9, to; nop
#define LOOP(at, to) addiu $16, $16, -1; at: bnezc $16, to; nop
#define JUMP(to) bc to
#define CALL(to) balc to
#define JUMP_POINTER jrc $25
#define CALL_POINTER jalrc $25
#define RETURN jrc $31
#else
#define IF_ODD(at, to) andi $9, $16, 1; at: bnez $9, to; nop
#define LOOP(at, to) addiu $16, $16, -1; at: bnezl $16, to; nop
#define JUMP(to) b to; nop
#define CALL(to) bal to; nop
#define JUMP_POINTER jr $25; nop
#define CALL_POINTER jalr $25; nop
#define RETURN jr $31; nop
#endif

#elif defined(__loongarch__)
#define SET_UP li.w $s0, 12; la.local $s1, buffer
#define COPY ld.w $t0, $s1, 0; st.w $t0, $s1, 8
#define IF_ODD(at, to) andi $t1, $s0, 1; at: bnez $t1, to
#define LOOP(at, to) addi.d $s0, $s0, -1; at: bnez $s0, to
#define JUMP(to) b to
#define CALL(to) bl to
#define POINT(to) la.local $t2, to
#define JUMP_POINTER jr $t2
#define CALL_POINTER jirl $ra, $t2, 0
#define RETURN ret

#elif defined(__powerpc__)
#define SET_UP li 14, 12; lis 15, buffer@ha; addi 15, 15, buffer@l
#define COPY lwz 16, 0(15); stw 16, 8(15)
#define IF_ODD(at, to) andi. 17, 14, 1; at: bne to
#define LOOP(at, to) addic. 14, 14, -1; at: bne to
#define JUMP(to) b to
#define CALL(to) bl to
#define POINT(to) lis 12, to@ha; addi 12, 12, to@l; mtctr 12
#define JUMP_POINTER bctr
#define CALL_POINTER bctrl
#define RETURN_IF_ODD(at) andi. 17, 14, 1; at: bnelr
#define RETURN blr

#elif defined(__s390x__)
#define SET_UP lghi %r6, 12; larl %r7, buffer
#define COPY l %r8, 0(%r7); st %r8, 8(%r7)
#define IF_ODD(at, to) tmll %r6, 1; at: jne to
#define LOOP(at, to) at: brct %r6, to
#define JUMP(to) j to
#define CALL(to) brasl %r14, to
#define POINT(to) larl %r1, to
#define JUMP_POINTER br %r1
#define CALL_POINTER basr %r14, %r1
#define RETURN_IF_ODD(at) tmll %r6, 1; at: bner %r14
#define RETURN br %r14
#define nop nopr %r0
#endif

#ifndef PADDING
#define PADDING 0
#endif

	.text
	.globl _start
	.type _start, %function
_start:
	SET_UP
top:
	COPY
	.rept PADDING
	nop
	.endr
	IF_ODD(at_odd, skipped)
at_call:
	CALL(leaf)
skipped:
	POINT(leaf)
at_indirect_call:
	CALL_POINTER
called:
	POINT(at_jump)
at_indirect_jump:
	JUMP_POINTER
	nop
at_jump:
	JUMP(landing)
	nop
landing:
	IF_ODD(at_next, next)
next:
	LOOP(at_loop, top)
at_exit:
	CALL(leave_thread)

leaf:
#ifdef RETURN_IF_ODD
	RETURN_IF_ODD(at_early_return)
#endif
at_return:
	RETURN

	.data
	.balign 64
buffer:
	.space 64

#include "leave.S"
