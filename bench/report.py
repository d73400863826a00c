"""Results as Markdown tables and an SVG chart."""

import os
import re
from pathlib import Path
from statistics import median

from .jobs import GOALS, SUITES
from .measure import Sample
from .results import Results, spread
from .tools import ROOT

PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/performance.svg"
MARK = "<!-- make bench writes what follows -->\n"


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["-"] + ["-:"] * (len(header) - 1), *rows]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{title}\n\n{body}\n" if rows else ""


def goals(results: Results) -> str:
    rows = []
    for goal in GOALS:
        figure = results.figure(goal)
        if figure is None:
            continue
        verdict = ["", ""]
        if goal.at_most is not None:
            verdict = [f"≤ {goal.at_most:g}", "yes" if figure <= goal.at_most else "**no**"]
        elif goal.at_least is not None:
            verdict = [f"≥ {goal.at_least:g}", "yes" if figure >= goal.at_least else "**no**"]
        rows.append([goal.text, number(figure), *verdict])
    return table("### Goals", ["Figure", "Measured", "Goal", "Met"], rows)


def summary(results: Results, name: str) -> str:
    suite = SUITES[name]
    base = next(iter(suite.jobs))
    ratios = {f"Wall over {base}": ("wall", base), f"CPU over {base}": ("cpu", base)}
    if "patched" in suite.jobs:
        ratios["Wall over patched"] = ("wall", "patched")
    rows = []
    for job in suite.jobs:
        if cases := results.cases(name, job).values():
            rounds = min(map(len, cases))
            rows.append([job, number(results.mean(name, job)), str(rounds),
                         f"±{median(map(spread, cases)):.0%}" if rounds > 1 else "",
                         *[number(results.mean(name, job, *ratio)) for ratio in ratios.values()],
                         number(results.worst(name, job, "peak") or None)])
    cases_run = results.cases(name, base)
    guests, programs, scales = (", ".join(dict.fromkeys(f"{case[part]}" for case in cases_run))
                                for part in range(3))
    return table(f"### {suite.title}\n\n{programs} on {guests}, at scale {scales}.",
                 ["Job", "Seconds", "Rounds", "Spread", *ratios, "qtrail's MiB"], rows)


def by_program(results: Results) -> str:
    jobs = list(SUITES["capture"].jobs)[1:]
    ratios = [results.medians("capture", job, over="stock") for job in jobs]
    rows = [[f"{case[1]}, {case[0]}", f"{seconds:.2f}",
             f"±{spread(results.cases('capture', 'stock')[case]):.0%}",
             *[number(ratio.get(case)) for ratio in ratios]]
            for case, seconds in results.medians("capture", "stock").items()]
    return table("Wall time over stock, for each program:",
                 ["Program", "Stock, seconds", "Spread", *jobs], rows)


def tables(samples: list[Sample]) -> str:
    results = Results(samples)
    sections = [summary(results, name) + (by_program(results) if name == "capture" else "")
                for name, suite in SUITES.items() if suite.timed]
    return (goals(results) + "".join(sections)).rstrip() + "\n"


def chart(results: Results) -> str:
    bars = [(job, wall, results.mean("capture", job, "cpu", "stock") or 0)
            for job in SUITES["capture"].jobs
            if (wall := results.mean("capture", job, over="stock"))]
    left, top, pitch = 110, 44, 40
    unit = 460 / max([1, *(max(wall, cpu) for _, wall, cpu in bars)])
    bottom = top + pitch * len(bars)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{bottom + 10}" '
             'font-family="sans-serif" font-size="13" fill="#222">',
             '<rect width="100%" height="100%" fill="#fff"/>',
             '<text x="10" y="22" font-weight="bold">Time over untraced stock QEMU '
             '(geometric mean; less is better)</text>',
             f'<path d="M{left + unit:.1f} {top - 6}V{bottom}" stroke="#bbb" '
             'stroke-dasharray="4"/>']
    for row, (job, wall, cpu) in enumerate(bars):
        y = top + pitch * row
        parts.append(f'<text x="{left - 8}" y="{y + 19}" text-anchor="end">{job}</text>')
        for offset, label, ratio, colour in (0, "wall", wall, "#2166ac"), (16, "CPU", cpu, "#9cd"):
            parts += [f'<rect x="{left}" y="{y + offset}" width="{ratio * unit:.1f}" height="14" '
                      f'fill="{colour}"/>',
                      f'<text x="{left + ratio * unit + 6:.1f}" y="{y + offset + 12}" '
                      f'font-size="12">{ratio:.2f} {label}</text>']
    return "\n".join([*parts, "</svg>\n"])


def write_docs(samples: list[Sample]) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    method = PAGE.read_text().partition(MARK)[0]
    PAGE.write_text(f"{method}{MARK}\nMeasured on {machine}.\n\n"
                    f"![Time over stock QEMU]({CHART.name})\n\n{tables(samples)}")
    CHART.write_text(chart(Results(samples)))
