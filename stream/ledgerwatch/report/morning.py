"""Reads from the database what a morning's report shows, and no more."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ledgerwatch.database import (
    adjustments,
    alerts,
    coverage,
    marks,
    months,
    plan,
    series,
    stated,
    totals,
)
from ledgerwatch.database.month_sums import RecentMonths
from ledgerwatch.database.schema import HISTORY
from ledgerwatch.engine import money
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.days import month_end, to_date, to_day
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.published import AlertEvent
from ledgerwatch.engine.stored import Coverage
from ledgerwatch.report.account_days import RULES, rule_codes
from ledgerwatch.report.embedded_days import LEAD
from ledgerwatch.report.findings import by_worth
from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import History, Series

EARLIER_TOTALS = 100_000
"""How many totals from before the review are read, for its charts."""
Posting = list[Series]
"""Every series, by its id less one."""
_COLUMNS = {"amount": "amount", "lower": "q0.02", "expected": "q0.5", "upper": "q0.98"}


@dataclass(frozen=True)
class Morning:
    events: list[alerts.Event]
    days: pd.DataFrame
    history: History
    calendar: Calendar
    notes: list[str]
    account_names: dict[str, str]
    rates: Rates
    closing: dict[Series, float]
    coverage: list[Coverage]


def read_morning(connection: Connection, since: date) -> Morning:
    start = to_day(since)
    # By the time of the last news too, since a late line can raise an alert for an older day.
    events = alerts.events_of(connection, alerts.with_news(connection, start, str(to_date(start + 2))))
    first = min([start, *(to_day(event.data.start) for event in events)])
    oldest, last = months.span(connection) or (start, start - 1)
    shown_from = max(first - LEAD.days, oldest)
    posting, recent = series.every(connection), totals.figures(connection, start, last)

    room, charted, notes = EARLIER_TOTALS // max(start - shown_from, 1), None, []
    if len(posting) > room:
        charted = _worth_a_chart(events, posting, recent, room)
        notes = [f"Days before {since} are shown only for the accounts with the most at stake."]
    rows = np.concatenate([totals.figures(connection, shown_from, start - 1, charted), recent])
    reviewed = rows[(rows["day"] >= first) & (rows["status"] != HISTORY)]
    if not len(reviewed):
        raise InputError(f"no day has closed since {since}")

    until = marks.read(connection, marks.HISTORY_UNTIL) or 0
    history = _history(rows[rows["day"] < max(first, until)], posting, shown_from, until)
    calendar = adjustments.plan_in_force(connection).calendar(to_date(shown_from).year, to_date(last).year)
    return Morning(
        events,
        _frame(reviewed, posting),
        history,
        calendar,
        notes,
        plan.names(connection, {one.account for one in posting}),
        stated.rates(connection),
        _closing(connection, posting, first, last),
        coverage.read(connection),
    )


def _closing(connection: Connection, posting: Posting, first: int, last: int) -> dict[Series, float]:
    """The year-end closing entries of these days."""
    stored, closed = RecentMonths(posting).seen_by(connection), defaultdict[Series, float](float)
    for month in (one for one in stored.stored if first <= month_end(one) <= last):
        for number, amount in stored.closing(month).amounts.items():
            closed[posting[number - 1]] += amount / money.MILLION
    return closed


def _worth_a_chart(events: Sequence[alerts.Event], posting: Posting, recent: Rows, room: int) -> list[int]:
    """The series of the largest alerts, then of those that an event moved most, then the largest."""
    raised = by_worth([one.data for one in events if isinstance(one, AlertEvent)])
    ids = {name: number for number, name in enumerate(posting, 1)}
    alerting = [ids.get(alert.series()) for alert in raised]
    lifts = np.nan_to_num(np.abs(recent["expected"] - recent["eventless"]))
    moved = recent["series"][np.argsort(-lifts)[: min(np.count_nonzero(lifts), room // 2)]]
    largest = np.argsort(-np.bincount(recent["series"], np.abs(recent["amount"])))[:room]
    return list(dict.fromkeys(filter(None, [*alerting, *moved.tolist(), *largest.tolist()])))[:room]


def _frame(rows: Rows, posting: Posting) -> pd.DataFrame:
    frame = pd.DataFrame(posting, columns=list(Series._fields)).take(rows["series"] - 1)
    frame = frame.reset_index(drop=True).assign(date=rows["day"].astype("datetime64[D]"))
    frame = frame.assign(**{column: rows[name] for name, column in _COLUMNS.items()})
    frame = frame.assign(eventless=rows["eventless"], flagged=(rows["flagged"] != 0).astype(int))
    rules = pd.Categorical.from_codes(rule_codes(rows), pd.Index(RULES))
    frame = frame.assign(rule=rules, fallback=rows["fallback"] != 0)
    return frame.drop(columns=[name for name in ("currency", "entity") if (frame[name] == "").all()])


def _history(rows: Rows, posting: Posting, start: int, until: int) -> History:
    numbers, at = np.unique(rows["series"], return_inverse=True)
    end = max(rows["day"].max(initial=start) + 1, until)
    # A day of history has a total only if it had lines.
    amounts = np.tile(np.where(np.arange(start, end) < until, 0.0, np.nan), (len(numbers), 1))
    amounts[at, rows["day"] - start] = rows["amount"]
    return History(tuple(posting[number - 1] for number in numbers.tolist()), to_date(start), amounts)
