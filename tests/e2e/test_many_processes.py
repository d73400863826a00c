"""Running the same programs again adds only a few KB for each process, in every tool."""

from pathlib import Path

import pytest
from harness import TARGETS, Program
from harness.command import listed
from harness.memory import peak_kb

pytestmark = pytest.mark.targets("x86_64")

FEW, MANY = 10, 70
KB_PER_PROCESS = 8
# A copy is still filling its first frame, which has a fixed size, at this length. A report has
# a row of its timeline for each task.
LARGER = {"record": 36, "report": 20}
# origin fills buffers of a fixed size before it keeps the run in a file, so it is measured later.
EARLIER_RUNS = {"origin": 70}
KB_OF_NOISE = 1700  # one command's peak varies by nearly a megabyte
RING_KB_PER_PROCESS = 64  # one more ring in use adds 200 at least
ADDED = (MANY - FEW) * 2  # processes: the shell's fork, and what that becomes
SHELL = Program(Path("/bin/sh"), TARGETS["x86_64"])

# Commands that read no program's trace, or are another name for an export.
NOT_READERS = {"help", "qemu", "ctl", "listen", "export", "bbv", "hwprofile", "lockstep", "debug"}
# What these write for each instruction is large, so they are given one function of each process.
WORDY = {"execlog", "champsim", "cbp2025", "dinero", "tenet"}
NEED_MORE_EVENTS = {"tenet", "heap", "origin", "taint"}
PROBES = ["-e", "p libc.so.6:_IO_*", "-e", "r __libc_start_main", "-e", "p exit all=@environ"]
# Each predictor has tables by path, whose spare room is up to a half, by how far the guest had
# come each time that they grew. For all nine that makes 2 MB. The test of the file has all nine.
LIVE_WORDS = {"probe": PROBES, "origin": ["environ"], "predict": ["--predictor", "tage-sc-l"]}


def loop(runs):
    return "-c", f"i=0; while [ $i -lt {runs} ]; do /bin/true; i=$((i + 1)); done"


def readers(qtrail):
    """The beginning of a command line for each tool, export and command that the help lists."""
    overview = qtrail("--help").stdout
    commands = [[name] for name in listed(overview, "Commands") + listed(overview, "Tools")
                if name not in NOT_READERS]
    commands += [["export", name] for name in listed(qtrail("help", "export").stdout, "Formats")]
    assert len(commands) > 25
    return [[*words, "-o", "out", *["--only", "exit"] * (words[-1] in WORDY)] for words in commands]


def offenders(peaks):
    """From those that grew too much, to their KB for each process."""
    grown = {name: many.own - few.own for name, (few, many) in peaks.items()}
    return {name: kb // ADDED for name, kb in grown.items()
            if kb > ADDED * LARGER.get(name.split()[0], KB_PER_PROCESS) + KB_OF_NOISE}


def test_recording_and_every_reader_of_the_file(qtrail, target):
    peaks = {"live record": [
        peak_kb(qtrail, "record", "-o", f"{runs}.data",
                *qtrail.capture(SHELL, *loop(runs), flags=PROBES)) for runs in (FEW, MANY)]}
    few, many = peaks["live record"]
    assert few.rings and many.rings - few.rings < ADDED * RING_KB_PER_PROCESS
    for words in readers(qtrail):
        if not NEED_MORE_EVENTS & set(words):
            peaks[" ".join(words)] = [peak_kb(qtrail, *words, "-j", 1, "-i", f"{runs}.data")
                                      for runs in (FEW, MANY)]
    assert offenders(peaks) == {}


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_every_reader_live(qtrail, target):
    def peak(words, runs):
        capture = qtrail.capture(SHELL, *loop(EARLIER_RUNS.get(words[0], 0) + runs))
        return peak_kb(qtrail, *words, *LIVE_WORDS.get(words[0], []), *capture)

    assert offenders({" ".join(words): [peak(words, FEW), peak(words, MANY)]
                      for words in readers(qtrail)}) == {}
