"""Each series' exact sum on each day since the books began, from which any past balance follows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import msgspec
import numpy as np
import polars as pl

from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Behaviour
from ledgerwatch.engine.books.frame import SERIES, SERIES_NAME
from ledgerwatch.engine.books.keys import Ints
from ledgerwatch.engine.days import month_end, month_start
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.state import State
from ledgerwatch_models.history import Floats

_SUM = np.dtype([("series", "<i4"), ("net", "<i8", 2), ("gross", "<f8"), ("late", "<i4")])
MONTHS = 12
LONGEST_CLOSE = 31
"""A line that is booked more days late than this is back-dated, and no part of closing a month."""


class Day(msgspec.Struct, array_like=True):
    sums: Rows
    """Of dtype _SUM. A series that had late lines is here more than once."""
    journals: list[str]
    """For each, the journal of its largest line."""


class Postings:
    """Series are numbered in the order in which they came."""

    def __init__(self, state: State) -> None:
        self._days = Parts(state, "posted days", Day)
        self._months = Parts(state, "posted months", np.ndarray)
        self._saved_names = Parts(state, "posted series", list[str])
        self._saved_totals = Parts(state, "posted totals", np.ndarray)
        self.names = self._saved_names.get(0) or []
        self._numbers = {name: number for number, name in enumerate(self.names)}
        totals = self._saved_totals.get(0)
        self.totals: money.Limbs = np.zeros((0, 2), np.int64) if totals is None else totals
        self._dates = set(self._days)
        self.began, self._latest = min(self._dates, default=2**30), max(self._dates, default=0)
        self._names_saved, self._changed = len(self.names), False

    def number(self, name: str) -> int:
        if name not in self._numbers:
            self._numbers[name] = len(self.names)
            self.names.append(name)
        return self._numbers[name]

    def add(self, lines: pl.DataFrame) -> int:
        """Returns the first day that they are dated."""
        size, net = pl.col("amount").abs(), pl.col("net")
        sums = lines.group_by("day", *SERIES).agg(
            net=pl.col("exact").sum(),
            gross=size.sum(),
            late=(pl.col("known") - pl.col("day")).max(),
            journal=pl.col("journal").get(size.arg_max()),
        )
        limbs = pl.col("high", "low").cast(pl.Int64)
        sums = sums.with_columns(series=self._numbered(sums), high=net // money.BASE, low=net % money.BASE)
        sums = sums.sort("day", "series").with_columns(limbs)
        rows = np.zeros(len(sums), _SUM)
        rows["series"], rows["net"] = sums["series"].to_numpy(), sums["high", "low"].to_numpy()
        rows["gross"], rows["late"] = sums["gross"].to_numpy().round(2), sums["late"].to_numpy()
        days, starts = np.unique(sums["day"].to_numpy(), return_index=True)
        journals = sums["journal"].to_list()
        for day, start, stop in zip(days.tolist(), starts, [*starts[1:], len(rows)], strict=True):
            held = self._days.get(day) or Day(rows[:0], [])
            self._days[day] = Day(
                np.concatenate([held.sums, rows[start:stop]]), held.journals + journals[start:stop]
            )
            self._dates.add(day)
        self.began, self._latest = min(self.began, int(days[0])), max(self._latest, int(days[-1]))
        self.make_room()
        months = np.repeat([month_start(day) for day in days.tolist()], np.diff([*starts, len(rows)]))
        for month in np.unique(months).tolist():
            own, nets = rows[months == month], self._month(month)
            np.add.at(nets, own["series"], own["net"])
            self._months[month] = money.carry(nets)
        np.add.at(self.totals, rows["series"], rows["net"])
        self.totals, self._changed = money.carry(self.totals), True
        return int(days[0])

    def make_room(self) -> None:
        """For the series that have been numbered since."""
        if missing := len(self.names) - len(self.totals):
            self.totals, self._changed = np.pad(self.totals, ((0, missing), (0, 0))), True

    def backwards(self, first: int = 0, last: int = 2**30) -> Iterator[tuple[int, Day]]:
        for day in range(min(last, self._latest), max(first, self.began) - 1, -1):
            if day in self._dates and (held := self._days.get(day)):
                yield day, held

    def until(self, day: int) -> money.Limbs:
        """The sums of the lines up to the end of `day`."""
        sums, month = self.totals.copy(), month_start(day + 1)
        while month <= self._latest:
            sums -= self._month(month)
            month = month_end(month) + 1
        for _, held in self.backwards(month_start(day + 1), day):
            np.add.at(sums, held.sums["series"], held.sums["net"])
        return money.carry(sums)

    def year(self, today: int) -> "Year":
        """The whole months before this one."""
        debits, credits, balances, late = np.zeros((4, MONTHS, len(self.names)))
        end = month_start(today) - 1
        balance = money.to_floats(self.until(end))
        for month in range(MONTHS):
            balances[month] = balance.round(2)
            for _, held in self.backwards(month_start(end), end):
                series, net, gross = (
                    held.sums["series"],
                    money.to_floats(held.sums["net"]),
                    held.sums["gross"],
                )
                np.add.at(debits[month], series, (gross + net) / 2)
                np.add.at(credits[month], series, (gross - net) / 2)
                np.maximum.at(late[month], series, held.sums["late"] * (held.sums["late"] <= LONGEST_CLOSE))
            balance = balance - debits[month] + credits[month]
            end = month_start(end) - 1
        lived = sum(month_end(self.began) <= month_start(today) - 1 - 30 * month for month in range(MONTHS))
        return Year(debits[:lived], credits[:lived], balances[:lived], late[:lived])

    def save(self) -> None:
        if len(self.names) > self._names_saved:
            self._saved_names[0], self._names_saved = self.names, len(self.names)
        if self._changed:
            self._saved_totals[0], self._changed = self.totals, False

    def _numbered(self, sums: pl.DataFrame) -> Ints:
        names = sums.select(name=SERIES_NAME)["name"]
        numbers = np.fromiter(map(self._numbers.get, names.to_list(), repeat(-1)), np.int32, len(names))
        if (is_new := numbers < 0).any():
            for at in sums.with_row_index().filter(is_new).sort("day", *SERIES)["index"]:
                numbers[at] = self.number(names[at])
        return numbers

    def _month(self, month: int) -> money.Limbs:
        nets = np.zeros_like(self.totals)
        if (held := self._months.get(month)) is not None:
            nets[: len(held)] = held
        return nets


@dataclass(frozen=True)
class Year:
    """Each array is (months, series), with the latest month first."""

    debits: Floats
    credits: Floats
    balances: Floats
    """At each month's end, without the opening balance."""
    late: Floats
    """The most days after its date that a line became known."""

    def behaviours(self) -> list[Behaviour]:
        return Behaviour.by_month(self.debits, self.credits, self.balances)

    def usually_late(self) -> Ints:
        """For each series, how late it has been in two months, since one may be a year's end or a slip."""
        ranked = np.sort(np.pad(self.late, ((1, 0), (0, 0))), axis=0)
        return np.asarray(ranked[-2 if len(self.late) > 2 else -1], np.int32)
