"""What the judges have told the forecaster: closed totals, and the forecasts that they lack."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.aggregate.totalling import Past
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS
from ledgerwatch.engine.lines import Rows, series_of
from ledgerwatch.engine.messages import CLOSED, Closed, ClosedThrough, Received, Started, ToForecaster, Wanted
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import History, Series

_COMPLETE, _GOING_ON = 0.999, 0.5
"""How much of the file's amounts the feed holds on its first complete day, and on the next few."""
_LONG_WEEKEND = MAX_IDLE_DAYS + 1
"""A gap this long between the file and the feed is taken for days with no lines."""


@dataclass(frozen=True)
class Standing:
    start: int
    edition: int


class Chronicle:
    def __init__(self, partitions: int, past: Past | None, watched: Callable[[Series], bool]) -> None:
        self.past, self.watched = past, watched
        self.closed = [0] * partitions
        self.live_from: dict[int, int] = {}
        """For each partition that has its roster."""
        self.wanted: dict[str, int] = {}
        self.standing: dict[str, Standing] = {}
        self.receipts = 0
        self._numbers: dict[str, int] = {}
        self._days: dict[int, Rows] = {}

    def apply(self, partition: int, record: ToForecaster) -> None:
        match record:
            case Closed(names, day, totals):
                numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in names]
                self._day(day, max(numbers) + 1)[numbers] = totals
            case ClosedThrough(day):
                self.closed[partition] = day
            case Started(day, seeded):
                if seeded and not self.past:
                    raise InputError(
                        "This service was started with --history, and its forecasts depend on those days. "
                        "Give every forecaster the same file, at every start."
                    )
                self.live_from[partition] = day
            case Wanted(names, day):
                for name in names:
                    self._numbers.setdefault(name, len(self._numbers))
                    self.wanted[name] = day
                    self.standing.pop(name, None)
            case Received(names, start, editions):
                self.receipts += 1
                for name, edition in zip(names, editions, strict=True):
                    self.wanted.pop(name, None)
                    self.standing[name] = Standing(start, edition)

    def start(self, earliest: int = 0) -> int | None:
        """The first day to score, once that is known. What the judges have been told stands."""
        if self.live_from:
            return min(self.live_from.values())
        complete = self._first_complete_day()
        return complete and max(complete, earliest)

    def mismatch(self) -> str | None:
        """Why scoring must not begin: every account of the history file would seem to have stopped."""
        if self.live_from or not self.past or not self._numbers:
            return None
        live, filed = set(map(series_of, self._numbers)), self.past.history.series
        if not live.isdisjoint(filed):
            return None
        fed = min(live)
        known = next((one for one in filed if one.account == fed.account), filed[0])
        shown = [f"{one.account!r} in {one.currency or 'no currency'}" for one in (fed, known)]
        return (
            f"the feed and the history share no account. The feed has {shown[0]}, and the history "
            f"{shown[1]}. Give the file the feed's names and currencies, and restart the forecaster"
        )

    def before(self, origin: int) -> Past:
        """The whole ledger up to the day before `origin`, with the days flagged by then."""
        live, filed = list(map(series_of, self._numbers)), self.past.history.series if self.past else ()
        series = sorted({*live, *filed})
        row_of = {one: row for row, one in enumerate(series)}
        start = min([origin - 1, *self._days, *([to_day(self.past.history.start)] if self.past else [])])
        shape = (len(series), origin - start)
        amounts, flagged = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
        whole = Past(History(tuple(series), to_date(start), amounts, flagged), np.zeros(shape, np.uint8))
        handover = self._handover()
        if self.past:
            self._copy_file(self.past, whole, np.array([row_of[one] for one in filed]), handover)

        rows = np.array([row_of[one] for one in live], dtype=np.intp)
        seeded = ~np.isnan(amounts).all(axis=1)[rows]
        begun = seeded.copy()
        for column, day in enumerate(range(start, origin)):
            if day < handover and day not in self._days:
                amounts[rows[begun & ~seeded], column] = 0
                continue
            totals = self._day(day, len(live))[: len(live)]
            begun |= totals["active"]
            taken = begun if day >= handover else begun & ~seeded
            amounts[rows[taken], column] = totals["amount"][taken]
            whole.late[rows[taken], column] = totals["late"][taken]
            for number in np.flatnonzero(totals["reach"]).tolist():
                flagged[rows[number], max(0, column + 1 - int(totals["reach"][number])) : column + 1] = True
        return whole

    def _first_complete_day(self) -> int | None:
        """The first closed day that the feed holds in full. Back-dated rows do not make a day one."""
        closed = min(self.closed)
        active = [day for day in sorted(self._days) if day <= closed and self._days[day]["active"].any()]
        if not self.past or not active:
            return next(iter(active), None)
        history = self.past.history
        began = min(day + int(self._days[day]["late"][self._days[day]["active"]].min()) for day in active)

        def holds(day: int, share: float) -> bool:
            filed = np.nansum(np.abs(history.between(to_date(day), to_date(day)).amounts))
            return bool((np.abs(self._days[day]["amount"]).sum() if day in active else 0) >= share * filed)

        for day in active:
            if day < max(began - _LONG_WEEKEND, to_day(history.start)):
                continue
            if day > to_day(history.end):
                # After a gap there is no telling whether the feed began in the middle of a day.
                return day + (day - to_day(history.end) > _LONG_WEEKEND)
            if holds(day, _COMPLETE) and all(holds(day + 1 + on, _GOING_ON) for on in range(_LONG_WEEKEND)):
                return day
        return None

    def _handover(self) -> int:
        """The first day for which the feed, and not the history file, speaks of the file's accounts."""
        live_from = min(self.live_from.values())
        if not self.past or (after_file := to_day(self.past.history.end) + 1) >= live_from:
            return live_from
        return min(live_from, max(after_file, self._first_complete_day() or live_from))

    def _copy_file(self, past: Past, whole: Past, rows: NDArray[np.intp], handover: int) -> None:
        amounts, at = whole.history.amounts, whole.history.column(past.history.start)
        held = max(0, min(past.history.days, whole.history.days - at))
        amounts[rows, at : at + held] = past.history.amounts[:, :held]
        whole.late[rows, at : at + held] = past.late[:, :held]
        if 0 < handover - to_day(past.history.end) <= _LONG_WEEKEND:
            amounts[rows, at + held :] = 0
        watched = rows[[self.watched(one) for one in past.history.series]]
        first = max(0, whole.history.column(to_date(handover)))
        amounts[watched, first:], whole.late[watched, first:] = np.nan, 0

    def _day(self, day: int, size: int) -> Rows:
        totals = self._days.get(day, np.zeros(0, CLOSED))
        if len(totals) < size:
            more = np.zeros(len(self._numbers) - len(totals), CLOSED)
            totals = self._days[day] = np.concatenate([totals, more])
        return totals
