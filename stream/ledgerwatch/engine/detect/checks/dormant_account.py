"""A large posting to an account that has had none for a year, or ever."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import mix
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.scoring.scorer import Feature

DORMANT_DAYS, ANNUAL_DAYS = 350, 400
"""A posting of about the same size between these many days ago makes it an annual entry."""
MANY = 3
SETTLED_DAYS = 90
"""In a younger ledger, many accounts have yet to post."""


def find(scope: Scope) -> Iterator[Candidates]:
    memory, sums = scope.memory, scope.day_sums(Group.ACCOUNT)
    past, exists = scope.days_before(Group.ACCOUNT, sums, 3)
    ages = sums["day"][:, None] - past["day"]
    ratios = past["net"] / np.where(sums["net"] == 0, np.inf, sums["net"])[:, None]
    annual = (ages <= ANNUAL_DAYS) & (ratios > 0.5) & (ratios < 2)
    awake = (exists & ((ages <= DORMANT_DAYS) | annual)).any(axis=1)
    sums = sums[~awake & (sums["day"] >= scope.books.born + SETTLED_DAYS)]
    members = [memory.members(Group.ACCOUNT, one["key"], one["day"], one["day"]) for one in sums]
    sums, members = sums[[len(rows) > 0 for rows in members]], [rows for rows in members if len(rows)]
    if not len(sums):
        return
    rows = np.array([own[np.abs(memory.lines.amount[own]).argmax()] for own in members])
    stakes = np.maximum(sums["debits"], sums["debits"] - sums["net"])
    watched = np.minimum(sums["day"] - scope.books.born, DORMANT_DAYS)

    def describe(at: int) -> Finding | None:
        row = rows[at]
        is_new = not memory.sums(Group.ACCOUNT).count(sums["key"][at : at + 1], 0, sums["day"][at] - 1)[0]
        if _is_used_in_another_currency(scope, row) or (is_new and _is_one_more_of_many(scope, row)):
            return None
        if describing.is_settlement(scope, row):
            return None
        days = int(sums["day"][at]) - max(scope.books.born, scope.books.sums_from)
        since = f"{days:,} days of these books" if is_new else "a year or more"
        posting = describing.phrase(scope, row, stakes[at])
        summary = f"A new or dormant account was used: {posting} is its first in {since}"
        accounts = describing.series_of_rows(scope, rows[at : at + 1])
        accounts += describing.series_of_rows(scope, describing.entry_of(scope, row))
        series = list(dict.fromkeys(accounts))
        return describing.on_day(
            scope, CHECK.name, Group.ACCOUNT, sums[at], summary, series=series, whole=False
        )

    yield Candidates(
        describe=describe,
        stakes=stakes,
        currency=sums["currency"],
        day=sums["day"],
        error=mix(sums["key"], sums["day"]),
        series=sums["key"],
        features={
            "young_ledger": -np.log(watched / DORMANT_DAYS),
            "several_lines": np.log(sums["count"]),
            "reorganised": scope.reorganised(sums["key"], sums["day"]),
        },
    )


def _is_one_more_of_many(scope: Scope, row: int) -> bool:
    """Whether its parent keeps getting new accounts, such as one for each person who is owed expenses."""
    parent, colon, _ = scope.text("account", row).rpartition(":")
    if not colon:
        return False
    family = scope.memory.text.filter(pl.col("account").str.starts_with(f"{parent}:"))
    opened, day = family.group_by("account").agg(pl.col("day").min())["day"], scope.memory.lines.day[row]
    since = max(day - ANNUAL_DAYS, scope.books.born + SETTLED_DAYS)
    return int(opened.is_between(since, day - 1).sum()) >= MANY


def _is_used_in_another_currency(scope: Scope, row: int) -> bool:
    day = int(scope.memory.lines.day[row])
    year = scope.memory.text[scope.memory.known_from(day - DORMANT_DAYS) :]
    used = (pl.col("account") == scope.text("account", row)) & (
        pl.col("currency") != scope.text("currency", row)
    )
    return len(scope.size.material) > 1 and bool(year.select((used & (pl.col("day") < day)).any()).item())


CHECK = Check(
    name="dormant-account",
    title="New or dormant account",
    description="A large line is the first in its account for a year, or ever.",
    advice="Ask who approved the entry, and whether the account should be in use.",
    of_days=find,
    features=(
        Feature("young_ledger", "the ledger is too young to have shown all its accounts", against=True),
        Feature("several_lines", "several lines came together", against=True),
        Feature("reorganised", "many accounts have just been opened", against=True),
    ),
)
