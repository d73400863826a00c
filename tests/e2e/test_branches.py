"""branches and predict, on guests whose every branch is known."""

import csv
from collections import Counter

import pytest
from branch_pattern import NAMED, STATUS, Step, build, expected
from harness import ROOT, TARGETS, Program, run, sysroot

AARCH64 = TARGETS["aarch64"]
OUTCOMES = {"taken": True, "not taken": False, "unknown": None}


def logged(rows):
    return [Step(int(row["pc"], 16), row["kind"], OUTCOMES[row["outcome"]],
                 int(row["target"], 16) if row["target"] else None) for row in rows]


def by_pc(rows):
    return {int(row["pc"], 16): row for row in rows}


def check_log(qtrail, program, engine, hidden=True):
    steps = expected(program)
    if engine == "callback" and hidden:
        steps = [step._replace(taken=None) if step.pc == program.address("at_next") else step
                 for step in steps]
    tables = qtrail.live("branches", program, engine=engine, flags=["--log"], status=STATUS)
    assert logged(tables["log"]) == steps


@NAMED
def test_every_branch_in_order(qtrail, target, engine):
    check_log(qtrail, build(target), engine)


@pytest.mark.targets("arm")
def test_arm_mode(qtrail, target, engine):
    check_log(qtrail, build(target, "-marm"), engine)


@pytest.mark.targets("mips")
def test_compact_branches(qtrail, target):
    check_log(qtrail, build(target, "-march=mips32r6"), "inline")


@pytest.mark.targets("mips")
@pytest.mark.parametrize("opcode", ["bne", "bnel"])
def test_delay_slots(qtrail, target, engine, opcode):
    program = target.build("slots.S", f"-DBRANCH={opcode}", libc=False)
    [row] = qtrail.live("branches", program, engine=engine, status=None)["branches"]
    assert (int(row["pc"], 16), row["executions"], row["taken"], row["unknown"]) == (
        program.address("branch"), 10, 9, 0)


@pytest.mark.targets("aarch64", "mips")
def test_timer_signals_between_branches_and_targets(qtrail, target):
    program = target.build("signals.c")
    tables = qtrail.live("branches", program, "timer")
    handled, turns = map(int, qtrail.last.stdout.split())
    kinds = {row["kind"]: row for row in tables["kinds"]}
    assert kinds["exception"]["executions"] == kinds["exception return"]["executions"] == handled
    [leaving] = [row for row in tables["branches"]
                 if row["kind"] == "return" and int(row["pc"], 16) in program.symbols["turn"]]
    assert (leaving["executions"], leaving["targets"], leaving["unknown"]) == (turns, 1, 0)


@pytest.mark.targets("sparc64", "m68k")
def test_other_guests_get_inferred_transfers(qtrail, target):
    program = target.build("signals.c")
    tables = qtrail.live("branches", program, "raise")
    assert {row["kind"] for row in tables["kinds"]} <= {"inferred", "exception",
                                                        "exception return"}
    assert 50 == sum(row["taken"] for row in tables["targets"]
                     if int(row["target"], 16) == program.address("turn"))


@pytest.fixture
def program(qtrail):
    """The pattern, recorded where tools look by default."""
    program = build(AARCH64)
    qtrail.record(program, status=STATUS).rename(qtrail.folder / "qtrail.data")
    return program


def test_counts(qtrail, program):
    tables = qtrail.json("branches")
    rows = by_pc(tables["branches"])
    # Returns go to skipped, called, called: two of each three differ from the one before.
    for name, counts in dict(odd=(12, 6, 1, 11), loop=(12, 11, 1, 1), call=(6, 6, 1, 0),
                             indirect_jump=(12, 12, 1, 0), **{"return": (18, 18, 2, 11)}).items():
        row = rows[program.address(f"at_{name}")]
        assert (row["executions"], row["taken"], row["targets"], row["changes"]) == counts
        assert row["line"].startswith("branches.S:")
    steps = expected(program)
    assert {row["kind"]: row["executions"] for row in tables["kinds"]} == Counter(
        step.kind for step in steps)
    assert {(int(row["pc"], 16), int(row["target"], 16)): row["taken"]
            for row in tables["targets"]} == Counter(
        (step.pc, step.target) for step in steps if "indirect" in step.kind or "ret" in step.kind)


def test_log_as_csv(qtrail, program):
    rows = list(csv.DictReader(qtrail("branches", "--log", "--format", "csv").stdout.splitlines()))
    assert logged(rows) == expected(program)
    assert {row["opcode"] for row in rows if row["kind"] == "return"} == {"0xd65f03c0"}


def scores(qtrail, *args):
    return {row["predictor"]: (row["branches"], row["mispredictions"])
            for row in qtrail.json("predict", *args)["predictors"]}


def test_predictors_on_the_pattern(qtrail, program):
    found = scores(qtrail)
    # Two forward branches are taken six times each, and the loop ends once.
    assert found["static"] == (36, 13)
    # From weakly taken, a branch that alternates from not taken is always wrong.
    assert found["bimodal"] == (36, 25)
    assert found["btb"] == (6 + 6 + 12 + 12 + 12 + 6 + 11 + 1, 8)
    assert found["return-stack"] == (18, 0)
    assert found["ittage"][0] == 24
    assert scores(qtrail, "-j", "1") == scores(qtrail, "-j", "3") == found


def test_warm_up_and_intervals(qtrail, program):
    # 2 instructions come first, and every two turns have 26.
    tables = qtrail.json("predict", "--predictor", "static", "--warmup", "28", "--interval", "52")
    assert [(row["start"], row["instructions"], row["branches"], row["mispredictions"])
            for row in tables["intervals"]] == [(28, 52, 12, 4), (80, 52, 12, 4), (132, 30, 6, 3)]
    assert tables["predictors"][0]["mpki"] == pytest.approx(1000 * 11 / 134, rel=1e-3)
    assert [(int(row["pc"], 16), row["mispredictions"]) for row in tables["worst"]] == [
        (program.address("at_odd"), 5), (program.address("at_next"), 5),
        (program.address("at_loop"), 1)]


@pytest.mark.targets("aarch64", "x86_64")
def test_predictors_rank_as_published_on_an_interpreter(qtrail, target):
    root = sysroot(target)
    tables = qtrail.live("predict", Program(root / "usr/bin/lua5.4", target, root),
                         ROOT / "bench/programs/mix.lua", "1",
                         flags=["--deterministic", "--warmup", "5M"])
    mpki = {row["predictor"]: row["mpki"] for row in tables["predictors"]}
    for middle in "tournament", "perceptron":
        assert 0 < mpki["tage-sc-l"] < mpki[middle] < mpki["gshare"]
    assert mpki["gshare"] < mpki["bimodal"] < mpki["static"]
    assert mpki["return-stack"] < mpki["ittage"] < mpki["btb"] / 10


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_example_predictor(qtrail, program, language):
    run("clang-19", "-x", language, "-Wall", "-Werror", "-shared", "-fPIC", f"-I{ROOT}/include",
        ROOT / "examples/predictor.c", "-o", qtrail.folder / "local.so")
    # With no history it is one counter. In the last 8 turns it sees N N T, T T T, and at last N.
    assert scores(qtrail, "--predictor", "local.so:0", "--warmup", "54") == {
        "local.so:0": (24, 4 * 3 + 1)}
    assert "refused the options '99'" in qtrail("predict", "--predictor", "./local.so:99",
                                                status=2).stderr


def test_a_predictor_cannot_see_the_answer(qtrail, program):
    (qtrail.folder / "cheat.c").write_text("""
        #include <qtrail/predictor.h>
        void *qt_predictor_create(const char *options, uint64_t *bits) { return "state"; }
        void qt_predictor_destroy(void *p) {}
        void qt_predictor_update(void *p, const struct qt_branch *b) {}
        uint64_t qt_predictor_predict_target(void *p, const struct qt_branch *b)
        { return b->target; }""")
    run("cc", "-shared", "-fPIC", f"-I{ROOT}/include", "cheat.c", "-o", "cheat.so",
        cwd=qtrail.folder)
    assert scores(qtrail, "--predictor", "./cheat.so") == {"./cheat.so": (24, 24)}


@pytest.mark.parametrize("spec, message", [
    ("gshar", "choose from static, bimodal, gshare"),
    ("bimodal,", "no predictor ''"),
    ("gshare:size=4", "any of entries, history"),
    ("gshare:entries", "give KEY=VALUE"),
    ("gshare:history=4,entries=1000", "power of two"),
    ("gshare:entries=4K,history=13", "2 to the N entries"),
    ("btb:entries=4,ways=8", "as many entries as ways"),
    ("static:rule=maybe", "backward, taken, not-taken"),
    ("./absent.so", "cannot load"),
])
def test_bad_predictors(qtrail, spec, message):
    assert message in qtrail("predict", "--predictor", spec, status=2).stderr


@pytest.mark.targets("aarch64", "mips")
def test_scores_do_not_depend_on_intervals(qtrail, target):
    """A chunk within one interval is read in a faster way than one that spans several."""
    trace = qtrail.record(target.build("signals.c"), "raise", flags=["--chunk-size", "16K"])
    whole, cut = (qtrail.json("predict", "-i", trace, *args) for args in ([], ["--interval", "9"]))
    assert (whole["predictors"], whole["worst"]) == (cut["predictors"], cut["worst"])
    assert whole["predictors"][0]["branches"] > 1000
