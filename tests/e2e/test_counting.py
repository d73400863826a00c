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
def test_accesses_are_left_out_and_are_back_in_time(qtrail, engine, flags):
    [accesses] = sample(qtrail, SAMPLER, engine, *flags.split())["accesses"]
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


@pytest.mark.parametrize("whole_machine", [False, True], ids=["program", "machine"])
def test_a_rerun_only_counts_in_long_gaps(qtrail, engine, whole_machine):
    program = AARCH64.build("longest.S", "-Wl,-Ttext=0x40200000", libc=False)
    log = ["-d", "in_asm", "-D", "translations"]
    capture = ["--engine", engine, "--", system_qemu("aarch64", engine), "-M", "virt", "-cpu",
               "cortex-a53", *CONSOLE, *log, "-kernel", program] if whole_machine else (
        qtrail.capture(program, engine=engine, flags=[f"--qemu-arg={word}" for word in log]))
    intervals = [400_000, 400_003, 900_000]
    assert rerun(qtrail, intervals, 5001, *capture) == [
        list(dinero_of_longest(program, 5001 * n - 700, 5001 * (n + 1))) for n in intervals]
    # At first, and at both ends of the two long gaps.
    translations = (qtrail.folder / "translations").read_text()
    assert translations.count(f"\n{program.address('turn'):#x}:") == 5


def check_against_skip_and_count(qtrail, interval, capture):
    """With chunks this small, 22 million instructions are a long gap."""
    capture = ["--deterministic", "--chunk-size", "1K", *capture]
    [part] = rerun(qtrail, [interval], 100_000, *capture)
    qtrail("export", "dinero", "-o", "plain.din", "--skip", interval * 100_000 - 700, "--count",
           100_700, "--exit-on-stop", *capture)
    assert part == formats.dinero(qtrail.folder / "plain.din")
    assert {kind for kind, _, _ in part} == {"i", "r", "w"}


def test_a_rerun_of_a_selection(qtrail, target, engine):
    check_against_skip_and_count(qtrail, 250, qtrail.capture(
        target.build("workout.c"), 1000, engine=engine, flags=["--exclude", "mem*"]))


@pytest.mark.slow
def test_a_rerun_of_a_boot_with_its_interrupts(qtrail, engine):
    check_against_skip_and_count(qtrail, 1500, ["--engine", engine, "--", *linux(engine, "true")])
