"""The ranked list of likely duplicates and misdirected payments, of any size."""

import math

import polars as pl

from ledgerwatch.engine.payments.pairs import with_repeats
from ledgerwatch.engine.payments.suspects import suspects
from ledgerwatch.engine.scoring.scorer import Scorers

WORTH_A_LOOK = 0.05
"""Whatever is this likely is always listed."""
LISTED = 0.01
"""Items for each line, where there are so many candidates."""
PROBABILITY = (1 / (1 + (-pl.col("log_odds")).exp())).alias("probability")


def ranking(
    entries: pl.DataFrame, scorers: Scorers | None = None, first: int = 0, least: float = -math.inf
) -> pl.DataFrame:
    """The suspects from day `first` on, each as it would have been judged on its own day."""
    in_order = entries if entries["day"].is_sorted() else entries.sort("day", maintain_order=True)
    in_order = with_repeats(in_order.with_columns(known="day"))
    start = in_order["day"].search_sorted(first, "left")
    return _once(suspects(in_order[start:], in_order[:start], scorers, least).with_columns(PROBABILITY))


def shortlist(ranked: pl.DataFrame, lines: int) -> pl.DataFrame:
    likely = int((ranked["probability"] >= WORTH_A_LOOK).sum())
    return ranked.head(max(likely, math.ceil(LISTED * lines)))


def _once(found: pl.DataFrame) -> pl.DataFrame:
    """An invoice that was booked twice and then paid twice is one error, and is listed as the invoice."""
    alike, turn = ["entity", "currency", "party", "size", "passed_on"], pl.int_range(pl.len())
    likely = found.with_row_index("rank").filter(pl.col("probability") >= WORTH_A_LOOK).sort("day")
    booked, paid = (
        likely.filter(pl.col(side) != "").with_columns(passed_on=side).with_columns(turn=turn.over(alike))
        for side in ("credit", "debit")
    )
    chained = paid.join(booked, on=[*alike, "turn"], suffix="_booked")
    later = chained.filter(pl.col("day") >= pl.col("day_booked"), pl.col("credit") != pl.col("debit_booked"))
    return found.filter(~turn.is_in(later["rank"].implode()))
