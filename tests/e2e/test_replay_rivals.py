"""What is hardest to replay: signals, threads and processes that meet, and files that change."""

import errno
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, NAMED, ROOT, Program, run
from harness.process import spawn
from test_replay import ALL, REPLAY, assert_replays_as_captured

EACH = pytest.mark.targets(*NAMED)
TWO = pytest.mark.targets("x86_64", "aarch64")
ONE = pytest.mark.targets("aarch64")
CHAOS = ["--chaos", 3]
ADDS = 20_000


def limits(qtrail, trace):
    return [row["limit"] for row in qtrail.json("info", "-i", trace).get("limits", [])]


def assert_replays(qtrail, target, mode, flags, printed="", limited=()):
    trace = qtrail.record(target.build("rivals.c"), mode, events=ALL, flags=flags)
    assert qtrail.last.stdout == printed and limits(qtrail, trace) == list(limited)
    assert_replays_as_captured(trace)


@EACH
def test_signals_and_turns_at_any_instruction(qtrail, target):
    assert_replays(qtrail, target, "storm", CHAOS)


@TWO
@pytest.mark.parametrize("mode, printed", [
    ("storm", ""), ("reads", "abcd\n"), ("inherits", "10\n")])
def test_a_blocked_call_writes_in_its_turn(qtrail, target, mode, printed):
    assert_replays(qtrail, target, mode, REPLAY, printed)


@EACH
def test_processes_share_memory(qtrail, target):
    assert_replays(qtrail, target, "shares", CHAOS, f"{2 * ADDS} {2 * ADDS} {2 * ADDS} written\n")


@pytest.mark.targets("x86_64")
def test_execs_replay_though_qtrail_is_slow_to_look_at_them(qtrail, target):
    """Between qtrail's reading a pid and its asking after it, the old QEMU hands over and ends."""
    shell = Program(os.path.realpath("/bin/sh"), target)
    trace = qtrail.record(shell, "-c", "/bin/true; " * 8 + ":", flags=REPLAY)
    delayed = ["strace", "-f", "--seccomp-bpf", "-o", "/dev/null", "-e", "trace=pidfd_open", "-e",
               "inject=pidfd_open:delay_enter=20ms"]
    slow = run(*delayed, BUILD / "e2e/digest", trace, "replay").stdout
    assert len(slow.splitlines()) == 1 + 2 * 8  # a stream for each fork and each exec


@EACH
def test_a_guest_changes_the_files_that_it_maps(qtrail, target):
    """It has both a shared and a private mapping of one, and is told of that."""
    assert_replays(qtrail, target, "rewrites", REPLAY, "abcdeeb0\n", ["replay-changed"])


@TWO
def test_chaos_finds_a_race_of_two_instructions(qtrail, target):
    program = target.build("rivals.c")

    def total(*flags):
        qtrail.record(program, "tiny", flags=flags)
        return int(qtrail.last.stdout)

    assert total(*REPLAY) == 2
    assert any(total("--chaos", seed) == 1 for seed in range(1, 101))


@TWO
def test_processes_that_share_memory_stop_and_end_each_other(qtrail, target):
    assert_replays(qtrail, target, "ends", REPLAY, "stopped stopped killed\n")


@ONE
def test_a_replaying_qemu_reaches_nothing(qtrail, target):
    program, hook = target.build("hello.c"), ["--hook", f"./hook.so,{qtrail.folder}"]
    run("cc", "-shared", "-fPIC", f"-I{ROOT}/include", ROOT / "tests/guests/reaching_hook.c", "-o",
        qtrail.folder / "hook.so")
    (qtrail.folder / "given").touch()
    replayed = qtrail.json("hook", "-i", qtrail.record(program, flags=REPLAY), *hook)["records"]
    assert [row["value"] for row in replayed] == [errno.EPERM] * 5
    assert not (qtrail.folder / "made").exists()
    live = qtrail.live("hook", program, flags=hook)["records"]
    assert [row["value"] for row in live] == [0] * 5 and (qtrail.folder / "made").exists()


def record_with_outsider(qtrail, target, mode):
    """The mapped file goes from "a" to "b" while the guest waits. Returns what qtrail said."""
    path = qtrail.folder / "file"
    path.write_text("a")
    capture = qtrail.capture(target.build("rivals.c"), mode, flags=REPLAY,
                             events="exec" if mode == "spins" else ALL)
    with spawn(qtrail.path, "record", *capture, stdin=subprocess.PIPE,
               cwd=qtrail.folder) as process:
        assert process.stdout.readline() == "mapped\n"
        while mode != "spins" and not is_reading(process.pid):
            time.sleep(0.01)
        with path.open("r+") as file:
            file.write("bb")
        printed, said = process.communicate("\n", timeout=60)
    assert (printed, process.returncode) == ("b\n", 0)
    return said


def children(pid):
    return [int(word) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for word in path.read_text().split()]


def is_reading(qtrail_pid):
    return any(Path(f"/proc/{pid}/syscall").read_text().split()[1:2] == ["0x0"]
               for pid in children(qtrail_pid))


@ONE
@pytest.mark.parametrize("mode, limit, words", [
    ("waits", "replay-shared", "outside the recording"),
    ("spins", "replay-shared", "outside the recording"),
    ("copies", "replay-changed", "file changed while")])
def test_a_write_from_outside_is_said_while_recording(qtrail, target, mode, limit, words):
    assert words in record_with_outsider(qtrail, target, mode)
    assert limits(qtrail, "qtrail.data") == [limit]
    if mode == "waits":
        assert_replays_as_captured(qtrail.folder / "qtrail.data")


@ONE
@pytest.mark.parametrize("text, status", [("a", 0), ("b", 2)])
def test_a_write_from_outside_that_changes_only_a_value_stops_the_replay(qtrail, target, text,
                                                                         status):
    path = qtrail.folder / "file"
    path.write_text("a")
    capture = qtrail.capture(target.build("rivals.c"), "peeks", flags=REPLAY, events="exec")
    with spawn(qtrail.path, "record", *capture, cwd=qtrail.folder) as process:
        assert process.stdout.readline() == "mapped\n"
        time.sleep(0.3)
        with path.open("r+") as file:
            file.write(text)
        (qtrail.folder / "go").touch()
        assert process.wait(60) == 0
    if status and limits(qtrail, "qtrail.data"):
        # It came while the guest was still in write(), so the replay has it.
        status = 0
    result = qtrail("history", "--memory", "inbox/1", "--table", "memory", status=status)
    if status:
        assert "at position" in result.stderr and "outside the recording" in result.stderr
    else:
        assert f" {ord(text):x} " in result.stdout
