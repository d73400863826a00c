"""A machine's TLB and jump cache forget less than stock QEMU's, but never too little."""

import os

import pytest
from harness import run
from harness.machines import ICOUNT, MACHINES
from harness.qemu import qemu

MACHINE = MACHINES["aarch64"]
# For each way to flush, a large page and then a small one go to the other frame and back.
LETTERS = ("AaBbAa" * 2 + "\n") * 4 + "vwxy"


@pytest.mark.parametrize("off, options", [
    ("", []), ("", ["-smp", "2"]), ("", ICOUNT), ("tlb,stores", [])],
    ids=["one-cpu", "two-cpus", "icount", "switched-off"])
def test_hot_code_and_data_follow_their_pages(qtrail, off, options):
    command = MACHINE.command(MACHINE.build(main="remap.c"), *options)
    env = os.environ | {"QTRAIL_QEMU_OFF": off}
    # Untraced, a block can run at any address, and so is found and dropped in other ways.
    assert run(qemu("system-aarch64"), *command[1:], env=env).stdout == LETTERS
    assert qtrail("record", "--", *command, env=env).stdout == LETTERS
    qtrail("check")
