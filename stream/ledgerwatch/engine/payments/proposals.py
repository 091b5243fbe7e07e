"""Which proposed payments or invoices to hold, before the money leaves."""

import math

import polars as pl

from ledgerwatch.engine.books.accounts import Chart
from ledgerwatch.engine.payments.comparison import Comparison
from ledgerwatch.engine.payments.entries import SCHEMA
from ledgerwatch.engine.payments.listing import PROBABILITY
from ledgerwatch.engine.payments.pairs import with_repeats
from ledgerwatch.engine.payments.settlement import DEBT, matched, owed_and_paid
from ledgerwatch.engine.payments.suspects import suspects
from ledgerwatch.engine.scoring.scorer import Scorers

HOLD = 0.1
"""A payment this likely to be wrong is worth a minute."""
HOLD_ALIKE = 0.01
"""So is a row that nothing tells from another in its run, unless such pairs are the party's habit."""
THIS_RUN = "\0run"
"""The journal of a proposal."""
_NO_JOURNAL, _PAID = "\0none", "\0paid"


def holds(
    run: pl.DataFrame, stored: pl.DataFrame, chart: Chart, scorers: Scorers, are_invoices: bool = False
) -> pl.DataFrame:
    """As `suspects` gives them, in the order of the run. Both frames are entries.

    A payment is compared with what has been paid, so its own booked invoice is no twin. An invoice is
    compared with the unpaid ones as well.
    """
    owed, paid = owed_and_paid(stored, chart)
    booked = pl.concat([owed[paid.columns], paid]).sort("at")
    run = _placed(run, booked).with_row_index("at").with_columns(journal=pl.lit(THIS_RUN))
    if are_invoices:
        found = _likely(run, booked, scorers)
    else:
        run, unclaimed = _with_invoices(run, owed)
        found = _likely(run, paid, scorers)
        found = found.filter(
            ~pl.col("row").is_in(run.filter("booked")["row"].implode()) | _one_invoice(found)
        )
        misdirected = _likely(run.filter(~pl.col("booked")), unclaimed, scorers).filter(kind="wrong-payee")
        found = pl.concat([found, misdirected]).unique("row", keep="first")
    return found.with_columns(pl.col("earlier_journal").replace(_NO_JOURNAL, "")).sort("row")


def _placed(run: pl.DataFrame, booked: pl.DataFrame) -> pl.DataFrame:
    """What a row leaves blank is as in the latest of the entries that are most like it."""
    for name in "entity", "currency":
        if (booked[name] == "").all():
            run = run.with_columns(pl.lit("").alias(name))
    told = ["entity", "currency", "debit", "department"]
    outgoing = booked.with_columns(debit=_account())
    for columns in (
        ["party", "size", "document"],
        ["party", "size"],
        ["size", "document"],
        ["party"],
        ["size"],
    ):
        latest = outgoing.join(run, on=columns, how="semi", maintain_order="left").unique(
            columns, keep="last"
        )
        run = run.join(
            latest[*columns, *told], on=columns, how="left", maintain_order="left", suffix="_usual"
        )
        run = run.with_columns(
            pl.coalesce(pl.col(name).replace("", None), f"{name}_usual", pl.lit("")) for name in told
        )
        run = run[SCHEMA.names()]
    return run


def _with_invoices(run: pl.DataFrame, owed: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Marks the rows that pay a `booked` invoice, and gives the invoices that none pays."""
    owed = owed.with_columns(size="left")
    own = matched(run, owed, [[*DEBT, "size", "document"], [*DEBT, "size"]])
    invoices = owed.select("reference", "document", "dated", "part", match="at")
    run = run.join(own.join(invoices, on="match"), on="at", how="left", maintain_order="left", suffix="_own")
    is_booked = pl.col("match").is_not_null()
    run = run.with_columns(
        *(
            pl.coalesce(pl.col(name).replace("", None), f"{name}_own", name)
            for name in ("reference", "document")
        ),
        dated=pl.coalesce("dated", "dated_own"),
        booked=is_booked,
    )
    # The rest of an invoice may well equal its first part, under the same number.
    return run.filter(pl.col("part").is_null()), owed.join(own, left_on="at", right_on="match", how="anti")


def _likely(run: pl.DataFrame, earlier: pl.DataFrame, scorers: Scorers) -> pl.DataFrame:
    """Whatever accounts they passed through, all are taken for money that went one way."""
    outgoing = {
        "debit": _account(),
        "credit": pl.lit(_PAID),
        "journal": pl.col("journal").replace("", _NO_JOURNAL),
    }
    known = with_repeats(earlier[SCHEMA.names()].with_columns(**outgoing))
    new = with_repeats(run[SCHEMA.names()].with_columns(**outgoing), known)
    found = suspects(new, known, scorers, least=math.log(HOLD_ALIKE)).with_columns(PROBABILITY)
    in_run = (pl.col("earlier_journal") == THIS_RUN) & (pl.col("kind") == "duplicate")
    alike = (pl.col("document") == "") | (pl.col("document") == pl.col("earlier_document"))
    return found.filter((pl.col("probability") >= HOLD) | (in_run & alike))


def _account() -> pl.Expr:
    return pl.when(pl.col("debit") != "").then("debit").otherwise("credit")


def _one_invoice(found: pl.DataFrame) -> pl.Series:
    """Whether number or date say that a booked invoice is itself a copy of its twin."""
    columns = ["reference", "document", "dated"]
    both = pl.concat(
        [found[columns], found.select(pl.col(f"earlier_{name}").alias(name) for name in columns)]
    )
    rows = pl.int_range(len(found), eager=True).to_numpy()
    pair = Comparison(both, rows, rows + len(found))
    apart = (found["day"] != found["earlier_day"]).to_numpy()
    return pl.Series(
        pair.same_document | (pair.same("dated") & (pair.mistyped_document | (apart & ~pair.next_document)))
    )
