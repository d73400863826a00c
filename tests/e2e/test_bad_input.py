"""Each failure to start, write or read gets a message that names its cause."""

import re
import resource
import signal
import time

import pytest
from harness import Trace
from harness.process import spawn
from harness.targets import Program

pytestmark = pytest.mark.targets("aarch64")
OWN_FAILURE = 125


def refused(qtrail, *args, saying, status=OWN_FAILURE):
    result = qtrail(*args, status=status, timeout=30)
    assert not result.stdout
    for pattern in saying:
        assert re.search(str(pattern), result.stderr), result.stderr


def executable(path, content):
    path.write_bytes(content)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("tool", ["record", "stat"])
@pytest.mark.parametrize("name", ["./absent", "absent"])
def test_missing_program(qtrail, tool, name):
    refused(qtrail, tool, "--", name, saying=["absent", "(?i)no such|not found|cannot find"])


@pytest.mark.parametrize("content, cause", [
    (b"#!/bin/sh\necho hello\n", "script"), (b"some words\n", "ELF"), (b"", "ELF|empty"),
    (b"\x7fELF\x02\x01", "ELF")], ids=["script", "text", "empty", "cut-off"])
def test_file_that_is_no_program(qtrail, tmp_path, content, cause):
    path = executable(tmp_path / "candidate", content)
    refused(qtrail, "record", "--", path, saying=["candidate", cause])


def test_folder_as_program(qtrail, tmp_path):
    refused(qtrail, "record", "--", tmp_path, saying=["(?i)directory|folder"])


def test_unknown_architecture(qtrail, target, tmp_path):
    elf = bytearray(target.build("hello.c").path.read_bytes())
    elf[18:20] = (0x7777).to_bytes(2, "little")
    refused(qtrail, "record", "--", executable(tmp_path / "alien", elf),
            saying=["architecture|machine", "7777|30583"])


def test_missing_loader(qtrail, target, engine):
    program = target.build("hello.c", "-Wl,--dynamic-linker=/lib/absent-loader.so", static=False)
    refused(qtrail, "record", *qtrail.capture(Program(program.path, target), engine=engine),
            saying=["/lib/absent-loader.so", "-L"])


def test_qemu_without_plugins(qtrail, target, tmp_path):
    """It answers as one built with --disable-plugins does, Debian's qemu-user for one."""
    qemu = executable(tmp_path / "qemu-aarch64", f"""#!/bin/bash
        case " $* " in
        *" -plugin "*) echo "qemu: unknown option 'plugin'" >&2; exit 1 ;;
        esac
        {target.qemu(stock=True)} "$@" | grep -v plugin
        """.encode())
    refused(qtrail, "record", "--qemu", qemu, "--", target.build("hello.c"),
            saying=["qtrail: .*plugin"])


def test_missing_qemu(qtrail, target):
    refused(qtrail, "record", "--qemu", "./absent", "--", target.build("hello.c"),
            saying=["absent", "(?i)no such|not found|cannot find"])


def test_inline_engine_on_stock_qemu(qtrail, target):
    refused(qtrail, "record", "--engine", "inline", "--qemu", target.qemu(stock=True), "--",
            target.build("hello.c"), saying=["inline", "callback"])


def test_output_in_a_missing_folder(qtrail, target):
    refused(qtrail, "record", "-o", "absent/trace", *qtrail.capture(target.build("hello.c")),
            saying=["absent/trace", "No such"])


def test_full_disk_at_once(qtrail, target):
    """By way of a descriptor, so that the device itself cannot be renamed to FILE.old."""
    with open("/dev/full", "w") as full:
        result = qtrail("record", "-o", f"/proc/self/fd/{full.fileno()}",
                        *qtrail.capture(target.build("hello.c")), pass_fds=[full.fileno()],
                        status=OWN_FAILURE)
    assert "No space left" in result.stderr


def test_what_was_written_before_a_failure_stays_readable(qtrail, target, tmp_path):
    """The limit goes on once the guest runs, as it would also apply to the shared memory."""
    program = target.build("workout.c")
    path = tmp_path / "cut.data"
    with spawn(qtrail.path, "record", "-o", path, *qtrail.capture(program, 1_000_000),
               preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN)) as process:
        while not path.exists() or path.stat().st_size < 1 << 20:
            assert process.poll() is None
            time.sleep(0.02)
        size = path.stat().st_size + 100_000
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))
        assert process.wait(60) == OWN_FAILURE
        assert "File too large" in process.stderr.read()
    assert re.search("(?i)cut|incomplete|truncated", qtrail("stat", "-i", path).stderr)
    trace = Trace(path)
    assert not trace.complete and trace.stream.retired > 100_000


@pytest.mark.parametrize("tool", ["info", "stat", "execlog"])
@pytest.mark.parametrize("content", [b"", b"some words\n" * 100, b"\x7fELF" + bytes(4096)],
                         ids=["empty", "text", "elf"])
def test_file_that_is_no_trace(qtrail, tmp_path, tool, content):
    (tmp_path / "candidate").write_bytes(content)
    refused(qtrail, tool, "-i", "candidate", saying=["candidate", "not a .*trace|empty"], status=2)


def test_missing_trace(qtrail):
    refused(qtrail, "stat", saying=["qtrail.data", "(?i)no such"], status=2)
