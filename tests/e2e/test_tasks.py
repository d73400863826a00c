"""The stack pointer, and the stacks of coroutines, goroutines and a scheduler's tasks.

The right stacks and counts are read off the guests' text.
"""

import json
import re
from collections import Counter

import pytest
from harness import BUILD, NAMED, TARGETS, run
from harness.machines import ICOUNT, MACHINES, SLOW_ICOUNT, SOURCES
from harness.python import api
from harness.stacks import callgrind_totals, calls_of, folded, functions
from harness.targets import GO_NAMES

POINTERS = {"x86_64": "rsp", "i386": "esp", "mips": "r29", "mipsel": "r29", "mips64el": "r29",
            "loongarch64": "r3", "ppc": "r1", "ppc64le": "r1", "s390x": "r15"}
WITH_UCONTEXT = [name for name in NAMED if name != "riscv32"]


def compared(trace, target):
    """At how many chunks and instructions the pointer that was followed equals QEMU's."""
    name = POINTERS.get(target, "sp")
    return tuple(map(int, run(BUILD / "e2e/pointer", trace, name).stdout.split()))


def instructions(qtrail, trace, *flags):
    return qtrail.json("stat", "-i", trace, *flags)["totals"][0]["instructions"]


def by_name(rows):
    return {row["function"]: row for row in rows}


def below(stacks, root, hidden="$^"):
    """The distinct stacks from root on, as text."""
    return {";".join(name for name in stack[stack.index(root):] if not re.search(hidden, name))
            for stack in stacks if root in stack}


@pytest.mark.targets(*NAMED)
def test_the_stack_pointer_is_right_at_every_instruction(qtrail, target, engine):
    sources = ["stacks.c"] + ["coroutines.c"] * (target.name in WITH_UCONTEXT)
    for program in (target.build(source, "-fno-omit-frame-pointer") for source in sources):
        trace = qtrail.record(program, engine=engine, events="regs")
        assert compared(trace, target.name)[1] == pytest.approx(instructions(qtrail, trace), abs=1)
        # Unwanted code is not captured at all here, and in the copy it is dropped later.
        flags = ["--exclude", "[nr]e[sc]*", "--exclude", "*sig*"]
        assert compared(qtrail.record(program, engine=engine, flags=flags), target.name)[0] > 5
        qtrail("record", "-i", trace, "-o", "copy", *flags)
        assert compared(qtrail.folder / "copy", target.name)[1] > 1000


@pytest.mark.parametrize("name", [
    "aarch64", "cortex-m", *[pytest.param(name, marks=pytest.mark.slow)
                             for name in ["riscv64", "x86_64", "mips", "loongarch64"]]])
def test_the_stack_pointer_is_right_through_exceptions(qtrail, name, engine):
    machine = MACHINES[name]
    program = machine.build()
    result = qtrail("record", "--engine", engine, "--events", "regs", "--symbols", program, "--",
                    *machine.command(program, *SLOW_ICOUNT, engine=engine))
    ticks, trace = int(result.stdout[-8:], 16), qtrail.folder / "qtrail.data"
    assert compared(trace, machine.target)[1] > 0.95 * instructions(qtrail, trace)
    calls = calls_of(functions(qtrail, trace))
    assert (calls["put"], calls["on_tick"], calls["tour"]) == (108, ticks, 1)


@pytest.mark.targets(*WITH_UCONTEXT)
def test_each_coroutine_has_its_own_stack(qtrail, target, engine):
    trace = qtrail.record(target.build("coroutines.c"), engine=engine, events="exec")
    rows, stacks = by_name(functions(qtrail, trace)), folded(qtrail, trace)

    calls = {"red": 1, "red_round": 20, "blue_work": 40, "nest": 120, "give_way": 50, "brief": 10,
             "resume": 57, "sized": 20, "touch": 20, "main": 1}
    assert {name: rows[name]["calls"] for name in calls} == calls
    # On i386 a function that has data to find calls a thunk of two instructions.
    thunk = 2 * (target.name == "i386")
    for name in ["red", "blue"]:
        assert {stack for stack in below(stacks, name) if stack.endswith(("_work", "_way"))} == {
            f"{name};{name}_round;{name}_work", f"{name};{name}_round;nest;nest;nest;give_way"}
        # Both give way equally often, from equally deep.
        round_, work = rows[f"{name}_round"], rows[f"{name}_work"]
        assert work["total"] == work["self"] + 40 * thunk
        assert round_["total"] == round_["self"] + work["total"] + rows["nest"]["total"] / 2
    assert not any("main" in stack and {"red", "blue", "brief"} & {*stack} for stack in stacks)
    assert below(stacks, "main") >= {"main;sized;touch", "main;resume"}
    assert rows["main"]["total"] == rows["main"]["self"] + thunk + sum(
        rows[name]["total"] for name in ["start", "resume", "sized"])


GO_TARGETS = pytest.mark.parametrize("target", [
    pytest.param(TARGETS[name], id=name,
                 marks=[pytest.mark.slow] * (name not in ("x86_64", "aarch64")))
    for name in GO_NAMES])


def record_go(qtrail, target, engine, source):
    # The callback engine cannot tell every signal from a branch.
    flags = ["--qemu-arg=-E", "--qemu-arg=GODEBUG=asyncpreemptoff=1"] * (engine == "callback")
    return qtrail.record(target.build_go(source), engine=engine, events="exec", flags=flags)


@GO_TARGETS
def test_a_goroutine_is_not_taken_for_the_thread_whose_stack_is_near(qtrail, target, engine):
    trace = record_go(qtrail, target, engine, "crowd.go")
    tasks = qtrail.json("tasks", "-i", trace, "--limit", 0)["tasks"]
    names = Counter(row["task"] for row in tasks if row["kind"] == "unnamed")

    assert (names["main.owner"], names["main.helper"]) == (20, 200)
    assert not {"runtime.park_m", "runtime.goexit0", "runtime.gosched_m"} & {*names}


@GO_TARGETS
def test_goroutines_keep_their_stacks_when_those_move(qtrail, target, engine):
    trace = record_go(qtrail, target, engine, "dive.go")
    rows, stacks = by_name(functions(qtrail, trace)), folded(qtrail, trace)

    assert [rows[f"main.{name}"]["calls"] for name in ["work", "dive", "bottom"]] == [9, 1603, 9]
    assert {stack for stack in below(stacks, "main.work") if stack.endswith("bottom")} == {
        "main.work" + ";main.dive" * depth + ";main.bottom" for depth in [3, 200]}
    assert all("main.work" in stack for stack in stacks if "main.dive" in stack)


def test_a_scheduler_s_tasks_each_get_what_they_ran(qtrail, engine):
    machine = MACHINES["cortex-m"]
    program = TARGETS["arm"].build(
        SOURCES / "scheduler.c", *machine.flags.split(), "-fno-pic", "-ffreestanding", "-T",
        SOURCES / "machine.ld", "-Wl,--defsym=CODE=0,--defsym=DATA=0x100000",
        "-Wl,--build-id=none,-ereset", libc=False)
    qtrail("record", "--engine", engine, "--events", "regs", "--",
           *machine.command(program, *ICOUNT, engine=engine))
    trace = qtrail.folder / "qtrail.data"
    rows, stacks = by_name(functions(qtrail, trace)), folded(qtrail, trace)
    own = Counter({stack: count for stack, count in stacks.items()
                   if not {"on_tick", "on_pend"} & {*stack}})

    assert compared(trace, "arm")[1] > 0.99 * instructions(qtrail, trace)
    calls = {"flat": 1, "deep": 1, "polite": 1, "flat_round": 100, "deep_round": 70,
             "polite_round": 30, "descend": 350, "crunch": 200}
    assert {name: rows[name]["calls"] for name in calls} == calls
    assert rows["on_tick"]["calls"] == rows["count_tick"]["calls"] > 100
    each = rows["crunch"]["self"] / 200
    assert {stack: count for stack, count in own.items() if stack[-1] == "crunch"} == {
        ("flat", "flat_round", "crunch"): 100 * each,
        ("deep", "deep_round", *["descend"] * 5, "crunch"): 70 * each,
        ("polite", "polite_round", "crunch"): 30 * each}
    for name in calls:
        assert rows[name]["total"] == sum(count for stack, count in stacks.items() if name in stack)

    # A handler is no one's callee, and one that is left out is no call.
    for name in ["flat_round", "deep_round"]:
        assert instructions(qtrail, trace, "--only", name, "--callees") == sum(
            count for stack, count in own.items() if name in stack)
    hidden = [word for name in ["on_*", "count_tick", "choose"] for word in ["--exclude", name]]
    assert folded(qtrail, trace, *hidden) == own
    assert {name: calls_of(functions(qtrail, trace, *hidden))[name] for name in calls} == calls


@pytest.mark.targets("x86_64", "i386")
@pytest.mark.parametrize("flags", ["", "-mindirect-branch=thunk", "-mindirect-branch=thunk-inline",
                                   "-mfunction-return=thunk", "-mfunction-return=thunk-inline"])
def test_retpolines_and_cold_parts_change_no_stack(qtrail, target, flags):
    program = target.build("indirect.c", "-fcf-protection=none", *flags.split())
    trace = qtrail.record(program, events="exec")
    calls = calls_of(functions(qtrail, trace))
    stacks = below(folded(qtrail, trace), "main", "thunk|cold")

    assert "check.cold" in program.symbols
    assert [calls[name] for name in ["mark", "computed", "tree", "check", "check.cold"]] == [
        161, 1, 31, 100, 0]
    assert {stack for stack in stacks if stack.endswith("mark")} == {
        "main;pointed;mark", "main;computed;mark", "main;check;complain;mark", "main;mark"}
    assert max(stack.count("tree") for stack in stacks) == 5


@pytest.mark.targets("x86_64")
def test_a_cold_part_is_no_function_to_probes_or_coverage(qtrail, target):
    program = target.build("indirect.c", static=False)
    profile = qtrail.live("probe", program, flags=["-e", "r:back indirect:check*"])["profile"]
    assert [(row["hits"], row["missed"]) for row in profile] == [(100, 0)]
    trace = qtrail.record(program, events="exec")
    qtrail("export", "lcov", "-i", trace, "-o", "out.info", "--module", "indirect")
    text = (qtrail.folder / "out.info").read_text()
    assert re.findall("FNDA:(.*,check.*)", text) == ["100,check"]


@pytest.mark.targets("x86_64", "aarch64")
def test_every_view_of_the_stacks_agrees(qtrail, target):
    program = target.build("coroutines.c")
    trace = qtrail.record(program, events="exec")
    rows, stacks = by_name(functions(qtrail, trace)), folded(qtrail, trace)
    qtrail("export", "callgrind", "-i", trace, "-o", "callgrind")
    qtrail("export", "perfetto", "-i", trace, "-o", "slices.json")
    slices = json.loads((qtrail.folder / "slices.json").read_text())["traceEvents"]
    returns = qtrail.json("calls", "-i", trace, "--returns")["calls"]
    arcs = callgrind_totals(qtrail.folder / "callgrind")

    for name in ["red_round", "blue_round", "give_way", "resume", "sized", "main"]:
        assert {
            sum(count for stack, count in stacks.items() if name in stack),
            instructions(qtrail, trace, "--only", name, "--callees"),
            arcs[name],
            sum(slice["dur"] for slice in slices if slice["name"] == name),
            sum(row["instructions"] for row in returns
                if (row["event"], row["function"]) == ("return", name)),
        } == {rows[name]["total"]}, name

    roots, place = {"red", "blue", "brief"}, program.address("give_way")
    hits = qtrail.live("probe", program, flags=["-e", "p:at give_way", "--disabled", "--trigger",
                                                "stacktrace"])["events"]
    unwound = [hit["args"]["stack"] for hit in hits if "stack" in hit["args"]]
    with api.open(trace) as opened:
        cursor = opened.cursor("call", keep="stacks")
        tasks, frames = zip(*((cursor.task(), cursor.stack()) for stop in cursor
                              if stop.pc == place))
    names = [[frame.function for frame in stack] for stack in frames]
    assert len(tasks) == len(unwound) == 50 and len({task.id for task in tasks}) == 12
    assert {task.name for task in tasks} == roots
    for theirs, ours in zip(unwound, names):
        size = next(index for index, name in enumerate(ours, 1) if name in roots)
        assert theirs[:size] == ours[:size]
    assert {tuple(reversed(ours)) for ours in names} == {
        stack for stack in stacks if stack[-1] == "give_way"}
