"""Expects first-time events by analogy with completed ones, chosen before the outcome is known."""

import logging
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.history import Floats, History
from ledgerwatch_models.scenarios.library import Library, covered
from ledgerwatch_models.scenarios.responses import Mask
from ledgerwatch_models.scenarios.roles import AFTERMATH, Roles, assign_roles, response_days, why_none
from ledgerwatch_models.scenarios.steering import plan_steering

log = logging.getLogger(__name__)


class Analogues:
    """One forecast's first-time events.

    The native forecast is made with `calendar` and without the `hidden` days, so that it holds neither the
    event nor echoes of past ones. `steer` then adds the event, once.
    """

    def __init__(
        self,
        history: History,
        calendar: Calendar,
        origin: date,
        days: int,
        profiles: Mapping[str, str],
        learned: Container[str] = (),
    ):
        """`learned` holds the keys of the events that have an embedding."""
        self._history, self._calendar = history, calendar
        self._origin, self._last = origin, origin + timedelta(days - 1)
        self._library = Library(history, calendar, origin, profiles)
        # What this history taught about one account says nothing of whether another has met the event.
        lived = {
            event.key for event in calendar.events if event.end >= history.start and event.start < origin
        }
        self._learned = {event.key for event in calendar.events if event.key in learned} - lived
        self._globs = list({event.accounts: event for event in calendar.events}.values())
        self._roles: dict[tuple[bool, ...], Roles] = {}

    def calendar(self, row: int) -> Calendar:
        return self._roles_of(row).ordinary

    def hidden(self, row: int, first: date, last: date) -> Mask:
        """Which of the days `first` to `last` the native forecast should treat as unknown."""
        spans = [
            (min(event.start, begins), ends + timedelta(AFTERMATH))
            for event in self._roles_of(row).hidden
            for begins, ends in [response_days(event)]
        ]
        if spans:
            past = self._history.before(self._origin)
            known = ~np.isnan(past.amounts[row])
            if 2 * np.count_nonzero(known & covered(spans, past.start, past.end)) > np.count_nonzero(known):
                spans = []  # a young account needs its few days more than it needs them clean
        return covered(spans, first, last)

    def during(self, row: int) -> Mask:
        """The days of the forecast on which an event other than a holiday is under way."""
        return covered(self._roles_of(row).under_way, self._origin, self._last)

    def steer(self, forecast: Forecast, rows: Sequence[int], warned: set[str] | None = None) -> Forecast:
        """`forecast` holds the series `rows`, from the origin. No warning in `warned` is given again."""
        warned = set() if warned is None else warned
        quantiles, used = forecast.quantiles.copy(), dict(forecast.analogues)
        unsure = np.zeros(quantiles.shape[:2], bool)
        abstained: dict[str, Event] = {}
        for position, row in enumerate(rows):
            native = forecast.quantiles[position]
            roles = self._roles_of(row)
            if not roles.first_time or np.isnan(native).any():
                continue
            expected = self._already_expected(row, native[:, MEDIAN], forecast.eventless[position])
            usual = native[:, MEDIAN] / np.exp(expected)
            # Where first-time events overlap, the one that moves the day furthest takes it.
            furthest = np.full(len(native), -1.0)
            for event in roles.first_time:
                steering = plan_steering(self._library, row, event, roles.ordinary, self._origin, usual)
                steered = steering.apply(native, LEVELS, expected)
                moved = np.abs(steered - native).sum(axis=1)
                taken = steering.days & (moved > furthest)
                quantiles[position, taken], furthest[taken] = steered[taken], moved[taken]
                unsure[position, taken] = steering.optional[taken]
                for day in np.flatnonzero(taken).tolist():
                    used[forecast.series[position], self._origin + timedelta(day)] = steering.names
                if not steering.names and taken.any():
                    abstained[event.name] = event
        for name, event in sorted(abstained.items()):
            reason = why_none(event, self._library.completed)
            warning = f"The forecast from {self._origin} ignores {name}, which is new: {reason}."
            if warning not in warned:
                warned.add(warning)
                log.warning(warning)
        return replace(forecast, quantiles=quantiles, analogues=used, unsure=unsure)

    def _already_expected(self, row: int, median: Floats, eventless: Floats) -> Floats:
        """(days,). The log ratio that the native forecast owes to a known event on the same day."""
        events = [event for event in self.calendar(row).events if event.kind not in (HOLIDAY, PERIOD_END)]
        shared = covered(((event.start, event.end) for event in events), self._origin, self._last)
        shared &= median * eventless > 0
        return np.log(np.divide(median, eventless, out=np.ones(len(median)), where=shared))

    def _roles_of(self, row: int) -> Roles:
        account = self._history.series[row].account
        touched = tuple(event.touches(account) for event in self._globs)
        if touched not in self._roles:
            calendar = self._calendar.for_account(account)
            self._roles[touched] = assign_roles(
                calendar, self._history.start, self._origin, self._last, self._learned
            )
        return self._roles[touched]
