"""The real ledgers whose errors were later corrected, and so are known."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from ledgerwatch.engine.books import frame
from ledgerwatch.engine.days import to_day
from ledgerwatch_models.simulator.company.books import simulate_company

NAMES = ("south-dakota", "corporate-payments", "leeds", "troy")


@dataclass(frozen=True)
class Ledger:
    name: str
    lines: pl.DataFrame
    errors: pl.DataFrame
    """`kind`, `row` (the wrong line), `other_row` (its twin or its re-entry) and `amount`."""

    first: int = 0
    """The row from which it is scored. Earlier ones are only history."""

    def shown_by(self, kind):
        """The errors of a kind, each with the `row` that gives it away: a wrong payee's is its re-entry."""
        errors = self.errors.filter(pl.col("kind") == kind)
        return errors.with_columns(row=pl.max_horizontal("row", "other_row")).filter(
            pl.col("row") >= self.first
        )


def real(data, name):
    errors = pl.read_csv(data / name / "errors.csv")
    return Ledger(name, as_lines(pl.read_parquet(data / name / "payments.parquet")), errors)


def as_lines(table):
    """From a table with the columns of an export."""
    table = table.rename(
        {"invoice_date": "document_date", "department": frame.column_of("department")}, strict=False
    )
    day = pl.col("date").cast(pl.String).str.head(10).str.to_date().cast(pl.Int32)
    blanks = {name: pl.lit("") for name in (*frame.SERIES, *frame.TEXTS, "id") if name not in table.columns}
    return table.with_columns(pl.col(pl.String).fill_null(""), day=day, known=day, **blanks).drop("date")


def company(seed, dated=False):
    """The simulated company's journals. If `dated`, each invoice has a date of its own, a little earlier."""
    lines = as_lines(pl.from_pandas(simulate_company(seed, errors=()).unspoiled))
    if not dated:
        return lines
    written = pl.col("day").min().over("counterparty", "reference") - pl.col("reference").str.tail(1).cast(
        pl.Int32, strict=False
    )
    return lines.with_columns(document_date=written.cast(pl.Date).cast(pl.String).fill_null(""))


def purchases(seed):
    """The company's supplier invoices, as a list with one side and no journals."""
    invoices = company(seed).filter(pl.col("memo") == "Purchase invoice", pl.col("amount") > 0)
    return invoices.with_columns(journal=pl.lit(""))


def devon(data, first, last, scored_from=None):
    """A duplicate is labelled where a payee's only lines of one size are two payments and a credit."""
    payments = pl.read_parquet(data / "devon" / "payments.parquet")
    lines = as_lines(payments.filter(pl.col("date").is_between(pl.lit(first), pl.lit(last))))
    amount, day, row = pl.col("amount"), pl.col("day"), pl.col("row")
    sizes = lines.with_row_index("row").group_by("counterparty", amount.abs()).agg(row, day, paid=amount > 0)
    credited = sizes.filter(pl.col("paid") == [True, True, False])
    gap, wait = (day.list.get(at + 1) - day.list.get(at) for at in (0, 1))
    sure = (gap <= 120) & wait.is_between(1, 365)
    kind = pl.when(sure).then(pl.lit("duplicate")).otherwise(pl.lit("unsure"))
    errors = credited.select("amount", kind=kind, row=row.list.get(1), other_row=row.list.get(0))
    scored_from = scored_from or first
    start = lines["day"].search_sorted(to_day(date.fromisoformat(scored_from)), "left")
    return Ledger(f"devon {scored_from[:4]}-{last[:4]}", lines, errors.sort("row"), start)
