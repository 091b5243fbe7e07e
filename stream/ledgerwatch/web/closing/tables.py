"""The rows of a profit and loss and of a balance sheet, in the usual signs."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from typing import Literal

from ledgerwatch.engine.books.statement import RESULTS, Basis, Figures, Line, Period, Statement, added
from ledgerwatch.report.phrases import as_decimal
from ledgerwatch.wording import counted

TITLES = {
    "revenue": "Revenue",
    "expense": "Expenses",
    "asset": "Assets",
    "liability": "Liabilities",
    "equity": "Equity",
    None: "Accounts of unknown type",
}
_BLANK = Figures()
Kind = Literal["title", "heading", "account", "other", "total", "result"]


@dataclass(frozen=True)
class Row:
    kind: Kind
    title: str
    figures: Figures = _BLANK
    sign: int = 1
    line: Line | None = None
    type: str | None = None

    def __getitem__(self, figure: str) -> Decimal | None:
        """As a statement shows it."""
        amount = getattr(self.figures, figure)
        return None if amount is None else as_decimal(amount * self.sign)

    def variance(self, basis: Basis) -> Decimal | None:
        actual, mark = self["actual"], self[basis]
        return None if actual is None or mark is None else actual - mark

    def share(self, basis: Basis) -> str:
        gap, mark = self.variance(basis), self[basis]
        return f"{abs(gap / mark):.0%}" if gap and mark and mark > 0 and abs(gap) < 10 * mark else ""

    def effect(self, basis: Basis) -> str:
        """On the profit."""
        gap = self.variance(basis)
        return "" if not gap or self.type not in RESULTS else "better" if gap * self.sign < 0 else "worse"


def of_line(line: Line, period: Period = "month") -> Row:
    return Row("account", line.name or line.account, getattr(line, period), line.sign, line, line.type)


def source_of_expected(line: Line) -> str | None:
    if line.month.expected is None:
        return None
    return "the middle one of the last three months" if line.typical else "the days' forecasts"


def headline(statement: Statement, period: Period) -> list[Row]:
    """Revenue, expenses and the profit."""
    revenue, expenses = (statement.total(period, kind) for kind in RESULTS)
    both = statement.total(period, *RESULTS)
    return [
        Row("total", "Total revenue", revenue, -1, type="revenue"),
        Row("total", "Total expenses", expenses, 1, type="expense"),
        Row("result", "Profit", both, -1, type="revenue"),
    ]


def profit_and_loss(statement: Statement, period: Period, most: int | None = None) -> Iterator[Row]:
    """Of each type, only the `most` largest accounts have rows of their own."""
    *totals, profit = headline(statement, period)
    for total in totals:
        if statement.of_type(total.type):
            yield from _section(statement, total.type, period, most)
            yield total
    yield profit


def balance_sheet(statement: Statement, most: int | None = None) -> Iterator[Row]:
    def total(kind: Kind, title: str, sign: int, *types: str | None) -> Row:
        return Row(kind, title, statement.total("balance", *types), sign)

    for kind, title, sign in (
        ("asset", "Total assets", 1),
        ("liability", "Total liabilities", -1),
        (None, "Total, as a debit", 1),
    ):
        if statement.of_type(kind):
            yield from _section(statement, kind, "balance", most)
            yield total("total", title, sign, kind)
    net_assets = total("result", "Net assets", 1, "asset", "liability", None)
    yield net_assets
    yield from _section(statement, "equity", "balance", most)
    for title, figures in statement.unclosed.items():
        if figures.actual or figures.last_month or figures.last_year:
            yield Row("other", title, figures, -1)
    equity = added([*(line.balance for line in statement.of_type("equity")), *statement.unclosed.values()])
    yield Row("result", "Total equity", equity, -1)
    if (apart := added([net_assets.figures, equity])).actual:
        figures = Figures(apart.actual, None, None, apart.last_month, apart.last_year)
        yield Row("total", "Debits that have no credit", figures)


def _section(statement: Statement, kind: str | None, period: Period, most: int | None) -> Iterator[Row]:
    yield Row("title", TITLES[kind], type=kind)
    rows = [of_line(line, period) for line in statement.of_type(kind) if not getattr(line, period).is_nil]
    if most is not None and len(rows) > most:
        largest = heapq.nlargest(most, range(len(rows)), key=lambda at: abs(rows[at].figures.actual or 0))
        yield from (rows[at] for at in sorted(largest))
        others = [rows[at] for at in set(range(len(rows))).difference(largest)]
        yield _sum("other", counted(len(others), "smaller account"), others)
        return
    headings = dict.fromkeys(_heading(row) for row in rows)
    order = {heading: at if heading else -1 for at, heading in enumerate(headings)}
    for heading, own in groupby(sorted(rows, key=lambda row: order[_heading(row)]), _heading):
        under = list(own)
        if heading and len(headings) > 1:
            yield _sum("heading", heading, under)
        yield from under


def _heading(row: Row) -> str | None:
    return row.line.heading if row.line else None


def _sum(kind: Kind, title: str, rows: Sequence[Row]) -> Row:
    return Row(kind, title, added([row.figures for row in rows]), rows[0].sign, type=rows[0].type)
