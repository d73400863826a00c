"""QEMU's own test programs must do on our QEMU, traced or not, what they do on stock."""

import pytest
from harness.process import bare_environment
from harness.tcg_suite import Suite

# These bear most on the speed-ups: changes to code and pages, signals, guards and vector modes.
QUICK = {"sigreturn-sigmask", "tb-link", "test-vma", "noexec", "vsyscall", "cross-modifying-code",
         "commpage", "bti-2", "sme-smopa-1", "pcalign-a32", "pcalign-a64", "test-noc",
         "ex-branch", "precise-smc-user"}
# What these print differs from run to run, so only their status counts.
VARYING = {"signals", "test-mmap", "testthread", "pauth-1", "pauth-4", "mte-8", "sysregs",
           "vsyscall", "prno-trng"}
# Only gcc compiles these, and LoongArch's guests are built by clang.
NEEDS_GCC = {"test_fclass", "test_fcsr"}


def differences(qtrail, program, options):
    """How our runs differ from that on stock QEMU, and whether that one passed."""
    name = program.path.name
    env = bare_environment() | {"QEMU": str(program.target.qemu(stock=True))}
    verifying = env | {"QTRAIL_QEMU_VERIFY": "1"}
    how = {"status": None, "cwd": qtrail.folder, "timeout": 300}
    capture = qtrail.capture(program, events="exec,mem",
                             flags=[f"--qemu-arg={option}" for option in options])
    stock = program.run(qemu_args=options, env=env, **how)
    ours = {"verified": program.run(qemu_args=options, stock=False, env=verifying, **how),
            "traced": qtrail("stat", "-o", f"{name}.txt", *capture, env=env, **how)}
    found = [f"{name}, {way}: status {result.status} for {stock.status}; {result.stderr[-300:]}"
             for way, result in ours.items()
             if result.status != stock.status or
             (name not in VARYING and result.stdout != stock.stdout)]
    return found, stock.status == 0


def compare(qtrail, target, chosen, least):
    suite = Suite(target)
    results = [differences(qtrail, suite.build(name), options)
               for name, options in suite.tests().items() if chosen(name)]
    assert [difference for found, _ in results for difference in found] == []
    # Agreeing on a failure shows little. QEMU itself fails a few on the guests that it tests least.
    assert sum(passed for _, passed in results) >= max(least, 0.8 * len(results))


def test_some_of_qemu_s_tests(qtrail, target):
    compare(qtrail, target, lambda name: name in QUICK, least=2)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_rest_of_qemu_s_tests(qtrail, target):
    compare(qtrail, target, lambda name: name not in QUICK | NEEDS_GCC, least=15)
