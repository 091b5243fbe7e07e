"""A page of lines, each with the other side of its journal."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from sqlalchemy import Connection

from ledgerwatch.database import lines as stored_lines
from ledgerwatch.database import marks, plan
from ledgerwatch.database.line_search import LAST_DAY, Found
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.lines import UNNAMED, Lines, entity_of, series_of
from ledgerwatch.engine.published import Cause

PAGE = 25
SIDES_SHOWN, LATEST_SHOWN = 3, 5
SEARCHED_LINES = 300_000
"""A journal is found by reading its whole day. Past this many lines, a page links to the other sides."""


@dataclass(frozen=True)
class Line:
    day: date
    account: str
    currency: str
    amount: str
    id: str
    details: dict[str, str]
    """Those that are not blank."""
    other_side: Sequence["Line"] = ()
    more_sides: int = 0
    entity: str = ""

    @property
    def is_credit(self) -> bool:
        return self.amount.startswith("-")


@dataclass(frozen=True)
class LineTable:
    lines: list[Line]
    count: int
    page: int
    names: dict[str, str]
    """Of the accounts that it mentions."""
    pruned: bool
    """Some of the days are older than lines are kept."""
    paged: bool = True
    earlier: tuple[date, int] | None = None
    """Where a search goes on: from a day, past so many of its lines."""

    @property
    def more(self) -> bool:
        return self.paged and self.page * PAGE < self.count


def of_series(
    connection: Connection, number: int, days: tuple[int, int], page: int = 1, causes: Sequence[Cause] = ()
) -> LineTable:
    """The lines of the likeliest cause come first, and then the largest."""
    found = stored_lines.of_series(connection, number, *days)
    order = np.argsort(-np.abs(money.to_floats(found.rows["amount"])), kind="stable")
    for cause in causes[:1]:
        others = ~_having(found, cause.dimension, cause.value)
        order = order[np.argsort(others[order], kind="stable")]
    shown = _with_other_sides(connection, _spelled(found.take(order[(page - 1) * PAGE : page * PAGE])))
    return _table(connection, shown, len(found), page, days[0])


def latest_of(connection: Connection, number: int, days: tuple[int, int], counterparty: str) -> LineTable:
    """A few of one counterparty's lines, to hold an odd one against."""
    found = stored_lines.of_series(connection, number, *days)
    own = np.flatnonzero(_having(found, "counterparty", counterparty))
    shown = _with_other_sides(connection, _spelled(found.take(own[::-1][:LATEST_SHOWN])))
    return replace(_table(connection, shown, len(own), 1, days[0]), paged=False)


def of_journal(connection: Connection, found: Lines, page: int) -> LineTable:
    """Its debits first."""
    order = np.argsort(found.rows["amount"][:, 0] < 0, kind="stable")
    shown = _spelled(found.take(order[(page - 1) * PAGE : page * PAGE]))
    return _table(connection, shown, len(found), page, LAST_DAY if len(found) else 0)


def of_search(connection: Connection, found: Found, skip: int) -> LineTable:
    """The latest first, past `skip` of them."""
    order = np.argsort(-found.lines.rows["day"], kind="stable")
    days, end = found.lines.rows["day"][order], skip + PAGE
    earlier = None if found.rest is None else (to_date(found.rest), 0)
    if len(days) > end:
        earlier = to_date(int(days[end])), int(np.sum(days[:end] == days[end]))
    table = _table(connection, _spelled(found.lines.take(order[skip:end])), len(days), 1, LAST_DAY)
    return replace(table, paged=False, earlier=earlier)


def in_entity(lines: Lines, entity: str) -> NDArray[np.bool_]:
    """Entities may number their journals alike, so a journal's lines have to be told apart."""
    own = np.array([entity_of(name) == entity for name in lines.names], bool)
    return np.asarray(own[lines.rows["series"]])


def _having(lines: Lines, detail: str, value: str) -> NDArray[np.bool_]:
    return np.array(pc.equal(lines.detail(detail), value))


def _table(connection: Connection, shown: list[Line], count: int, page: int, first: int) -> LineTable:
    names = plan.names(connection, {one.account for line in shown for one in (line, *line.other_side)})
    return LineTable(shown, count, page, names, first < (marks.read(connection, marks.LINES_FROM) or 0))


def _with_other_sides(connection: Connection, shown: list[Line]) -> list[Line]:
    journals: defaultdict[date, set[str]] = defaultdict(set)
    for line in shown:
        if "journal" in line.details:
            journals[line.day].add(line.details["journal"])
    searched = 0
    for at, (day, wanted) in enumerate(journals.items()):
        searched += stored_lines.count(connection, to_day(day))
        if at and searched > SEARCHED_LINES:
            break
        found = stored_lines.of_journals(connection, wanted, to_day(day), to_day(day))
        shown = [_with_other_side(line, found) if line.day == day else line for line in shown]
    return shown


def _with_other_side(line: Line, found: Lines) -> Line:
    if "journal" not in line.details:
        return line
    amounts = money.to_floats(found.rows["amount"])
    own = _having(found, "journal", line.details["journal"]) & in_entity(found, line.entity)
    opposite = np.flatnonzero(own & ((amounts < 0) != line.is_credit))
    # In a batch of many payments, the line of the same size is most likely this one's own counterpart.
    sizes = np.abs(amounts[opposite])
    opposite = opposite[np.lexsort((-sizes, sizes != abs(float(line.amount))))]
    sides = _spelled(found.take(opposite[:SIDES_SHOWN]))
    return replace(line, other_side=sides, more_sides=len(opposite) - len(sides))


def _spelled(lines: Lines) -> list[Line]:
    columns = {name: column.to_pylist() for name, column in lines.details.items()}
    spelled = []
    for at, (row, amount) in enumerate(zip(lines.rows, money.texts(lines.rows["amount"]), strict=True)):
        account, currency, entity = series_of(lines.names[row["series"]])
        name = row["id"].decode(errors="ignore")
        details = {detail: values[at] for detail, values in columns.items() if values[at]}
        identifier = "" if name.startswith(UNNAMED) else name
        spelled.append(
            Line(to_date(int(row["day"])), account, currency, amount, identifier, details, entity=entity)
        )
    return spelled
