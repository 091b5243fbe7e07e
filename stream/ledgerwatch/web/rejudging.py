"""Judges stored days again with the engine's rule, and tells two such judgements apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ledgerwatch.database.past_days import PastDays
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, VERDICT, Rule, judge_day
from ledgerwatch.engine.detect.totals.cusum import EVIDENCE, MAX_IDLE_DAYS
from ledgerwatch.engine.detect.totals.scoring import threshold_row
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.history import Series


@dataclass(frozen=True)
class Run:
    series: Series
    first: int
    last: int
    direction: int
    actual: float
    expected: float

    def meets(self, other: "Run") -> bool:
        return self.direction == other.direction and self.first <= other.last and other.first <= self.last


def judge(past: PastDays, series: Sequence[Series], plan: Plan) -> list[Run]:
    """The runs of flagged days, under the plan's thresholds."""
    thresholds = np.array([threshold_row(plan.thresholds_of(one.account)) for one in series], THRESHOLDS)
    evidence, verdicts = np.zeros(len(series), EVIDENCE), np.zeros(past.amounts.shape, VERDICT)
    for day in range(past.amounts.shape[1]):
        scored = ~np.isnan(past.bands["expected"][:, day])
        evidence[~scored] = 0
        evidence[scored], verdicts[scored, day] = judge_day(
            past.amounts[scored, day], past.bands[scored, day], thresholds[scored], evidence[scored]
        )
    runs = []
    for row in np.flatnonzero(verdicts["direction"].any(axis=1)).tolist():
        for days, direction in _runs(verdicts[row]):
            actual, expected = past.amounts[row, days].sum(), past.bands["expected"][row, days].sum()
            runs.append(
                Run(series[row], past.first + days[0], past.first + days[-1], direction, actual, expected)
            )
    return runs


def by_series(runs: Sequence[Run]) -> dict[Series, list[Run]]:
    grouped: dict[Series, list[Run]] = {}
    for run in runs:
        grouped.setdefault(run.series, []).append(run)
    return grouped


def without_match(runs: Sequence[Run], others: Sequence[Run]) -> list[Run]:
    """The most money first."""
    rivals = by_series(others)
    alone = [run for run in runs if not any(map(run.meets, rivals.get(run.series, ())))]
    return sorted(alone, key=lambda run: -abs(run.actual - run.expected))


def _runs(verdicts: Rows) -> Iterator[tuple[list[int], int]]:
    """A verdict reaches back over the days that led to it, and a few idle days do not end a run."""
    directions, idle = np.zeros(len(verdicts), int), verdicts["rule"] == Rule.IDLE
    for day in np.flatnonzero(verdicts["direction"])[::-1].tolist():
        directions[max(0, day + 1 - int(verdicts["reach"][day])) : day + 1] = verdicts["direction"][day]
    run: list[int] = []
    for day in np.flatnonzero((directions != 0) & ~idle).tolist():
        between = idle[run[-1] + 1 : day] if run else idle[:0]
        if run and (
            directions[day] != directions[run[0]] or len(between) > MAX_IDLE_DAYS or not between.all()
        ):
            yield run, int(directions[run[0]])
            run = []
        run.append(day)
    if run:
        yield run, int(directions[run[0]])
