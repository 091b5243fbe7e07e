"""Reads a history: as lines for the engine, or as messages for the source topic."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.engine.lines import Lines, Rejected, series_of
from ledgerwatch.ingest.files.grids import BLOCK_ROWS
from ledgerwatch.ingest.files.history_rows import HistoryRows
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.table import TOTALS, Tabular
from ledgerwatch.wording import counted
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
        return "\n".join([f"{text}.{left_out(self.rejected)}", *self.remarks])


def left_out(rejected: list[Rejected]) -> str:
    examples = {row.code: row for row in reversed(rejected)}
    return "".join(
        f"\nLeft out {counted(number, 'row')}, {'at' if number == 1 else 'first at'} row "
        f"{examples[code].row}: {examples[code].reason}."
        for code, number in Counter(row.code for row in rejected).items()
    )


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
    return _settled(rows, chunks)


def _settled(rows: HistoryRows, chunks: list[Lines]) -> HistoryFile:
    """Leaves out what only the whole file can show to be surplus."""
    name, rejected = rows.table.name, rows.rejected
    if not chunks:
        raise InputError(f"{name}: no transactions under the header.{left_out(rejected)}")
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
    return HistoryFile(name, chunks, sorted(rejected, key=lambda row: row.row or 0), rows.table.remarks)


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


@dataclass(frozen=True)
class Transactions:
    """Iterates over (account, message), in the order of booking. Messages have the default source's shape."""

    file: HistoryFile
    _days: Days
    _places: NDArray[np.int64]
    _ids: pa.Array
    _instants: NDArray[np.int64]
    _posted: bool

    def __len__(self) -> int:
        return sum(map(len, self.file.chunks))

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        chunks = self.file.chunks
        series = [series_of(name) for chunk in chunks for name in chunk.names]
        offsets = np.cumsum([0, *(len(chunk.names) for chunk in chunks)])
        lines = np.concatenate([chunk.rows for chunk in chunks])
        lines["series"] += np.repeat(offsets[:-1], [len(chunk) for chunk in chunks])
        order = np.argsort(lines["time"], kind="stable")
        for first in range(0, len(order), BLOCK_ROWS):
            rows = lines[order[first : first + BLOCK_ROWS]]
            at = self._places.searchsorted(rows["place"])
            instants = self._instants[at]
            bare = instants == self._days.starts(rows["day"])
            stamps = np.where(bare, rows["day"].astype("datetime64[D]").astype(str), _stamps(instants))
            columns = (self._ids.take(at).to_pylist(), stamps.tolist(), _stamps(rows["time"]).tolist())
            amounts = money.to_ints(rows["amount"])
            for index, amount, id_, stamp, booked in zip(
                rows["series"].tolist(), amounts, *columns, strict=True
            ):
                account, currency = series[index]
                fields = {"id": id_, "account": account, "timestamp": stamp, "amount": money.text(amount)}
                fields |= {"currency": currency, "posted_at": booked if self._posted else ""}
                yield account, msgspec.json.encode({key: value for key, value in fields.items() if value})


def _stamps(instants: NDArray[np.int64]) -> NDArray[np.str_]:
    return np.datetime_as_string(instants.astype("datetime64[ms]"), timezone="UTC")


def read_transactions(
    source: Tabular, options: FileOptions, days: Days, today: date | None = None
) -> Transactions:
    rows = HistoryRows(source, options, days, today)
    reads = [(read.lines, read.batch["id"].cast(pa.large_string()), read.instants) for read in rows]
    file = _settled(rows, [lines for lines, _, _ in reads])
    chunks, ids, instants = zip(*reads, strict=True)
    places = np.concatenate([chunk.rows["place"] for chunk in chunks])
    return Transactions(
        file, days, places, pa.concat_arrays(ids), np.concatenate(instants), "posted_at" in rows.table
    )
