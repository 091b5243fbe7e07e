"""Reads a file of proposed payments or invoices. Every row is either checked or refused."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from ledgerwatch.engine.books.frame import column_of
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.cells import TYPED, cell_account, cell_currency, cell_entity
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.report_rows import TOTALS
from ledgerwatch.ingest.files.table import Batch, Table, Tabular
from ledgerwatch.ingest.names import unguarded
from ledgerwatch_models.errors import InputError

RUN = Layout(
    "payment run", "counterparty amount", "reference date document_date currency entity account department"
)
MAX_ROWS = 100_000


@dataclass(frozen=True)
class PaymentRun:
    lines: pl.DataFrame
    """With `place`, the row's number in the file, and `given`, its amount as written. `day` may be null."""
    credits: int
    """How many rows are credit notes or nil, and so move no money out."""


def read_run(source: Tabular, options: FileOptions) -> PaymentRun:
    table, parts = Table(source, RUN, options), list[pl.DataFrame]()
    amounts, dates = Amounts(table), Dates(table)
    for block in table.blocks():
        if len(batch := block.where(~block.blank(*block.cells))):
            parts.append(_lines(batch, amounts, dates))
        if sum(map(len, parts)) > MAX_ROWS:
            raise InputError(f"{table.name}: has more than {MAX_ROWS:,} rows. Check it in parts")
    if not parts or (lines := _without_total(pl.concat(parts))).is_empty():
        raise InputError(f"{table.name}: has no payments under its header")
    if len(unnamed := lines.filter(counterparty="")):
        raise InputError(f"{table.name}, row {unnamed['place'][0]}: {table.column('counterparty')} is empty")
    # A bank's file shows payments as negative. The rows on the other side are credit notes.
    side = -1 if lines["amount"].sign().sum() < 0 else 1
    payments = lines.with_columns(pl.col("amount") * side).filter(pl.col("amount") > 0)
    if payments.is_empty():
        raise InputError(f"{table.name}: every {table.column('amount')} is nil")
    return PaymentRun(payments, len(lines) - len(payments))


def _lines(batch: Batch, amounts: Amounts, dates: Dates) -> pl.DataFrame:
    dated, days = ~batch.blank("date"), np.full(len(batch), np.nan)
    if dated.any():
        days[dated] = dates.read(batch.where(dated), "date")[0]
    texts = {
        "counterparty": batch.each("counterparty", unguarded),
        "reference": batch.each("reference", unguarded),
        "given": batch.each("amount", lambda text: text.removesuffix(TYPED)),
        "currency": batch.each("currency", cell_currency),
        "entity": batch.each("entity", cell_entity),
        "account": batch.each("account", lambda text: text and cell_account(text)),
        "document_date": dates.documents(batch),
        column_of("department"): batch["department"],
    }
    columns = {name: pa.array(own, pa.string()) for name, own in texts.items()}
    return pl.DataFrame(columns).with_columns(
        place=batch.rows,
        amount=amounts.floats(batch, "amount").round(6),
        day=pl.Series(days, nan_to_null=True).cast(pl.Int32),
        journal=pl.lit(""),
        id=pl.lit(""),
    )


def _without_total(lines: pl.DataFrame) -> pl.DataFrame:
    """A last row that names nobody and sums the rest."""
    name, total = lines["counterparty"][-1].casefold().rstrip(":"), lines["amount"][-1]
    adds_up = abs(lines["amount"][:-1].sum() - total) < 0.005
    return lines[:-1] if adds_up and name in ("", *TOTALS) else lines
