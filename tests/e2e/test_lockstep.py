"""lockstep and listen on real runs, whose differences the guest's source fixes."""

import dataclasses
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import Trace, contrib_plugin, oracle
from harness.memory import peak_kb
from harness.process import spawn
from harness.trace import EVERYTHING

BASE = "00000"
on_one_guest = pytest.mark.targets("aarch64")


def lockstep(qtrail, *args, status, **options):
    qtrail.last = qtrail("lockstep", "--format", "json", "-o", "report", *args, status=status,
                         **options)
    return json.loads((qtrail.folder / "report").read_text())


def versus(qtrail, program, digits, *flags, status=1, engine="inline", events=None):
    capture = qtrail.capture(program, BASE, "--versus", program, digits, engine=engine,
                             events=events, flags=flags)
    return lockstep(qtrail, *capture, status=status)


def function(row):
    return row["symbol"].split("+")[0]


@pytest.mark.targets("aarch64", "x86_64", "arm", "mips")
def test_a_branch_with_what_came_before_and_after(qtrail, target, engine):
    program = target.build("diverge.c")
    a, b = (Trace(qtrail.record(program, digits, engine=engine, events="exec"),
                  EVERYTHING).stream.pcs for digits in [BASE, "10000"])
    alike = len(os.path.commonprefix([a, b]))
    alike_after = len(os.path.commonprefix([a[::-1], b[::-1]]))
    assert (a[alike], b[alike]) == (program.address("left"), program.address("right"))

    tables = versus(qtrail, program, "10000", "--differences", "9", "--context", "5",
                    engine=engine)
    [difference] = tables["differences"]
    assert (difference["kind"], difference["position"], difference["pc"]) == (
        "flow", alike - 1, hex(a[alike - 1]))
    assert function(difference) == "choose"
    assert (difference["a"], difference["b"]) == (f"goes to {a[alike]:#x} left",
                                                  f"goes to {b[alike]:#x} right")
    before = tables["before"]
    assert len(before) == 5 and all(row["pc"] == hex(a[row["position"]]) for row in before)
    assert before[0]["position"] + sum(row["instructions"] for row in before) == alike
    [rejoin] = tables["rejoins"]
    assert (rejoin["pc"], rejoin["a_skipped"], rejoin["b_skipped"]) == (
        hex(a[-alike_after]), len(a) - alike - alike_after, len(b) - alike - alike_after)
    assert tables["summary"][0]["instructions"] == alike + alike_after
    assert "--deterministic" in qtrail.last.stderr


@pytest.mark.targets("aarch64", "x86_64", "mips")
@pytest.mark.parametrize("digits, unseen, seen, kind, where", [
    ("01000", "exec", "mem", "address", "index_by"), ("00100", "mem", "values", "value", "keep")])
def test_accesses_show_once_they_are_recorded(qtrail, target, digits, unseen, seen, kind, where):
    program = target.build("diverge.c")
    flags = ["--deterministic", "--only", where]
    tables = versus(qtrail, program, digits, *flags, events=unseen, status=0)
    assert not tables["differences"] and tables["summary"][0]["instructions"] > 1
    [difference] = versus(qtrail, program, digits, *flags, events=seen)["differences"]
    assert (difference["kind"], function(difference)) == (kind, where)
    base = program.address("cells") if kind == "address" else 0
    assert [difference[side].split()[-1] for side in "ab"] == [hex(base + ord(digit))
                                                               for digit in "01"]
    assert not qtrail.last.stderr


@on_one_guest
def test_registers(qtrail, target):
    """The digit before was a 0 too, so only one side's load changes the register."""
    flags = ["--deterministic", "--start", "main"]
    # The length of its path decides whether the digits pass through a vector register first.
    program = dataclasses.replace(target.build("diverge.c"), path=Path("folder/diverge"))
    (qtrail.folder / program.path).parent.mkdir(parents=True)
    shutil.copy(target.build("diverge.c").path, qtrail.folder / program.path)
    tables = versus(qtrail, program, "00100", *flags, events="regs")
    [difference] = tables["differences"]
    assert difference["disassembly"].startswith("ldrb w0,")
    assert (difference["kind"], difference["a"], difference["b"]) == (
        "register", "leaves x0 as it was", "x0 = 0x31")


@on_one_guest
def test_exit_status(qtrail, target):
    [difference] = versus(qtrail, target.build("diverge.c"), "00070")["differences"]
    assert (difference["kind"], difference["a"], difference["b"]) == ("end", "exit 0", "exit 7")


@on_one_guest
def test_comparing_nothing_is_no_agreement(qtrail, target):
    program = target.build("diverge.c")
    capture = qtrail.capture(program, BASE, "--versus", program, "10000", flags=["--only", "chose"])
    assert "neither side has an instruction" in qtrail("lockstep", *capture, status=125).stderr
    for option in "--differences", "--context", "--window":
        assert "1 or more" in qtrail("lockstep", option, "0", "a", "b", status=2).stderr


@pytest.mark.targets("aarch64", "x86_64")
def test_load_addresses_do_not_matter(qtrail, target):
    program = target.build("diverge.c", "-pie", "-fPIE", static=False)
    moved = ["--qemu-arg=-s", "--qemu-arg=64M"]  # the libraries lie beyond the stack
    a, b = (qtrail.record(program, BASE, flags=["--deterministic", "--start", "main", *flags])
            for flags in [[], moved])
    first, second = (Trace(path, EVERYTHING).stream.pcs for path in (a, b))
    assert first != second
    assert lockstep(qtrail, a, b, status=0)["summary"] == [
        {"differences": 0, "streams": 1, "instructions": len(first), "compared": "exec,mem"}]


def test_two_qemus_agree_however_they_cut_blocks(qtrail, target):
    program = target.build("workout.c")
    pinned = oracle.pinned_capture(target)
    other = [flag.replace("--qemu-arg", "--other-qemu-arg") for flag in pinned["flags"]]
    tables = lockstep(qtrail, *pinned["flags"], *other, "--other-qemu-arg=-one-insn-per-tb",
                      "--other-qemu", target.qemu(stock=True), "--", program, status=0,
                      env=pinned["env"])
    assert tables["summary"][0]["instructions"] == qtrail.live(
        "stat", program, **pinned)["totals"][0]["instructions"]


@on_one_guest
def test_a_trace_and_a_program_in_every_order(qtrail, target):
    program = target.build("diverge.c")
    good, evil = (qtrail.record(program, digits, flags=["--deterministic"])
                  for digits in [BASE, "10000"])
    files = lockstep(qtrail, good, evil, status=1)
    assert files["summary"][0]["compared"] == "exec,mem"
    assert lockstep(qtrail, good, "--deterministic", "--", program, "10000", status=1) == files
    assert versus(qtrail, program, "10000", "--deterministic", events="mem") == files
    assert "lacks events" in qtrail("lockstep", good, evil, "--events=values", status=2).stderr
    assert "given 3" in qtrail("lockstep", good, evil, good, status=2).stderr


@on_one_guest
def test_both_programs_read_all_of_an_input_file(qtrail, target):
    (qtrail.folder / "input").write_text("skip" + BASE)
    with open(qtrail.folder / "input", "rb", buffering=0) as file:
        file.seek(len("skip"))
        lockstep(qtrail, *qtrail.capture(target.build("diverge.c")), status=0, stdin=file)


@on_one_guest
def test_both_programs_read_all_of_a_pipe(qtrail, target):
    lockstep(qtrail, *qtrail.capture(target.build("diverge.c")), status=0, input=BASE)
    (qtrail.folder / "count.c").write_text(
        "#include <unistd.h>\nchar b[4096];\nint main(void) { long n, all = 0;"
        "while ((n = read(0, b, sizeof b)) > 0) all += n; return write(1, b, all >> 16) < 0; }")
    program = target.build(qtrail.folder / "count.c")
    result = qtrail("lockstep", "-o", "out", *qtrail.capture(program), status=None,
                    input="x" * (5 << 16))
    assert result.stdout == "x" * 2 * 5


@on_one_guest
def test_memory_is_bounded(qtrail, target):
    """Held whole, the long run's items would take 200 MB on each side."""
    program = target.build("diverge.c")
    short, long = (peak_kb(qtrail, "lockstep", trace, trace)
                   for trace in [qtrail.record(program, f"0000{turns}") for turns in "19"])
    assert sum(long) - sum(short) < 40 * 1024


@on_one_guest
def test_qemus_own_plugin_finds_the_same_place(qtrail, target):
    program = target.build("diverge.c")
    options, env = oracle.pinned(target)
    name = f"lockstep-{os.getpid()}"
    plugin = f"{contrib_plugin('lockstep')},sockpath={name},verbose=on"
    command = [target.qemu(stock=True), *options, "-plugin", plugin, "-d", "plugin", program]
    with spawn(*command, BASE, env=env, cwd=qtrail.folder) as first:
        # The second may connect only once the first listens, which it does not announce.
        while not re.search(f" 00010000 .* {name}$", Path("/proc/net/unix").read_text(), re.M):
            assert first.poll() is None
            time.sleep(0.01)
        with spawn(*command, "10000", env=env, cwd=qtrail.folder):
            log = first.communicate(timeout=60)[1]
    a, position, b = re.search(r"@ (\w+) \((\d+)\) vs (\w+)", log).groups()
    pinned = oracle.pinned_capture(target)
    capture = qtrail.capture(program, BASE, "--versus", program, "10000", flags=pinned["flags"])
    [difference] = lockstep(qtrail, *capture, status=1, env=env)["differences"]
    assert difference["position"] + 1 == int(position)
    assert [int(difference[side].split()[2], 16) for side in "ab"] == [int(a, 16), int(b, 16)]


def announced(process):
    return ["-plugin", process.stdout.readline().strip()]


@on_one_guest
def test_listen_records_and_feeds_any_tool(qtrail, target, engine):
    program = target.build("diverge.c")
    with spawn(qtrail.path, "listen", "socket", "record,hotblocks", "--record.output", "heard.data",
               "--format=json", "-o", "report", cwd=qtrail.folder) as process:
        program.run("00031", qemu_args=announced(process), stock=engine == "callback", status=3)
        assert process.wait(60) == 3
    blocks = json.loads((qtrail.folder / "report").read_text())["blocks"]
    assert [row["executions"] for row in blocks if row["symbol"] == "turn"] == [100_000 + 3 + 20]
    info = qtrail.json("info", "heard.data")["info"][0]
    assert (info["engine"], info["complete"], info["status"]) == (engine, True, 3)
    assert not (qtrail.folder / "socket").exists()


@on_one_guest
def test_listen_feeds_lockstep(qtrail, target):
    program = target.build("diverge.c")
    trace = qtrail.record(program, BASE, events="exec")
    with spawn(qtrail.path, "listen", "socket", "lockstep", trace, "--start", "main",
               "--format=json", cwd=qtrail.folder) as process:
        program.run("10000", qemu_args=announced(process), status=None)
        [difference] = json.loads(process.communicate(timeout=60)[1])["differences"]
        assert process.returncode == 1
    assert (function(difference), difference["b"].split()[-1]) == ("choose", "right")


@on_one_guest
@pytest.mark.parametrize("line", ["lockstep --listen a --listen b", "listen a lockstep",
                                  "lockstep sockpath=a,verbose=on"])
def test_lockstep_between_two_qemus_of_your_own(qtrail, target, line):
    program = target.build("diverge.c")
    with spawn(qtrail.path, *line.split(), "--format=json", cwd=qtrail.folder) as process:
        with spawn(target.qemu(), *announced(process), program, BASE), \
                spawn(target.qemu(stock=True), *announced(process), program, "10000"):
            [difference] = json.loads(process.communicate(timeout=60)[1])["differences"]
    assert [difference[side].split()[-1] for side in "ab"] == ["left", "right"]


def test_an_interrupted_listen_does_not_block_the_next(qtrail):
    for _ in range(2):
        with spawn(qtrail.path, "listen", "socket", cwd=qtrail.folder) as process:
            assert "socket=" in announced(process)[1]
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == -signal.SIGTERM
    assert not (qtrail.folder / "qtrail.data").exists()
