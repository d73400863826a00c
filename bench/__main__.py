"""Run the benchmarks in interleaved rounds and print their tables."""

import argparse
import dataclasses
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from . import report
from .case import Case
from .jobs import SUITES
from .measure import Sample, append, load, measure
from .tools import WORK
from .workloads import GUESTS, MACHINE, WORKLOADS


def names(valid: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in text.split(","):
            if name not in valid:
                raise argparse.ArgumentTypeError(f"no '{name}'; there are {', '.join(valid)}")
        return text.split(",")
    return parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m bench", description=__doc__)
    add = parser.add_argument
    add("--suites", type=names(SUITES), help=f"some of {','.join(SUITES)}",
        default=[name for name, suite in SUITES.items() if suite.default])
    add("--jobs", type=names({job: 0 for suite in SUITES.values() for job in suite.jobs}),
        help="only these, beside the first of each suite")
    add("--programs", type=names(WORKLOADS), help=f"some of {','.join(WORKLOADS)}")
    add("--guests", type=names([*GUESTS, MACHINE]), help=f"some of {','.join(GUESTS)},{MACHINE}")
    add("--rounds", type=int, default=5, help="default 5; 0 only reports")
    add("--scale", type=float, default=1, help="multiplies the work; default 1")
    add("--budget", type=float, default=float("inf"), metavar="SECONDS",
        help="begin no case after this long")
    add("--results", type=Path, default=WORK / "results.jsonl", help="the raw samples")
    add("--append", action="store_true", help="add to the samples that are there")
    add("--commands", action="store_true", help="print the command lines and time nothing")
    add("--docs", action="store_true", help="write the tables and the chart into docs/")
    return parser.parse_args()


def plan(options: argparse.Namespace, turn: int) -> Iterator[tuple[str, Case, list[str]]]:
    for name in options.suites:
        suite = SUITES[name]
        chosen = [job for job in suite.jobs if not options.jobs or job in options.jobs]
        if not chosen or turn >= suite.max_rounds:
            continue
        jobs = list(dict.fromkeys([next(iter(suite.jobs)), *chosen]))
        # Each round begins with another job, so that none always follows the same one.
        jobs = jobs[turn % len(jobs):] + jobs[:turn % len(jobs)]
        for guest in suite.guests:
            for program in suite.programs:
                if guest in (options.guests or suite.guests) and \
                        program in (options.programs or WORKLOADS):
                    yield name, Case(guest, program, round(suite.scale * options.scale, 6)), jobs


def run_case(suite: str, case: Case, jobs: list[str], results: Path) -> list[str]:
    """Returns what went wrong."""
    faults = []
    digests = set()
    label = f"{suite}: {case.program} on {case.guest}"
    print(label, end=":", file=sys.stderr, flush=True)
    for name in jobs:
        job = SUITES[suite].jobs[name]
        try:
            timing = measure(job.command(case))
            count = job.count(case) if job.count else 0
        except (OSError, subprocess.CalledProcessError) as error:
            faults.append(f"{label}: {name} failed: {error}".strip())
            continue
        if job.runs_guest:
            digests.add(timing.digest)
        print(f" {name} {timing.wall:.2f}", end="", file=sys.stderr, flush=True)
        append(results, Sample(**dataclasses.asdict(timing), suite=suite, job=name, count=count,
                               guest=case.guest, program=case.program, scale=case.scale))
    print(file=sys.stderr)
    if len(digests) > 1:
        faults.append(f"{label}: the guest's output differs between jobs")
    return faults


def run_rounds(options: argparse.Namespace) -> list[str]:
    faults: list[str] = []
    deadline = time.monotonic() + options.budget
    for turn in range(options.rounds):
        for suite, case, jobs in plan(options, turn):
            if time.monotonic() > deadline:
                return faults
            case.warm_up()
            faults += run_case(suite, case, jobs, options.results)
    return faults


def main() -> int:
    options = parse_options()
    if options.commands:
        for suite, case, jobs in plan(options, 0):
            for job in jobs:
                print(shlex.join(map(str, SUITES[suite].jobs[job].command(case))))
        return 0
    options.results.parent.mkdir(parents=True, exist_ok=True)
    options.results.open("a" if options.append or not options.rounds else "w").close()
    faults = run_rounds(options)
    samples = load(options.results)
    print(report.tables(samples))
    if options.docs:
        report.write_docs(samples)
    for fault in dict.fromkeys(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
