"""Capture hooks: a user's object inside QEMU."""

import pytest
from harness import ROOT, TARGETS, run

WATCH = ROOT / "examples/watch.c"


def build(source, folder, *options):
    output = folder / f"{source.stem}.so"
    run("cc", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", f"-I{ROOT}/include",
        *options, source, "-o", output)
    return output


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    return build(WATCH, tmp_path_factory.mktemp("hook"))


def counters(tables):
    return {row["counter"]: row["count"] for row in tables["counters"]}


def test_the_example_records_arguments(qtrail, target, engine, watch):
    program = target.build("watched.c")
    tables = qtrail.live("hook", program, engine=engine, flags=["--hook", f"{watch},watched,3"])
    entry = program.address("watched") + (8 if target.name == "ppc64le" else 0)  # past its TOC
    assert [(row["address"], row["value"], row["data"]) for row in tables["records"]] == \
        [(hex(entry), i, (10 * i).to_bytes(8, "little").hex()) for i in range(1, 6)]


@pytest.mark.targets("aarch64")
def test_the_example_counts_and_retranslates(qtrail, target, engine, watch):
    program = target.build("watched.c")
    size = len(program.symbols["watched"]) // 4
    trace = qtrail.record(program, "family", engine=engine, flags=["--hook", f"{watch},watched,3"])
    counts = counters(qtrail.json("hook", "-i", trace))
    assert (counts["watched"], counts["turn"]) == (8 * size, 100 + 20 + 3)
    # Calls 4 and 5, and the child's two. The new program never sees a 3.
    totals = qtrail.json("stat", "-i", trace)["totals"][0]
    assert (totals["instructions"], totals["stores"]) == (4 * size, 4)
    assert qtrail.json("info", "-i", trace).get("limits", []) == [] or engine == "callback"
    qtrail("check", "-i", trace)


def test_events_are_chosen_for_each_instruction(qtrail, engine):
    program = TARGETS["aarch64"].build("misaligned.S", libc=False)
    store = program.address("store")
    picky = build(ROOT / "tests/e2e/hooks/picky.c", qtrail.folder)
    trace = qtrail.record(program, engine=engine, flags=["--hook", f"{picky},{store}"])
    result = qtrail("stat", "-i", trace)
    assert "left out the accesses" in result.stderr
    totals = qtrail.json("stat", "-i", trace)["totals"][0]
    assert (totals["instructions"], totals["loads"], totals["stores"]) == (406, 0, 100)
    tables = qtrail.json("hook", "-i", trace)
    assert counters(tables) == {"jumps": 2 * 100}
    assert [(row["number"], row["address"], row["data"]) for row in tables["records"]] == \
        [(0b111, hex(program.address("data")), program.read(store, 4).hex())] * 100
    lines = qtrail("execlog", "-i", trace).stdout.splitlines()
    after = [lines[i + 1] for i, line in enumerate(lines) if ": hook 7" in line]
    assert len(after) == 100 and all(f"{store:#x}" in line for line in after)


def test_bad_hooks_are_refused_before_the_guest_runs(qtrail, watch):
    program = TARGETS["aarch64"].build("hello.c")
    future = qtrail.folder / "future.c"
    future.write_text(WATCH.read_text().replace("QT_API_VERSION", "99"))
    for hook, cause in [
        ("absent.so", "cannot find the hook absent.so"),
        (WATCH, "cannot load the hook"),
        (build(WATCH, qtrail.folder, "-Dqt_hook_main=other"), "does not define qt_hook_main"),
        (build(future, qtrail.folder), "built for API 99"),
        (watch, "give a function and a number"),
    ]:
        result = qtrail("hook", *qtrail.capture(program, flags=["--hook", hook]), status=125)
        assert cause in result.stderr and result.stdout == ""
