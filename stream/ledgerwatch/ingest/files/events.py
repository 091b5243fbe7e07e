"""Reads the calendar of events."""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.cells import keyword
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import mention_remarks, optional_numbers, plain_dates, records
from ledgerwatch.ingest.files.table import Batch, Table, Tabular
from ledgerwatch.ingest.names import account_name, tidy
from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event

MAX_EVENT_DAYS = 3_660
_STEERING = ("strength", "delay", "duration")
EVENTS = Layout("events", (("name",), ("start",)), ("end", "kind", "accounts", "like", *_STEERING))
_KINDS = {
    **dict.fromkeys(("period end", "period_end"), PERIOD_END),
    **dict.fromkeys(("bank holiday", "public holiday", "federal holiday"), HOLIDAY),
}


def read_events(source: Tabular, options: FileOptions) -> Calendar:
    table = Table(source, EVENTS, options)
    mention_remarks(table)
    dates, numbers = Dates(table, ["start", "end"]), Amounts(table, _STEERING)
    batches = records(table, "start")
    return Calendar(tuple(event for batch in batches for event in _events(batch, dates, numbers)))


def _events(batch: Batch, dates: Dates, numbers: Amounts) -> Iterator[Event]:
    batch = batch.holding("end", pc.if_else(batch.blank("end"), batch["start"], batch["end"]))
    starts, ends = (plain_dates(dates, batch, field) for field in ("start", "end"))
    names, kinds = batch.each("name", account_name), batch.each("kind", keyword)
    globs, likes = batch.each("accounts", _globs), batch.each("like", tidy)
    strengths = optional_numbers(numbers, batch, "strength")
    delays, durations = (_whole_days(numbers, batch, field) for field in ("delay", "duration"))
    for at, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if end < start:
            raise batch.error(at, "end", f"is before the start, {start}")
        if (end - start).days > MAX_EVENT_DAYS:
            raise batch.error(at, "end", f"is more than {MAX_EVENT_DAYS:,} days after the start")
        yield Event(
            name=names[at],
            start=start,
            end=end,
            kind=_KINDS.get(kinds[at], kinds[at]),
            accounts=globs[at],
            like=likes[at],
            strength=strengths[at],
            delay=delays[at] or 0,
            duration=durations[at],
        )


def _globs(text: str) -> tuple[str, ...]:
    if keyword(text) in ("all", "all accounts"):
        return ()
    return tuple(re.findall(r"(?:\[.+?\]|[^ ,;])+", tidy(text)))


def _whole_days(numbers: Amounts, batch: Batch, field: str) -> list[int | None]:
    counts = optional_numbers(numbers, batch, field)
    for at, days in enumerate(counts):
        if days and (days % 1 or days > MAX_EVENT_DAYS):
            raise batch.error(at, field, f"is not a whole number of days up to {MAX_EVENT_DAYS:,}")
    return [None if days is None else int(days) for days in counts]
