"""The registers in a trace, against those that unpatched QEMU shows to a debugger at each step."""

import re
import struct

import pytest
from harness import oracle
from harness.machines import MACHINES
from harness.stub import SPARC, debugged, paired, traced_moments
from harness.targets import NAMED, TARGETS
from harness.trace import EVERYTHING, Kind, Trace
from trace_reader import TraceFile

# A CPU with more units than the default has.
CPUS = {"mips": "74Kf", "mipsel": "74Kf", "mips64el": "mips64dspr2", "ppc": "7457",
        "riscv64": "max", "riscv32": "max"}
# The stub shows these too, but they count by themselves, are parts of others, or are Linux's own.
NOT_RECORDED = r"m?(cycle|instret|hpmcounter\d+)h?|timeh?|pmccntr.*|q\d+|orig_\w+"
# It shows these as they were when last out of use, or as zero.
WRONG_IN_STUB = r"sp_el\d|ftag|fioff|fiseg|fooff|foseg"
# And in user mode, one that is the kernel's. A program sees its effect in vg.
KERNEL_ONLY = "zcr_el1"
# x86's resume flag, which QEMU also uses for its own pauses in a REP.
BITS_LEFT_OUT = {"eflags": 1 << 16}
HIDDEN_FROM_CALLBACKS = {"eflags": "lazy-flags", "ps": "lazy-flags", "pswm": "hidden-registers"}


def recorded(registers, name):
    """What a trace's registers say of one that the stub names, or None."""
    if name in registers:
        return registers[name]
    if low_part := re.fullmatch(r"(?:f|vr)(\d+)", name):  # LoongArch
        return registers.get(f"xr{low_part[1]}")
    if f"{name}h" in registers and f"{name}l" in registers:  # s390x
        return registers[f"{name}h"] << 64 | registers[f"{name}l"]
    return registers.get(f"{name}_el1")


def compare(pairs, stub, trace, engine):
    """Whenever either says that a register changes, both give it one value. Returns the names."""
    changed = set()
    for (stepped_before, traced_before), (stepped, traced) in zip(pairs, pairs[1:]):
        for name, value in stepped.registers.items():
            if re.fullmatch(f"{NOT_RECORDED}|{WRONG_IN_STUB}", name):
                continue
            if engine == "callback" and HIDDEN_FROM_CALLBACKS.get(name) in trace.limits:
                continue
            got = recorded(traced.registers, name)
            if (value != stepped_before.registers.get(name, value)
                    or got != recorded(traced_before.registers, name)):
                assert got is not None, f"{name} is missing at {stepped.pc:#x}"
                wrong = (got ^ value) % 256**stub.sizes[name] & ~BITS_LEFT_OUT.get(name, 0)
                assert not wrong, f"{name} is {got:#x}, not {value:#x}, at {stepped.pc:#x}"
                changed.add(name)
    return changed


def check_expectations(program, moments, trace, engine):
    """What the guest's source says, of registers that the stub does not show."""
    for symbol, place in program.symbols.items():
        if expected := re.fullmatch(r"expect_(\w+)_is_(\w+)", symbol):
            (moment,) = [moment for moment in moments if moment.pc == place.start]
            if engine == "callback" and expected[1] not in trace.registers:
                assert "hidden-registers" in trace.limits
            else:
                assert moment.registers[expected[1]] == int(expected[2], 16), symbol


def check_program(qtrail, target, engine, cpu, *flags):
    program = target.build("registers.S", *flags, libc=False)
    options = ["-cpu", cpu] if cpu else []
    with debugged([target.qemu(stock=True), *options, "-g", "SOCKET", program],
                  target.big_endian) as stub:
        if target.name == "loongarch64":  # QEMU's list calls it vr26
            stub.numbers |= {"vr24": stub.numbers["vr26"], "vr26": stub.numbers["vr25"] + 1}
        if target.name == "sparc64":
            stub.numbers = dict(SPARC)
        stub.numbers.pop(KERNEL_ONLY, None)
        stepped = stub.walk(program.address("done"))
    path = qtrail.record(program, engine=engine, events="regs", status=42,
                         flags=[f"--qemu-arg={option}" for option in options])
    trace = Trace(path, EVERYTHING)
    moments = traced_moments(trace, target.big_endian)
    assert len(compare(paired(stepped, moments), stub, trace, engine)) >= 6
    check_expectations(program, moments, trace, engine)
    assert len(set(trace.registers)) == len(trace.registers)


@pytest.mark.targets(*NAMED, "m68k")
def test_a_program_s_registers(qtrail, target, engine):
    check_program(qtrail, target, engine, CPUS.get(target.name))


@pytest.mark.targets("sparc64")
def test_sparc(qtrail, target):
    check_program(qtrail, target, "inline", None)


@pytest.mark.targets("mips")
def test_msa(qtrail, target, engine):
    check_program(qtrail, target, engine, "P5600", "-DMSA", "-mfp64", "-mnan=2008")


@pytest.mark.parametrize("machine", [
    pytest.param(machine, id=name, marks=[] if machine.qemu == "aarch64" else pytest.mark.slow)
    for name, machine in MACHINES.items()])
def test_a_machine_s_registers(qtrail, machine, engine):
    program = machine.build(main="visit.c")
    big_endian = TARGETS[machine.target].big_endian
    mask = 0xffff if machine.name == "x86_64" else 2**32 - 1  # the stub leaves the segment out
    # The Malta's interval timer runs from reset, and raises a line in cause by the host's time.
    untimed = ["-global", "piix4-isa.has-pit=off"] if machine.name == "mips" else []
    command = machine.command(program, *untimed, "-S", "-gdb", "unix:SOCKET,server=on",
                              engine="callback")
    with debugged(command, big_endian) as stub:
        stepped = stub.walk(program.address("reboot"), mask=mask)
    if (machine.name, engine) == ("loongarch64", "inline"):
        # Only a bad address sets badv, and this guest has none. The stub's QEMU, 10.0.2, also sets
        # it at a syscall or a break. The release that ours is built from has mended that.
        for moment in stepped:
            moment.registers["badv"] = stepped[0].registers["badv"]
    qtrail("record", "--engine", engine, "--events", "regs", "--",
           *machine.command(program, *untimed, engine=engine))
    trace = Trace(qtrail.folder / "qtrail.data", EVERYTHING)
    pairs = paired(stepped, traced_moments(trace, big_endian), mask)
    assert compare(pairs, stub, trace, engine) >= {
        "aarch64": {"elr_el1", "spsr_el1", "esr_el1", "ttbr0_el1", "vbar"},
        "cortex-m": {"msp", "control"},
        "riscv64": {"mepc", "scause", "satp", "mstatus", "pmpaddr0", "priv"},
        "x86_64": {"cr0", "cr3", "efer", "cs"},
        "mips": {"status", "cause"},
    }.get(machine.name, {"r1"})
    if (machine.name, engine) == ("aarch64", "inline"):
        assert {traced.registers["sp_el1"] - traced.registers["sp"] for _, traced in pairs
                if traced.registers["cpsr"] & 15 == 5} == {0}
    if machine.name == "cortex-m":
        assert set(trace.registers) == {*(f"r{i}" for i in range(13)), "sp", "lr", "xpsr", "msp",
                                        "psp", "primask", "control", "basepri", "faultmask"}


@pytest.mark.parametrize("name, cpu, present, absent", [
    ("aarch64", "cortex-a53", "v31 fpsr tpidr_el0", "z0 p0 ffr svcr"),
    ("arm", "cortex-r5f", "d15 fpscr", "d16"),
    ("x86_64", "qemu64", "xmm15 st7 mxcsr", "ymm0h pkru"),
    ("riscv64", "rv64,f=false,d=false,zfa=false", "t6", "ft0 fcsr v0 vl"),
    ("mips", "4Kc", "hi", "f0 fcsr w0 dspctl"),
])
def test_no_register_that_the_cpu_lacks(qtrail, name, cpu, present, absent):
    program = TARGETS[name].build("leave.S", "-Wl,-e,leave_thread", libc=False)
    path = qtrail.record(program, events="regs", flags=["--qemu-arg=-cpu", f"--qemu-arg={cpu}"],
                         status=42)
    assert set(Trace(path).registers) & {*present.split(), *absent.split()} == {*present.split()}


def record_work(qtrail, target, events, *flags, engine="inline", turns=50, last="finish"):
    options = oracle.pinned_capture(target, "--start", "begin", "--stop", last, *flags)
    return qtrail.record(target.build("arithmetic.c", "-O3"), turns, engine=engine, events=events,
                         **options)


def changes(trace):
    """After the first instruction has begun."""
    return [(event.after, trace.registers[event.number], event.value, event.data.rstrip(b"\0"))
            for event in trace.stream.events(Kind.REGISTER) if event.after]


@pytest.mark.targets(*NAMED)
def test_samples_miss_nothing_that_callbacks_see(qtrail, target):
    """QEMU's own functions give the callback engine each register, after each instruction."""
    read = Trace(record_work(qtrail, target, "regs", engine="callback"), EVERYTHING)
    for events, size in ("regs", "128K"), ("mem,regs", "1K"):
        path = record_work(qtrail, target, events, "--chunk-size", size)
        sampled = Trace(path, EVERYTHING)
        # It sees only the low halves of these.
        both = {name for name in {*read.registers} & {*sampled.registers}
                if not (target.name in ("mips", "mipsel") and re.fullmatch(r"f\d+", name))}
        wanted, got = (sorted(change for change in changes(trace) if change[1] in both)
                       for trace in (read, sampled))
        assert len(wanted) > 5000 and got == wanted
        qtrail("check", "-i", path)


@pytest.mark.targets(*NAMED)
def test_a_file_has_the_changes_that_a_live_run_has(qtrail, target):
    program = target.build("arithmetic.c", "-O3")
    live = qtrail("record,execlog", "--events", "mem,regs", "--execlog.reg", "*", "--", program)
    assert qtrail("execlog", "--reg", "*").stdout == live.stderr
    file, trace = (read(qtrail.folder / "qtrail.data") for read in (TraceFile, Trace))
    assert [(event.kind, *event[4:]) for chunk in file.chunks for event in chunk.events] == [
        event[:5] for event in trace.stream.all_events]


@pytest.mark.targets(*(name for name in NAMED if not name.startswith(("ppc", "s390"))))
def test_arithmetic_takes_almost_no_space(qtrail, target):
    """Each turn has a dozen new values of 32 bits. One that no formula gave would take 4 bytes."""
    sizes = []
    for turns in 1000, 11000:
        path = record_work(qtrail, target, "regs", turns=turns, last="others")
        sizes += [row["size"] for row in qtrail.json("info", "-i", path)["storage"]
                  if row["data"] == "events"]
    assert (sizes[1] - sizes[0]) / 10000 < 2


@pytest.mark.targets("x86_64", "aarch64")
def test_all_are_right_at_once_when_a_trigger_switches_tracing_on(qtrail, target, engine):
    program = target.build("probed.c")

    def at_each_call(*flags):
        options = oracle.pinned_capture(target, "-e", "p:e triple n=$arg1:s32", *flags)
        path = qtrail.record(program, "count", engine=engine, events="regs", **options)
        return [moment.registers for moment in traced_moments(Trace(path, EVERYTHING), False)
                if moment.pc == program.address("triple")]

    always = at_each_call("--start", "triple")
    switched = at_each_call("--paused", "--trigger", "traceon if n == 3 || n == 8",
                            "--trigger", "traceoff if n == 5 || n == 9")
    first = "rdi" if target.name == "x86_64" else "x0"
    assert switched == [registers for registers in always if registers[first] in (3, 4, 8)]
    assert len(switched) == 3


@pytest.mark.targets("aarch64")
def test_history_has_every_register_late_in_a_file(qtrail, target):
    """It works out only the last frames. A pass with check makes it work out them all."""
    path = record_work(qtrail, target, "regs", turns=400_000, last="others")
    assert qtrail.json("info", "-i", path)["info"][0]["frames"] > 1
    late = qtrail.json("stat", "-i", path)["totals"][0]["instructions"] - 100
    alone = qtrail.json("history", "-i", path, "--at", late)["registers"]
    whole = qtrail.json("history,check", "-i", path, "--history.at", late)["history.registers"]
    assert alone == whole and len(alone) > 64


@pytest.mark.targets("aarch64")
@pytest.mark.parametrize("source, word, status", [
    ("threads.c", "spin", 0), ("processes.c", "threaded", 0), ("restless.c", 5000, 139)])
def test_each_thread_has_its_own(qtrail, target, source, word, status):
    """QEMU itself gives the arguments of each syscall. Some threads are killed as they run."""
    qtrail("record", "--events", "regs", "--chunk-size", "4K", "--count", "30K", "--",
           target.build(source), word, status=status)
    qtrail("check")
    trace = Trace(qtrail.folder / "qtrail.data")
    assert trace.streams[0].events(Kind.SYSCALL)
    for stream in trace.streams:
        registers = {}
        for event in stream.all_events:
            if event.kind == Kind.REGISTER:
                registers[trace.registers[event.number]] = event.value
            elif event.kind == Kind.SYSCALL:
                assert [registers[f"x{i}"] for i in (8, *range(6))] == [
                    event.number, *struct.unpack_from("<6Q", event.data)]
        assert registers or not stream.retired
