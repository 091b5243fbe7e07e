"""What an added event or a changed threshold would have done to the days already judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np
from sqlalchemy import Connection

from ledgerwatch.database import entries, months, past_days, queue, series
from ledgerwatch.database import plan as stored_plan
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.past_days import PastDays
from ledgerwatch.database.queue import Filter, Standing
from ledgerwatch.engine.days import renewal_end, renewal_start, to_date, to_day
from ledgerwatch.engine.detect.checks.catalogue import DAY_TOTAL
from ledgerwatch.engine.detect.totals.band import bands
from ledgerwatch.engine.detect.totals.day_state import LOOK_BACK
from ledgerwatch.engine.forecast.composing import DAYS_AFTER, DAYS_BEFORE
from ledgerwatch.engine.forecast.history import HISTORY_DAYS
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import adjusted
from ledgerwatch.engine.published import Alert
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.report import phrases
from ledgerwatch.web.rejudging import Run, by_series, judge, without_match
from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import History, Series

DAYS = 184
SERIES_JUDGED, SERIES_FORECAST, RENEWALS = 500, 12, 4
"""Limits that keep a threshold's preview to a second or two, and an event's to about a minute."""


@dataclass(frozen=True)
class Shift:
    """One series' sums over the days that were forecast again."""

    series: Series
    actual: float
    before: float
    after: float


@dataclass(frozen=True)
class Preview:
    matching: int
    """How many series the change applies to."""
    tried: int = 0
    days: tuple[int, int] | None = None
    """None if it bears on no day that has been judged."""
    going: list[Standing] = field(default_factory=list)
    staying: int = 0
    """Of the alerts that were raised."""
    coming: list[Run] = field(default_factory=list)
    """Days that would be flagged, and that no alert covers."""
    shifts: list[Shift] = field(default_factory=list)


def matching(tree: AccountTree, glob: str) -> list[int]:
    """The ids of the series."""
    nodes = np.flatnonzero([fnmatchcase(code, glob) for code in tree.codes])
    numbers: list[int] = (np.flatnonzero(np.isin(tree.node_of, nodes)) + 1).tolist()
    if not numbers and glob != "*":
        raise InputError(f"no account matches {glob!r}. Give a whole code, or a pattern such as 6*")
    return numbers


def of_thresholds(connection: Connection, numbers: list[int], change: Adjusted) -> Preview:
    judged = _judged_days(connection)
    if judged is None:
        return Preview(len(numbers))
    days = max(judged[0], judged[1] - DAYS + 1), judged[1]
    tried = past_days.most_flagged(connection, numbers, *days, SERIES_JUDGED)
    names, past = _names(connection, tried), past_days.read(connection, tried, days[0] - LOOK_BACK, days[1])
    plans = _plans(connection, change)
    before, after = (judge(past, names, plan) for plan in plans)
    return _compared(connection, Preview(len(numbers), len(tried), days), names, plans, before, after)


def of_event(connection: Connection, numbers: list[int], event: Event, source: ForecastSource) -> Preview:
    """Forecasts the weeks around the event twice, with it and without, so that nothing else differs."""
    judged, plans = _judged_days(connection), _plans(connection, Adjusted(0, event))
    origins = _renewals(event, plans[1], judged) if judged else []
    if not judged or not origins:
        return Preview(len(numbers))
    days = max(origins[0], judged[0]), min(renewal_end(origins[-1]), judged[1])
    tried = past_days.most_flagged(connection, numbers, *days, SERIES_FORECAST)
    begins = max(origins[0] - HISTORY_DAYS, (months.span(connection) or days)[0])
    names, past = _names(connection, tried), past_days.read(connection, tried, begins, days[1])
    versions = [_forecast_again(past, names, origins, judged[0], plan, source) for plan in plans]
    before, after = (judge(version, names, plans[0]) for version in versions)

    own = np.isin(np.arange(past.amounts.shape[1]) + past.first, _days_of(event, plans[1], judged))
    sums = [past.amounts, *(version.bands["expected"] for version in versions)]
    known = own & ~np.isnan(sums[1])
    shifts = [
        Shift(one, *(values[row, known[row]].sum() for values in sums)) for row, one in enumerate(names)
    ]
    shifts = sorted(
        (one for one, days in zip(shifts, known, strict=True) if days.any()),
        key=lambda one: -abs(one.after - one.before),
    )
    preview = Preview(len(numbers), len(tried), days, shifts=shifts)
    return _compared(connection, preview, names, plans, before, after)


def _judged_days(connection: Connection) -> tuple[int, int] | None:
    first, span = past_days.first_scored(connection), months.span(connection)
    return None if first is None or span is None else (first, span[1])


def _names(connection: Connection, numbers: list[int]) -> list[Series]:
    known = series.named(connection, numbers)
    return [known[number] for number in numbers]


def _plans(connection: Connection, change: Adjusted) -> tuple[Plan, Plan]:
    """As it stands, and with the change."""
    now = adjusted(
        stored_plan.read(connection), [entry.adjusted for entry in entries.adjustments(connection)]
    )
    return now, adjusted(now, [change])


def _days_of(event: Event, plan: Plan, judged: tuple[int, int], before: int = 0, after: int = 0) -> list[int]:
    """The judged days of the event, and of its later occurrences, which learn from it."""
    calendar = plan.calendar(to_date(judged[0]).year, to_date(judged[1]).year)
    spans = [
        range(max(to_day(one.start) - before, judged[0]), min(to_day(one.end) + after, judged[1]) + 1)
        for one in (event, *calendar.events)
        if one.key == event.key and one.start >= event.start
    ]
    return sorted({day for span in spans for day in span})


def _renewals(event: Event, plan: Plan, judged: tuple[int, int]) -> list[int]:
    return sorted(set(map(renewal_start, _days_of(event, plan, judged, DAYS_BEFORE, DAYS_AFTER))))[:RENEWALS]


def _forecast_again(
    past: PastDays,
    names: list[Series],
    origins: Sequence[int],
    live_from: int,
    plan: Plan,
    source: ForecastSource,
) -> PastDays:
    # A day with no total is empty once the series has begun.
    begun = np.logical_or.accumulate(~np.isnan(past.amounts), axis=1)
    amounts = np.where(begun, np.nan_to_num(past.amounts), np.nan)
    history, renewed = History(tuple(names), to_date(past.first), amounts, past.flagged), past.bands.copy()
    for origin in origins:
        start = origin - past.first
        old_enough = np.flatnonzero(begun[:, : max(start, 0)].sum(axis=1) >= max(source.warm_up, 1))
        if len(old_enough):
            made = bands(
                source.forecast(history.before(to_date(origin)), old_enough.tolist(), live_from, plan)
            )
            week = renewed[:, start : renewal_end(origin) - past.first + 1]
            scored = ~np.isnan(week["expected"][old_enough])
            week[old_enough] = np.where(scored, made[:, : week.shape[1]], week[old_enough])
    return replace(past, bands=renewed)


def _compared(
    connection: Connection,
    preview: Preview,
    names: list[Series],
    plans: tuple[Plan, Plan],
    before: list[Run],
    after: list[Run],
) -> Preview:
    """An alert goes if no flagged day is left to it, and no other check has found an amount worth telling."""
    first, last = preview.days or (0, 0)
    raised = [
        one for one in queue.listed(connection, Filter(days=(first, last))) if one.change != "withdrawn"
    ]
    tried, flagged_before, flagged_after = set(names), by_series(before), by_series(after)
    going, staying, covered = [], 0, set()
    for one in raised:
        alert = one.alert
        own = {Series(account, alert.currency or "") for account in (alert.account, *alert.accounts)} & tried
        if not own:
            continue
        was, would_be = (_touching(alert, own, runs) for runs in (flagged_before, flagged_after))
        covered.update(would_be)
        if alert.check in ("", DAY_TOTAL):
            loses_ground = bool(was)
        else:
            old, new = (plan.thresholds_of(alert.account).min_amount for plan in plans)
            loses_ground = old <= phrases.stake(alert) < new
        if loses_ground and not would_be:
            going.append(one)
        else:
            staying += 1
    coming = [run for run in without_match(after, before) if run.last >= first and run not in covered]
    return replace(preview, going=going, staying=staying, coming=coming)


def _touching(alert: Alert, own: set[Series], runs: dict[Series, list[Run]]) -> list[Run]:
    first, last = to_day(alert.start), to_day(alert.end)
    return [run for one in own for run in runs.get(one, ()) if run.first <= last and first <= run.last]
