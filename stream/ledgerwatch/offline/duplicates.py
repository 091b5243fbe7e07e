"""The list of likely duplicates, from exports or from the database."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from ledgerwatch.database import adjustments, line_store, open_database, payment_reviews
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.payments.entries import entries_of
from ledgerwatch.engine.payments.listing import WORTH_A_LOOK, ranking, shortlist
from ledgerwatch.engine.payments.suspects import shipped_scorers
from ledgerwatch.engine.scoring.scorer import Scorers
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.report import payments
from ledgerwatch.report.csv_text import write_csv
from ledgerwatch.settings import Settings
from ledgerwatch.wording import counted, sum_of
from ledgerwatch_models.errors import InputError


@dataclass(frozen=True)
class Duplicates:
    listed: pl.DataFrame
    scorers: Scorers
    lines: int

    @property
    def summary(self) -> str:
        standing = pl.col("corrected_day").is_null()
        likely = self.listed.filter(standing, pl.col("probability") >= WORTH_A_LOOK)
        sums = likely.group_by("currency").agg(pl.sum("size")).sort("currency").rows()
        worth = " and ".join(sum_of(size, currency) for currency, size in sums)
        text = f"Listed {counted(len(self.listed), 'item')} from {counted(self.lines, 'line')}."
        text += f" Uncorrected and at least {WORTH_A_LOOK:.0%} likely: {len(likely):,}"
        return f"{text}, worth {worth}." if worth else f"{text}."

    def save(self, path: Path) -> None:
        write_csv(payments.table(self.listed.iter_rows(named=True), self.scorers), path)


def find_duplicates(
    history: Sequence[Path], start: date | None, settings: Settings, say: Callable[[str], object]
) -> Duplicates:
    first, counts = to_day(start) if start else 0, list[int]()

    def counting(stretches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for lines in stretches:
            counts.append(int((lines["day"] >= first).sum()))
            yield lines

    if history:
        entries, scorers = entries_of(counting(_read(history, settings, say))), shipped_scorers()
    else:
        with open_database(settings, create=False) as database, database.reading() as connection:
            entries = entries_of(counting(line_store.scan(connection)), adjustments.parties(connection))
            scorers = payment_reviews.scorers(connection)
    if not sum(counts):
        raise InputError(f"there are no lines from {start} on" if counts else "the database holds no lines")
    if (entries["party"] == "").all():
        say("No line names a counterparty, so only equal amounts in the same accounts are compared.")
    listed = shortlist(ranking(entries, scorers, first=first), sum(counts))
    return Duplicates(listed, scorers, sum(counts))


def _read(
    history: Sequence[Path], settings: Settings, say: Callable[[str], object]
) -> Iterator[pl.DataFrame]:
    """Some whole days at a time, since a file may be in any order."""
    file = read_history(history, settings.files, settings.days)
    say(file.summary)
    days = [np.ascontiguousarray(chunk.rows["day"]) for chunk in file.chunks]
    ordered = np.sort(np.concatenate(days))
    for first, end in pairwise([*np.unique(ordered[:: line_store.LINES_AT_ONCE]), ordered[-1] + 1]):
        within = [(own >= first) & (own < end) for own in days]
        parts = [chunk.take(own) for chunk, own in zip(file.chunks, within, strict=True) if own.any()]
        yield frame.standing(frame.to_frame(Lines.concatenate(parts)))
