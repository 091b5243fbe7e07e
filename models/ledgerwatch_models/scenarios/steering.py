"""The scenarios that one first-time event sets for one account: each analogue at each strength."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.history import Floats
from ledgerwatch_models.scenarios.library import Library, covered, dates_between, holidays_between
from ledgerwatch_models.scenarios.mixture import mix
from ledgerwatch_models.scenarios.responses import MOST_RATIO, Mask, schedule
from ledgerwatch_models.scenarios.roles import AFTERMATH, LEAD_UP, choose_analogues, label, response_days

MAY_MISS = (0.0, 0.5, 1.0)
"""Strengths where the event may pass the account by: some analogues happened only to others."""
WILL_HIT = (0.85, 1.0, 1.15)
"""Strengths where `like` or the account's own past says that it responds, so that no response is abnormal."""
FULL_PEAK = 2.0
"""A day that an event multiplies by this much owes nothing to its weekday or season."""
PEAK_ODDS = 4.0
"""That a rise is a peak, against its multiplying whatever the day would have had. The band covers both."""


@dataclass(frozen=True)
class Steering:
    """Scenario s turns a native quantile q into q * exp(log_ratios[s]) + shifts[s]."""

    names: tuple[str, ...]
    """The analogues, latest first. None: the forecast abstains."""
    days: Mask
    """(days,). The days of the forecast that the event has a say in."""
    optional: Mask
    """(days,). The days on which one of the scenarios is that nothing happens."""
    weights: Floats
    """(scenarios,)."""
    log_ratios: Floats
    """(scenarios, days)."""
    shifts: Floats
    """(scenarios, days)."""

    def apply(self, native: Floats, levels: Sequence[float], expected: Floats | float = 0.0) -> Floats:
        """Steers (days, levels). `expected`, a log ratio that `native` holds already, is not added again."""
        if not self.names:
            return native
        held = np.clip(expected, np.minimum(self.log_ratios, 0), np.maximum(self.log_ratios, 0))
        scenarios = native * np.exp(self.log_ratios - held)[..., None] + self.shifts[..., None]
        return mix(scenarios, self.weights, levels)


def plan_steering(
    library: Library, row: int, event: Event, calendar: Calendar, origin: date, usual: Floats
) -> Steering:
    """`usual` is the native median of each day from `origin`. The event may reach past either end."""
    begins, ends = response_days(event)
    last, length = origin + timedelta(len(usual) - 1), (ends - begins).days + 1
    span = begins - timedelta(LEAD_UP), ends + timedelta(AFTERMATH)
    target, dates = library.habits(row), dates_between(*span)
    is_open = target.open_on(dates, holidays_between(calendar.events, *span))
    days = covered([span], origin, last)
    wanted = covered([(origin, last)], *span)
    weekday = target.busyness(dates[wanted])
    busy = usual[days] * target.size > 0
    season = np.log(np.divide(usual[days], target.size, out=np.ones(len(busy)), where=busy)) - weekday

    names, weights, paths, all_own = [], [], [], True
    for analogue in choose_analogues(event, library.completed):
        own = library.own(row, analogue)
        # A dormant lender has no size, so nothing says how its amounts would scale.
        responses = [own] if own else [lent for lent in library.borrowed(row, analogue) if lent.source.size]
        for response in responses:
            # The response as a peak and as a multiple, each with its log ratios and its shifts.
            path = np.zeros((2, 2, len(days)))
            lift = schedule(response.lift, is_open, length)[wanted]
            if response.source.steady:
                path[:, 0, days] = lift
            else:
                path[:, 1, days] = lift * is_open[wanted] * (1 if own else target.size / response.source.size)
            if response.source.steady and target.steady and response.lift.during.mean() > 0:
                head_start = weekday - schedule(response.busyness, is_open, length)[wanted]
                head_start += np.maximum(season - max(response.season, 0), 0)
                path[0, 0, days] = _as_peak(lift, head_start * (busy & is_open[wanted]))
            names.append(label(analogue))
            weights += [PEAK_ODDS / len(responses), 1 / len(responses)]
            paths.append(path)
            all_own &= own is not None

    strengths = _strengths(event, all_own, dates_between(origin, last) < np.datetime64(begins))
    scenarios = (strengths[:, None, None] * np.reshape(paths, (-1, 2, len(days)))).reshape(-1, 2, len(days))
    reach = 2 * np.log(MOST_RATIO)
    return Steering(
        tuple(dict.fromkeys(reversed(names))),
        days if names else covered([(begins, ends)], origin, last),
        (strengths == 0).any(axis=0) & scenarios.any(axis=(0, 1)),
        np.tile(weights, len(strengths)),
        np.clip(scenarios[:, 0], -reach, reach),
        scenarios[:, 1],
    )


def _as_peak(lift: Floats, head_start: Floats) -> Floats:
    """What is left of a log lift on a day that is `head_start` busier than the analogue's was to begin with.

    A peak takes the place of the weekday and the season, so it comes to what the analogue itself took.
    A faint lift leaves them be.
    """
    dominance = np.clip(lift / np.log(FULL_PEAK), 0, 1)
    return np.where(lift > 0, np.maximum(lift - dominance * head_start, 0), lift)


def _strengths(event: Event, all_own: bool, lead_up: Mask) -> Floats:
    """(3, days). However sure the event is, it may come with no warning."""
    may_miss, will_hit = np.array(MAY_MISS)[:, None], np.array(WILL_HIT)[:, None]
    if event.strength is not None:
        return event.strength * np.where(lead_up, may_miss, 1.0)
    return np.where(lead_up | (not (event.like or all_own)), may_miss, will_hit)
