"""Source lines, parts of variables, thread-local variables and modules, wherever a place goes."""

import re

import pytest
from harness import ROOT, run

SOURCE = (ROOT / "tests/guests/typed.c").read_text().splitlines()
STORE, FAULT = (1 + next(i for i, text in enumerate(SOURCE) if f"/* {mark} */" in text)
                for mark in ["STORE", "FAULT"])
LINE = f"typed.c:{STORE}"


def record(qtrail, target, *flags, static=True):
    program = target.build("typed.c", static=static)
    trace = qtrail.record(program, events="values", flags=flags)
    return program, trace, qtrail.last.stdout.split()


def stores(qtrail, trace, place):
    return [row for row in qtrail.json("history", "-i", trace, "--accesses", place)["accesses"]
            if row["kind"] == "store"]


@pytest.mark.parametrize("static", [True, False])
def test_parts_of_variables_and_thread_local_ones(qtrail, target, static):
    _, trace, (element, count, errno) = record(qtrail, target, static=static)
    for place in ["config.field[3]", "typed:config.field[3]"]:
        assert [(row["address"], row["size"], row["value"])
                for row in stores(qtrail, trace, place)] == [(element, 4, "0x9")]
    if target.name == "m68k":  # It has no register for the thread pointer.
        refusal = qtrail("history", "-i", trace, "--accesses", "mine.count", status=2).stderr
        assert "'mine.count' is thread-local" in refusal
        return
    rows = [row for row in stores(qtrail, trace, "mine.count") if row["symbol"][:8] == "count_up"]
    assert [int(row["value"], 16) for row in rows] == [100, 200, 1, 2]
    assert [row["address"] == count for row in rows] == [False, False, True, True]
    # musl's errno is a member of a structure, and has no symbol.
    place = errno if "musl" in target.triplet else "errno"
    (write,) = qtrail.json("history", "-i", trace, "--wrote", place)["writes"]
    assert (write["address"], write["value"]) == (errno, "0x9")


@pytest.mark.targets("x86_64", "aarch64")
def test_variables_with_one_name(qtrail, target):
    """A fixed-address program has a copy of `copied`, and the library never uses its own."""
    library = target.build("namesakes.c", "-shared", "-DLIBRARY", name="libnamesakes.so")
    statics = target.build("namesakes.c", "-c", "-DSTATICS", static=False, name="statics.o")
    program = target.build("namesakes.c", "-fno-pie", "-no-pie", statics.path, library.path,
                           static=False)
    trace = qtrail.record(program, events="values", flags=[
        "-e", "p:library in_library copied.field[1] kept.field[1]",
        "-e", "p:program report twin.field[1]"])
    copied, twin = qtrail.last.stdout.split()
    for place, address, value in [("copied.field[1]", copied, "0x5"),
                                  ("libnamesakes:copied.field[1]", copied, "0x5"),
                                  ("libnamesakes:copied", copied, "0x5"),
                                  ("twin.field[1]", twin, "0x7"), ("twin", twin, "0x7")]:
        last = stores(qtrail, trace, place)[-1]
        assert (last["address"], last["value"]) == (address, value), place
    (inner,) = [name for name in library.symbols if "inner" in name]
    assert stores(qtrail, trace, f"{inner}.field[2]")[-1]["value"] == "0x4"
    assert [list(row["args"].values()) for row in qtrail.json("probe", "-i", trace)["events"]] == [
        [5, 3], [7]]


def test_a_line_begins_where_gdb_stops(qtrail, target):
    program, trace, _ = record(qtrail, target)
    said = run("gdb-multiarch", "-nx", "-batch", "-ex", f"break {LINE}", program).stdout
    address = re.search(r"Breakpoint 1 at (0x\w+)", said)[1]
    for line in [LINE, f"guests/{LINE}", f"typed:{LINE}", f"typed.c:{STORE - 1}"]:
        (moment,) = qtrail.json("history", "-i", trace, "--at", f"{line}#3")["moment"]
        # Debian 12's gdb takes LoongArch's addresses for 32 bits.
        bits = 32 if target.name == "loongarch64" else 64
        assert int(moment["pc"], 16) % 2**bits == int(address, 16) % 2**bits
    first = qtrail("execlog", "-i", trace, "--start", LINE, "--count", 1).stdout
    assert address[2:] in first
    lines = qtrail.json("coverage", "-i", trace, "--only", LINE, "--module", "typed", "--lines",
                        "--limit", 0)["lines"]
    assert [(row["line"], row["executions"]) for row in lines if row["executions"]] == [(STORE, 9)]


@pytest.mark.targets("x86_64", "aarch64")
def test_moments_by_what_happens_there(qtrail, target):
    program, trace, _ = record(qtrail, target, "-e", "p:put store")

    def at(when):
        return qtrail.json("history", "-i", trace, "--at", when)["moment"][0]

    events = qtrail.json("probe", "-i", trace)["events"]
    for hit in [1, 4, 7]:
        event = events[hit - 1]
        assert at(f"store#{hit}") == at(f"probe:put#{hit}") == at(f"typed:store#{hit}") == \
            at(f"{event['tid']}:{event['position']}")
        assert int(at(f"store#{hit}")["pc"], 16) == program.address("store")
    assert at(f"{events[6]['tid']}:store#2") == at("store#7")
    fault = at("exception:SIGSEGV")
    assert fault["state"] == "faulted" and fault["source"].endswith(f"typed.c:{FAULT}")
    assert at("on_fault")["symbol"] == "on_fault"
    call = qtrail.json("syscalls", "-i", trace, "--name", "close")["calls"][-1]
    assert re.match("syscall|svc", at(call["position"])["instruction"])
    runs = qtrail.json("history", "-i", trace, "--function", "typed:store")["runs"]
    assert len(runs) == 9


@pytest.mark.targets("x86_64")
def test_wrong_places_say_why(qtrail, target):
    _, trace, _ = record(qtrail, target)
    for option, place, reason in [("--wrote", "config.feild", "field is not found"),
                                  ("--wrote", "config.field[6]", "past the end"),
                                  ("--wrote", "config.current->mode", "follows a pointer"),
                                  ("--wrote", "absent:config", "no module is called 'absent'"),
                                  ("--at", "typed.c:9999", "no code is at or after"),
                                  ("--at", "store#10", "is #9"),
                                  ("--at", "store#0", "from 1 up"),
                                  ("--at", "stor", "did you mean store"),
                                  ("--at", "probe:absent", "no hit"),
                                  ("--only", "absent.c:3", "no code is at or after")]:
        result = qtrail("history", "-i", trace, option, place, status=None)
        assert result.status in (1, 2) and reason in result.stderr, place
