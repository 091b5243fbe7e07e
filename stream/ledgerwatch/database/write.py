"""Applies the engine's records, gathering those of a kind so that each table is written once."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, delete

from ledgerwatch.database import (
    alerts,
    blocks,
    coverage,
    forecasts,
    marks,
    parting,
    schema,
    warnings,
    write_lines,
    write_totals,
)
from ledgerwatch.database.series import SeriesIds
from ledgerwatch.database.share import Share
from ledgerwatch.database.totals import SCORED
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.messages import Forecasts
from ledgerwatch.engine.stored import (
    Announced,
    Counted,
    Coverage,
    DaySoFar,
    DayTotals,
    HistoryBegins,
    Parted,
    Settled,
    ToDatabase,
    Warned,
)


def apply(
    connection: Connection, ids: SeriesIds, share: Share, records: Sequence[ToDatabase], importing: bool
) -> None:
    ids.refresh(connection)
    # Only these two change what the other kinds mean, so between two of them those may be regrouped.
    start = 0
    for at, record in enumerate(records):
        if isinstance(record, HistoryBegins | Parted):
            _apply_together(connection, ids, share, records[start:at], importing)
            start = at + 1
        if isinstance(record, HistoryBegins):
            _begin_history(connection, share, record.until)
        elif isinstance(record, Parted):
            parting.part(connection, record)
            ids.refresh(connection)
    _apply_together(connection, ids, share, records[start:], importing)


def _begin_history(connection: Connection, share: Share, until: int) -> None:
    for table in schema.line_blocks, schema.block_terms:
        connection.execute(delete(table).where(table.c.day < until, share.has_batch(table.c.batch)))
    write_totals.forget_history(connection, share, until)
    marks.write(connection, share.own(marks.HISTORY_UNTIL), until)


def _apply_together(
    connection: Connection, ids: SeriesIds, share: Share, records: Sequence[ToDatabase], importing: bool
) -> None:
    until = marks.read(connection, share.own(marks.HISTORY_UNTIL)) or 0
    if counted := [record for record in records if isinstance(record, Counted) and len(record.lines)]:
        _lines(connection, ids, share, counted, until)
    if closed := [record for record in records if isinstance(record, DayTotals)]:
        _totals(connection, ids, [record for record in closed if not record.added], until, importing)
        for added in (record for record in closed if record.added):
            write_totals.add(connection, write_totals.to_rows(added, ids.of(connection, added.names), {}))
    if announced := [record for record in records if isinstance(record, Announced)]:
        alerts.write(connection, announced)
    if covered := [record for record in records if isinstance(record, Coverage)]:
        coverage.write(connection, covered)
    for record in records:
        if isinstance(record, Forecasts):
            forecasts.write(connection, record, ids.of(connection, record.names))
        elif isinstance(record, Warned):
            warnings.write(connection, record)
        elif isinstance(record, DaySoFar):
            warnings.write_chart(connection, record)
        elif isinstance(record, Settled):
            _settle(connection, share, record.day)
            write_lines.tidy(connection, share, record.day)


def _settle(connection: Connection, share: Share, day: int) -> None:
    """Readers are told of a day once every writer has stored it."""
    if share.partitions > 1:
        names = [f"{marks.SETTLED} in {partition}" for partition in range(share.partitions)]
        marks.advance(connection, names[share.partition], day)
        day = min(marks.read(connection, name) or 0 for name in names)
    if day:
        marks.advance(connection, marks.SETTLED, day)


def _lines(connection: Connection, ids: SeriesIds, share: Share, records: list[Counted], until: int) -> None:
    table = blocks.concatenate(
        blocks.to_table(one.lines, ids.of(connection, one.lines.names), one.late) for one in records
    )
    write_lines.add(connection, share, table)
    if (is_history := table["day"].to_numpy() < until).any():
        write_totals.add_history(connection, blocks.to_rows(table.filter(is_history)))


def _totals(
    connection: Connection, ids: SeriesIds, records: list[DayTotals], until: int, importing: bool
) -> None:
    contexts: dict[int, str] = {}
    parts: list[Rows] = []
    for record in records:
        if record.day >= until or importing:
            rows = write_totals.to_rows(record, ids.of(connection, record.names), contexts)
            parts.append(rows if record.day >= until else rows[rows["status"] == SCORED])
    if any(map(np.size, parts)):
        write_totals.revise(connection, write_totals.joined(parts), contexts)
