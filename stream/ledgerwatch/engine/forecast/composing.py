"""Joins forecasts with the plan, so that a detector gets all that it needs in one message."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.days import month_end, renewal_end, to_date
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, bands
from ledgerwatch.engine.detect.totals.fallback import fallback_bands
from ledgerwatch.engine.detect.totals.scoring import threshold_row
from ledgerwatch.engine.forecast.delays import usual_delays
from ledgerwatch.engine.forecast.history import Known
from ledgerwatch.engine.lines import Rows, series_name
from ledgerwatch.engine.messages import RECENT_DAYS, Forecasts, Note
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.forecasting.forecast import Forecast
from ledgerwatch_models.scenarios.roles import choose_analogues, response_days

DAYS_BEFORE, DAYS_AFTER = 3, 7
"""An event is in play from this long before its start until this long after its end."""
MAX_EVENTS_IN_PLAY = 5
_NAME_LENGTH = 80
_DISTANCES = ("", "the day", "two days", "three days", "four days", "five days", "six days", "a week")


class Composer:
    """For the forecasts that start on one day."""

    def __init__(self, plan: Plan, origin: int) -> None:
        self._plan, self._origin = plan, origin
        calendar = plan.calendar(to_date(origin).year - 1, to_date(origin).year)
        self._days = [to_date(day) for day in range(origin, renewal_end(origin) + 1)]
        horizon = to_date(month_end(origin) + 31)
        bearing = [event for event in calendar.events if event.start <= horizon]
        self._common = xxh3_64_intdigest(repr([event for event in bearing if not event.accounts]).encode())
        self._scoped = [event for event in bearing if event.accounts]
        self._near = [event for event in bearing if event.end >= self._days[0] - timedelta(DAYS_AFTER)]
        # A coming event may go by rows that name only other accounts, so an edit to those counts too.
        completed = [event for event in self._scoped if event.end < self._days[0]]
        self._borrowing = {
            event: xxh3_64_intdigest(repr(rows).encode())
            for event in bearing
            if response_days(event)[1] >= self._days[0] - timedelta(DAYS_AFTER)
            and (rows := choose_analogues(event, completed))
        }
        self._notes: dict[tuple[object, ...], list[Note]] = {}

    def version(self, account: str) -> int:
        own = [event for event in self._scoped if event.touches(account)]
        borrowed = [rows for event, rows in self._borrowing.items() if event.touches(account)]
        terms = (own, borrowed, self._plan.thresholds_of(account), self._plan.accounts.get(account))
        return xxh3_64_intdigest(repr(terms).encode(), seed=self._common)

    def message(self, known: Known, rows: list[int], forecast: Forecast | None) -> Forecasts:
        """With no `forecast`, the series get a fallback."""
        history, days = known.history, len(self._days)
        series = [history.series[row] for row in rows]
        indexes: dict[Note, int] = {}
        noted = np.zeros((len(rows), days), np.uint16)
        for at, one in enumerate(series):
            noted[at] = [indexes.setdefault(note, len(indexes)) for note in self._daily_notes(one.account)]
        notes, position = list(indexes), {one: at for at, one in enumerate(series)}
        for (one, day), analogues in forecast.analogues.items() if forecast else ():
            if (column := (day - self._days[0]).days) < days:
                steered = replace(notes[noted[position[one], column]], analogues=_short(analogues[:20]))
                noted[position[one], column] = indexes.setdefault(steered, len(indexes))
        thresholds = [self._plan.thresholds_of(one.account) for one in series]
        return Forecasts(
            names=[series_name(*one) for one in series],
            start=self._origin,
            bands=bands(forecast)[:, :days] if forecast else self._fallback(known, rows),
            thresholds=np.array(list(map(threshold_row, thresholds)), THRESHOLDS),
            delays=[usual_delays(history.amounts[row], known.late[row], self._origin) for row in rows],
            versions=[self.version(one.account) for one in series],
            notes=list(indexes),
            noted=noted,
            fallback=not forecast,
        )

    def _fallback(self, known: Known, rows: list[int]) -> Rows:
        recent = known.history.select(rows).between(to_date(self._origin - RECENT_DAYS), known.history.end)
        assert recent.flagged is not None
        return fallback_bands(np.where(recent.flagged, np.nan, recent.amounts), len(self._days))

    def _daily_notes(self, account: str) -> list[Note]:
        events, owner = [event for event in self._near if event.touches(account)], self._plan.owner(account)
        key = (owner, *events)
        if key not in self._notes:
            self._notes[key] = [_note(events, day, owner and owner[:_NAME_LENGTH]) for day in self._days]
        return self._notes[key]


def _note(events: Sequence[Event], day: date, owner: str | None) -> Note:
    distances = {event: max((day - event.end).days, 0) + min((day - event.start).days, 0) for event in events}
    playing = [event for event in events if -DAYS_BEFORE <= distances[event] <= DAYS_AFTER]
    if not playing:
        return Note(owner=owner)
    playing.sort(key=lambda event: (abs(distances[event]), event.end - event.start))
    names, distance = _short([event.name for event in playing[:MAX_EVENTS_IN_PLAY]]), distances[playing[0]]
    if playing[0].kind == "holiday" and abs(distance) > 1:  # It would be named, and explain nothing.
        return Note(names, owner=owner)
    relation = (
        f"{_DISTANCES[abs(distance)]} {'after' if distance > 0 else 'before'}" if distance else "during"
    )
    return Note(names, f"{relation} {names[0]}", owner=owner)


def _short(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name[:_NAME_LENGTH] for name in names))
