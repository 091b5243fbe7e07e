"""Sets a newer export beside the rows that count of one source, and measures what they share."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import Lines, entity_of, series_name, series_of
from ledgerwatch.ingest.overlap.blocks import Blocks, ByDay
from ledgerwatch.ingest.overlap.export import Export
from ledgerwatch.ingest.overlap.hashes import Mask, mix, series_hashes
from ledgerwatch.ingest.overlap.pairing import Pairing

_WORDING = ("time", "journal", "counterparty", "reference", "memo", "document_date")


class Comparison:
    """Over the days from the newer rows' first to their last. Days that both hold alike are not even read."""

    def __init__(self, export: Export, newer: ByDay, earlier: ByDay, blocks: Blocks, days: Days) -> None:
        self.first, self.last, self._days = min(newer), max(newer), days
        self.earlier = earlier
        shared = {day: block for day, block in earlier.items() if self.first <= day <= self.last}
        self.alike = {day: block for day, block in shared.items() if newer.get(day) == block}
        self.differing = sorted(shared.keys() - self.alike.keys())
        since, until = min(earlier), max(earlier)
        self._between = {day: newer[day].rows for day in newer.keys() - earlier.keys() if since < day < until}
        """The newer rows of days on which the source has none."""
        self.old = blocks.joined(shared[day] for day in self.differing)
        self.new = blocks.joined(newer[day] for day in self.differing if day in newer)
        self._old, self._new = self.old, self.new
        entities = [entity_of(name) for name in self.old.names]
        if any(entities) != any(export.entities):
            self._old, self._new = _without_entities(self.old), _without_entities(self.new)
            entities = export.entities[:1] * len(entities)
        self.concerned: Mask = np.isin(entities, export.entities)[self.old.rows["series"]]
        """An export says nothing of the companies that it lacks."""

        pairing = Pairing(self._old, self._new)
        self.repeated = pairing.repeats(days, ignoring=["journal"] * export.renumbers)
        self.fresh = pairing.new_left.copy()
        self.named = pairing.named_edits()
        self.edited = self.named | pairing.likely_edits()
        self.gone = self.concerned & ~self.repeated & ~self.edited
        """`fresh` is of the new rows, and the other masks are of the old."""

    @property
    def repeats(self) -> int:
        return int(self.repeated.sum()) + sum(block.rows for block in self.alike.values())

    @property
    def rows(self) -> int:
        """How many earlier ones there are on these days."""
        return self.repeats + int((self.concerned & ~self.repeated).sum())

    @property
    def new_rows(self) -> int:
        """How many newer ones there are on the source's days."""
        return self.repeats + int(self.fresh.sum()) + sum(self._between.values())

    @cached_property
    def entries(self) -> int:
        """About how many entries are repeated. The two sides of one are a single coincidence."""
        return _entries(self.old.take(self.repeated)) + sum(
            (one.rows + 1) // 2 for one in self.alike.values()
        )

    @cached_property
    def reworded(self) -> int:
        """How many more would be repeats, but for their times, numbers and texts."""
        pairing = Pairing(self._old.take(~self.repeated), self._new.take(self.fresh))
        return int(pairing.repeats(self._days, ignoring=_WORDING).sum())

    @cached_property
    def cover(self) -> tuple[int, int]:
        """The longest stretch of days whose rows are there again. A back-dated row does not extend it."""
        evidence = self._by_day(self.repeated | self.edited) - self._by_day(self.gone)
        for day, block in self.alike.items():
            evidence[day - self.first] += block.rows
        sums = np.concatenate([[0], np.cumsum(evidence)])
        gains = sums - np.minimum.accumulate(sums)
        end = int(np.flatnonzero(gains == gains.max())[-1])
        start = int(np.argmin(sums[: end + 1]))
        goes_on = self.last >= max(self.earlier)
        return self.first + start, self.last if goes_on else self.first + end - 1

    def within(self, first: int, last: int) -> Mask:
        return np.asarray(self.concerned & (first <= self.old.rows["day"]) & (self.old.rows["day"] <= last))

    def shares(self, with_strays: bool = True) -> tuple[float, float]:
        """Of the earlier rows in the cover, those repeated, and those repeated or edited.

        New rows outside it count against both, or one day with two branches' rent alone would be a cover.
        """
        first, last = self.cover
        inside, new_days = self.within(first, last), self.new.rows["day"][self.fresh]
        alike = sum(block.rows for day, block in self.alike.items() if first <= day <= last)
        strays = int(((new_days < first) | (new_days > last)).sum())
        strays += sum(rows for day, rows in self._between.items() if not first <= day <= last)
        whole = max(1, int(inside.sum()) + alike + strays * with_strays)
        repeats = int((self.repeated & inside).sum()) + alike
        return repeats / whole, (repeats + int((self.edited & inside).sum())) / whole

    def repeats_up_to(self, day: int) -> bool:
        return min(self.alike, default=day + 1) <= day or bool((self.repeated & self.within(0, day)).any())

    def left_out_account(self) -> str | None:
        """One that has lost its rows on many days, as if the export had been filtered."""
        lost = self.old.take(self.gone & self.within(*self.cover))
        absent = ~np.isin(series_hashes(lost), series_hashes(self.new))
        days = np.bincount(np.unique(lost.rows[["series", "day"]][absent])["series"], minlength=1)
        return series_of(lost.names[days.argmax()]).account if days.max() > 3 else None

    def _by_day(self, chosen: Mask) -> NDArray[np.int64]:
        return np.bincount(self.old.rows["day"][chosen] - self.first, minlength=self.last + 1 - self.first)


def _entries(lines: Lines) -> int:
    sizes = np.abs(money.to_floats(lines.rows["amount"]))
    return len(np.unique(mix(sizes.view(np.uint64), lines.rows["day"])))


def _without_entities(lines: Lines) -> Lines:
    """For comparing only, since its names need not be distinct."""
    return Lines([series_name(*series_of(name)[:2]) for name in lines.names], lines.rows, lines.details)
