"""Definitions of probes, with Linux's names and messages. The tables are for x86-64."""

import re
import shutil

import pytest
from harness import TARGETS

X86 = TARGETS["x86_64"]

# A definition, how it is listed, and its one event. {main} is the return address.
VALID = [
    ("p f", "p:kprobes/p_f_0 f", "p_f_0: (f+0x0/0x9)"),
    ("r16 f $retval", "r16:kprobes/r_f_0 f arg1=$retval",
     "r_f_0: ({main} <- f) arg1=0xfffffffffffffffb"),
    ("p:io/done f%return rc=$retval:s32", "r:io/done f rc=$retval:s32",
     "done: ({main} <- f) rc=-5"),
    ("p:my-io/ f+0x8", "p:my-io/p_f_8 f+8", "p_f_8: (f+0x8/0x9)"),
    ("p:io.rd ext4:f", "p:io/rd ext4:f", "rd: (f+0x0/0x9)"),
    ("r:out f n=$arg3:u64", "r:kprobes/out f n=$arg3:u64", "out: ({main} <- f) n=90"),
    ("p f s=+0(+16($arg1)):ustring", "p:kprobes/p_f_0 f s=+0(+16($arg1)):ustring",
     'p_f_0: (f+0x0/0x9) s="deep"'),
    ("p f av=+0(%si):string[3]", "p:kprobes/p_f_0 f av=+0(%si):string[3]",
     'p_f_0: (f+0x0/0x9) av={"a","b","c"}'),
    ("p f b=-8(%bp):x8[64]", "p:kprobes/p_f_0 f b=-8(%bp):x8[64]", "p_f_0: (f+0x0/0x9) b={bytes}"),
    ("p f m=+4(%di):b3@5/8", "p:kprobes/p_f_0 f m=+4(%di):b3@5/8", "p_f_0: (f+0x0/0x9) m=5"),
    ("p f ra=$stack0:symbol c=%dx:char", "p:kprobes/p_f_0 f ra=$stack0:symbol c=%dx:char",
     "p_f_0: (f+0x0/0x9) ra={main} c='Z'"),
    (r'p f j=@jiffies+4:u32 k=\-1:s8 t=\"hi"',
     r'p:kprobes/p_f_0 f j=@jiffies+4:u32 k=\-1:s8 t=\"hi"',
     'p_f_0: (f+0x0/0x9) j=77 k=-1 t="hi"'),
]

# The caret is not part of the definition.
INVALID = [
    ("r^0 f", "Invalid maxactive number"),
    ("r^4097 f", "Maxactive is too big"),
    ("p^8 f", "Maxactive is only for function exit"),
    ("p:^ f", "Event name is not specified"),
    ("p:^/e f", "Group name is not specified"),
    ("p:^2nd f", "Event name must follow the same rules as C identifiers"),
    ("p ^f-4", "Invalid probed address or symbol"),
    ("r ^f+8", "Retprobe address must be an function entry"),
    ("p f^%ret", "Invalid probed address suffix"),
    ("p f v=^$retval", "$retval is not available on probe"),
    ("p f v=^$arg0", "Invalid argument number"),
    ("p f+8 v=^$arg1", "$arg* can be used only on function entry or exit"),
    ("p f s=%di:^string", "String accepts only memory argument"),
    ("p f a=%di:^u8[4]", "String accepts only memory argument"),
    ("p f a=+0(%di):u8[^65]", "Array number is too big"),
    ("p f a=+0(%di):u8[^0]", "Invalid array size"),
    ("p f v=%di:^u24", "Unknown type is specified"),
    ("p f v=%di:^b4@6/8", "Invalid bitfield"),
    ("p f c=$comm:^u64", "$comm and immediate-string only accepts string type"),
    ("p f v=^+8%di", "Dereference needs a brace"),
    ("p f v=+8(%di^", "Dereference brace is not closed"),
    ("p f v=^+(%di)", "Invalid dereference offset"),
    ("p f v=^@+64", "File offset is not available with kprobe"),
    ("p /bin/sh:64 v=^@env", "Symbol is not available with uprobe"),
    ("p f a=%di ^a=%si", "This argument name is already used"),
    ("p f v=^", "No argument expression"),
    ("p f v=^%x0", "Invalid register name"),
    ("p ^/absent/file:64", "Failed to find the given file"),
    ("p /bin/sh:^x", "Invalid uprobe offset"),
    ("p ^f+1", "Probe point is not an instruction boundary"),
]


@pytest.fixture
def probe(qtrail):
    """Runs a program called ext4 with some options, and gives the result."""
    program = shutil.copy(X86.build("probe_table.c").path, qtrail.folder / "ext4")
    X86.qemu()
    return lambda *options, **how: qtrail("probe", "-o", "-", *options, "--", program, **how)


def events(result):
    return re.findall(r"^ +ext4-\d+ +\[000\] +\d+\.\d{6}: (.*)$", result.stdout, re.M)


@pytest.mark.parametrize("definition, listed, event", VALID)
def test_valid(probe, definition, listed, event):
    pattern = re.escape(event).replace(r"\{main\}", r"main\+0x\w+/0x\w+")
    pattern = pattern.replace(r"\{bytes\}", r"\{(0x\w\w?,){63}0x\w\w?\}")
    result = probe("-e", definition)
    (line,) = events(result)
    assert re.fullmatch(pattern, line) and result.stderr == ""
    assert f" {listed} # " in result.stdout


@pytest.mark.parametrize("marked, message", INVALID)
def test_invalid(probe, marked, message):
    definition = marked.replace("^", "")
    result = probe("-e", definition, status=125)
    origin = "uprobe" if " /" in definition else "kprobe"
    assert [line.removeprefix("qtrail: ") for line in result.stderr.splitlines()] == [
        f"trace_{origin}: error: {message}", f"  Command: {definition}",
        " " * (11 + marked.index("^")) + "^"]
    assert result.stdout == ""


def test_a_bare_address(probe):
    address = X86.build("probe_table.c").address("f")
    result = probe("-e", "p:raw 0xffffffff81000100", "-e", f"p {address:#x} $arg3:char")
    assert events(result) == [f"p_{address:#x}: (f+0x0/0x9) arg1='Z'"]
    assert "'p:raw 0xffffffff81000100' was never set" in result.stderr


def test_a_file_and_an_offset(qtrail):
    library = X86.build("library.c", "-shared", "-DNAME=inflate")
    root = qtrail.folder / "root"
    (root / "lib").mkdir(parents=True)
    path = shutil.copy(library.path, root / "lib/libz.so.1")
    offset = library.address("inflate")
    assert library.read(offset, 4) == path.read_bytes()[offset:][:4]
    tables = qtrail.live("probe", X86.build("loader.c", static=False), path, "inflate", flags=[
        "-L", root, "-e", f"r /lib/libz.so.1:{offset:#x} g=@+0x40 $retval:s32"])
    (event,) = tables["events"]
    assert event["event"] == f"p_libz_{offset:#x}"
    word = int.from_bytes(path.read_bytes()[0x40:0x48], "little")
    assert event["args"] == {"g": hex(word), "arg2": 2}
    assert event["place"] == f"{event['pc']} <- {int(qtrail.last.stdout):#x}"
    assert tables["profile"][0]["definition"].startswith(
        f"r:uprobes/p_libz_{offset:#x} /lib/libz.so.1:{offset:#018x} g=@+0x40")


def test_removing_and_appending(probe):
    result = probe("-e", "p:io/a f", "-e", "p:io/b main", "-e", "p:kept f", "-e", "p:kept f+8",
                   "-e", "-:io/")
    assert events(result) == ["kept: (f+0x0/0x9)", "kept: (f+0x8/0x9)"]
    for second, message in [("-:io/", "no such probe"),
                            ("r:a f", "Probe type is different from existing probe"),
                            ("p:a main %di", "Argument type or name is different"),
                            ("p:a f", "There is already the exact same probe event")]:
        assert message in probe("-e", "p:a f", "-e", second, status=125).stderr


def test_an_untidy_file_reads_as_a_clean_one(probe, qtrail):
    path = qtrail.folder / "probes"
    path.write_bytes(b"\xef\xbb\xbfp:a\tf  c=%dx:char\r\n\r\n"
                     b"# a comment\r\n  p:b f+8 # too\r\np:c f")
    assert events(probe("-f", path)) == ["a: (f+0x0/0x9) c='Z'", "c: (f+0x0/0x9)", "b: (f+0x8/0x9)"]
    path.write_text("p f\n\np f v=%di:u24\n")
    assert f"{path}:3: trace_kprobe: error: Unknown type" in probe("-f", path, status=125).stderr
    assert "absent" in probe("-f", "absent", status=125).stderr
    assert "nothing to probe" in probe(status=125).stderr


def test_the_boot_form_skips_a_bad_definition(probe):
    result = probe("--boot", "kprobe_event=p:a,f,x=%dx;p:bad,f,$retval;p:b,f+8,%ax:s8")
    assert events(result) == ["a: (f+0x0/0x9) x=0x5a", "b: (f+0x8/0x9) arg1=-5"]
    assert "$retval is not available on probe" in result.stderr


def test_the_format_is_linuxs(probe):
    assert ("name: op\nID: 1\nformat:\n"
            "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
            "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
            "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
            "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
            "\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n"
            "\tfield:s32 fd;\toffset:16;\tsize:4;\tsigned:1;\n"
            "\tfield:__data_loc char[] s;\toffset:20;\tsize:4;\tsigned:1;\n\n"
            'print fmt: "(%lx) fd=%d s=\\"%s\\"", REC->__probe_ip, REC->fd, __get_str(s)\n'
            ) in probe("--formats", "-e", "p:op f fd=%di:s32 s=+0(%si):string").stdout


@pytest.mark.parametrize("option, text, message", [
    ("--filter", "size > 1", "parse_error: Field not found"),
    ("--filter", "n ~ 1", "parse_error: Illegal operation for field type"),
    ("--filter", 's == "a', "parse_error: Missing matching quote"),
    ("--filter", "s == a", "parse_error: Invalid value (did you forget quotes)?"),
    ("--trigger", "snapshot", "trigger: error:"),
    ("--trigger", "hist:keys=size", "trigger: error:"),
    ("--trigger", "enable_event:kprobes:absent", "no such event"),
])
def test_bad_filters_and_triggers(probe, option, text, message):
    result = probe("-e", "p f n=%dx s=+0(%di):string", option, text, status=125)
    assert message in result.stderr and result.stdout == ""
    assert "must follow the probe" in probe(option, text, status=125).stderr
