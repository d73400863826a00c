"""The cache tool on real guests. test_plugins.py holds it to QEMU's plugin."""

import pytest
from harness import Program, sysroot

ROUNDS = 50


def test_falsely_shared_lines_are_named(qtrail, target):
    program = target.build("neighbours.c")
    tables = qtrail.json("cache", "-i", qtrail.record(program), "--sharing")
    lines = {int(row["line"], 16): row for row in tables["sharing"]}
    address = program.address("side_by_side")
    worst = tables["sharing"][0]

    # Every turn but the first takes the line away, and every turn but two finds it gone.
    assert (worst["line"], worst["false_misses"], worst["true_misses"], worst["invalidations"]) == (
        hex(address), 2 * ROUNDS - 2, 0, 2 * ROUNDS - 1)
    sharers = [row for row in tables["sharers"] if row["line"] == hex(address)]
    assert worst["variables"] == f"side_by_side, side_by_side+{sharers[0]['size']:#x}"
    assert worst["writers"].startswith("count+")
    assert len({row["tid"] for row in sharers}) == 2
    assert {row["source"] for row in sharers} == {"neighbours.c:20"}
    assert not lines.keys() & {program.address("together"), program.address("apart"),
                               program.address("apart") + 64}


@pytest.mark.targets("aarch64")
def test_a_replay_gives_the_same_figures_each_time(qtrail, target):
    trace = qtrail.record(target.build("neighbours.c"), events="exec", flags=["--replay"])
    first, second = (qtrail.json("cache", "-i", trace, "--sharing", "--l2", "8K,4", "-j", jobs)
                     for jobs in (1, 3))
    assert first == second and first["sharing"][0]["false_misses"] == 2 * ROUNDS - 2


@pytest.mark.targets("aarch64")
def test_the_plugins_spelling_gives_its_model(qtrail, target):
    trace = qtrail.record(target.build("hello.c"))
    code, data, second = qtrail.json("cache", "-i", trace, "--l2", "on")["caches"]
    plugins = qtrail.json("cache", "-i", trace, "l2=on")["caches"][2]

    assert data["writebacks"] > 0 and "writebacks" not in plugins
    assert plugins["accesses"] == code["misses"] + data["misses"]
    assert second["accesses"] == plugins["accesses"] + data["writebacks"]


@pytest.mark.targets("x86_64")
def test_names_that_are_read_during_a_run_are_those_read_after_it(qtrail, target):
    root = sysroot(target)
    lua = Program(root / "usr/bin/lua5.4", target, root)
    during, after = (qtrail.live("cache", lua, "-e", "for i = 1, 1e4 do tostring(i) end",
                                 flags=["--deterministic", "-j", jobs]) for jobs in "21")
    assert any(row["function"] == "malloc" for row in during["functions"])
    assert during == after
