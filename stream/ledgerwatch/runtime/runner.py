"""Drives one stage over one input partition, exactly once.

A step's outputs, changed state and input offset are committed in one Kafka transaction, under an id that
belongs to the input partition. After any fault, the stage starts again from what was committed.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Protocol

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError
from prometheus_client import Counter

from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.runtime import connection, metrics
from ledgerwatch.runtime.bulk import BulkConsumer
from ledgerwatch.runtime.reading import from_the_start, to_the_end
from ledgerwatch.runtime.sending import Outbox, discard, send
from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import InputError, ServiceError

log = logging.getLogger(__name__)

MAX_MESSAGES = 40_000
PATIENCE_SECONDS = 45
"""For any one exchange with the broker. Less than a transaction's time-out."""
_POSITION = "position"


@dataclass(frozen=True)
class Fetched:
    messages: Sequence[ConsumerRecord]
    position: int
    """The offset after them, which is past any aborted messages and commit markers."""
    end: int
    now: int
    """Wall time in milliseconds. With no messages, `end` was read after it."""


@dataclass
class Step:
    offset: int = 0
    outbox: Outbox = field(default_factory=lambda: defaultdict(list))
    changes: Changes = field(default_factory=dict)
    counts: list[tuple[Counter, int]] = field(default_factory=list)
    """Added once the step is committed."""


class Handler(Protocol):
    def steps(self, fetched: Fetched) -> Iterator[Step]:
        """Each is committed before the next is asked for. The last has the fetched position."""

    def close(self) -> None: ...


@dataclass
class Runner:
    kafka: KafkaSettings
    stage: str
    source: TopicPartition
    changelog: TopicPartition
    handler: Callable[[State], Handler]
    topic_id: str = ""
    """Of the source, where it is the user's."""
    accept_gaps: bool = False
    ready: bool = False
    stopping: bool = False

    @property
    def name(self) -> str:
        return f"{self.source.topic}.{self.source.partition}"

    async def run(self) -> None:
        """Returns once `stopping` is set. Raises only what a restart cannot cure."""
        pause = 1.0
        while not self.stopping:
            try:
                async with AsyncExitStack() as stack:
                    await self._own(stack)
            except (ServiceError, InputError):
                raise
            except Exception as error:
                expected = isinstance(error, KafkaError | OSError)
                log.warning(
                    "%s of %s starts again after %r", self.stage, self.name, error, exc_info=not expected
                )
                metrics.RESTARTS.labels(self.stage).inc()
                pause, self.ready = 1.0 if self.ready else min(pause * 2, 15), False
                # The pause also gives a worker that was frozen time to learn that it lost the partition.
                await asyncio.sleep(pause)

    async def _own(self, stack: AsyncExitStack) -> None:
        producer = connection.producer(self.kafka, f"{self.kafka.prefix}.{self.stage}.{self.name}")
        consumer = connection.consumer(self.kafka, BulkConsumer)
        stack.push_async_callback(discard, producer, consumer)
        async with asyncio.timeout(PATIENCE_SECONDS):
            # 1. Take the id. This fences the last owner and ends its transaction, so the state is at rest.
            await producer.start()
            await consumer.start()
        # 2. Only now read the state, and with it the offset.
        saved = await self._restore(consumer)
        offset = self._resume(saved)
        handler = self.handler(State(saved))
        del saved
        stack.callback(handler.close)
        lag = metrics.LAG.labels(self.stage, *self.source)
        stack.callback(metrics.LAG.remove, self.stage, *self.source)
        await from_the_start(consumer, [self.source])
        if offset >= 0:
            consumer.seek(self.source, offset)
        self.ready = True
        while not self.stopping:
            fetched = await self._fetch(consumer)
            for step in handler.steps(fetched):
                if step.offset != offset or step.outbox or step.changes:
                    await self._commit(producer, step)
                    offset = step.offset
            lag.set(max(0, fetched.end - offset))

    async def _commit(self, producer: AIOKafkaProducer, step: Step) -> None:
        changes = step.changes | {_POSITION: pack((self.topic_id, step.offset))}
        step.outbox[self.changelog] = [
            (f"{self.name}:{key}".encode(), value) for key, value in changes.items()
        ]
        with metrics.COMMIT.labels(self.stage).time():
            async with asyncio.timeout(PATIENCE_SECONDS):
                await producer.begin_transaction()
                # 3. Every record is acknowledged before the commit, so none can be missing from it.
                await send(producer, step.outbox)
                # The group's copy of the offset is for lag monitors only: a broker may expire it.
                await producer.send_offsets_to_transaction(
                    {self.source: step.offset}, f"{self.kafka.prefix}.worker"
                )
                # 4. If this fails or its answer is lost, the next owner's step 1 settles it either way.
                await producer.commit_transaction()
        for counter, amount in step.counts:
            counter.inc(amount)

    async def _restore(self, consumer: AIOKafkaConsumer) -> dict[str, bytes]:
        saved: dict[str, bytes] = {}
        await from_the_start(consumer, [self.changelog])
        async for message in to_the_end(consumer):
            owner, _, key = message.key.decode().partition(":")
            if owner == self.name and message.value is None:
                saved.pop(key, None)
            elif owner == self.name:
                saved[key] = message.value
        return saved

    def _resume(self, saved: dict[str, bytes]) -> int:
        """The offset to go on from, or -1 for the oldest there is."""
        if _POSITION not in saved:
            return -1
        topic_id, offset = unpack(saved.pop(_POSITION), tuple[str, int])
        if topic_id == self.topic_id:
            return offset
        self._refuse(f"it was deleted and created again, and whatever followed offset {offset - 1} is lost")
        saved.clear()
        return -1

    async def _fetch(self, consumer: AIOKafkaConsumer) -> Fetched:
        async with asyncio.timeout(PATIENCE_SECONDS):
            try:
                messages = (await consumer.getmany(timeout_ms=500, max_records=MAX_MESSAGES)).get(
                    self.source, []
                )
            except OffsetOutOfRangeError as error:
                await self._cross_gap(consumer, error.args[0][self.source])
                messages = []
            now, position = time.time_ns() // 10**6, await consumer.position(self.source)
            end = consumer.last_stable_offset(self.source) if messages else None
            if end is None:
                end = (await consumer.end_offsets([self.source]))[self.source]
        return Fetched(messages, position, end, now)

    async def _cross_gap(self, consumer: AIOKafkaConsumer, offset: int) -> None:
        first = (await consumer.beginning_offsets([self.source]))[self.source]
        gap = f"offsets {offset} to {first - 1} were deleted before they were read"
        if offset >= first:
            gap = f"it now ends before offset {offset}, which had been read, so it was recreated or truncated"
        self._refuse(gap)
        consumer.seek(self.source, first)

    def _refuse(self, gap: str) -> None:
        gap = f"Topic {self.source.topic}, partition {self.source.partition}: {gap}."
        if not self.accept_gaps:
            raise ServiceError(
                f"{gap} Totals may be missing lines. To go on from the oldest message that is left, run "
                "`ledgerwatch worker --accept-gaps` once, and send the missing transactions again."
            )
        log.error("%s Going on from the oldest message that is left.", gap)
