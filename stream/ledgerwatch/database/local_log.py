"""What `watch` keeps between runs: its stages' state, and the topics that they have yet to read."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, select

from ledgerwatch.database import bulk, marks, schema
from ledgerwatch.engine.state import Changes
from ledgerwatch_models.errors import ServiceError

_COMMITS = "commits of watch"
_OVERTAKEN = "another `ledgerwatch watch` got there first. Nothing is lost: run this one again"


def commits(connection: Connection) -> int:
    return marks.read(connection, _COMMITS) or 0


def state(connection: Connection, without: str) -> dict[str, bytes]:
    """But for the keys that start so."""
    query = select(schema.stage_state).where(~schema.stage_state.c.key.startswith(without))
    return {key: bytes(value) for key, value in connection.execute(query)}


def record(connection: Connection, key: str) -> bytes:
    value = connection.scalar(select(schema.stage_state.c.value).where(schema.stage_state.c.key == key))
    if value is None:
        raise ServiceError(_OVERTAKEN)
    return bytes(value)


def messages(connection: Connection, topic: str) -> list[tuple[int, bytes]]:
    log = schema.log
    query = select(log.c.position, log.c.value).where(log.c.topic == topic).order_by(log.c.position)
    return [(position, bytes(value)) for position, value in connection.execute(query)]


def commit(
    connection: Connection, after: int, changes: Changes, added: Mapping[str, Sequence[tuple[int, bytes]]]
) -> None:
    """`after` is the number of commits that the caller has seen."""
    if commits(connection) != after:
        raise ServiceError(_OVERTAKEN)
    marks.write(connection, _COMMITS, after + 1)
    table = schema.stage_state
    connection.execute(delete(table).where(bulk.among(connection, table.c.key, changes)))
    if rows := [{"key": key, "value": value} for key, value in changes.items() if value is not None]:
        connection.execute(table.insert(), rows)
    for topic, values in added.items():
        if values:
            connection.execute(
                schema.log.insert(),
                [{"topic": topic, "position": at, "value": value} for at, value in values],
            )


def forget(connection: Connection, topic: str, before: int) -> None:
    connection.execute(delete(schema.log).where(schema.log.c.topic == topic, schema.log.c.position < before))
