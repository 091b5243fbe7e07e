"""What each account would have done with no event, estimated from its own totals (the paper's 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event
from ledgerwatch_models.embeddings.profiles import typical_day
from ledgerwatch_models.history import Floats, History

EXCLUDED_BEFORE, EXCLUDED_AFTER = 2, 4
CLOSE_DAYS = 3
WEEKS_EACH_SIDE, CLOSES_EACH_SIDE = 7, 3
LARGEST_DAY = 100.0
"""In typical days. Anything larger is cut to this, so that a typing mistake teaches nothing."""
LEAST_SPREAD = 0.02
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Panel:
    """Accounts in units of their typical day, and signed so that it is positive."""

    start: date
    actual: Floats
    """(accounts, days)."""
    baseline: Floats
    scores: Floats
    """Residuals as robust z-scores."""
    touched: NDArray[np.bool_]
    """(events, accounts)."""


def quantiles(values: Floats, levels: Sequence[float]) -> Floats:
    """(levels, ...), over the last axis and skipping NaN. Many times quicker than `nanquantile`."""
    if not values.shape[-1]:
        return np.full((len(levels), *values.shape[:-1]), np.nan)
    ordered = np.sort(values, axis=-1)
    ranks = np.maximum(np.isfinite(values).sum(axis=-1, keepdims=True) - 1, 0) * np.array(levels)
    low, high = (np.take_along_axis(ordered, f(ranks).astype(int), -1) for f in (np.floor, np.ceil))
    return np.asarray(np.moveaxis(low + (high - low) * (ranks % 1), -1, 0))


def median(values: Floats) -> Floats:
    return np.asarray(quantiles(values, [0.5])[0])


def mean(values: Floats) -> Floats:
    """Over the last axis, skipping NaN; NaN where nothing is known."""
    known = np.isfinite(values).sum(axis=-1)
    return np.asarray(np.nansum(values, axis=-1) / np.where(known, known, np.nan))


def _rolling_median(values: Floats, each_side: int) -> Floats:
    """Along the last axis. Where a whole window is unknown, the median of everything."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(each_side, each_side)], constant_values=np.nan)
    local = median(sliding_window_view(padded, 2 * each_side + 1, axis=-1))
    return np.nan_to_num(np.where(np.isnan(local), median(values)[..., None], local))


def _by_weekday(clean: Floats, start: date) -> Floats:
    lead, days = start.weekday(), clean.shape[1]
    padded = np.pad(clean, [(0, 0), (lead, -(lead + days) % 7)], constant_values=np.nan)
    weeks = padded.reshape(len(clean), -1, 7).swapaxes(1, 2)
    rolling = _rolling_median(weeks, WEEKS_EACH_SIDE).swapaxes(1, 2).reshape(len(clean), -1)
    return rolling[:, lead : lead + days]


def _close_columns(history: History, calendar: Calendar) -> list[NDArray[np.int64]]:
    """Each period's last days as (CLOSE_DAYS, periods): among business days, then among all days."""
    first = np.datetime64(history.start)
    ends = np.array([e.end for e in calendar.events if e.kind == PERIOD_END], "datetime64[D]")
    if not len(ends):
        months = np.arange(np.datetime64(history.start, "M"), np.datetime64(history.end, "M") + 1)
        ends = (months + 1).astype("datetime64[D]") - 1
    holidays = [event.start for event in calendar.events if event.kind == HOLIDAY and not event.accounts]
    back = -np.arange(CLOSE_DAYS)[:, None]
    business = np.busday_offset(ends, back, roll="backward", holidays=holidays)
    return [(days - first).astype(np.int64) for days in (business, ends + back)]


def _close_adjustment(
    residual: Floats, clean: NDArray[np.bool_], columns: NDArray[np.int64], close_driven: NDArray[np.bool_]
) -> Floats:
    """What closes add to each day."""
    held = (columns >= 0) & (columns < residual.shape[1])
    safe = np.where(held, columns, 0)
    at_close = np.where(held, residual[:, safe], np.nan)
    usual = np.nan_to_num(median(np.where(clean[:, safe], at_close, np.nan)))
    added = np.repeat(usual[..., None], columns.shape[1], axis=-1)
    # For an accrual account the close is the whole signal, so it follows the closes around it.
    added[close_driven] = _rolling_median(at_close[close_driven], CLOSES_EACH_SIDE)
    adjustment = np.zeros(residual.shape)
    adjustment[:, columns[held]] = added[:, held]
    return adjustment


def _touched(history: History, events: Sequence[Event]) -> NDArray[np.bool_]:
    scopes = {event.accounts: event for event in events}
    rows = {scope: [event.touches(s.account) for s in history.series] for scope, event in scopes.items()}
    return np.array([rows[event.accounts] for event in events], bool).reshape(
        len(events), len(history.series)
    )


def in_typical_days(history: History) -> Floats:
    """Each account of `history` has a typical day."""
    scales = np.array([typical_day(row) for row in history.amounts])
    # Rounding makes the result the same in any unit of money.
    return np.asarray(np.clip(history.amounts / scales[:, None], -LARGEST_DAY, LARGEST_DAY).round(6))


def panel_of(history: History, calendar: Calendar, events: Sequence[Event]) -> Panel:
    """`history` has at least one day, and each of its accounts has a typical day."""
    actual = in_typical_days(history)
    clean = np.isfinite(actual)
    disturbing = [event for event in calendar.events if event.kind != PERIOD_END]
    for event, rows in zip(disturbing, _touched(history, disturbing), strict=True):
        first, last = (
            history.column(event.start) - EXCLUDED_BEFORE,
            history.column(event.end) + EXCLUDED_AFTER,
        )
        clean[rows, max(first, 0) : max(last + 1, 0)] = False
    # Where events leave too few days alone, medians over all days are the better guess.
    crowded = clean.sum(axis=1) < 0.15 * np.isfinite(actual).sum(axis=1)
    clean[crowded] = np.isfinite(actual[crowded])

    weekly = _by_weekday(np.where(clean, actual, np.nan), history.start)
    close_driven = np.abs(weekly).mean(axis=1) < 0.05
    business, by_date = (
        _close_adjustment(actual - weekly, clean, columns, close_driven)
        for columns in _close_columns(history, calendar)
    )
    errors = [
        np.nansum(np.abs(actual - weekly - added), axis=1, keepdims=True) for added in (business, by_date)
    ]
    baseline = weekly + np.where(errors[0] <= errors[1], business, by_date)

    residual = actual - baseline
    spread = MAD_TO_SIGMA * median(np.where(clean & (np.abs(baseline) > 0.05), np.abs(residual), np.nan))
    scores = residual / np.maximum(np.nan_to_num(spread, nan=1.0), LEAST_SPREAD)[:, None]
    return Panel(history.start, actual, baseline, scores, _touched(history, events))
