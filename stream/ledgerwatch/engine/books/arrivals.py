"""The lines that wait for the close at which they become known."""

import numpy as np
import polars as pl

from ledgerwatch.engine.books import frame
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.state import State

_BUNDLE_DAYS = 8
"""A history comes in any order, and is taken out by date."""
_BUSY_DAY = 2000
"""So many lines of one day are a bundle of their own, or each close would save the later days again."""
_MOST_UNPACKED = 500_000


class Arrivals:
    def __init__(self, state: State) -> None:
        self._bundles = Parts(state, "arrived", pl.DataFrame)
        self._counts = state.table("arriving-days", dict[int, int])
        self._days = {key: self._counts[key,] for (key,) in self._counts}
        """For each saved bundle, how many of its lines become known on each day."""
        self._unsaved: list[pl.DataFrame] = []
        self._unpacked: dict[int, pl.DataFrame] = {}
        """Some of the saved bundles, so that they need not be read back."""

    def add(self, lines: pl.DataFrame) -> None:
        if len(lines):
            self._unsaved.append(lines)

    def counts(self) -> dict[int, int]:
        """By the day on which they become known, in order."""
        counts: dict[int, int] = {}
        for days in [*self._days.values(), *map(_counted, self._unsaved)]:
            for day, count in days.items():
                counts[day] = counts.get(day, 0) + count
        return dict(sorted(counts.items()))

    def waiting(self, until: int) -> pl.DataFrame:
        """At least those that are known by this day, in the order in which they came."""
        saved = [self._bundle(key) for key in self._reaching(until)]
        return frame.concatenate([*saved, *self._unsaved])

    def take(self, until: int) -> pl.DataFrame:
        lines, self._unsaved = self.waiting(until), []
        for key in self._reaching(until):
            self._bundles.delete(key)
            self._counts.delete((key,))
            self._unpacked.pop(key, None)
            del self._days[key]
        if not len(lines) or (known := lines["known"] <= until).all():
            return lines
        self.add(lines.filter(~known))
        return lines.filter(known)

    def save(self) -> None:
        if not self._unsaved:
            return
        lines, self._unsaved = frame.concatenate(self._unsaved), []
        first_key = max(self._days, default=0) + 1
        known = lines["known"].to_numpy()
        is_busy = np.bincount(known - known.min())[known - known.min()] >= _BUSY_DAY
        bundles = pl.Series(np.where(is_busy, -known, known // _BUNDLE_DAYS))
        for key, bundle in enumerate(distinct := bundles.unique(maintain_order=True), first_key):
            self.put(key, own := lines if len(distinct) == 1 else lines.filter(bundles == bundle))
            if sum(map(len, self._unpacked.values())) + len(own) <= _MOST_UNPACKED:
                self._unpacked[key] = own

    def put(self, key: int, bundle: pl.DataFrame) -> None:
        self._bundles[key] = bundle
        self._counts[key,] = self._days[key] = _counted(bundle)

    def _bundle(self, key: int) -> pl.DataFrame:
        return self._unpacked[key] if key in self._unpacked else self._bundles[key]

    def _reaching(self, until: int) -> list[int]:
        return [key for key, days in self._days.items() if min(days) <= until]


def _counted(lines: pl.DataFrame) -> dict[int, int]:
    return dict(sorted(lines["known"].value_counts().iter_rows()))
