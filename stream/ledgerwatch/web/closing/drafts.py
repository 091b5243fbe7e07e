"""What drove a variance, and a few sentences that say so."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import pyarrow as pa
from sqlalchemy import Connection

from ledgerwatch.database import lines, months
from ledgerwatch.database.expected import RECENT_MONTHS
from ledgerwatch.database.month_sums import months_to
from ledgerwatch.database.statements import MonthBooks
from ledgerwatch.engine import money
from ledgerwatch.engine.books.rates import MissingRate
from ledgerwatch.engine.days import month_end
from ledgerwatch.report import phrases
from ledgerwatch.web.closing.variances import Variance

_FREE_TEXT = {"journal", "reference", "memo", "document_date"}
MOST_DRIVERS = 3
LEAST_PART = 0.15
"""Of the variance. A value that explains less is not named."""
Sums = dict[str, Counter[str]]
"""In millionths, by dimension and value."""


@dataclass(frozen=True)
class Driver:
    dimension: str
    value: str
    now: int
    before: int


@dataclass(frozen=True)
class Analysis:
    """A budget or a forecast has no lines, so those are set beside the average of the last few months."""

    months: list[int]
    usual: int
    """What the account came to in those months, on average."""
    drivers: list[Driver]


def analyse(connection: Connection, books: MonthBooks, found: Variance) -> Analysis | None:
    """The values that moved the way of the variance, in the one dimension where a few explain most of it."""
    earlier = {
        "last_month": [months.month_before(books.month)],
        "last_year": [months.year_before(books.month)],
    }.get(found.basis) or _recent(books)
    if not earlier or not found.amount:
        return None
    try:
        now, before = _sums(connection, books, found, [books.month]), _sums(connection, books, found, earlier)
    except MissingRate:
        return None
    best: list[Driver] = []
    most = 0.0
    for dimension in sorted({*now, *before} - {""}, key=lambda name: (name != "counterparty", name)):
        current, usual = now[dimension], before[dimension]
        values = sorted({*current, *usual})
        # A dimension with one value only repeats the account's own figures.
        if len(values) < 2 and dimension != "counterparty":
            continue
        parts = {value: (current[value] - usual[value]) / found.amount for value in values if value}
        large = [value for value in parts if parts[value] >= LEAST_PART]
        leading = sorted(large, key=lambda value: -parts[value])[:MOST_DRIVERS]
        explained = min(sum(parts[value] for value in leading), 1)
        # A counterparty says whom to ask, so another dimension has to explain clearly more.
        if explained > most * 1.5:
            best = [Driver(dimension, value, current[value], usual[value]) for value in leading]
            most = explained
    return Analysis(earlier, before[""][""], best)


def draft(books: MonthBooks, found: Variance, analysis: Analysis | None = None) -> str:
    words = _Words(books, found)
    sentences = [words.result() if found.line.is_result else words.movement()]
    if analysis is None:
        return sentences[0]
    count, first = len(analysis.months), phrases.month(analysis.months[0])
    reference = first if count == 1 else f"the average of the last {count} months"
    standing = (analysis.usual - found.mark) / found.amount
    if standing >= LEAST_PART:
        sentences.append(words.standing_gap(analysis.usual, reference))
    if analysis.drivers and standing <= 1 - LEAST_PART:
        lead = "Beside that" if standing >= LEAST_PART else f"Compared with {reference}"
        sentences.append(f"{lead}, {'; '.join(map(words.driver, analysis.drivers))}.")
    return " ".join(sentences)


def _recent(books: MonthBooks) -> list[int]:
    return [one for one in months_to(books.month, RECENT_MONTHS + 1)[:-1] if books.stored.sums(one).is_stored]


def _sums(connection: Connection, books: MonthBooks, found: Variance, span: list[int]) -> Sums:
    """For an average month of these. The dimension with no name holds the whole."""
    sums: Sums = defaultdict(Counter)
    for number, series in books.series_of(found.line).items():
        for month in span:
            own = lines.of_series(connection, number, month, month_end(month))
            if not len(own := books.stored.closing(month).leave_out(own, number, month)):
                continue
            weight = float(books.rollup.average(series.currency, month)) * money.MILLION / len(span)
            amounts = money.to_floats(own.rows["amount"]) * weight
            sums[""][""] += round(amounts.sum())
            sums["entity"][series.entity] += round(amounts.sum())
            for dimension in own.details.keys() - _FREE_TEXT:
                table = pa.table({"value": own.details[dimension], "amount": amounts})
                grouped = table.group_by("value", use_threads=False).aggregate([("amount", "sum")])
                for row in grouped.to_pylist():
                    sums[dimension][row["value"]] += round(row["amount_sum"])
    return sums


class _Words:
    """Amounts come with debits positive, and leave with no sign."""

    def __init__(self, books: MonthBooks, found: Variance) -> None:
        line = found.line
        self._found, self._sign, self._month = found, line.sign, phrases.month(books.month)
        self._name, self._unit = line.name or line.account, f"{line.currency} " if line.currency else ""
        self._is_bank = books.chart.nature(line.account).role == "bank"
        # "Rose" and "fell" would mislead for a balance on the other side, like accumulated depreciation.
        self._rises = self._is_bank or (line.type is not None and (line.balance.actual or 0) * line.sign >= 0)
        compared = months.year_before if found.basis == "last_year" else months.month_before
        earlier = f"in {phrases.month(compared(books.month))}"
        self._basis = {"expected": "expected", "budget": "budgeted"}.get(found.basis, earlier)

    def result(self) -> str:
        found = self._found
        opening = f"{self._name} came to {self._flow(found.actual, self._unit)} in {self._month}"
        if found.share is None or found.share >= 10 or found.actual * self._sign <= 0:
            return f"{opening}, against {self._flow(found.mark)} {self._basis}."
        if not found.amount:
            return f"{opening}, as {self._basis}."
        more = "more" if found.share > 0 else "less"
        return f"{opening}, {_size(found.amount)} ({abs(found.share):.0%}) {more} than {self._basis}."

    def movement(self) -> str:
        found = self._found
        if not found.actual:
            moved = "did not move"
        elif self._rises:
            moved = (
                f"{'rose' if found.actual * self._sign > 0 else 'fell'} by {self._unit}{_size(found.actual)}"
            )
        else:
            moved = f"had {self._flow(found.actual, self._unit)}"
        return f"{self._name} {moved} in {self._month}, against {self._change(found.mark)} {self._basis}."

    def standing_gap(self, usual: int, reference: str) -> str:
        """For the part of the variance that the earlier months had too."""
        gap, found = usual - self._found.mark, self._found
        part = (
            "This is not new"
            if gap / found.amount > 1 - LEAST_PART
            else f"{_size(gap)} of the gap is not new"
        )
        figure = self._flow(usual) if found.line.is_result else self._change(usual)
        return f"{part}: {reference} was {figure}."

    def driver(self, driver: Driver) -> str:
        value, now, before = driver.value, driver.now, driver.before
        if driver.dimension not in ("counterparty", "entity"):
            value = f"{phrases.dimension(driver.dimension).lower()} {value}"
        if not self._found.line.is_result:
            return f"{value}: {self._flow(now)}, against {self._flow(before)}"
        if min(now * self._sign, before * self._sign) <= 0:
            return f"{value} came to {self._flow(now)}, after {self._flow(before)}"
        return f"{value} {'rose' if abs(now) > abs(before) else 'fell'} by {_size(now - before)}"

    def _change(self, amount: int) -> str:
        if not amount:
            return "no movement"
        if not self._rises:
            return self._flow(amount)
        return f"a {'rise' if amount * self._sign > 0 else 'fall'} of {_size(amount)}"

    def _flow(self, amount: int, unit: str = "") -> str:
        if not amount:
            return "nothing"
        if self._is_bank:
            return f"{unit}{_size(amount)} {'received' if amount > 0 else 'paid out'}"
        if self._found.line.is_result and amount * self._sign > 0:
            return f"{unit}{_size(amount)}"
        return f"a net {'debit' if amount > 0 else 'credit'} of {unit}{_size(amount)}"


def _size(amount: int) -> str:
    return phrases.rounded(money.text(abs(amount)))
