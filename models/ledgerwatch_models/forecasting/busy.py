"""An account that posts on most business days. The costly fit is monthly, and the prediction is cheap."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtri

from ledgerwatch_models.calendar.position import Position
from ledgerwatch_models.forecasting.borrowing import Profile
from ledgerwatch_models.forecasting.chance import chances, during_events
from ledgerwatch_models.forecasting.design import Design, Group
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.forest import forest_quantiles
from ledgerwatch_models.forecasting.learning import Past, Span
from ledgerwatch_models.forecasting.level import GRID, MIDDLE, SCORES
from ledgerwatch_models.forecasting.loglinear import fit_account, from_scale, knee_of, shift_columns, to_scale
from ledgerwatch_models.forecasting.outlook import FAR, Outlook, with_empty_days
from ledgerwatch_models.forecasting.timetable import posting_rules, rules_of, size_rules
from ledgerwatch_models.history import Floats

BUSY = 0.3
"""An account is busy if it posts on this share of days."""
OCCURRENCE_SPREAD = 0.1
"""No two occurrences of an event are alike: a response varies by this share of itself."""


SHARES = np.linspace(0, 1, 6)


@dataclass(frozen=True)
class Pattern:
    """What the calendar does to an account's postings: a row for each day, on the scale of `knee`."""

    knee: float
    events: Floats
    """What events add to the day."""
    quantiles: Floats
    """(days, GRID) of a posting, less the level. A past day's are from fits without it."""

    def packed(self) -> Floats:
        return np.column_stack([np.full(len(self.events), self.knee), self.events, self.quantiles])

    @classmethod
    def unpacked(cls, columns: Floats) -> "Pattern":
        return cls(float(columns[0, 0]), columns[:, 1], columns[:, 2:])


def is_busy(totals: Floats) -> bool:
    postings = np.count_nonzero(np.abs(totals) > 0)
    return bool(postings >= max(BUSY * np.isfinite(totals).sum(), 10))


def fit_pattern(design: Design, totals: Floats, shifts: list[Span], profile: Profile | None) -> Pattern:
    totals, at = np.where(totals == 0, np.nan, totals), design.position
    knee = knee_of(totals, 7)
    sizes = to_scale(totals, knee)
    timetable = size_rules(rules_of(design), rest := _beyond_week(design, sizes))
    extra = {Group.TIMETABLE: timetable, Group.SHIFT: shift_columns(np.arange(len(totals)), shifts)}
    fit = fit_account(design, sizes, extra, profile.factors if profile else None)

    unsure = fit.variance + (OCCURRENCE_SPREAD * fit.events) ** 2
    product = fit.mean[:, None] + np.sqrt(fit.noise**2 + unsure)[:, None] * SCORES
    payments = timetable @ np.nan_to_num(
        np.linalg.lstsq(timetable[np.isfinite(rest)], rest[np.isfinite(rest)])[0]
    )
    features = np.column_stack([_features(at), fit.mean.round(3), payments.round(3), timetable[:, :8]])
    alike = forest_quantiles(features, totals, GRID)
    # Wide errors on a scale of ratios would reach far past anything seen.
    most = np.maximum(np.nanmax(np.abs(totals)), 2 * np.abs(from_scale(fit.mean, knee)))[:, None]
    product = np.clip(from_scale(product, knee), -most, most)
    # An outer quantile may rest on one tree's leaf, so the one inside it keeps it in check.
    alike[:, -1] = np.minimum(alike[:, -1], 2 * alike[:, -2] - alike[:, MIDDLE])
    alike[:, 0] = np.maximum(alike[:, 0], 2 * alike[:, 1] - alike[:, MIDDLE])
    alike = np.where(np.isnan(alike), product, alike)
    share = _best_share(product, alike, totals)
    mixed = share * product + (1 - share) * alike
    level = fit.level - fit.level[-1]
    return Pattern(knee, fit.events, from_scale(to_scale(mixed, knee) - share * level[:, None], knee))


def _features(at: Position) -> Floats:
    return np.column_stack(
        [
            np.arange(len(at.weekday)),
            at.weekday,
            at.business,
            at.day_of_month,
            at.day_of_year,
            at.month_of_quarter,
            at.business_day,
            at.business_days_left,
            at.closed_before,
            at.closed_after,
            at.since_holiday,
            at.until_holiday,
            at.since_event,
            at.until_event,
        ]
    )


def _best_share(first: Floats, second: Floats, totals: Floats) -> float:
    """The weight on `first` that would have given the least pinball loss, in money."""
    known = np.isfinite(totals)
    mixed = second[known] + SHARES[:, None, None] * (first - second)[known]
    error = totals[known, None] - mixed
    return float(SHARES[(error * (GRID - (error < 0))).sum(axis=(1, 2)).argmin()])


def busy_outlook(design: Design, past: Past, pattern: Pattern, sizes: Floats, origin: int) -> Outlook:
    """`sizes` is (coming days, GRID): the quantiles of a posting, on the scale of the pattern."""
    at, known, posted = design.position, np.isfinite(past.totals), np.abs(past.totals) > 0
    rules = posting_rules(rules_of(design), posted, known, at.business > 0)
    every_day = chances(at, rules, posted, known, origin)
    chance = during_events(design, every_day, past.posted)[origin:]

    def size_at(scores: Floats) -> Floats:
        return _interpolated(sizes, scores)

    quantiles = with_empty_days(chance, lambda levels: size_at(ndtri(levels)))
    far = size_at(np.tile([-FAR, FAR], (len(chance), 1)))
    plausible = far * ((chance > 0.02) & (chance < 1))[:, None]
    # A holiday that shuts the account would have been an open day.
    shut = (at.holiday > at.weekend)[origin:] & (chance <= 0.5)
    shut &= np.median(every_day[at.business > 0]) > 0.5
    median, events = quantiles[:, MEDIAN], pattern.events[origin:]
    usual = to_scale(np.where(shut, sizes[:, len(SCORES) // 2], median), pattern.knee)
    return Outlook(
        chance, quantiles, plausible, from_scale(usual - events, pattern.knee) * (shut | (median != 0))
    )


def _beyond_week(design: Design, sizes: Floats) -> Floats:
    """The sizes less a rough level and week, on the days that no event explains."""
    at, rest = design.position, np.full(len(sizes), np.nan)
    days = np.flatnonzero(np.isfinite(sizes) & (at.holiday == 0) & (at.since_event > 0))
    rest[days] = sizes[days] - median_filter(sizes[days], 41, mode="mirror") if len(days) > 41 else np.nan
    for weekday in np.unique(at.weekday[days]):
        same = days[at.weekday[days] == weekday]
        rest[same] -= np.median(rest[same])
    return rest


def _interpolated(quantiles: Floats, scores: Floats) -> Floats:
    """Each row of (days, GRID) at that row's normal scores. Beyond the grid it spreads as the band does."""
    place = np.interp(scores, SCORES, np.arange(len(SCORES)))
    below = np.minimum(place.astype(int), len(SCORES) - 2)
    low, high = (np.take_along_axis(quantiles, index, axis=1) for index in (below, below + 1))
    inside = low + (place - below) * (high - low)
    middle = quantiles[:, len(SCORES) // 2, None]
    return np.asarray(middle + (inside - middle) * np.maximum(np.abs(scores) / SCORES[-1], 1))
