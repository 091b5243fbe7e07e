"""What a new service is told of the history file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ledgerwatch.engine.aggregate.past import Past, history_lateness
from ledgerwatch.engine.aggregate.route import partition_of
from ledgerwatch.engine.forecast.history import Histories
from ledgerwatch.engine.lines import Lines, Rows, entity_of
from ledgerwatch.engine.messages import (
    RECENT_DAYS,
    SERIES_PER_MESSAGE,
    HistoryLines,
    InitialSeries,
    Start,
    in_parts,
)
from ledgerwatch.engine.rules import Rules


@dataclass(frozen=True)
class Seed:
    """A history file."""

    past: Past
    lines: Callable[[], Sequence[Lines]]
    """Asked for only as a service starts, so they need not stay in memory."""
    in_feed: Callable[[str], bool] = lambda name: True
    """Which of its series are watched."""


def history_lines(seed: Seed | None, handover: int, rules: Rules) -> Iterator[HistoryLines]:
    if not seed:
        return
    chunks, parts = seed.lines(), count(1)
    yield HistoryLines(0, handover, Lines.none(), np.zeros(0, np.uint8))
    for chunk, late in zip(chunks, history_lateness(chunks, rules), strict=True):
        watched = np.array(list(map(seed.in_feed, chunk.names)))[chunk.rows["series"]]
        if (kept := watched & (chunk.rows["day"] < handover)).any():
            for lines, lateness in _small_parts(chunk.take(kept), late[kept]):
                yield HistoryLines(next(parts), handover, lines, lateness)


def _small_parts(lines: Lines, late: Rows) -> Iterator[tuple[Lines, Rows]]:
    for part, _ in in_parts(len(lines), lambda span: HistoryLines(0, 0, lines.take(span), late[span])):
        yield part.lines, part.late


def initial_series(
    seed: Seed | None, histories: Histories, start: Start, warm_up: int, partition: int, partitions: int
) -> Iterator[InitialSeries]:
    rows: list[tuple[str, int, int]] = []
    if seed:
        past = seed.past
        earlier = np.where(past.totals["day"] < start.live_from, past.totals["day"], 0)
        spans = zip(
            past.names,
            past.firsts.tolist(),
            np.maximum.reduceat(earlier, past.bounds[:-1]).tolist(),
            strict=True,
        )
        rows = [
            (name, first, last)
            for name, first, last in spans
            if last and seed.in_feed(name) and partition_of(name, partitions) == partition
        ]
    for at in range(0, len(rows) + 1, SERIES_PER_MESSAGE):
        part = rows[at : at + SERIES_PER_MESSAGE]
        names, firsts, lasts = [row[0] for row in part], [row[1] for row in part], [row[2] for row in part]
        recent = np.full((len(names), RECENT_DAYS), np.nan, np.float32)
        for entity in set(map(entity_of, names)):
            own = [row for row, name in enumerate(names) if entity_of(name) == entity]
            known = histories.of(entity).only(start.live_from, [names[row] for row in own], start.handover)
            amounts = known.history.amounts[known.rows, -RECENT_DAYS:]
            recent[own, RECENT_DAYS - amounts.shape[1] :] = amounts
        yield InitialSeries(
            names, firsts, lasts, recent, start, warm_up, last=at + SERIES_PER_MESSAGE > len(rows)
        )
