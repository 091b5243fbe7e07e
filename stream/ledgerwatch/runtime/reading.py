"""Reads whole topics, outside any group."""

from collections.abc import AsyncIterator, Collection

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from ledgerwatch.runtime import connection
from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import ServiceError


async def from_the_start(consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition]) -> None:
    consumer.assign(partitions)
    for partition, offset in (await consumer.beginning_offsets(list(partitions))).items():
        consumer.seek(partition, offset)


async def to_the_end(consumer: AIOKafkaConsumer) -> AsyncIterator[ConsumerRecord]:
    """Every committed message up to the present end of the log, waiting for open transactions to end."""
    unread = set(consumer.assignment())
    ends: dict[TopicPartition, int] = {}
    while unread:
        for messages in (await consumer.getmany(timeout_ms=50)).values():
            for message in messages:
                yield message
        for partition in list(unread):
            if (end := consumer.highwater(partition)) is not None:
                ends.setdefault(partition, end)
                if await consumer.position(partition) >= ends[partition]:
                    unread.remove(partition)


async def read_all(
    kafka: KafkaSettings, topic: str, partition: int | None = None, *, follow: bool = False, since: int = 0
) -> AsyncIterator[ConsumerRecord]:
    """What has been committed so far, and with `follow` whatever comes after.

    `since` skips what was written before that instant.
    """
    with connection.admin(kafka) as admin:
        count = len(admin.describe_topics([topic])[0]["partitions"])
    if not count:
        raise ServiceError(f"There is no topic {topic}. It appears when `ledgerwatch worker` first starts.")
    partitions = [TopicPartition(topic, number) for number in range(count) if partition in (None, number)]
    async with connection.consumer(kafka) as consumer:
        await from_the_start(consumer, partitions)
        ends = await consumer.end_offsets(partitions)
        found = await consumer.offsets_for_times(dict.fromkeys(partitions, since)) if since else {}
        for one, first in found.items():
            consumer.seek(one, first.offset if first else ends[one])
        while follow or any([await consumer.position(one) < end for one, end in ends.items()]):
            for messages in (await consumer.getmany(timeout_ms=100)).values():
                for message in messages:
                    yield message
