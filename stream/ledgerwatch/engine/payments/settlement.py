"""Tells the invoices that are still owed from what has been paid."""

from collections.abc import Sequence
from itertools import accumulate
from math import gcd

import polars as pl

from ledgerwatch.engine.books.accounts import Chart
from ledgerwatch.engine.payments.groups import NONE
from ledgerwatch.engine.payments.pairs import reversals

DEBT = ["entity", "currency", "party"]
RARE = 0.001


def owed_and_paid(entries: pl.DataFrame, chart: Chart) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The unpaid invoices, each with what is `left` of it, and one entry for each thing that was paid.

    A payment carries its invoice's number and date. What was cancelled is in neither.
    """
    entries = entries.filter(pl.col("party") != "")
    undoes, undone_by = reversals(entries)
    cancelled = pl.Series(undoes | (undone_by != NONE))
    payables = _payables(entries.filter(~cancelled), entries["credit"].unique().to_list(), chart)
    is_invoice, settles = pl.col("credit").is_in(payables), pl.col("debit").is_in(payables)
    # Where only the payables account is seen, a payment mirrors its invoice without cancelling it.
    one_sided = (pl.col("debit") == "") | (pl.col("credit") == "")
    standing = entries.filter(~cancelled | (one_sided & (is_invoice | settles))).with_row_index("at")
    invoices, payments = standing.filter(is_invoice), standing.filter(~is_invoice & settles)
    direct = standing.filter(~is_invoice & ~settles)

    by_number = matched(payments.filter(pl.col("document") != ""), invoices, [[*DEBT, "size", "document"]])
    unpaid = invoices.join(by_number, left_on="at", right_on="match", how="anti", maintain_order="left")
    others = payments.join(by_number, on="at", how="anti", maintain_order="left")
    settled = pl.concat([by_number, matched(_not_ahead(others, unpaid), unpaid, [[*DEBT, "size"]])])
    paid_singly = payments.join(settled, on="at").with_columns(
        pl.lit(invoices[name]).gather(pl.lit(invoices["at"]).search_sorted(pl.col("match"))).alias(name)
        for name in ("reference", "document", "dated")
    )
    payments = payments.join(settled, on="at", how="anti")
    invoices = invoices.join(settled, left_on="at", right_on="match", how="anti")

    in_parts = payments.filter(pl.col("document") != "").group_by(*DEBT, "document").agg(part=pl.sum("size"))
    invoices = invoices.join(in_parts, on=[*DEBT, "document"], how="left")
    invoices = invoices.with_columns(left=(pl.col("size") - pl.col("part").fill_null(0)).round(6)).sort("at")
    is_open = (pl.col("left") > 0) & ~pl.col("at").is_in(_paid_together(invoices, payments))
    paid = pl.concat(
        [part[standing.columns] for part in (paid_singly, payments, direct, invoices.filter(~is_open))]
    )
    return invoices.filter(is_open), paid.sort("at")


def matched(these: pl.DataFrame, those: pl.DataFrame, ways: Sequence[list[str]]) -> pl.DataFrame:
    """Pairs rows one to one, in their order, by each set of columns in turn: `at`, and its `match`."""
    found = [pl.DataFrame(schema={"at": pl.UInt32, "match": pl.UInt32})]
    for columns in ways:
        key = pl.struct(columns).hash()
        turns = [side.select("at", key=key, turn=pl.int_range(pl.len()).over(key)) for side in (these, those)]
        found.append(turns[0].join(turns[1], on=["key", "turn"]).select("at", match="at_right"))
        these = these.filter(~pl.col("at").is_in(found[-1]["at"].implode()))
        those = those.filter(~pl.col("at").is_in(found[-1]["match"].implode()))
    return pl.concat(found)


def _payables(entries: pl.DataFrame, credited: list[str], chart: Chart) -> list[str]:
    """By their role, or since a party's amounts are credited to them and then debited."""
    alike = [*DEBT, "size"]
    booked = entries.select(*alike, "day", account="credit").unique([*alike, "account"], keep="first")
    passed_on = entries.join(booked, left_on=[*alike, "debit"], right_on=[*alike, "account"])
    cleared = set(passed_on.filter(pl.col("day") >= pl.col("day_right"))["debit"].unique())

    def is_payable(account: str) -> bool:
        nature = chart.nature(account)
        if nature.role:
            return nature.role in ("payable", "accrual")
        by_code = nature.type == "liability" and nature.type_from in ("code", "behaviour")
        return by_code or (account in cleared and not nature.in_profit_and_loss)

    return [account for account in credited if account and is_payable(account)]


def _not_ahead(payments: pl.DataFrame, invoices: pl.DataFrame) -> pl.DataFrame:
    """Those that found an invoice of their amount open. Any other is for one from before the books began."""
    debt = pl.struct(*DEBT, "size").hash().alias("debt")
    steps = [side.select("at", "day", debt, step=step) for side, step in ((invoices, 1), (payments, -1))]
    both = pl.concat(steps).filter(pl.col("debt").is_in(steps[1]["debt"].implode()))
    balance = pl.col("step").cum_sum()
    ahead = balance < balance.cum_min().shift(fill_value=0).clip(upper_bound=0)
    early = both.sort("day", maintain_order=True).filter(ahead.over("debt"))
    return payments.filter(~pl.col("at").is_in(early["at"].implode()))


def _paid_together(invoices: pl.DataFrame, payments: pl.DataFrame) -> list[int]:
    """A payment of the exact sum of some invoices in a row has paid them, and those before."""
    cents = (pl.col("size") * 100).round().cast(pl.Int128).alias("cents")
    lumps = payments.group_by(DEBT).agg(lump_days="day", lumps=cents)
    debts = invoices.group_by(DEBT).agg("at", "day", cents).join(lumps, on=DEBT)
    settled = []
    for rows, days, amounts, lump_days, sums in debts.drop(DEBT).iter_rows():
        running = [0, *accumulate(amounts)]
        places = {total: place for place, total in enumerate(running)}
        spans = [
            (places[total - lump], places[total])
            for day, lump in zip(lump_days, sums, strict=True)
            for total in places.keys() & {start + lump for start in running}
            if days[places[total] - 1] <= day
        ]
        # Among many invoices some sum will fit by chance. It counts if it begins where another payment ended.
        by_chance = len(rows) * len(sums) * gcd(*amounts) / max(running[-1] / len(rows), 1)
        ends = {0, *(end for _, end in spans)}
        settled += rows[: max((end for start, end in spans if start in ends or by_chance < RARE), default=0)]
    return settled
