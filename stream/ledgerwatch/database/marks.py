"""Single numbers that say where the database stands."""

from sqlalchemy import Connection, bindparam, select

from ledgerwatch.database import bulk, schema

HISTORY_UNTIL = "history until"
"""The first day that is not history."""
SETTLED = "settled"
"""The last day that has closed everywhere, with its alerts raised."""
LINES_FROM = "lines from"
"""Lines dated earlier have been pruned."""
PARTED = "parted"
"""Set once the companies have been parted: days that were scored before then are history too."""
TOTALS_FROM = "totals from"
SERIES_STAMP = "series stamp"
"""Changes whenever a series is added."""
LINES_STORED = "lines stored"
"""The instant at which lines last were. It only grows, and each line carries its own as `stored`."""
PLAN_DIGEST = "plan digest"

_READ = select(schema.marks.c.value).where(schema.marks.c.name == bindparam("name"))


def position_of(log: str) -> str:
    return f"position of {log}"


def stamp_of(month: int) -> str:
    """It changes whenever the month's sums do."""
    return f"stamp of month {month}"


def read(connection: Connection, name: str) -> int | None:
    value: int | None = connection.scalar(_READ, {"name": name})
    return value


def write(connection: Connection, name: str, value: int) -> None:
    bulk.insert(connection, schema.marks, {"name": [name], "value": [value]}, bulk.replacing(schema.marks))


def advance(connection: Connection, name: str, value: int) -> None:
    """Never backwards."""
    stored = read(connection, name)
    if stored is None or stored < value:
        write(connection, name, value)
