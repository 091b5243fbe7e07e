"""Reads the calendar of events."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from ledgerwatch.ingest.files.cells import keyword
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import SideFile
from ledgerwatch.ingest.files.table import Batch, Tabular
from ledgerwatch.ingest.names import account_name, tidy
from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event

MAX_EVENT_DAYS = 3_660
EVENTS = Layout(
    "events", (("name",), ("start",)), ("end", "kind", "accounts", "like", "strength", "delay", "duration")
)
_KINDS = {
    **dict.fromkeys(("period end", "period_end"), PERIOD_END),
    **dict.fromkeys(("bank holiday", "public holiday", "federal holiday"), HOLIDAY),
}


def read_events(source: Tabular, options: FileOptions) -> Calendar:
    file = SideFile(source, EVENTS, options)
    return Calendar(tuple(event for batch in file.records("start") for event in _events(file, batch)))


def _events(file: SideFile, batch: Batch) -> Iterator[Event]:
    batch = batch.holding(end=pc.if_else(batch.blank("end"), batch["start"], batch["end"]))
    starts, ends = file.dates(batch, "start"), file.dates(batch, "end")
    lengths = np.array([(end - start).days for start, end in zip(starts, ends, strict=True)])
    batch.refuse(lengths < 0, "end", "is before the start")
    batch.refuse(lengths > MAX_EVENT_DAYS, "end", f"is more than {MAX_EVENT_DAYS:,} days after the start")
    names, kinds = batch.each("name", account_name), [_KINDS.get(k, k) for k in batch.each("kind", keyword)]
    globs, likes = batch.each("accounts", _globs), batch.each("like", tidy)
    delays = [days or 0 for days in _whole_days(file, batch, "delay")]
    steering = file.optional_numbers(batch, "strength"), delays, _whole_days(file, batch, "duration")
    return map(Event, names, starts, ends, kinds, globs, likes, *steering)


def _globs(text: str) -> tuple[str, ...]:
    if keyword(text) in ("all", "all accounts"):
        return ()
    return tuple(re.findall(r"(?:\[.+?\]|[^ ,;])+", tidy(text)))


def _whole_days(file: SideFile, batch: Batch, field: str) -> list[int | None]:
    counts = file.optional_numbers(batch, field)
    faulty = [bool(days and (days % 1 or days > MAX_EVENT_DAYS)) for days in counts]
    batch.refuse(faulty, field, f"is not a whole number of days up to {MAX_EVENT_DAYS:,}")
    return [None if days is None else int(days) for days in counts]
