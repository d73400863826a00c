"""What our QEMU skips to go faster must not show, with each of those patches on or off."""

import functools
import math
import operator
import signal
import time

import pytest
from harness import Trace, oracle, run
from harness.process import spawn
from harness.trace import Kind

LAPS = 1000
TUNED = pytest.mark.targets("aarch64", "x86_64", "riscv64", "mips")


@TUNED
@pytest.mark.parametrize("jump", [[], ["indirect"]], ids=["direct", "indirect"])
@pytest.mark.parametrize("how, after, calls", [("unmap", 0, 1), ("protect", 0, 1),
                                               ("rewrite", 2 * LAPS, 3)])
def test_a_hot_jump_sees_its_target_change(qtrail, target, jump, how, after, calls):
    program = target.build("leaps.c")
    trace = qtrail.record(program, how, *jump, events="exec")
    assert qtrail.last.stdout == f"{LAPS} {after}\n"
    assert Trace(trace, program.address("far"), listing=False).stream.count == calls * LAPS
    qtrail("check", "-i", trace)


def test_a_block_that_was_dropped_as_it_ran_sees_its_target_change(qtrail, target):
    program = target.build("leaps.c")
    qtrail.record(program, "both")
    assert qtrail.last.stdout == program.run("both").stdout == f"{LAPS} 2\n"


@pytest.mark.targets("riscv64", "riscv32")
@pytest.mark.parametrize("way", ["ret", "j back", "j 1f; 1: ret", "j 1f; 1: j back"])
def test_a_shortened_vector_stays_short(qtrail, target, way):
    """After a jump within the page, even stock QEMU is in a block for the full length."""
    program = target.build("shortened.S", f"-DWAY={way}", libc=False)
    program.run(status=3)
    qtrail.record(program, status=3)


@pytest.mark.targets("arm")
def test_a_hot_direct_call_reaches_the_kernel_s_helper(qtrail, target):
    trace = qtrail.record(target.build("kernel_helper.c"))
    assert qtrail.last.stdout == "100\n"
    qtrail("check", "-i", trace)


@TUNED
def test_a_signal_ends_a_tight_loop(qtrail, target):
    program = target.build("leaps.c")
    assert len(Trace(qtrail.record(program, "spin")).stream.events(Kind.SIGNAL)) == 1
    program.run("spin", stock=False)


@pytest.mark.parametrize("memory", ["protected", "file"])
def test_a_fault_shows_the_registers_that_were_just_written(qtrail, target, memory):
    """Each of eight sums adds up the one before it, so they are binomial coefficients."""
    pages, laps = 8, 512
    sums = [math.comb(laps + n, n) % 2**32 for n in range(1, 9)]
    expected = f"{pages} {functools.reduce(operator.xor, sums)}\n"
    program = target.build("resumed.c")
    assert program.run(memory, stock=False).stdout == expected
    trace = qtrail.record(program, memory)
    assert qtrail.last.stdout == expected
    qtrail("check", "-i", trace)


@TUNED
def test_blocks_that_do_not_test_for_room_still_have_it(qtrail, target):
    program = target.build("leaps.c")
    trace = qtrail.record(program, "lopsided", flags=["--chunk-size=4K"])
    cells = program.address("cells")
    pages = qtrail.json("hotpages", "-i", trace, "--only", "lopsided", "--limit", 0)["pages"]
    assert sum(page["writes"] for page in pages
               if 0 <= cells + 31 - int(page["address"], 16) < 4096 + 31) == 32 * 20_000


@pytest.mark.targets("aarch64", "x86_64", "riscv64")
def test_each_can_be_switched_off(qtrail, target):
    program = target.build("workout.c")
    digests = set()
    for off in ["", "chain", "lookup", "io", "checks", "bti", "resident,branch", "keep,operand"]:
        options = oracle.pinned_capture(target, "--qemu-arg=-U", "--qemu-arg=QTRAIL_QEMU_OFF")
        options["env"] |= {"QTRAIL_QEMU_OFF": off}
        digests.add(Trace(qtrail.record(program, 2, **options)).stream.digest)
    assert len(digests) == 1


@pytest.mark.targets("aarch64", "x86_64")
def test_gdb_stops_at_code_that_is_already_hot(qtrail, target):
    program = target.build("leaps.c")
    socket, trace = qtrail.folder / "gdb", qtrail.folder / "debugged.data"
    capture = qtrail.capture(program, "rewrite", flags=["--qemu-arg=-g", f"--qemu-arg={socket}"])
    commands = [f"target remote {socket}", "break mprotect", "continue", "delete",
                f"break *{program.address('far')}", "continue", "continue 99",
                "info breakpoints", "delete", "continue"]
    with spawn(qtrail.path, "record", "-o", trace, *capture) as recorder:
        while not socket.exists() and recorder.poll() is None:
            time.sleep(0.01)
        told = run("gdb-multiarch", "-nx", "-batch", *[f"-ex={line}" for line in commands], program)
        assert (recorder.wait(), recorder.stdout.read()) == (0, f"{LAPS} {2 * LAPS}\n")
    assert "already hit 100 times" in told.stdout
    assert Trace(trace, program.address("far"), listing=False).stream.count == 3 * LAPS
    qtrail("check", "-i", trace)


@pytest.mark.targets("aarch64")
def test_a_page_that_gets_a_guard_traps(qtrail, target):
    program = target.build("guarded.c")
    trace = qtrail.record(program, status=128 + signal.SIGILL)
    assert Trace(trace, program.address("turn")).stream.count == 101
