"""Daily totals of many accounts, as the models read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Floats = NDArray[np.float64]
SAMPLE_SIZE = 2000


class Series(NamedTuple):
    """One company's account in one currency. Currency and entity are empty where the ledger names none."""

    account: str
    currency: str = ""
    entity: str = ""


@dataclass(frozen=True)
class History:
    """One row for each series and one column for each calendar day from `start`."""

    series: tuple[Series, ...]
    start: date
    amounts: Floats
    """(series, days). NaN before a series' first row and where a day is unknown; a quiet day is 0."""
    flagged: NDArray[np.bool_] | None = None
    """(series, days). Days that the detector found abnormal, which a forecast should not learn from."""
    withheld: dict[Series, dict[date, float]] = field(default_factory=dict)
    """The totals of days that a reviewer called an error or a one-off, which `amounts` has as unknown."""

    @property
    def days(self) -> int:
        return int(self.amounts.shape[1])

    @property
    def end(self) -> date:
        """The last day held."""
        return self.start + timedelta(self.days - 1)

    def column(self, day: date) -> int:
        return (day - self.start).days

    def withhold(self, row: int, days: slice) -> None:
        """Makes these days unknown to all that learns. They stay in the books, so `booked` has them."""
        totals = self.withheld.setdefault(self.series[row], {})
        for column in range(self.days)[days]:
            if not np.isnan(total := self.amounts[row, column]):
                totals[self.start + timedelta(column)] = float(total)
        self.amounts[row, days] = np.nan

    def booked(self, row: int) -> Floats:
        """One series' totals with its withheld days."""
        amounts: Floats = self.amounts[row].copy()
        for day, total in self.withheld.get(self.series[row], {}).items():
            if self.start <= day <= self.end:
                amounts[self.column(day)] = total
        return amounts

    def between(self, first: date, last: date) -> "History":
        """Exactly the days `first` to `last`, with NaN for those not held."""
        columns = np.arange(self.column(first), self.column(last) + 1)
        held = (columns >= 0) & (columns < self.days)
        amounts = np.full((len(self.series), len(columns)), np.nan)
        amounts[:, held] = self.amounts[:, columns[held]]
        flagged = None
        if self.flagged is not None:
            flagged = np.zeros(amounts.shape, dtype=bool)
            flagged[:, held] = self.flagged[:, columns[held]]
        return replace(self, start=first, amounts=amounts, flagged=flagged)

    def before(self, day: date) -> "History":
        """The days held before `day`."""
        days = max(0, self.column(day))
        flagged = None if self.flagged is None else self.flagged[:, :days]
        return replace(self, amounts=self.amounts[:, :days], flagged=flagged)

    def sampled(self) -> list[int]:
        """The rows that others learn from. Those with the lowest hashes, so every forecaster has the same."""
        # Here and wherever series are drawn by hash, an entity's name has no say in which are.
        names = ("\x1f".join(filter(None, series[:2])) for series in self.series)
        hashes = np.array([xxh3_64_intdigest(name.encode()) for name in names], np.uint64)
        return sorted(np.argsort(hashes)[:SAMPLE_SIZE].tolist())

    def sample(self) -> "History":
        return self if len(self.series) <= SAMPLE_SIZE else self.select(self.sampled())

    def select(self, rows: Sequence[int]) -> "History":
        chosen = list(rows)
        flagged = None if self.flagged is None else self.flagged[chosen]
        series = tuple(self.series[row] for row in chosen)
        return replace(self, series=series, amounts=self.amounts[chosen], flagged=flagged)
