"""What an added event or a changed threshold would have done to the days already judged.

The engine runs twice on the stored books, without the change and with it, so that nothing else differs.
"""

from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ledgerwatch.database import adjustments, entries, lines, marks, past_days, queue, series, stated
from ledgerwatch.database import plan as stored_plan
from ledgerwatch.database.queue import Standing
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.forecast.composing import DAYS_BEFORE
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import adjusted
from ledgerwatch.engine.published import Alert
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.offline.replay import Replayed
from ledgerwatch.offline.rerun import Afresh, read_books
from ledgerwatch.report import phrases
from ledgerwatch.report.findings import by_worth, latest
from ledgerwatch.web.visit import Site
from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Series

DAYS, LINES, SERIES, FORECASTS = 366, 2_000_000, 1_000, 2_000
"""They keep a preview to minutes. A forecast is of one series for a week."""


@dataclass(frozen=True)
class Shift:
    """One series' sums over the event's days."""

    series: Series
    actual: float
    before: float
    after: float


@dataclass(frozen=True)
class Preview:
    days: tuple[int, int] | None = None
    """None if it bears on no day that has been judged."""
    only: int = 0
    """Past the limits, how many accounts it was tried on."""
    going: list[Standing] = field(default_factory=list)
    coming: list[Standing] = field(default_factory=list)
    changing: list[Standing] = field(default_factory=list)
    """As they would be, with other days or another amount."""
    staying: int = 0
    shifts: list[Shift] = field(default_factory=list)


def preview(site: Site, change: Adjusted) -> Preview:
    event = change.event
    with site.database.reading() as connection:
        first, last = past_days.first_scored(connection), marks.read(connection, marks.SETTLED)
        if first is None or last is None or (event and to_day(event.start) - DAYS_BEFORE > last):
            return Preview()
        first, every = max(first, last - DAYS + 1), series.every(connection)
        plans = _plans(connection, change)
        touched = [number for number, one in enumerate(every, 1) if change.touches(one.account, one.entity)]
        since = max(first, to_day(event.start) - DAYS_BEFORE) if event else first
        room = FORECASTS // ((last - since) // 7 + 1) if event else SERIES
        tried = past_days.most_flagged(connection, touched, first, last, min(room, SERIES), LINES)
        if touched and not tried:
            raise InputError(f"each of these accounts has over {LINES:,} lines")
        whole = len(every) <= SERIES and lines.count(connection, last, since=0) <= LINES
        books = read_books(connection, site.settings.rules, first, last, None if whole else tried)
    if books is None:
        return Preview()
    afresh = Afresh(site.forecaster, {every[number - 1] for number in tried}, since) if event else None
    before, after = (books.rerun(plan, afresh) for plan in plans)
    with site.database.reading() as connection:
        was, would_be = _alerts(before), _alerts(after)
        if not whole:  # A part of the books can look wrong where the whole did not.
            raised = {one.alert.alert for one in queue.of_ids(connection, list(was))}
            would_be = {name: alert for name, alert in would_be.items() if name in raised or name not in was}
            was = {name: alert for name, alert in was.items() if name in raised}
        compared = _compared(connection, was, would_be)
    only = 0 if whole and len(tried) == len(touched) else len(tried)
    return replace(
        compared, days=(first, last), only=only, shifts=_shifts(event, before, after) if event else []
    )


def _plans(connection: Connection, change: Adjusted) -> tuple[Plan, Plan]:
    """As it stands, and with the change."""
    balances, rates = tuple(stated.trial_balances(connection)), tuple(stated.listed_rates(connection))
    given = replace(stored_plan.read(connection), trial_balance=balances, rates=rates)
    in_force = [entry.adjusted for entry in adjustments.in_force(connection)]
    newest = msgspec.structs.replace(change, sequence=entries.last_sequence(connection) + 1)
    return adjusted(given, in_force), adjusted(given, [*in_force, newest])


def _alerts(run: Replayed) -> dict[str, Alert]:
    """Those that stand at its end, the most money first."""
    standing = [event.data for event in latest(run.events).values() if event.change != "withdrawn"]
    found = by_worth([one for one in standing if isinstance(one, Alert)])
    return {alert.alert: alert for alert in found}


def _compared(connection: Connection, before: dict[str, Alert], after: dict[str, Alert]) -> Preview:
    kept = [alert for name, alert in after.items() if name in before]
    changing = [alert for alert in kept if _figures(alert) != _figures(before[alert.alert])]
    gone = [alert for name, alert in before.items() if name not in after]
    # One that the live service raised under earlier settings, or under another id, is not stored.
    stored = {one.alert.alert: one for one in queue.of_ids(connection, [alert.alert for alert in gone])}
    names = stored_plan.names(connection, {alert.account for alert in (*gone, *after.values())})

    def unstored(alert: Alert) -> Standing:
        return Standing(alert, name=names.get(alert.account))

    return Preview(
        going=[stored.get(alert.alert) or unstored(alert) for alert in gone],
        coming=[unstored(alert) for name, alert in after.items() if name not in before],
        changing=list(map(unstored, changing)),
        staying=len(kept) - len(changing),
    )


def _figures(alert: Alert) -> tuple[object, ...]:
    return alert.account, alert.start, alert.end, round(phrases.stake(alert))


def _shifts(event: Event, before: Replayed, after: Replayed) -> list[Shift]:
    days = before.days.assign(after=after.days["q0.5"])
    days = days[
        days["date"].between(pd.Timestamp(event.start), pd.Timestamp(event.end)) & days["after"].notna()
    ]
    days = days.assign(**{name: "" for name in Series._fields if name not in days})
    sums = days.groupby(list(Series._fields))[["amount", "q0.5", "after"]].sum()
    moved = sums[~np.isclose(sums["q0.5"], sums["after"])]
    shifts = [Shift(Series(*key), *figures) for key, *figures in moved.itertuples()]
    return sorted(shifts, key=lambda one: -abs(one.after - one.before))
