"""Draws up a month's statements for one entity or for the group, from the stored sums."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from ledgerwatch.database import balances, expected, months, stated
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.month_sums import months_to
from ledgerwatch.database.months import month_before, year_before
from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Chart
from ledgerwatch.engine.books.balances import TieOut
from ledgerwatch.engine.books.rates import MissingRate, Rates, translated
from ledgerwatch.engine.books.statement import IN_CREDIT, RESULTS, Figures, Line, RateUsed, Statement
from ledgerwatch.engine.days import month_end, month_start, to_date
from ledgerwatch.engine.money import Limbs
from ledgerwatch_models.history import Series

UNCLOSED = ("Result for the year to date", "Earlier results", "Exchange differences")
Column = list[int | None]
"""A figure for each line."""


class MonthBooks:
    """A row is a series of the ledger, or one that only the opening balances or the budget have.

    A line adds up the rows of one account. Without rates, each of its currencies keeps a line of its own.
    """

    def __init__(
        self,
        connection: Connection,
        tree: AccountTree,
        chart: Chart,
        month: int,
        entity: str = "",
        currency: str = "",
        first_month: int | None = None,
    ) -> None:
        """With `currency`, only the accounts that are kept in it. `first_month` is the financial year's."""
        self.month, self.entity, self.tree, self.chart = month, entity, tree, chart
        self.stored = tree.months.seen_by(connection)
        self._last_day = (months.span(connection) or (0, 0))[1]
        self.balances = balances.read(connection, tree, chart, month_end(month))
        begun = {name: day for name, day in self.balances.began.items() if day <= month_end(month)}
        self.entities = sorted(name for name in begun if entity in ("", name))
        self.began = min((begun[name] for name in self.entities), default=month)
        self._first_month = first_month or self._inferred_first_month()
        self.faults: dict[str, None] = {}
        self.notes: list[str] = []

        posted = np.zeros(len(tree.posting), bool)
        for one in (one for one in self.stored.stored if one <= month):
            posted |= self.stored.sums(one).floats != 0
        self._rows = {series: row for row, series in enumerate(tree.posting)}
        used = {tree.posting[row] for row in np.flatnonzero(posted | self.stored.sums(month).scored).tolist()}
        used |= {
            series for series, amount in self.balances.opening.items() if amount and series.entity in begun
        }
        self.rates = Rates(stated.listed_rates(connection), {series.currency for series in used})
        self._since = {series.currency: month_end(month) for series in used}
        for series in used:
            self._since[series.currency] = min(self._since[series.currency], begun.get(series.entity, month))
        self._budget = self._read_budget(connection)
        used |= {series for series, _ in self._budget.values() for series in series}
        self._lay_out([one for one in used if entity in ("", one.entity) and currency in ("", one.currency)])

    def statement(self) -> Statement:
        month, compared = self.month, (month_before(self.month), year_before(self.month))
        year = self.year_to(month)
        estimates = [expected.of_month(self.stored, one, self._last_day) for one in year]
        gaps = [self._gap(one, estimate) for one, estimate in zip(year, estimates, strict=True)]
        known = [self._any(estimate.known) & self._is_forecast for estimate in estimates]

        moved, to_date, held = self._moved([month]), self._moved(year), self._held(month)
        periods = zip(
            map(
                Figures,
                moved,
                self._budgeted([month]),
                _less(moved, gaps[-1:], known[-1]),
                *(self._moved([one]) for one in compared),
            ),
            map(
                Figures,
                to_date,
                self._budgeted(year),
                _less(to_date, gaps, np.any(known, axis=0)),
                self._moved(year[:-1]),
                self._moved(self.year_to(compared[1])),
            ),
            map(Figures, held, self._blank, _less(held, gaps[-1:], known[-1]), *map(self._held, compared)),
            strict=True,
        )
        described = zip(self.lines, self._natures, self._any(estimates[-1].typical).tolist(), strict=True)
        lines = [
            Line(
                *line,
                self.tree.names.get(line[0]),
                self.tree.heading(line[0]),
                nature.type,
                nature.type_from != "given",
                typical,
                *figures,
            )
            for (line, nature, typical), figures in zip(described, periods, strict=True)
        ]
        now, before, a_year_ago = map(self._unclosed, (month, *compared))
        unclosed = {
            title: Figures(now[at], None, None, before[at], a_year_ago[at])
            for at, title in enumerate(UNCLOSED)
        }
        if any(self.stored.closing(one).amounts for one in (*year, *compared)):
            self.notes.append("Year-end closing entries are left out of all but the balances.")
        used = [
            RateUsed(code, f"{self.average(code, month):f}", f"{self._closing(code, month):f}")
            for code in sorted(self._foreign)
        ]
        return Statement(
            month,
            self.entity,
            self.currency,
            year[0],
            self.began,
            lines,
            unclosed,
            used,
            [*self.faults],
            self.notes,
        )

    def history(self, lines: Sequence[Line], count: int = 13) -> dict[int, int]:
        """What these lines' balances came to together, at the end of each month that is known."""
        numbers = [bisect_left(self.lines, (line.account, line.currency)) for line in lines]
        held = {month: self._held(month) for month in months_to(self.month, count)}
        return {
            month: sum(own[at] or 0 for at in numbers) for month, own in held.items() if None not in own[:1]
        }

    def tie_outs(self) -> list[TieOut]:
        """Each entity's last trial balance up to the month's end."""
        due = {
            name: [day for day in self.balances.days(name) if day <= month_end(self.month)]
            for name in self.entities
        }
        return [self.balances.tie_out(name, days[-1]) for name, days in due.items() if days]

    def series_of(self, line: Line) -> dict[int, Series]:
        """Those of the ledger that a line adds up, by id."""
        rows = self._chosen[self._line_of == bisect_left(self.lines, (line.account, line.currency))].tolist()
        return {row + 1: self.tree.posting[row] for row in rows if row < len(self.tree.posting)}

    def year_to(self, month: int) -> list[int]:
        return months_to(month, (to_date(month).month - self._first_month) % 12 + 1)

    def average(self, currency: str, month: int) -> Decimal:
        """What one unit that was posted in that month is worth on the statement."""
        if currency not in self._foreign:
            return Decimal(1)
        return self.rates.average(currency, month, self._since.get(currency, 0))

    def _closing(self, currency: str, month: int) -> Decimal:
        return self.rates.on(currency, month_end(month))

    def _inferred_first_month(self) -> int:
        """The one after the last closing entries, or the one from which a trial balance counts the result."""
        for month in reversed(months_to(self.month, 13)):
            closed = self.stored.closing(month).amounts
            if any(self.tree.posting[number - 1].entity in self.entities for number in closed):
                return to_date(month).month % 12 + 1
        starts = [one.year_start for one in self.tie_outs() if one.year_start]
        return to_date(starts[0]).month if starts else 1

    def _lay_out(self, used: list[Series]) -> None:
        """Decides the currency, and which line each row goes to."""
        for series in used:
            self._rows.setdefault(series, len(self._rows))
        currencies = {series.currency for series in used}
        self.currency: str | None = next(iter(currencies), "")
        self._foreign: dict[str, NDArray[np.intp]] = {}
        if len(currencies) > 1:
            try:
                for code in sorted(currencies):
                    self.rates.average(code, self.month, self._since.get(code, 0))
                self.currency = self.rates.currency
                kept_in = np.array([series.currency for series in used])
                self._foreign = {
                    code: np.flatnonzero(kept_in == code) for code in currencies - {self.currency}
                }
            except MissingRate as error:
                self.currency, self.faults[str(error)] = None, None
        present = self.balances.places.present
        keys = [
            (present(one).account, one.currency if self.currency is None else self.currency) for one in used
        ]
        self.lines = sorted(set(keys))
        """The account and currency of each."""
        numbers = {key: number for number, key in enumerate(self.lines)}
        self._chosen = np.array([self._rows[series] for series in used], np.intp)
        self._line_of = np.array([numbers[key] for key in keys], np.intp)
        self._natures = [self.chart.nature(account) for account, _ in self.lines]
        self._is_result = np.array([nature.type in RESULTS for nature in self._natures], bool)
        # Equity moves by decisions and closing entries, which no forecast knows of.
        self._is_forecast = np.array([nature.type != "equity" for nature in self._natures], bool)
        self._blank: Column = [None] * len(self.lines)

    def _read_budget(self, connection: Connection) -> dict[int, tuple[list[Series], Limbs]]:
        """By month. One with no entity, in a ledger that has several, is the group's."""
        places = self.balances.places

        @cache
        def find(account: str, currency: str, entity: str) -> Series:
            series = places.find(account, currency, entity)
            if entity or len(places.entities) < 2:
                return series
            return Series(series.account, currency or self.rates.currency or "")

        budget: dict[int, tuple[list[Series], Limbs]] = {}
        for month in self.year_to(self.month):
            subjects, amounts = stated.budget(connection, month)
            series = [find(*subject) for subject in subjects]
            if any(self.entity in ("", one.entity) for one in series):
                budget[month] = series, amounts
        return budget

    @cached_property
    def _budget_signs(self) -> NDArray[np.int64]:
        """By line. People budget in a statement's signs as often as with debits positive."""
        sums, types = Counter[str | None](), [nature.type for nature in self._natures]
        rows = sum((self._spread(*own) for own in self._budget.values()), self._spread([], np.zeros((0, 2))))
        for line, amount in zip(
            self._line_of.tolist(), money.to_floats(rows[self._chosen]).tolist(), strict=True
        ):
            sums[types[line]] += amount
        turned = IN_CREDIT if sums["revenue"] > 0 else ()
        if sums["expense"] < 0:
            turned = RESULTS if sums["revenue"] >= 0 else ()
        if turned:
            costs = ", and expenses as negative" * ("expense" in turned)
            self.notes.append(f"The budget is read with revenue as positive{costs}.")
        return np.array([-1 if kind in turned else 1 for kind in types], np.int64)

    def _budgeted(self, span: list[int]) -> Column:
        """An account that the budget leaves out has nil, if others of its type are in it."""
        span = [month for month in span if month >= month_start(self.began)]
        if not span or not all(month in self._budget for month in span):
            return self._blank
        parts = [self._fold(self._spread(*self._budget[month]), month, self.average) for month in span]
        amounts = self._column(parts)
        types = {nature.type for nature, amount in zip(self._natures, amounts, strict=True) if amount} & {
            *RESULTS
        }
        return [
            amount * sign if amount is not None and (amount or nature.type in types) else None
            for amount, sign, nature in zip(amounts, self._budget_signs.tolist(), self._natures, strict=True)
        ]

    def _moved(self, span: list[int]) -> Column:
        """Over these months, each at its average rate."""
        if not span or (span[-1] < self.month and span[0] < month_start(self.began)):
            return self._blank
        return self._column([self._fold(self.stored.activity(month), month, self.average) for month in span])

    def _held(self, month: int) -> Column:
        """At the month's end, and at that day's rate."""
        opened = self.balances.opening and month_end(month) == self.began - 1
        if month_end(month) < self.began and not opened:
            return self._blank
        return self._column([self._fold(self._balances_at(month), month, self._closing)])

    def _balances_at(self, month: int) -> Limbs:
        began = self.balances.began
        rows = self._padded(self.stored.until(month))
        for entity, opening in self._openings.items():
            rows = rows + opening * (began[entity] <= month_end(month) + 1)
        return rows

    @cached_property
    def _openings(self) -> dict[str, Limbs]:
        by_entity: dict[str, dict[Series, int]] = defaultdict(dict)
        for series, amount in self.balances.opening.items():
            if amount and series in self._rows:
                by_entity[series.entity][series] = amount
        return {
            entity: self._spread(list(own), _limbs(list(own.values()))) for entity, own in by_entity.items()
        }

    def _unclosed(self, month: int) -> Column:
        """As UNCLOSED. Together they are what the accounts of profit and loss still hold."""
        held, span = self._held(month), self.year_to(month)
        if None in held[:1]:
            return [None] * len(UNCLOSED)
        open_year = [self.stored.activity(one) for one in span]
        closed = [number - 1 for one in span for number in self.stored.closing(one).amounts]
        keep = np.ones((len(self.tree.posting), 1), np.int64)
        keep[closed] = 0
        at_average = self._column(
            [self._fold(sums * keep, one, self.average) for one, sums in zip(span, open_year, strict=True)]
        )
        at_closing = self._column([self._fold(np.sum(open_year, axis=0) * keep, month, self._closing)])
        results = np.flatnonzero(self._is_result).tolist()
        year, revalued, whole = (
            sum(own[at] or 0 for at in results) for own in (at_average, at_closing, held)
        )
        if None in at_average[:1]:
            year = revalued
        return [year, whole - revalued, revalued - year + self._rounding(month, held)]

    def _rounding(self, month: int, held: Column) -> int:
        """What rounding each translated balance to a cent takes from their sum."""
        rows, exact = self._balances_at(month)[self._chosen], 0
        if not self._foreign:
            return 0
        for code, own in self._foreign.items():
            if amount := money.to_ints(rows[own].sum(axis=0))[0]:
                exact += translated([amount], self._closing(code, month))[0] - amount
        return money.to_ints(rows.sum(axis=0))[0] + exact - sum(amount or 0 for amount in held)

    def _gap(self, month: int, estimate: expected.Expected) -> Column:
        high, low = np.divmod(np.rint(estimate.gap * 100), money.BASE // 10_000)
        return self._column(
            [self._fold(np.column_stack([high, low * 10_000]).astype(np.int64), month, self.average)]
        )

    def _fold(self, rows: Limbs, month: int, rate: Callable[[str, int], Decimal]) -> Limbs | None:
        """Translates the rows, and adds them up by line. None if that needs a rate which is missing."""
        chosen, sums = self._padded(rows)[self._chosen], np.zeros((len(self.lines), 2), np.int64)
        for code, own in self._foreign.items():
            if chosen[own].any():
                try:
                    chosen[own] = _limbs(translated(money.to_ints(chosen[own]), rate(code, month)))
                except MissingRate as error:
                    self.faults[str(error)] = None
                    return None
        for limb in 0, 1:
            np.add.at(sums[:, limb], self._line_of, chosen[:, limb])
        return sums

    def _column(self, parts: list[Limbs | None]) -> Column:
        known = [part for part in parts if part is not None]
        return [*money.to_ints(np.sum(known, axis=0))] if len(known) == len(parts) else self._blank

    def _any(self, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        chosen = np.pad(rows, (0, len(self._rows) - len(rows)))[self._chosen]
        return np.bincount(self._line_of, chosen, len(self.lines)) > 0

    def _padded(self, rows: Limbs) -> Limbs:
        return (
            rows if len(rows) == len(self._rows) else np.pad(rows, ((0, len(self._rows) - len(rows)), (0, 0)))
        )

    def _spread(self, series: list[Series], amounts: Limbs) -> Limbs:
        """By row. Those of other entities have none, and go to a spare one."""
        rows = np.zeros((len(self._rows) + 1, 2), np.int64)
        np.add.at(
            rows, np.array([self._rows.get(one, -1) for one in series], np.intp), amounts.astype(np.int64)
        )
        return rows[:-1]


def _limbs(amounts: list[int]) -> Limbs:
    return np.array([divmod(amount, money.BASE) for amount in amounts], np.int64).reshape(-1, 2)


def _less(actual: Column, gaps: list[Column], known: NDArray[np.bool_]) -> Column:
    """The expected figures."""
    if any(None in column[:1] for column in (actual, *gaps)):
        return [None] * len(actual)
    return [
        amount - sum(own) if is_known else None  # type: ignore[operator]
        for is_known, amount, *own in zip(known.tolist(), actual, *gaps, strict=True)
    ]
