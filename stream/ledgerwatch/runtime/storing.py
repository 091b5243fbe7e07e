"""Copies the database topic into the database, and passes people's decisions back to the stages.

Nothing waits for it. While the database is away, its messages stay on the topic.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import AsyncExitStack

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from ledgerwatch.database import Database
from ledgerwatch.database.ownership import open_as_owner
from ledgerwatch.database.share import WHOLE, Share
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


def stored_by(slots: Collection[int], settings: Settings) -> list[int]:
    """The partitions that a worker stores. A SQLite file is one machine's, so one worker stores it all."""
    url = settings.database.url
    if url and not url.get_secret_value().startswith("sqlite"):
        return sorted(slots)
    return list(range(settings.kafka.partitions)) if 0 in slots else []


class DatabaseWriter:
    def __init__(self, settings: Settings, partitions: Collection[int]) -> None:
        self._settings, self._kafka = settings, settings.kafka
        self._sources = [topics.partition(settings.kafka, Topic.DATABASE, number) for number in partitions]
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
        consumer.assign(self._sources)
        storings = {}
        for source in self._sources:
            upgraded = first_format == 1 and source.partition == 0
            storings[source] = await self._resume(database, consumer, source, upgraded=upgraded)
            metrics.LAG.labels("store", *source)
            stack.callback(metrics.LAG.remove, "store", *source)
        while True:
            fetched = await self._fetch(consumer)
            for source, storing in storings.items():
                position = await consumer.position(source)
                if fetched[source] or position > (storing.position or 0):
                    await asyncio.to_thread(storing.write, fetched.pop(source), position)
                elif await asyncio.to_thread(storing.has_moved):
                    raise PositionMoved(f"the database {database.name} was restored, and has to catch up")
                lag = (consumer.last_stable_offset(source) or 0) - position
                metrics.LAG.labels("store", *source).set(max(0, lag))
                if source.partition == 0:
                    await self._pass_on_decisions(database, producer)
            self._working = True
            metrics.DATABASE_UP.labels(self._kafka.prefix).set(1)

    async def _resume(
        self, database: Database, consumer: AIOKafkaConsumer, source: TopicPartition, *, upgraded: bool
    ) -> Storing:
        name, share = source.topic, Share(source.partition, self._kafka.partitions)
        storing = await asyncio.to_thread(Storing, database, name, share)
        first = (await consumer.beginning_offsets([source]))[source]
        if lost := (storing.position or 0) < first:
            log.error("%s no longer holds all that %s lacks. Those days' lines are lost", name, database.name)
        if lost or (storing.position is None and upgraded):
            await self._import(database, share if lost else WHOLE)
            await asyncio.to_thread(storing.write, [], first)
        consumer.seek(source, storing.position or 0)
        return storing

    async def _import(self, database: Database, share: Share) -> None:
        """The public topics are kept for ever, so totals and alerts can always be had again."""
        log.info("Copying the alerts and totals topics into %s", database.name)
        events = [
            read_event(one.value) async for one in read_all(self._kafka, Topic.ALERTS.named(self._kafka))
        ]
        await asyncio.to_thread(database.write, list(stored_events(events)))
        decoder, totals = msgspec.json.Decoder(Total), []
        async for message in read_all(self._kafka, Topic.TOTALS.named(self._kafka)):
            if share.has_entity((total := decoder.decode(message.value)).entity):
                totals.append(total)
            if len(totals) == _IMPORTED_AT_ONCE:
                await asyncio.to_thread(database.write, list(stored_totals(totals)), share=share)
                totals.clear()
        await asyncio.to_thread(database.write, list(stored_totals(totals)), share=share)

    async def _fetch(self, consumer: AIOKafkaConsumer) -> defaultdict[TopicPartition, list[bytes]]:
        """A write costs much the same for one message as for many, so a busy topic is gathered for longer."""
        fetched: defaultdict[TopicPartition, list[bytes]] = defaultdict(list)
        size, began = 0, time.monotonic()
        while size < _BATCH_BYTES:
            if time.monotonic() > began + _BATCH_SECONDS + size / _BYTES_TO_WAIT_A_SECOND_MORE:
                break
            for source, messages in (await consumer.getmany(timeout_ms=500)).items():
                fetched[source] += [message.value for message in messages]
                size += sum(len(message.value) for message in messages)
        return fetched

    async def _pass_on_decisions(self, database: Database, producer: AIOKafkaProducer) -> None:
        passed = await asyncio.to_thread(database.position, DECISIONS)
        if not (decisions := await asyncio.to_thread(database.decisions, passed or 0)):
            return
        outbox: Outbox = defaultdict(list)
        for (topic, number), value in addressed(decisions, self._kafka.partitions):
            outbox[topics.partition(self._kafka, topic, number)].append((None, value))
        await asyncio.wait_for(send(producer, outbox), PATIENCE_SECONDS)
        await asyncio.to_thread(database.write, [], DECISIONS, passed, decisions[-1].sequence)
