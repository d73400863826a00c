"""Only counting between the parts of a live run that are wanted, as a SimPoint rerun does."""

import branch_formats as formats
import pytest
from harness import BUILD, TARGETS
from harness.machines import CONSOLE, system_qemu
from test_system_debian import linux

AARCH64 = TARGETS["aarch64"]
SAMPLER = BUILD / "e2e/libsampler.so"
FROM, TO = 3_000_000_000, 3_100_000_000  # as in sampler.c
PROLOGUE, TURN = 3, 512  # as in longest.S, whose load is the second instruction of a turn


def loads(start, end):
    return len(range(PROLOGUE + 1, end, TURN)) - len(range(PROLOGUE + 1, start, TURN))


def sample(qtrail, tools, engine, *flags):
    program = AARCH64.build("longest.S", libc=False)
    return qtrail.live(tools, program, engine=engine,
                       flags=["--count", TO, "--exit-on-stop", *flags])


@pytest.mark.parametrize("flags", ["-j 1", "-j 3", "--buffers 2", "--buffers 64"])
def test_accesses_are_left_out_and_are_back_in_time(qtrail, flags):
    [accesses] = sample(qtrail, SAMPLER, "inline", *flags.split())["accesses"]
    assert accesses["within"] == loads(FROM, TO)
    assert accesses["before"] < loads(0, FROM) / 4


def test_another_tool_in_the_pass_gets_every_access(qtrail):
    tables = sample(qtrail, f"{SAMPLER},stat", "inline")
    assert tables["stat.totals"][0]["loads"] == loads(0, TO)


def dinero_of_longest(program, start, end):
    for position in range(start, end):
        turn, index = divmod(position - PROLOGUE, TURN)
        yield "i", program.address("turn") + 4 * index, 4
        if index == 1:
            yield "r", program.address("_start") + turn % 256, 1


def rerun(qtrail, intervals, interval, *args):
    (qtrail.folder / "points").write_text("".join(f"{n} {n}\n" for n in intervals))
    qtrail("export", "dinero", "-o", "part.din", "--simpoints", "points", "--interval", interval,
           "--warmup", "700", *args)
    return [formats.dinero(qtrail.folder / f"part-{n}.din") for n in intervals]


@pytest.mark.parametrize("cpus", [0, 1, 2], ids=["program", "machine", "two-vcpus"])
def test_a_rerun_switches_in_long_gaps_where_that_is_safe(qtrail, engine, cpus):
    program = AARCH64.build("longest.S", "-Wl,-Ttext=0x40200000", libc=False)
    log = ["-d", "in_asm", "-D", "translations"]
    capture = ["--engine", engine, "--", system_qemu("aarch64", engine), "-M", "virt", "-cpu",
               "cortex-a53", "-smp", cpus, *CONSOLE, *log, "-kernel", program] if cpus else (
        qtrail.capture(program, engine=engine, flags=[f"--qemu-arg={word}" for word in log]))
    intervals = [400_000, 400_003, 900_000]
    assert rerun(qtrail, intervals, 5001, *capture) == [
        list(dinero_of_longest(program, 5001 * n - 700, 5001 * (n + 1))) for n in intervals]
    switches = 4 if engine == "inline" and cpus < 2 else 0  # at both ends of the two long gaps
    translations = (qtrail.folder / "translations").read_text()
    assert translations.count(f"\n{program.address('turn'):#x}:") == 1 + switches


def check_against_skip_and_count(qtrail, intervals, capture):
    """With chunks this small, 22 million instructions are a long gap."""
    capture = ["--deterministic", "--chunk-size", "1K", *capture]
    part = rerun(qtrail, intervals, 10_000, *capture)[-1]
    qtrail("export", "dinero", "-o", "plain.din", "--skip", intervals[-1] * 10_000 - 700,
           "--count", 10_700, "--exit-on-stop", *capture)
    assert part == formats.dinero(qtrail.folder / "plain.din")
    assert {kind for kind, _, _ in part} == {"i", "r", "w"}


def test_a_rerun_of_a_selection(qtrail, target):
    check_against_skip_and_count(qtrail, [2500], qtrail.capture(
        target.build("workout.c"), 1000, flags=["--exclude", "mem*"]))


def test_a_switch_makes_no_conditional_store_fail(qtrail, target):
    capture = qtrail.capture(target.build("swaps.c"))
    check_against_skip_and_count(qtrail, range(2300, 14_000, 2301), capture)


@pytest.mark.slow
def test_a_rerun_of_a_boot_with_its_interrupts(qtrail):
    check_against_skip_and_count(qtrail, [15_000], ["--", *linux("inline", "true")])
