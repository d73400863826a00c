"""Whole machines under a debugger, the monitor, ctl and listen; and set-ups that are refused."""

import collections
import os
import re
import socket
import time

import pytest
from harness.machines import ICOUNT
from harness.process import run, spawn
from harness.trace import Kind
from test_system import AARCH64, TEXT, read, record, uart_writes

DEBUGGED = ["-S", "-gdb", "unix:gdb,server=on,wait=off"]


@pytest.mark.parametrize("options, remedy", [
    (["-enable-kvm"], "-accel tcg"), (["--accel", "kvm"], "-accel tcg"),
    (["-machine", "accel=kvm:tcg"], "-accel tcg"), (["-daemonize"], "qtrail listen")])
def test_what_no_engine_can_trace_is_refused(qtrail, options, remedy):
    record(qtrail, AARCH64, *options, status=125)
    assert remedy in qtrail.last.stderr and not (qtrail.folder / "qtrail.data").exists()


@pytest.mark.parametrize("options", [ICOUNT, ["-accel", "tcg,thread=single"]])
def test_cpus_that_share_a_thread_are_refused_on_unpatched_qemu(qtrail, options):
    record(qtrail, AARCH64, "-smp", "2", *options, engine="callback", status=125)
    assert "thread=multi" in qtrail.last.stderr and not qtrail.last.stdout


def connect(path):
    """To a socket that QEMU is about to make."""
    while True:
        client = socket.socket(socket.AF_UNIX)
        if not client.connect_ex(os.path.relpath(path)):
            return client
        client.close()
        time.sleep(0.02)


def ask(gdb, *requests):
    """In gdb's remote protocol. Gives the last reply."""
    for request in requests:
        gdb.sendall(f"${request}#{sum(request.encode()) % 256:02x}".encode())
        reply = b""
        while not re.search(b"#..$", reply):
            reply += gdb.recv(4096)
        gdb.sendall(b"+")
    return reply


def step(gdb):
    """QEMU ends a step before it has begun if the timer fires just then."""
    pc = ask(gdb, "p20")
    assert re.search(rb"\$\w{16}#", pc)
    while ask(gdb, "s", "p20") == pc:
        pass


def test_watchpoints_double_nothing_and_a_reset_shows(qtrail, engine, monkeypatch):
    """put stores to cell twice. After 20 calls, the monitor resets the machine for 20 more."""
    monkeypatch.chdir(qtrail.folder)
    program = AARCH64.build()
    watch, tour = f"2,{program.address('cell'):x},4", program.address("tour")
    command = AARCH64.command(program, *DEBUGGED, engine=engine, reboot=True)
    with spawn(qtrail.path, "record", "--", *command) as tracer, connect("gdb") as gdb:
        for reset in True, False:
            for _ in range(2 * 20):
                assert b"watch:" in ask(gdb, f"Z{watch}", "c")
                ask(gdb, f"z{watch}")
                step(gdb)
            step(gdb)  # its return
            if reset:
                ask(gdb, "qRcmd," + b"system_reset".hex())
        gdb.sendall(b"$k#6b")
        assert tracer.communicate()[0] == TEXT[:20] * 2
    stream = read(qtrail, program.symbols["put"], tour).stream
    assert set(collections.Counter(pc for pc in stream.pcs if pc != tour).values()) == {40}
    assert stream.pcs.count(tour) == 2 and len(stream.events(Kind.RESET)) == 1
    assert uart_writes(qtrail, AARCH64) == 40
    qtrail("check")


def test_gdb_the_monitor_and_ctl(qtrail, engine, monkeypatch):
    """Tracing is on from the 11th call of put to the 31st, where a debugger stops the machine."""
    monkeypatch.chdir(qtrail.folder)
    program = AARCH64.build()
    put = program.address("put")
    command = AARCH64.command(program, *DEBUGGED, "-monitor", "unix:monitor,server=on,wait=off",
                              engine=engine)
    with spawn(qtrail.path, "record", "--paused", "--", *command) as tracer, connect("gdb") as gdb:
        def run_to_put(times):
            for _ in range(times):
                step(gdb)
                ask(gdb, f"Z0,{put:x},4", "c", f"z0,{put:x},4")

        run_to_put(11)
        qtrail("ctl", "on")
        run_to_put(20)
        qtrail("ctl", "off")
        with connect("monitor") as monitor:
            monitor.sendall(b"cont\n")
            assert tracer.communicate()[0][:100] == TEXT and tracer.returncode == 0
    log = qtrail.json("hwprofile", "--log", "--match", "pl011")["log"]
    assert len(log) == 20 and read(qtrail, put).stream.pcs == [put] * 20
    qtrail("check")


def test_listen(qtrail):
    command = AARCH64.command(AARCH64.build(), engine="callback")
    with spawn(qtrail.path, "listen", "socket", cwd=qtrail.folder) as listener:
        run(*command, "-plugin", listener.stdout.readline().strip(), cwd=qtrail.folder)
        assert listener.wait() == 0
    assert uart_writes(qtrail, AARCH64) == 108
