"""A history as messages for the source topic."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import UNNAMED, series_of
from ledgerwatch.ingest.files.grids import BLOCK_ROWS
from ledgerwatch.ingest.files.history import HistoryFile, settled
from ledgerwatch.ingest.files.history_rows import HistoryRows
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.table import Tabular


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
        # A row with no id is known by its file and place, so that sending a file again changes no total.
        contents = b"".join(lines[field].tobytes() for field in ("series", "day", "amount", "time"))
        unnamed = f"{UNNAMED}{xxh3_64_hexdigest(contents, xxh3_64_intdigest(repr(series).encode()))}:"
        order = np.argsort(lines["time"], kind="stable")
        for first in range(0, len(order), BLOCK_ROWS):
            rows = lines[order[first : first + BLOCK_ROWS]]
            at = self._places.searchsorted(rows["place"])
            instants = self._instants[at]
            bare = instants == self._days.starts(rows["day"])
            stamps = np.where(bare, rows["day"].astype("datetime64[D]").astype(str), _stamps(instants))
            named = zip(self._ids.take(at).to_pylist(), rows["place"].tolist(), strict=True)
            ids = [id_ or f"{unnamed}{place}" for id_, place in named]
            columns = (ids, stamps.tolist(), _stamps(rows["time"]).tolist())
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
    file = settled(rows, [lines for lines, _, _ in reads])
    chunks, ids, instants = zip(*reads, strict=True)
    places = np.concatenate([chunk.rows["place"] for chunk in chunks])
    return Transactions(
        file, days, places, pa.concat_arrays(ids), np.concatenate(instants), "posted_at" in rows.table
    )
