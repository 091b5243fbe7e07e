"""The streaming service: runs the stages of the partitions that the group gives it."""

import asyncio
import gc
import logging
from collections.abc import Iterator
from functools import partial

from aiokafka import TopicPartition
from kafka.errors import KafkaError

from ledgerwatch.pipeline.routing import RouteTask
from ledgerwatch.pipeline.tasks import AlertTask, PartitionTask, SettleTask
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import memory, metrics, topics
from ledgerwatch.runtime.delivery.dispatch import Destinations
from ledgerwatch.runtime.delivery.stage import Delivering
from ledgerwatch.runtime.earlier_series import sources_as_begun
from ledgerwatch.runtime.membership import Membership
from ledgerwatch.runtime.runner import KafkaRunner
from ledgerwatch.runtime.service import together
from ledgerwatch.runtime.storing import DatabaseWriter, stored_by
from ledgerwatch.runtime.topics import Described
from ledgerwatch.runtime.web import serving
from ledgerwatch.settings import Settings
from ledgerwatch_models.errors import ServiceError

log = logging.getLogger(__name__)
_SOURCE_POLL_SECONDS = 5
_GRACE_SECONDS = 3
"""For a stage to finish its step. One that is cut short leaves a transaction open for its next owner."""


class Worker:
    def __init__(self, settings: Settings, *, accept_gaps: bool = False) -> None:
        self._settings, self._accept_gaps = settings, accept_gaps
        self._membership = Membership(settings.kafka, "worker")
        self._destinations = Destinations(settings)
        self._sources: dict[str, Described] = {}
        self._running: dict[tuple[TopicPartition, str], tuple[KafkaRunner, asyncio.Task[None]]] = {}

    async def run(self) -> None:
        async with serving(self._settings.metrics, metrics.WORKER, self._unready, self._stuck):
            memory.prepare_for_steps()
            await topics.prepare(self._settings)
            self._settings = await sources_as_begun(self._settings)
            await together(self._supervise(), self._store(), self._follow_sources(), self._membership.run())

    def _unready(self) -> str | None:
        if self._membership.slots is None:
            return "joining the group"
        if missing := self._missing_sources():
            return f"waiting for the topic {', '.join(missing)}"
        ready = {key for key, (runner, _) in self._running.items() if runner.ready}
        waiting = [runner.name for runner in self._runners() if (runner.source, runner.topic_id) not in ready]
        return f"recovering {', '.join(waiting)}" if waiting else None

    def _stuck(self) -> str | None:
        return next((runner.stuck for runner, _ in self._running.values() if runner.stuck), None)

    async def _store(self) -> None:
        def partitions() -> list[int]:
            return stored_by(self._membership.slots or (), self._settings)

        async def while_holding(held: list[int]) -> None:
            while partitions() == held:
                await asyncio.sleep(0.25)

        while True:
            if held := partitions():
                await together(DatabaseWriter(self._settings, held).run(), while_holding(held))
            else:
                await while_holding(held)

    def _missing_sources(self) -> list[str]:
        return [
            source.topic for source in self._settings.sources.values() if source.topic not in self._sources
        ]

    async def _follow_sources(self) -> None:
        names = [source.topic for source in self._settings.sources.values()]
        told: list[str] = []
        while True:
            try:
                self._sources |= await asyncio.to_thread(topics.describe, self._settings.kafka, names)
            except (ServiceError, KafkaError, OSError) as error:
                log.warning("%s", error)
            if self._missing_sources() != told and (told := self._missing_sources()):
                log.warning("No day closes until the source topic %s exists", ", ".join(told))
            await asyncio.sleep(1 if told else _SOURCE_POLL_SECONDS)

    def _partition_counts(self) -> dict[str, int]:
        """A missing topic counts as one partition that never reports, which holds the clock."""
        return dict.fromkeys(self._missing_sources(), 1) | {
            name: one.partitions for name, one in self._sources.items()
        }

    def _runners(self) -> Iterator[KafkaRunner]:
        settings, kafka, slots = self._settings, self._settings.kafka, self._membership.slots or frozenset()
        own = partial(topics.partition, kafka)
        runner = partial(KafkaRunner, kafka, accept_gaps=self._accept_gaps)
        for name, source in settings.sources.items():
            described = self._sources.get(source.topic, Described("", 0))
            for number in range(described.partitions):
                if (slot := number % kafka.partitions) in slots:
                    routing = partial(RouteTask, settings, name, number, self._partition_counts)
                    partition = TopicPartition(source.topic, number)
                    yield runner("route", partition, own(Topic.ROUTE_STATE, slot), routing, described.id)
        for slot in slots:
            yield runner(
                "judge",
                own(Topic.INBOX, slot),
                own(Topic.JUDGE_STATE, slot),
                partial(PartitionTask, settings.rules, slot),
            )
            alerting = partial(AlertTask, settings.rules, slot)
            yield runner("group", own(Topic.SUMMARIES, slot), own(Topic.GROUP_STATE, slot), alerting)
            settling = partial(SettleTask, settings.rules, slot)
            yield runner("settle", own(Topic.FINDINGS, slot), own(Topic.GROUP_STATE, slot), settling)
        if 0 in slots:
            delivering = partial(Delivering, settings, self._destinations)
            yield runner("deliver", own(Topic.NOTIFICATIONS, 0), own(Topic.GROUP_STATE, 0), delivering)

    async def _supervise(self) -> None:
        try:
            while True:
                wanted = {(runner.source, runner.topic_id): runner for runner in self._runners()}
                await self._stop([key for key in self._running if key not in wanted])
                for key, runner in wanted.items():
                    if key not in self._running:
                        self._running[key] = runner, asyncio.create_task(runner.run())
                    elif self._running[key][1].done():
                        self._running[key][1].result()
                await asyncio.sleep(0.25)
        finally:
            await self._stop(list(self._running))

    async def _stop(self, keys: list[tuple[TopicPartition, str]]) -> None:
        if not keys:
            return
        for key in keys:
            self._running[key][0].stopping = True
        tasks = [self._running[key][1] for key in keys]
        await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for key in keys:
            del self._running[key]
        gc.collect()  # a partition's state is large, and refers to itself
