"""What llvm-objdump's text says of an instruction's control flow."""

import re

NEXT, JUMP, CALL, RETURN, SYSCALL, TRAP, EXCEPTION_RETURN = range(7)
CONDITIONAL, INDIRECT, DELAYED, LIKELY, REPEATS, EXECUTES = (1 << i for i in range(6))
RETURNS = RETURN, INDIRECT

X86_CC = "n?(?:[abgl]e?|[eops])"
ARM_CC = "(?P<if>eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(?:\\.w)?"
PPC_CC = "(?P<if>t|f|dn?z[tf]?|eq|ne|lt|le|gt|ge|un|nu)?"
S390_CC = "(?P<if>n?(?:[hl]e|lh|[ehlo]))?"

# The first pattern to match the text wins. A group named "if" makes the instruction conditional.
RULES = {
    "x86": [
        (r"(notrack )?l?call[lq]? \*|lcall", CALL, INDIRECT),
        (r"(notrack )?l?jmp[lq]? \*|ljmp", JUMP, INDIRECT),
        (r"(addr32 )?call[lq] ", CALL, 0),
        (r"jmp ", JUMP, 0),
        (rf"(j{X86_CC}|j[er]?cxz|loop\w*) ", JUMP, CONDITIONAL),
        (r"(rep )?l?ret[lq] ", *RETURNS),
        (r"syscall |sysenter |int \$0x80", SYSCALL, 0),
        (r"ud2 |int3? ", TRAP, 0),
        (r"rep(ne)? (movs|stos|cmps|scas|lods)", NEXT, REPEATS),
    ],
    "aarch64": [
        (r"bl ", CALL, 0), (r"b ", JUMP, 0), (r"(bc?\.\w+|[ct]bn?z) ", JUMP, CONDITIONAL),
        (r"blr(a[ab]z?)? ", CALL, INDIRECT), (r"br(a[ab]z?)? ", JUMP, INDIRECT),
        (r"ret(a[ab])? ", *RETURNS), (r"svc ", SYSCALL, 0), (r"(brk|udf|hlt) ", TRAP, 0),
    ],
    "arm": [
        (rf"b{ARM_CC} ", JUMP, 0), (rf"blx?{ARM_CC} 0x", CALL, 0),
        (rf"blx{ARM_CC} ", CALL, INDIRECT), (r"cbn?z ", JUMP, CONDITIONAL),
        (rf"bx{ARM_CC} lr", *RETURNS), (rf"mov{ARM_CC} pc, lr", *RETURNS),
        (rf"pop{ARM_CC} .*pc}}", *RETURNS), (rf"ldm{ARM_CC} sp.*pc}}", *RETURNS),
        (rf"ldr{ARM_CC} pc, \[sp\],", *RETURNS),
        (rf"(bx|tb[bh]){ARM_CC} ", JUMP, INDIRECT),
        (rf"ldm(?:[id][ab])?{ARM_CC} .*pc}}", JUMP, INDIRECT),
        (rf"(ldr|mov|add|sub){ARM_CC} pc,", JUMP, INDIRECT),
        (rf"svc{ARM_CC} ", SYSCALL, 0), (r"(udf|udf\.w|trap|bkpt) ", TRAP, 0),
    ],
    "riscv": [
        (r"jal (t0, )?0x", CALL, 0), (r"j(al)? ", JUMP, 0),
        (r"b(eq|ne|lt|ge|le|gt)[uz]? ", JUMP, CONDITIONAL),
        (r"ret |jr (\S*\()?(t0|ra)\b", *RETURNS), (r"jalr (t0, )?[^,]*$", CALL, INDIRECT),
        (r"j(al)?r ", JUMP, INDIRECT), (r"ecall ", SYSCALL, 0), (r"ebreak |unimp ", TRAP, 0),
    ],
    "mips": [
        (r"(b|j) ", JUMP, DELAYED), (r"(bal|jal) ", CALL, DELAYED),
        (r"jr(\.hb)? \$ra", RETURN, INDIRECT | DELAYED), (r"jr(\.hb)? ", JUMP, INDIRECT | DELAYED),
        (r"jalr(\.hb)? ", CALL, INDIRECT | DELAYED),
        (r"b(eq|ne|lt|ge|le|gt|c1t|c1f|c1eq|c1ne)z? ", JUMP, CONDITIONAL | DELAYED),
        (r"b(eq|ne|lt|ge|le|gt|c1t|c1f)z?l ", JUMP, CONDITIONAL | DELAYED | LIKELY),
        (r"bltzal \$zero", NEXT, 0), (r"b(lt|ge)zal ", CALL, CONDITIONAL | DELAYED),
        (r"bc ", JUMP, 0), (r"balc ", CALL, 0), (r"b\w+zalc ", CALL, CONDITIONAL),
        (r"b(eq|ne|lt|ge|le|gt|ov|nv)[uz]?c ", JUMP, CONDITIONAL),
        (r"j[ri]c \$ra", *RETURNS), (r"j[ri]c ", JUMP, INDIRECT), (r"j(alr|ial)c ", CALL, INDIRECT),
        (r"syscall ", SYSCALL, 0), (r"break ", TRAP, 0),
        (r"t(eq|ne|ge|lt)i?u? ", TRAP, CONDITIONAL),
    ],
    "loongarch": [
        (r"bl ", CALL, 0), (r"b ", JUMP, 0),
        (r"bc?(eq|ne|lt|ge|le|gt)[uz]? ", JUMP, CONDITIONAL), (r"ret ", *RETURNS),
        (r"jirl \$ra", CALL, INDIRECT), (r"(jr|jirl) ", JUMP, INDIRECT),
        (r"syscall ", SYSCALL, 0), (r"break ", TRAP, 0),
    ],
    "ppc": [
        (r"bcl 20, (31|4\*cr7\+un),", JUMP, 0), (r"bc [01]?\d,", JUMP, CONDITIONAL),
        (r"bcl [01]?\d,", CALL, CONDITIONAL),
        (r"bclr [01]?\d,", RETURN, INDIRECT | CONDITIONAL),
        (r"bcctr [01]?\d,", JUMP, INDIRECT | CONDITIONAL),
        (rf"b{PPC_CC}lr[+-]? ", *RETURNS), (rf"b{PPC_CC}(lr|ctr)l[+-]? ", CALL, INDIRECT),
        (rf"b{PPC_CC}ctr[+-]? ", JUMP, INDIRECT),
        (rf"b{PPC_CC}a?[+-]? ", JUMP, 0), (rf"b{PPC_CC}la?[+-]? ", CALL, 0),
        (r"scv? ", SYSCALL, 0), (r"trap |t[wd]ui? ", TRAP, 0),
        (r"t[wd](i|l?(eq|ne|lt|le|gt|ge)i?)? (?!0,)", TRAP, CONDITIONAL),
    ],
    "s390x": [
        (r"(basr|bctg?r) %r\d+, (%r)?0|b\w*r %r0", NEXT, 0),
        (rf"jg?{S390_CC} ", JUMP, 0), (r"bras %r(?!14)", JUMP, 0),
        (r"brasl? ", CALL, 0), (r"basr? ", CALL, INDIRECT),
        (rf"b{S390_CC}r %r14", *RETURNS), (rf"b{S390_CC}r? ", JUMP, INDIRECT),
        (r"(brct[gh]?|brx\w+|cl?g?[ri]j\w*) ", JUMP, CONDITIONAL),
        (r"svc ", SYSCALL, 0), (r"cl?[gf]?[ri]t(e|h|l|[hl]e|lh) ", TRAP, CONDITIONAL),
        (r"ex(rl)? ", NEXT, EXECUTES),
    ],
}
RULES = {family: [(re.compile(pattern), flow, flags) for pattern, flow, flags in rules]
         for family, rules in RULES.items()}

# These have no better way to read the pc than to call their own return address.
READS_PC_BY_CALLING = {"x86", "mips", "ppc", "s390x"}


def family_of(target):
    return next(family for family in RULES if target.replace("i386", "x86").startswith(family))


def expected_flow(family, text):
    """The flow and flags of an instruction, whose text has single spaces and ends with one."""
    for pattern, flow, flags in RULES[family]:
        if match := pattern.match(text):
            return flow, flags | (CONDITIONAL if match.groupdict().get("if") else 0)
    return NEXT, 0
