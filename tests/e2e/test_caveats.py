"""A part never passes for the whole, and what makes an answer inexact travels with it."""

import csv
import io
import json
import signal
import subprocess

import pytest
from harness import ROOT, TARGETS, Qtrail, registry, run
from harness.process import BUILD, spawn
from harness.python import api
from trace_reader import DATA, frames_of

GUEST = TARGETS["aarch64"]
PART = "is only a part of the run"
# Each way to come by a part, and what its caveat must say.
CAUSES = {"max-insns": "--max-insns", "timeout": "--timeout", "last": "newest part",
          "frames": "some of the frames", "cut": "stops before the end", "repaired": "damaged",
          "paused": "tracing was off", "interrupted": "interrupted", "killed": "killed"}
pytestmark = [pytest.mark.targets("aarch64"),
              pytest.mark.filterwarnings("ignore::qtrail.TraceWarning")]


def record_obedient(qtrail, name, act, *flags):
    with spawn(qtrail.path, "record", "-o", name, *flags,
               *qtrail.capture(GUEST.build("obedient.c"), "plain"), cwd=qtrail.folder,
               stdin=subprocess.PIPE) as process:
        print(1, file=process.stdin, flush=True)
        process.stdout.readline()
        act(process)
        process.communicate()


def kill_guest(process):
    children = run("ps", "-o", "pid=", "--ppid", process.pid).stdout.split()
    run("kill", "-KILL", *children)


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """A folder with the trace `whole`, its report `whole.json`, and a trace for each cause."""
    qtrail = Qtrail(tmp_path_factory.mktemp("parts"))
    capture = qtrail.capture(GUEST.build("workout.c"), 3, flags=["--chunk-size", "16K"])
    qtrail("record", "-o", "whole", *capture)
    qtrail("stat,profile", "whole", "--format", "json", "-o", "whole.json")
    qtrail("record", "-o", "max-insns", "--max-insns", 2000, "--events", "values,regs", *capture,
           status=124)
    qtrail("record", "-i", "whole", "-o", "last", "--last", "4K")
    # --last makes frames small, and this one drops none.
    qtrail("record", "-i", "whole", "-o", "framed", "--last",
           2 * (qtrail.folder / "whole").stat().st_size)
    qtrail("record", "-i", "framed", "--frames", "0..1", "-o", "frames")
    data = bytearray((qtrail.folder / "framed").read_bytes())
    second = [frame for frame in frames_of(bytes(data)) if frame.kind == DATA][1]
    (qtrail.folder / "cut").write_bytes(data[:second.place + 40])
    data[second.place + 40] ^= 1
    (qtrail.folder / "flipped").write_bytes(data)
    qtrail("check", "--repair", "flipped", "-o", "repaired", status=1)
    record_obedient(qtrail, "timeout", lambda process: process.wait(), "--timeout", "1s")
    record_obedient(qtrail, "paused", lambda _: qtrail("ctl", "off"), "--control", "qtrail.ctl")
    record_obedient(qtrail, "interrupted", lambda process: process.send_signal(signal.SIGTERM))
    record_obedient(qtrail, "killed", kill_guest)
    return qtrail.folder


def reasons(tables):
    return [row["text"] for row in tables.get("caveats", []) if row["kind"] == "partial"]


@pytest.mark.parametrize("cause", CAUSES)
def test_a_part_says_so_in_copies_and_never_passes(qtrail, traces, cause):
    qtrail("record", "-i", traces / cause, "-o", "copy")
    for path in traces / cause, qtrail.folder / "copy":
        (reason,) = reasons(qtrail.json("stat", path))
        assert CAUSES[cause] in reason
        assert api.open(path).analyse("stat").partial
        assert [caveat.text for caveat in api.open(path).caveats
                if caveat.kind == "partial"] == [reason]
    qtrail("stat,profile", "copy", "--format", "json", "--limit", 0, "-o", "part.json")
    for words in [["stat", "copy", "--baseline", traces / "whole.json"],
                  ["profile", "copy", "--baseline", traces / "whole.json"],
                  ["stat", traces / "whole", "--baseline", "part.json"],
                  ["profile", traces / "whole", "--baseline", "part.json"],
                  ["profile", traces / "whole", "--diff", "copy"]]:
        assert CAUSES[cause] in qtrail(*words, "-q", "--fail-over", "1000000%", status=2).stderr
        assert CAUSES[cause] in qtrail(*words, "-q").stderr


def test_a_whole_run_has_no_caveat(qtrail, traces):
    gate = ["--baseline", traces / "whole.json", "--fail-over", 0]
    for words in [[traces / "whole"], [traces / "framed", "--frames", "0.."]]:
        assert "caveats" not in qtrail.json("stat", *words, *gate)
    assert not api.open(traces / "whole").analyse("stat").caveats
    crashed = qtrail.record(GUEST.build("death.c"), "null", status=128 + signal.SIGSEGV)
    assert "caveats" not in qtrail.json("stat", crashed)


def test_a_live_part_does_not_pass(qtrail, traces):
    result = qtrail("stat", "--baseline", traces / "whole.json", "--fail-over", "1%", "--max-insns",
                    100, *qtrail.capture(GUEST.build("hello.c")), status=125)
    assert "no run to judge" in result.stderr


def test_a_selection_on_one_side_does_not_pass(qtrail, traces):
    qtrail("record", "-i", traces / "whole", "--count", 100, "-o", "selected")
    qtrail("stat", traces / "whole", "--count", 100, "--format", "json", "-o", "selected.json")
    gate = ["--fail-over", "1000000%"]
    for words in [["stat", "selected", "--baseline", traces / "whole.json"],
                  ["stat", traces / "whole", "--baseline", "selected.json"],
                  ["stat", traces / "whole", "--count", 100, "--baseline", traces / "whole.json"],
                  ["profile", "selected", "--diff", traces / "whole"],
                  ["profile", traces / "whole", "--diff", "selected"]]:
        assert "--count 100" in qtrail(*words, *gate, status=2).stderr
        assert "--count 100" in qtrail.json(*words, "-q")["caveats"][0]["text"]
    assert "caveats" not in qtrail.json("profile", "selected", "--diff", "selected")
    assert "--count 100" in qtrail("profile", traces / "whole", "--count", 200, "--diff",
                                   "selected").stderr
    qtrail("stat", "selected", "--baseline", "selected.json", *gate)
    same = ["stat", traces / "whole", "--count", 100, *gate, "--baseline"]
    assert "caveats" not in qtrail.json(*same, "selected.json")
    qtrail("stat", traces / "whole", "--table", "totals", "--format", "json", "-o", "totals.json")
    assert "names no selection" in qtrail.json(*same, "totals.json", "-q")["caveats"][0]["text"]


def test_every_tool_and_export_tells(qtrail, traces):
    part = traces / "max-insns"
    for tool in set(registry.tools()) - {"hwprofile", "heap", "origin", "taint"}:
        tables = qtrail.json(tool, part, "-q", "--limit", 1)
        assert reasons(tables) and all(isinstance(rows, list) for rows in tables.values()), tool
        for name in "text", "csv":
            assert qtrail(tool, part, "-q", "--format", name).stderr.count(PART) == 1, tool
    for words in registry.writers()[1:]:
        assert PART in qtrail(*words, "-i", part, "-q", "-o", words[-1], status=None).stderr, words
    assert PART in (qtrail.folder / "report").read_text()
    assert list(qtrail.json("stat", part, "--table", "totals")) == ["totals", "caveats"]
    assert PART in qtrail("stat", part, "--table", "caveats", "--format", "csv").stdout
    with pytest.warns(api.TraceWarning, match=PART):
        list(api.open(part))


def test_the_other_traces_of_a_command_tell_too(qtrail, traces):
    part, whole = traces / "last", traces / "whole"
    assert reasons(qtrail.json("lockstep", part, part, status=2))
    assert reasons(qtrail.json("lockstep", part, part, "--count", 10))
    assert "caveats" not in qtrail.json("lockstep", whole, whole)
    for option in "--union", "--minus":
        assert str(part) in reasons(qtrail.json("coverage", whole, option, part))[0]
    (qtrail.folder / "corpus").mkdir()
    (qtrail.folder / "corpus/a").touch()
    result = qtrail("coverage", "--inputs", "corpus", "--format", "json", "--max-insns", 100,
                    *qtrail.capture(GUEST.build("hello.c")))
    assert "--max-insns" in reasons(json.loads(result.stdout))[0]


@pytest.mark.parametrize("events, kind", [("exec", "inexact"), ("exec,mem", "limit")])
def test_limits_and_a_tools_own_caveats_travel(qtrail, events, kind):
    path = qtrail.record(GUEST.build("hello.c"), engine="callback", events=events)
    rows = qtrail.json("stat", path, "-q")["caveats"]
    assert {(row["kind"], row["tool"]) for row in rows} == {(kind, "stat")}
    printed = qtrail("stat", path, "-q", "--format", "csv").stderr
    assert all(row["text"] in printed for row in rows)
    assert [caveat._asdict() for caveat in api.open(path).analyse("stat").caveats] == rows


def test_check_fails_a_cut_file(qtrail, traces):
    assert qtrail.json("check", traces / "cut", status=1)["breaches"] == []


def test_csv_has_the_table_that_any_option_adds(qtrail, traces):
    """An option that takes a kind of value that is not here needs an example of it."""
    trace = traces / "max-insns"
    qtrail("stat,profile", trace, "--format", "json", "-o", "base.json")
    values = {"": [], "N": [500], "GLOB": ["_start"], "TRACE": [trace], "FILE": ["base.json"],
              "PLACE": ["environ"], "CLASS": ["all"], "[!]CLASS": ["all"]}
    asked = set()
    for tool in set(registry.tools()) - {"hwprofile", "check", "heap", "origin", "taint"}:
        plain = qtrail.json(tool, trace).keys()
        for option, value in registry.options(tool, own=True).items():
            if value not in values:
                continue
            words = [tool, trace, option, *values[value]]
            result = qtrail(*words, "--format", "json", status=None)
            tables = json.loads(result.stdout) if not result.status else {}
            added = [name for name in tables if name not in plain and name != "caveats"]
            # These two change what the usual tables are of, and ask for none.
            if not added or option in ("--at", "--cores"):
                continue
            asked.add(f"{tool} {option}")
            shown = qtrail(*words, "--format", "csv")
            assert shown.stdout == qtrail(*words, "--format", "csv", "--table", added[0]).stdout
            assert len(list(csv.DictReader(io.StringIO(shown.stdout)))) == len(tables[added[0]])
            assert all(name in shown.stderr for name in added[1:]), words
    assert asked >= {"cache --curve", "profile --lines", "profile --diff", "coverage --edges",
                     "predict --interval", "stat --baseline", "history --wrote"}


def test_csv_does_not_choose_between_two(qtrail, traces):
    words = ["coverage", traces / "whole", "--blocks", "--edges", "--format", "csv"]
    assert "--table" in qtrail(*words, status=2).stderr
    qtrail(*words, "--table", "edges")
    result = qtrail("stat,cache", traces / "whole", "--curve", "--format", "csv")
    assert "data_misses" in result.stdout and "one table of one tool" in result.stderr


def test_structures_of_an_earlier_release_are_taken(qtrail, traces):
    run("cc", "-shared", "-fPIC", f"-I{ROOT}/include", ROOT / "tests/e2e/tools/smaller.c", "-o",
        "smaller.so", f"-L{BUILD}/lib", "-lqtrail", cwd=qtrail.folder)
    assert qtrail.json("./smaller.so", traces / "whole") == {"answer": [{"value": 42}]}
