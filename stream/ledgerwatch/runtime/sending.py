"""Sends many records at once, and lets go of clients whose broker may be gone."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, NodeNotReadyError
from aiokafka.protocol.transaction import EndTxnRequest

Outbox = defaultdict[TopicPartition, list[tuple[bytes | None, bytes | None]]]
"""Keys and values, in order."""


class UnansweredCommit(ConnectionError):
    pass


class Producer(AIOKafkaProducer):  # type: ignore[misc]
    """Gives up where aiokafka would send a commit again.

    A commit does not say which transaction it ends. If the first copy was only delayed, it would commit half
    of the next one. Taking the transactional id afresh fences it.
    """

    async def commit_transaction(self) -> None:
        self.client.send = partial(_send_commit_once, self.client.send)
        try:
            await super().commit_transaction()
        except KafkaError as error:
            raise error.__cause__ if isinstance(error.__cause__, UnansweredCommit) else error from None
        finally:
            del self.client.send


async def _send_commit_once(
    send: Callable[..., Awaitable[Any]], node: int, request: Any, **options: Any
) -> Any:
    try:
        return await send(node, request, **options)
    except KafkaError as error:
        if isinstance(request, EndTxnRequest) and not isinstance(error, NodeNotReadyError):
            raise UnansweredCommit(f"broker {node} did not answer a commit") from None
        raise


async def send(producer: AIOKafkaProducer, outbox: Outbox) -> None:
    """Returns once the broker has acknowledged every record."""
    try:
        async with asyncio.TaskGroup() as group:
            for partition, records in outbox.items():
                group.create_task(_send_batches(producer, partition, records))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def _send_batches(
    producer: AIOKafkaProducer, partition: TopicPartition, records: list[tuple[bytes | None, bytes | None]]
) -> None:
    batch = producer.create_batch()
    for key, value in records:
        # An empty batch takes a record of any size.
        while batch.append(key=key, value=value, timestamp=None) is None:
            await (await producer.send_batch(batch, partition.topic, partition=partition.partition))
            batch = producer.create_batch()
    if batch.record_count():
        await (await producer.send_batch(batch, partition.topic, partition=partition.partition))


async def discard(producer: AIOKafkaProducer, consumer: AIOKafkaConsumer) -> None:
    """`producer.stop` would first wait for unsent records, for ever if need be, so this goes around it."""
    producer._closed = True
    if task := producer._sender.sender_task:
        task.cancel()
        await asyncio.wait([task], timeout=1)
    for close in producer.client.close, consumer.stop:
        await quietly(close(), 5)


async def quietly(closing: Awaitable[object], seconds: float) -> None:
    """With its broker gone, aiokafka's `stop` raises CancelledError, which would pass for our own."""
    await asyncio.gather(asyncio.wait_for(closing, seconds), return_exceptions=True)
