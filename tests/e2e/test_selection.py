"""Selection's edges on real guests. test_selection_capture.py has the common cases."""

import pytest
from harness import TARGETS, Trace, oracle
from harness.trace import EVERYTHING, End, Kind


@pytest.fixture(scope="module")
def loop():
    return TARGETS["aarch64"].build("misaligned.S", libc=False)


def contents(trace):
    """What two runs have in common: not mappings, whose order is the host's, nor timings."""
    stream = Trace(trace, EVERYTHING).stream
    return ([(insn.pc, insn.accesses) for insn in stream.insns],
            [event[:3] + event[5:] for event in stream.all_events
             if event.kind not in (Kind.MAP, Kind.UNMAP)])


def test_a_range_cuts_blocks_at_its_edges(qtrail, loop, engine):
    store, data = loop.address("store"), loop.address("data")
    trace = qtrail.record(loop, engine=engine, flags=["--only", "store..store+4", "--skip", "97"])
    stream = Trace(trace, EVERYTHING).stream
    assert stream.pcs == [store] * 3
    assert [access[:3] for insn in stream.insns for access in insn.accesses] == \
        [(True, data + 1, 4)] * 3
    assert [gap.address for gap in stream.events(Kind.GAP)] == [0] + [store + 4] * 3
    qtrail("check", "-i", trace)


@pytest.mark.parametrize("flags", ["--exclude libc --exclude ld-*",
                                   "--only libc --exclude *str* --start outer",
                                   "--only turn --start inner#2 --stop puts --skip 1"])
@pytest.mark.targets("aarch64")
def test_capture_equals_reading_with_libraries(qtrail, target, engine, flags):
    program = target.build("nested.c", static=False)
    whole, part = (qtrail.record(program, engine=engine, **oracle.pinned_capture(target, *more))
                   for more in [[], flags.split()])
    qtrail("record", "-i", whole, "-o", "read.data", *flags.split())
    insns, events = contents(part)
    assert insns and (insns, events) == contents(qtrail.folder / "read.data")


@pytest.mark.targets("aarch64")
def test_each_thread_has_its_own_count(qtrail, target):
    flags = ["--start", "turn", "--count", "50"]
    streams = qtrail.live("stat", target.build("threads.c"), flags=flags)["streams"]
    assert [stream["instructions"] for stream in streams if stream["instructions"]] == [50] * 64


@pytest.mark.parametrize("flags, status", [("--max-insns 12345", 124),
                                           ("--count 12345 --exit-on-stop", 0)])
def test_a_guest_that_never_ends_is_cut_exactly(qtrail, engine, flags, status):
    source = qtrail.folder / "forever.S"
    source.write_text(".globl _start\n_start: nop\nnop\nnop\nb _start\n")
    program = TARGETS["aarch64"].build(source, libc=False)
    trace = Trace(qtrail.record(program, engine=engine, flags=flags.split(), status=status))
    assert (trace.stream.retired, trace.complete, trace.status) == (12345, True, status)
    assert trace.stream.all_events[-1][:2] == (Kind.END, End.CUT)


@pytest.mark.targets("aarch64")
def test_a_wrong_name_gets_near_ones(qtrail, target):
    program = target.build("nested.c")
    qtrail.live("stat", program, flags=["--only", "outre"])
    assert qtrail.last.stdout == "done\n"
    assert "did you mean outer" in qtrail.last.stderr
    refusal = qtrail("stat", "-i", qtrail.record(program), "--start", "outre", status=2)
    assert "did you mean outer" in refusal.stderr


@pytest.mark.targets("aarch64")
def test_a_stream_that_begins_in_other_code_begins_with_a_gap(qtrail, target, engine):
    trace = qtrail.record(target.build("processes.c"), "fork", engine=engine,
                          flags=["--only", "turn"])
    firsts = [stream.events(Kind.GAP)[0].address for stream in Trace(trace).streams]
    assert firsts == [0] * 3  # the parent, the child and the grandchild
