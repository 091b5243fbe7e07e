"""Days on which a ledger, department, source or busy account posts next to nothing, against its habit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    absence,
    key_of,
    spoken,
)
from ledgerwatch.engine.detect.checks.grid import Grid, busiest
from ledgerwatch.engine.detect.checks.ledger import Grouping, by_account, by_ledger
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Ints, Mask
from ledgerwatch.engine.lines import Rows
from ledgerwatch.wording import counted
from ledgerwatch_models.history import Floats

YEAR_WEEKS, RECENT_WEEKS = 53, 8
LOOK_BACK = 28
"""Days. A longer silence has become the habit."""
LONGEST_DELAY = 14
BUSY = 5
"""Lines in a day. A quieter account is left to the other checks."""
MOST_GROUPS = 100
NEXT_TO_NOTHING = 0.05
TRICKLE = 8
"""How many times less likely a lost batch is, if a few lines did come."""
SLACK_DAY = 0.25
"""When the rest of the ledger posts under this share of its usual lines, nobody is expected to."""
FIRST_DAY, FURTHER_DAY = 1.5, 0.7
"""A feed that has never lapsed counts for more than its short record shows, and so is the first day weighed.
Each further day loses some evidence, since whatever stopped one may well stop the next."""
JOURNALS = 8
"""How much less is said by lines that balance, since they come a journal at a time."""
ONE_ACCOUNT = 30
"""How many times more often a feed fails as a whole than one account in it does."""
TAKEN_OVER = 0.3
"""If names that are new bring this share of the missing lines, the group has been renamed."""


@dataclass(frozen=True)
class _Habit:
    """(groups, days)."""

    lines: Floats
    quiet: Mask
    expected: Mask
    evidence: Floats


def find(scope: Scope) -> Iterator[Finding]:
    ledger, first, last = scope.ledger, int(scope.days[0]) - LOOK_BACK, int(scope.days[-1])
    weeks = YEAR_WEEKS + (last - first) // 7 + 1
    everything = None
    for grouping in scope.feeds:
        if ledger.originals.coarseness > (0 if grouping is by_account else 1) and grouping is not by_ledger:
            continue
        fewest = BUSY if grouping is by_account else 1
        keys = busiest(ledger, grouping, first - 7 * RECENT_WEEKS, days=8, lines=fewest, most=MOST_GROUPS)
        grid = Grid.of(ledger, grouping, keys, last, weeks)
        counts = grid.sums["count"].astype(float)
        working = grid.alive & ~scope.during_events(grid.days, holidays_only=True)
        if everything is None:
            everything = counts.sum(axis=0)
        else:
            rest = np.maximum(everything - counts, 0)
            working &= rest > SLACK_DAY * _usual(rest, working)
        habit = _habit(counts, working, fewest)
        yield from _silences(scope, grouping, grid, habit, first)


def _same_weekday(values: Floats | Mask, weeks: int) -> Floats:
    """For each day, the sum over its weekday in so many weeks before."""
    by_week = values.reshape(len(values), values.shape[1] // 7, 7)
    before = np.cumsum(by_week, axis=1, dtype=float) - by_week
    before[:, weeks:] -= before[:, :-weeks].copy()
    return np.asarray(before.reshape(values.shape))


def _usual(counts: Floats, working: Mask) -> Floats:
    logs = _same_weekday(np.log1p(counts) * working, RECENT_WEEKS)
    return np.asarray(np.expm1(logs / np.maximum(_same_weekday(working, RECENT_WEEKS), 1)))


def _habit(counts: Floats, working: Mask, fewest: int) -> _Habit:
    usual = _usual(counts, working)
    expected, quiet = working & (usual >= 0.8 * fewest), counts <= NEXT_TO_NOTHING * usual
    # A silence of several days is one precedent, and today's own first days are none.
    lapses = expected & quiet
    lapses[:, 1:] &= ~lapses[:, :-1].copy()
    earlier_lapses, earlier_days = (_lagged(np.cumsum(each, axis=1), 7) for each in (lapses, expected))
    any_day = (earlier_lapses + 0.5) / (earlier_days + 1)
    chance = (_same_weekday(working & quiet, YEAR_WEEKS) + 20 * any_day) / (
        _same_weekday(working, YEAR_WEEKS) + 20
    )
    shut_last_year = _lagged(lapses, 364) | _lagged(lapses, 365) | _lagged(lapses, 366)
    return _Habit(
        usual,
        quiet,
        expected,
        -np.log(np.maximum(chance, any_day)) * np.where(shut_last_year & (counts == 0), 0.5, 1),
    )


def _lagged(values: NDArray[Any], days: int) -> NDArray[Any]:
    lagged = np.zeros_like(values)
    lagged[:, days:] = values[:, :-days]
    return lagged


def _silences(scope: Scope, grouping: Grouping, grid: Grid, habit: _Habit, first: int) -> Iterator[Finding]:
    lapses = habit.expected & habit.quiet & (grid.days >= first) & (grid.days <= scope.last_day)
    for group in np.flatnonzero(lapses.any(axis=1)).tolist():
        columns = np.flatnonzero(lapses[group])
        runs = np.cumsum(~habit.quiet[group])[columns]
        judged = grid.days[columns] + _delays(scope, grid.sums[group], grid.days)[columns]
        judged = np.maximum.accumulate(judged)
        for run in np.unique(runs[np.isin(judged, scope.days)]).tolist():
            ripe = (runs == run) & (judged <= scope.days[-1])
            silent = columns[ripe]
            if (~habit.quiet[group, : silent[0]])[-LOOK_BACK:].any() and grid.days[silent[0]] > first + 7:
                yield from _describe(scope, grouping, grid, habit, group, silent, int(judged[ripe][-1]))


def _delays(scope: Scope, sums: Rows, days: Ints) -> Ints:
    """For each day, how long a group's lines take to be known. A month's last day has a habit of its own."""
    lateness, posted = scope.ledger.lines.known[sums["row"]] - days, sums["count"] > 0
    month_end = np.diff(
        (np.append(days, days[-1] + 1)).astype("datetime64[D]").astype("datetime64[M]")
    ).astype(bool)
    usual = np.sort(lateness[posted][-40:])
    at_month_end = lateness[posted & month_end][-3:].max(initial=0)
    return np.asarray(
        np.clip(np.maximum(usual[len(usual) * 9 // 10], at_month_end * month_end), 0, LONGEST_DELAY)
    )


def _describe(
    scope: Scope, grouping: Grouping, grid: Grid, habit: _Habit, group: int, silent: Ints, day: int
) -> Iterator[Finding]:
    own, key = grid.sums[group], grid.keys[group]
    each = np.sort(habit.evidence[group, silent])
    posted = int(own["count"][silent].sum())
    before = own[np.maximum(silent[:, None] - 7 * np.arange(1, RECENT_WEEKS + 1), 0)]
    balanced = 2 * np.abs(before["net"].sum()) < before["debits"].sum()
    # The more lines are usual, the less likely it is that all stayed away by chance.
    odds = np.clip(habit.lines[group, silent].max() / 4, 1, 10) / (TRICKLE if posted else 1)
    odds /= JOURNALS if balanced else 1
    odds /= ONE_ACCOUNT if grouping is by_account else 1
    evidence = np.log(odds) + FIRST_DAY * each[-1:] + np.maximum(each[:-1] - FURTHER_DAY, 0).sum()
    side = before["debits"] if balanced else before["net"]
    usual = (side * (before["count"] > 0)).sum(axis=1) / np.maximum((before["count"] > 0).sum(axis=1), 1)
    expected, row = float(usual.sum()), grid.example(group, int(silent[0]))
    start, end = grid.days[silent[[0, -1]]].tolist()
    missing = habit.lines[group, silent].sum()
    for _, surprise in scope.notable(evidence, np.array([expected]), np.array([row])):
        if _new_lines(scope, grouping, start, end) >= TAKEN_OVER * missing:
            return
        when = f"on {spoken(start)}" if start == end else f"from {spoken(start)} to {spoken(end)}"
        came = f"only {counted(posted, 'line')}" if posted else "nothing"
        summary = (
            f"A batch may be missing: {scope.group_name(grouping, row)} posted {came} {when}, "
            f"against the usual {missing:,.0f} lines or so"
        )
        yield absence(
            scope,
            "missing-batch",
            scope.members(grouping, key, start - LOOK_BACK, start - 1),
            surprise,
            summary,
            key=key_of(f"missing-batch {grouping.__name__}", key, start),
            day=day,
            start=start,
            end=end,
            actual=f"{own['debits' if balanced else 'net'][silent].sum():z.2f}",
            expected=expected,
            links=[key_of("missing-batch", start)],
            whole=True,
            open_until=day + 3,
            whole_feed=grouping is by_ledger,
        )


def _new_lines(scope: Scope, grouping: Grouping, start: int, end: int) -> int:
    """Those of these days, under names that were unknown a week before."""
    timeline = scope.ledger.sums(grouping)
    during = timeline.values[(timeline.values["day"] >= start) & (timeline.values["day"] <= end)]
    return int(during["count"][timeline.count(during["key"], 0, start - 8) == 0].sum())
