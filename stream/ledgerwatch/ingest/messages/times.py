"""Reads times as feeds write them. Plain ones are cast as a column; `read_time` reads or refuses the rest.

A time is a kind and a count of milliseconds since 1970, on the clock that the kind names.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa

from ledgerwatch.engine.days import DAY_MS, to_day
from ledgerwatch.ingest.messages.faults import Ints
from ledgerwatch.ingest.messages.table import Table, empty, matching, some


class Kind(IntEnum):
    MISSING = 0
    INSTANT = 1
    LOCAL = 2
    DATE = 3
    EPOCH = 4
    UTC = 5
    """An instant that ends in `Z`."""


_DATE = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
_CLOCK = _DATE + r"[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?"
_PLAIN = (
    (Kind.UTC, _CLOCK + "Z$", pa.timestamp("us", "UTC")),
    (Kind.INSTANT, _CLOCK + r"[+-][01][0-9]:[0-5][0-9]$", pa.timestamp("us", "UTC")),
    (Kind.EPOCH, r"^[1-9][0-9]{8,17}$", pa.int64()),
    (Kind.DATE, _DATE + "$", pa.timestamp("us")),
    (Kind.LOCAL, _CLOCK + "$", pa.timestamp("us")),
)
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?([eE]\+?[0-9]{1,2})?")
_ISO = re.compile(
    r"([0-9]{4}-?[0-9]{2}-?[0-9]{2})(?:[T ]([0-9][0-9:.,]*) ?(Z|UTC|[+-][0-9:]+)?(\[[^]]+\])?)?"
)
_DATE_WITH_OFFSET = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:Z|[+-][0-9]{2}:[0-9]{2})")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_EPOCH_DAY = 100_000
# Since 1980, no count of one unit could be taken for a count of another.
_UNIT_STARTS = (10**11, 10**14, 10**17)
_FAR = 10**15


def times(table: Table, path: str) -> tuple[Ints, Ints]:
    """Each line's kind and milliseconds."""
    kinds, values = np.zeros((2, len(table)), np.int64)
    texts = table.texts(path)
    left = ~empty(texts)
    for kind, pattern, arrow_type in _PLAIN:
        if left.any() and (plain := matching(texts, pattern)).any():
            with suppress(pa.ArrowInvalid):  # Such as 30 February.
                counts = some(texts, plain).cast(arrow_type).view(pa.int64()).to_numpy()
                unit = np.searchsorted(_UNIT_STARTS, counts, side="right") if kind == Kind.EPOCH else 2
                values[plain] = np.where(unit == 0, counts * 1000, counts // 1000 ** np.maximum(unit - 1, 0))
                kinds[plain] = kind
                left &= ~plain
    for row in np.flatnonzero(left).tolist():
        try:
            kinds[row], values[row] = read_time(table.columns[path][row])
        except ValueError:
            table.reject_row(row, "date", path, "is neither an ISO 8601 date or time nor an epoch count")
    return kinds, values


def read_time(value: Any) -> tuple[Kind, int]:
    text = str(value).strip().upper() if type(value) in (str, int) else "?"
    if not text:
        return Kind.MISSING, 0
    if dated := _DATE_WITH_OFFSET.fullmatch(text):
        text = dated[1]
    if iso := _ISO.fullmatch(text):
        day, clock, offset, zone = iso.groups()
        if clock is None:
            return Kind.DATE, to_day(date.fromisoformat(day)) * DAY_MS
        if zone and not offset:
            raise ValueError(text)
        moment = datetime.fromisoformat(f"{day}T{clock}{(offset or 'Z').replace('UTC', 'Z')}")
        kind = Kind.LOCAL if not offset else Kind.UTC if text.endswith("Z") else Kind.INSTANT
        return kind, (moment - _EPOCH) // timedelta(milliseconds=1)
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    count = max(Decimal(text), Decimal(0))
    if count < _MAX_EPOCH_DAY:
        return Kind.DATE, int(count) * DAY_MS
    unit = sum(count >= start for start in _UNIT_STARTS)
    return Kind.EPOCH, min(int(count.scaleb(3 - 3 * unit)), _FAR)
