"""The service that keeps the judges supplied with forecasts.

It keeps no state of its own: the history topic holds the closed totals and says which forecasts are
lacking, and a judge ignores a forecast that it already has. So any copy can take over at any time.
"""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import AsyncExitStack
from datetime import date

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

from ledgerwatch.engine.aggregate.totalling import Past
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.forecast.history import Chronicle
from ledgerwatch.engine.forecast.schedule import Schedule
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.engine.messages import Forecasts, Roster, ToForecaster
from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.runtime import connection, metrics, topics
from ledgerwatch.runtime.membership import Membership
from ledgerwatch.runtime.plan_files import PlanFiles
from ledgerwatch.runtime.reading import from_the_start
from ledgerwatch.runtime.runner import PATIENCE_SECONDS
from ledgerwatch.runtime.sending import discard
from ledgerwatch.runtime.service import together
from ledgerwatch.runtime.topics import Topic
from ledgerwatch.runtime.web import serving
from ledgerwatch.settings import Settings
from ledgerwatch_models.errors import InputError

log = logging.getLogger(__name__)


class ForecasterService:
    def __init__(
        self, settings: Settings, files: PlanFiles, past: Past | None, outlook: ForecastSource
    ) -> None:
        self._settings, self._files, self._past, self._outlook = settings, files, past, outlook
        self._membership = Membership(settings.kafka, "forecaster")
        self._caught_up = False

    async def run(self) -> None:
        async with serving(self._settings.metrics, metrics.FORECASTER, self._unready):
            await topics.prepare(self._settings)
            await together(self._keep_serving(), self._follow_edits(), self._membership.run())

    def _unready(self) -> str | None:
        if self._membership.slots is None:
            return "joining the group"
        return None if self._caught_up else "reading closed totals"

    async def _follow_edits(self) -> None:
        while True:
            await asyncio.sleep(1)
            await asyncio.to_thread(self._files.refresh)

    async def _keep_serving(self) -> None:
        pause = 1
        while True:
            try:
                async with AsyncExitStack() as stack:
                    await self._serve(stack)
            except InputError:
                raise
            except Exception as error:
                expected = isinstance(error, KafkaError | OSError)
                log.warning("Forecasting starts again after %r", error, exc_info=not expected)
                metrics.FORECAST_FAILURES.inc()
                pause, self._caught_up = 2 if self._caught_up else min(2 * pause, 15), False
                await asyncio.sleep(pause)

    async def _serve(self, stack: AsyncExitStack) -> None:
        kafka = self._settings.kafka
        producer, consumer = connection.producer(kafka), connection.consumer(kafka)
        stack.push_async_callback(discard, producer, consumer)
        await asyncio.wait_for(asyncio.gather(producer.start(), consumer.start()), PATIENCE_SECONDS)
        await from_the_start(
            consumer, [topics.partition(kafka, Topic.HISTORY, one) for one in range(kafka.partitions)]
        )
        chronicle = Chronicle(kafka.partitions, self._past, lambda series: True)
        schedule, waited, warned = Schedule(chronicle, self._outlook), 0, None
        earliest = to_day(self._settings.forecast.score_from or date.min)
        while True:
            await _catch_up(consumer, chronicle)
            self._caught_up = True
            owned, plan = self._membership.slots or frozenset(), self._files.plan
            if mismatch := chronicle.mismatch():
                if warned != (warned := mismatch):
                    log.warning("Not scoring: %s", mismatch)
                continue
            if (live_from := chronicle.start(earliest)) is None:
                if self._past and waited < (waited := min(chronicle.closed)):
                    log.info(
                        "Not scoring yet: up to %s the feed holds less than the history", to_date(waited)
                    )
                continue
            await self._send(producer, schedule.rosters(live_from, owned), owned)
            origins = await asyncio.to_thread(schedule.due, plan, owned)
            metrics.WAITING.set(sum(map(len, origins.values())))
            for origin, names in origins.items():
                log.info("Forecasting %d series from %s", len(names), to_date(origin))
            await self._send(producer, schedule.forecasts(origins, plan), owned)

    async def _send(
        self,
        producer: AIOKafkaProducer,
        records: Iterable[tuple[int, Roster | Forecasts]],
        owned: frozenset[int],
    ) -> None:
        """Each record is computed in a thread, and is on the broker before the next is begun."""
        inbox, remaining = Topic.INBOX.named(self._settings.kafka), iter(records)
        while self._membership.slots == owned and (made := await asyncio.to_thread(next, remaining, None)):
            partition, record = made
            await asyncio.wait_for(
                producer.send_and_wait(inbox, pack(record), partition=partition), PATIENCE_SECONDS
            )
            if isinstance(record, Forecasts):
                metrics.FORECASTS.inc(len(record.names))
                metrics.WAITING.dec(len(record.names))


async def _catch_up(consumer: AIOKafkaConsumer, chronicle: Chronicle) -> None:
    ends = await consumer.end_offsets(list(consumer.assignment()))
    while True:
        for partition, messages in (await consumer.getmany(timeout_ms=500)).items():
            for message in messages:
                chronicle.apply(partition.partition, unpack(message.value, ToForecaster))  # type: ignore[arg-type]
        if all([await consumer.position(partition) >= end for partition, end in ends.items()]):
            return
