"""`qtrail debug` shows gdb and lldb what QEMU's own stub does, and the same going backwards."""

import os
import re
import shutil
import signal
import stat
import time
from pathlib import Path

import pytest

from harness import BUILD, ROOT, Program, Trace, run
from harness.process import spawn
from harness.remote import remote
from harness.targets import NAMED

CRASHED = 128 + signal.SIGSEGV
EACH = pytest.mark.targets(*NAMED)
# Debian 12's gdb-multiarch has no LoongArch.
WITH_GDB = pytest.mark.targets(*(name for name in NAMED if name != "loongarch64"))
SOME = pytest.mark.targets("x86_64", "mips")
ONE = pytest.mark.targets("x86_64")
SUMS = [sum(i * i for i in range(1, n + 1)) for n in range(11)]
GDB = ["gdb-multiarch", "-nx", "-q", "-batch"]


def build(target, *flags, **options):
    return target.build("debugged.c", "-O0", "-w", *flags, **options)


def record(qtrail, program, *args, flags=("--replay",), **options):
    return qtrail.record(program, *args, input="abcd", flags=list(flags), **options)


def script_of(qtrail, commands):
    path = qtrail.folder / "commands.gdb"
    path.write_text("".join(f"{line.strip()}\n" for line in re.split("[;\n]", commands)))
    return path


def gdb(qtrail, trace, commands, *options):
    words = [f"--gdb-arg={word}" for word in ("-nx", "-batch", "-x", script_of(qtrail, commands))]
    result = qtrail("debug", trace, *options, *words)
    return result.stdout + result.stderr


def lldb(program, trace, commands):
    with spawn(BUILD / "qtrail", "debug", trace, "--listen=0") as server:
        address = server.stdout.readline().strip()
        lines = [f"gdb-remote {address}", *re.split("[;\n] *", commands), "kill"]
        text = run("lldb", "-x", "-b", program,
                   *(word for line in lines for word in ("-o", line))).stdout
        assert address.startswith("127.0.0.1:") and server.wait(20) == 0
    return text


def values(text):
    return re.findall(r"^\$\d+ = (.*)", text, re.M)


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def resident_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


def numbers(text):
    return [int(value) for value in values(text)]


@WITH_GDB
def test_forward_is_as_on_the_stub(qtrail, target):
    program = build(target)
    script = script_of(qtrail, """break add if number == 3; continue; up; print i; down; step
        finish; next; next; print total; print cells; print square(12); stepi; stepi; x/2i $pc
        delete; tbreak on_signal; continue; continue; print input; print copied[299]; print signals
        next; print signals""")
    (qtrail.folder / "input").write_text("abcd")
    place = qtrail.folder / "stub"
    with open(qtrail.folder / "input") as given, spawn(target.qemu(True), "-g", place, program,
                                                       stdin=given):
        while not place.exists():
            time.sleep(0.01)
        expected = run(*GDB, program, "-ex", f"target remote {place}", "-x", script).stdout
    pipe = f"target remote | {BUILD}/qtrail debug --stdio -i {record(qtrail, program)}"
    found = run(*GDB, program, "-ex", pipe, "-x", script).stdout
    transfers = re.compile("^Reading .* from remote target...\n", re.M)
    assert transfers.sub("", found) == transfers.sub("", expected)
    assert {"3", "144"} < set(values(expected)) and "SIGUSR1" in expected


@EACH
def test_each_state_is_the_same_backwards(qtrail, target):
    """The last instructions have a string copy, syscalls, a signal and a fault."""
    program = build(target)
    trace = record(qtrail, program, "crash", status=CRASHED)
    data = f"m{program.address('total'):x},300"
    with remote(trace, "--at", "add#10") as stub:
        states = []
        while not states or not states[-1][0].startswith("T0b"):
            states.append((stub("s"), stub.position(), stub("g"), stub(data)))
        assert "replaylog:end" in stub("s") and len(states) > 150
        assert states[-1][1] == qtrail.json("history", "-i", trace)["crash"][0]["position"]
        states = [state[1:] for state in states if state[0].startswith("T05")]
        for state in reversed(states[-150:-1]):
            stub("bs")
            assert (stub.position(), stub("g"), stub(data)) == state
        # How far back the signal lies depends on the C library.
        stub("QPassSignals:1e")
        assert "replaylog:begin" in stub("bc") and stub.position() == 0


@EACH
def test_points_strike_where_history_says(qtrail, target):
    program = build(target)
    trace = record(qtrail, program)
    rows = qtrail.json("history", "-i", trace, "--accesses", "total")["accesses"]
    after = target.name in ("x86_64", "i386", "s390x", "loongarch64")
    point = f"4,{program.address('total'):x},4"
    assert len(rows) == 20
    with remote(trace) as stub:
        stub("QPassSignals:1e")
        for move, step, order, late in (("c", "s", rows, after),
                                        ("bc", "bs", rows[::-1], not after)):
            for row in order:
                assert stub("Z" + point) == "OK" and "awatch" in stub(move)
                assert stub.position() == row["position"] + late
                if not after:
                    stub("z" + point), stub(step)
            assert "replaylog" in stub(move)


@WITH_GDB
def test_gdb_goes_back_from_a_crash(qtrail, target):
    trace = record(qtrail, build(target), "crash", status=CRASHED)
    text = gdb(qtrail, trace, """handle SIGUSR1 nostop noprint
        print (long)$_siginfo._sifields._sigfault.si_addr; print own
        watch input; reverse-continue; print (int)input[0]; continue; print (int)input[0]; delete
        watch total; reverse-continue; print total; reverse-continue; print total; delete
        set var total = -1; call add(2); print total; reverse-next; print total
        break square if number == 4; reverse-continue; print total; reverse-finish; print number
        delete; rwatch total; continue; print total; delete; awatch cells; continue; print cells[4]
        delete; monitor goto add#7; next; print number; reverse-continue""")
    faulted = 0 if target.name == "s390x" else SUMS[10]  # s390x gives only the page
    assert numbers(text) == [faulted, 7, 0, ord("a"), SUMS[9], SUMS[8], 3, SUMS[8], SUMS[3], 4,
                             SUMS[3], 16, 7], text
    assert "about to get SIGSEGV" in text
    assert re.search("No more reverse-execution history|Reached end of recorded history", text)


@pytest.mark.targets("x86_64", "riscv64", "mips")
def test_threads_in_both_directions(qtrail, target):
    trace = record(qtrail, build(target), "threads", flags=["--chaos", "5"])
    hit = "print own * 100 + turn;"
    text = gdb(qtrail, trace, "break take_turn; break done;" + f"continue; {hit}" * 24
               + "continue; print total; print $_inferior_thread_count;"
               + f"reverse-continue; {hit}" * 24 + "delete; watch total; continue; print total")
    seen = numbers(text)
    assert sorted(seen[:24]) == [own * 100 + turn for own in (100, 101, 102)
                                 for turn in range(1, 9)]
    assert seen[24:] == [24, 1, *seen[23::-1], 1], text


@SOME
def test_libraries_come_and_go_from_the_file_alone(qtrail, target):
    built = build(target, "-DLOADS", static=False)
    program = qtrail.folder / "a b;\"$(touch x)'"
    library = qtrail.folder / "library.so"
    shutil.copy(built.path, program)
    shutil.copy(build(target, "-DLIBRARY", "-shared").path, library)
    trace = record(qtrail, Program(program, target, built.sysroot), library)
    program.unlink(), library.unlink()
    loaded = "python print('$0 =', int(bool(gdb.lookup_global_symbol('add_in_library'))));"
    text = gdb(qtrail, trace, f"""set breakpoint pending on; tbreak main; continue; {loaded}
        tbreak add_in_library; continue; next; print in_library; continue; {loaded}
        break add_in_library; reverse-continue; print number; delete; tbreak main
        reverse-continue; {loaded} print own""")
    assert numbers(text) == [0, 11, 0, 6, 0, 7], text
    assert not (qtrail.folder / "x").exists()


@pytest.mark.targets("x86_64", "aarch64")
def test_syscalls_are_caught_both_ways(qtrail, target):
    look = "print (int)input[0];"
    text = gdb(qtrail, record(qtrail, build(target)), "catch syscall read;"
               + f"continue; {look}" * 3 + f"reverse-continue; {look}" * 3)
    assert re.findall(r"(call to|returned from) syscall read", text) == [
        "call to", "returned from", "returned from", "call to"], text
    assert numbers(text) == [0, ord("a"), ord("a"), ord("a"), 0, 0] and "SIGUSR1" in text


@ONE
def test_threads_that_have_ended_take_no_memory(qtrail, target):
    """QEMU frees a quarter of a megabyte for each, on a thread that a fork does not have."""
    with remote(record(qtrail, build(target), "brief"), "--at", "done") as stub:
        stub("?")
        first, = children(stub.process.pid)
        assert max(map(resident_mib, children(first))) < 100


@ONE
def test_any_process(qtrail, target):
    trace = record(qtrail, build(target), "children")
    assert numbers(gdb(qtrail, trace, "print total")) == [SUMS[10]]
    assert numbers(gdb(qtrail, trace, "next; print number", "--at", "add#2")) == [2]
    assert numbers(gdb(qtrail, trace, "break add; continue; print number", "--process=1")) == [1]
    assert numbers(gdb(qtrail, trace, "break done; continue; print total", "--process=0")) == [0]
    assert "no process 9" in qtrail("debug", trace, "--process=9", status=2).stderr


@SOME
def test_checkpoints_have_their_own_shared_memory(qtrail, target):
    trace = record(qtrail, build(target), "maps")
    look = "print number;"
    text = gdb(qtrail, trace, "break add;" + f"continue; {look}" * 4
               + f"reverse-continue; {look}" * 3 + f"monitor goto add#3; next; {look}"
               + "delete; up; watch -l *shared; reverse-continue; reverse-continue;"
               + "print *shared; delete; monitor checkpoints")
    assert numbers(text) == [11111 * n for n in (1, 2, 3, 4, 3, 2, 1, 3)] + [1], text
    assert int(re.findall(r"(\d+) checkpoints", text)[0]) >= 4


@pytest.mark.targets("x86_64", "aarch64", "mips")
def test_one_write_reports_each_of_its_watchpoints(qtrail, target):
    trace = record(qtrail, build(target))
    text = gdb(qtrail, trace, "handle SIGUSR1 nostop noprint; monitor goto add#10;"
               + "".join(f"watch input[{index}];" for index in (0, 1, 3, 4))
               + "continue; monitor when;" * 3 + "continue;" + "reverse-continue;" * 4)
    changes = re.findall(r"Old value = (\d+).*\nNew value = (\d+)", text)
    forward = [("0", str(byte)) for byte in b"abd"]
    assert changes == forward + [change[::-1] for change in forward], text
    assert len(set(re.findall(r"At \d+:\d+", text)[2:])) == 1


@SOME
def test_a_long_search_finds_the_latest_store(qtrail, target):
    """A jump also gives a watchpoint its value there."""
    trace = record(qtrail, build(target), "fills", "36")
    text = gdb(qtrail, trace, "watch signals; monitor goto done;"
               + "reverse-continue; print (int)round;" * 4)
    assert numbers(text) == [27, 18, 9, 0], text
    assert re.findall(r"Old value = (\d+)", text) == ["28", "19", "10", "1"]


@pytest.mark.targets("x86_64", "aarch64")
def test_next_passes_a_loop_on_one_line_at_once_unless_it_is_stopped(qtrail, target):
    """A step at a time, this would take hours."""
    trace = record(qtrail, build(target), "line", "3000000")
    text = gdb(qtrail, trace, """monitor start; tbreak one_line; continue; next; print total; next
        print total; monitor start; tbreak one_line; continue; next; watch signals; next
        print left; delete; tbreak *$pc; reverse-stepi; next; print left; next; print left""")
    assert numbers(text) == [0, 3000000, 1000, 1000, 0], text


@ONE
def test_checkpoints_keep_their_budget_and_a_search_can_be_stopped(qtrail, target):
    program = build(target)
    trace = record(qtrail, program, "fills", "40")
    with remote(trace, "--at", "done", "--checkpoint-memory=30M") as stub:
        count, size = map(int, re.findall(r"\d+", stub.monitor("checkpoints"))[:2])
        assert 3 <= count <= 12 and size <= 30
        total = f"{program.address('total'):x},4"
        stub(f"Z2,{total}")
        stub.write(b"$bc#c5\x03")
        assert stub.receive().startswith("T02") and stub(f"m{total}") == "04000000"
        assert "watch" in stub("bc") and stub(f"m{total}") == "00000000"
        position = stub.position()
        stub.write(b"\x03")
        assert stub("s").startswith("T02") and stub.position() == position
        assert stub("s").startswith("T05") and stub.position() == position + 1
        assert stub("m0,4") == stub("mzz") == stub("Hg1") == "E01" and stub("qNothing") == ""
        assert stub(f"vFile:open:{os.fsencode(trace).hex()},0,0").startswith("F-1")


@pytest.mark.targets("x86_64", "aarch64")
def test_lldb_on_a_port(qtrail, target):
    program = build(target)
    text = lldb(program, record(qtrail, program), """b add; c; c; c; target variable total; next
        frame variable result; breakpoint delete 1; watchpoint set variable total; c
        target variable total; watchpoint delete 1; process plugin packet monitor backward
        b square; c; c; frame variable number; breakpoint delete 2; watchpoint set variable total
        c; target variable total; process plugin packet monitor goto add#8; stepi
        target variable total; watchpoint delete 2; c""")
    assert re.findall(r"\) (?:total|result|number) = (\d+)", text) == list(
        map(str, [SUMS[2], 9, SUMS[3], 2, SUMS[0], SUMS[7]])), text
    assert "the recording begins here" in text


@ONE
def test_a_socket_is_private(qtrail, target):
    trace, place = record(qtrail, build(target)), qtrail.folder / "socket"
    with spawn(BUILD / "qtrail", "debug", trace, "--listen", place) as server:
        assert server.stdout.readline() == f"{place}\n"
        assert stat.S_IMODE(place.stat().st_mode) == 0o600
        text = run(*GDB, "-ex", f"target remote {place}", "-ex", "print total").stdout
        assert numbers(text) == [0] and server.wait(20) == 0 and not place.exists()
    assert "loopback" in qtrail("debug", trace, "--listen=name.invalid:1", status=2).stderr


@ONE
def test_what_cannot_be_debugged(qtrail, target):
    program = build(target)
    plain = record(qtrail, program, flags=[])
    assert "record --replay" in qtrail("debug", plain, status=2).stderr
    trace = record(qtrail, program)
    count = Trace(trace).streams[0].retired
    assert f"after {count} instr" in qtrail("debug", trace, "--at=1G", status=2).stderr
    assert "#10" in qtrail("debug", trace, "--at=add#11", status=2).stderr
    assert "--gdb" in qtrail("debug", trace, "--gdb=./none", status=2).stderr


@pytest.mark.targets("riscv64")
def test_the_walk_through(qtrail, target):
    program = target.build(ROOT / "examples/walkthroughs/jobs.c", "-O0")
    script = script_of(qtrail, "watch -l queue.first; reverse-continue; print size")
    result = qtrail("debug", "--gdb-arg=-batch", f"--gdb-arg=--command={script}", "--", program)
    assert numbers(result.stdout) == [800] and "count_job" in result.stdout
