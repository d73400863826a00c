"""check must notice a trace in which one record is wrong, and say where."""

import pytest
from harness import BUILD, NAMED, Trace, run
from harness.trace import EVERYTHING


def breaches(qtrail, trace, how, address):
    qtrail("check", "-i", trace)
    run(BUILD / "e2e/tamper", trace, qtrail.folder / "wrong.data", how, address)
    return qtrail.json("check", "-i", "wrong.data", status=1)["breaches"]


# Of the other guests, nothing is known about where an instruction leads.
@pytest.mark.targets(*NAMED)
@pytest.mark.parametrize("how", ["remove", "insert"])
def test_a_wrong_step(qtrail, target, how):
    program = target.build("leaps.c")
    trace = qtrail.record(program, "twice", events="exec")
    pcs = Trace(trace, EVERYTHING).stream.pcs
    step = next(pc for pc in pcs if pc in program.symbols["repeated"])
    length = next(index for index, pc in enumerate(pcs[pcs.index(step):])
                  if pc not in program.symbols["repeated"])
    first = breaches(qtrail, trace, how, step)[0]
    assert (first["rule"], first["stream"]) == ("flow", 0)
    assert 0 <= first["position"] - pcs.index(step) <= 2 * length


@pytest.mark.targets("aarch64", "mips")
def test_a_wrong_value(qtrail, target):
    program = target.build("memory.c")
    trace = qtrail.record(program, "widths", events="exec,mem,values")
    (breach,) = breaches(qtrail, trace, "value", program.address("cells"))
    assert breach["rule"] == "value"
    assert int(breach["pc"], 16) in program.symbols["widths"]


@pytest.mark.targets("aarch64")
def test_excused_loads_are_not_checked_and_a_cut_file_fails(qtrail, target):
    """misaligned.S loads the same 8 bytes 100 times, and only the first time are they new."""
    trace = qtrail.record(target.build("misaligned.S", libc=False), events="values")
    (rule,) = [row for row in qtrail.json("check", "-i", trace)["rules"] if row["rule"] == "value"]
    assert (rule["checked"], rule["excused"]) == (99, 1)
    whole = trace.read_bytes()
    for size in [len(whole) // 2, len(whole) - 1]:
        (qtrail.folder / "cut.data").write_bytes(whole[:size])
        assert qtrail("check", "-i", "cut.data", status=None).status in (1, 2)
