"""Joins forecasts with the plan, so that a judge gets all that it needs in one record."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.days import month_end, to_date, to_day
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, bands
from ledgerwatch.engine.detect.totals.scoring import threshold_row
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.messages import Forecasts, Note
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.forecasting.forecast import Forecast
from ledgerwatch_models.scenarios.roles import choose_analogues, response_days

DAYS_BEFORE, DAYS_AFTER = 3, 7
"""An event is in play from this long before its start until this long after its end."""
MAX_EVENTS_IN_PLAY = 5
_NAME_LENGTH = 80
_DISTANCES = ("", "the day", "two days", "three days", "four days", "five days", "six days", "a week")


class Briefing:
    """For the forecasts that start on one day."""

    def __init__(self, plan: Plan, calendar: Calendar, origin: int) -> None:
        self._plan, self._origin = plan, origin
        self._days = [to_date(day) for day in range(origin, month_end(origin) + 1)]
        bearing = [event for event in calendar.events if event.start <= self._days[-1] + timedelta(31)]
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

    def edition(self, account: str) -> int:
        own = [event for event in self._scoped if event.touches(account)]
        borrowed = [rows for event, rows in self._borrowing.items() if event.touches(account)]
        terms = (own, borrowed, self._plan.thresholds_of(account), self._plan.accounts.get(account))
        return xxh3_64_intdigest(repr(terms).encode(), seed=self._common)

    def record(self, forecast: Forecast, delays: Sequence[tuple[int, int]]) -> Forecasts:
        accounts, days = [series.account for series in forecast.series], forecast.quantiles.shape[1]
        indexes: dict[Note, int] = {}
        noted = np.zeros((len(accounts), days), np.uint16)
        for row, series in enumerate(forecast.series):
            for column, note in enumerate(self._daily_notes(series.account)[:days]):
                analogues = forecast.analogues.get((series, self._days[column]))
                if analogues is not None:
                    note = Note(note.events, note.when, _short(analogues[:20]), note.owner)
                noted[row, column] = indexes.setdefault(note, len(indexes))
        return Forecasts(
            names=[series_name(*series) for series in forecast.series],
            start=to_day(forecast.start),
            bands=bands(forecast),
            thresholds=np.array(
                [threshold_row(self._plan.thresholds_of(one)) for one in accounts], THRESHOLDS
            ),
            delays=list(delays),
            editions=[self.edition(account) for account in accounts],
            notes=list(indexes),
            noted=noted,
        )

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
    relation = (
        f"{_DISTANCES[abs(distance)]} {'after' if distance > 0 else 'before'}" if distance else "during"
    )
    return Note(names, f"{relation} {names[0]}", owner=owner)


def _short(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name[:_NAME_LENGTH] for name in names))
