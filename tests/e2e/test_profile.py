"""profile: source lines, misses, and comparisons with earlier runs."""

import collections
import json

import pytest

from harness import run
from harness.targets import GUESTS

SOURCE = GUESTS / "inlined.c"


def line_of(comment):
    return 1 + [comment in line for line in SOURCE.read_text().splitlines()].index(True)


def test_lines_and_inlined_frames_agree_with_llvm(qtrail, target):
    program = target.build("inlined.c")
    tables = qtrail.json("profile", "-i", qtrail.record(program, events="exec"), "--lines",
                         "--annotate", "work")
    expected, inlined = collections.Counter(), collections.Counter()
    for row in tables["code"]:
        answer = run("llvm-symbolizer-19", "--output-style=JSON", "--obj", program, row["pc"])
        frames = json.loads(answer.stdout)[0]["Symbol"]
        assert row["self"] == 1000
        expected[frames[0]["FunctionName"], frames[0]["Line"]] += 1000
        for callee, caller in zip(frames, frames[1:]):
            inlined[callee["FunctionName"], caller["FunctionName"], caller["Line"]] += 1000

    own = [row for row in tables["lines"] if "work" in (row["function"], row["inlined_in"])]
    assert {(row["function"], row["line"]): row["self"] for row in own} == expected
    assert {row["file"] for row in own} == {str(SOURCE)}
    assert ("inner", "middle", line_of("the inner call")) in inlined
    assert inlined == {(row["function"], row["inlined_in"], row["line"]): row["total"]
                       for row in tables["inlined"] if row["file"] == str(SOURCE)}
    assert sum(row["self"] for row in tables["lines"]) == tables["totals"][0]["instructions"]
    store, = [row for row in tables["source"] if "the store" in row["text"]]
    assert store["self"] == expected["inner", line_of("the store")] > 0


@pytest.mark.targets("aarch64")
def test_source_that_has_moved_is_found_with_a_hint(qtrail, target):
    program = target.build("inlined.c", f"-fdebug-prefix-map={GUESTS}=/gone/guests")
    command = ["profile", "-i", qtrail.record(program, events="exec"), "--annotate", "work"]

    assert "--source FOLDER" in qtrail(*command).stderr
    assert "the store" in qtrail(*command, "--source", GUESTS.parent).stdout


@pytest.mark.targets("aarch64")
def test_misses_are_those_of_the_cache_and_predict_tools(qtrail, target):
    trace = qtrail.record(target.build("stacks.c"))
    small = ["--l1d", "1K,2,32", "--l2", "8K,4,64"]
    tables = qtrail.json("profile", "-i", trace, *small, "--predictor", "gshare", "--lines")
    expected = {f"{row['level']}_misses": row["misses"]
                for row in qtrail.json("cache", "-i", trace, *small)["caches"]}
    expected["mispredictions"] = qtrail.json(
        "predict", "-i", trace, "--predictor", "gshare")["predictors"][0]["mispredictions"]

    assert len(expected) == 4 and all(expected.values())
    for name in ["functions", "lines", "totals"]:
        assert {key: sum(row[key] for row in tables[name]) for key in expected} == expected
    bare = qtrail.record(target.build("stacks.c"), events="exec")
    assert "--events" in qtrail("profile", "-i", bare, "--cache", status=2).stderr


@pytest.mark.targets("aarch64")
def test_diff_finds_what_grew_even_in_a_renamed_program(qtrail, target):
    old = qtrail.record(target.build("inlined.c", name="old"), events="exec")
    new = qtrail.record(target.build("inlined.c", "-DROUNDS=1500", name="new"), events="exec")
    changes = qtrail.json("profile", "-i", new, "--diff", old)["changes"]
    work, = [row for row in changes if row["function"] == "work"]

    assert {row["function"] for row in changes[:2]} == {"main", "work"}
    assert (work["module"], work["calls_change"], work["growth"]) == ("new", 500, 0.5)
    assert qtrail.json("profile", "-i", new, "--diff", new)["changes"] == []
    selected = qtrail.json("profile", "-i", new, "--diff", old, "--only", "work")
    assert selected["changes"] == [work]
    qtrail("profile", "-i", new, "--diff", old, "--fail-over", "1%", status=1)


@pytest.mark.targets("aarch64")
@pytest.mark.parametrize("tool", ["stat", "profile"])
def test_a_regression_is_told_from_a_failing_guest(qtrail, target, tool):
    fast, slow = target.build("inlined.c"), target.build("inlined.c", "-DROUNDS=1500")
    only = ["--only", "work"]
    report = json.dumps(qtrail.live(tool, fast, flags=only), indent=1)
    # As PowerShell would have saved it.
    (qtrail.folder / "base.json").write_text(report, encoding="utf-16", newline="\r\n")

    def check(program, limit, *args, status):
        flags = [*only, "--baseline", "base.json", "--fail-over", limit]
        return qtrail.live(tool, program, *args, flags=flags, status=status)["baseline"][0]

    assert check(fast, "0%", status=0)["change"] == 0
    assert check(slow, "50%", status=0)["growth"] == 0.5
    check(slow, "49.9%", status=123)
    assert "regression" in qtrail.last.stderr
    check(slow, "49.9%", "fail", status=1)
    qtrail(tool, "-i", qtrail.record(slow), *only, "--baseline", "base.json", "--fail-over", "1%",
           status=1)

    gate = ["--baseline", "base.json", "--fail-over", "1%"]
    trace = qtrail.record(fast)
    assert "nothing was counted" in qtrail(tool, trace, *gate, "--skip", "1T", status=2).stderr
    trace.write_bytes(trace.read_bytes()[:-1])
    assert "no run to judge" in qtrail(tool, trace, *only, *gate, status=2).stderr


@pytest.mark.parametrize("text, flags, message", [
    ("{", [], "base.json is no baseline: line 1"),
    ("[]", [], "it has no table 'totals'"),
    ('{"totals": [{"instructions": 5}], "functions": []}', [], "without --limit"),
    ("{}", ["--fail-over", "0.5"], "a percentage such as 0.5%"),
    ("{}", ["--diff", "other"], "not both"),
])
def test_a_bad_baseline_is_refused(qtrail, text, flags, message):
    (qtrail.folder / "base.json").write_text(text)
    assert message in qtrail("profile", "--baseline", "base.json", *flags, status=2).stderr
