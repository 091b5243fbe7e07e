"""Which days a job covers, where the user has said and where not."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.offline.ledger import Ledger
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import MEDIAN, WARM_UP_DAYS, Forecast

Day = date | str
DEFAULT_MONTHS = 3
MAX_DAYS_BEYOND = 366
"""How far a period may reach past either end of its history."""


def as_date(day: Day) -> date:
    try:
        return date.fromisoformat(str(day).strip()[:10])
    except ValueError:
        raise InputError(f"{day!r} is not a date like 2025-11-28") from None


def backtest_period(
    ledger: Ledger, start: date | None, end: date | None, given: Sequence[Forecast]
) -> tuple[date, date]:
    """By default the days of the `given` forecasts, or else the last three months."""
    history = ledger.past.history
    if given:
        days = [month.start + timedelta(int(at)) for month in given for at in _known_days(month)]
        start, end = start or min(days), end or min(max(days), history.end)
    asked, end = end, end or last_full_day(ledger)
    if start is None:
        recent = (pd.Period(end, "M") - (DEFAULT_MONTHS - 1)).start_time.date()
        start = max(recent, _earliest_start(history.start, end))
        if start > end:
            raise InputError(
                f"{ledger.file.name} begins on {history.start}. A backtest to {end} needs over "
                f"{WARM_UP_DAYS} days of history, and does best with two years"
            )
    if start > end:
        why = "" if asked else f", the last full day of {ledger.file.name}"
        raise InputError(f"the backtest would start on {start}, after its end on {end}{why}")
    if (
        end < history.start
        or max(history.start - start, end - history.end).days > MAX_DAYS_BEYOND
        or (start - history.end).days > 31
    ):
        raise InputError(
            f"{start} to {end} lies outside {ledger.file.name}: {history.start} to {history.end}"
        )
    return start, end


def first_day_as_of(morning: date, begins: date) -> date:
    """Three months back, but no earlier than leaves half of a short history to learn from."""
    recent = (pd.Timestamp(morning) - pd.DateOffset(months=DEFAULT_MONTHS)).date()
    return max(recent, _earliest_start(begins, morning - timedelta(1)))


def _earliest_start(begins: date, end: date) -> date:
    return begins + max((end - begins) / 2, timedelta(WARM_UP_DAYS))


def _known_days(month: Forecast) -> np.ndarray:
    return np.flatnonzero(~np.isnan(month.quantiles[..., MEDIAN]).all(axis=0))


def last_full_day(ledger: Ledger) -> date:
    """Neither a day that the export cut short, nor one that only a few post-dated rows reach."""
    booked = max(int(chunk.rows["time"].max()) for chunk in ledger.file.chunks)
    unknown = min(date.today(), to_date(ledger.settings.days.day(booked) + 1))
    history = ledger.past.history.before(max(unknown, ledger.past.history.start + timedelta(1)))
    daily = (np.abs(history.amounts) > 0).sum(axis=0)
    weekly, active = np.convolve(daily, np.ones(7))[: len(daily)], np.flatnonzero(daily)[-60:]
    if not len(active):
        return history.end
    full = (daily[active] >= np.median(daily[active]) / 4) & (weekly[active] >= np.median(weekly[active]) / 2)
    last = history.start + timedelta(int(active[full].max(initial=active[0])))
    begins, ends = (ledger.settings.days.end(to_day(last) + shift) for shift in (-1, 0))
    newest = max(
        int(chunk.rows["time"][chunk.rows["day"] == to_day(last)].max(initial=0))
        for chunk in ledger.file.chunks
    )
    return last - timedelta(last == history.end and begins < newest < ends)
