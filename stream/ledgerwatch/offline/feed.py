"""Sends a file's lines to the local service as a live feed would: day by day, in the order of booking."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ledgerwatch.engine.aggregate.lateness import closed_when_booked
from ledgerwatch.engine.aggregate.rhythm import Rhythm
from ledgerwatch.engine.lines import LINE, NO_TIME, Lines
from ledgerwatch.engine.messages import Progress, Routed
from ledgerwatch.pipeline.local import LocalService
from ledgerwatch.pipeline.routing import packed_routed
from ledgerwatch.pipeline.topics import Topic


def feed(service: LocalService, chunks: Sequence[Lines], closes: range, rhythm: Rhythm) -> Iterator[int]:
    """Closes each of these days, and yields it once the lines booked before the next close are counted.

    Lines that were booked before the first close come just after it, and those booked after the last, last.
    """
    rules, bookings = service.rules, defaultdict(list)
    for chunk in chunks:
        closed = np.clip(closed_when_booked(chunk.rows, rules), closes[0], closes[-1])
        for day, positions in pd.Series(closed).groupby(closed).indices.items():
            bookings[day].append((chunk, np.asarray(positions)))

    def send(lines: Lines, time: int) -> None:
        progress = Progress(
            source="",
            partition=0,
            partitions={"": 1},
            wall=0,
            reached=time,
            newest=time,
            idle=not len(lines),
            batch_wait=rhythm.batch_wait,
            newest_day=rhythm.newest_day,
        )
        for packed in packed_routed(Routed("", lines, progress)):
            service.log[Topic.INBOX, 0].append(None, packed)

    for day in closes:
        time = rules.closing(day)
        send(Lines.none(), time)
        for chunk, positions in bookings.get(day, ()):
            lines = _always_counted(chunk.take(positions))
            rhythm.observe(lines.rows, rules.days, written=lambda place: NO_TIME)
            send(lines, time)
        send(Lines.none(), time)
        service.settle()
        for runner in service.runners:
            service.log[runner.source].take()
        yield day


def known_by(lines: Lines, instant: int, batch_wait: int) -> np.ndarray:
    """Which had been booked by then. That night's batch counts as there."""
    return np.asarray(lines.rows["time"] - batch_wait < instant)


def _always_counted(lines: Lines) -> Lines:
    """A file's repeats are already out, so its lines need nothing by which to tell them again."""
    rows = np.zeros(len(lines), LINE)
    for field in "series", "day", "amount", "time", "place", "action", "id":
        rows[field] = lines.rows[field]
    return Lines(lines.names, rows, lines.details)
