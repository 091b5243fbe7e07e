"""Checks a payment run against the stored books, reading only the journals that bear on it."""

from collections.abc import Mapping

import polars as pl
from sqlalchemy import Connection

from ledgerwatch.database import chart, line_store, parties, payment_reviews
from ledgerwatch.engine.books.documents import document_key
from ledgerwatch.engine.books.parties import party_key
from ledgerwatch.engine.payments.entries import entries
from ledgerwatch.engine.payments.habits import OF_PARTY
from ledgerwatch.engine.payments.proposals import holds
from ledgerwatch.engine.payments.suspects import Scorers
from ledgerwatch_models.errors import InputError


def precheck(connection: Connection, lines: pl.DataFrame, are_invoices: bool) -> tuple[pl.DataFrame, Scorers]:
    """What `holds` says of the lines of a run, and the scorers that said it. Undated lines are due next."""
    overruled, scorers = parties.overruled(connection), payment_reviews.scorers(connection)
    if (last := line_store.last_day(connection)) is None:
        raise InputError("the database holds no lines to check against. Run `ledgerwatch watch` first")
    day = pl.col("day").fill_null(last + 1)
    run = entries(lines.with_columns(day=day, known=day), overruled)
    concerned = _Concerned(run, overruled)
    stored = entries(line_store.picked(connection, concerned), overruled)
    if not concerned.named:
        raise InputError("no stored line names a counterparty, so there is nothing to check against")
    return holds(run, stored, chart.read(connection).of(), scorers, are_invoices), scorers


class _Concerned:
    """Picks the journals that bear on a run, from the latest days back.

    Those with one of its amounts or invoice numbers count at any age. Habits are read from the ledger's
    latest lines, and from each party's.
    """

    def __init__(self, run: pl.DataFrame, overruled: Mapping[str, str]) -> None:
        self._overruled, self._sizes = overruled, run["size"].unique().implode()
        self._documents = run.filter(pl.col("document") != "").select("party", "document").unique()
        self._wanted = run.select("party", wanted=pl.lit(OF_PARTY, pl.Int64)).unique()
        self._names = pl.DataFrame(schema={"counterparty": pl.String, "party": pl.String})
        self._is_latest, self.named = True, False

    def __call__(self, lines: pl.DataFrame) -> pl.Series:
        lines = lines.with_row_index("row").with_columns(
            entry=pl.when(pl.col("journal") != "").then(pl.struct("day", "journal").hash()).otherwise("row")
        )
        own = lines.join(self._parties(lines["counterparty"]), on="counterparty").sort("row")
        equal = lines.filter(pl.col("size").is_in(self._sizes))
        chosen = pl.concat([part["entry"] for part in (equal, self._latest(own), self._same_document(own))])
        everything, self._is_latest = self._is_latest, False
        return lines["entry"].is_in(chosen.implode()) | everything

    def _parties(self, names: pl.Series) -> pl.DataFrame:
        """The spellings of the run's parties."""
        distinct = names.unique()
        if len(fresh := distinct.filter(~distinct.is_in(self._names["counterparty"].implode()))):
            self._names.extend(fresh.to_frame().with_columns(party=party_key(fresh, self._overruled)))
            self.named |= bool((fresh != "").any())
        return self._names.join(self._wanted, on="party")

    def _latest(self, own: pl.DataFrame) -> pl.DataFrame:
        found = own.filter(pl.col("wanted") > 0).unique("entry").sort("day", descending=True)
        found = found.filter(pl.int_range(pl.len()).over("party") < pl.col("wanted"))
        counted = self._wanted.join(found.group_by("party").len(), on="party", how="left")
        self._wanted = counted.select("party", pl.col("wanted") - pl.col("len").fill_null(0))
        return found

    def _same_document(self, own: pl.DataFrame) -> pl.DataFrame:
        numbered = own.with_columns(document=document_key(pl.col("reference")))
        return numbered.join(self._documents, on=["party", "document"], how="semi")
