"""The days that a report carries for its charts: which, and packed how."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import orjson

from ledgerwatch.engine.published import Alert
from ledgerwatch.report import phrases
from ledgerwatch.report.account_days import (
    ACTUAL,
    EVENTLESS,
    EXPECTED,
    FALLBACK,
    FLAGGED,
    INACTIVE,
    LOWER,
    RULE,
    RULES,
    AccountDays,
)
from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.history import Floats, Series

WHOLE_SERIES, WHOLE_DAYS = 2_000, 400_000
"""So that the page can be mailed, at most this many series have all their days, and this many days in all."""
LEAD = timedelta(28)
"""A chart begins this long before what it is about."""
BEFORE, AFTER = timedelta(14), timedelta(2)
"""Past that limit, a series has only the days around its alerts."""

REASONS = [phrases.decision(rule, fallback) for fallback in (False, True) for rule in RULES]
REASONS.append("This day is before the review.")


def embedded_days(
    table: AccountDays, calendar: Calendar, alerts: Sequence[Alert], quiet: Iterable[Series]
) -> dict[Series, list[dict[str, Any]]]:
    """Each series' stretches of days. Room goes to `alerts` in their order, `quiet`, and then the largest."""
    if not table.first or not table.last:
        return {}
    first, last = table.first - LEAD, table.last
    room = min(WHOLE_SERIES, WHOLE_DAYS // ((last - first).days + 1))
    largest = np.argsort(-table.sums(np.abs(table.values[ACTUAL])), kind="stable")[:room]
    others = [alert.series(account) for alert in alerts for account in alert.accounts]
    wanted = dict.fromkeys(
        [*map(Alert.series, alerts), *others, *quiet, *(table.series[at] for at in largest)]
    )

    spans = defaultdict(list, {series: [(first, last)] for series in list(wanted)[:room]})
    whole = set(spans)
    for alert in alerts:
        if alert.series() not in whole:
            spans[alert.series()].append((alert.start - BEFORE, min(alert.end + AFTER, last)))

    starts = np.array([event.start.toordinal() for event in calendar.events])
    ends = np.array([event.end.toordinal() for event in calendar.events])

    def packed(series: Series, start: date, end: date) -> dict[str, Any]:
        near = np.flatnonzero((starts <= end.toordinal()) & (ends >= start.toordinal())).tolist()
        return {
            "start": start,
            "end": end,
            "whole": series in whole,
            "columns": _columns(table.stretch(series, start, end)),
            "events": [at for at in near if calendar.events[at].touches(series.account, series.entity)],
        }

    return {series: [packed(series, *span) for span in _merged(own)] for series, own in spans.items()}


def _merged(spans: list[tuple[date, date]]) -> list[tuple[date, date]]:
    merged: list[tuple[date, date]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start <= end:
            merged.append((start, end))
    return merged


def _columns(values: Floats) -> str:
    """The columns of `day_chart`'s rows, as JSON of their own, so that the page parses only what it shows."""
    actual = np.where(values[RULE] == RULES.index(INACTIVE), np.nan, values[ACTUAL].round(6))
    reasons = np.nan_to_num(values[RULE] + len(RULES) * values[FALLBACK], nan=len(REASONS) - 1)
    # No finer than `phrases.rounded` shows them.
    band = values[LOWER : EVENTLESS + 1]
    band = np.where(np.abs(band) < 100, band.round(2), band.round())
    band[-1, band[-1] == band[EXPECTED - LOWER]] = np.nan
    columns = np.vstack([actual, values[FLAGGED] > 0, reasons, band])
    text = orjson.dumps(columns, option=orjson.OPT_SERIALIZE_NUMPY)
    return text.replace(b".0,", b",").decode()
