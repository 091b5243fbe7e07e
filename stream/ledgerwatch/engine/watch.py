"""Scores closed days in date order, scores them again when they are restated, and says what came of it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import delays
from ledgerwatch.engine.alerting import Alerting, Notes
from ledgerwatch.engine.book import BLOCK, NEVER, Book
from ledgerwatch.engine.cells import Status
from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS, MAX_REACH
from ledgerwatch.engine.detect.totals.scoring import score
from ledgerwatch.engine.messages import Forecasts, Received
from ledgerwatch.engine.published import Alert, Change
from ledgerwatch.engine.state import State
from ledgerwatch.engine.totals import Totals

LOOK_BACK = MAX_REACH + MAX_IDLE_DAYS + 1
"""How many days before a judged day are read."""

Slots = NDArray[np.intp]
Tell = Callable[[int, Change, Alert], None]
"""Hears of an alert, and of the day at whose close it changed."""


class Watch:
    """Works on one block at a time; `revised` ends the turn of a block."""

    def __init__(self, state: State, book: Book, restatement_days: int, tell: Tell) -> None:
        self._book, self._tell = book, tell
        self._notes = Notes(state)
        self._alerting = Alerting(state, book, self._notes, restatement_days + LOOK_BACK)
        self._revised: dict[int, NDArray[np.bool_]] = {}

    def accept(self, forecasts: Forecasts) -> tuple[Received, set[int]]:
        """Files the forecasts that are waited for or replace others. Gives a receipt and their blocks."""
        numbers = self._book.number(forecasts.names)
        series, editions = self._book.series[numbers], np.array(forecasts.editions, np.uint64)
        end = forecasts.start + forecasts.bands.shape[1] - 1
        timely = (numbers >= 0) & (forecasts.start <= series["cursor"]) & (series["cursor"] <= end)
        rows = np.flatnonzero(
            timely & ((series["covered"] < series["cursor"]) | (series["edition"] != editions))
        )
        keys = np.array([self._notes.add(forecasts.start, note) for note in forecasts.notes], np.uint64)
        blocks = set((numbers[rows] // BLOCK).tolist())
        for block in blocks:
            inside = rows[numbers[rows] // BLOCK == block]
            for day in range(int(series["cursor"][inside].min()), end + 1):
                unscored = inside[series["cursor"][inside] <= day]
                page, slots = self._book.page(day, block, write=True), numbers[unscored] % BLOCK
                page["band"][slots] = forecasts.bands[unscored, day - forecasts.start]
                page["note"][slots] = keys[forecasts.noted[unscored, day - forecasts.start]]
                page["thresholds"][slots] = forecasts.thresholds[unscored]
            self._book.release()
        for field, values in ("edition", editions), ("delays", np.array(forecasts.delays)):
            self._book.series[field][numbers[rows]] = values[rows]
        self._book.series["covered"][numbers[rows]] = end
        self._book.series["closing_from"][numbers[rows]] = delays.closing_from(forecasts.start)
        self._book.changed |= blocks
        names = [forecasts.names[row] for row in rows.tolist()]
        return Received(names, forecasts.start, editions[rows].tolist()), blocks

    def advance(self, block: int, closed: int) -> None:
        """Takes each series through the days that are due."""
        series = self._book.block(block)
        while True:
            cursor, due_at = series["cursor"], delays.due(series)
            warming = (cursor < series["watch"]) & (cursor <= closed)
            due = warming | ((cursor <= series["covered"]) & (due_at <= closed))
            if not due.any():
                return
            day = int(cursor[due].min())
            due &= cursor == day
            page, slots = self._book.page(day, block, write=True), np.flatnonzero(due & ~warming)
            page["status"][due & warming] = Status.WARMING_UP
            score(page, self._book.page(day - 1, block), slots)
            cursor[due] += 1
            series["scored_at"][slots] = np.maximum(series["scored_at"], due_at)[slots]
            self._book.changed.add(block)
            self.revise(day, np.flatnonzero(due))
            for slot in slots[(page["verdict"]["direction"][slots] != 0) | series["open"][slots]].tolist():
                since = day - max(0, int(page["verdict"]["reach"][slot]) - 1)
                self._review(block, slot, since, int(series["scored_at"][slot]))

    def restate(self, block: int, restated: dict[int, Slots], closed: int) -> None:
        """Judges restated days again, and later ones for as long as the evidence differs."""
        series, slots = self._book.block(block), np.empty(0, np.intp)
        since: dict[int, int] = {}
        for day in range(min(restated), closed + 1):
            own = restated.get(day, slots[:0])
            self.revise(day, own)
            unwatched = np.minimum(series["watch"], series["cursor"])[own]
            if len(early := own[(day < unwatched) & (unwatched != NEVER)]):
                self._book.page(day, block, write=True)["status"][early] = Status.WARMING_UP
            slots = np.union1d(slots, own)
            slots = slots[(series["watch"][slots] <= day) & (day < series["cursor"][slots])]
            if not len(slots):
                continue
            page = self._book.page(day, block, write=True)
            told = (page["verdict"][slots], page["default_reach"][slots])
            changed = score(page, self._book.page(day - 1, block), slots)
            self.revise(
                day, slots[(page["verdict"][slots] != told[0]) | (page["default_reach"][slots] != told[1])]
            )
            for slot in slots[
                (page["verdict"]["direction"][slots] != 0) | (series["alerted"][slots] > 0)
            ].tolist():
                since.setdefault(slot, day - MAX_REACH)
            slots = changed
        for slot, day in since.items():
            self._review(block, slot, day, closed)

    def revise(self, day: int, slots: Slots) -> None:
        if len(slots):
            self._revised.setdefault(day, np.zeros(BLOCK, dtype=bool))[slots] = True

    def revised(self, block: int) -> list[Totals]:
        """A new revision of each total that changed in this turn."""
        totals = []
        for day, which in sorted(self._revised.items()):
            page, slots = self._book.page(day, block, write=True), np.flatnonzero(which)
            page["revision"][slots] += 1
            names = [self._book.names[number] for number in (block * BLOCK + slots).tolist()]
            notes = {key: self._notes.get(day, key) for key in set(page["note"][slots].tolist())}
            totals.append(Totals(day, names, page.take(slots), notes))
        self._revised.clear()
        self._book.release()
        return totals

    def forget_before(self, day: int) -> None:
        self._notes.forget_before(day)
        self._alerting.forget_before(day)

    def _review(self, block: int, slot: int, since: int, at: int) -> None:
        days, news = self._alerting.review(block * BLOCK + slot, since)
        for day in days:
            self.revise(day, np.array([slot]))
        for change, alert in news:
            self._tell(at, change, alert)
