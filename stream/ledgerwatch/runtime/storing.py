"""Copies the database topic into the database, and passes people's decisions back to the stages.

Nothing waits for it. While the database is away, its messages stay on the topic.
"""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import AsyncExitStack

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

from ledgerwatch.database import Database
from ledgerwatch.database.ownership import open_as_owner
from ledgerwatch.database.store import PositionMoved
from ledgerwatch.engine.published import Total, read_event
from ledgerwatch.pipeline.decisions import DECISIONS, addressed
from ledgerwatch.pipeline.storing import Storing
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import connection, metrics, topics
from ledgerwatch.runtime.bulk import BulkConsumer
from ledgerwatch.runtime.reading import read_all
from ledgerwatch.runtime.runner import PATIENCE_SECONDS
from ledgerwatch.runtime.sending import Outbox, discard, send
from ledgerwatch.settings import Settings
from ledgerwatch.upgrade.public_topics import stored_events, stored_totals
from ledgerwatch_models.errors import InputError, ServiceError

log = logging.getLogger(__name__)
_BATCH_SECONDS, _BATCH_BYTES = 1.0, 12 * 2**20
_BYTES_TO_WAIT_A_SECOND_MORE = 2 * 2**20
_IMPORTED_AT_ONCE = 20_000


class DatabaseWriter:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._kafka = settings, settings.kafka
        self._source = topics.partition(settings.kafka, Topic.DATABASE, 0)
        self._working = False

    async def run(self) -> None:
        """Until cancelled."""
        pause = 1
        try:
            while True:
                try:
                    async with AsyncExitStack() as stack:
                        await self._write(stack)
                except Exception as error:
                    expected = isinstance(error, ServiceError | InputError | KafkaError | OSError)
                    log.warning("Storing waits, and counting goes on: %s", error, exc_info=not expected)
                    metrics.RESTARTS.labels("store").inc()
                    metrics.DATABASE_UP.labels(self._kafka.prefix).set(0)
                    pause, self._working = 1 if self._working else min(2 * pause, 15), False
                    await asyncio.sleep(pause)
        finally:
            metrics.DATABASE_UP.clear()

    async def _write(self, stack: AsyncExitStack) -> None:
        first_format, began = await asyncio.wait_for(topics.origin(self._kafka), PATIENCE_SECONDS)
        database = stack.enter_context(await asyncio.to_thread(open_as_owner, self._settings, began))
        producer, consumer = connection.producer(self._kafka), connection.consumer(self._kafka, BulkConsumer)
        stack.push_async_callback(discard, producer, consumer)
        await asyncio.wait_for(asyncio.gather(producer.start(), consumer.start()), PATIENCE_SECONDS)
        storing = await self._resume(database, consumer, upgraded=first_format == 1)
        lag = metrics.LAG.labels("store", *self._source)
        stack.callback(metrics.LAG.remove, "store", *self._source)
        while True:
            values = await self._fetch(consumer)
            position = await consumer.position(self._source)
            if values or position > (storing.position or 0):
                await asyncio.to_thread(storing.write, values, position)
            elif await asyncio.to_thread(database.position, self._source.topic) != storing.position:
                raise PositionMoved(f"the database {database.name} was restored, and has to catch up")
            lag.set(max(0, (consumer.last_stable_offset(self._source) or 0) - position))
            await self._pass_on_decisions(database, producer)
            self._working = True
            metrics.DATABASE_UP.labels(self._kafka.prefix).set(1)

    async def _resume(self, database: Database, consumer: AIOKafkaConsumer, *, upgraded: bool) -> Storing:
        name = self._source.topic
        storing = await asyncio.to_thread(Storing, database, name)
        consumer.assign([self._source])
        first = (await consumer.beginning_offsets([self._source]))[self._source]
        if lost := (storing.position or 0) < first:
            log.error("%s no longer holds all that %s lacks. Those days' lines are lost", name, database.name)
        if lost or (storing.position is None and upgraded):
            await self._import(database)
            await asyncio.to_thread(storing.write, [], first)
        consumer.seek(self._source, storing.position or 0)
        return storing

    async def _import(self, database: Database) -> None:
        """The public topics are kept for ever, so totals and alerts can always be had again."""
        log.info("Copying the alerts and totals topics into %s", database.name)
        events = [
            read_event(one.value) async for one in read_all(self._kafka, Topic.ALERTS.named(self._kafka))
        ]
        await asyncio.to_thread(database.write, list(stored_events(events)))
        decoder, totals = msgspec.json.Decoder(Total), []
        async for message in read_all(self._kafka, Topic.TOTALS.named(self._kafka)):
            totals.append(decoder.decode(message.value))
            if len(totals) == _IMPORTED_AT_ONCE:
                await asyncio.to_thread(database.write, list(stored_totals(totals)))
                totals.clear()
        await asyncio.to_thread(database.write, list(stored_totals(totals)))

    async def _fetch(self, consumer: AIOKafkaConsumer) -> list[bytes]:
        """A write costs much the same for one message as for many, so a busy topic is gathered for longer."""
        values: list[bytes] = []
        size, until = 0, time.monotonic() + _BATCH_SECONDS
        while size < _BATCH_BYTES and time.monotonic() < until:
            for message in (await consumer.getmany(timeout_ms=500)).get(self._source, []):
                values.append(message.value)
                size += len(message.value)
                until += len(message.value) / _BYTES_TO_WAIT_A_SECOND_MORE
        return values

    async def _pass_on_decisions(self, database: Database, producer: AIOKafkaProducer) -> None:
        passed = await asyncio.to_thread(database.position, DECISIONS)
        if not (decisions := await asyncio.to_thread(database.decisions, passed or 0)):
            return
        outbox: Outbox = defaultdict(list)
        for (topic, number), value in addressed(decisions, self._kafka.partitions):
            outbox[topics.partition(self._kafka, topic, number)].append((None, value))
        await asyncio.wait_for(send(producer, outbox), PATIENCE_SECONDS)
        await asyncio.to_thread(database.write, [], DECISIONS, passed, decisions[-1].sequence)
