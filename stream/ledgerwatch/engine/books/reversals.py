"""Pairs each reversal with the line that it undoes.

A reversal has the series, party and size of an earlier line, on the other side. Where lines have journals,
the whole entry must be mirrored: a payment debits what its invoice credited, but does not undo it.
"""

import polars as pl

from ledgerwatch.engine.books.frame import SERIES


def with_reversals(lines: pl.DataFrame, party: str = "counterparty") -> pl.DataFrame:
    """Adds `undoes` and `undone_by`: the position in `lines` of the other of each pair, or null.

    A reversal takes the latest line that is still open. `party` names the column that says whose a line is.
    """
    entry = ["entity", "journal", "day", party]
    leg = pl.struct(*SERIES, pl.col("amount").abs()).hash()
    # Without their signs, so that an entry and its mirror are alike, even when one journal holds both.
    shape = pl.when(pl.col("journal") != "").then(pl.col("leg").unique().sum().over(entry)).otherwise(0)
    side, alike = pl.col("amount").sign().cast(pl.Int32), ["leg", "shape", party]
    ordered = (
        lines.with_row_index("row")
        .with_columns(leg=leg, side=side)
        .with_columns(shape=shape)
        .filter(pl.col("side").min().over(alike) < 0, pl.col("side").max().over(alike) > 0)
        .sort("known", "day", "time", "journal", "amount", maintain_order=True)
        .with_columns(open=pl.col("side").cum_sum().over(alike))
        .with_columns(closes=pl.col("open").abs() < (pl.col("open") - pl.col("side")).abs())
        .with_columns(depth=pl.col("open").abs() + pl.col("closes"))
    )
    # Like brackets: at one depth, lines open and close in turn.
    pairs = ordered.with_columns(undoes=pl.col("row").shift().over(*alike, "depth")).filter("closes")
    blank = pl.Series([None], dtype=pl.UInt32).new_from_index(0, len(lines))
    return lines.with_columns(
        undoes=blank.clone().scatter(pairs["row"], pairs["undoes"]),
        undone_by=blank.clone().scatter(pairs["undoes"], pairs["row"]),
    )
