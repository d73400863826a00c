"""Under resource limits, a guest gets very nearly what stock QEMU gives it."""

import os
import resource
from pathlib import Path

import pytest
from harness import Program, Trace, run

MIB = 1 << 20
GIB = 1 << 30
AS, DATA, STACK = resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_STACK
WIDE = pytest.mark.targets("x86_64", "aarch64")


def under(limits):
    def apply():
        for which, value in limits.items():
            resource.setrlimit(which, (value, value))
    return {"preexec_fn": apply}


def both(qtrail, program, limits, *args, **options):
    """The number that the guest prints under stock QEMU, and when it is traced."""
    # Stock QEMU dies if its heap must grow when a guest has left it no memory. Whether it must
    # depends on the size of the environment.
    tries = (program.run(*args, status=None, env=os.environ | {"PADDING": "x" * size},
                         **under(limits)) for size in range(0, 100_000, 5000))
    stock = next(result for result in tries if result.status == 0)
    qtrail.record(program, *args, **options, **under(limits))
    return int(stock.stdout), int(qtrail.last.stdout)


def documented_cost(limit):
    return 10 * MIB + limit // 1000


@WIDE
@pytest.mark.parametrize("limits", [
    {AS: 300 * MIB}, {AS: 4 * GIB}, {AS: 13 * GIB}, {DATA: 200 * MIB}, {AS: 3 * GIB, STACK: GIB},
    *[pytest.param({which: int(300 * MIB * 1.5**step)}, marks=pytest.mark.slow)
      for which in (AS, DATA) for step in range(1, 14)]], ids=str)
def test_memory(qtrail, target, engine, limits):
    stock, traced = both(qtrail, target.build("greedy.c"), limits, "memory", engine=engine,
                         events="exec,mem,values")
    # Under a small limit, QEMU's own thread may or may not find room for its 64 MiB.
    lost = (stock - traced) * 1024
    cost = documented_cost(max(limits.values()))
    assert lost <= cost or (max(limits.values()) < GIB and abs(lost - 64 * MIB) <= cost)


@WIDE
@pytest.mark.parametrize("limit", range(180, 300, 20))
def test_starts_where_stock_only_just_does(qtrail, target, limit):
    program = target.build("hello.c")
    qtrail.record(program, **under({AS: limit * MIB}))
    assert qtrail.last.stdout == program.run().stdout


@pytest.mark.targets("arm", "mips")
def test_a_32_bit_guest_needs_its_4_gib_and_little_more(qtrail, target, engine):
    limits = {AS: 4 * GIB + 320 * MIB}
    assert both(qtrail, target.build("greedy.c"), limits, "threads", 1, engine=engine) == (1, 1)


@pytest.mark.targets("x86_64")
def test_threads_until_there_is_no_room(qtrail, target, engine):
    stock, traced = both(qtrail, target.build("greedy.c"), {AS: 2 * GIB}, "threads", 4096,
                         engine=engine)
    assert 20 < stock < 4096 and traced > 0.8 * stock


@pytest.mark.targets("x86_64")
@pytest.mark.parametrize("limits", [{STACK: 64 * 1024}, {resource.RLIMIT_NOFILE: 8},
                                    {resource.RLIMIT_FSIZE: MIB}], ids=str)
def test_other_limits(qtrail, target, engine, limits):
    assert both(qtrail, target.build("greedy.c"), limits, "threads", 3, engine=engine) == (3, 3)


@WIDE
def test_a_guest_that_lowers_its_own_limits(qtrail, target, engine):
    assert both(qtrail, target.build("greedy.c"), {AS: GIB}, "lower", engine=engine) == (2, 2)


@pytest.mark.targets("x86_64")
def test_forks_and_execs_are_traced_whole(qtrail, target, engine):
    """They use rings far from the start of a segment, and use them again."""
    program = target.build("hello.c")
    script = f"for round in 1 2; do for i in 1 2 3 4 5; do {program} & done; wait; done"
    trace = qtrail.record(Program(Path("/bin/sh"), target), "-c", script, engine=engine,
                          events="exec,mem", **under({AS: 400 * MIB}))
    qtrail("check", "-i", trace)
    streams = Trace(trace, program.address("main")).streams
    assert sum(len(stream.insns) for stream in streams if stream.program == str(program)) == 10


@pytest.mark.slow  # it needs user namespaces, which containers often forbid
@pytest.mark.targets("x86_64")
@pytest.mark.parametrize("setting", [f"shmmax={32 * MIB}", f"shmmax={2 * MIB}", "shmall=4096",
                                     "shmmni=8"])
def test_small_system_v_limits(qtrail, target, setting):
    name, value = setting.split("=")
    script = f'echo {value} >/proc/sys/kernel/{name} && exec "$@"'
    for args, expected in (("shared", 1024), "1\n"), (("threads", 3), "3\n"):
        capture = qtrail.capture(target.build("greedy.c"), *args, events="exec,mem")
        result = run("unshare", "--map-root-user", "--ipc", "sh", "-c", script, "sh", qtrail.path,
                     "record", *capture, cwd=qtrail.folder)
        assert result.stdout == expected
