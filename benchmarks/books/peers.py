"""Prophet and a plain seasonal rule on each account's day totals, given every advantage that is simple.

They ignore gaps below a least amount, their runs of days are one alert, and their bad days are one incident.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.books.scoring import Raised, count_items
from benchmarks.evaluation.baselines import baseline_forecast
from ledgerwatch_models.calendar.named import named_events
from ledgerwatch_models.forecasting.forecast import MEDIAN

INCIDENT_ACCOUNTS = 5
THRESHOLDS = np.geomspace(300, 0.3, 70)
"""In half-widths of the band."""


@dataclass(frozen=True)
class Departures:
    """Days by accounts."""

    gaps: pd.DataFrame
    half_widths: pd.DataFrame

    def raised(self, threshold, least_gap):
        sizes = self.gaps.abs()
        flagged = (sizes > threshold * self.half_widths) & (sizes >= least_gap)
        signs = np.pad(np.sign(self.gaps).where(flagged, 0).to_numpy().T, ((0, 0), (1, 1)))
        within, days = signs[:, 1:-1], self.gaps.index.date
        accounts, starts = np.nonzero((within != 0) & (within != signs[:, :-2]))
        _, ends = np.nonzero((within != 0) & (within != signs[:, 2:]))
        together = np.bincount(starts, minlength=len(days)) >= INCIDENT_ACCOUNTS
        found = []
        for row, start, end in zip(accounts, starts, ends, strict=True):
            name, direction = self.gaps.columns[row], "above" if within[row, start] > 0 else "below"
            item = str(days[start]) if together[start] else f"{name} {days[start]}"
            found.append(Raised(item, name, frozenset([name]), days[start], days[end], direction=direction))
        return found

    def threshold_for(self, items, least_gap):
        """The keenest that raises no more items than this. It is chosen on the very days that are scored."""
        chosen, days = THRESHOLDS[0], self.gaps.index.date
        for threshold in THRESHOLDS:
            if count_items(self.raised(threshold, least_gap), days[0], days[-1]) > items:
                break
            chosen = threshold
        return chosen


def seasonal_rule(lines, books, cache):
    """The median of the last eight of that weekday, give or take three standard deviations of a year's."""
    totals = _day_totals(lines, books)
    weekdays = [own.shift() for _, own in totals.groupby(totals.index.weekday)]
    expected = pd.concat(own.rolling(8, min_periods=1).median() for own in weekdays).sort_index()
    spread = pd.concat(own.rolling(52, min_periods=2).std() for own in weekdays).sort_index()
    scored = slice(pd.Timestamp(books.first), None)
    return Departures((totals - expected)[scored], 3 * spread[scored])


def prophet(lines, books, cache):
    """With the calendar, and its 96% band. It is fitted once a year, always to the unspoiled books."""
    past, totals = _day_totals(books.lines, books), _day_totals(lines, books)[pd.Timestamp(books.first) :]
    calendar = named_events(books.calendars, range(past.index[0].year, books.last.year + 1))
    expected, half_widths = totals * 0, totals * 0
    for _, year in totals.groupby(totals.index.year):
        for account in past:
            known = past[account][past.index < year.index[0]].to_numpy()
            if known.any() and account in totals:
                quantiles = _fitted(known, year.index[0].date(), len(year), calendar, cache / "prophet")
                expected.loc[year.index, account] = quantiles[:, MEDIAN]
                half_widths.loc[year.index, account] = (quantiles[:, -1] - quantiles[:, 0]) / 2
    return Departures(totals - expected, half_widths)


PEERS = {"Prophet": prophet, "seasonal rule": seasonal_rule}


def _fitted(known, origin, days, calendar, folder):
    key = hashlib.sha256(known.tobytes() + repr((origin, days, calendar)).encode()).hexdigest()[:24]
    if not (path := folder / f"{key}.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(
            unfinished := folder / "unfinished.npy",
            baseline_forecast("prophet-binary", known, origin, days, calendar),
        )
        unfinished.replace(path)
    return np.load(path)


def _day_totals(lines, books):
    totals = lines.pivot_table("amount", "date", "account", aggfunc="sum", fill_value=0.0).round(2)
    return totals.reindex(pd.date_range(books.lines["date"].min(), books.last), fill_value=0.0)
