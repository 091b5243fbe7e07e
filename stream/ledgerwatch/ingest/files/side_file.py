"""What the files that go with a history have in common: few rows, many of whose cells may be blank."""

import logging
import math
from collections.abc import Iterator
from datetime import date

import numpy as np

from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import Rejected
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.table import Batch, Table

log = logging.getLogger(__name__)

_YEARS = range(1950, 2200)


def mention_remarks(table: Table) -> None:
    """A misspelt optional column would otherwise go unnoticed."""
    for remark in table.remarks:
        log.warning("%s", remark)


def records(table: Table, dated: str) -> Iterator[Batch]:
    aside: list[Rejected] = []
    yield from table.records(dated, aside)
    for row in aside:
        log.warning("Left out %s, row %s: %s.", row.file, row.row, row.reason)


def plain_dates(dates: Dates, batch: Batch, field: str) -> list[date]:
    read = [to_date(day) for day in dates.read(batch, field)[0].tolist()]
    for at, day in enumerate(read):
        if day.year not in _YEARS:
            raise batch.error(at, field, f"is outside the years {_YEARS[0]} to {_YEARS[-1]}")
    return read


def optional_numbers(numbers: Amounts, batch: Batch, field: str) -> list[float | None]:
    values = numbers.floats(batch, field, blank="nan")
    if (values < 0).any():
        raise batch.error(int(np.argmax(values < 0)), field, "is negative")
    return [None if math.isnan(value) else value for value in values.tolist()]
