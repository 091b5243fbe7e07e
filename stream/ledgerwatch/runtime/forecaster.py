"""The service that keeps the detectors supplied with forecasts.

It keeps no state of its own: the history topic holds the closed totals and says which forecasts are
lacking, and a detector ignores a forecast that it already has. So any copy can take over at any time.
"""

import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import date

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.engine.forecast.schedule import Assignment, Schedule, ToForecaster
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.engine.messages import Forecasts
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.plan import Plan
from ledgerwatch.pipeline.topics import Topic, read_message
from ledgerwatch.runtime import connection, metrics, topics
from ledgerwatch.runtime.earlier_series import seed_as_begun
from ledgerwatch.runtime.membership import Membership
from ledgerwatch.runtime.plan_files import PlanFiles
from ledgerwatch.runtime.reading import from_the_start
from ledgerwatch.runtime.runner import PATIENCE_SECONDS
from ledgerwatch.runtime.sending import discard
from ledgerwatch.runtime.service import together
from ledgerwatch.runtime.web import serving
from ledgerwatch.settings import Settings
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError, ServiceError

log = logging.getLogger(__name__)


class ForecasterService:
    def __init__(
        self, settings: Settings, files: PlanFiles, seed: Seed | None, source: ForecastSource
    ) -> None:
        self._settings, self._files = settings, files
        earliest = max(0, to_day(settings.forecast.score_from or date.min))
        self._assignment = Assignment(
            source, seed, earliest, on_failure=_fall_back, on_forecasts=metrics.FORECASTS.inc
        )
        self._membership = Membership(settings.kafka, "forecaster")
        self._caught_up = False

    async def run(self) -> None:
        async with serving(self._settings.metrics, metrics.FORECASTER, self._unready):
            await topics.prepare(self._settings)
            seed = await seed_as_begun(self._assignment.seed, self._settings)
            self._assignment = replace(self._assignment, seed=seed)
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
        """Until it needs other series' history. It keeps only its own, so it then reads the topic again."""
        while not (owned := self._membership.slots):
            self._caught_up = owned is not None
            await asyncio.sleep(0.25)
        kafka, self._caught_up = self._settings.kafka, False
        producer, consumer = connection.producer(kafka), connection.consumer(kafka)
        stack.push_async_callback(discard, producer, consumer)
        await asyncio.wait_for(asyncio.gather(producer.start(), consumer.start()), PATIENCE_SECONDS)
        await from_the_start(
            consumer, [topics.partition(kafka, Topic.HISTORY, one) for one in range(kafka.partitions)]
        )
        former = self._files.plan.former_codes
        schedule, told = Schedule(self._settings.rules, owned, self._assignment, former), None
        while self._membership.slots in (owned, None):
            await _catch_up(consumer, schedule)
            self._caught_up, plan = True, self._files.plan
            if not former.issuperset(plan.former_codes):
                return
            await self._send(producer, schedule, owned, plan)
            if (obstacle := schedule.obstacle()) and obstacle != told:
                log.warning("Not scoring: %s", told := obstacle)

    async def _send(
        self, producer: AIOKafkaProducer, schedule: Schedule, owned: frozenset[int], plan: Plan
    ) -> None:
        """Each message is computed in a thread, and is on the broker before the next is begun."""
        inbox, messages = Topic.INBOX.named(self._settings.kafka), schedule.messages(plan)
        metrics.WAITING.set(schedule.waiting)
        origin = None
        while self._membership.slots in (owned, None) and (
            made := await asyncio.to_thread(next, messages, None)
        ):
            partition, message = made
            if isinstance(message, Forecasts) and message.start != origin:
                origin = message.start
                log.info("Forecasting from %s. %d more series wait", to_date(origin), schedule.waiting)
            sent = producer.send_and_wait(inbox, pack(message), partition=partition)
            await asyncio.wait_for(sent, PATIENCE_SECONDS)
            metrics.WAITING.set(schedule.waiting)


def _fall_back(error: Exception, accounts: list[str]) -> None:
    """A model that cannot be loaded is tried again. The detectors stand in for it after their deadline."""
    if isinstance(error, InputError | ServiceError):
        raise error
    metrics.FORECAST_FAILURES.inc()
    log.error("A fallback forecast stands in for %s", listed(accounts), exc_info=error)


async def _catch_up(consumer: AIOKafkaConsumer, schedule: Schedule) -> None:
    ends = await consumer.end_offsets(list(consumer.assignment()))
    while True:
        for partition, messages in (await consumer.getmany(timeout_ms=500)).items():
            for message in messages:
                schedule.hear(partition.partition, read_message(message.value, ToForecaster))
        if all([await consumer.position(partition) >= end for partition, end in ends.items()]):
            return
