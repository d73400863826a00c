"""qtrail heap. What is expected is read off the guests' sources, and Memcheck's answers."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest
from harness import run
from harness.machines import MACHINES, SLOW_ICOUNT
from harness.process import compile_cached
from harness.targets import GUESTS, NAMED, Program, sysroot
from test_report import tables_of

AS_WRITTEN = "-O0", "-fno-builtin", "-w"
# The function that has the fault: its kind, the access, the block's size and the offset.
FAULTS = {
    "read_freed": ("use-after-free", "load", 100, 40),
    "write_freed": ("use-after-free", "store", 100, 50),
    "read_moved": ("use-after-free", "load", 100, 60),
    "measure_freed": ("use-after-free", "load", 200, None),
    "send_freed": ("use-after-free", "write", 100, 0),
    "write_past": ("overflow", "store", 17, 17),
    "read_past": ("overflow", "load", 40, 40),
    "read_before": ("overflow", "load", 64, -1),
    "read_past_shrunk": ("overflow", "load", 90, 90),
    "read_past_aligned": ("overflow", "load", 50, 50),
    "copy_past": ("overflow", "store", 33, None),
    "measure_unended": ("overflow", "load", 196, None),
    "fill_past": ("overflow", "read", 17, 0),
}
FATAL = {
    "free_twice": ("double-free", "free", 100, 0),
    "free_inside": ("bad-free", "free", 100, 32),
    "free_static": ("bad-free", "free", 0, 0),
    "read_unmapped": ("use-after-free", "fault", 1 << 20, 1 << 19),
}
LEAKS = {"lose_list": (3, 168), "lose_last": (1, 24)}


def functions(stack):
    return [frame.partition(" (")[0] for frame in stack.split(" < ")]


def case_of(stack):
    """The function that main called."""
    return functions(stack)[-2].removesuffix("()")


def faults(tables):
    return {case_of(row["stack"]): (row["kind"], row["access"], row["block_size"], row["offset"])
            for row in reversed(tables["errors"])}


def leaks(tables):
    return {case_of(row["stack"]): (row["blocks"], row["bytes"]) for row in tables["leaks"]}


def assert_faults(tables, expected):
    found = faults(tables)
    assert found.keys() == expected.keys()
    for name, (*facts, offset) in expected.items():
        assert list(found[name][:3]) == facts and offset in (None, found[name][3]), name


def line_of(source, text):
    lines = (GUESTS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return f"{source}:{number}"


def planted(target, static=True):
    return target.build("heap_faults.c", *AS_WRITTEN, static=static)


def built_by(target, source, *compiler):
    command = [*compiler, "-g", *AS_WRITTEN, GUESTS / source]
    return Program(compile_cached(source.partition(".")[0], command, [GUESTS / source]), target)


@pytest.mark.targets(*NAMED)
@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
def test_planted_faults_are_found_and_nothing_else(qtrail, target, static):
    tables = qtrail.live("heap", planted(target, static), "all", status=1)
    assert_faults(tables, FAULTS)
    assert leaks(tables) == LEAKS and "caveats" not in tables
    [row] = [row for row in tables["errors"] if case_of(row["stack"]) == "read_freed"]
    assert row["count"] == 5 and row["source"].endswith(line_of("heap_faults.c", "[40 + i]"))
    assert functions(row["allocated"])[1:] == ["make", "read_freed", "main"]
    assert functions(row["freed"])[1:] == ["drop", "read_freed", "main"]


@pytest.mark.targets("x86_64", "mips")
@pytest.mark.parametrize("name", FATAL)
def test_an_error_that_ends_the_guest_still_gives_1(qtrail, target, name):
    assert_faults(qtrail.live("heap", planted(target), name, status=1), {name: FATAL[name]})


@pytest.mark.targets("aarch64")
def test_sites_and_leaks_are_no_errors(qtrail, target):
    tables = qtrail.live("heap", planted(target), "lose_list")
    assert tables["errors"] == [] and leaks(tables) == {"lose_list": (3, 168)}
    tables = qtrail.live("heap", planted(target), "use_strings")
    sites = {tuple(row[key] for key in ("allocations", "bytes", "peak")): row
             for row in tables["sites"]}
    copies = [size - skip for size in range(1, 151) for skip in range(0, size, 1 + (size - 1) // 3)]
    texts, copy = sites[150, 11325, 11325], sites[len(copies), sum(copies), 150]
    assert "strdup" in copy["stack"] and texts["lifetime"] > 100 * copy["lifetime"] > 0


@pytest.mark.targets("x86_64")
@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_musl(qtrail, target, linking):
    program = built_by(target, "heap_faults.c", "musl-gcc", linking)
    tables = qtrail.live("heap", program, "all", status=1)
    assert_faults(tables, FAULTS)
    assert leaks(tables) == LEAKS


@pytest.mark.slow
@pytest.mark.targets("arm")
def test_newlib(qtrail, target):
    """Semihosting is no syscall, so what the host reads and writes is not checked."""
    program = built_by(target, "heap_faults.c", "arm-none-eabi-gcc", "--specs=rdimon.specs")
    tables = qtrail.live("heap", program, "all", status=1)
    assert_faults(tables, {name: fault for name, fault in FAULTS.items()
                           if fault[1] in ("load", "store")})
    assert leaks(tables) == LEAKS


@pytest.mark.targets("x86_64", "aarch64", "arm")
@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
def test_new_and_delete(qtrail, target, static):
    program = target.build("heap_objects.cc", *AS_WRITTEN, "-lstdc++", static=static)
    tables = qtrail.live("heap", program, status=1)
    assert_faults(tables, {"free_new": ("mismatched-free", "free", 4, 0),
                           "delete_array": ("mismatched-free", "free", 16, 0),
                           "delete_malloc": ("mismatched-free", "free", 4, 0),
                           "read_deleted": ("use-after-free", "load", 80, 40)})
    assert leaks(tables) == {"lose": (1, 77)}


@pytest.mark.targets("x86_64", "aarch64")
@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
def test_threads_and_a_child(qtrail, target, static):
    program = target.build("heap_sharing.c", *AS_WRITTEN, static=static)
    tables = qtrail.live("heap", program, status=1)
    assert_faults(tables, {"read_after_thread": ("use-after-free", "load", 3000, 2900),
                           "read_in_child": ("use-after-free", "load", 500, 100)})
    assert [row["count"] for row in tables["errors"]] == [1, 1] and tables["leaks"] == []
    assert "free_it" in tables["errors"][0]["freed"]
    unordered = qtrail.live("heap", program, flags=["--deterministic"])
    assert unordered["errors"] == [] and "order of threads" in unordered["caveats"][0]["text"]


@pytest.mark.targets("aarch64")
def test_other_allocators(qtrail, target):
    program = target.build("heap_pool.c", *AS_WRITTEN)
    flags = ["--allocator", "pvPortMalloc", "--allocator", "take/2,give/2"]
    tables = qtrail.live("heap", program, flags=flags, status=1)
    assert [(row["kind"], row["block_size"], row["offset"]) for row in tables["errors"]] == [
        ("overflow", 20, 20), ("use-after-free", 20, 10), ("double-free", 40, 0),
        ("use-after-free", 24, 3)]
    assert leaks(tables) == {"misuse_array": (1, 30)}
    assert "no such function" in qtrail.live("heap", program, flags=["--allocator", "absent"],
                                             status=None)["caveats"][0]["text"]
    for bad in "a,,b", "a/0", "a/x", "a,b,c,d", "a b", "a,":
        assert "ALLOC[,FREE" in qtrail("heap", "--allocator", bad, status=2).stderr, bad


@pytest.mark.targets("aarch64")
def test_a_whole_machine(qtrail, target):
    machine = MACHINES["aarch64"]
    program = machine.build(*AS_WRITTEN, main="heap.c")
    qtrail("heap", "--allocator", "pvPortMalloc", "--format", "json", "-o", "out", "--",
           *machine.command(program, *SLOW_ICOUNT), status=1)
    tables = json.loads((qtrail.folder / "out").read_text())
    assert [(row["kind"], row["offset"], row["count"]) for row in tables["errors"]] == [
        ("overflow", 20, 1), ("use-after-free", 10, 1)]
    assert sum(row["allocations"] for row in tables["sites"]) == 502


@pytest.mark.targets("x86_64", "riscv64")
def test_a_replay_answers_heap_history_and_report(qtrail, target):
    program = planted(target, static=False)
    trace = qtrail.record(program, "all", flags=["--replay"])
    tables = qtrail.json("heap", "-i", trace, status=1)
    assert_faults(tables, FAULTS)
    assert leaks(tables) == LEAKS
    [error] = [row for row in tables["errors"] if case_of(row["stack"]) == "write_freed"]
    moment = qtrail.json("history", "-i", trace, "--at", error["position"], "--memory",
                         error["address"])
    assert moment["moment"][0]["pc"] == error["pc"]
    [block] = moment["blocks"]
    assert (block["state"], block["block_size"], block["offset"]) == ("freed", 100, 50)
    assert [case_of(block[key]) for key in ("allocated", "freed")] == ["write_freed"] * 2
    [earlier] = qtrail.json("history", "-i", trace, "--at", block["freed_at"], "--block",
                            error["address"])["blocks"]
    assert (earlier["state"], earlier["allocated_at"]) == ("live", block["allocated_at"])
    qtrail("report", "-i", trace, "--predictor", "gshare")
    page = tables_of(qtrail.folder / "report.html")
    assert [(frame["total"], frame["count"]) for frame in page["allocations"]
            if page["functions"][frame["function"]]["name"] == "lose_list"] == [(168, 3)]


@pytest.mark.targets("aarch64")
def test_what_cannot_be_checked_is_told(qtrail, target):
    program = planted(target)
    trace = qtrail.record(program, "read_freed", events="values")
    for words in ["heap"], ["history", "--block", "0x1000"], ["report", "--heap"]:
        assert "--replay" in qtrail(*words, "-i", trace, status=2).stderr
    tables = qtrail.live("heap", program, "read_freed", flags=["--exclude", "make"])
    assert "left out" in tables["caveats"][0]["text"]
    stripped = target.build("heap_faults.c", *AS_WRITTEN, "-s")
    assert "--allocator" in qtrail.live("heap", stripped, "read_freed")["caveats"][0]["text"]


@pytest.mark.targets("x86_64")
def test_memcheck_agrees(qtrail, target):
    program = planted(target, static=False)
    run("valgrind", "--xml=yes", f"--xml-file={qtrail.folder}/errors.xml", "--leak-check=full",
        "--show-leak-kinds=definite,indirect", "--undef-value-errors=no", program, "all")
    expected, lost = {}, {}
    for error in ElementTree.parse(qtrail.folder / "errors.xml").iter("error"):
        names = [name.text for name in error.find("stack").iter("fn")]
        case, kind = names[names.index("main") - 1], error.findtext("kind")
        if kind in ("Leak_DefinitelyLost", "Leak_IndirectlyLost"):
            # The bytes of the first kind include those of the second, but the blocks do not.
            blocks, size = (int(error.findtext(f"xwhat/leaked{unit}"))
                            for unit in ("blocks", "bytes"))
            before = lost.get(case, (0, 0))
            lost[case] = before[0] + blocks, max(before[1], size)
        elif not kind.startswith("Leak"):
            size, fate = re.search(r"block of size (\d+) (\w+)", error.findtext("auxwhat")).groups()
            expected[case] = "use-after-free" if fate == "free" else "overflow", int(size)
    tables = qtrail.live("heap", program, "all", status=1)
    assert {case: (kind, size) for case, (kind, _, size, _) in faults(tables).items()} == expected
    assert leaks(tables) == lost and len(expected) == len(FAULTS)


WORK = {
    "xz": ["-1", "-T2", "--block-size=4000", "-k", "text"],
    "sqlite3": [":memory:", "create table t(a, b); with recursive n(i) as (select 1 union all "
                "select i + 1 from n where i < 300) insert into t select i, printf('%.*c', i, 'x') "
                "from n; create index b on t(b); select count(*) from t where b like '%xx%';"],
    "lua5.4": ["-e", "local t = {} for i = 1, 500 do t[i] = ('ab'):rep(i % 90) .. i end "
               "table.sort(t) print(#table.concat(t):gsub('b1', '%0%0'), t[1]:find('1', 1, true))"],
    "python3": ["-S", "-c", "print(len(sorted(str(i) * i for i in range(300))[-1].split('9')))"],
}


@pytest.mark.targets("x86_64", "aarch64", "riscv64")
@pytest.mark.parametrize("name", WORK)
def test_debians_programs_have_no_errors(qtrail, target, name):
    root = sysroot(target)
    (qtrail.folder / "text").write_text((GUESTS / "heap_faults.c").read_text() * 3)
    tables = qtrail.live("heap", Program(root / "usr/bin" / name, target, root), *WORK[name])
    assert tables["errors"] == tables["leaks"] == [] and "caveats" not in tables
    assert sum(row["allocations"] for row in tables["sites"]) > 10
