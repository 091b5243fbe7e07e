"""Which checks ran for each entity at its last close, which did not, and why."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection, select

from ledgerwatch.database import bulk, schema
from ledgerwatch.engine.stored import Coverage


def write(connection: Connection, records: Sequence[Coverage]) -> None:
    latest = {record.entity: msgspec.json.encode(record).decode() for record in records}
    columns: bulk.Columns = {"entity": list(latest), "document": list(latest.values())}
    bulk.insert(connection, schema.coverage, columns, bulk.replacing(schema.coverage))


def read(connection: Connection) -> list[Coverage]:
    """In order of entity."""
    documents = connection.scalars(select(schema.coverage.c.document).order_by(schema.coverage.c.entity))
    return [msgspec.json.decode(document, type=Coverage) for document in documents]
