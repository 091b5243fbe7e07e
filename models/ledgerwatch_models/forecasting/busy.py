"""An account that posts on most business days. The costly fit is monthly, and the prediction is cheap."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtri

from ledgerwatch_models.calendar.position import Position
from ledgerwatch_models.forecasting.borrowing import Profile
from ledgerwatch_models.forecasting.chance import chances, during_events
from ledgerwatch_models.forecasting.design import Design, Group
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.forecasting.forest import forest_quantiles
from ledgerwatch_models.forecasting.learning import Mask, Past, Span
from ledgerwatch_models.forecasting.loglinear import (
    AccountFit,
    fit_account,
    from_scale,
    knee_of,
    shift_columns,
    to_scale,
)
from ledgerwatch_models.forecasting.outlook import FAR, Outlook, with_empty_days
from ledgerwatch_models.forecasting.quantiles import GRID, MIDDLE, SCORES, pinball
from ledgerwatch_models.forecasting.timetable import posting_rules, rules_of, size_rules
from ledgerwatch_models.history import Floats

BUSY = 0.3
"""An account is busy if it posts on this share of all its days, or on half of its last RECENT_DAYS."""
RECENT_DAYS = 91
OCCURRENCE_SPREAD = 0.1
"""No two occurrences of an event are alike: a response varies by this share of itself."""
UNBROKEN_DAYS = 25
"""Business days. More than any month has."""
HINTED_RULES = 8
"""The forest is told of the first rules that were found."""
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
    posted = totals[np.isfinite(totals)] != 0
    return bool(posted.sum() >= 10 and (posted.mean() >= BUSY or posted[-RECENT_DAYS:].mean() >= 0.5))


def fit_pattern(design: Design, totals: Floats, shifts: list[Span], profile: Profile | None) -> Pattern:
    """Proportions suit trade, and like days suit payments. They are mixed as their past errors suggest."""
    totals = np.where(totals == 0, np.nan, totals)
    knee = knee_of(totals, 7)
    sizes = to_scale(totals, knee)
    timetable, lift = size_rules(rules_of(design), _beyond_week(design, sizes))
    extra = {Group.TIMETABLE: timetable, Group.SHIFT: shift_columns(np.arange(len(totals)), sizes, shifts)}
    fit = fit_account(design, sizes, extra, profile.factors if profile else None)
    product = _quantiles(fit, knee, float(np.nanmax(np.abs(totals))))

    # A fit that leaves a day out leans away from it. In finer steps, the forest would read the day from that.
    steps = ((fit.mean - np.median(fit.mean[np.isfinite(sizes)])) * 3 / fit.noise).round()
    hints = [steps, lift.round(3), timetable[:, :HINTED_RULES]]
    alike = forest_quantiles(np.column_stack([_features(design.position), *hints]), totals, GRID)
    alike = _tempered(np.where(np.isnan(alike), product, alike), np.isfinite(totals), knee)

    share = min(SHARES, key=lambda share: pinball(share * product + (1 - share) * alike, totals, GRID))
    mixed = to_scale(share * product + (1 - share) * alike, knee)
    level = share * (fit.level - fit.level[-1])[:, None]
    return Pattern(knee, fit.events, from_scale(mixed - level, knee))


def _tempered(quantiles: Floats, known: Mask, knee: float) -> Floats:
    """A forest's outer quantiles rest on few days, so one that is unusually far out is drawn in."""
    quantiles = quantiles.copy()
    quantiles[:, -1] = np.minimum(quantiles[:, -1], 2 * quantiles[:, -2] - quantiles[:, MIDDLE])
    quantiles[:, 0] = np.maximum(quantiles[:, 0], 2 * quantiles[:, 1] - quantiles[:, MIDDLE])
    middle = to_scale(quantiles[:, MIDDLE, None], knee)
    reach = to_scale(quantiles, knee) - middle
    excess = np.abs(reach) / (np.median(np.abs(reach[known]), axis=0) + 1e-3)
    return from_scale(middle + reach / np.sqrt(np.maximum(excess, 1)), knee)


def _quantiles(fit: AccountFit, knee: float, largest: float) -> Floats:
    unsure = fit.variance + (OCCURRENCE_SPREAD * fit.events) ** 2
    reach = np.sqrt(fit.noise**2 + unsure)[:, None] * SCORES
    # Wide errors on a scale of ratios would reach far past anything seen.
    most = np.maximum(largest, 2 * np.abs(from_scale(fit.mean, knee)))[:, None]
    return np.clip(from_scale(fit.mean[:, None] + reach, knee), -most, most)


def _features(at: Position) -> Floats:
    return np.column_stack(
        [
            np.arange(len(at.weekday)),
            at.weekday,
            at.business,
            at.day_of_month,
            at.day_of_year,
            at.month,
            at.days_left,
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


def busy_chances(design: Design, past: Past, origin: int) -> Floats:
    """(days,)."""
    at, known, posted = design.position, np.isfinite(past.totals), np.abs(past.totals) > 0
    rules = posting_rules(rules_of(design), posted, known, at.business > 0)
    chance = chances(at, rules, posted, known, origin)
    # Having posted on every business day of late, it may go on in a week that was empty in earlier years.
    latest = past.posted[(at.business > 0) & np.isfinite(past.posted)][-UNBROKEN_DAYS:]
    if latest.all():
        chance = np.maximum(chance, 0.25 * at.business)
    return during_events(design, chance, past.posted)


def busy_outlook(at: Position, chances: Floats, pattern: Pattern, sizes: Floats, origin: int) -> Outlook:
    """`sizes` is (coming days, GRID): the quantiles of a posting."""
    chance = chances[origin:]
    quantiles = with_empty_days(chance, lambda levels: _interpolated(sizes, ndtri(levels)))
    scaled = to_scale(sizes, pattern.knee)
    middle = scaled[:, MIDDLE, None]
    far = from_scale(middle + (scaled[:, [0, -1]] - middle) * FAR / SCORES[-1], pattern.knee)
    # Past zero, a ratio to the usual posting would excuse any credit.
    far[:, 0] = np.maximum(far[:, 0], 2 * np.minimum(sizes[:, 0], 0))

    # A holiday that shuts the account would have been an open day.
    shut = (at.holiday > at.weekend)[origin:] & (chance <= 0.5) & (np.median(chances[at.business > 0]) > 0.5)
    usual = np.where(shut, sizes[:, MIDDLE], quantiles[:, MEDIAN])
    eventless = from_scale(to_scale(usual, pattern.knee) - pattern.events[origin:], pattern.knee)
    eventless *= usual != 0

    # What it would have had may come on the next open day, though the past shows no such catching up.
    deferred = _deferred(eventless * shut, (at.business[origin:] > 0) & (chance > 0.5))
    unforeseen = np.sign(deferred) * np.maximum(np.sign(deferred) * (deferred + eventless - usual), 0)
    far += np.column_stack([np.minimum(unforeseen, 0), np.maximum(unforeseen, 0)])
    plausible = far * ((chance > LEVELS[0]) & ((chance < 1) | (unforeseen != 0)))[:, None]
    return Outlook(chance, quantiles, plausible, eventless)


def _deferred(amounts: Floats, is_open: Mask) -> Floats:
    """Moves each amount to the next open day."""
    moved = np.zeros(len(amounts))
    moved[is_open] = np.diff(np.cumsum(amounts)[is_open], prepend=0)
    return moved


def on_closed_days(outlook: Outlook, at: Position, posted: Floats, origin: int) -> Outlook:
    """Stray cents at weekends are too few to fit, and do not make a day's trade on a holiday plausible."""
    closed = at.business == 0
    largest = np.fmax.reduce(np.abs(posted[closed]), initial=0) or np.inf
    most = np.where(closed[origin:] & (outlook.chance < 0.5), 2 * largest, np.inf)[:, None]
    quantiles, plausible = (np.clip(each, -most, most) for each in (outlook.quantiles, outlook.plausible))
    return replace(outlook, quantiles=quantiles, plausible=plausible)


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
    """Each row of (days, GRID) at that row's normal scores."""
    place = np.interp(scores, SCORES, np.arange(len(SCORES)))
    below = np.minimum(place.astype(int), len(SCORES) - 2)
    low, high = (np.take_along_axis(quantiles, index, axis=1) for index in (below, below + 1))
    return np.asarray(low + (place - below) * (high - low))
