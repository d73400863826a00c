"""The registers that llvm-objdump's text names, by the numbers of <qtrail/guest.h>."""

import re

VECTOR = 32


def bank(prefixes, first, count=32):
    return {f"{prefix}{i}": {first + i} for prefix in prefixes.split() for i in range(count)}


def listed(names, first=0):
    """Words such as a0-7 stand for several. A dash is a register that we leave out."""
    table = []
    for word in names.split():
        span = re.fullmatch(r"(\D+)(\d+)-(\d+)", word)
        table += [f"{span[1]}{i}" for i in range(int(span[2]), int(span[3]) + 1)] if span else [word]
    return {name: {first + i} for i, name in enumerate(table)}


X86 = "ax cx dx bx sp bp si di".split()

NAMES = {
    "x86": {name: {i} for i, r in enumerate(X86)
            for name in (r, f"e{r}", f"r{r}", f"{r}l", *([f"{r[0]}l", f"{r[0]}h"] * (i < 4)))}
    | {f"r{i}{size}": {i} for i in range(8, 16) for size in ("", "d", "w", "b")}
    | bank("xmm ymm zmm", VECTOR),
    "aarch64": bank("x w", 0, 31) | bank("v q d s h b z", VECTOR) | {"sp": {31}, "wsp": {31}},
    "arm": listed("r0-12 sp lr") | bank("d", VECTOR)
    | {f"s{i}": {VECTOR + i // 2} for i in range(32)}
    | {f"q{i}": {VECTOR + 2 * i, VECTOR + 2 * i + 1} for i in range(16)},
    "riscv": listed("- ra sp gp tp t0-2 s0-1 a0-7 s2-11 t3-6")
    | listed("ft0-7 fs0-1 fa0-7 fs2-11 ft8-11", VECTOR),
    "mips": {f"${name}": regs for name, regs in (
        listed("gp sp fp ra", 28) | bank("f w", VECTOR)
        | {str(i): {i} for i in range(1, 32)}).items()},
    "loongarch": {f"${name}": regs for name, regs in (
        listed("- ra tp sp a0-7 t0-8 r21 fp s0-8") | listed("fa0-7 ft0-15 fs0-7", VECTOR)
        | bank("vr xr", VECTOR)).items()},
    "ppc": bank("r", 0) | bank("f", VECTOR) | bank("v", VECTOR + 32) | bank("vs", VECTOR, 64),
    "s390x": bank("%r", 0, 16) | bank("%f %v", VECTOR),
}


def named_registers(family, operands):
    """A set for each register, in order."""
    words = re.findall(r"\w+" if family == "x86" else r"[$%]?\w+", operands)
    return [NAMES[family][word] for word in words if word in NAMES[family]]
