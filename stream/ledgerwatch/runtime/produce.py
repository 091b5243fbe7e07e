"""Sends a file's transactions to the source topic."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice

from aiokafka import TopicPartition

from ledgerwatch.pipeline.routing import CLOSE_HEADER
from ledgerwatch.runtime import connection
from ledgerwatch.runtime.sending import Outbox, send
from ledgerwatch.runtime.topic_admin import create, describe
from ledgerwatch.runtime.topic_kinds import ANY
from ledgerwatch.settings import KafkaSettings

_BATCH = 10_000


async def produce(
    kafka: KafkaSettings,
    topic: str,
    messages: Iterable[tuple[str, bytes]],
    close: int | None = None,
    on_sent: Callable[[int], object] = lambda count: None,
) -> None:
    """`messages` are accounts and values, in time order. `close` is the day with which the replay ends."""
    create(kafka, {topic: (kafka.partitions, ANY)})
    partitions = [TopicPartition(topic, one) for one in range(describe(kafka, [topic])[topic].partitions)]
    remaining = iter(messages)
    async with connection.producer(kafka) as producer:
        while batch := list(islice(remaining, _BATCH)):
            outbox: Outbox = defaultdict(list)
            # Dealt in turn, so that no partition stays empty and holds the clock for its idle minute.
            for index, (account, value) in enumerate(batch):
                outbox[partitions[index % len(partitions)]].append((account.encode(), value))
            await send(producer, outbox)
            on_sent(len(batch))
        for partition in partitions if close is not None else ():
            headers = [(CLOSE_HEADER, str(close).encode())]
            await producer.send_and_wait(topic, key=b"close", partition=partition.partition, headers=headers)
