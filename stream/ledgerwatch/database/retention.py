"""Removes what has been kept long enough. Months, alerts and the trail are kept for good."""

from sqlalchemy import Connection, delete, func, select

from ledgerwatch.database import marks, schema, warnings
from ledgerwatch.database.forecasts import LONGEST_DAYS

_DAYS_AT_ONCE = 7


def prune_some(connection: Connection, today: int, line_days: int, total_days: int) -> bool:
    """Removes the oldest few days, so that other writers never wait long. Returns whether it found any.

    Age counts from the last settled day if that is earlier, so books that have stopped are not worn away.
    """
    settled = marks.read(connection, marks.SETTLED)
    if settled is None:
        return False
    today = min(today, settled)
    warnings.forget_before(connection, today - line_days)
    totals = schema.days, schema.totals, schema.earlier_totals
    expiring = [
        (marks.LINES_FROM, today - line_days, [schema.line_blocks.c.day, schema.block_terms.c.day]),
        (marks.TOTALS_FROM, today - total_days, [table.c.day for table in totals]),
        (None, today - LONGEST_DAYS, [schema.forecasts.c.start]),
    ]
    for mark, kept_from, columns in expiring:
        oldest = connection.scalar(select(func.min(columns[0])))
        if oldest is not None and oldest < kept_from:
            until = min(oldest + _DAYS_AT_ONCE, kept_from)
            for column in columns:
                connection.execute(delete(column.table).where(column < until))
            if mark:
                marks.advance(connection, mark, until)
            return True
    return False
