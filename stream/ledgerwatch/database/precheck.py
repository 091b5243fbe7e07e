"""Checks a payment run against the stored books, reading only the journals that bear on it."""

from collections.abc import Mapping

import polars as pl
from sqlalchemy import Connection

from ledgerwatch.database import adjustments, chart, line_store, payment_reviews
from ledgerwatch.engine.books.documents import document_key
from ledgerwatch.engine.books.parties import party_key
from ledgerwatch.engine.payments.entries import entries
from ledgerwatch.engine.payments.proposals import holds
from ledgerwatch.engine.scoring.scorer import Scorers
from ledgerwatch_models.errors import InputError

LATEST_LINES = 50_000
OF_PARTY, OF_AMOUNT = 40, 6
"""Journals."""


def precheck(connection: Connection, lines: pl.DataFrame, are_invoices: bool) -> tuple[pl.DataFrame, Scorers]:
    """What `holds` says of the lines of a run, and the scorers that said it. Undated lines are due next."""
    overruled, scorers = adjustments.parties(connection), payment_reviews.scorers(connection)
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

    Those with a row's party and amount, or its invoice number, count at any age. Habits are read from the
    ledger's latest lines, and from the latest journals of each party and of each amount.
    """

    def __init__(self, run: pl.DataFrame, overruled: Mapping[str, str]) -> None:
        self._run, self._overruled = run, overruled
        numbers = run["reference"].str.extract_all(r"[1-9]\d{2,}").list.max().drop_nulls()
        self._numbers = numbers.unique().to_list()
        self._quotas = {
            column: run.select(column, left=pl.lit(most, pl.Int64)).unique()
            for column, most in (("party", OF_PARTY), ("size", OF_AMOUNT))
        }
        self._names = pl.DataFrame(schema={"counterparty": pl.String, "party": pl.String})
        self._latest_left, self.named = LATEST_LINES, False

    def __call__(self, lines: pl.DataFrame) -> pl.Series:
        journal = pl.col("journal").hash() + pl.col("day").cast(pl.UInt64)
        lines = lines.with_columns(
            entry=pl.when(pl.col("journal") != "")
            .then(journal)
            .otherwise(pl.int_range(pl.len(), dtype=pl.UInt64))
        )
        self._learn(lines["counterparty"])
        equal = self._with_parties(lines.filter(pl.col("size").is_in(self._run["size"].implode())))
        own = self._with_parties(
            lines.filter(pl.col("counterparty").is_in(self._spellings(self._quotas["party"])))
        )
        has_number = pl.col("reference").str.contains_any(self._numbers) if self._numbers else False
        numbered = self._with_parties(lines.filter(has_number))
        numbered = numbered.with_columns(document=document_key(pl.col("reference")))
        parts = [
            equal.join(self._run, on=["party", "size"], how="semi"),
            *(numbered.join(self._run, on=[one, "document"], how="semi") for one in ("party", "size")),
            self._latest(own, "party"),
            self._latest(equal, "size"),
        ]
        chosen = lines["entry"].is_in(pl.concat([part["entry"] for part in parts]).implode())
        if self._latest_left > 0:
            chosen |= lines["day"] >= lines["day"].sort().tail(self._latest_left)[0]
            self._latest_left -= len(lines)
        return chosen

    def _learn(self, names: pl.Series) -> None:
        if len(fresh := names.filter(~names.is_in(self._names["counterparty"].implode())).unique()):
            self._names.extend(fresh.to_frame().with_columns(party=party_key(fresh, self._overruled)))
            self.named |= bool((fresh != "").any())

    def _spellings(self, wanted: pl.DataFrame) -> pl.Series:
        return self._names.join(wanted, on="party", how="semi")["counterparty"].implode()

    def _with_parties(self, lines: pl.DataFrame) -> pl.DataFrame:
        return lines.join(self._names, on="counterparty")

    def _latest(self, lines: pl.DataFrame, column: str) -> pl.DataFrame:
        """As many journals as each party or amount is still owed."""
        quota = self._quotas[column]
        found = lines.join(quota, on=column).unique([column, "entry"]).sort("day", "entry", descending=True)
        found = found.filter(pl.int_range(pl.len()).over(column) < pl.col("left"))
        quota = quota.join(found.group_by(column).len(), on=column, how="left")
        left = pl.col("left") - pl.col("len").fill_null(0)
        self._quotas[column] = quota.select(column, left).filter(pl.col("left") > 0)
        return found
