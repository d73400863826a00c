"""qtrail report: its figures, its size, and its page in a real browser."""

import json
import os
import re
import shutil
from collections import Counter

import pytest
from browser import browser
from harness import TARGETS, Qtrail, run
from harness.machines import MACHINES
from harness.targets import GUESTS

AARCH64 = TARGETS["aarch64"]
CELLS = 1 << 16  # of phases.c
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>\"'\\&amp;\u202e\x1b\udcff"
SHOWN = "</script><img src=x onerror=alert(1)><!--<script>\"'\\&amp;\\u202e\\x1b\\xff"


def tables_of(path):
    text = re.search(r'type="application/json">([^<]*)</script>', path.read_text())[1]
    return {table: [dict(zip(names, row, strict=True)) for row in rows]
            for table, (names, *rows) in json.loads(text).items()}


def report(qtrail, *args, **options):
    qtrail("report", *args, **options)
    return qtrail.folder / "report.html"


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    """A Qtrail in whose folder are the trace of phases.c and its report."""
    qtrail = Qtrail(tmp_path_factory.mktemp("phases"))
    qtrail.record(AARCH64.build("phases.c"), status=5).rename(qtrail.folder / "qtrail.data")
    report(qtrail)
    return qtrail


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("chromium")) as page:
        yield page


@pytest.fixture
def page(chromium):
    yield chromium
    chromium("localStorage.clear()")
    assert chromium.seen("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert len(chromium.seen("Network.requestWillBeSent")) == 1


@pytest.fixture
def opened(page, phases):
    page.open(phases.folder / "report.html")
    return page


def test_figures_are_those_of_the_tools(phases):
    tables = tables_of(phases.folder / "report.html")
    keys = "calls", "self", "total", "l1i_misses", "l1d_misses", "mispredictions"
    profile = phases.json("profile", "--cache", "--branches")["functions"]
    assert sorted([row["name"], *map(row.get, keys)] for row in tables["functions"]) == sorted(
        [row["function"], *map(row.get, keys)] for row in profile)
    assert tables["curve"] == [{key: row[key] for key in tables["curve"][0]}
                               for row in phases.json("cache", "--curve")["curve"]]
    [totals] = phases.json("stat")["totals"]
    for table, key in ("timeline", "instructions"), ("frames", "self"):
        assert sum(row[key] for row in tables[table]) == totals["instructions"]
    for key in "loads", "stores":
        assert sum(sum(band[key]) for band in tables["heat"]) == totals[key]
    [close] = [row for row in tables["events"] if row["name"] == "close"]
    assert (close["count"], close["special"]) == (3, 3)


def test_the_heat_map_follows_the_accesses(phases):
    tables = tables_of(phases.folder / "report.html")
    bands = [band for band in tables["heat"] if band["name"] == "table"]
    size = tables["summary"][0]["band_size"]
    assert len(bands) == 8 * CELLS // size > 64
    assert {(sum(band["loads"]), sum(band["stores"])) for band in bands} == {(size // 8,) * 2}
    filled, drained = ([band[key].index(max(band[key])) for band in bands]
                       for key in ("stores", "loads"))
    moments = filled + drained[::-1]
    assert moments == sorted(moments) and moments[-1] - moments[0] > 200


def test_workers_do_not_change_the_page(phases):
    pages = [phases("report", "-j", workers, "-o", "-").stdout for workers in (1, 3)]
    assert pages[0] == pages[1] == (phases.folder / "report.html").read_text()


def test_every_section_is_drawn(opened):
    assert opened.each("nav a") == ["Timeline", "Memory", "Flame graph", "Functions", "Hot code",
                                    "Cache", "Branches", "Syscalls"]
    assert opened.each("#facts li") == ["aarch64", "1 process", "1 thread", "exit status 5"]
    assert opened.each(".phase")[-2:] == ["fill", "drain"]
    assert "table" in opened.each(".regions .label")
    assert ["close", "3", "3"] in opened.rows("#syscalls")
    # Each phase misses once on each line of eight cells, but for those still in the cache.
    assert [(row[0].split("+")[0], row[4]) for row in opened.rows("#cache")[:2]] == [
        ("fill", "8,192"), ("drain", f"{8192 - 256:,}")]


def test_allocations_have_a_flame_graph(qtrail, page):
    program = AARCH64.build("heap_faults.c", "-O0", "-fno-builtin", "-w")
    page.open(report(qtrail, "--heap", *qtrail.capture(program, "lose_list")))
    page.click("#heap .frame", "lose_list")
    assert re.fullmatch(r"168 B \(.*\) in 3 allocations: lose_list", page.each("#heap output")[0])
    assert "heap/" not in str(tables_of(qtrail.folder / "report.html")["events"])


def test_the_flame_graph_zooms_and_searches(opened):
    def widths():
        return dict(opened.each(".frame", "[node.textContent, parseFloat(node.style.width)]"))

    assert 30 < widths()["fill"] < 60 and "turn" not in widths()
    opened.click(".frame", "drain")
    assert widths()["drain"] == widths()["both"] == 100 and "fill" not in widths()
    opened.press("ArrowUp")
    assert opened.each("#flame output")[0].endswith(": both in phases")
    opened.press("Enter")
    assert widths()["fill"] + widths()["drain"] == pytest.approx(100, abs=0.1)
    opened.press("Escape", "/", *"DRA")
    assert opened.each(".frame.match") == ["drain"]
    assert opened.each("#matches") == [f"{widths()['drain']:.1f}% matches"]


def test_a_pointer_tells_of_a_frame_only_when_it_moves(opened):
    opened.click(".frame", "drain")
    opened.press("ArrowUp", "Enter")
    opened.wait_until_drawn()
    assert opened.each("#flame output")[0].endswith(": both in phases")
    opened.point(".frame", "fill")
    assert opened.each("#flame output")[0].endswith(": fill in phases")


def test_tables_sort_and_filter(opened):
    def column(index):
        return [row[index] for row in opened.rows("#functions")]

    assert set(column(0)[:2]) == {"fill", "drain"}
    opened.focus("#functions th button", "Calls")
    for descending in True, False:
        opened.press("Enter")
        calls = [int(text.replace(",", "")) for text in column(2)]
        assert calls == sorted(calls, reverse=descending) and (calls[0] >= 7) == descending
    opened.click("#functions .more")
    assert len(column(0)) > 50 and opened("document.activeElement.sectionRowIndex") == 12
    opened.focus("#functions input")
    opened.press(*"turn")
    assert ["turn", "phases", "7"] in [row[:3] for row in opened.rows("#functions")]
    assert all("turn" in name for name in column(0))


def test_a_function_leads_to_its_annotated_code(opened):
    opened.click("#functions td button", "drain")
    rows = opened.rows("#code")
    [index] = [i for i, row in enumerate(rows) if row[-1].startswith("ldr ")]
    assert rows[index][0] == f"{CELLS:,}"
    assert re.fullmatch(r"phases\.c:\d+\(void\)table\[i\];", rows[index - 1][-1])


def test_charts_answer_to_the_keyboard(opened):
    opened.focus("#theme")
    opened.press("Tab", "End", *["ArrowLeft"] * 5)
    assert opened.each("#timeline output")[0].endswith(": drain 100.0%")
    opened.press(*["Tab"] * len(opened.each("#timeline .legend button")))
    opened.press("Tab", "Tab", "End", "ArrowDown")
    assert re.fullmatch(r"At [\d,]+: .* in the row at 0x.*", opened.each("#memory output")[0])
    opened.focus("#cache .chart")
    opened.press("Home")
    assert opened.each("#cache output")[0].startswith("64 B: data ")


def test_light_and_dark(page, phases):
    def look():
        return page("[getComputedStyle(document.body).backgroundColor,"
                    "document.querySelector('canvas').toDataURL()]")

    page.open(phases.folder / "report.html", "dark")
    dark = look()
    page.click("#theme")
    light = look()
    shades = [int(re.search(r"\d+", colour)[0]) for colour, _ in (dark, light)]
    assert shades[0] < 50 and shades[1] > 200 and dark[1] != light[1]
    page.open(phases.folder / "report.html", "dark")
    assert look() == light
    page.click("#theme")
    page.open(phases.folder / "report.html", "light")
    assert look() == light


def test_devices_and_probes_get_sections(page, phases, tmp_path):
    """tests/unit/test_page.c checks that a machine's trace gives such rows."""
    rows = ',["devices",0,"uart","","0x4000",100,30],["probes",0,"open","p:open do_open","0x0",9,0]'
    path = tmp_path / "machine.html"
    path.write_text(re.sub(r'"events":\[\[.*?\]', lambda head: head[0] + rows,
                           (phases.folder / "report.html").read_text(), count=1))
    page.open(path)
    assert page.rows("#devices") == [["uart", "0x4000", "70", "30", "100"]]
    assert page.rows("#probes") == [["open", "p:open do_open", "9"]]


def test_guest_text_stays_text(qtrail, page):
    source = qtrail.folder / "<b>&lt;.c"
    source.write_text((GUESTS / "phases.c").read_text().replace(
        "(uint64_t)i;", "(uint64_t)i; /* </script><h1 id=planted> */"))
    program = qtrail.folder / "<img src=x onerror=alert(2)>"
    run("aarch64-linux-gnu-objcopy", "--redefine-sym", f"fill={HOSTILE}", "--redefine-sym",
        f"table={HOSTILE[1:]}", AARCH64.build(source, name="hostile"), program)
    page.open(report(qtrail, "--", program, HOSTILE, status=5))
    assert page.seen("Page.javascriptDialogOpening") == []
    assert page.each("img, b, #planted") == []
    assert page.each("h1") == [program.name] and page("document.title").startswith(program.name)
    assert SHOWN.replace("'", "'\\''") in page.each("#command")[0]
    for selector in ".frame", ".phase", ".legend li", "#functions td":
        assert SHOWN in page.each(selector)
    assert any(text.startswith("/script><img") for text in page.each(".regions .label"))
    page.click("#functions td button", "</script>")
    assert any(text.startswith(source.name) and text.endswith("<h1 id=planted> */")
               for text in page.each("#code .source"))


def test_many_threads_and_no_accesses(qtrail, page):
    path = report(qtrail, *qtrail.capture(AARCH64.build("threads.c"), events="exec"))
    tables = tables_of(path)
    assert sum(row["threads"] for row in tables["threads"]) == 65
    work = Counter()
    for row in tables["timeline"]:
        work[row["thread"]] += row["instructions"]
    assert work == {i: row["instructions"] for i, row in enumerate(tables["threads"])}
    page.open(path)
    assert "41 others" in page.each("#timeline .label")
    assert page.each("#memory, #cache") == []
    assert "--events exec,mem" in page.each("#cautions")[0]


@pytest.mark.targets("x86_64", "mips")
def test_a_few_instructions_from_the_middle(qtrail, page, target):
    flags = ["--start", "drain", "--count", "20"]
    page.open(report(qtrail, *qtrail.capture(target.build("phases.c"), flags=flags), status=5))
    assert [row[:4] for row in page.rows("#functions")] == [["drain", "phases", "1", "20"]]
    assert page.in_view("#selection") and "--start drain" in page.each("#selection code")[0]


def code_shown(page):
    assert page.in_view("#code h3")
    return page.each("#code h3")[0]


def test_the_graph_and_the_timeline_lead_to_code(opened):
    for _ in "zoom", "open":
        opened.click(".frame", "both")
    assert code_shown(opened) == "both"
    opened.focus("#flame .chart")
    opened.press("ArrowUp", "Enter", "Enter")
    assert code_shown(opened) == "main"
    opened.click("#timeline .track:nth-child(2) .plot", across=0.9)
    assert code_shown(opened) == "drain"
    opened.click(".phase", "fill")
    assert code_shown(opened) == "fill"
    opened.focus("#timeline .chart")
    opened.press("End", *["ArrowLeft"] * 5, "Enter")
    assert code_shown(opened) == "drain"


def test_a_search_goes_to_a_frame_that_was_too_thin_to_draw(opened):
    opened.press("/", *"turn")
    assert opened.each(".frame.chosen") == ["turn"] and opened.in_view(".frame.chosen")
    opened.click("#flame button")
    assert code_shown(opened) == "turn"
    opened.press("/", *"over")
    assert opened.each("#matches") == ["No match"]


def test_every_function_of_a_small_program_has_all_its_code(phases):
    tables = tables_of(phases.folder / "report.html")
    work = Counter()
    for row in tables["code"]:
        work[row["function"]] += row["executions"]
    assert len(work) > 50
    assert work == {i: row["self"] for i, row in enumerate(tables["functions"]) if row["self"]}


def test_a_function_that_is_cut_says_so(qtrail, page):
    source = qtrail.folder / "long.s"
    source.write_text(".globl _start\n.type _start, %function\n_start: .fill 49997, 4, 0xd503201f\n"
                      "mov x0, 0\nmov x8, 93\nsvc 0\n.size _start, . - _start\n")
    run(*AARCH64.compiler(), "-static", "-nostdlib", "-o", qtrail.folder / "long", source)
    page.open(report(qtrail, "--events", "exec", "--", qtrail.folder / "long"))
    assert "5,000 costliest of its 50,000 instructions" in page.each("#code .note")[0]


def test_long_names_keep_their_methods(qtrail, page):
    trace = qtrail.record(AARCH64.build("long_names.cc", "-O0", "-lstdc++"), events="exec")
    profile = qtrail.json("profile", trace)["functions"]
    [method] = [row for row in profile if "::_M_lower_bound(" in row["function"]]
    assert method["function"].index("_M_lower_bound") > 240
    page.open(report(qtrail, trace))
    page.press("/", *"_M_lower_bound")
    share = method["total"] / sum(row["self"] for row in profile)
    assert page.each("#matches") == [f"{share:.1%} matches"]
    assert page.each(".frame.chosen") == ["std::_Rb_tree<...>::_M_lower_bound(...)"]
    page.click("#flame button")
    assert "_M_lower_bound" in code_shown(page) and page.each("#code .name") == [method["function"]]


@pytest.mark.parametrize("stored", [False, True])
def test_a_crash_leads_the_page(qtrail, page, stored):
    program = AARCH64.build("overrun.c")
    if stored:
        page.open(report(qtrail, qtrail.record(program, "long", status=139)))
    else:
        page.open(report(qtrail, "--", program, "long", status=139))
    number, line = next((i + 1, line.strip()) for i, line in enumerate(
        (GUESTS / "overrun.c").read_text().splitlines()) if "the fault" in line)
    assert page.in_view("#ending .lead")
    assert page.each("#ending .lead") == ["SIGSEGV at the address 0x4040404"]
    assert page.each("#ending dt") == ["Faulted", "Line"]
    instruction, source = page.each("#ending dd")
    assert re.fullmatch(r"statement\+0x\w+  ldr .*", instruction)
    assert source == f"overrun.c:{number}  {line}"
    assert page.each("#ending td button")[:3] == ["balance_of", "statement", "main"]
    page.click("#ending td button", "main")
    assert code_shown(page) == "main" and page.each("#code .sought")[0].endswith("  statement")


def test_a_crash_outside_the_selection_blames_no_instruction(qtrail, page):
    page.open(report(qtrail, "--only", "count_to", "--", AARCH64.build("overrun.c"), "long",
                     status=139))
    assert page.each("#ending dt") == ["Last selected", "Line", "Note"]


def test_the_crash_of_a_child_shows_too(qtrail, page):
    page.open(report(qtrail, qtrail.record(AARCH64.build("overrun.c"), "fork", status=None)))
    assert page.each("#ending .lead") == ["SIGABRT"]
    assert "crash_in_child" in page.each("#ending td button")


def test_the_fault_of_a_machine_leads_the_page(qtrail, page):
    machine = MACHINES["cortex-m"]
    qtrail("record", "--", *machine.command(machine.build("-DCRASH")), status=134)
    page.open(report(qtrail))
    assert page.each("#ending .lead") == ["HardFault at the address 0x70000004"]
    assert page.each("#ending dt")[0] == "Faulted"
    assert page.each("#ending dd")[0].startswith("bad_load  ldr")
    page.point("#timeline .track:nth-child(2) .plot")
    assert re.match(r"At .*: CPU 0, \d+ instructions", page.each("#timeline output")[0])
    assert tables_of(report(qtrail, "--only", "crash"))["summary"][0]["instructions"] > 0


@pytest.mark.parametrize("words, flags, status, lead", [
    (["signal", 9], [], 137, "SIGKILL ended the guest, which gives exit status 137."),
    (["signal", 15], [], 143, "SIGTERM ended the guest, which gives exit status 143."),
    (["spin"], ["--max-insns", "1M"], 124,
     "--max-insns ended the guest early, which gives exit status 124."),
    (["pass", 137], [], 137,
     "The guest ended with exit status 137, which usually stands for SIGKILL."),
    (["pass", 124], [], 124,
     "The guest ended with exit status 124, which usually stands for a timeout."),
    (["exit"], [], 139, None)])
def test_a_status_is_explained(qtrail, page, words, flags, status, lead):
    page.open(report(qtrail, *flags, "--", AARCH64.build("reported.c"), *words, status=status))
    assert page.each("#ending .lead") == [lead] * bool(lead)
    assert ("main" in page.each("#ending td button")) == (words[0] in ("signal", "spin"))


def test_a_stopped_run_shows_the_process_that_ran_and_not_one_that_waited(qtrail, page):
    trace = qtrail.record(AARCH64.build("reported.c"), "spin", events="exec",
                          flags=["--max-insns", "1M"], status=124)
    page.open(report(qtrail, trace))
    assert page.each("#ending h2, #ending dt") == ["Ending", "Last instruction", "Line"]
    assert page.each("#ending td button")[:2] == ["spin", "main"]


@pytest.mark.targets("aarch64", "x86_64", "mips")
def test_a_segv_that_was_sent_has_no_address(qtrail, target):
    for program, words, address in [("reported.c", ["signal", 11], ""),
                                    ("reported.c", ["null"], "0x0"),
                                    ("overrun.c", ["null"], "0x0")]:
        trace = qtrail.record(target.build(program), *words, events="exec", status=139)
        for tables in tables_of(report(qtrail, trace)), qtrail.json("info", trace):
            assert tables["crash"][0]["address"] == address


def test_selections_in_the_file_and_on_the_command_line_are_both_shown(qtrail, page, phases):
    phases("record", "-i", "qtrail.data", "--start", "fill", "-o", qtrail.folder / "qtrail.data")
    page.open(report(qtrail, "--only", "drain"))
    assert page.each("#selection code") == ["--start fill, and then --only drain"]
    assert page.each(".frame")[0] == "selected"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_edited_source_is_not_shown(qtrail, page, compiler):
    """Only clang gives checksums."""
    source, program = qtrail.folder / "edited.c", qtrail.folder / "edited"
    text = "void _start(void)\n{\n__asm__(\"mov x0, 0; mov x8, 93; svc 0\"); /* the line */\n}\n"
    source.write_text(text)
    command = {"gcc": AARCH64.compiler(),
               "clang": ["clang-19", "--target=aarch64-linux-gnu", "-fuse-ld=lld"]}[compiler]
    run(*command, "-gdwarf-5", "-static", "-nostdlib", "-o", program, source)
    qtrail("record", "--events", "exec", "--", program)
    trace, built = qtrail.folder / "qtrail.data", program.stat().st_mtime

    def shown(*flags):
        result = qtrail("profile", trace, "--annotate", "_start", *flags)
        in_page = "the line */" in report(qtrail, trace, *flags).read_text()
        assert in_page == ("the line */" in result.stdout)
        assert in_page or f"{source} is " in result.stderr
        return in_page

    assert shown()
    os.utime(source, (built + 5,) * 2)
    assert shown() == (compiler == "clang") and shown("--source", qtrail.folder)
    source.write_text("/* the line */\n" * 3 + text)
    os.utime(source, (built + (5 if compiler == "gcc" else -5),) * 2)
    assert not shown()
    page.open(qtrail.folder / "report.html")
    assert "edited.c:3changed since the build" in page.each("#code .source")


def test_the_timeline_tells_of_the_row_that_is_pointed_at(qtrail, page):
    path = report(qtrail, "--events", "exec", "--", AARCH64.build("reported.c"), "exec")
    tables = tables_of(path)
    waking, waiting = ([cell for cell in tables["timeline"] if cell["function"] >= 0
                        and tables["functions"][cell["function"]]["name"] == name]
                       for name in ("waker", "woken"))
    assert waking[-1]["column"] <= waiting[0]["column"]
    page.open(path)
    assert page.each("#facts li")[1:4] == ["2 processes", "3 threads", "1 exec"]
    [summary], cell = tables["summary"], waiting[len(waiting) // 2]
    thread, across = tables["threads"][cell["thread"]], (cell["column"] + 0.5) / summary["columns"]
    page.point(f"#timeline .track:nth-child({2 + cell['thread']}) .plot", across=across)
    assert re.search(rf": thread {thread['tid']} of process {thread['pid']} \(reported\), "
                     r"[\d,]+ instructions: woken 100.0%$", page.each("#timeline output")[0])
    page.focus("#timeline .chart")
    page.press("ArrowUp")
    assert page.each("#timeline output")[0].endswith("(reported), 0 instructions")


def test_a_deep_callee_keeps_its_own_instructions(qtrail, page):
    path = report(qtrail, "--events", "exec", "--", AARCH64.build("reported.c"), "deep")
    tables, own = tables_of(path), Counter()
    for frame in tables["frames"]:
        own[frame["function"]] += frame["self"]
    assert [own[i] for i in range(len(tables["functions"]))] == [
        row["self"] for row in tables["functions"]]
    page.open(path)
    page.press("/", *"bottom")
    assert page.in_view(".frame.chosen")
    assert page.each("#flame output")[0].endswith("any greater: bottom in reported")
    [total] = [row["total"] for row in tables["functions"] if row["name"] == "bottom"]
    assert page.each("#matches") == [f"{total / tables['summary'][0]['instructions']:.1%} matches"]
    page.focus("#flame input")
    page("document.activeElement.select()")
    page.press(*"main")
    assert page.each("#matches")[0].startswith("At least ")


def test_a_deep_callee_keeps_its_allocations(qtrail, page):
    page.open(report(qtrail, "--heap", "--events", "exec", "--", AARCH64.build("reported.c"),
                     "deep"))
    page.focus("#heap input")
    page.press(*"bottom")
    assert re.fullmatch(r"19\.5 KiB .* in 1 allocation, at this depth or any greater: bottom",
                        page.each("#heap output")[0])
    page("document.activeElement.select()")
    page.press(*"exit")
    assert page.each("#heap [role=status]") == ["No match"]


@pytest.mark.targets("x86_64")
def test_many_misses_of_one_execution_are_no_percentage(qtrail, page, target):
    page.open(report(qtrail, "--only", "copy", "--", target.build("reported.c"), "copy"))
    _, instruction, _, executions, misses, each = page.rows("#cache")[0]
    assert instruction.startswith("rep movsb") and executions == "1"
    assert float(each) == int(misses.replace(",", "")) >= 2 * 2**20 // 64


def test_nothing_is_cut_off_on_a_narrow_screen(page, phases):
    page.open(phases.folder / "report.html", width=400)
    # Where the last tick of an axis falls depends on the length of the run.
    page("""document.querySelector("#timeline .chart").append(
        ...[0.8, 0.95].map(place => axis("", [[place, "1.25 ms"]])))""")
    for section in "timeline", "memory", "flame", "cache":
        page.focus(f"#{section} .chart")
        page.press("ArrowDown")
    assert page.each("output, html", "node.textContent && node.scrollWidth <= node.clientWidth"
                     ) == [True] * 5
    assert page.each("output", "node.scrollHeight <= node.clientHeight") == [True] * 4
    assert page.each("#code th:last-child", "node.getBoundingClientRect().left < 280") == [True]


def sprawl(path, turns):
    """7,000 functions with long names in 28,000 stacks, and then turns of 500 instructions."""
    leaves = [f'"{"<é" * 300}{number}"' for number in range(7000)]
    lines = [".globl _start", "_start:", *(f"bl caller{i}" for i in range(4)), f"ldr x1, ={turns}",
             "1: .fill 498, 4, 0xd503201f", "subs x1, x1, 1", "b.ne 1b",
             "mov x0, 0", "mov x8, 93", "svc 0", ".ltorg"]
    bodies = {name: [".fill %d, 4, 0xd503201f" % (i % 50), "ret"] for i, name in enumerate(leaves)}
    for i in range(4):
        bodies[f"caller{i}"] = ["mov x9, x30", *(f"bl .L{n}" for n in range(7000)), "ret x9"]
    for number, (name, body) in enumerate(bodies.items()):
        lines += [f".type {name}, %function", f"{name}:", f".L{number}:", *body,
                  f".size {name}, . - .L{number}"]
    path.write_text("\n".join(lines) + "\n")
    return path


def test_ten_billion_instructions_fit_ten_megabytes(qtrail, page):
    program = qtrail.folder / "sprawl"
    run(*AARCH64.compiler(), "-static", "-nostdlib", "-o", program,
        sprawl(qtrail.folder / "sprawl.s", 20_000_000))
    path = report(qtrail, "--events", "exec", "--", program)
    tables = tables_of(path)
    assert tables["summary"][0]["instructions"] > 10**10 and path.stat().st_size < 10**7
    assert len(tables["functions"]) == 5000 and 10_000 < len(tables["frames"]) <= 20_000
    page.open(path)
    assert page.each("#tiles dd")[0] == "10B"


def test_a_failure_keeps_the_older_page(qtrail, phases):
    shutil.copy(phases.folder / "qtrail.data", qtrail.folder)
    (qtrail.folder / "report.html").write_text("kept")
    for args, message in [(["--skip", "1G"], "no instruction was selected"),
                          (["--predictor", "oracle"], "no predictor 'oracle'"),
                          (["--l1d", "1000"], "l1d"),
                          (["-i", "absent.data"], "absent.data"),
                          (["-o", "absent/report.html"], "No such file"),
                          (["-o", "/dev/full"], "No space left")]:
        assert message in qtrail("report", *args, status=2).stderr
    assert (qtrail.folder / "report.html").read_text() == "kept"
    assert len(list(qtrail.folder.iterdir())) == 2
