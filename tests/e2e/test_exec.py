"""An exec gives the guest what Linux would, or else what QEMU alone would."""

import os
import platform
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import TARGETS, Trace, contrib_plugin, run
from harness.process import bare_environment
from harness.targets import NAMED, Program

HOST = TARGETS[platform.machine()]
QUICK = ["x86_64", "mips"]
GUESTS = pytest.mark.parametrize("target", [
    pytest.param(TARGETS[name], id=name, marks=[pytest.mark.slow] * (name not in QUICK))
    for name in [*NAMED, "sparc64", "m68k"]])
AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user and root")


@pytest.fixture
def folder():
    """One that any user may enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


def install(target, folder):
    shutil.copy(target.build("execs.c", "-w").path, folder)
    shutil.copy(target.build("hello.c", "-Wl,--dynamic-linker=./loader", static=False).path,
                folder / "dynamic")
    return Program(folder / "execs", target)


def cases(output):
    return dict(case.split("\n", 1) for case in output.split("== ")[1:])


def on_linux(table, folder):
    found = cases(run(install(HOST, folder), table, cwd=folder).stdout)
    assert found
    return found


def traced(qtrail, target, engine, table, folder, flags=()):
    program = install(target, folder)
    path = qtrail.record(program, table, engine=engine, events="exec", flags=flags, cwd=folder)
    assert not re.search("(?m)^(?!qtrail|$)", qtrail.last.stderr)
    return cases(qtrail.last.stdout), Trace(path, program.address("turn"), listing=False)


def assert_all_traced(trace, expected):
    assert all("status 0" in case and "fails" not in case for case in expected.values())
    assert sum(trace.counts) == len(expected)
    assert not {"exec-untraced", "process-lost"} & set(trace.limits)


@GUESTS
def test_new_program_sees_what_linux_gives(qtrail, target, engine, folder):
    expected = on_linux("successes", folder)
    found, trace = traced(qtrail, target, engine, "successes", folder)
    assert found == expected
    assert_all_traced(trace, expected)


@GUESTS
@pytest.mark.parametrize("table", ["failures", "loaders"])
def test_exec_fails_as_on_linux(qtrail, target, engine, table, folder):
    expected = on_linux(table, folder)
    assert all(case.startswith("fails: E") for case in expected.values())
    # The result of an unpatched QEMU's call cannot be changed.
    if engine == "callback":
        expected = cases(install(target, folder).run(table, cwd=folder).stdout)
    found, trace = traced(qtrail, target, engine, table, folder)
    assert found == expected
    assert "exec-untraced" not in trace.limits


@AS_ROOT
@GUESTS
def test_confined_guest_is_still_traced(qtrail, target, engine, folder):
    expected = on_linux("confinements", folder)
    # These add shared memory and a second plugin to what the new QEMU must reach.
    flags = ["--control", qtrail.folder / "control", "--qemu-arg=-plugin",
             f"--qemu-arg={contrib_plugin('hotblocks')}"]
    found, trace = traced(qtrail, target, engine, "confinements", folder, flags)
    assert found == expected
    assert_all_traced(trace, expected)
    programs = {stream.program for stream in trace.streams}
    assert programs == {str(folder / "execs"), str(folder / "jail/execs")}


@AS_ROOT
@GUESTS
def test_untraceable_exec_goes_as_under_qemu(qtrail, target, engine, folder):
    expected = cases(install(target, folder).run("obstacles", cwd=folder).stdout)
    found, trace = traced(qtrail, target, engine, "obstacles", folder)
    assert found == expected
    listing = qtrail("info", "-i", trace.path).stdout
    for reason in "set-user-ID", "cannot be read", "threads", "descriptors":
        assert re.search(f"exec-untraced.*{reason}", listing)


@pytest.mark.targets("x86_64")
def test_only_the_users_variables_steer_qemu(qtrail, target, engine):
    qtrail.record(Program(Path("/bin/sh"), target), "-c",
                  "QEMU_UNAME=4.4.4 uname -r; env -i uname -r", engine=engine,
                  env=bare_environment() | {"QEMU_UNAME": "6.6.6"})
    assert qtrail.last.stdout == "6.6.6\n" * 2
