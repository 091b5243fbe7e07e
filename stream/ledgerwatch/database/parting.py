"""Readies books whose companies were added together for the history of each, which is written next."""

import secrets

import msgspec
from sqlalchemy import Connection, delete, select

from ledgerwatch.database import bulk, marks, schema, series, write_totals
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.published import AlertEvent
from ledgerwatch.engine.stored import Parted


def part(connection: Connection, parted: Parted) -> None:
    """A series that one company had to itself becomes that company's, with its bands and its alerts."""
    for table in schema.line_blocks, schema.block_terms:
        connection.execute(delete(table))
    known = dict(enumerate(series.every(connection), 1))
    owners = {number: parted.owners.get(series_name(*one)) for number, one in known.items()}
    shared = [number for number, entity in owners.items() if entity is None]
    write_totals.await_history(connection, shared)
    connection.execute(delete(schema.forecasts))
    for number, entity in owners.items():
        if entity:
            connection.execute(
                schema.series.update().where(schema.series.c.id == number).values(entity=entity)
            )
    marks.write(connection, marks.SERIES_STAMP, secrets.randbits(63))
    marks.write(connection, marks.PARTED, 1)
    _hand_over_alerts(connection, parted.owners)


def _hand_over_alerts(connection: Connection, owners: dict[str, str]) -> None:
    """Their events stay as they were published."""
    alerts = schema.alerts
    for (document,) in bulk.tuples(connection.execute(select(alerts.c.document))):
        event = msgspec.json.decode(document, type=AlertEvent)
        alert = event.data
        if entity := owners.get(series_name(*alert.series())):
            event = msgspec.structs.replace(event, data=msgspec.structs.replace(alert, entity=entity))
            values = {"entity": entity, "document": msgspec.json.encode(event).decode()}
            connection.execute(alerts.update().where(alerts.c.alert == alert.alert).values(values))
