"""One search over everything stored, and the pages of a party and a journal."""

import re
from collections import defaultdict
from decimal import Decimal
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from ledgerwatch.database import adjustments, line_index, line_search, queue
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.line_search import LAST_DAY, Wanted
from ledgerwatch.database.queue import Filter
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch.report.phrases import as_decimal
from ledgerwatch.web import line_table
from ledgerwatch.web.fields import Day, Number, Page, Text
from ledgerwatch.web.visit import Visit, alert_url

router = APIRouter(include_in_schema=False)
NAMES_SHOWN, SUMMED_LINES = 20, 20_000
_AMOUNT = re.compile(
    r"(?:[A-Za-z]{3} |[^\w\s.,] ?){0,2}(?P<units>[0-9]{1,3}(?:[,.' ][0-9]{3})+?|[0-9]{1,17})"
    r"(?:[.,](?P<fraction>[0-9]{1,2})|\.(?P<fine>[0-9]{4,6}))?\)?(?: ?[A-Za-z]{2,3})?"
)
"""As people write or paste one: `1,234.50`, `1.234,50`, `-£900`, `(900)` or `GBP 900 Cr`."""


class Cursor(BaseModel):
    """Lines are listed from the latest, so a page begins within a day."""

    entity: Text = ""
    until: Day | None = None
    skip: Number = 0

    @property
    def days(self) -> tuple[int, int]:
        return 0, to_day(self.until) if self.until else LAST_DAY


class Sought(Cursor):
    q: Annotated[Text, Field(max_length=200)] = ""
    only: Text = ""


class Party(Cursor):
    name: Annotated[Text, Field(min_length=1)]


@router.get("/search")
def search(visit: Visit, sought: Annotated[Sought, Query()]) -> Response:
    text = " ".join(sought.q.split())
    with visit.reading() as connection:
        if queue.of_ids(connection, [text]) or queue.incident(connection, text):
            return RedirectResponse(alert_url(text), 303)
        tree = visit.site.tree(connection)
        parties = [] if sought.only else line_index.parties(connection, text.split(), NAMES_SHOWN + 1)
        tables = {
            kind: line_table.of_search(connection, _find(connection, tree, wanted, sought), sought.skip)
            for kind, wanted in wanted_by(text).items()
            if sought.only in ("", kind)
        }
    accounts = [] if sought.only or not text else _accounts(tree, text, sought.entity)
    found = {kind: table for kind, table in tables.items() if table.lines or table.earlier}
    return visit.page(
        "search.html",
        q=text,
        parties=parties,
        accounts=accounts,
        tables=found,
        names=tree.names,
        shown=NAMES_SHOWN,
    )


def wanted_by(text: str) -> dict[str, Wanted]:
    """The ways in which the text may name lines."""
    wanted = {"number": line_search.numbered(text)} if re.search(r"[^\W_]", text) else {}
    if spelt := _AMOUNT.fullmatch(text):
        units, fraction = re.sub(r"\D", "", spelt["units"])[:17], spelt["fraction"] or spelt["fine"]
        wanted["amount"] = line_search.amount(Decimal(f"{units}.{fraction or 0}"), exactly=bool(fraction))
    return wanted


@router.get("/party")
def party(visit: Visit, asked: Annotated[Party, Query()]) -> Response:
    with visit.reading() as connection:
        tree = visit.site.tree(connection)
        spellings = line_search.spellings(connection, asked.name, adjustments.parties(connection))
        enough = line_table.PAGE if asked.until else SUMMED_LINES
        found = _find(connection, tree, line_search.party(spellings), asked, enough)
        values: dict[str, Any] = {
            "lines": line_table.of_search(connection, found, asked.skip),
            "alerts": queue.listed(connection, Filter(entity=asked.entity, parties=tuple(spellings)), 10),
            "sums": [] if asked.until else _by_series(found.lines),
            "since": None if found.rest is None else to_date(found.rest + 1),
            "spellings": sorted(set(found.lines.detail("counterparty").unique().to_pylist()) - {asked.name}),
        }
    return visit.page("party.html", name=asked.name, names=tree.names, **values)


@router.get("/journal")
def journal(
    visit: Visit,
    journal: Text,
    day: Day | None = None,
    entity: Text = "",
    near: Day | None = None,
    page: Page = 1,
) -> Response:
    """Numbers come round again, so a journal is known by its `day`, or else as the one `near` a day."""
    with visit.reading() as connection:
        numbers, wanted = _numbers(visit.site.tree(connection), entity), line_search.journal(journal)
        days = (to_day(day), to_day(day)) if day else (0, LAST_DAY)
        found = line_search.find(connection, wanted, SUMMED_LINES, days, numbers).lines
        dated = sorted(
            set(found.rows["day"].tolist()), key=lambda one: abs(one - to_day(near)) if near else -one
        )
        own = found.take(found.rows["day"] == dated[0]) if dated else found
        lines = line_table.of_journal(connection, own, page)
    sums: defaultdict[tuple[str, str], list[Decimal]] = defaultdict(lambda: [Decimal(0), Decimal(0)])
    for row in _by_series(own):
        sides = sums[row["series"].entity, row["series"].currency]
        sides[:] = sides[0] + row["debits"], sides[1] + row["credits"]
    dates = [to_date(one) for one in dated]
    return visit.page(
        "journal.html",
        journal=journal,
        day=dates[0] if dates else day,
        others=dates[1:13],
        lines=lines,
        sums=sums,
    )


def _find(
    connection: Connection, tree: AccountTree, wanted: Wanted, cursor: Cursor, enough: int = line_table.PAGE
) -> line_search.Found:
    return line_search.find(
        connection, wanted, cursor.skip + enough, cursor.days, _numbers(tree, cursor.entity)
    )


def _numbers(tree: AccountTree, entity: str) -> list[int] | None:
    return [number for number, one in enumerate(tree.posting, 1) if one.entity == entity] if entity else None


def _accounts(tree: AccountTree, text: str, entity: str) -> list[str]:
    """One whose whole code it is comes first."""
    matching = (tree.posting[at] for at in (tree.matching(text) >= 0).nonzero()[0].tolist())
    codes = {one.account for one in matching if entity in ("", one.entity)}
    return sorted(codes, key=lambda code: (code != text, code))[: NAMES_SHOWN + 1]


def _by_series(found: Lines) -> list[dict[str, Any]]:
    """The busiest first."""
    sums = [[0, 0, 0] for _ in found.names]
    for at, amount in zip(found.rows["series"].tolist(), money.to_ints(found.rows["amount"]), strict=True):
        sums[at][amount < 0] += abs(amount)
        sums[at][2] += 1
    rows = [
        {
            "series": series_of(name),
            "debits": as_decimal(debits),
            "credits": as_decimal(credits),
            "count": count,
        }
        for name, (debits, credits, count) in zip(found.names, sums, strict=True)
    ]
    return sorted(rows, key=lambda row: -row["count"])
