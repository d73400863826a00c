"""Debian's arm64 kernel and U-Boot on QEMU's virt machine."""

import re
import subprocess

import pytest
from harness.machines import CONSOLE, debian, system_qemu
from harness.process import spawn

pytestmark = pytest.mark.slow
UART_DATA = "0x9000000"


def virt(engine, *options):
    return [system_qemu("aarch64", engine), "-M", "virt", "-cpu", "cortex-a53", "-m", "512M",
            *CONSOLE, "-no-reboot", *options]


def linux(engine, script, *options):
    folder = debian("linux")
    return virt(engine, "-kernel", folder / "Image", "-initrd", folder / "initrd.cpio",
                "-append", f"panic=-1 -- {script}", *options)


def uart_writes(qtrail):
    registers = qtrail.json("hwprofile", "--pattern")["registers"]
    return sum(row["writes"] for row in registers if row["address"] == UART_DATA)


def address_of(symbol, listing):
    return int(re.search(rf"^(\w+) T {symbol}\b", listing, re.MULTILINE)[1], 16)


@pytest.mark.timeout(600)
def test_linux_from_reset_to_power_off(qtrail, engine):
    """The kernel moves itself, and the guest says where to."""
    command = linux(engine, "grep -w _stext /proc/kallsyms", "-smp", "2")
    with (qtrail.folder / "console").open("wb") as console:
        qtrail("record", "--engine", engine, "--", *command, stdout=console, timeout=400)
    printed = (qtrail.folder / "console").read_bytes()
    assert b"Brought up 1 node, 2 CPUs" in printed and b"reboot: Power down" in printed
    assert uart_writes(qtrail) == len(printed)
    qtrail("check")

    listing = debian("linux") / "System.map"
    slide = address_of("_stext", printed.decode()) - address_of("_stext", listing.read_text())
    assert slide
    blocks = qtrail.json("hotblocks", "--symbols", f"{listing}@{slide:+#x}")["blocks"]
    entries = {block["symbol"]: block["executions"] for block in blocks}
    once = ["start_kernel", "secondary_start_kernel", "kernel_init", "kernel_power_off"]
    assert [entries[name] for name in once] == [1] * len(once)

    stat = qtrail.json("stat")
    assert [row["cpu"] for row in stat["streams"]] == [0, 1]
    assert {row["privilege"] for row in stat["privileges"]} == {0, 1}
    assert {"irq", "svc", "data-abort"} <= {row["cause"] for row in stat["exceptions"]}


def test_u_boot_to_its_prompt(qtrail, engine):
    folder = debian("u-boot")
    command = virt(engine, "-bios", folder / "u-boot.bin")
    with spawn(qtrail.path, "record", "--engine", engine, "--symbols", folder / "u-boot.elf", "--",
               *command, cwd=qtrail.folder, stdin=subprocess.PIPE, encoding=None, errors=None,
               bufsize=0) as tracer:
        printed = b""
        for awaited, typed in (b"stop autoboot", b" "), (b"=> ", b"poweroff\n"):
            while not printed.endswith(awaited):
                printed += (byte := tracer.stdout.read(1))
                assert byte, printed
            tracer.stdin.write(typed)
        printed += tracer.stdout.read()
        assert tracer.wait() == 0
    assert uart_writes(qtrail) == len(printed)
    qtrail("check")
    assert "board_init_f" in {block["symbol"] for block in qtrail.json("hotblocks")["blocks"]}
