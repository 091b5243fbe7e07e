"""Some reports show each amount as a rise or fall of its account, so that a sale is positive like a cost."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Account, Chart
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch.ingest.files.cells import matching
from ledgerwatch.ingest.files.proof import HALF_A_CENT, Proof, frame_of
from ledgerwatch.wording import listed

_SALES = "(?i)^(invoice|sales receipt|credit memo|credit note|refund)$"
_WHOLE = 0.9
"""In a report of the whole ledger, this share of the days must come to balance."""


def with_debits_positive(chunks: Sequence[Lines]) -> tuple[Lines, list[str]]:
    """Also remarks. The entries show which accounts to turn round, or else the accounts' names do."""
    lines = Lines.concatenate(chunks)
    accounts = [series_of(name).account for name in lines.names]
    rows, named = frame_of(lines, "source", "reference", "journal"), _named_sides(lines, accounts)
    sides, remarks = _balancing_sides(rows, named), []
    if Proof([_turned(lines, sides)]).balanced < _WHOLE:
        sides = [side or 1 for side in named]
        if unknown := [account for account, side in zip(accounts, named, strict=True) if not side]:
            fix = "Export the report with its Debit and Credit columns to be sure"
            remarks.append(f"Nothing shows the side of {listed(unknown)}. Took a rise for a debit. {fix}.")
    if turned := [account for account, side in zip(accounts, sides, strict=True) if side < 0]:
        remarks.append(f"Took a positive amount for a credit in {listed(turned)}.")
    return _turned(lines, sides), remarks


def _named_sides(lines: Lines, accounts: list[str]) -> list[int]:
    """1 where a rise is a debit, -1 where it is a credit, and 0 where nothing says."""
    chart = Chart(dict.fromkeys(accounts, Account()))
    sales = np.bincount(lines.rows["series"], matching(lines.detail("source"), _SALES), len(accounts))
    sells = (2 * sales > np.bincount(lines.rows["series"])).tolist()
    natures = map(chart.nature, accounts)
    return [nature.sign if nature.type else -int(own) for nature, own in zip(natures, sells, strict=True)]


def _balancing_sides(rows: pd.DataFrame, named: list[int]) -> list[int]:
    """An entry in which one account's side is unknown shows it. Names only say which way is up."""
    entries_of = defaultdict(list)
    for keys in ["day", "source", "reference", "journal"], ["day"]:
        sums = rows.groupby([rows.groupby(keys).ngroup(), "series"])["amount"].sum()
        entries: dict[int, dict[int, float]] = defaultdict(dict)
        for (number, series), amount in zip(sums.index.tolist(), sums.tolist(), strict=True):
            if abs(amount) >= HALF_A_CENT:
                entries[number][series] = amount
                entries_of[series].append(entries[number])
    sides: dict[int, int] = {}
    for seed in sorted(range(len(named)), key=lambda one: (named[one] <= 0, -len(entries_of[one]))):
        linked = [] if seed in sides else [seed]
        sides.setdefault(seed, named[seed] or 1)
        for series in linked:  # which grows
            for amounts in entries_of[series]:
                if len(unknown := [one for one in amounts if one not in sides]) == 1:
                    rest = sum(amount * sides.get(one, 0) for one, amount in amounts.items())
                    if abs(abs(rest) - abs(own := amounts[unknown[0]])) < HALF_A_CENT:
                        sides[unknown[0]] = -1 if rest * own > 0 else 1
                        linked += unknown
    return [sides[series] for series in range(len(named))]


def _turned(lines: Lines, sides: list[int]) -> Lines:
    rows = lines.rows.copy()
    rows["amount"] = money.carry(rows["amount"] * np.array(sides)[rows["series"], None])
    return Lines(lines.names, rows, lines.details)
