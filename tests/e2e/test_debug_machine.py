"""`qtrail debug` shows a whole machine as QEMU's own stub does, backwards too, with its tasks."""

import re
import time

import pytest
from harness import BUILD, run
from harness.machines import ICOUNT, MACHINES, system_qemu
from harness.process import spawn
from harness.qemu import qemu
from harness.remote import remote
from test_debug import GDB, SUMS, gdb, lldb, numbers, script_of, values
from test_linux import command as linux_command
from test_linux import make_initramfs
from test_machine_replay import AARCH64, assemble, record, record_virtio
from test_machine_time import on
from test_who_runs import KERNELS, OWN_NAMES, firmware

SLOW = pytest.mark.slow


def tour(qtrail, machine):
    program = machine.build()
    flags = ["--symbols", program.path] if machine.name == "x86_64" else []
    return program, record(qtrail, machine.command(program, *ICOUNT), *flags, status=None)


def stacks(text):
    """The functions of each thread of a `thread apply all bt`, by its name."""
    parts = re.split(r'^Thread \d+ \(Thread [\d.]+ "(.*?)".*\n', text, flags=re.M)
    return {name: re.findall(r"^#\d+ +(?:0x\w+ in )?([\w.]+) \(", frames, re.M)
            for name, frames in zip(parts[1::2], parts[2::2])}


@on("aarch64", "cortex-m", "riscv64")
def test_forward_is_as_on_the_stub(qtrail, machine):
    program = machine.build(main="stepped.c")
    trace = record(qtrail, machine.command(program), status=None)
    script = script_of(qtrail, """set backtrace limit 2; break add if number == 3; continue; step
        finish; next; print total; delete; watch total; continue; info registers; delete
        rwatch total; continue; delete; tbreak call; continue; stepi; stepi; x/2i $pc
        tbreak undefined; continue; stepi; print $pc; tbreak add; continue; print square(12)
        print total""")
    place = qtrail.folder / "stub"
    words = machine.command(program, "-S", "-gdb", f"unix:{place},server=on,wait=off")

    def session(server):
        """Without the registers of the system, of which some count time."""
        text = run(*GDB, "-ex", "set osabi none", program, "-ex", f"target remote {server}", "-x",
                   script, timeout=60).stdout
        return re.sub(r"^(?![xrast]\d|sp |pc |lr |ra )\w+ +0x.*\n|^\[Inferior.*\n", "", text,
                      flags=re.M)

    with spawn(qemu(f"system-{machine.qemu}"), *words[1:]) as stub:
        while not place.exists():
            assert stub.poll() is None
            time.sleep(0.01)
        expected = session(place)
    assert session(f"| {BUILD}/qtrail debug --stdio -i {trace}") == expected
    assert {"14", "144", "385"} <= set(values(expected)) and "New value = 30" in expected


@on("aarch64", "cortex-m", "riscv64", "x86_64")
def test_each_state_is_the_same_backwards(qtrail, machine):
    """They go through calls, faults and the handlers of interrupts, to the end."""
    program, trace = tour(qtrail, machine)
    data = f"m{program.address('ticks'):x},4"
    handler = f"0,{program.address('on_tick') & ~1:x},4"

    def state():
        return stub("g"), stub(data)

    with remote(trace, "--at", "put#97") as stub:
        first, states = stub.position(), {}
        stub("Z" + handler)
        while "replaylog:end" not in (reply := stub("s")):
            assert reply.startswith("T05"), stub.said
            states[stub.monitor("when")] = state()
        assert len({ticks for _, ticks in states.values()}) > 4 and len(states) > 200
        compared = 0
        while stub.position() > first:
            assert stub("bs").startswith("T05"), stub.said
            if (when := stub.monitor("when")) in states:
                assert state() == states[when]
                compared += 1
        assert compared > 0.8 * len(states)
        for when in [when for when in states if "about" not in when][::25]:
            stub.monitor("goto " + re.search(r"0:\d+", when)[0])
            assert state() == states[stub.monitor("when")]
        stub("z" + handler)
        assert "replaylog:begin" in stub("bc") and stub.position() == 0


@on("aarch64", "cortex-m")
def test_positions_are_those_of_history(qtrail, machine):
    _, trace = tour(qtrail, machine)
    for place in "1500", "put#7", "on_tick#3":
        tables = qtrail.json("history", "--at", place)
        (moment,) = tables["moment"]
        registers = {row["register"]: row["value"] for row in tables["registers"]}
        first = "x0" if "x0" in registers else "r0"
        text = gdb(qtrail, trace, f"print/x $pc; print/x $sp; print/x ${first}", "--at", place)
        assert f"At 0:{moment['position']}" in text
        assert [int(value, 16) for value in values(text)] == \
            [int(value, 16) for value in (moment["pc"], registers["sp"], registers[first])]


def test_a_step_passes_an_interrupt_unless_that_has_a_breakpoint(qtrail):
    _, trace = tour(qtrail, AARCH64)
    look = "print $pc; print ticks;"
    text = gdb(qtrail, trace, f"""{look} stepi; reverse-stepi; {look} monitor goto exception:irq#2
        break on_tick; stepi; {look} reverse-stepi; {look}""", "--at", "exception:irq#2")
    pc, ticks, *rest = values(text)
    assert ticks == "1" and rest[:2] == [pc, "2"] and "<on_tick>" in rest[2], text
    assert rest[3:] == ["1", pc, "1"]


@on("aarch64", "cortex-m", "riscv64", "x86_64")
def test_watchpoints_strike_where_history_says(qtrail, machine):
    """On a Cortex-M and x86, exceptions write to the stack too."""
    program, trace = tour(qtrail, machine)
    tables = qtrail.json("history", "--at", "on_tick#1")
    stack = next(row for row in tables["registers"] if row["register"] in ("sp", "rsp"))["value"]
    after = machine.name == "x86_64"
    for address in program.address("ticks"), int(stack, 16):
        rows = qtrail.json("history", "--at", "in_other_space", "--accesses", f"{address:#x}/4",
                           "--limit", "0").get("accesses", [])
        rows = [row for row in rows[::-1] if row["kind"] != "load"]
        point = f"2,{address:x},4"
        with remote(trace, "--at", "in_other_space") as stub:
            for move, step in ("bc", "bs"), ("c", "s"):
                found = []
                while stub("Z" + point) and "watch" in stub(move):
                    found.append(stub.position())
                    if not after:
                        stub("z" + point), stub(step)
                found = found[::-1] if move == "c" else found
                assert len(found) == len(rows)
                assert all(abs(seen - row["position"]) <= 1 for seen, row in zip(found, rows))
        assert len(rows) > 5 or address != program.address("ticks")


@on("aarch64", "cortex-m")
def test_it_goes_through_resets_to_the_end_of_a_cut_recording(qtrail, machine):
    command = machine.command(machine.build(main="stepped.c"), reboot=True)
    trace = record(qtrail, command, "--max-insns", "3000", status=None)
    text = gdb(qtrail, trace, "monitor end; monitor goto tour#3; print total; break add;"
               "reverse-continue; print number; delete; continue; monitor when")
    assert numbers(text)[1] == 0 and numbers(text)[0] in (0, 2 * 385), text
    last = qtrail.json("stat")["totals"][0]["instructions"] - 1
    assert text.count(f"At 0:{last}.") == 2, text


@on("aarch64", "cortex-m")
def test_lldb_watches_and_jumps(qtrail, machine):
    program = machine.build(main="stepped.c")
    trace = record(qtrail, machine.command(program), status=None)
    text = lldb(program, trace, """b add; c; c; c; breakpoint delete 1
        watchpoint set variable total; c; c; target variable total
        process plugin packet monitor backward; c; c; target variable total
        process plugin packet monitor goto add#8; stepi; target variable total
        watchpoint delete 1; c""")
    assert re.findall(r"\) total = (\d+)", text) == [str(SUMS[n]) for n in (4, 2, 7)], text
    assert "the recording begins here" in text


def test_a_disk_and_its_dma_go_back_too(qtrail):
    """The guest reads a sector, changes its first byte, and writes it back."""
    trace = record_virtio(qtrail, AARCH64)
    (write,) = qtrail.json("history", "--wrote", "sector+1/511")["writes"]
    look = "print (int)sector[0];"
    text = gdb(qtrail, trace, f"""monitor end; {look} watch sector[1]; reverse-continue
        monitor when; {look} delete; monitor start; watch sector[0]; continue; {look}
        continue; {look} delete; print (int)reply[16]; watch reply[16]; continue
        print (int)reply[16]""")
    assert numbers(text) == [ord("!"), 0, ord("s"), ord("!"), 0, 0x52], text
    assert f"At 0:{write['position'] - 1}." in text or f"At 0:{write['position']}." in text
    assert (qtrail.folder / "disk.img").read_bytes()[512:513] == b"s"


def test_changes_are_made_in_a_copy(qtrail):
    _, trace = tour(qtrail, AARCH64)
    text = gdb(qtrail, trace, """set var cell = 7; print cell; call in_other_space(); print cell
        print twin(4); monitor when; stepi; print cell; monitor goto put#4; print byte
        print *(int *)0x9000fe0""", "--at", "put#3")
    assert numbers(text) == [7, 1, 5, 0, ord("d"), 0x11] and "in a changed copy" in text, text


@pytest.mark.parametrize("board, kernel", [
    ("cortex-m", "freertos"), ("cortex-m", "zephyr"), ("cortex-m", "zephyr-inline"),
    pytest.param("riscv64", "freertos", marks=SLOW), pytest.param("riscv64", "zephyr", marks=SLOW)])
def test_tasks_are_threads(qtrail, board, kernel):
    program = firmware(board, *KERNELS[kernel][0])
    trace = record(qtrail, MACHINES[board].command(program, *ICOUNT))
    # Without a timer, the first two run to their ends before the others begin.
    inside = f"break crunch; ignore 1 {55 if kernel == 'zephyr-inline' else 9}; continue; delete;"
    own = "thread apply all -ascending -q frame apply all -q -s print self;"
    text = gdb(qtrail, trace, f"{inside} thread apply all bt; {own}")
    found = stacks(text)
    assert list(found)[::-1] == OWN_NAMES, text
    assert all({"task_entry", "z_thread_entry"} & set(frames) for frames in found.values()), text
    assert numbers(text) == [0, 1, 2, 3], text
    if kernel != "zephyr-inline":
        assert found["deep"].count("descend") == 7, text
    rows = qtrail.json("tasks", "--log", "--limit", "0")["switches"]
    position = [row for row in rows if row["task"] == "<polite>"][3]["position"]
    assert re.search(rf'^\* .*"<polite>" \(task 3, running at {position}\)',
                     gdb(qtrail, trace, "info threads", "--at", str(position)), re.M)


def test_tasks_are_the_same_in_checkpoints_that_were_made_while_it_opened(qtrail):
    """They lie at multiples of 4M moments, where each task but one was set aside earlier."""
    program = firmware("cortex-m", "-DCRASH", "-DTURNS=50000")
    trace = record(qtrail, MACHINES["cortex-m"].command(program, "-icount", "shift=0,sleep=off"))
    look = "".join(f"monitor goto {4 * n}M; thread apply all -q print $sp + $r0;"
                   "thread apply all -ascending -q frame apply all -q -s print self;"
                   for n in range(1, 5))
    seen = values(gdb(qtrail, trace, look))
    assert seen == values(gdb(qtrail, trace, look, "--at=0")) and seen[-4:] == list("0123")


@pytest.mark.parametrize("rounds", [10, 100])
def test_checkpoints_keep_their_budget_at_any_length(qtrail, rounds):
    """Each holds at least the 4 MiB that every round writes anew."""
    program = AARCH64.build(f"-DROUNDS={rounds}", main="fills.c")
    trace = record(qtrail, AARCH64.command(program), status=None)
    with remote(trace, "--at", "done", "--checkpoint-memory=30M") as stub:
        count, size = map(int, re.findall(r"\d+", stub.monitor("checkpoints"))[:2])
        assert 2 <= count <= 30 // 4 + 3 and size <= 30
        word = f"{program.address('rounds'):x},4"
        assert stub(f"m{word}") == f"{rounds:02x}000000"
        stub.monitor(f"goto {stub.position() // 2}")
        assert int(stub(f"m{word}")[:2], 16) in (rounds // 2 - 1, rounds // 2)


def test_it_opens_at_a_fault(qtrail):
    machine = MACHINES["cortex-m"]
    trace = record(qtrail, machine.command(firmware("cortex-m", "-DCRASH"), *ICOUNT))
    (crash,) = qtrail.json("history")["crash"]
    cfsr = "print *(int *)0xe000ed28;"
    text = gdb(qtrail, trace, f"""print (long)$pc; {cfsr} stepi; {cfsr} bt; watch done
        reverse-continue; print done; print $_thread; reverse-continue; print done""")
    assert f"At 0:{crash['position']}, about to get HardFault" in text
    assert numbers(text)[:4] == [int(crash["pc"], 16), 0, 0x8200, 3] and numbers(text)[-1] == 2
    assert re.search(r"on_fault.*\n.*signal handler called.*\n.* finish", text)


def test_a_raw_image_opens_at_the_exception_that_ends_it(qtrail):
    """Its symbols are a listing, so its backtrace comes from the trace."""
    assemble(qtrail, "aarch64-linux-gnu", """
        start: adr x0, vectors; msr vbar_el1, x0; ldr x0, =0x40100000; mov sp, x0; bl outer
        outer: nop; stp x29, x30, [sp, -32]!; bl inner
        inner: nop; sub sp, sp, 48; str x30, [sp, 16]; mov x30, 5; udf 0
        .balign 0x800; vectors: .skip 0x200; ldr w0, =0x84000008; hvc 0; b .\n""")
    (qtrail.folder / "names").write_text(run("llvm-nm-19", "-n", qtrail.folder / "code.o").stdout)
    trace = record(qtrail, [system_qemu("aarch64"), "-M", "virt", "-cpu", "cortex-a53",
                            "-nographic", "-nic", "none", "-bios", "code"])
    assert numbers(gdb(qtrail, trace, "print $x30")) == [5]
    text = gdb(qtrail, trace, "bt 3", "--symbols", "names")
    assert re.findall(r"^#\d .* in (\w+)", text, re.M) == ["inner", "outer", "start"], text


def test_semihosting_is_answered_from_the_trace(qtrail):
    (qtrail.folder / "in").write_text("from the host")
    machine = MACHINES["cortex-m"]
    trace = record(qtrail, machine.command(machine.build(main="semihosted.c"), "-semihosting"))
    for name in "in", "out":
        (qtrail.folder / name).unlink()
    assert "from the host" in gdb(qtrail, trace, "continue; print text")
    assert not (qtrail.folder / "out").exists()


@SLOW
@pytest.mark.timeout(900)
def test_linux_opens_at_its_oops(qtrail):
    script = "sleep 1000 & sleep 1; first; insmod /lib/modules/broken.ko"
    command = linux_command("aarch64", make_initramfs("aarch64", qtrail.folder), script, "-icount",
                            "shift=0,sleep=off")
    trace = record(qtrail, command, timeout=600)
    words = [f"--gdb-arg={word}" for word in ("-nx", "-batch", "-x", script_of(
        qtrail, "thread apply all bt; monitor goto in_first; bt 1"))]
    text = qtrail("debug", trace, *words, timeout=600).stdout
    found = stacks(text)
    assert found["insmod"][:2] == ["dummy_setup", "alloc_netdev_mqs"]
    assert "do_nanosleep" in found["sleep"] and "kthreadd" in found["kthreadd"]
    assert "first" not in found and re.search(r"#0 .*in_first", text)
