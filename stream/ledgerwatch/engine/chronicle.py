"""What the judges have told the forecaster: closed totals, and the forecasts that they lack."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detector import MAX_IDLE_DAYS
from ledgerwatch.engine.lines import Rows, series_of
from ledgerwatch.engine.records import CLOSED, Closed, ClosedThrough, Received, Started, ToForecaster, Wanted
from ledgerwatch.engine.totalling import Past
from ledgerwatch_models.history import History, Series

_COMPLETE = 0.999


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
            case Started(day):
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

    def first_complete_day(self) -> int | None:
        """The first closed day that the feed holds in full. The history file stands for those before."""
        if self.live_from:
            return min(self.live_from.values())
        active = [
            day for day in sorted(self._days) if day <= min(self.closed) and self._days[day]["active"].any()
        ]
        if not self.past or not active:
            return min(active, default=None)
        history = self.past.history
        for day in active:
            if day > to_day(history.end):
                # After a gap there is no telling whether the feed began in the middle of a day.
                return day + (day - to_day(history.end) > MAX_IDLE_DAYS + 1)
            held = np.nansum(np.abs(history.between(to_date(day), to_date(day)).amounts))
            if day >= to_day(history.start) and np.abs(self._days[day]["amount"]).sum() >= _COMPLETE * held:
                return day
        return None

    def before(self, origin: int, live_from: int) -> Past:
        """The whole ledger up to the day before `origin`, with the days flagged by then."""
        live, known = list(map(series_of, self._numbers)), self.past.history.series if self.past else ()
        series = sorted({*live, *known})
        row_of = {one: row for row, one in enumerate(series)}
        start = min([origin - 1, *self._days, *([to_day(self.past.history.start)] if self.past else [])])
        shape = (len(series), origin - start)
        amounts, late, flagged = (
            np.full(shape, np.nan),
            np.zeros(shape, np.uint8),
            np.zeros(shape, dtype=bool),
        )
        seeded = np.zeros(len(series), dtype=bool)
        if self.past:
            history, rows = self.past.history, np.array([row_of[one] for one in known])
            at = to_day(history.start) - start
            held = max(0, min(history.days, shape[1] - at))
            amounts[rows, at : at + held], late[rows, at : at + held] = (
                history.amounts[:, :held],
                self.past.late[:, :held],
            )
            if 0 < live_from - to_day(history.end) <= MAX_IDLE_DAYS + 1:
                amounts[rows, at + held :] = 0
            watched = rows[[self.watched(one) for one in known]]
            amounts[watched, max(0, live_from - start) :], late[watched, max(0, live_from - start) :] = (
                np.nan,
                0,
            )
            seeded[rows] = ~np.isnan(amounts[rows]).all(axis=1)

        rows = np.array([row_of[one] for one in live], dtype=np.intp)
        begun = seeded[rows]
        for day in range(start, origin):
            if day < live_from and day not in self._days:
                amounts[rows[begun & ~seeded[rows]], day - start] = 0
                continue
            totals = self._day(day, len(live))[: len(live)]
            begun |= totals["active"]
            taken = begun if day >= live_from else begun & ~seeded[rows]
            amounts[rows[taken], day - start], late[rows[taken], day - start] = (
                totals["amount"][taken],
                totals["late"][taken],
            )
            for number in np.flatnonzero(totals["reach"]).tolist():
                flagged[
                    rows[number], max(0, day - start + 1 - int(totals["reach"][number])) : day - start + 1
                ] = True
        return Past(History(tuple(series), to_date(start), amounts, flagged), late)

    def _day(self, day: int, size: int) -> Rows:
        totals = self._days.get(day, np.zeros(0, CLOSED))
        if len(totals) < size:
            totals = self._days[day] = np.concatenate(
                [totals, np.zeros(len(self._numbers) - len(totals), CLOSED)]
            )
        return totals
