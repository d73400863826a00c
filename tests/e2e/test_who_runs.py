"""`qtrail tasks` and --task: threads, coroutines, and the tasks of real-time kernels.

The small kernel counts its own switches and paints its stacks. Other figures follow from the
guests' text.
"""

import json
from collections import Counter

import pytest
from harness import NAMED, ROOT, TARGETS
from harness.machines import ICOUNT, MACHINES, SOURCES
from harness.python import api

OWN_NAMES = ["flat", "deep", "<polite>", "rest"]
KERNELS = {
    "freertos": (["-g"], OWN_NAMES),
    "freertos-no-dwarf": (["-g0"], OWN_NAMES),
    "zephyr": (["-g", "-DZEPHYR", "-DNAMES"], OWN_NAMES),
    "zephyr-no-names": (["-g0", "-DZEPHYR"], ["flat", "deep", "polite_thread", "idle"]),
    "zephyr-inline": (["-g", "-DZEPHYR", "-DNAMES", "-DINLINE"], OWN_NAMES),
}
ROUNDS = [20, 30, 40]


def by_name(tables):
    return {row["task"]: row for row in tables["tasks"]}


def instructions(qtrail, *flags):
    return qtrail.json("stat", *flags)["totals"][0]["instructions"]


def firmware(board, *flags):
    machine = MACHINES[board]
    return TARGETS[machine.target].build(
        SOURCES / "rtos.c", *machine.flags.split(), *flags, "-fno-pic", "-ffreestanding", "-T",
        SOURCES / "machine.ld", f"-DUART={machine.uart:#x}",
        f"-Wl,--defsym=CODE={machine.code:#x},--defsym=DATA={machine.data:#x}",
        "-Wl,--build-id=none," + ("-estart" if board == "cortex-m" else "--no-relax"), libc=False)


def command(board, program, engine="inline"):
    return ["--engine", engine, "--", *MACHINES[board].command(program, *ICOUNT, engine=engine)]


def record(qtrail, board, *flags, engine="inline", options=()):
    """The kernel's own counts of switches, and of bytes of stack, for each task."""
    result = qtrail("record", *options, *command(board, firmware(board, *flags), engine))
    numbers = [int(line, 16) for line in result.stdout.split()]
    return numbers[0::2], numbers[1::2]


@pytest.mark.parametrize("board, kernel, which", [
    pytest.param(board, kernel, which,
                 marks=[pytest.mark.slow] * ((board, which) == ("riscv64", "inline")))
    for board in ["cortex-m", "riscv64"] for kernel in KERNELS for which in ["inline", "callback"]
    if (board, kernel) != ("riscv64", "zephyr-inline")])
def test_a_kernel_s_tasks_have_its_own_names_and_counts(qtrail, board, kernel, which):
    flags, names = KERNELS[kernel]
    switches, painted = record(qtrail, board, *flags, engine=which)
    rows = by_name(qtrail.json("tasks"))
    tasks = [rows[name] for name in names]

    assert [(row["id"], row["kind"]) for row in tasks] == [
        ("1", "task"), ("2", "task"), ("3", "task"), ("4", "idle")]
    assert sum(row["instructions"] for row in rows.values()) == instructions(qtrail)
    # A task runs no instruction in its turn if an interrupt is already waiting.
    turns = Counter(row["task"] for row in qtrail.json("tasks", "--log")["switches"]
                    if row["event"] == "switch")
    for row, count in zip(tasks, switches, strict=True):
        assert 0.7 * count <= turns[row["task"]] == row["switches"] <= count
    # An unpatched QEMU hides what a Cortex-M stacks by itself.
    if (board, which) != ("cortex-m", "callback"):
        assert [row["stack"] for row in tasks[:3]] == painted[:3]
    each = instructions(qtrail, "--only", "crunch") / sum(ROUNDS)
    for row, rounds in zip(tasks, ROUNDS):
        assert instructions(qtrail, "--task", row["id"], "--only", "crunch") == rounds * each
    for name, row in rows.items():
        assert instructions(qtrail, "--task", name) == row["instructions"]


def test_a_task_is_selected_alike_live_and_from_a_file(qtrail):
    program, flags = firmware("cortex-m", "-g"), ["--task", "d*p", "--task", "SysTick"]
    record(qtrail, "cortex-m", "-g")
    whole = by_name(qtrail.json("tasks"))
    qtrail("record", "-o", "live.data", *flags, *command("cortex-m", program))
    qtrail("record", "-i", "qtrail.data", "-o", "copy.data", *flags)

    for trace in ["live.data", "copy.data"]:
        rows = by_name(qtrail.json("tasks", "-i", trace))
        assert {name: (row["instructions"], row["switches"]) for name, row in rows.items()} == {
            name: (whole[name]["instructions"], whole[name]["switches"])
            for name in ["deep", "SysTick"]}
        calls = {row["function"]: row["calls"] for row in qtrail.json("profile", "-i",
                                                                      trace)["functions"]}
        assert (calls["crunch"], calls["descend"]) == (30, 30 * 7)
    with api.open(qtrail.folder / "qtrail.data", task=[2, "SysTick"]) as opened:
        assert set(opened.analyse("tasks")["tasks"]["task"]) == {"deep", "SysTick"}
    assert "no task that ran fits --task shallow" in qtrail("stat", "--task", "shallow").stderr
    assert "--task takes a value" in qtrail("stat", "--task", "", status=None).stderr


def test_names_last_through_a_late_start_and_code_that_is_left_out(qtrail):
    record(qtrail, "cortex-m", "-g")
    first = qtrail.json("tasks", "--log", "--start", "crunch", "--count", 10)["switches"]
    assert [(row["event"], row["task"]) for row in first] == [("start", "flat")]
    record(qtrail, "riscv64", "-g", "-DZEPHYR", "-DNAMES", engine="callback",
           options=["--only", "crunch"])
    rows = by_name(qtrail.json("tasks"))
    each = rows["flat"]["instructions"] / ROUNDS[0]
    assert {name: row["instructions"] / each for name, row in rows.items()} == dict(
        zip(OWN_NAMES, ROUNDS))


def test_probes_go_with_their_task(qtrail):
    qtrail("probe", "-e", "p:hit crunch", "--task", "deep", "--format", "json", "-o", "out.json",
           *command("cortex-m", firmware("cortex-m", "-g")))
    assert len(json.loads((qtrail.folder / "out.json").read_text())["events"]) == 30


def test_another_scheduler_has_unnamed_tasks(qtrail):
    record(qtrail, "cortex-m", "-g")
    named = qtrail.json("tasks")["tasks"]
    record(qtrail, "cortex-m", "-g", "-DpxCurrentTCB=whoever")
    rows = qtrail.json("tasks")["tasks"]

    assert Counter(row["kind"] for row in rows) == {"unnamed": 5, "interrupt": 2}
    # The idle task may run on for a moment after it has switched the machine off.
    assert {(row["instructions"], row["stack"]) for row in rows} > {
        (row["instructions"], row["stack"]) for row in named if row["kind"] != "idle"}


@pytest.mark.parametrize("board, flags, which", [("cortex-m", [], "inline"),
                                                 ("riscv64", ["-DZEPHYR", "-DNAMES"], "callback")])
def test_other_tools_give_tasks_their_own_rows(qtrail, board, flags, which):
    record(qtrail, board, "-g", *flags, engine=which)
    counts = {name: row["instructions"] for name, row in by_name(qtrail.json("tasks")).items()}
    assert {name: row["instructions"]
            for name, row in by_name(qtrail.json("profile")).items()} == counts

    qtrail("report", "-o", "page.html")
    page = (qtrail.folder / "page.html").read_text()
    names, *rows = json.loads(page.split('id="data"')[1].split(">", 1)[1].split("</")[0])["tasks"]
    assert {row[names.index("task")]: sum(row[names.index("counts")]) for row in rows} == counts

    qtrail("export", "perfetto", "--by-instructions", "-o", "slices.json")
    events = json.loads((qtrail.folder / "slices.json").read_text())["traceEvents"]
    row_of = {event["tid"]: event["args"]["name"] for event in events
              if event["name"] == "thread_name"}
    slices = sorted((row_of[event["tid"]], event["ts"], -event["dur"], event["name"])
                    for event in events if event["ph"] == "X")
    turns, ends = Counter(), {}
    for row, start, length, name in slices:
        ends[row] = [end for end in ends.get(row, []) if end > start]
        assert all(start - length <= end for end in ends[row])
        ends[row].append(start - length)
        turns[name] -= length * (row == "cpu 0")
    assert +turns == counts
    assert {row for row, *_, name in slices if name == "crunch"} == {
        "flat 1", "deep 2", "<polite> 3"}
    assert {row for row, *_, name in slices if name in ("on_tick", "take_trap")} == {
        "SysTick" if board == "cortex-m" else "machine-timer"}


def test_history_goes_to_a_hard_fault(qtrail, engine):
    record(qtrail, "cortex-m", "-g", "-DCRASH", engine=engine)
    tables = qtrail.json("history")
    crash, = tables["crash"]

    assert [crash[key] for key in ["exception", "address", "state", "task"]] == [
        "HardFault", "0x70000004", "faulted", "rest"]
    assert [row["function"] for row in tables["stack"]] == ["finish", "task_entry"]
    assert "PRECISERR" in tables["fault"][0]["causes"]
    # The fault's handler writes it too, but later.
    assert qtrail.json("history", "--wrote", "sink")["writes"][0]["symbol"].startswith("crunch")


def test_a_call_that_was_preempted_begins_where_it_did(qtrail):
    record(qtrail, "cortex-m", "-g")
    tables = qtrail.json("history", "--function", "crunch")
    runs, summary = tables["runs"], tables["run_summary"][0]
    starts = [row["position"] for row in qtrail.json("calls", "--function", "crunch")["calls"]
              if (row["event"], row["function"]) == ("call", "crunch")]
    lengths = sorted(row["instructions"] for row in runs)

    assert sorted(row["position"] for row in runs) == starts and len(starts) == sum(ROUNDS)
    assert [summary[key] for key in ["measure", "count", "least", "median", "worst"]] == [
        "instructions", 90, lengths[0], lengths[44], lengths[-1]]
    # An instruction takes 128 ns, and each call waits for the other tasks at least once.
    assert all(row["duration_ns"] > 128 * row["instructions"] for row in runs[:20])
    assert {"position": summary["position"], "instructions": lengths[-1]} in [
        {key: row[key] for key in ["position", "instructions"]} for row in runs]
    assert qtrail.json("history", "--function", "crunch", "--limit", 2)["run_summary"][0] == summary


def test_the_walk_through_s_firmware_is_late_by_its_critical_section(qtrail):
    machine, tick = MACHINES["cortex-m"], 10**6
    program = TARGETS["arm"].build(
        ROOT / "examples/walkthroughs/deadline.c", *machine.flags.split(), "-Og", "-fno-pic",
        "-ffreestanding", "-Wl,--section-start=.vectors=0,-emain,--build-id=none", libc=False)
    result = qtrail("record", "--", *machine.command(program, "-icount", "shift=5,sleep=off"))
    tables = qtrail.json("tasks", "--log")
    rows, (cpu,) = by_name(tables), tables["cpus"]
    spreads = {(row["interrupt"], row["measure"]): row for row in tables["interrupts"]}
    ticks = [row for row in tables["switches"] if row["task"] == "SysTick"]
    phases = [row["time_ns"] - tick * count for count, row in enumerate(ticks)]
    late = [phase - min(phases) for phase in phases]
    latency, duration = spreads["SysTick", "latency_ns"], spreads["SysTick", "duration_ns"]

    assert result.stdout == "4 deadlines missed\n"
    assert [latency[key] for key in ["count", "least", "median", "worst", "position"]] == [
        200, 0, 0, max(late), ticks[late.index(max(late))]["position"]]
    assert [count + 1 for count, ns in enumerate(late) if ns] == [46, 91, 136, 181]
    assert duration["least"] == duration["worst"] == 32 * rows["SysTick"]["instructions"] / 200
    assert all(row["time_ns"] == 32 * row["instructions"] for row in rows.values())
    assert cpu["elapsed_ns"] == cpu["halted_ns"] + 32 * instructions(qtrail)
    assert cpu["elapsed_ns"] == pytest.approx(200.2 * tick, abs=0.1 * tick)
    assert cpu["idle_ns"] == cpu["halted_ns"] + rows["IDLE"]["time_ns"]
    assert cpu["load"] == pytest.approx(
        sum(row["load"] for name, row in rows.items() if name != "IDLE"), abs=1e-4)

    moment = qtrail.json("history", "--at", latency["position"])
    assert moment["moment"][0]["task"] == "logger"
    assert moment["last_branches"][1]["symbol"].startswith("seal_log")
    summary = qtrail.json("history", "--function", "seal_log")["run_summary"]
    assert [(row["measure"], row["count"]) for row in summary] == [("instructions", 4),
                                                                   ("duration_ns", 4)]
    assert tick < summary[1]["worst"] == 32 * summary[0]["worst"]

    # A selection keeps the time.
    def turns(*flags):
        return [row["time_ns"] for row in qtrail.json("tasks", "--log", *flags)["switches"]
                if row["task"] == "SysTick"]

    assert turns("--task", "SysTick") == turns()
    assert turns("--start", "seal_log") == turns()[45:]
    assert "cpus" not in qtrail.json("tasks", "--task", "control")


@pytest.mark.targets(*NAMED)
def test_threads_have_names_and_stack_use(qtrail, target, engine):
    program = target.build("named_threads.c", "-pthread")
    trace = qtrail.record(program, engine=engine)
    tables = qtrail.json("tasks", "-i", trace)
    rows, flags = by_name(tables), ["-i", trace, "--only", "crunch"]
    each = instructions(qtrail, *flags) / 7
    parent, child = sorted(tables["processes"], key=lambda row: -row["tasks"])

    assert Counter((row["task"], row["kind"]) for row in tables["tasks"]) == {
        (program.path.name, "thread"): 2, ("adopted", "thread"): 1, ("worker-1", "thread"): 1,
        ("worker-2", "thread"): 1}
    assert (parent["tasks"], child["tasks"]) == (4, 1)
    assert parent["instructions"] + child["instructions"] == instructions(qtrail, "-i", trace)
    assert [instructions(qtrail, *flags, "--task", task) / each for task in [
        "adopted", "worker-?", rows["worker-1"]["id"], f"pid:{parent['pid']}"]] == [1, 5, 2, 6]
    assert 20000 < rows["adopted"]["stack"] < 22000
    assert rows["worker-1"]["stack"] - rows["adopted"]["stack"] == 20000
    assert 96 <= rows["worker-2"]["stack"] - rows["worker-1"]["stack"] <= 96 + 176


@pytest.mark.targets("x86_64", "aarch64")
def test_coroutines_are_unnamed_tasks(qtrail, target):
    trace = qtrail.record(target.build("coroutines.c"), events="exec")
    result = qtrail.json("tasks", "-i", trace)
    rows = by_name(result)

    assert Counter(row["task"] for row in result["tasks"] if row["kind"] == "unnamed") == {
        "red": 1, "blue": 1, "brief": 10}
    assert rows["red"]["switches"] == rows["blue"]["switches"] == 21
    assert ("caveats" in result) == (target.name == "x86_64")
    calls = {row["function"]: row["calls"] for row in qtrail.json(
        "profile", "-i", trace, "--task", rows["red"]["id"])["functions"]}
    assert (calls["red_round"], calls["nest"], "blue_round" in calls) == (20, 60, False)
