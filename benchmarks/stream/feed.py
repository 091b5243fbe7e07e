"""Writes the source topic."""

import time
from collections.abc import Iterable
from typing import Self
from zlib import crc32

from aiokafka import AIOKafkaProducer

from benchmarks.stream.workload import Message


class Feed:
    """Writes in Kafka transactions, so that a whole burst becomes readable at one moment."""

    def __init__(self, broker: str, topic: str, partitions: int) -> None:
        self.topic, self.partitions = topic, partitions
        self._producer = AIOKafkaProducer(
            bootstrap_servers=broker,
            transactional_id=topic,
            transaction_timeout_ms=600_000,
            max_batch_size=2**17,
        )

    async def __aenter__(self) -> Self:
        await self._producer.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._producer.stop()

    async def write(self, messages: Iterable[Message], last: Iterable[Message] = ()) -> None:
        """`last` has one message for the end of each partition. None is readable before `release`."""
        producer = self._producer
        await producer.begin_transaction()
        batches = [producer.create_batch() for _ in range(self.partitions)]
        now = int(time.time() * 1000)
        for key, value in messages:
            partition = crc32(key) % self.partitions
            while batches[partition].append(key=key, value=value, timestamp=now) is None:
                await producer.send_batch(batches[partition], self.topic, partition=partition)
                batches[partition] = producer.create_batch()
        for partition, batch in enumerate(batches):
            if batch.record_count():
                await producer.send_batch(batch, self.topic, partition=partition)
        await producer.flush()
        for partition, (key, value) in enumerate(last):
            await producer.send_and_wait(self.topic, value, key, partition)

    async def release(self) -> None:
        await self._producer.commit_transaction()
