"""What the stages tell each other. These are stored on topics, so a change here needs a new format."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl

from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.lines import NO_TIME, Lines, Rows
from ledgerwatch.engine.packing import MAX_RECORD_BYTES, pack
from ledgerwatch.engine.published import Alert, Change

SERIES_PER_MESSAGE = 1000
"""With the longest names allowed, this many still fit one message."""
_MAX_LINES = 16_000


class Record(msgspec.Struct, frozen=True, tag=True):
    pass


M = TypeVar("M", bound=Record)


def in_parts(count: int, message: Callable[[slice], M]) -> Iterator[tuple[M, bytes]]:
    """Messages of `count` lines in all, each packed and small enough for a broker."""
    pending = [slice(0, count)]
    while pending:
        part = pending.pop()
        if part.stop - part.start <= _MAX_LINES:
            made = message(part)
            if len(packed := pack(made, passing=True)) <= MAX_RECORD_BYTES:
                yield made, packed
                continue
        middle = (part.start + part.stop) // 2
        pending += [slice(middle, part.stop), slice(part.start, middle)]


# From a router to an aggregator.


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
    batch_wait: int = 0
    newest_day: int = 0
    """These two are as in `Rhythm`."""


class Routed(Record, frozen=True):
    topic: str
    lines: Lines
    progress: Progress


# From the forecaster to a detector.


class Start(msgspec.Struct, frozen=True):
    """How a service began. The first forecaster decides it, and it never changes."""

    live_from: int
    """The first day to score."""
    handover: int = 0
    """The first day for which the feed, and not the history file, speaks of the file's accounts."""
    seeded: bool = False
    """There was a history file."""
    sample: list[tuple[str, int, float]] = []
    """A few of its totals, as series, day and amount, by which to know it again."""


RECENT_DAYS = 56


class InitialSeries(Record, frozen=True):
    """The series known from before the live days. Nothing is scored until the last part has come."""

    names: list[str]
    firsts: list[int]
    lasts: list[int]
    """The first and last day on which each had a line."""
    recent: Rows
    """(series, RECENT_DAYS): the totals before the first live day, for a fallback forecast."""
    start: Start
    warm_up: int
    """How old a series is on the first day that it is scored."""
    last: bool


class Heirs(Record, frozen=True):
    """Series that go on from an earlier code's history, and so need no warming up of their own."""

    names: list[str]
    scored_from: list[int]


class Note(msgspec.Struct, frozen=True):
    """What a person should know of a forecast day."""

    events: tuple[str, ...] = ()
    when: str = ""
    """Such as `four days after Black Friday`."""
    analogues: tuple[str, ...] | None = None
    owner: str | None = None


FALLBACK_VERSION = 0


class Forecasts(Record, frozen=True):
    """All that is needed to score some series from `start` until their forecasts are renewed."""

    names: list[str]
    start: int
    bands: Rows
    """(series, days) of `band.BAND`. NaN leaves a day unscored for good."""
    thresholds: Rows
    """(series,) of `band.THRESHOLDS`."""
    delays: list[tuple[int, int]]
    """How many days after a day closes its lines have usually been booked: on most days, and at month-end."""
    versions: list[int]
    """Changes with the calendar and thresholds of a series. A new version replaces unscored days."""
    notes: list[Note]
    noted: Rows
    """(series, days) of indexes into `notes`."""
    fallback: bool = False
    """The model failed or was overdue, and these are plain forecasts."""

    def take(self, positions: Rows) -> "Forecasts":
        lists = {name: getattr(self, name) for name in ("names", "delays", "versions")}
        arrays = {name: getattr(self, name)[positions] for name in ("bands", "thresholds", "noted")}
        chosen = {name: [values[at] for at in positions.tolist()] for name, values in lists.items()}
        return msgspec.structs.replace(self, **chosen, **arrays)


# From the forecaster to the alert stage and the database, by way of the first inbox partition.


class HistoryLines(Record, frozen=True):
    """A part of the history file. Parts count only in order. Part 0 has no lines."""

    part: int
    handover: int
    lines: Lines
    late: Rows


class PlanPart(Record, frozen=True):
    """A plan is sent in parts, since it may describe a million accounts."""

    version: int
    part: int
    parts: int
    data: bytes


ToPartition = Routed | InitialSeries | Heirs | Forecasts | HistoryLines | PlanPart

# From a detector to the forecaster.

CLOSED = np.dtype([("amount", "<f8"), ("active", "?"), ("late", "u1"), ("run_length", "u1")])


class Closed(Record, frozen=True):
    """Closed totals of one day. A later one of the same series and day replaces an earlier one.

    A series that it leaves out had no lines and no flag.
    """

    names: list[str]
    day: int
    totals: Rows
    """Of dtype CLOSED. `run_length` counts the days up to this one that default thresholds flag."""


class ClosedThrough(Record, frozen=True):
    day: int


class Started(Record, frozen=True):
    start: Start


class Wanted(Record, frozen=True):
    """These series have been scored up to `day`, for which they have no forecast."""

    names: list[str]
    day: int


class Received(Record, frozen=True):
    names: list[str]
    start: int
    versions: list[int]


class StoodIn(Record, frozen=True):
    """These series have a fallback from `day` until the next renewal, and still want the model's forecast."""

    names: list[str]
    day: int


class Rejudged(Record, frozen=True):
    """The model's forecast from `start` has taken the place of these series' fallback."""

    names: list[str]
    start: int


FromDetector = Closed | ClosedThrough | Started | Wanted | Received | StoodIn | Rejudged

# From a detector to the alert stage.


class RunNews(Record, frozen=True, tag="Finding"):
    """Of a run of flagged days, or of uncounted lines, as the alert that it would make alone."""

    day: int
    """The day at whose close it was found."""
    change: Change
    alert: Alert


class Tick(Record, frozen=True):
    """This partition has counted the lines of every quarter-hour before `quarter`."""

    partition: int
    quarter: int
    wall: int
    """0 in a replay of files."""


class Summary(Record, frozen=True):
    """This partition will find nothing more at the close of `day`."""

    partition: int
    day: int
    lines: dict[str, int]
    watched: dict[str, int]
    """How many of the day's lines, and of the series that are scored, each entity has here."""


# From an alert stage to the settle stages.


class Shared(Record, frozen=True):
    """An entity's lines with others of its group, as known at the close of `day`. Many come in parts."""

    entity: str
    day: int
    lines: pl.DataFrame
    size: Size


class Purchases(Shared, frozen=True):
    """Its `lines` are the entries of sizeable invoices, which another entity may have booked too.

    Every settle stage gets one, if only for the `size`.
    """


class Reported(Record, frozen=True):
    """Every entity of this partition has raised its alerts of `day`."""

    partition: int
    day: int
