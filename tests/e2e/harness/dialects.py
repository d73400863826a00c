"""The assembly that random_modes.py puts together, for each family of guests.

A sequence has four arguments: 2 KiB of memory, random bits, the table of places, and the edge of a
mapping. It rotates the bits as it uses them, and adds whatever shows a mode into a sum.

In a template, "; " parts instructions. {label} is a place, {offset} where the table has its
address, {small} a number from 1 to 15, and {slot} an instruction for a delay slot.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Dialect:
    header: str = ""
    page: int = 4096
    instruction_sets: tuple[str, ...] = ("",)  # each function is written in one of them
    prologue: str  # saves the return address and clears the sum
    epilogue: str  # stores the vector registers, and returns the sum in the usual modes
    landing: str = ""  # what the target of an indirect jump begins with
    jump: str
    indirect: str
    branches: tuple[str, ...]  # on the next random bit
    calls: tuple[str, ...]
    back: str  # returns from a call
    changes: tuple[str, ...]  # of a mode
    uses: tuple[str, ...]  # whose result depends on a mode
    slots: tuple[str, ...] = ("",)


def riscv(target):
    load = "ld" if target.word_size == 8 else "lw"
    draw = "slli t1, a1, 31; srli a1, a1, 1; xor a1, a1, t1"
    first_fault = f"{draw}; andi t1, a1, 31; addi t1, t1, 1; sub t1, a3, t1; vle8ff.v v8, (t1)"
    return Dialect(
        header=".option arch, +v; .option norelax",
        prologue="mv a5, ra; li a4, 0; vsetvli t1, zero, e8, m1, tu, mu",
        epilogue="csrw vstart, zero; fsrm zero; vs8r.v v0, (a0); addi a0, a0, 1024; "
                 "vs8r.v v8, (a0); mv a0, a4; jr a5",
        jump="j {label}",
        indirect=load + " t1, {offset}(a2); jr t1",
        branches=(draw + "; andi t1, a1, 1; bnez t1, {label}",),
        calls=("jal {label}", load + " t1, {offset}(a2); jalr t1"),
        back="ret",
        changes=(first_fault, first_fault, first_fault,
                 "vsetvli t1, zero, e8, m1, tu, mu", "vsetvli t1, zero, e8, m1, tu, mu",
                 "vsetvli t1, zero, e16, m2, tu, mu", "vsetvli t1, zero, e8, mf2, ta, ma",
                 f"{draw}; andi t1, a1, 7; vsetvli t1, t1, e32, m1, tu, mu",
                 f"{draw}; andi t1, a1, 3; csrw vstart, t1",
                 f"{draw}; andi t1, a1, 3; fsrm t1"),
        uses=("vadd.vi v2, v2, {small}", "vadd.vv v4, v4, v8", "vxor.vx v6, v6, a1",
              "vmv.s.x v10, a1", "vmv2r.v v12, v2", "vs1r.v v4, (a0)",
              "fcvt.s.w ft0, a1; fmv.x.w t1, ft0; add a4, a4, t1"))


def aarch64(target):
    draw, add = "ror w1, w1, #1", "eor x4, x9, x4, ror #7"
    return Dialect(
        header=".arch armv9-a+sme+memtag",
        prologue="mov x5, x30; mov x4, #0; dup z0.b, #0",
        epilogue="str z0, [x0]; smstop; msr fpcr, xzr; mov x0, x4; ret x5",
        landing="bti jc",
        jump="b {label}",
        indirect="ldr x9, [x2, #{offset}]; br x9",
        branches=(draw + "; tbnz w1, #0, {label}", draw + "; tst w1, #1; b.ne {label}"),
        calls=("bl {label}", "ldr x9, [x2, #{offset}]; blr x9",
               "ldr x9, [x2, #{offset}]; pacia x9, x1; blraa x9, x1"),
        back="paciasp; retaa",
        changes=("smstart sm", "smstart sm", "smstop sm", "smstop sm", "smstart za", "smstop",
                 "msr tco, #1", "msr tco, #0", "msr dit, #1",
                 f"{draw}; mov x9, #7; movk x9, #0xc0, lsl #16; and x9, x9, x1; msr fpcr, x9"),
        uses=(f"rdvl x9, #1; {add}", f"rdsvl x9, #1; {add}", "incb x4", f"mrs x9, svcr; {add}",
              "add z0.b, z0.b, #{small}", "index z1.b, w1, #1; str z1, [x0, #1, mul vl]",
              f"ptrue p0.b; cntp x9, p0, p0.b; {add}", f"scvtf s2, w1; fmov w9, s2; {add}"))


def arm(target):
    draw = "ror r1, r1, #1"
    # Loads depend on SETEND, so addresses are immediates. Only a call changes the Thumb bit.
    address = "movw r3, #:lower16:{label}; movt r3, #:upper16:{label}"
    return Dialect(
        header=".syntax unified; .arch armv7-a; .fpu neon",
        instruction_sets=(".arm", ".thumb"),
        prologue="push {{r4, lr}}; mov r4, #0; vmov.i32 q0, #0",
        epilogue="setend le; mov r3, #0; vmsr fpscr, r3; vst1.8 {{q0}}, [r0]; mov r0, r4; "
                 "pop {{r4, pc}}",
        jump="b {label}",
        indirect=address + "; mov pc, r3",
        branches=(draw + "; tst r1, #1; bne {label}",
                  draw + "; tst r1, #1; itt ne; addne r4, r4, #{small}; bne {label}"),
        calls=("bl {label}", address + "; blx r3"),
        back="bx lr",
        changes=("setend be", "setend le", f"{draw}; and r3, r1, #0xc00000; vmsr fpscr, r3",
                 f"{draw}; tst r1, #1; and r3, r1, #0x1400000; it ne; vmsrne fpscr, r3",
                 f"{draw}; msr APSR_nzcvq, r1"),
        uses=("str r1, [r0, #16]; ldrb r3, [r0, #16]; add r4, r3, r4, ror #7",
              "tst r1, #2; itete eq; addeq r4, r4, #{small}; eorne r4, r4, r1; "
              "roreq r4, r4, #3; subne r4, r4, #{small}",
              "vmov s4, r1; vcvt.f32.s32 s4, s4; vmov r3, s4; add r4, r4, r3",
              "vdup.8 q1, r4; vadd.i8 q0, q0, q1"))


def x86(target):
    wide = target.word_size == 8
    ax, bx, bp, si, di, sp = (f"%{'r' if wide else 'e'}{name}"
                              for name in ["ax", "bx", "bp", "si", "di", "sp"])
    # The memory is in bx, the bits in ebp and the table in si. The sum is in memory.
    arguments = ("mov %rdi, %rbx; mov %esi, %ebp; mov %rdx, %rsi" if wide else
                 "mov 20(%esp), %ebx; mov 24(%esp), %ebp; mov 28(%esp), %esi")
    restore_mpx = f"mov $0x18, %eax; xor %edx, %edx; xrstor 2048({bx})"
    usual_segment = "mov %ds, %eax; mov %eax, %es"
    draw = "ror %ebp"

    def flags(operation):
        return f"pushf; {operation}, ({sp}); popf"

    return Dialect(
        header=".arch .mpx",
        prologue=f"push {bx}; push {bp}; push {si}; push {di}; {arguments}; movl $0, ({bx}); "
                 f"pxor %mm0, %mm0; vzeroall; {restore_mpx}",
        epilogue=f"{flags('andl $~0x40500')}; {usual_segment}; movq %mm0, 8({bx}); emms; "
                 f"vmovdqu %ymm0, 32({bx}); movb $0, 3072({bx}); {restore_mpx}; mov ({bx}), %eax; "
                 f"pop {di}; pop {si}; pop {bp}; pop {bx}; ret",
        jump="jmp {label}",
        indirect=f"jmp *{{offset}}({si})",
        branches=(draw + "; jc {label}", draw + "; bnd jc {label}"),
        calls=("call {label}", "bnd call {label}", f"call *{{offset}}({si})"),
        back="ret",
        changes=("std", "cld", flags("xorl $0x40000"), flags("orl $0x100"), "vzeroupper",
                 "mov %ss, %eax; mov %eax, %ss", usual_segment,
                 "mov %fs, %eax; mov %eax, %gs" if wide else "mov $7, %eax; mov %eax, %es",
                 *[f"mov %ebp, %eax; bndmk {{small}}({ax}), %bnd0"] * 3),
        uses=(f"lea 512({bx}), {di}; mov ${{small}}, %ecx; mov %ebp, %eax; rep stosb",
              f"pushf; pop {ax}; and $0x40400, %eax; add %eax, ({bx}); roll ({bx})",
              f"bndmov %bnd0, %bnd1; bndmov %bnd1, 64({bx}); mov 64({bx}), %eax; add %eax, ({bx})",
              "movd %ebp, %mm1; paddb %mm1, %mm0",
              "vmovd %ebp, %xmm1; vpbroadcastb %xmm1, %ymm1; vpaddb %ymm1, %ymm0, %ymm0"))


def mips(target):
    wide = target.word_size == 8
    load = "ld" if wide else "lw"
    draw = "rotr $5, $5, 1; andi $12, $5, 1"
    # This calls MIPS16 code, which adds to the sum.
    compressed = ("move $14, $31; jal 1f; nop; b 2f; move $31, $14; .set mips16; .balign 4; "
                  "1: jr $31; addiu $2, {small}; .set nomips16; .balign 4; 2:")
    return Dialect(
        header=".option pic0; .set noreorder" + ("" if wide else "; .set fp=32; .set oddspreg"),
        prologue="move $15, $31; li $2, 0; li $13, 0; mtc1 $0, $f0; mtc1 $0, $f1",
        epilogue="ctc1 $0, $31; jr $15; nop",
        jump="b {label}; {slot}",
        indirect=load + " $12, {offset}($6); jr $12; {slot}",
        branches=(draw + "; bnez $12, {label}; {slot}", draw + "; bnezl $12, {label}; {slot}"),
        calls=("jal {label}; {slot}", load + " $25, {offset}($6); jalr $25; {slot}"),
        back="jr $31; {slot}",
        changes=("rotr $5, $5, 1; andi $13, $5, 3", "ctc1 $13, $31", *[compressed] * (not wide)),
        uses=("mtc1 $5, $f2; cvt.s.w $f2, $f2; mfc1 $12, $f2; addu $2, $2, $12",
              "mtc1 $5, $f1; sdc1 $f0, 0($4)", "rotr $2, $2, {small}"),
        slots=("nop", "addiu $2, $2, 3", "ctc1 $13, $31", "ctc1 $0, $1"))


def powerpc(target):
    wide = target.word_size == 8
    load = ("ld" if wide else "lwz") + " 9, {offset}(5); mtctr 9"
    draw = "rotlwi 4, 4, 1"
    vector = ("lvx 1, 0, 3; vadduwm 0, 0, 1; li 9, 32; stvx 0, 9, 3", "vspltisb 0, {small}")
    return Dialect(
        header=".abiversion 2" * wide,
        prologue="mflr 8; li 7, 0" + "; vspltisb 0, 0" * wide,
        epilogue="mtfsfi 7, 0; mr 3, 7; mtlr 8; blr",
        jump="b {label}",
        indirect=load + "; bctr",
        branches=(draw + "; andi. 9, 4, 1; bne {label}",
                  draw + "; andi. 9, 4, 1; addi 9, 9, 1; mtctr 9; bdnz {label}"),
        calls=("bl {label}; nop", load + "; bctrl"),
        back="blr",
        changes=("mtfsfi 7, 0", "mtfsfi 7, 1", "mtfsfi 7, 2", f"{draw}; mtxer 4", "isync"),
        uses=("addze 7, 7; rotlwi 7, 7, {small}",
              "clrlwi 9, 4, 12; oris 9, 9, 0x4000; stw 9, 0(3); stw 9, 4(3); lfd 0, 0(3); "
              "frsp 0, 0; stfs 0, 8(3); lwz 9, 8(3); add 7, 7, 9", *vector * wide))


def s390x(target):
    draw = "rll %r3, %r3, 1"
    return Dialect(
        header=".machine z13",
        prologue="stg %r14, 112(%r15); lghi %r5, 0; vzero %v0",
        epilogue="sam64; lghi %r1, 0; sfpc %r1; vst %v0, 0(%r2); lg %r14, 112(%r15); "
                 "lgr %r2, %r5; br %r14",
        jump="jg {label}",
        indirect="lg %r1, {offset}(%r4); br %r1",
        branches=(draw + "; tmll %r3, 1; jgne {label}",
                  # EXECUTE makes the branch, with a condition from the bits.
                  draw + "; j 2f; 1: brcl 0, {label}; "
                  "2: lghi %r1, 0xf0; nr %r1, %r3; exrl %r1, 1b"),
        calls=("brasl %r14, {label}", "lg %r1, {offset}(%r4); basr %r14, %r1"),
        back="llgtr %r14, %r14; br %r14",
        changes=("sam31", "sam64", f"{draw}; lghi %r1, 3; nr %r1, %r3; sfpc %r1"),
        uses=("lghi %r1, -{small}; la %r1, 0(%r1); agr %r5, %r1; rllg %r5, %r5, 7",
              "cefbr %f2, %r3; lgdr %r1, %f2; srlg %r1, %r1, 32; agr %r5, %r1",
              "j 2f; 1: aghi %r5, {small}; 2: exrl %r0, 1b",
              "vlvgp %v1, %r3, %r5; vab %v0, %v0, %v1"))


def loongarch(target):
    draw = "rotri.w $a1, $a1, 1"
    return Dialect(
        prologue="move $a5, $ra; move $a4, $zero",
        epilogue="movgr2fcsr $fcsr0, $zero; move $a0, $a4; jr $a5",
        jump="b {label}",
        indirect="ld.d $t0, $a2, {offset}; jr $t0",
        branches=(draw + "; andi $t0, $a1, 1; bnez $t0, {label}",),
        calls=("bl {label}", "ld.d $t0, $a2, {offset}; jirl $ra, $t0, 0"),
        back="ret",
        # The first use of a vector unit turns it on, so these run seldom.
        changes=(f"{draw}; andi $t0, $a1, 0x300; movgr2fcsr $fcsr0, $t0",
                 f"{draw}; andi $t0, $a1, 255; bnez $t0, 1f; vreplgr2vr.b $vr1, $a1; "
                 "vst $vr1, $a0, 0; 1:",
                 f"{draw}; andi $t0, $a1, 1023; bnez $t0, 1f; xvreplgr2vr.b $xr1, $a1; "
                 "xvst $xr1, $a0, 32; 1:"),
        uses=("movgr2fr.w $fa0, $a1; ffint.s.w $fa0, $fa0; movfr2gr.s $t0, $fa0; "
              "add.d $a4, $a4, $t0", "rotri.d $a4, $a4, {small}"))


def sparc(target):
    draw = "sllx %o1, 31, %g1; srlx %o1, 1, %o1; xor %o1, %g1, %o1"
    # %o3 names one of two address spaces, which differ in their byte order.
    choose = f"{draw}; and %o1, 8, %o3; or %o3, 0x80, %o3"
    return Dialect(
        page=8192,
        prologue="mov %o7, %o5; clr %o4; mov 0x80, %o3; wr %o3, 0, %asi; stx %o1, [%o0]",
        epilogue="wr %g0, 0x82, %asi; jmp %o5 + 8; mov %o4, %o0",
        jump="ba {label}; {slot}",
        indirect="ldx [%o2 + {offset}], %g1; jmp %g1; {slot}",
        branches=(draw + "; btst 1, %o1; bne {label}; {slot}",
                  draw + "; btst 1, %o1; bne,a {label}; {slot}"),
        calls=("call {label}; {slot}", "ldx [%o2 + {offset}], %g1; call %g1; {slot}"),
        back="retl; {slot}",
        changes=(choose, choose, "wr %o3, 0, %asi", "wr %g0, 4, %fprs"),
        uses=("lduwa [%o0 + 4] %asi, %g1; add %o4, %g1, %o4", "stha %o1, [%o0 + 8] %asi",
              "mulx %o4, {small}, %o4"),
        slots=("nop", "inc %o4", "wr %o3, 0, %asi", "wr %o3, 0, %asi"))


def m68k(target):
    draw = "ror.l #1, %d1"
    return Dialect(
        prologue="move.l %d2, -(%sp); move.l 12(%sp), %d1; move.l 16(%sp), %a1; clr.l %d0",
        epilogue="fmove.l #0, %fpcr; move.l (%sp)+, %d2; rts",
        jump="bra.l {label}",
        indirect="move.l {offset}(%a1), %a0; jmp (%a0)",
        branches=(draw + "; bcs.l {label}",),
        calls=("bsr.l {label}", "move.l {offset}(%a1), %a0; jsr (%a0)"),
        back="rts",
        changes=(f"{draw}; move.w %d1, %ccr",
                 f"{draw}; moveq #0x30, %d2; and.l %d1, %d2; fmove.l %d2, %fpcr"),
        uses=("addx.l %d1, %d0", "fmove.l %d1, %fp0; fmove.s %fp0, %d2; add.l %d2, %d0"))


FAMILIES = {"riscv": riscv, "aarch64": aarch64, "arm": arm, "x86_64": x86, "i386": x86,
            "mips": mips, "ppc": powerpc, "s390x": s390x, "loongarch": loongarch, "sparc": sparc,
            "m68k": m68k}


def dialect_of(target):
    [family] = [family for name, family in FAMILIES.items() if target.name.startswith(name)]
    return family(target)
