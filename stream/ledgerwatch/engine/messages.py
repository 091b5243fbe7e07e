"""What the stages tell each other. These are stored on topics, so a change here needs a new format."""

import msgspec
import numpy as np

from ledgerwatch.engine.lines import NO_TIME, Lines, Rows
from ledgerwatch.engine.published import AlertEvent

SERIES_PER_RECORD = 2000
"""With the longest names allowed, this many still fit one record."""


class Record(msgspec.Struct, frozen=True, tag=True):
    pass


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    """How far one source partition has been routed. Times are instants."""

    source: str
    partition: int
    partitions: dict[str, int]
    """How many partitions each source has."""
    wall: int
    reached: int = NO_TIME
    newest: int = NO_TIME
    """Like `reached`, but with snapshot rows, which come in no order."""
    backlog: bool = False
    """Messages that were there at the first start are still unread."""
    idle: bool = False
    snapshot_seen: int = NO_TIME
    snapshot_over: int = NO_TIME


# To a judge, through its inbox.


class Routed(Record, frozen=True):
    topic: str
    lines: Lines
    progress: Progress


class Roster(Record, frozen=True):
    """The series known from before the live days. Nothing is scored until the last part has come."""

    names: list[str]
    firsts: list[int]
    """The first day of each."""
    live_from: int
    warm_up: int
    """How old a series is on the first day that it is scored."""
    last: bool
    seeded: bool = False
    """The forecaster was given a history file."""


class Note(msgspec.Struct, frozen=True):
    """What a person should know of a forecast day."""

    events: tuple[str, ...] = ()
    when: str = ""
    """Such as `four days after Black Friday`."""
    analogues: tuple[str, ...] | None = None
    owner: str | None = None


class Forecasts(Record, frozen=True):
    """All that is needed to judge some series from `start` to the end of that month."""

    names: list[str]
    start: int
    bands: Rows
    """(series, days) of `detector.BAND`. NaN leaves a day unscored for good."""
    thresholds: Rows
    """(series,) of `detector.THRESHOLDS`."""
    delays: list[tuple[int, int]]
    """How many days after a day closes its lines have usually been posted: on most days, and at month-end."""
    editions: list[int]
    """Changes with the calendar and thresholds of a series. A new edition replaces unscored days."""
    notes: list[Note]
    noted: Rows
    """(series, days) of indexes into `notes`."""


ToJudge = Routed | Roster | Forecasts

# From a judge to the forecaster.

CLOSED = np.dtype([("amount", "<f8"), ("active", "?"), ("late", "u1"), ("reach", "u1")])


class Closed(Record, frozen=True):
    """Closed totals of one day. A later record of the same series and day replaces an earlier one."""

    names: list[str]
    day: int
    totals: Rows
    """Of dtype CLOSED. `reach` is the detector's under default thresholds."""


class ClosedThrough(Record, frozen=True):
    day: int


class Started(Record, frozen=True):
    live_from: int
    seeded: bool


class Wanted(Record, frozen=True):
    """These series have been scored up to `day`, for which they have no forecast."""

    names: list[str]
    day: int


class Received(Record, frozen=True):
    names: list[str]
    start: int
    editions: list[int]


ToForecaster = Closed | ClosedThrough | Started | Wanted | Received

# From a judge to the group stage.


class Raised(Record, frozen=True):
    day: int
    """The day at whose close it was raised."""
    event: AlertEvent


class Summary(Record, frozen=True):
    """This judge will raise nothing more at the close of `day`."""

    partition: int
    day: int
    lines: int
    watched: int


ToGroup = Raised | Summary
