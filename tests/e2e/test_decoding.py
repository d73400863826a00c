"""Our decoding of every instruction in each guest's C library, against llvm-objdump's."""

import functools
import re

import pytest

from harness import BUILD, NAMED, run
from harness.listing import (CALL, DELAYED, INDIRECT, JUMP, NEXT, READS_PC_BY_CALLING,
                             expected_flow, family_of)

PPC = ["--mcpu=pwr10", "-mllvm", "-ppc-asm-full-reg-names"]
OPTIONS = {"s390x": ["--mcpu=z15"], "ppc": PPC, "ppc64le": PPC, "arm": ["--mattr=+neon,+vfp4"]}
MEMORY = {"x86": r"(?!lea|nop|cs nop|data16).*[(:]", "aarch64": r".*\[", "arm": r".*[\[{]",
          "riscv": r".*\(", "mips": r".*\(", "loongarch": r"x?[fv]?(ld|st)|ll|sc|am",
          "ppc": r"l[bhwdfvxm]|st", "s390x": r"(?!lay? |s[lr][la]|rll).*\("}


def libc_of(target):
    """Only symbols tell Arm from Thumb and from data, so there link all of the static library."""
    if target.name == "arm":
        return target.build("hello.c", "-Wl,--whole-archive,-lc,--no-whole-archive,-z,muldefs",
                            "-Wl,--unresolved-symbols=ignore-all").path
    found = [path for pattern in ("lib/libc.so.6", f"lib/{target.triplet}/libc.so.6",
                                  "lib/ld-musl-*") for path in target.sysroot.glob(pattern)]
    return found[0]


def disassemble(target, elf):
    # Given a separate debug file, it would list that file's empty sections instead.
    return run("llvm-objdump-19", "-d", "--debug-file-directory=/dev/null", "--no-debuginfod",
               *OPTIONS.get(target.name, []), elf).stdout


def describe(elf, listing):
    return run(BUILD / "e2e/describe", elf, input=listing).stdout.splitlines()


def plain(text):
    return " ".join(re.split(r" <|\s[#@/]+ ", text)[0].split()) + " "


def disagreements(target, lines):
    family = family_of(target.name)
    memory = re.compile(MEMORY[family])

    @functools.cache
    def read(text):
        text = plain(text)
        return *expected_flow(family, text), bool(memory.match(text)), text

    for line in lines:
        pc, size, flow, flags, target_pc, safe, text = line.split("|", 6)
        want_flow, want_flags, accesses, text = read(text)
        want_target = "0"
        if want_flow in (JUMP, CALL) and not want_flags & INDIRECT:
            # For LoongArch the listing has an offset.
            address = int(text.split()[-1], 0) + (int(pc, 16) if family == "loongarch" else 0)
            want_target = f"{address:x}"
            link = int(pc, 16) + int(size) + (4 if want_flags & DELAYED else 0)
            if family in READS_PC_BY_CALLING and address == link:
                want_flow = JUMP
        if ((int(flow), int(flags), target_pc) != (want_flow, want_flags, want_target)
                or safe == "1" and (accesses or want_flow != NEXT)):
            yield f"{pc}: {text}has flow {flow}, flags {flags}, target {target_pc}, safe {safe}"


@pytest.mark.targets(*NAMED)
def test_every_branch_of_libc(target):
    elf = libc_of(target)
    lines = describe(elf, disassemble(target, elf))
    assert len(lines) > 50_000
    assert list(disagreements(target, lines))[:20] == []


@pytest.mark.targets("mips")
@pytest.mark.parametrize("triplet", ["mipsisa32r6-linux-gnu", "mipsisa64r6el-linux-gnuabi64"])
def test_mips_release_6(target, triplet, tmp_path):
    conditions = "eq ne lt ge le gt".split()
    branches = [f"b{c}z{link}c $4," for c in conditions for link in ("", "al")]
    branches += [f"b{c}c $4, $5," for c in "eq ne lt ge ltu geu ov nv".split()]
    branches += ["bc", "balc", "b", "bal", "beq $4, $5,", "blez $4,", "bgtz $4,", "bc1eqz $f1,"]
    code = [f"{branch} {label}" for branch in branches for label in ("back", "ahead")]
    code += ["jrc $ra", "jic $4, 8", "jialc $4, 8", "jr $ra", "jr $4", "jalr $4", "teq $4, $5"]
    source = tmp_path / "r6.s"
    source.write_text(".set noreorder\nback: nop\n" + "".join(f"{c}\nnop\n" for c in code) +
                      ".space 70000\nahead: nop\n")
    elf = tmp_path / "r6"
    run("clang-19", f"--target={triplet}", "-fuse-ld=lld", "-nostdlib", "-static", "-fno-pic",
        "-mno-abicalls", "-Wl,-e,0x20000,-Ttext=0x20000", source, "-o", elf)
    lines = describe(elf, disassemble(target, elf))
    assert sum(line.split("|")[2] != "0" for line in lines) == len(code)
    assert list(disagreements(target, lines)) == []
