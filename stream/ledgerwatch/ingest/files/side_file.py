"""What the files that go with a history have in common: few rows, many of whose cells may be blank."""

import logging
import math
from collections.abc import Iterator
from datetime import date

from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import Rejected, series_of
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import series_names
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.report_rows import records
from ledgerwatch.ingest.files.table import Batch, Table, Tabular
from ledgerwatch.wording import listed
from ledgerwatch_models.history import Series

log = logging.getLogger(__name__)


class SideFile(Table):
    def __init__(self, source: Tabular, layout: Layout, options: FileOptions) -> None:
        super().__init__(source, layout, options)
        self._dates, self.numbers = Dates(self, ["date", "start", "end"]), Amounts(self)
        # A misspelt optional column would otherwise go unnoticed.
        if layout.kind in ("events", "accounts") and self.unused():
            log.warning("Columns of %s that were not used: %s.", self.name, listed(self.unused().values()))

    def records(self, dated: str) -> Iterator[Batch]:
        aside: list[Rejected] = []
        yield from records(self.blocks(), self.layout.needs[0][0], dated, aside)
        for row in aside:
            log.warning("Left out %s, row %s: %s.", row.file, row.row, row.reason)

    def series(self, batch: Batch) -> list[Series]:
        names, numbers = series_names(batch)
        return list(map([series_of(name) for name in names].__getitem__, numbers.tolist()))

    def dates(self, batch: Batch, field: str) -> list[date]:
        read = [to_date(day) for day in self._dates.read(batch, field)[0].tolist()]
        batch.refuse(
            [not 1950 <= day.year < 2200 for day in read], field, "is outside the years 1950 to 2199"
        )
        return read

    def optional_numbers(self, batch: Batch, field: str) -> list[float | None]:
        values = self.numbers.floats(batch, field, blank="nan")
        batch.refuse(values < 0, field, "is negative")
        return [None if math.isnan(value) else value for value in values.tolist()]
