"""What the detector keeps of each series, and of each of its days."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.days import NEVER, month_start
from ledgerwatch.engine.detect.totals.band import BAND, THRESHOLDS, VERDICT
from ledgerwatch.engine.detect.totals.cusum import EVIDENCE, MAX_IDLE_DAYS, MAX_REACH
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.messages import Note
from ledgerwatch.engine.state import State

LOOK_BACK = MAX_REACH + MAX_IDLE_DAYS + 1
"""How many days before a scored day are read."""


class Status(IntEnum):
    """In the order of `stored.STATUSES`."""

    UNSCORED = 0
    WARMING_UP = 1
    SCORED = 2


DAY = np.dtype(
    [
        ("band", BAND),
        ("thresholds", THRESHOLDS),
        ("note", "<u8"),
        ("version", "<u8"),
        ("fallback", "?"),
        ("status", "u1"),
        ("evidence", EVIDENCE),
        ("verdict", VERDICT),
        ("flagged", "i1"),  # a direction; a later day's verdict may reach back and set it
        ("default_evidence", EVIDENCE),
        ("default_reach", "u1"),
        ("revision", "<u4"),
    ]
)
SERIES = np.dtype(
    [
        ("first", "<i4"),  # its first day with a total
        ("retires", "<i4"),  # its last, unless another line comes
        ("scored_from", "<i4"),  # the first day to score
        ("cursor", "<i4"),  # the next day to score, or to pass as warming up
        ("covered", "<i4"),  # the last day with a forecast
        ("wanted", "<i4"),  # the day for which a forecast was last asked
        ("deadline", "<i8"),  # the uptime from which a fallback stands in for that forecast
        ("version", "<u8"),
        ("fallback", "?"),
        ("delays", "u1", 2),  # as in `Forecasts`
        ("closing_from", "<i4"),  # the first day of the forecast's month that takes the second delay
        ("scored_at", "<i4"),  # the day at whose close it was last scored
        ("alerted", "<i4"),  # the last day on which its runs changed, or 0 once they are forgotten
        ("open", "?"),
    ]
)
NEW_SERIES = np.zeros(1, SERIES)
NEW_SERIES["first"] = NEW_SERIES["scored_from"] = NEW_SERIES["cursor"] = NEVER


def in_use(series: Rows) -> NDArray[np.bool_]:
    """Which series have a next day to score."""
    return np.asarray(series["cursor"] <= series["retires"])


def lacks_forecast(series: Rows) -> NDArray[np.bool_]:
    cursor = series["cursor"]
    return np.asarray(in_use(series) & (series["scored_from"] <= cursor) & (series["covered"] < cursor))


def due_at(series: Rows) -> NDArray[np.int32]:
    """The day at whose close each series' next day may be scored, allowing for its usual delay."""
    closing = series["cursor"] >= series["closing_from"]
    delay = np.where(closing, series["delays"][:, 1], series["delays"][:, 0])
    return np.asarray(series["cursor"] + delay * (series["cursor"] <= series["covered"]))


class Notes:
    """Many days share a note, so a day holds only its hash."""

    def __init__(self, state: State) -> None:
        self._table = state.table("note", Note)

    def add(self, day: int, note: Note) -> int:
        key = xxh3_64_intdigest(repr(note).encode())
        self._table[month_start(day), key] = note
        return key

    def get(self, day: int, key: int) -> Note:
        return self._table.get((month_start(day), key), Note)

    def forget_before(self, day: int) -> None:
        self._table.delete_before(month_start(day))
