"""`qtrail debug` shows a process what others have written to the memory that it shares."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import BUILD
from test_cli import on_terminal
from test_debug import children, gdb, numbers, record

SOME = pytest.mark.targets("x86_64", "aarch64", "mips")
FAR = 16383
WRITER = r"process (\d+) wrote this, before its position (\d+:\d+)"


def build(target):
    return target.build("sharers.c", "-O0", "-w")


def both_ways(qtrail, trace, process, *places):
    """Their values in each of the three rounds, which must be the same going back."""
    look = "".join(f"print {place};" for place in ("round", *places))
    text = gdb(qtrail, trace, "handle SIGCHLD nostop noprint; break look if round;"
               + f"continue; {look}" * 3 + "monitor end;" + f"reverse-continue; {look}" * 3,
               f"--process={process}")
    seen, width = numbers(text), len(places) + 1
    rows = [seen[i:i + width] for i in range(0, len(seen), width)]
    assert [row[0] for row in rows] == [1, 2, 3, 3, 2, 1] and rows == rows[::-1], text
    return [row[1:] for row in rows[:3]]


def processes(qtrail, trace):
    """The first, its child that only forks, and the program that the other child runs."""
    pids = [row["pid"] for row in qtrail.json("info", "-i", trace)["processes"]]
    executed = max(i for i, pid in enumerate(pids) if pids.count(pid) == 2)
    return 0, next(i for i in (1, 2, 3) if pids.count(pids[i]) == 1), executed


@SOME
def test_each_process_sees_what_the_others_wrote(qtrail, target):
    trace = record(qtrail, build(target))
    first, forked, executed = processes(qtrail, trace)
    places = "*file", f"file[{FAR}]", "*segment", f"anonymous[{FAR}]", "anonymous[1]"
    assert both_ways(qtrail, trace, first, *places) == [
        [10, 1, 100, 1, 1], [20, 2, 300, 2, 2], [30, 0, 600, 3, 3]]
    assert both_ways(qtrail, trace, forked, *places, "anonymous[2]") == [
        [10, 0, 0, 1, 1, 5], [20, 1, 100, 2, 2, 5], [30, 2, 300, 3, 3, 5]]
    assert both_ways(qtrail, trace, executed, *places[:3]) == [
        [10, 1, 100], [20, 2, 300], [30, 0, 600]]


@SOME
def test_a_watchpoint_names_the_process_that_wrote(qtrail, target):
    trace = record(qtrail, build(target))
    _, forked, executed = processes(qtrail, trace)
    for place, writer, values in ((f"anonymous[{FAR}]", forked, [1, 2, 3]),
                                  (f"file[{FAR}]", executed, [1, 2, 0])):
        text = gdb(qtrail, trace, f"handle SIGCHLD nostop noprint; watch -l {place};"
                   + "continue;" * 3 + "reverse-continue;" * 3, "--at", "fork")
        assert list(map(int, re.findall(r"New value = (\d+)", text))) == [*values, 2, 1, 0], text
        writers = re.findall(WRITER, text)
        assert writers == writers[::-1] and [int(each[0]) for each in writers] == [writer] * 6
        text = gdb(qtrail, trace, f"print {place}; reverse-stepi; print {place}",
                   f"--process={writer}", "--at", writers[1][1])
        assert numbers(text) == [2, 1], text


@pytest.mark.targets("x86_64", "riscv64")
def test_a_race_of_threads_and_processes(qtrail, target):
    """Turns end between any two instructions. Each change is seen, and each again going back."""
    trace = record(qtrail, build(target), "race", flags=["--chaos", "3"])
    text = gdb(qtrail, trace, "handle SIGCHLD nostop noprint; watch -l *anonymous;"
               "while *anonymous < 60; continue; end; while *anonymous; reverse-continue; end",
               "--at", "look")
    seen = [0, *map(int, re.findall(r"New value = (\d+)", text))]
    forward = seen[:seen.index(60) + 1]
    assert forward == sorted(set(forward)) and len(forward) > 20, text
    assert seen[len(forward) - 1:] == forward[::-1], text
    assert {each[0] for each in re.findall(WRITER, text)} <= {"1", "2"} and "wrote this" in text


def enter(terminal, keys, awaited=b"(gdb) "):
    """What the terminal shows from then on, up to the awaited text."""
    text = b""
    terminal.write(keys.encode())
    while not text.endswith(awaited):
        text += terminal.read(1)
    return text.decode()


@pytest.mark.targets("x86_64")
def test_ctrl_c_stops_a_jump(qtrail, target):
    """The jump cannot end by itself, since it waits for a replay that has been stopped."""
    trace = record(qtrail, build(target))
    with on_terminal(BUILD / "qtrail", "debug", trace, "--at", "look#1", "--gdb-arg=-nx",
                     TERM="dumb") as (server, terminal):
        enter(terminal, "")
        enter(terminal, "set height 0\n")
        sharers = [int(pid) for pid in children(server.pid)
                   if b",sharer=" in Path(f"/proc/{pid}/cmdline").read_bytes()]
        assert sharers
        try:
            for pid in sharers:
                os.kill(pid, signal.SIGSTOP)
            enter(terminal, "monitor goto look#3\n", b"processes that share memory")
            enter(terminal, "\x03", b"qtrail: interrupted")
            enter(terminal, "")
        finally:
            for pid in sharers:
                os.kill(pid, signal.SIGCONT)
        assert "= 10\r" in enter(terminal, "print *file\n")
        assert "Interrupted" not in enter(terminal, "monitor goto look#3\n")
        assert "= 30\r" in enter(terminal, "print *file\n")
        terminal.write(b"quit\n")
        assert server.wait() == 0
