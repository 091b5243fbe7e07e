"""Days on which a ledger, department, source or busy account posts next to nothing, against its habit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints, Keys, Mask, key_of, mix
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch.wording import counted, on_days, roughly
from ledgerwatch_models.history import Floats

YEAR_WEEKS, RECENT_WEEKS = 53, 8
LOOK_BACK = 28
"""Days. A longer silence has become the habit."""
LONGEST_DELAY = 14
BUSY = 5
"""Lines in a day. A quieter account is left to the other checks."""
NEXT_TO_NOTHING = 0.05
SLACK_DAY = 0.25
"""When the rest of the ledger posts under this share of its usual lines, nobody is expected to."""
TAKEN_OVER = 0.3
"""If names that are new bring this share of the missing lines, the group has been renamed."""
STRAY_DAYS = 4
"""Silences that a stray line parts by fewer days than this are one."""
GROUPS_AT_ONCE = 500


@dataclass(frozen=True)
class _Habit:
    """Of one group, for each of `days`."""

    key: np.uint64
    days: Ints
    sums: Rows
    usual: Floats
    quiet: Mask
    expected: Mask
    rarity: Floats
    """Minus the log of the chance that such a day is quiet."""
    shut_last_year: Mask


def find(scope: Scope) -> Iterator[Candidates]:
    first, last = int(scope.days[0]) - LOOK_BACK, int(scope.days[-1])
    days = np.arange(last + 1 - 7 * (YEAR_WEEKS + (last - first) // 7 + 1), last + 1)
    for group in scope.feeds:
        keys = _lapsing(scope, group, first, last)
        for start in range(0, len(keys), GROUPS_AT_ONCE):
            for habit in _habits(scope, group, keys[start : start + GROUPS_AT_ONCE], days):
                yield from _silences(scope, group, habit, first)


def _lapsing(scope: Scope, group: Group, first: int, last: int) -> Keys:
    """The groups that have lately fallen far short of a weekday's usual lines. Few have, on most days."""
    sums = scope.memory.sums(group)
    recent = sums.values.take(np.flatnonzero(sums.days >= first - 7 * RECENT_WEEKS))
    keys, busy_days = np.unique(recent["key"][recent["count"] >= _fewest(group)], return_counts=True)
    keys, weeks = keys[busy_days >= RECENT_WEEKS], RECENT_WEEKS + (last - first) // 7 + 1
    counts = sums.table(keys, np.arange(last + 1 - 7 * weeks, last + 1))["count"]
    usual = _same_weekday(counts.astype(float), RECENT_WEEKS) / (RECENT_WEEKS - 2)
    lapses = (usual >= 0.8 * _fewest(group)) & (counts <= NEXT_TO_NOTHING * usual)
    delay = min((recent["known"] - recent["day"]).max(initial=0), LONGEST_DELAY)
    return np.asarray(keys[lapses[:, first + LOOK_BACK - last - 1 - delay :].any(axis=1)])


def _fewest(group: Group) -> int:
    return BUSY if group == Group.ACCOUNT else 1


def _habits(scope: Scope, group: Group, keys: Keys, days: Ints) -> Iterator[_Habit]:
    sums = scope.memory.sums(group).table(keys, days)
    counts = sums["count"].astype(float)
    working = (np.cumsum(counts, axis=1) > 0) & ~scope.during_events(days, holidays_only=True)
    if group != Group.LEDGER:
        ledgers = mix(sums["currency"].max(axis=1))
        rest = np.maximum(scope.memory.sums(Group.LEDGER).table(ledgers, days)["count"] - counts, 0)
        working &= rest > SLACK_DAY * _usual(rest, working)
    usual = _usual(counts, working)
    expected, quiet = working & (usual >= 0.8 * _fewest(group)), counts <= NEXT_TO_NOTHING * usual
    # A silence of several days is one precedent, and today's own first days are none.
    lapses = expected & quiet
    lapses[:, 1:] &= ~lapses[:, :-1].copy()
    earlier_lapses, earlier_days = (_lagged(np.cumsum(each, axis=1), 7) for each in (lapses, expected))
    any_day = (earlier_lapses + 0.5) / (earlier_days + 1)
    weekday = (_same_weekday(lapses, YEAR_WEEKS) + 20 * any_day) / (_same_weekday(working, YEAR_WEEKS) + 20)
    rarity = -np.log(np.maximum(weekday, any_day))
    shut = (_lagged(lapses, 364) | _lagged(lapses, 365) | _lagged(lapses, 366)) & (counts == 0)
    for key, *rows in zip(keys, sums, usual, quiet, expected, rarity, shut, strict=True):
        yield _Habit(key, days, *rows)


def _same_weekday(values: Floats | Mask, weeks: int) -> Floats:
    """For each day, the sum over its weekday in so many weeks before."""
    by_week = values.reshape(len(values), values.shape[1] // 7, 7)
    before = np.cumsum(by_week, axis=1, dtype=float) - by_week
    before[:, weeks:] -= before[:, :-weeks].copy()
    return np.asarray(before.reshape(values.shape))


def _usual(counts: Floats, working: Mask) -> Floats:
    logs = _same_weekday(np.log1p(np.maximum(counts, 0)) * working, RECENT_WEEKS)
    return np.asarray(np.expm1(logs / np.maximum(_same_weekday(working, RECENT_WEEKS), 1)))


def _lagged(values: NDArray[Any], days: int) -> NDArray[Any]:
    lagged = np.zeros_like(values)
    lagged[:, days:] = values[:, :-days]
    return lagged


def _silences(scope: Scope, group: Group, habit: _Habit, first: int) -> Iterator[Candidates]:
    columns = np.flatnonzero(
        habit.expected & habit.quiet & (habit.days >= first) & (habit.days <= scope.last_day)
    )
    if not len(columns):
        return
    runs = np.cumsum(~habit.quiet)[columns]
    judged = np.maximum.accumulate(habit.days[columns] + _delays(habit)[columns])
    for run in np.unique(runs[np.isin(judged, scope.days)]).tolist():
        ripe = (runs == run) & (judged <= scope.days[-1])
        silent = columns[ripe]
        if (~habit.quiet[: silent[0]])[-LOOK_BACK:].any() and habit.days[silent[0]] > first + 7:
            yield _candidate(scope, group, habit, silent, int(judged[ripe][-1]))


def _delays(habit: _Habit) -> Ints:
    """For each day, how long a group's lines take to be known. A month's last day has a habit of its own."""
    lateness, posted = habit.sums["known"] - habit.days, habit.sums["count"] > 0
    months = np.append(habit.days, habit.days[-1] + 1).astype("datetime64[D]").astype("datetime64[M]")
    month_end, usual = np.diff(months).astype(bool), np.sort(lateness[posted][-40:])
    at_month_end = lateness[posted & month_end][-3:].max(initial=0)
    return np.asarray(
        np.clip(np.maximum(usual[len(usual) * 9 // 10], at_month_end * month_end), 0, LONGEST_DELAY)
    )


def _candidate(scope: Scope, group: Group, habit: _Habit, silent: Ints, day: int) -> Candidates:
    rarities, posted = np.sort(habit.rarity[silent]), int(habit.sums["count"][silent].sum())
    before = habit.sums[np.maximum(silent[:, None] - 7 * np.arange(1, RECENT_WEEKS + 1), 0)]
    balanced = 2 * np.abs(before["net"].sum()) < before["debits"].sum()
    side, had_lines = "debits" if balanced else "net", before["count"] > 0
    expected = float(((before[side] * had_lines).sum(axis=1) / np.maximum(had_lines.sum(axis=1), 1)).sum())
    (start, end), missing = habit.days[silent[[0, -1]]].tolist(), habit.usual[silent].sum()

    def describe(_: int) -> Finding | None:
        usual = scope.memory.members(group, habit.key, start - LOOK_BACK, start - 1)
        if not len(usual) or _new_lines(scope, group, start, end) >= TAKEN_OVER * missing:
            return None
        came = f"only {counted(posted, 'line')}" if posted else "nothing"
        name = describing.group_name(scope, group, usual[0])
        when = on_days(to_date(start), to_date(end))
        worth = roughly(expected, scope.text("currency", usual[0]))
        summary = (
            f"A batch may be missing: {name} posted {came} {when}, "
            f"against the usual {missing:,.0f} lines or so, of about {worth}"
        )
        found = {
            "key": key_of(f"{CHECK.name} by_{group.name.lower()}", habit.key, start),
            "expected": expected,
        }
        return describing.absence(
            scope,
            CHECK.name,
            usual,
            summary,
            **found,
            day=day,
            start=start,
            end=end,
            actual=money.estimate(habit.sums[side][silent].sum()),
            links=[key_of(CHECK.name, habit.key, one) for one in range(start, end + STRAY_DAYS)],
            whole=True,
            open_until=day + 3,
            whole_feed=group == Group.LEDGER,
        )

    return Candidates(
        describe=describe,
        stakes=np.array([expected]),
        currency=habit.sums["currency"].max(keepdims=True),
        day=np.array([start]),
        error=mix(habit.key, start),
        features={
            "never_lapses": rarities[-1],
            "further_days": min(rarities[:-1].sum(), 15),
            "many_lines": np.log(np.clip(habit.usual[silent].max(), 1, 60)),
            "trickle": posted > 0,
            "journals": balanced,
            "one_account": group == Group.ACCOUNT,
            "shut_last_year": habit.shut_last_year[silent].mean(),
        },
    )


def _new_lines(scope: Scope, group: Group, start: int, end: int) -> int:
    """Those of these days, under names that were unknown a week before."""
    sums = scope.memory.sums(group)
    during = sums.values[(sums.days >= start) & (sums.days <= end)]
    return int(during["count"][sums.count(during["key"], 0, start - 8) == 0].sum())


CHECK = Check(
    name="missing-batch",
    title="Missing batch",
    description="The ledger, a department or a source posted next to nothing on days when it usually posts.",
    advice="See whether its import ran, or whether it was shut on those days.",
    of_days=find,
    features=(
        Feature("never_lapses", "it seldom has a day without lines"),
        Feature("further_days", "the silence has lasted"),
        Feature("many_lines", "it usually has many lines"),
        Feature("trickle", "a few lines did come", against=True),
        Feature("journals", "its lines come a journal at a time", against=True),
        Feature("one_account", "only one account is silent", against=True),
        Feature("shut_last_year", "it was shut at this time last year", against=True),
    ),
)
