"""Draws up a month's statements for one entity or for the group, from the stored sums."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from ledgerwatch.database import balances, expected, months, stated
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.budget import Budget
from ledgerwatch.database.month_sums import months_to
from ledgerwatch.database.months import month_before, year_before
from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Chart
from ledgerwatch.engine.books.balances import TieOut
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.books.rollup import Column, Rollup, to_limbs
from ledgerwatch.engine.books.statement import RESULTS, Figures, Line, RateUsed, Statement
from ledgerwatch.engine.days import month_end, month_start, to_date
from ledgerwatch.engine.money import Limbs
from ledgerwatch_models.history import Series

UNCLOSED = ("Result for the year to date", "Earlier results", "Exchange differences")
KEPT = 4
"""Views. A page's explanations each ask for its own again."""


class View(NamedTuple):
    month: int
    entity: str = ""
    """Empty for the group."""
    currency: str = ""
    """To see only the accounts that are kept in it."""
    first_month: int | None = None
    """Of the financial year, from 1 to 12, if the settings say."""


def books_of(connection: Connection, tree: AccountTree, chart: Chart, view: View) -> "MonthBooks":
    """Drawn up afresh only if something that they stand on has changed."""
    stored = tree.months.seen_by(connection)
    key = view, chart, stored.stamp, months.span(connection)
    own = copy(tree.kept("books", key, partial(MonthBooks, connection, tree, chart, view), KEPT))
    own.stored = stored
    return own


class MonthBooks:
    def __init__(self, connection: Connection, tree: AccountTree, chart: Chart, view: View) -> None:
        self.month, self.entity, self.tree, self.chart = view.month, view.entity, tree, chart
        self.stored = tree.months.seen_by(connection)
        self.balances = balances.read(connection, tree, chart, month_end(self.month))
        begun = {name: day for name, day in self.balances.began.items() if day <= month_end(self.month)}
        self.entities = sorted(name for name in begun if self.entity in ("", name))
        self.began = min((begun[name] for name in self.entities), default=self.month)
        self.tie_outs = list(self._tie_outs())
        self._first_month = view.first_month or self._inferred_first_month()

        # A later month's accounts and currencies are left out, so that they change nothing in this one.
        used = {series for series in self._used() if series.entity in begun}
        since: dict[str, int] = {}
        for currency, entity in {series[1:] for series in used}:
            since[currency] = min(begun[entity], since.get(currency, begun[entity]))
        rates, places = Rates(stated.listed_rates(connection), since), self.balances.places
        budget = Budget(connection, tree, self.year_to(self.month), places, self.entity, rates.currency or "")
        chosen = [
            series
            for series in used | budget.series
            if self.entity in ("", series.entity) and view.currency in ("", series.currency)
        ]
        self.rollup = Rollup(tree.posting, chosen, places.present, rates, since, self.month)
        self._natures = [chart.nature(account) for account, _ in self.rollup.lines]
        self._results = [at for at, nature in enumerate(self._natures) if nature.type in RESULTS]
        self.statement = self._statement(budget, months.last_day(connection))

    def history(self, lines: Sequence[Line], count: int = 13) -> dict[int, int]:
        """What these lines' balances came to together, at the end of each month that is known."""
        numbers = [self.rollup.number(line.account, line.currency) for line in lines]
        held = {month: self._held(month) for month in months_to(self.month, count)}
        return {month: sum(own[at] for at in numbers) for month, own in held.items() if own}

    def series_of(self, line: Line) -> dict[int, Series]:
        """Those of the ledger that a line adds up, by id."""
        rows = self.rollup.rows_of(self.rollup.number(line.account, line.currency))
        return {row + 1: self.tree.posting[row] for row in rows if row < len(self.tree.posting)}

    def year_to(self, month: int) -> list[int]:
        return months_to(month, (to_date(month).month - self._first_month) % 12 + 1)

    def _tie_outs(self) -> Iterator[TieOut]:
        """Each entity's last trial balance up to the month's end."""
        for entity in self.entities:
            if days := [day for day in self.balances.days(entity) if day <= month_end(self.month)]:
                yield self.balances.tie_out(entity, days[-1])

    def _inferred_first_month(self) -> int:
        """The one after the last closing entries, or the one from which a trial balance counts the result."""
        for month in reversed(months_to(self.month, 13)):
            closed = self.stored.closing(month).amounts
            if any(self.tree.posting[number - 1].entity in self.entities for number in closed):
                return to_date(month).month % 12 + 1
        starts = [one.year_start for one in self.tie_outs if one.year_start]
        return to_date(starts[0]).month if starts else 1

    def _used(self) -> Iterator[Series]:
        posted = self.stored.sums(self.month).scored.copy()
        for month in (month for month in self.stored.stored if month <= self.month):
            posted |= self.stored.sums(month).floats != 0
        yield from (self.tree.posting[row] for row in np.flatnonzero(posted).tolist())
        yield from (series for series, amount in self.balances.opening.items() if amount)

    def _statement(self, budget: Budget, last_day: int) -> Statement:
        month, earlier = self.month, (month_before(self.month), year_before(self.month))
        year, types = self._known_year(month), [nature.type for nature in self._natures]
        estimates = {one: expected.of_month(self.stored, one, last_day) for one in year}
        now = {month: estimates[month]}
        (budgeted, budgeted_year), notes = budget.columns(self.rollup, types, [month], year)
        if unbudgeted := budget.lacks(self.entities):
            notes.append(f"The budget has nothing for {' or '.join(unbudgeted)}.")

        moved, to_date, held = self._moved(month), self._to_date(month), self._held(month)
        to_last_month = self._to_date(earlier[0]) if earlier[0] in year else None
        is_whole = self._known_year(earlier[1]) == self.year_to(earlier[1])
        to_last_year = self._to_date(earlier[1]) if is_whole else None
        on_budget = self._on_budget(held, to_date, budgeted_year)
        periods = (
            (moved, budgeted, self._expected(moved, now), *map(self._moved, earlier)),
            (to_date, budgeted_year, self._expected(to_date, estimates), to_last_month, to_last_year),
            (held, on_budget, self._expected(held, now), *map(self._held, earlier)),
        )
        figures = (map(Figures, *map(_each, columns)) for columns in periods)
        typical = self.rollup.any(estimates[month].typical).tolist()
        lines = list(map(Line, *self._described(), typical, *figures))
        parts = zip(UNCLOSED, *(_each(self._unclosed(one)) for one in (month, *earlier)), strict=False)
        unclosed = {title: Figures(actual, None, None, *before) for title, actual, *before in parts}
        if any(self.stored.closing(one).amounts for one in (*year, *earlier)):
            notes.append("Year-end closing entries are left out of all but the balances.")
        rates = [
            RateUsed(code, f"{self.rollup.average(code, month):f}", f"{self.rollup.closing(code, month):f}")
            for code in self.rollup.foreign
        ]
        faults = list(self.rollup.faults)
        return Statement(
            month, self.entity, self.rollup.currency, year[0], lines, unclosed, rates, faults, notes
        )

    def _described(self) -> tuple[Iterable[Any], ...]:
        """The first fields of each Line."""
        codes = [code for code, _ in self.rollup.lines]
        return (
            codes,
            (currency for _, currency in self.rollup.lines),
            map(self.tree.names.get, codes),
            map(self.tree.parent_names.get, codes),
            (nature.type for nature in self._natures),
            (nature.type_from != "given" for nature in self._natures),
        )

    def _on_budget(
        self, held: Column, to_date: Column, budgeted: list[int | None]
    ) -> list[int | None] | None:
        """A budget states movements, so a balance's is where they would have taken it this year."""
        if held is None or to_date is None:
            return None
        return [
            None if mark is None or nature.type in RESULTS else balance - actual + mark
            for balance, actual, mark, nature in zip(held, to_date, budgeted, self._natures, strict=True)
        ]

    def _known_year(self, month: int) -> list[int]:
        """The months to date. Those before the first line count if a trial balance sums them up."""
        year = self.year_to(month)
        if self._brought_forward(month):
            return year
        known = [one for one in year if one >= month_start(self.began)]
        return [month] if month == self.month and not known else known

    def _brought_forward(self, month: int) -> list[tuple[int, Limbs]]:
        """Opening balances that were struck within the year, whose results are so a part of it."""
        first, found, brought = self.year_to(month)[0], self.balances, []
        for entity, rows in self._openings.items():
            began, opened = found.began[entity], found.opened[entity]
            struck = opened if opened < began else found.days(entity)[0]
            if first < began and opened <= month_end(month) and self.year_to(month_start(struck))[0] == first:
                brought.append((month_start(began), rows))
        return brought

    def _moved(self, month: int) -> Column:
        known = month >= month_start(self.began) or month == self.month
        return self.rollup.moved([(month, self.stored.activity(month))]) if known else None

    def _to_date(self, month: int) -> Column:
        posted = self.rollup.moved((one, self.stored.activity(one)) for one in self.year_to(month))
        if posted is None or not (brought := self._brought_forward(month)):
            return posted
        if (opening := self.rollup.moved(brought)) is None:
            return None
        return [
            amount + before * (nature.type in RESULTS)
            for amount, before, nature in zip(posted, opening, self._natures, strict=True)
        ]

    def _expected(self, actual: Column, estimates: dict[int, expected.Expected]) -> list[int | None] | None:
        scored = {month: one for month, one in estimates.items() if one.known.any()}
        gaps = self.rollup.moved((month, _cents(one.gap)) for month, one in scored.items())
        if not scored or actual is None or gaps is None:
            return None
        known = self.rollup.any(np.any([one.known for one in scored.values()], axis=0)).tolist()
        # Equity moves by decisions and closing entries, which no forecast knows of.
        return [
            amount - gap if is_known and nature.type != "equity" else None
            for amount, gap, is_known, nature in zip(actual, gaps, known, self._natures, strict=True)
        ]

    def _held(self, month: int) -> Column:
        opened = min((self.balances.opened[entity] for entity in self.entities), default=self.month)
        return self.rollup.held(month, self._balances_at(month)) if opened <= month_end(month) else None

    def _balances_at(self, month: int) -> Limbs:
        opened = self.balances.opened
        openings = (rows for entity, rows in self._openings.items() if opened[entity] <= month_end(month))
        return sum(openings, self.rollup.padded(self.stored.until(month)))

    @cached_property
    def _openings(self) -> dict[str, Limbs]:
        by_entity: dict[str, dict[Series, int]] = defaultdict(dict)
        for series, amount in self.balances.opening.items():
            if amount and series.entity in self.entities:
                by_entity[series.entity][series] = amount
        return {
            entity: self.rollup.spread(self.rollup.rows(own), to_limbs([*own.values()]))
            for entity, own in by_entity.items()
        }

    def _unclosed(self, month: int) -> Column:
        """As UNCLOSED. Together they are what the accounts of profit and loss still hold."""
        if (held := self._held(month)) is None:
            return None
        year = self.year_to(month)
        parts = [(one, self.rollup.padded(self.stored.activity(one))) for one in year]
        parts += self._brought_forward(month)
        is_open = np.ones((len(parts[0][1]), 1), np.int64)
        is_open[[number - 1 for one in year for number in self.stored.closing(one).amounts]] = 0
        parts = [(one, rows * is_open) for one, rows in parts]
        at_closing = self.rollup.held(month, np.sum([rows for _, rows in parts], axis=0))
        at_average = self.rollup.moved(parts) or at_closing
        if at_closing is None or at_average is None:
            return None
        result, revalued, whole = (
            sum(own[at] for at in self._results) for own in (at_average, at_closing, held)
        )
        rounding = self.rollup.whole(month, self._balances_at(month)) - sum(held)
        return [result, whole - revalued, revalued - result + rounding]


def _each(column: Sequence[int | None] | None) -> Iterable[int | None]:
    return repeat(None) if column is None else column


def _cents(amounts: np.ndarray) -> Limbs:
    """Estimates, to the cent."""
    high, cents = np.divmod(np.rint(amounts * 100), money.BASE // 10_000)
    return np.column_stack([high, cents * 10_000]).astype(np.int64)
