"""The runner on Kafka.

A step's outputs, changed state and input offset are committed in one Kafka transaction, under an id that
belongs to the input partition. After any fault, the task starts again from what was committed.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import (
    CorruptRecordException,
    KafkaError,
    MessageSizeTooLargeError,
    OffsetOutOfRangeError,
    RecordTooLargeError,
)

from ledgerwatch.engine.state import State
from ledgerwatch.pipeline.runner import Fetched, Runner, Step, Task
from ledgerwatch.runtime import connection, metrics, topics
from ledgerwatch.runtime.bulk import BulkConsumer
from ledgerwatch.runtime.reading import from_the_start, to_the_end
from ledgerwatch.runtime.sending import Outbox, discard, send
from ledgerwatch.runtime.task_gauges import showing
from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import InputError, ServiceError

log = logging.getLogger(__name__)

MAX_MESSAGES = 100_000
PATIENCE_SECONDS = 45
"""For any one exchange with the broker. Less than a transaction's time-out."""
_NO_TOPIC_IDS = ("", "None", "00000000-0000-0000-0000-000000000000")
"""What has been stored for a broker that gives none."""
_LONGEST_PAUSE, _LONGEST_PAUSE_WHEN_STUCK = 15, 300
_CAUSED_BY_A_RECORD = (CorruptRecordException, MessageSizeTooLargeError, RecordTooLargeError)


@dataclass
class KafkaRunner:
    kafka: KafkaSettings
    stage: str
    source: TopicPartition
    changelog: TopicPartition
    build: Callable[[State], Task]
    topic_id: str = ""
    """Of the source, where it is the user's."""
    accept_gaps: bool = False
    ready: bool = False
    stopping: bool = False
    stuck: str | None = None
    """Set while the task fails again and again at one offset."""
    _offset: int = -1
    _failed_at: int | None = None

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
                pause = self._note_fault(error, pause)
                metrics.RESTARTS.labels(self.stage).inc()
                self.ready = False
                # The pause also gives a worker that was frozen time to learn that it lost the partition.
                await asyncio.sleep(pause)

    def _note_fault(self, error: Exception, pause: float) -> float:
        """Gives the next pause. A broker's trouble passes, but a record's comes back at its offset."""
        if isinstance(error, KafkaError | OSError) and not isinstance(error, _CAUSED_BY_A_RECORD):
            log.warning("%s of %s starts again after %r", self.stage, self.name, error)
            return 1.0 if self.ready else min(pause * 2, _LONGEST_PAUSE)
        if self._failed_at == self._offset:
            self.stuck = f"{self.stage} of {self.name} keeps failing at offset {self._offset}"
        self._failed_at = self._offset
        pause = min(pause * 2, _LONGEST_PAUSE_WHEN_STUCK) if self.stuck else 1.0
        what = self.stuck or f"{self.stage} of {self.name} failed"
        log.error("%s with %r. It starts again in %d s", what, error, pause, exc_info=error)
        return pause

    async def _own(self, stack: AsyncExitStack) -> None:
        producer = connection.producer(self.kafka, f"{self.kafka.prefix}.{self.stage}.{self.name}")
        consumer = connection.consumer(self.kafka, BulkConsumer)
        stack.push_async_callback(discard, producer, consumer)
        async with asyncio.timeout(PATIENCE_SECONDS):
            # 1. Take the id. This fences the last owner and ends its transaction, so the state is at rest.
            await producer.start()
            await consumer.start()
        # 2. Only now read the state, and with it the offset.
        runner = self._resume(Runner(self.stage, await self._restore(consumer)))
        self._offset = runner.offset
        for step in runner.upgrade():
            await self._commit(producer, step)
        stack.enter_context(showing(runner.start(self.build), self.source.partition))
        lag = metrics.LAG.labels(self.stage, *self.source)
        stack.callback(metrics.LAG.remove, self.stage, *self.source)
        await from_the_start(consumer, [self.source])
        if runner.offset >= 0:
            consumer.seek(self.source, runner.offset)
        self.ready = True
        while not self.stopping:
            fetched = await self._fetch(consumer)
            lag.set(max(0, fetched.end - runner.offset))
            for step in runner.steps(fetched):
                await self._commit(producer, step)
            if fetched.messages:
                self.stuck = None
            lag.set(max(0, fetched.end - runner.offset))

    async def _commit(self, producer: AIOKafkaProducer, step: Step) -> None:
        outbox: Outbox = defaultdict(list)
        for (topic, number), records in step.outbox.items():
            outbox[topics.partition(self.kafka, topic, number)] = records
        outbox[self.changelog] = [
            (f"{self.name}:{key}".encode(), value) for key, value in step.changes.items()
        ]
        with metrics.COMMIT.labels(self.stage).time():
            async with asyncio.timeout(PATIENCE_SECONDS):
                await producer.begin_transaction()
                # 3. Every record is acknowledged before the commit, so none can be missing from it.
                await send(producer, outbox)
                # The group's copy of the offset is for lag monitors only: a broker may expire it.
                await producer.send_offsets_to_transaction(
                    {self.source: step.offset}, f"{self.kafka.prefix}.worker"
                )
                # 4. If this fails or its answer is lost, the next owner's step 1 settles it either way.
                await producer.commit_transaction()
        self._offset = step.offset
        for (metric, label), amount in step.counts.items():
            metrics.COUNTED[metric].labels(label).inc(amount)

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

    def _resume(self, runner: Runner) -> Runner:
        """Starts afresh, if that is allowed, where the source is no longer the topic that was read."""
        ids = {runner.topic_id, self.topic_id}
        if len(ids) > 1 and ids.isdisjoint(_NO_TOPIC_IDS):
            self._refuse(
                f"it was deleted and created again, and whatever followed offset {runner.offset - 1} is lost"
            )
            runner = Runner(self.stage, {})
        runner.topic_id = self.topic_id
        return runner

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
