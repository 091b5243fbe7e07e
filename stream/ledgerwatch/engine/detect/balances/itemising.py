"""Turns some accounts' lines into items, each with the cost or revenue that its journal is about."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import polars as pl

from ledgerwatch.engine.books.accounts import Chart
from ledgerwatch.engine.detect.balances.items import Item, units
from ledgerwatch.engine.lines import series_name

_COLUMNS = "account", "currency", "entity", "day", "amount", "exact", "journal", "counterparty", "reference"


def itemised(
    lines: pl.DataFrame, accounts: Collection[str], explained: Collection[str], chart: Chart
) -> Iterator[tuple[str, Item]]:
    """With the name of each one's series. Only those of the `explained` accounts get their other side."""
    rows = lines.filter(pl.col("account").is_in(accounts)).select(_COLUMNS).rows() if accounts else []
    legs: dict[tuple[str, int], list[tuple[str, float]]] = defaultdict(list)
    if journals := list({row[6] for row in rows if row[0] in explained} - {""}):
        whole = lines.filter(pl.col("journal").is_in(journals))
        for journal, day, account, amount in whole["journal", "day", "account", "amount"].rows():
            legs[journal, day].append((account, amount))
    for account, currency, entity, day, amount, exact, journal, party, reference in rows:
        against = _against(amount, legs[journal, day], chart) if account in explained else ""
        if exact:
            yield (
                series_name(account, currency, entity),
                Item(day, units(exact), journal, party, reference, against),
            )


def _against(amount: float, legs: Collection[tuple[str, float]], chart: Chart) -> str:
    """A line of the same size on the other side, or else the largest there."""
    opposite = [(other == -amount, abs(other), account) for account, other in legs if other * amount < 0]
    account = max(opposite)[2] if opposite else ""
    return account if account and chart.nature(account).type not in ("asset", "liability", "equity") else ""
