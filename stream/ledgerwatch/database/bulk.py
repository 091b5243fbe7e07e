"""Many rows in one call to the driver, by whichever way is quickest in each database."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import ARRAY, ColumnElement, Connection, CursorResult, Table, any_, func, literal, select

from ledgerwatch.database.connection import is_sqlite
from ledgerwatch.engine.lines import Rows

Columns = Mapping[str, NDArray[Any] | Sequence[Any]]
KEEP = "ON CONFLICT DO NOTHING"
_ROWS_A_STATEMENT = 50
"""In SQLite, starting a statement costs about as much as adding a row."""


def replacing(table: Table) -> str:
    return _on_conflict(table, "{name} = excluded.{name}")


def adding(table: Table) -> str:
    return _on_conflict(table, "{name} = {table}.{name} + excluded.{name}")


@cache
def _on_conflict(table: Table, change: str) -> str:
    others = [column.name for column in table.c if not column.primary_key]
    changes = ", ".join(change.format(table=table.name, name=name) for name in others)
    return f"ON CONFLICT ({', '.join(table.primary_key.columns.keys())}) DO UPDATE SET {changes}"


def columns_of(rows: Rows) -> Columns:
    columns = {name: rows[name] for name in rows.dtype.names or ()}
    return {name: one.tolist() if one.dtype.kind == "S" else one for name, one in columns.items()}


def insert(connection: Connection, table: Table, columns: Columns, on_conflict: str = "") -> None:
    """NaN is stored as null. Unless `on_conflict` is KEEP, no two of the rows may have the same key."""
    if not len(next(iter(columns.values()))):
        return
    into = f"INSERT INTO {table.name} ({', '.join(columns)})"
    if is_sqlite(connection):
        _insert_sqlite(connection, into, list(columns.values()), on_conflict)
        return
    # Numbers go as text, and other values in binary.
    places = {name: "%t" if isinstance(one, np.ndarray) else "%b" for name, one in columns.items()}
    arrays = ", ".join(
        f"{places[name]}::{table.c[name].type.compile(connection.dialect)}[]" for name in columns
    )
    values = tuple(_array(one) if isinstance(one, np.ndarray) else list(one) for one in columns.values())
    connection.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays}) {on_conflict}", values)


def _insert_sqlite(connection: Connection, into: str, columns: list[Any], on_conflict: str) -> None:
    width, count = len(columns), len(columns[0])
    values = [None] * (width * count)
    for at, column in enumerate(columns):
        values[at::width] = column.tolist() if isinstance(column, np.ndarray) else column
    whole = count - count % _ROWS_A_STATEMENT
    for rows, first, last in (_ROWS_A_STATEMENT, 0, whole), (1, whole, count):
        places = ", ".join([f"({', '.join('?' * width)})"] * rows)
        if groups := [tuple(values[row * width : (row + rows) * width]) for row in range(first, last, rows)]:
            connection.exec_driver_sql(f"{into} VALUES {places} {on_conflict}", groups)


def matching(connection: Connection, table: Table, keys: NDArray[np.int64]) -> list[tuple[Any, ...]]:
    """The rows of a table whose key is a day and a series. Each of `keys` is `day << 32 | series`."""
    day, series = table.primary_key.columns.keys()
    own = f"{table.name} WHERE {day} = wanted.value >> 32 AND {series} = wanted.value & 4294967295"
    if is_sqlite(connection):
        tables, listed = f"json_each(?) AS wanted CROSS JOIN {own}", _json(keys)
    else:
        # The limit makes it look each key up, whatever it believes of the table's size.
        tables = f"unnest(%t::bigint[]) AS wanted(value), LATERAL (SELECT * FROM {own} LIMIT 1) AS found"
        listed = _array(keys)
    found = connection.exec_driver_sql(f"SELECT {', '.join(table.c.keys())} FROM {tables}", (listed,))
    return tuples(found)


def tuples(result: CursorResult[Any]) -> list[Any]:
    """The driver's own rows, which are several times cheaper, and which NumPy takes as they are."""
    with result:
        return list(result.cursor.fetchall())


def among(connection: Connection, column: ColumnElement[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """`column IN values`, as one parameter, so that there may be any number of them."""
    if is_sqlite(connection):
        listed = func.json_each(orjson.dumps(list(values)).decode()).table_valued("value")
        return column.in_(select(listed.c.value))
    return column == any_(literal(list(values), ARRAY(column.type)))


def _json(numbers: NDArray[Any]) -> str:
    return orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _array(numbers: NDArray[Any]) -> str:
    """PostgreSQL spells an array of numbers as JSON does, but for the brackets."""
    return f"{{{_json(numbers)[1:-1]}}}"
