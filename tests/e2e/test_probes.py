"""Probes on programs. test_probe_kernel.py has them on whole machines."""

import csv
import io
import re
from collections import Counter

import pytest
from harness import TARGETS
from harness.trace import EVERYTHING, Kind, Trace

only_aarch64 = pytest.mark.targets("aarch64")

# The first argument and the result, as Linux and as the architecture's manual name them.
REGISTERS = {
    "x86_64": ("di rdi", "ax rax"), "aarch64": ("x0 w0", "x0"), "arm": ("r0", "r0"),
    "riscv64": ("a0 x10", "a0"), "riscv32": ("a0 x10", "a0"), "mips": ("r4 a0", "r2 v0"),
    "mipsel": ("r4 a0", "r2 v0"), "mips64el": ("r4 a0", "r2 v0"), "loongarch64": ("r4 a0", "r4"),
    "i386": ("", "ax eax"), "ppc": ("gpr3 r3", "r3"), "ppc64le": ("gpr3 r3", "r3"),
    "s390x": ("r2", "r2"), "sparc64": ("o0", "o0"), "m68k": ("", "d0"),
}


@pytest.fixture
def probe(qtrail, target, request):
    """Runs probed.c in some mode. A word that begins with p or r and a space is a definition."""
    def run(mode, *words, program=None):
        engine = request.node.callspec.params.get("engine", "inline")
        flags = [flag for word in words
                 for flag in (["-e", word] if re.match(r"[pr]\d*(:\S+)? ", word) else [word])]
        tables = qtrail.live("probe", program or target.build("probed.c"), *mode.split(),
                             engine=engine, flags=flags)
        return {"events": [], "profile": []} | tables
    return run


def values(tables):
    return [(row["event"], *row["args"].values()) for row in tables["events"]]


def counts(tables):
    return {row["event"]: (row["hits"], row["missed"]) for row in tables["profile"]}


def test_arguments_and_results(qtrail, target, engine, probe):
    given = [1, -2, 3, -4, 5, -6, 7, -8, 9, -10**9]
    signed = f"s{8 * target.word_size}"
    firsts, results = ([f"%{name}:{signed}" for name in names.split()]
                       for names in REGISTERS[target.name])
    each = " ".join(f"$arg{i}:{signed}" for i in range(1, 11))
    tables = probe("arguments", f"p:in ten {each} $arg2 $comm {' '.join(firsts)}",
                   f"r:out ten {each} $retval:{signed} {' '.join(results)}")
    assert values(tables) == [
        ("in", *given, hex(2**(8 * target.word_size) - 2), "probed", *[1] * len(firsts)),
        ("out", *given, *[sum(given)] * (1 + len(results)))]
    entry, leaving = tables["events"]
    symbols = target.build("probed.c").symbols
    assert int(entry["pc"], 16) in symbols["ten"][:9] and int(leaving["pc"], 16) in symbols["main"]
    assert (entry["tid"], entry["comm"]) == (int(qtrail.last.stdout), "probed")


def test_every_type_at_the_guests_width_and_order(target, probe):
    word = target.word_size
    size = len(target.build("probed.c").symbols["turn"])
    tables = probe("memory", "p:e take +0($arg1):s16 +0($arg1):x16 +2($arg1):char +3($arg1):b3@2/8 "
                   f"+4($arg1):s32[3] +0(+16($arg1)):string +0(+16(+{16 + word}($arg1))):string "
                   f"@first+12:u32 @words:string[3] +{16 + 2 * word}($arg1):symstr "
                   f"+{16 + 2 * word}($arg1):symbol")
    function = f"turn+{int(target.name == 'arm'):#x}/{size:#x}"
    assert values(tables) == [("e", -2, "0xfffe", "q", 5, [1, -20, 300], "first", "second", 300,
                               ["one", 't\033"\n\\xff', None], function, function)]


@pytest.mark.targets("aarch64", "mips")
def test_unreadable_memory_is_marked_and_an_untouched_string_is_read(target, engine, probe):
    tables = probe("faults", "p:e take +0($arg1):string +0($arg1):u8")
    assert values(tables) == [("e", None, None), ("e", None, None), ("e", "xx", 120),
                              ("e", None, 120), ("e", "x" * 4095, 120), ("e", "never read", 110)]


def test_returns_under_recursion_and_tail_calls(target, engine, probe):
    assert values(probe("recursion", "r:e triangle $arg1:s32 $retval:s32")) == \
        [("e", n, n * (n + 1) // 2) for n in range(6)]
    assert values(probe("tail", "r:outer tail $arg1:s32 $retval:s32",
                        "r:inner triple $arg1:s32 $retval:s32")) == \
        [("inner", 5, 15), ("outer", 4, 15)]


def test_a_call_that_longjmp_leaves_never_returns(target, engine, probe):
    tables = probe("longjmp", "r1:e leap $arg1:s32 $retval:s32", "r:all leaps")
    assert values(tables) == [("e", 0, 0), ("e", 2, 2), ("e", 4, 4), ("all",)]
    assert counts(tables)["e"] == (3, 0)


def test_returns_under_signals(target, probe):
    assert values(probe("signal", "r:e interrupted $arg1:s32 $retval:s32", "r:h on_signal")) == \
        [("e", 0, 100), ("h",), ("e", 1, 101)]


@pytest.mark.targets("aarch64", "x86_64", "mips")
def test_returns_across_stacks(target, probe):
    assert values(probe("contexts", "r:e yield $arg1:s32 $retval:s32")) == \
        [("e", 0, 10), ("e", 1, 11)]


def test_returns_under_threads(target, engine, probe):
    events = probe("threads", "r:e triple n=$arg1:s32 r=$retval:s32")["events"]
    for worker in range(3):
        own = [row for row in events if row["comm"] == f"worker-{worker}"]
        assert [row["args"] for row in own] == \
            [{"n": n, "r": 3 * n} for n in range(10000 * worker, 10000 * worker + 2000)]
    assert len(events) == 6000 and len({row["tid"] for row in events}) == 3


@pytest.mark.targets("aarch64", "x86_64")
def test_calls_that_an_exception_leaves_never_return(target, probe):
    tables = probe("", "r:e deep::descend $arg1:s32", "r:f deep::fail",
                   program=target.build("throws.cc", "-lstdc++"))
    assert values(tables) == [("e", 3), ("e", 4)]


def test_probing_every_function_loses_no_call_and_changes_no_trace(qtrail, target, engine):
    program = target.build("probed.c")
    plain, probed = (qtrail.record(program, "count", engine=engine,
                                   flags=["--deterministic", *flags])
                     for flags in [[], ["-e", "p:in *", "-e", "r:out *"]])
    assert engine == "callback" or Trace(plain).stream.digest == Trace(probed).stream.digest
    events = qtrail.json("probe", "-i", probed)["events"]
    entries = Counter(int(row["pc"], 16) for row in events if row["event"] == "in")
    assert len(entries) > (10 if target.clang else 40)
    assert Counter(pc for pc in Trace(probed, EVERYTHING).stream.pcs if pc in entries) == entries
    open_calls = Counter(row["place"].rpartition("+")[0] for row in events if row["event"] == "in")
    open_calls.subtract(row["place"].split()[-1] for row in events if row["event"] == "out")
    del open_calls["got_label"]  # no function, but a label that PowerPC's C library leaves in
    never_return = "start|[Ee]xit|do_syscall"
    assert [name for name, count in open_calls.items()
            if count and not (count == 1 and re.search(never_return, name))] == []


@only_aarch64
def test_maxactive_misses_the_deepest_calls(probe):
    tables = probe("recursion", "r2:e triangle $arg1:s32")
    assert values(tables) == [("e", 4), ("e", 5)] and counts(tables) == {"e": (2, 4)}


def test_a_probe_waits_for_its_library(target, probe):
    one, two = (target.build("library.c", "-shared", f"-DNAME={name}", name=f"lib{name}.so")
                for name in ["alpha", "beta"])
    tables = probe(f"{one} alpha {two} beta {one} alpha", "p:a alpha $arg1:s32",
                   "r:b libbeta.so:beta $retval:s32",
                   program=target.build("loader.c", static=False))
    assert values(tables) == [("a", 1), ("b", 4), ("a", 5)]


@pytest.mark.parametrize("static", [True, False])
def test_an_indirect_function_is_probed_where_it_leads(target, probe, static):
    tables = probe("library needle", "r:e strlen s=+0($arg1):string $retval:s32", "--filter",
                   's == "needle"', program=target.build("probed.c", "-fno-builtin", static=static))
    assert values(tables) == [("e", "needle", 6)]


@only_aarch64
def test_probes_follow_fork_and_exec(target, engine, probe):
    tables = probe("family", "r:e watched $arg1:s32", program=target.build("watched.c"))
    assert values(tables) == [("e", n) for n in range(1, 9)]
    assert len({row["tid"] for row in tables["events"]}) == 2 and counts(tables) == {"e": (8, 0)}


@only_aarch64
def test_a_glob_and_a_misspelt_name(qtrail, probe):
    tables = probe("tail", "p t[ar]i[lp]* $arg1:s32", "p tripel")
    assert values(tables) == [("p_tail_0", 4), ("p_triple_0", 5)]
    assert re.search(r"'p tripel' was never set.*did you mean '?triple", qtrail.last.stderr)


@only_aarch64
def test_a_name_that_two_functions_have_is_refused(qtrail, target):
    other = qtrail.folder / "other.c"
    other.write_text("static __attribute__((used)) int triple(void) { return 3; }")
    program = target.build("probed.c", other)
    result = qtrail("probe", *qtrail.capture(program, flags=["-e", "p triple"]), status=125)
    assert "The symbol is not unique" in result.stderr and result.stdout == ""


@only_aarch64
def test_many_probes_find_the_same_names_as_few(target, probe):
    names = ["main", "ten", "take", "triple", "triangle", "tail", "leap", "leaps", "getpid",
             "__getpid", "printf", "_IO_printf"]
    tables = probe("tail", *[f"p:{name} {name}" for name in names])
    assert {name for name, (hits, _) in counts(tables).items() if hits} == \
        {"main", "tail", "triple", *names[-4:]}


@only_aarch64
@pytest.mark.parametrize("text, kept", [
    ("n >= 7 || n < 1", [0, 7, 8, 9]),
    ("n & 1 && !(n == 3 || n == 5)", [1, 7, 9]),
    ("n == 0 || n > 2 && n < 4", [0, 3]),
    ('comm ~ "pro?e[a-e]*" && n != 0 && n <= 2', [1, 2]),
    ("__probe_ip.function == triple && n > -1 && n < 1", [0]),
    ("0", range(10)),
])
def test_filters(probe, text, kept):
    tables = probe("count", "p:e triple n=$arg1:s32", "--filter", text)
    assert values(tables) == [("e", n) for n in kept] and counts(tables) == {"e": (10, 0)}


@only_aarch64
def test_triggers_enable_and_disable(probe):
    tables = probe("count", "p:gate triple n=$arg1:s32", "--disabled",
                   "--trigger", "enable_event:kprobes:e:1 if n >= 2",
                   "--trigger", "disable_event:kprobes:e if n == 5",
                   "p:e take +0($arg1):string", "--disabled")
    assert values(tables) == [("e", "even"), ("e", "odd"), ("e", "even")]


@only_aarch64
def test_traceon_and_traceoff_switch_instructions_too(qtrail, target, engine):
    program = target.build("probed.c")
    trace = qtrail.record(program, "count", engine=engine, flags=[
        "--paused", "-e", "p:e triple n=$arg1:s32", "--trigger", "traceon if n == 3 || n == 8",
        "--trigger", "traceoff if n == 5 || n == 9"])
    assert values(qtrail.json("probe", "-i", trace)) == [("e", n) for n in [3, 4, 5, 8, 9]]
    triple, take = program.address("triple"), program.address("take")
    stream = Trace(trace, triple, take, program.address("main"), program.address("exit")).stream
    assert stream.pcs == [triple, take] * 3
    qtrail("check", "-i", trace)


def test_stacktrace(target, probe):
    signed = ["-mbranch-protection=pac-ret"] if target.name == "aarch64" else []
    program = target.build("probed.c", "-fasynchronous-unwind-tables", *signed)
    tables = probe("recursion", "p:e triangle n=$arg1:s32", "--disabled", "--trigger",
                   "stacktrace:1 if n <= 2", program=program)
    ((_, frames),) = values(tables)
    assert frames[:5] == (["triangle"] * 4 + ["main"])[:2 if target.name == "sparc64" else 5]


@pytest.mark.targets("aarch64", "x86_64", "riscv64")
def test_stacktrace_by_frame_pointers(target, probe):
    program = target.build("probed.c", "-g0", "-O0", "-fno-asynchronous-unwind-tables",
                           "-fno-unwind-tables", "-fno-omit-frame-pointer")
    tables = probe("recursion", "p:e triangle n=$arg1:s32", "--disabled", "--trigger",
                   "stacktrace if n == 3", program=program)
    ((_, frames),) = values(tables)
    assert frames[:4] == ["triangle"] * 3 + ["main"]


@only_aarch64
def test_histograms(qtrail, target):
    trace = qtrail.record(target.build("probed.c"), "count", flags=[
        "-e", "p:e triple n=$arg1:u32 odd=$arg1:b1@0/8", "--disabled",
        "--trigger", "hist:keys=odd:vals=n:sort=n.descending if n > 0",
        "-e", "p:t take s=+0($arg1):string", "--trigger", "hist:key=s:sort=s"])
    assert ("# event histogram\n#\n# trigger info: hist:keys=odd:vals=hitcount,n:sort=n.descending:"
            "size=2048 if n > 0 [active]\n#\n\n"
            "{ odd:          1 } hitcount:          5  n:         25\n"
            "{ odd:          0 } hitcount:          4  n:         20\n"
            "\nTotals:\n    Hits: 9\n    Entries: 2\n    Dropped: 0\n"
            ) in qtrail("probe", "-i", trace).stdout
    assert [row["row"] for row in qtrail.json("probe", "-i", trace)["histograms"][2:]] == \
        [{"s": "even", "hitcount": 5}, {"s": "odd", "hitcount": 5}]


@only_aarch64
def test_a_full_histogram_counts_what_it_drops(probe):
    rows = probe("threads", "p:e triple n=$arg1", "--disabled", "--trigger",
                 "hist:keys=n:size=100")["histograms"]
    assert len(rows) == 128 and rows[0]["dropped"] == 6000 - 128


@only_aarch64
def test_events_are_stored_at_their_instruction(qtrail, target, engine):
    program = target.build("probed.c")
    triple = program.address("triple")
    trace = qtrail.record(program, "count", engine=engine, flags=[
        "-e", "p:inside triple+4 r=%x0:s32", "-e", "r:out triple r=$retval:s32"])
    lines = qtrail("execlog", "-i", trace).stdout.splitlines()
    found = [(line, lines[i + 1]) for i, line in enumerate(lines) if ": probe " in line]
    assert len(found) == 20
    for n in range(10):
        (inside, at), (out, back) = found[2 * n:][:2]
        assert inside == f"# cpu 0: probe inside: (triple+0x4/0x8) r={3 * n}"
        assert f"{triple + 4:#x}" in at
        offset = re.search(rf" out: \(main\+(\w+)/\w+ <- triple\) r={3 * n}$", out)[1]
        assert f"{program.address('main') + int(offset, 16):#x}" in back
    assert len(Trace(trace).stream.events(Kind.PROBE)) == 20
    qtrail("check", "-i", trace)
    qtrail("report", "-i", trace, "-o", "page.html")
    assert re.search(r'\["probes",0,"kprobes/\w+","[^"]+","\w+",10,0\]',
                     (qtrail.folder / "page.html").read_text())


def test_the_guests_text_stays_text(qtrail):
    trace = qtrail.record(TARGETS["aarch64"].build("probed.c"), "memory",
                          flags=["-e", "p:e take w=@words:string[3]"])
    expected = r'w={"one","t\x1b"\n\xff",(fault)}'
    assert qtrail("probe", "-i", trace).stdout.splitlines()[0].endswith(expected)
    (row,) = csv.DictReader(io.StringIO(qtrail("probe", "-i", trace, "--format", "csv").stdout))
    assert (row["event"], row["args"]) == ("e", expected)
    assert expected in qtrail("execlog", "-i", trace).stdout
