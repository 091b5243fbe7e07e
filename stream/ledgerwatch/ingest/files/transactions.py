"""A history as messages for the source topic."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import UNNAMED, Lines, series_of
from ledgerwatch.ingest.files.grids import BLOCK_ROWS
from ledgerwatch.ingest.files.history import Exports, read_history
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.overlap.hashes import id_hashes, numbered, repeated, row_hashes
from ledgerwatch.upgrade.entities import as_first_read


@dataclass(frozen=True)
class Transactions:
    """Iterates over (account, message), in the order of booking. Messages have the default source's shape."""

    file: HistoryFile
    _days: Days

    def __len__(self) -> int:
        return sum(map(len, self.file.chunks))

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        whole = Lines.concatenate(self.file.chunks)
        # A row with no id of its own is known by its content, so that sending it again changes no total.
        known_by = as_first_read(whole)
        contents, ids = row_hashes(known_by), id_hashes(whole)
        marks = numbered(contents) * (repeated(ids) | (ids == 0))
        order = np.argsort(whole.rows["time"], kind="stable")
        for chosen in np.split(order, range(BLOCK_ROWS, len(order), BLOCK_ROWS)):
            lines = whole.take(chosen)
            days, times = lines.rows["day"], lines.rows["time"]
            dates = days.astype("datetime64[D]").astype(str)
            stamps = np.datetime_as_string(times.astype("datetime64[ms]"), timezone="UTC")
            posted = np.asarray(lines.detail("posted_at")) != ""
            columns = {name: column.to_pylist() for name, column in lines.details.items()}
            named = zip(lines.detail("id").to_pylist(), marks[chosen].tolist(), strict=True)
            columns["id"] = [f"{own or UNNAMED}#{mark:016x}" if mark else own for own, mark in named]
            series = np.array([series_of(name) for name in lines.names], object)[lines.rows["series"]]
            columns["account"], columns["currency"], columns["entity"] = series.T.tolist()
            bare = posted | (times == self._days.starts(days))
            columns["timestamp"] = np.where(bare, dates, stamps).tolist()
            columns["posted_at"] = np.where(posted, stamps, "").tolist()
            columns["amount"] = money.texts(lines.rows["amount"])
            for values in zip(*columns.values(), strict=True):
                fields = {key: value for key, value in zip(columns, values, strict=True) if value}
                yield fields["account"], msgspec.json.encode(fields)


def read_transactions(source: Exports, options: FileOptions, days: Days) -> Transactions:
    # A line keeps only the start of its id, and one time.
    options = options.model_copy(update={"dimensions": (*options.dimensions, "id", "posted_at")})
    return Transactions(read_history(source, options, days, optional=("id", "posted_at")), days)
