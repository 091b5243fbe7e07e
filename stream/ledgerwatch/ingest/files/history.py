"""Reads a history as lines for the engine."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.engine.lines import Lines, Rejected, series_of
from ledgerwatch.ingest.files.history_rows import HistoryRows
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.table import TOTALS, Tabular
from ledgerwatch.wording import counted, listed
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Series


@dataclass(frozen=True)
class HistoryFile:
    name: str
    chunks: list[Lines]
    """In the file's order, without repeats. None is empty."""
    rejected: list[Rejected]
    remarks: list[str]

    @cached_property
    def first(self) -> date:
        return to_date(min(int(chunk.rows["day"].min()) for chunk in self.chunks))

    @cached_property
    def last(self) -> date:
        return to_date(max(int(chunk.rows["day"].max()) for chunk in self.chunks))

    @cached_property
    def series(self) -> list[Series]:
        return sorted(map(series_of, set().union(*(chunk.names for chunk in self.chunks))))

    @property
    def summary(self) -> str:
        rows, accounts = sum(map(len, self.chunks)), len({one.account for one in self.series})
        text = f"Read {counted(rows, 'row')} of {counted(accounts, 'account')}"
        if currencies := sorted({one.currency for one in self.series} - {""}):
            text += f" in {', '.join(currencies) if len(currencies) < 6 else f'{len(currencies)} currencies'}"
        text += f", {self.first} to {self.last}, from {self.name}"
        return "\n".join([f"{text}.", *left_out(self.rejected), *self._doubts(), *self.remarks])

    def _doubts(self) -> Iterator[str]:
        """What was read by the rules, but may not be what the user meant."""
        if any(row.code == "duplicate" for row in self.rejected):
            yield "If equal rows that share an id are separate lines, pass --column id= to count them all."
        if (bare := [one.account for one in self.series if not one.currency]) and len(bare) < len(
            self.series
        ):
            yield f"Rows with no currency are a series of their own, as in {listed(bare[:3])}."
        if totals := {one.account for one in self.series if one.account.casefold() in TOTALS}:
            yield f"Took {listed(sorted(totals))} for an account, since it has dated rows throughout."
        spellings = defaultdict(set)
        for one in self.series:
            spellings[one.account.casefold()].add(one.account)
        if alike := next((names for names in spellings.values() if len(names) > 1), None):
            yield f"Accounts that differ only in case are kept apart, such as {listed(sorted(alike))}."


def left_out(rejected: list[Rejected]) -> list[str]:
    """A sentence for each kind of reason."""
    examples = {row.code: row for row in reversed(rejected)}
    return [
        f"Left out {counted(number, 'row')}, {'at' if number == 1 else 'first at'} row "
        f"{examples[code].row}: {examples[code].reason}."
        for code, number in Counter(row.code for row in rejected).items()
    ]


def read_history(
    source: Tabular,
    options: FileOptions,
    days: Days,
    today: date | None = None,
    on_rows: Callable[[int], object] = lambda rows: None,
) -> HistoryFile:
    """Raises InputError at the first value that cannot be read. `on_rows` hears of each batch."""
    rows = HistoryRows(source, options, days, today)
    chunks = []
    for read in rows:
        chunks.append(read.lines)
        on_rows(len(read.lines))
    return settled(rows, chunks)


def settled(rows: HistoryRows, chunks: list[Lines]) -> HistoryFile:
    """Leaves out what only the whole file can show to be surplus."""
    name, rejected = rows.table.name, rows.rejected
    if not chunks:
        raise InputError(" ".join([f"{name}: no transactions under the header.", *left_out(rejected)]))
    for index, repeats in enumerate(_repeats(chunks)):
        if repeats:
            keep = np.ones(len(chunks[index]), dtype=bool)
            for at, original in repeats:
                rejected.append(_rejected(name, chunks[index], at, "duplicate", f"repeats row {original}"))
                keep[at] = False
            chunks[index] = chunks[index].take(keep)
    chunks = [chunk for chunk in chunks if len(chunk)]

    # A dated total passes for an account, but one that appears only on the last row.
    last, series = chunks[-1], chunks[-1].rows["series"]
    total = last.names[series[-1]]
    alone = (series == series[-1]).sum() == 1 and not any(total in chunk.names for chunk in chunks[:-1])
    if series_of(total).account.casefold() in TOTALS and alone and sum(map(len, chunks)) > 1:
        rejected.append(_rejected(name, last, len(last) - 1, "total_row", "a total of other rows"))
        chunks[-1:] = [last.take(slice(-1))] if len(last) > 1 else []
    return HistoryFile(name, chunks, sorted(rejected, key=lambda row: row.row or 0), rows.remarks)


def _repeats(chunks: list[Lines]) -> Iterator[list[tuple[int, int]]]:
    """For each chunk: the positions of its repeats, with the rows that they repeat."""

    def keys(chunk: Lines) -> NDArray[np.uint64]:
        prints = chunk.rows["fingerprint"]
        return np.where(prints == 0, prints, prints + chunk.rows["day"].astype(np.uint64))

    ordered = np.concatenate([keys(chunk) for chunk in chunks])
    ordered.sort()
    shared = np.unique(ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)])
    del ordered
    originals: dict[int, int] = {}
    for chunk in chunks if len(shared) else ():
        own, places = keys(chunk), chunk.rows["place"]
        suspects = np.flatnonzero(shared.take(shared.searchsorted(own), mode="clip") == own).tolist()
        firsts = [(at, originals.setdefault(int(own[at]), int(places[at]))) for at in suspects]
        yield [(at, original) for at, original in firsts if original != places[at]]


def _rejected(file: str, lines: Lines, at: int, code: str, reason: str) -> Rejected:
    row = lines.rows[at]
    cells = [row["id"].decode(errors="ignore"), *series_of(lines.names[row["series"]])]
    cells += [str(to_date(int(row["day"]))), money.text(money.to_ints(row["amount"])[0])]
    return Rejected(code, reason, file=file, row=int(row["place"]), content=", ".join(filter(None, cells)))
