"""Reads what the service has published."""

from collections.abc import AsyncIterator
from datetime import date

import msgspec

from ledgerwatch.engine.aggregate.route import partition_of
from ledgerwatch.engine.days import DAY_MS, to_day
from ledgerwatch.engine.published import AlertEvent, IncidentEvent, Total, read_event
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import connection, topics
from ledgerwatch.runtime.reading import read_all
from ledgerwatch.settings import KafkaSettings

_TOTAL = msgspec.json.Decoder(Total)


def events(kafka: KafkaSettings) -> list[AlertEvent | IncidentEvent]:
    """In time order, and each alert's in order of revision."""

    async def read() -> list[AlertEvent | IncidentEvent]:
        return [read_event(message.value) async for message in read_all(kafka, Topic.ALERTS.named(kafka))]

    return sorted(connection.run(read()), key=lambda event: event.time)


async def follow_events(kafka: KafkaSettings) -> AsyncIterator[AlertEvent | IncidentEvent]:
    async for message in read_all(kafka, Topic.ALERTS.named(kafka), follow=True):
        yield read_event(message.value)


async def totals(kafka: KafkaSettings, since: date, account: str | None = None) -> AsyncIterator[Total]:
    """Every revision of the totals of `since` and later, of one account or of all."""
    name, partition = Topic.TOTALS.named(kafka), None
    if account and (described := topics.describe(kafka, [name])):
        partition = partition_of(account, described[name].partitions)
    # No total is written before its day has begun, in any zone.
    async for message in read_all(kafka, name, partition, since=max(0, to_day(since) - 2) * DAY_MS):
        if account is None or message.key == account.encode():
            total = _TOTAL.decode(message.value)
            if total.date >= since:
                yield total
