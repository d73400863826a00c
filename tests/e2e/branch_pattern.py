"""What tests/guests/branches.S does, worked out from its source."""

from collections import namedtuple

import harness
import pytest

NAMED = pytest.mark.targets(*harness.NAMED)
STATUS = 42
Step = namedtuple("Step", "pc kind taken target")


def build(target, *flags):
    if target.name == "mips64el":
        flags += ("-Wl,-Ttext-segment=0x400000",)
    if target.name.startswith("mips"):
        flags += ("-mno-abicalls", "-fno-pic")
    return target.build("branches.S", *flags, libc=False)


def expected(program):
    """Every branch, in order. An indirect one that is not taken has the target None."""
    at = program.address
    steps = []

    def add(name, kind, target, taken=True):
        steps.append(Step(at(f"at_{name}"), kind, taken, target and at(target)))

    def leaf(odd, back):
        if "at_early_return" in program.symbols:
            add("early_return", "conditional return", back if odd else None, odd)
            if odd:
                return
        add("return", "return", back)

    for count in range(12, 0, -1):
        odd = count % 2 == 1
        add("odd", "conditional jump", "skipped", odd)
        if not odd:
            add("call", "call", "leaf")
            leaf(odd, "skipped")
        add("indirect_call", "indirect call", "leaf")
        leaf(odd, "called")
        add("indirect_jump", "indirect jump", "at_jump")
        add("jump", "jump", "landing")
        add("next", "conditional jump", "next", odd)
        add("loop", "conditional jump", "top", count > 1)
    add("exit", "call", "leave_thread")
    return steps
