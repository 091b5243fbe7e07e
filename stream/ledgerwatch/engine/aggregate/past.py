"""A history file's day totals: the days before the live ones, which forecasts start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.lateness import lateness
from ledgerwatch.engine.aggregate.rhythm import rhythm_of
from ledgerwatch.engine.aggregate.sums import SUMS, add_lines, days_late, net
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.entities import numbered
from ledgerwatch.engine.lines import Lines, Rows, series_of
from ledgerwatch.engine.rules import Rules
from ledgerwatch_models.history import History

ACTIVE_DAY = np.dtype([("series", "<i4"), ("day", "<i4"), ("amount", "<f8"), ("late", "u1")])
"""A day on which a series had lines. `late` is how many days after its close they had been booked."""
_SUMS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Past:
    names: list[str]
    """In the order of their series."""
    totals: Rows
    """Of dtype ACTIVE_DAY, by series and then by day."""

    @cached_property
    def start(self) -> int:
        return int(self.totals["day"].min())

    @cached_property
    def end(self) -> int:
        return int(self.totals["day"].max())

    @cached_property
    def bounds(self) -> NDArray[np.intp]:
        """Where each series' totals begin, and where the last one's end."""
        return np.searchsorted(self.totals["series"], np.arange(len(self.names) + 1))

    @cached_property
    def firsts(self) -> NDArray[np.int32]:
        return self.totals["day"][self.bounds[:-1]]

    @cached_property
    def by_entity(self) -> dict[str, "Past"]:
        entities, numbers = numbered(self.names)
        if len(entities) == 1:
            return {entities[0]: self}
        return {entity: self._only(np.flatnonzero(numbers == at)) for at, entity in enumerate(entities)}

    def _only(self, series: NDArray[np.intp]) -> "Past":
        totals = np.concatenate([self.totals[self.bounds[one] : self.bounds[one + 1]] for one in series])
        totals["series"] = np.searchsorted(series, totals["series"])
        return Past([self.names[one] for one in series], totals)

    @cached_property
    def history(self) -> History:
        """With every quiet day, so it takes memory for all accounts times all days."""
        amounts = np.where(np.arange(self.start, self.end + 1) < self.firsts[:, None], np.nan, 0)
        amounts[self.totals["series"], self.totals["day"] - self.start] = self.totals["amount"]
        return History(tuple(map(series_of, self.names)), to_date(self.start), amounts)


def history_lateness(
    chunks: Sequence[Lines], rules: Rules, batch_wait: int | None = None
) -> list[NDArray[np.uint16]]:
    """`lateness` of each chunk's lines. Those of a nightly batch are on time."""
    if batch_wait is None:
        batch_wait = rhythm_of(chunks, rules.days).batch_wait
    return [lateness(chunk.rows, rules, 0, batch_wait) for chunk in chunks]


def joined(parts: Sequence[Past]) -> Past:
    """No two hold the same series and day."""
    names = sorted({name for part in parts for name in part.names}, key=series_of)
    numbers = {name: number for number, name in enumerate(names)}
    totals = np.concatenate([part.totals for part in parts])
    series = np.concatenate(
        [np.array([numbers[name] for name in part.names], np.int64)[part.totals["series"]] for part in parts]
    )
    used = np.bincount(series, minlength=len(names)) > 0
    totals["series"] = (np.cumsum(used) - 1)[series]
    return Past(
        list(compress(names, used)), totals.take(np.argsort((series << 32) + totals["day"], kind="stable"))
    )


def total(chunks: Sequence[Lines], rules: Rules, batch_wait: int | None = None) -> Past:
    """Sums exactly, as the window store does, and only then turns to floats. The lines hold no repeats."""
    names = sorted({name for chunk in chunks for name in chunk.names}, key=series_of)
    numbers = {name: number for number, name in enumerate(names)}
    keys = [
        (np.array([numbers[name] for name in chunk.names], np.int64)[chunk.rows["series"]] << 32)
        + chunk.rows["day"]
        for chunk in chunks
    ]
    distinct = np.concatenate(keys)
    distinct.sort()
    distinct = distinct[np.diff(distinct, prepend=-1) != 0]
    totals, lates = np.zeros(len(distinct), ACTIVE_DAY), history_lateness(chunks, rules, batch_wait)
    totals["series"], totals["day"] = distinct >> 32, distinct & 0xFFFFFFFF
    for start in range(0, len(distinct), _SUMS_AT_ONCE):
        part = distinct[start : start + _SUMS_AT_ONCE]
        sums = np.zeros(len(part), SUMS)
        for chunk, own, late in zip(chunks, keys, lates, strict=True):
            inside = np.flatnonzero((part[0] <= own) & (own <= part[-1]))
            inside = inside[np.argsort(own[inside])]
            if len(inside):
                add_lines(sums, np.searchsorted(part, own[inside]), chunk.rows.take(inside), late[inside])
        totals["amount"][start : start + len(part)] = money.to_floats(net(sums))
        totals["late"][start : start + len(part)] = days_late(sums)
    used, totals["series"] = np.unique(totals["series"], return_inverse=True)
    return Past([names[number] for number in used.tolist()], totals)
