"""qtrail report: its figures, its size, and its page in a real browser."""

import json
import re
import shutil
from collections import Counter

import pytest
from browser import browser
from harness import TARGETS, Qtrail, run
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
    assert len(column(0)) > 50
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
