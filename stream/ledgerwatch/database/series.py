"""The numbers by which the tables know each series."""

import secrets
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from ledgerwatch.database import bulk, marks, schema
from ledgerwatch.engine.lines import MAX_NAME_BYTES, series_name, series_of
from ledgerwatch_models.history import Series


class SeriesIds:
    """A writer's copy of the `series` table, whose ids count up from 1."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._stamp: int | None = None

    def refresh(self, connection: Connection) -> None:
        """Call it in each transaction. A rollback, a restore or another writer leaves a different stamp."""
        stamp = marks.read(connection, marks.SERIES_STAMP)
        if stamp != self._stamp:
            rows = connection.execute(select(schema.series))
            self._ids = {series_name(*one): number for number, *one in rows}
            self._stamp = stamp

    def of(self, connection: Connection, names: Sequence[str]) -> NDArray[np.int32]:
        """Adds those that are new."""
        try:
            return np.fromiter(map(self._ids.__getitem__, names), np.int32, len(names))
        except KeyError:
            self._add(connection, [name for name in dict.fromkeys(names) if name not in self._ids])
            return self.of(connection, names)

    def _add(self, connection: Connection, names: list[str]) -> None:
        self._stamp = secrets.randbits(63)
        ids = np.arange(len(names)) + len(self._ids) + 1
        columns = dict(zip(Series._fields, zip(*map(series_of, names), strict=True), strict=True))
        bulk.insert(connection, schema.series, {"id": ids, **columns})
        marks.write(connection, marks.SERIES_STAMP, self._stamp)
        self._ids.update(zip(names, ids.tolist(), strict=True))


def of_account(connection: Connection, account: str) -> dict[int, Series]:
    """One for each of its entities and currencies, by id. Empty if the account is unknown."""
    table = schema.series
    if "\0" in account:
        return {}
    query = select(table).where(table.c.account == account).order_by(table.c.entity, table.c.currency)
    return {number: Series(*one) for number, *one in connection.execute(query)}


def id_of(connection: Connection, account: str, currency: str, entity: str = "") -> int | None:
    known = of_account(connection, account)
    return next((number for number, one in known.items() if one == (account, currency, entity)), None)


def named(connection: Connection, ids: Sequence[int]) -> dict[int, Series]:
    table = schema.series
    rows = connection.execute(select(table).where(bulk.among(connection, table.c.id, ids)))
    return {number: Series(*one) for number, *one in rows}


def every(connection: Connection) -> list[Series]:
    """In order of id."""
    table = schema.series
    query = select(table.c.account, table.c.currency, table.c.entity).order_by(table.c.id)
    return list(map(Series._make, bulk.tuples(connection.execute(query))))


def accounts_like(connection: Connection, text: str, limit: int = 1000) -> list[str]:
    """Candidates for a mistyped name. One slip leaves either half of it whole."""
    account, text = schema.series.c.account, text.replace("\0", "")[:MAX_NAME_BYTES]
    found: list[str] = []
    for part in text, text[: len(text) // 2], text[len(text) // 2 :]:
        query = select(account).where(account.icontains(part, autoescape=True)).distinct()
        found += connection.scalars(query.order_by(account).limit(limit))
    return found
