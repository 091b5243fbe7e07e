"""Turns lines, days and absences into findings, and names them as an accountant would."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ledgerwatch.engine import money
from ledgerwatch.engine.books.closing import settles
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints, bits, key_of, mix
from ledgerwatch.engine.books.understood import Part
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.finding import Finding, largest_line
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.lines import Rows, series_name
from ledgerwatch.wording import sum_of

LISTED_LINES, LISTED_ACCOUNTS = 3, 500
REMEMBERED_LINES = 10_000
"""Of a finding's lines, the largest so many are known again when they are reviewed or withdrawn."""
Row = int | np.integer


def on_entry(scope: Scope, check: str, row: Row, summary: str, *, meant: float = 0, **given: Any) -> Finding:
    """On the whole entry of a line, whose amounts should have been `meant` times what they are."""
    rows, amount = entry_of(scope, row), scope.memory.lines.amount[row]
    debits, credits = _sides(scope, rows)
    actual = max(debits, credits) * (1 if amount >= 0 else -1)
    own_first = series_of_rows(scope, np.array([row])) + series_of_rows(scope, rows)
    found = {
        "key": key_of(check, scope.memory.lines.identity[row]),
        "day": int(scope.memory.lines.known[row]),
        "series": list(dict.fromkeys(own_first)),
        "actual": money.text(actual),
        "expected": round(meant * actual / money.MILLION, 6),
    }
    return on_lines(scope, check, rows, summary, **(found | given))


def on_day(scope: Scope, check: str, group: Group, sums: Rows, summary: str, **given: Any) -> Finding | None:
    """On all the lines of one day sum, unless they mostly undo others or were undone."""
    key, day, lines = sums["key"], int(sums["day"]), scope.memory.lines
    rows = scope.memory.members(group, key, day, day)
    sizes = np.abs(lines.amount[rows])
    if not len(rows) or 2 * sizes[lines.part[rows] != Part.ORDINARY].sum() > sizes.sum():
        return None
    return on_lines(scope, check, rows, summary, **({"key": key_of(check, key, day), "whole": True} | given))


def on_lines(scope: Scope, check: str, chosen: ArrayLike, summary: str, **given: Any) -> Finding:
    """Unless `expected` is given, these rows should not be there at all."""
    lines, rows = scope.memory.lines, np.atleast_1d(chosen)
    rows = rows[np.argsort(-np.abs(lines.amount[rows]), kind="stable")]
    largest, text = rows[:LISTED_LINES].tolist(), scope.memory.text
    debits, credits = _sides(scope, rows)
    # Whole journals net to nothing, so one side stands for them: that of the account with most at stake.
    balanced = 2 * abs(debits - credits) < max(debits, credits)
    start, end = int(lines.day[rows].min()), int(lines.day[rows].max())
    links = entry_links(scope, rows[:LISTED_LINES]) + party_links(scope, rows[:1], lines.day[rows[:1]])
    if scope.reorganised(lines.series[rows[:1]], lines.day[rows[:1]])[0] > 0:
        links += reorganisation_links(start)
    journals = dict.fromkeys(scope.text("journal", row) for row in largest)
    found = {
        "key": key_of(check, lines.identity[rows[0]]),
        "day": end,
        "series": series_of_rows(scope, rows),
        "start": start,
        "end": end,
        "actual": money.text(debits if balanced else debits - credits),
        "expected": 0.0,
        "count": len(rows),
        "debits": money.text(debits),
        "credits": money.text(credits),
        "largest": [largest_line(text.item(row, "id"), text.item(row, "exact")) for row in largest],
        "journals": [journal for journal in journals if journal],
        "about": shared(scope, rows),
        "lines": lines.identity[rows[:REMEMBERED_LINES]].tolist(),
        "links": links,
    }
    return Finding(check=check, summary=summary, **(found | given))


def absence(scope: Scope, check: str, usual: Ints, summary: str, **given: Any) -> Finding:
    """On the lack of lines like the `usual` ones."""
    series, about = series_of_rows(scope, usual), shared(scope, usual)
    found: dict[str, Any] = {"series": series, "about": about, "actual": "0.00"}
    return Finding(check=check, summary=summary, absent=True, **(found | given))


def entry_of(scope: Scope, row: Row) -> Ints:
    lines = scope.memory.lines
    if not lines.journal[row]:
        return np.array([row])
    rows = scope.memory.dated(int(lines.day[row]), int(lines.day[row]))
    together = (lines.entry[rows] == lines.entry[row]) & (lines.currency[rows] == lines.currency[row])
    return np.asarray(rows[together])


def telling_line(scope: Scope, row: Row) -> int:
    """The line of its entry that a person would name: what was bought or sold, or else not the bank's."""

    def rank(one: int) -> tuple[bool, bool, float, float]:
        nature, amount = scope.plan.chart.nature(scope.text("account", one)), float(amounts[one])
        return (
            nature.in_profit_and_loss,
            nature.role not in ("bank", "payable", "receivable", "clearing"),
            abs(amount),
            amount,
        )

    rows, amounts = entry_of(scope, row), scope.memory.lines.amount
    sizeable = rows[4 * np.abs(amounts[rows]) >= np.abs(amounts[rows]).max()]
    return int(max(sizeable.tolist(), key=rank))


def is_settlement(scope: Scope, row: Row) -> bool:
    return any(settles(scope.memory, one) for one in entry_of(scope, row)[:LISTED_LINES].tolist())


def series_of_rows(scope: Scope, rows: Ints) -> list[str]:
    """With the most money first."""
    lines = scope.memory.lines
    _, first, index = np.unique(lines.posted_to[rows], return_index=True, return_inverse=True)
    order = np.argsort(-np.bincount(index, np.abs(lines.amount[rows])), kind="stable")[:LISTED_ACCOUNTS]
    examples, entity = rows[first[order]].tolist(), scope.books.entity
    return [series_name(scope.text("account", row), scope.text("currency", row), entity) for row in examples]


def shared(scope: Scope, rows: Ints) -> dict[str, str]:
    """The dimensions on which these rows agree. An entry's other side need not name its party."""
    lines, about = scope.memory.lines, {}
    dimensions = {"counterparty": lines.party, "department": lines.department, "source": lines.source}
    for name, keys in dimensions.items():
        one_entry = name == "counterparty" and (lines.entry[rows] == lines.entry[rows[:1]]).all()
        own = rows[keys[rows] != 0] if one_entry else rows
        if len(own) and keys[own[0]] and (keys[own] == keys[own[0]]).all():
            about[name] = scope.text(name, own[0])
    return about


def entry_links(scope: Scope, rows: Ints) -> list[int]:
    """Links to their entries. Without a journal, a line's other side is the opposite amount on its day."""
    lines, links = scope.memory.lines, []
    for row in rows.tolist():
        entry, day, amount = lines.entry[row], int(lines.day[row]), lines.amount[row : row + 1]
        if not lines.journal[row] and (lines.amount[scope.memory.dated(day, day)] == -amount).any():
            entry = bits(np.abs(amount))[0]
        links.append(int(mix(entry, day)[0]))
    return list(dict.fromkeys(links))


def party_links(scope: Scope, rows: Ints, days: Ints) -> list[int]:
    """Links to their parties on these days; or else to their accounts."""
    lines = scope.memory.lines
    return list(mix(np.where(lines.party[rows] != 0, lines.party[rows], lines.series[rows]), days).tolist())


def missing_links(scope: Scope, row: Row, due: int) -> list[int]:
    """What came together last time goes missing together: one journal, or without journals one run."""
    lines, entry = scope.memory.lines, np.uint64(entry_links(scope, np.array([row]))[0])
    run = [] if lines.journal[row] or lines.party[row] else [key_of("run", lines.day[row], due)]
    return [key_of("missing", entry), *run]


def reorganisation_links(day: int) -> list[int]:
    """A chart of accounts changes at once, but each code shows itself only when it is next used."""
    return [key_of("reorganised", day // 7 + week) for week in range(-1, 2)]


def account_of(scope: Scope, row: Row) -> str:
    code = scope.text("account", row)
    return scope.plan.account(code).name or code


def amount_of(scope: Scope, row: Row, amount: float | None = None) -> str:
    """Of its whole entry, unless another is given. Such as `GBP 41,200.00`."""
    shown = scope.memory.lines.gross[row] if amount is None else amount
    return sum_of(float(shown), scope.text("currency", row))


def phrase(scope: Scope, row: Row, amount: float | None = None) -> str:
    """Such as `GBP 41,200.00 for Anvil Textiles in Stock`."""
    parties = (scope.text("counterparty", one) for one in [row, *entry_of(scope, row)[:5]])
    whose = next((f" for {party}" for party in parties if party), "")
    return f"{amount_of(scope, row, amount)}{whose} in {account_of(scope, row)}"


def group_name(scope: Scope, group: Group, row: Row) -> str:
    if group in (Group.ACCOUNT, Group.LEDGER):
        return account_of(scope, row) if group == Group.ACCOUNT else "the ledger"
    column = group.name.lower()
    return f"{column} {name}" if (name := scope.text(column, row)) else f"the lines with no {column}"


def spoken(day: Row) -> str:
    return f"{to_date(int(day)).day} {to_date(int(day)):%B}"


def _sides(scope: Scope, rows: Ints) -> tuple[int, int]:
    """Exact debits and credits, both positive."""
    exact = scope.memory.text["exact"]
    amounts = (
        [exact[row] for row in rows.tolist()] if len(rows) <= LISTED_LINES else exact.gather(rows).to_list()
    )
    debits = sum(amount for amount in amounts if amount > 0)
    return debits, debits - sum(amounts)
