"""Adds series up into the lines of a statement, in one currency."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.books.rates import MissingRate, Rates, translated
from ledgerwatch.engine.days import month_end
from ledgerwatch.engine.money import Limbs
from ledgerwatch_models.history import Series

Column = Sequence[int] | None
"""A figure for each line, or None if the figures are not known."""


class Rollup:
    """Amounts come by row: first the ledger's series, and then any others of the `chosen`.

    A line is an account. If a rate for `month` is missing, each of its currencies keeps a line of its own.
    """

    def __init__(
        self,
        ledger: Sequence[Series],
        chosen: Sequence[Series],
        present: Callable[[Series], Series],
        rates: Rates,
        since: Mapping[str, int],
        month: int,
    ) -> None:
        """`since` is the first day on which each currency needs a rate."""
        self._rates, self._since = rates, since
        self._rows = {series: row for row, series in enumerate(dict.fromkeys([*ledger, *chosen]))}
        self.faults: dict[str, None] = {}
        """Which rates were missing."""
        currencies = sorted({series.currency for series in chosen})
        self.currency = self._common(currencies, month)
        kept_in = np.array([series.currency for series in chosen])
        foreign = [] if self.currency is None else [code for code in currencies if code != self.currency]
        self.foreign = {code: np.flatnonzero(kept_in == code) for code in foreign}
        keys = [
            (present(series).account, series.currency if self.currency is None else self.currency)
            for series in chosen
        ]
        self.lines = sorted(set(keys))
        """The account and currency of each."""
        numbers = {key: number for number, key in enumerate(self.lines)}
        self._chosen = np.array([self._rows[series] for series in chosen], np.intp)
        self._line_of = np.array([numbers[key] for key in keys], np.intp)

    def number(self, account: str, currency: str) -> int:
        return bisect_left(self.lines, (account, currency))

    def rows_of(self, line: int) -> list[int]:
        return sorted(self._chosen[self._line_of == line].tolist())

    def average(self, currency: str, month: int) -> Decimal:
        if currency not in self.foreign:
            return Decimal(1)
        return self._rates.average(currency, month, self._since.get(currency, 0))

    def closing(self, currency: str, month: int) -> Decimal:
        return self._rates.on(currency, month_end(month))

    def moved(self, parts: Iterable[tuple[int, Limbs]]) -> Column:
        """The sum of these months' amounts, each at its month's average rate."""
        return self._added(parts, self.average)

    def held(self, month: int, rows: Limbs) -> Column:
        """At the rate of the month's last day."""
        return self._added([(month, rows)], self.closing)

    def whole(self, month: int, rows: Limbs) -> int:
        """The sum of `held`, had it been rounded only once."""
        chosen = self._taken(rows)
        whole = chosen.sum(axis=0, keepdims=True)
        for code, own in self.foreign.items():
            if (amount := chosen[own].sum(axis=0, keepdims=True)).any():
                whole += translated(amount, self.closing(code, month)) - amount
        return money.to_ints(whole)[0]

    def any(self, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        chosen = np.pad(rows, (0, len(self._rows) - len(rows)))[self._chosen]
        return np.bincount(self._line_of, chosen, len(self.lines)) > 0

    def rows(self, series: Iterable[Series]) -> NDArray[np.intp]:
        """Of each, or -1."""
        return np.array([self._rows.get(one, -1) for one in series], np.intp)

    def spread(self, at: NDArray[np.intp], amounts: Limbs) -> Limbs:
        """Adds amounts up in those rows."""
        rows = np.zeros((len(self._rows) + 1, 2), np.int64)
        for limb in 0, 1:
            np.add.at(rows[:, limb], at, amounts[:, limb])
        return rows[:-1]

    def padded(self, rows: Limbs) -> Limbs:
        """From the ledger's rows to all."""
        lacking = len(self._rows) - len(rows)
        return np.pad(rows, ((0, lacking), (0, 0))) if lacking else rows

    def _common(self, currencies: list[str], month: int) -> str | None:
        if len(currencies) < 2:
            return "".join(currencies)
        try:
            for code in currencies:
                self._rates.average(code, month, self._since.get(code, 0))
        except MissingRate as error:
            self.faults[str(error)] = None
            return None
        return self._rates.currency

    def _added(self, parts: Iterable[tuple[int, Limbs]], rate: Callable[[str, int], Decimal]) -> Column:
        total = np.zeros((len(self._chosen), 2), np.int64)
        for month, rows in parts:
            chosen = self._taken(rows)
            for code, own in self.foreign.items():
                if len(own := own[(chosen[own, 0] | chosen[own, 1]) != 0]):
                    try:
                        chosen[own] = translated(chosen.take(own, axis=0), rate(code, month))
                    except MissingRate as error:
                        self.faults[str(error)] = None
                        return None
            total += chosen
        sums = np.zeros((len(self.lines), 2), np.int64)
        for limb in 0, 1:
            np.add.at(sums[:, limb], self._line_of, total[:, limb])
        return [high * money.BASE + low for high, low in zip(*sums.T.tolist(), strict=True)]

    def _taken(self, rows: Limbs) -> Limbs:
        return self.padded(rows).take(self._chosen, axis=0)


def to_limbs(amounts: Sequence[int]) -> Limbs:
    limbs = np.empty((len(amounts), 2), np.int64)
    limbs[:, 0], limbs[:, 1] = [one // money.BASE for one in amounts], [one % money.BASE for one in amounts]
    return limbs
