"""Medians over rounds, and geometric means over cases."""

from collections import defaultdict
from statistics import geometric_mean, median

from .jobs import Goal
from .measure import Sample

CaseKey = tuple[str, str, float]  # guest, program, scale


def value(sample: Sample, measure: str) -> float:
    if measure == "rate":
        return sample.count / sample.wall / 1e6
    if measure == "bits":
        return sample.size * 8 / sample.count
    return float(getattr(sample, measure))


class Results:
    def __init__(self, samples: list[Sample]) -> None:
        self._samples: dict[tuple[str, str], dict[CaseKey, list[Sample]]] = defaultdict(dict)
        for sample in samples:
            case = (sample.guest, sample.program, sample.scale)
            self._samples[sample.suite, sample.job].setdefault(case, []).append(sample)

    def cases(self, suite: str, job: str) -> dict[CaseKey, list[Sample]]:
        return self._samples[suite, job]

    def medians(self, suite: str, job: str, measure: str = "wall",
                over: str = "") -> dict[CaseKey, float]:
        if measure == "added":
            stock = self.medians(suite, "stock")
            return {case: wall - stock[case] for case, wall in self.medians(suite, job).items()
                    if case in stock}
        if measure == "each":  # nanoseconds for each of its count, beyond those of JOB-none
            idle = self.medians(suite, f"{job}-none")
            values = {case: (wall - idle[case]) * 1e9 / self.cases(suite, job)[case][0].count
                      for case, wall in self.medians(suite, job).items() if case in idle}
        else:
            values = {case: median(value(sample, measure) for sample in samples)
                      for case, samples in self.cases(suite, job).items()}
        if not over:
            return values
        base = self.medians(suite, over, measure)
        return {case: values[case] / base[case] for case in values if case in base}

    def mean(self, suite: str, job: str, measure: str = "wall", over: str = "") -> float | None:
        values = list(self.medians(suite, job, measure, over).values())
        if len(values) < 2:
            return values[0] if values else None
        return geometric_mean(values) if min(values) > 0 else median(values)

    def worst(self, suite: str, job: str, measure: str, over: str = "") -> float | None:
        return max(self.medians(suite, job, measure, over).values(), default=None)

    def figure(self, goal: Goal) -> float | None:
        what = (goal.suite, goal.job, goal.measure, goal.over)
        return self.worst(*what) if goal.worst else self.mean(*what)


def spread(samples: list[Sample]) -> float:
    """Half the range of the wall times, as a share of their median."""
    walls = [sample.wall for sample in samples]
    return (max(walls) - min(walls)) / 2 / median(walls)
