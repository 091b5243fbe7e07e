"""What a completed event did to an account, in a form that carries over to other dates and accounts.

A ledger account may be negative, shut at weekends, idle for weeks or busy at month-end. So a response is
measured on the days that the account is open, against its habits in the weeks before.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats
from ledgerwatch_models.scenarios.operator import CYCLES, fit_background
from ledgerwatch_models.scenarios.roles import LEAD_UP

Dates = NDArray[np.datetime64]
Mask = NDArray[np.bool_]

WEEK = 7
BACKGROUND_DAYS = 8 * WEEK
LEAST_RATIO, MOST_RATIO = 0.01, 100.0
"""A day counts as no less and no more than this many times its background."""


@dataclass(frozen=True)
class Habits:
    weekdays: Mask
    """(7,) from Monday. When the account is open."""
    steady: bool
    """Nearly every open day has an amount, of one sign, so that ratios mean something."""
    size: float
    """A usual active day, with its sign. 0 for a dormant account."""
    week: Floats = field(default_factory=lambda: np.zeros(WEEK))
    """(7,). For a steady account, the log ratio of each open weekday to `size`."""

    def open_on(self, dates: Dates, holidays: Mask) -> Mask:
        """An account that rests at weekends is taken to rest on holidays too."""
        open_days: Mask = self.weekdays[_weekday(dates)] & (self.weekdays.all() | ~holidays)
        return open_days

    def busyness(self, dates: Dates) -> Floats:
        return np.asarray(self.week[_weekday(dates)])


@dataclass(frozen=True)
class Course:
    """One value for each open day of the lead-up, the event and the aftermath."""

    before: Floats
    during: Floats
    after: Floats


@dataclass(frozen=True)
class Response:
    lift: Course
    """Log ratios for a steady source, else differences in its own units."""
    busyness: Course
    """What the source's weekdays gave those days anyway, as in `Habits.week`."""
    season: float
    """The same for its season."""
    source: Habits


def learn_habits(dates: Dates, amounts: Floats) -> Habits:
    """From the weeks before an event. NaN days are unknown."""
    known = ~np.isnan(amounts)
    weekday, amounts = _weekday(dates[known]), amounts[known]
    active = amounts[amounts != 0]
    if not active.size:
        return Habits(np.ones(WEEK, bool), steady=False, size=0.0)
    size = float(np.copysign(np.median(np.abs(active)), np.median(active)))
    usual = np.array(
        [np.median(np.abs(amounts[weekday == day])) if day in weekday else 0 for day in range(WEEK)]
    )
    weekdays = usual > abs(size) / 4
    if weekdays.any() and np.mean(amounts[weekdays[weekday]] * size > 0) >= 0.9:
        week = np.log(np.where(weekdays, usual / abs(size), 1))
        return Habits(weekdays, steady=True, size=size, week=week)
    return Habits((np.arange(WEEK) < 5) | amounts[weekday >= 5].any(), steady=False, size=size)


def measure(dates: Dates, amounts: Floats, holidays: Mask, length: int) -> Response | None:
    """Arrays cover the background, lead-up, event of `length` days and aftermath. None: too few are known."""
    before = np.arange(len(dates)) < BACKGROUND_DAYS
    usual = np.where(before & ~holidays, amounts, np.nan)
    if np.count_nonzero(~np.isnan(usual)) < (CYCLES - 1) * WEEK:
        return None
    habits = learn_habits(dates, usual)
    is_open = habits.open_on(dates, holidays)
    unknown = ~is_open | holidays | _closing_days(dates, np.where(is_open, usual, np.nan))
    amounts = np.where(unknown, np.nan, amounts)
    try:
        if habits.steady:
            response, noise, season = _log_ratios(amounts / habits.size)
        else:
            (response, noise), season = _differences(amounts), 0.0
    except InputError:
        return None
    busyness = habits.busyness(dates[is_open & ~before])
    lead_up, is_open = np.split(is_open[BACKGROUND_DAYS:], [LEAD_UP])
    early, response = response[:LEAD_UP][lead_up], response[LEAD_UP:][is_open]
    during = max(1, int(is_open[:length].sum()))
    known = np.flatnonzero(~np.isnan(response[:during]))
    if not known.size:
        return None
    filled = np.interp(np.arange(during), known, response[known])
    # Around the event, and in a lumpy account, most of what stands out is chance.
    early, after = (_shrink(np.nan_to_num(edge), noise) for edge in (early, response[during:]))
    lift = Course(early, filled if habits.steady else _shrink(filled, noise), after)
    return Response(lift, Course(*np.split(busyness, [len(early), len(early) + during])), season, habits)


def schedule(course: Course, is_open: Mask, length: int) -> Floats:
    """Lays a course on a target's lead-up, event of `length` days and aftermath.

    The event's own days are stretched to fit. The others keep their pace, since settlement does.
    """
    lead_up, from_start = np.split(is_open, [LEAD_UP])
    during = max(1, int(from_start[:length].sum()))
    totals = np.r_[0.0, np.cumsum(course.during)]
    edges = np.linspace(0, len(course.during), during + 1)
    stretched = np.diff(np.interp(edges, np.arange(len(totals)), totals)) / np.diff(edges)
    early = _on_open_days(course.before[::-1], lead_up[::-1])[::-1]
    return np.concatenate([early, _on_open_days(np.r_[stretched, course.after], from_start)])


def _on_open_days(values: Floats, is_open: Mask) -> Floats:
    """A closed day shares the value of the next open one: its small amounts rise and fall with the rest."""
    return np.pad(values, (0, len(is_open)))[np.cumsum(is_open) - is_open]


def _log_ratios(amounts: Floats) -> tuple[Floats, float, float]:
    """The response, the size of an everyday deviation, and the season."""
    past, event = amounts[:BACKGROUND_DAYS], amounts[BACKGROUND_DAYS:]
    if np.count_nonzero(past <= 0) > 1:  # an empty day is then no sign of the event
        event = np.where(event > 0, event, np.nan)
    logs = np.log(np.where(past > 0, past, np.nan))
    # Outliers go first, or one mistyped amount would tilt the whole background.
    weeks = logs.reshape(-1, WEEK)
    gaps = np.abs(weeks - [_known_median(weekday) for weekday in weeks.T]).ravel()
    past = np.where(gaps > 6 * _known_median(gaps) + 0.1, np.nan, logs)
    usual, background = np.split(fit_background(past, len(event), WEEK, trend=False), [BACKGROUND_DAYS])
    noise = float(np.nanstd(past - usual))
    ratios = np.log(np.clip(event / np.exp(background), LEAST_RATIO, MOST_RATIO))
    season = _season(logs - usual, ratios[:LEAD_UP], _known_median(gaps))
    return ratios - season, noise, season


def _season(past: Floats, lead_up: Floats, everyday: float) -> float:
    """A rise that was under way before the lead-up, as in December, is the season's and not the event's."""
    rise, near = _known_median(past[-WEEK:]) - _known_median(past[: 4 * WEEK]), _known_median(lead_up)
    return near if abs(rise) > 3 * everyday and rise * near > 0 else 0.0


def _known_median(values: Floats) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmedian(values))


def _differences(amounts: Floats) -> tuple[Floats, float]:
    past, event = amounts[:BACKGROUND_DAYS], amounts[BACKGROUND_DAYS:]
    if np.isnan(past).all():
        return np.full(len(event), np.nan), 0.0
    level = np.nanmedian(past)
    return event - level, float(np.nanquantile(np.abs(past - level), 0.95))


def _shrink(response: Floats, noise: float) -> Floats:
    """Drops what the source's everyday noise explains, and leaves a large response nearly whole."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.abs(response) <= noise, 0.0, response - noise**2 / response)


def _closing_days(dates: Dates, usual: Floats) -> Mask:
    """The turn of each month, for an account that is busy then: its close is no part of an event."""
    turn: Mask = (dates - 3).astype("datetime64[M]") != (dates + 4).astype("datetime64[M]")
    known = ~np.isnan(usual)
    close, rest = np.abs(usual[known & turn]), np.abs(usual[known & ~turn])
    return turn & bool(close.size and rest.size and close.mean() > 1.5 * rest.mean())


def _weekday(dates: Dates) -> NDArray[np.int64]:
    return (dates.astype(np.int64) + 3) % WEEK  # 1970-01-01 was a Thursday
