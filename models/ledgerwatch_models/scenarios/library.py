"""The responses of a ledger's accounts to its completed events, measured when first asked for."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cached_property
from itertools import islice

import numpy as np
from xxhash import xxh64_intdigest

from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event
from ledgerwatch_models.embeddings.profiles import infer_profile
from ledgerwatch_models.history import History
from ledgerwatch_models.scenarios.responses import (
    BACKGROUND_DAYS,
    Dates,
    Habits,
    Mask,
    Response,
    learn_habits,
    measure,
)
from ledgerwatch_models.scenarios.roles import AFTERMATH, LEAD_UP, response_days

LENDERS = 8
"""At most this many other accounts lend their response to one event, however large the ledger."""
CANDIDATES = 64


def dates_between(first: date, last: date) -> Dates:
    return np.arange(np.datetime64(first), np.datetime64(last + timedelta(1)))


def covered(spans: Iterable[tuple[date, date]], first: date, last: date) -> Mask:
    """Which of the days `first` to `last` lie in a span."""
    mask = np.zeros((last - first).days + 1, bool)
    for start, end in spans:
        if end >= first:
            mask[max(0, (start - first).days) : (end - first).days + 1] = True
    return mask


def holidays_between(events: Iterable[Event], first: date, last: date) -> Mask:
    return covered(((event.start, event.end) for event in events if event.kind == HOLIDAY), first, last)


class Library:
    """Reads no day from `origin` on."""

    def __init__(self, history: History, calendar: Calendar, origin: date, profiles: Mapping[str, str]):
        self.completed = [event for event in calendar.events if history.start <= event.end < origin]
        self._history, self._calendar, self._profiles = history.before(origin), calendar, profiles
        self._origin = origin
        self._borrowed: dict[tuple[Event, str, bool], list[Response]] = {}
        self._inferred: dict[int, str] = {}
        self._touched: dict[tuple[str, ...], list[int]] = {}

    def habits(self, row: int) -> Habits:
        first, last = self._origin - timedelta(BACKGROUND_DAYS), self._origin - timedelta(1)
        amounts = self._history.select([row]).between(first, last).amounts[0]
        return learn_habits(dates_between(first, last), amounts)

    def own(self, row: int, event: Event) -> Response | None:
        account = self._history.series[row].account
        if not event.touches(account):
            return None
        begins, ends = response_days(event)
        first, last = begins - timedelta(BACKGROUND_DAYS + LEAD_UP), ends + timedelta(AFTERMATH)
        window = self._history.select([row]).between(first, last)
        others = [
            other
            for other in self._calendar.events
            if other.end >= first
            and other.start <= last
            and other.key != event.key
            and other.touches(account)
        ]
        # Another event's days are neither background nor aftermath. Flags are not read: a lender's
        # depend on how far its judge has come, so the live service would differ from a backtest.
        busy = covered(((o.start, o.end) for o in others if o.kind not in (HOLIDAY, PERIOD_END)), first, last)
        busy &= ~covered([(begins, ends)], first, last)
        amounts = np.where(busy, np.nan, window.amounts[0])
        holidays = holidays_between(others, first, last)
        return measure(dates_between(first, last), amounts, holidays, (ends - begins).days + 1)

    def borrowed(self, row: int, event: Event) -> list[Response]:
        """The responses of a fixed sample of other accounts: of this one's profile, where there are any."""
        given = self._profiles.get(self._history.series[row].account)
        key = event, given or self._profile(row), given is None
        if key not in self._borrowed:
            touched = self._rows_touched(event)
            series = self._history.series
            if given:
                peers = (other for other in touched if self._profiles.get(series[other].account) == given)
            else:
                peers = (other for other in touched[:CANDIDATES] if self._profile(other) == key[1])
            alike = self._sample(peers, event)
            self._borrowed[key] = alike or self._sample(touched, event)
        return self._borrowed[key]

    def _sample(self, rows: Iterable[int], event: Event) -> list[Response]:
        column = max(0, self._history.column(event.start) - 1)
        amounts = self._history.amounts
        present = (row for row in rows if column < amounts.shape[1] and not np.isnan(amounts[row, column]))
        responses = (self.own(row, event) for row in islice(present, CANDIDATES))
        return list(islice(filter(None, responses), LENDERS))

    def _profile(self, row: int) -> str:
        if row not in self._inferred:
            self._inferred[row] = infer_profile(self._history.amounts[row], self._history.start)
        return self._inferred[row]

    def _rows_touched(self, event: Event) -> list[int]:
        if event.accounts not in self._touched:
            series = self._history.series
            self._touched[event.accounts] = [
                row for row in self._shuffled if event.touches(series[row].account)
            ]
        return self._touched[event.accounts]

    @cached_property
    def _shuffled(self) -> list[int]:
        hashes = [xxh64_intdigest("\0".join(series[:2]).encode()) for series in self._history.series]
        return sorted(self._history.sampled(), key=hashes.__getitem__)
