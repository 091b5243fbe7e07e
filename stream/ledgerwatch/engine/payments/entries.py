"""What can be entered twice: a journal with one party and document, or a line of a list of payments."""

from collections.abc import Iterable, Mapping

import polars as pl

from ledgerwatch.engine.books.documents import document_key
from ledgerwatch.engine.books.frame import column_of
from ledgerwatch.engine.books.parties import party_key

SCHEMA = pl.Schema(
    {
        "row": pl.UInt32,  # of its largest line, among those that it was made from
        **dict.fromkeys(("entity", "currency", "journal", "id"), pl.String),
        **dict.fromkeys(("day", "known"), pl.Int32),
        "size": pl.Float64,  # all its debits. Never negative
        # The largest account on each side. A list of payments shows one side, and the other is blank.
        **dict.fromkeys(("debit", "credit"), pl.String),
        **dict.fromkeys(("counterparty", "party", "reference", "document", "department"), pl.String),
        "dated": pl.Int32,  # the document's own day, or null
    }
)
_AMOUNT = pl.col("amount")


def entries_of(stretches: Iterable[pl.DataFrame], overruled: Mapping[str, str] | None = None) -> pl.DataFrame:
    """Of lines that come some whole days at a time."""
    return pl.concat([SCHEMA.to_frame(), *(entries(lines, overruled) for lines in stretches)])


def entries(lines: pl.DataFrame, overruled: Mapping[str, str] | None = None) -> pl.DataFrame:
    """One row for each entry among these standing lines, in their order. Days do not bear on each other.

    Lines of one journal, party and reference that balance are one entry. Any other line is an entry by
    itself, as each payment of a run is. `overruled` is as for `party_key`.
    """
    department = column_of("department")
    lines = lines.with_row_index("row").select(
        *("row", "entity", "currency", "journal", "id", "day", "known", "account", "amount"),
        *("counterparty", "reference", "document_date"),
        department=department if department in lines.columns else pl.lit(""),
    )
    lines = _described_alike(lines.filter(_AMOUNT != 0))
    lines = lines.with_columns(party=party_key(lines["counterparty"], overruled))
    lines = lines.with_columns(unit=pl.struct("posting", "party", "reference").hash())
    balanced = lines.select(_AMOUNT.sum().over("unit").round(6) == 0).to_series()
    found = _whole(lines.filter(balanced))
    if not balanced.all():
        found = pl.concat([found, _single(lines.filter(~balanced))], how="diagonal")
    return found.sort("row").select(
        pl.col(name for name in SCHEMA if name not in ("document", "dated")),
        document=document_key(pl.col("reference")),
        dated=pl.col("document_date").str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32),
    )[SCHEMA.names()]


def _described_alike(lines: pl.DataFrame) -> pl.DataFrame:
    """A journal that names one party, reference or date on some of its lines means it for all."""
    lines = lines.with_columns(posting=pl.struct("entity", "currency", "day", "journal").hash())
    numbered = pl.col("journal") != ""
    for name in "counterparty", "reference", "document_date":
        blank = lines[name] == ""
        if blank.all() or not (blank & (lines["journal"] != "")).any():
            continue
        stated = lines.filter(numbered, ~blank).select("posting", stated=name).unique()
        sole = stated.unique("posting", keep="none")
        lines = lines.join(sole, on="posting", how="left", maintain_order="left")
        lines = lines.with_columns(pl.coalesce("stated", name).alias(name)).drop("stated")
    return lines


def _whole(lines: pl.DataFrame) -> pl.DataFrame:
    """A journal in which every line stands twice is two entries."""
    lines = lines.with_columns(leg=pl.struct("unit", "account", "amount").hash(), copy=pl.lit(0, pl.Int64))
    if lines["leg"].n_unique() < len(lines):
        copies = pl.len().over("leg").min().over("unit")
        lines = lines.with_columns(copy=pl.int_range(pl.len()).over("leg") % copies)
    sides = lines.group_by("unit", "copy").agg(
        size=_AMOUNT.clip(lower_bound=0).sum().round(6),
        row=pl.col("row").get(_AMOUNT.arg_max()),
        credit=pl.col("account").get(_AMOUNT.arg_min()),
    )
    debits = lines.rename({"account": "debit"}).join(sides.drop("unit", "copy"), on="row")
    return debits.filter(pl.col("debit") != pl.col("credit"))


def _single(lines: pl.DataFrame) -> pl.DataFrame:
    """Where their journal balances, only the side that names the parties counts."""
    side = _AMOUNT.sign()
    named = pl.col("party") != ""
    journals = (
        lines.filter(pl.col("journal") != "")
        .group_by("posting")
        .agg(
            net=_AMOUNT.sum().round(6),
            by_names=(side * named).sum(),
            by_lines=side.sum(),
            debited=pl.col("account").get(_AMOUNT.arg_max()),
            credited=pl.col("account").get(_AMOUNT.arg_min()),
        )
        .filter(pl.col("net") == 0)
    )
    telling = pl.coalesce(pl.col("by_names", "by_lines").sign().replace(0, None), 1)
    return (
        lines.join(journals, on="posting", how="left")
        .filter(pl.col("net").is_null() | (side == telling))
        .with_columns(
            size=_AMOUNT.abs(),
            debit=pl.when(side > 0).then("account").otherwise("debited").fill_null(""),
            credit=pl.when(side < 0).then("account").otherwise("credited").fill_null(""),
        )
    )
