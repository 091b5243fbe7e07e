"""One invoice that two entities of a group have each booked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ledgerwatch.engine.books.keys import key_of, text_key, text_keys
from ledgerwatch.engine.books.memory import SIZEABLE
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.checks import duplicate
from ledgerwatch.engine.detect.describing import spoken
from ledgerwatch.engine.detect.examiner import STANDING_DAYS
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.payments.entries import entries_of
from ledgerwatch.engine.payments.listing import ranking
from ledgerwatch.engine.payments.suspects import shipped_scorers
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Corrected
from ledgerwatch.engine.state import State
from ledgerwatch.wording import sum_of

LEAST_ODDS = 0.0
"""No budget holds these back, so each must be likelier than not."""
_ALIKE_KEY = pl.struct("currency", "party", "size").hash().alias("alike")


def purchases(lines: pl.DataFrame, plan: Plan, size: Size) -> pl.DataFrame:
    """As entries: its sizeable invoices that name a party and a reference, and their credit notes."""
    lines = lines.filter(_is_purchase(lines, plan, size))
    # A withdrawal is kept as the mirror of its entry, which then counts as reversed.
    parts = lines.filter("withdrawn").with_columns(-pl.col("amount")), lines.filter(~pl.col("withdrawn"))
    return entries_of(filter(len, parts), plan.parties)


def by_supplier(entries: pl.DataFrame, partitions: int) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each settle task compares the purchases from some of the suppliers. Its state depends on which."""
    homes = text_keys(entries["party"]) % np.uint64(partitions)
    for partition in range(partitions):
        yield partition, entries.filter(homes == partition)


def _is_purchase(lines: pl.DataFrame, plan: Plan, size: Size) -> pl.Series:
    if (lines["reference"] == "").all():
        return pl.repeat(False, len(lines), eager=True)
    natures = {code: plan.chart.nature(code) for code in lines["account"].unique()}
    sales = [
        code
        for code, one in natures.items()
        if one.type == "revenue" or one.role in ("receivable", "intercompany")
    ]
    banks, payables = (
        [code for code, one in natures.items() if one.role == role] for role in ("bank", "payable")
    )
    least = {code: SIZEABLE * size.material_in(code) for code in lines["currency"].unique()}
    account, journal = pl.col("account"), pl.col("journal")
    entry = pl.when(journal != "").then(pl.struct("day", "journal").hash()).otherwise(pl.int_range(pl.len()))
    sizeable = pl.col("amount").abs() >= pl.col("currency").replace_strict(least, return_dtype=pl.Float64)
    named = (pl.col("counterparty") != "").any() & (pl.col("reference") != "").any()
    settles = account.is_in(banks).any() & account.is_in(payables).any()
    chosen = sizeable.any() & named & ~settles & ~account.is_in(sales).any()
    return lines.with_columns(entry=entry).select(chosen.over("entry")).to_series()


class Across:
    def __init__(self, state: State) -> None:
        self._saved = Parts(state, "purchases", pl.DataFrame)
        self._entries = {day: self._saved[day].with_columns(_ALIKE_KEY) for day in self._saved}

    def close(self, day: int, bought: Sequence[pl.DataFrame], plan: Plan) -> Iterator[Finding]:
        """Those that today's purchases bear on. A finding's `day` is when its last entry became known."""
        if not bought:
            return
        self._saved[day] = new = pl.concat(bought).filter(pl.col("day") >= day - STANDING_DAYS)
        self._entries[day] = new = new.with_columns(_ALIKE_KEY)
        for old in [old for old in self._entries if old < day - STANDING_DAYS]:
            self._saved.delete(old)
            del self._entries[old]
        held = pl.concat(self._entries.values())
        alike = held[held["alike"].is_in(new["alike"].implode()).arg_true()]
        in_two = pl.col("entity").n_unique().over("alike", "document") > 1
        if not len(alike := alike.filter(in_two.any().over("alike")).drop("alike")):
            return
        # Each supplier by itself, or its odds would go by which others share its task.
        for own in alike.partition_by("party", maintain_order=True):
            for one in ranking(own, least=LEAST_ODDS).iter_rows(named=True):
                if one["entity"] != one["earlier_entity"] and one["document"]:
                    known = own.filter(document=one["document"], size=one["size"])["known"].to_numpy().max()
                    yield _finding(one, int(known), plan.of(one["entity"]))


def _finding(one: Mapping[str, Any], day: int, plan: Plan) -> Finding:
    account, size = one["debit"] or one["credit"], f"{one['size']:.2f}"
    name = plan.account(account).name or account
    what = f"{sum_of(size, one['currency'])} for {one['counterparty']} in {name}"
    twin = f"in {one['earlier_entity']} on {spoken(one['earlier_day'])}"
    identity = (text_key(str(one[field])) for field in ("entity", "party", "document", "size", "day"))
    return Finding(
        check=duplicate.CHECK.name,
        key=key_of("across", *identity),
        day=day,
        series=[
            series_name(code, one["currency"], one["entity"])
            for code in (one["debit"], one["credit"])
            if code
        ],
        start=one["day"],
        end=one["day"],
        actual=size if one["debit"] else f"-{size}",
        expected=0.0,
        summary=f"Entered twice? {what} was booked {twin}, under reference {one['earlier_reference']}",
        probability=round(one["probability"], 3),
        why=shipped_scorers()["duplicate"].why(one["features"]),
        count=1,
        debits=size if one["debit"] else "0.00",
        credits=size if one["credit"] else "0.00",
        about={"counterparty": one["counterparty"]},
        journals=list(filter(None, (one["earlier_journal"], one["journal"]))),
        corrected=one["corrected_day"] and Corrected(to_date(one["corrected_day"]), one["corrected_journal"]),
    )
