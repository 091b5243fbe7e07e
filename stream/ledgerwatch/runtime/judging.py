"""The judge and group stages on Kafka: their records in, and their outputs to the right topics."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import msgspec
from prometheus_client import Gauge

from ledgerwatch.engine.alerts.incidents import Group, Notification
from ledgerwatch.engine.judge import Judge, Output
from ledgerwatch.engine.lines import Rejected
from ledgerwatch.engine.messages import Raised, Summary, ToGroup, ToJudge
from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.engine.published import AlertEvent, IncidentEvent
from ledgerwatch.engine.stage import Stage
from ledgerwatch.engine.state import State
from ledgerwatch.engine.totals import Totals
from ledgerwatch.runtime import metrics, topics
from ledgerwatch.runtime.runner import Fetched, Step
from ledgerwatch.runtime.topics import Topic
from ledgerwatch.settings import Settings

_STEP_SECONDS = 0.5
"""A backlog is committed in steps of about this much work, which bounds a transaction and its memory."""
_JSON = msgspec.json.Encoder()


class _Folding(ABC):
    records: ClassVar[Any]

    def __init__(self, settings: Settings, stage: Stage[Any, Any]) -> None:
        self._kafka, self._stage, self._settled = settings.kafka, stage, False

    def steps(self, fetched: Fetched) -> Iterator[Step]:
        if self._settled and not fetched.messages:
            yield Step(fetched.position)
            return
        step, began = Step(), time.monotonic()
        for offset in self._fold(fetched):
            for output in self._stage.outputs:
                self._address(output, step)
            self._stage.outputs.clear()
            if time.monotonic() - began > _STEP_SECONDS:
                yield self._finish(step, offset)
                step, began = Step(), time.monotonic()
        self._settled = True
        yield self._finish(step, fetched.position)

    def _fold(self, fetched: Fetched) -> Iterator[int]:
        """Yields the next offset to apply, at every point at which the stage may be saved."""
        for message in [*fetched.messages, None]:
            offset = message.offset if message else fetched.position
            while self._stage.work():
                yield offset
            yield offset
            if message:
                self._stage.apply(unpack(message.value, self.records))

    def _finish(self, step: Step, offset: int) -> Step:
        step.offset, step.changes = offset, self._stage.save()
        return step

    def _to(self, step: Step, topic: Topic, partition: int) -> list[tuple[bytes | None, bytes | None]]:
        return step.outbox[topics.partition(self._kafka, topic, partition)]

    @abstractmethod
    def _address(self, output: Any, step: Step) -> None: ...


class Judging(_Folding):
    records = ToJudge

    def __init__(self, settings: Settings, partition: int, state: State) -> None:
        self._judge, self._partition = Judge(settings.rules, partition, state), partition
        super().__init__(settings, self._judge)
        judge, book, days = self._judge, self._judge.book, settings.days

        def watched() -> int:
            return int((book.series["watch"] <= judge.head.closed + 1).sum())

        self._gauges: list[tuple[Gauge, list[str], Callable[[], float]]] = [
            (metrics.CLOSED, [], lambda: judge.head.closed and days.end(judge.head.closed) // 1000),
            (metrics.ACCOUNTS, ["watched"], watched),
            (metrics.ACCOUNTS, ["warming-up"], lambda: len(book.names) - watched()),
            (metrics.UNSCORED, [], judge.unscored_days),
            (metrics.OPEN_ALERTS, [], lambda: int(book.series["open"].sum())),
            (metrics.STATE, [], state.size),
        ]
        for gauge, labels, value in self._gauges:
            gauge.labels(*labels, partition).set_function(value)

    def close(self) -> None:
        for gauge, labels, _ in self._gauges:
            gauge.remove(*labels, self._partition)

    def _finish(self, step: Step, offset: int) -> Step:
        step.counts += [
            (metrics.LINES.labels(outcome), count) for outcome, count in self._judge.outcomes.items()
        ]
        self._judge.outcomes.clear()
        return super()._finish(step, offset)

    def _address(self, output: Output, step: Step) -> None:
        own = self._partition
        match output:
            case Totals():
                records = [(total.account.encode(), _JSON.encode(total)) for total in output.published()]
                self._to(step, Topic.TOTALS, own).extend(records)
            case Rejected():
                self._to(step, Topic.REJECTED, own).append((None, _JSON.encode(output)))
                step.counts.append((metrics.REJECTIONS.labels(output.code), 1))
            case Raised(event=event):
                self._to(step, Topic.ALERTS, own).append((event.subject.encode(), _JSON.encode(event)))
                self._to(step, Topic.SUMMARIES, 0).append((None, pack(output)))
                step.counts.append((metrics.ALERT_EVENTS.labels(event.change), 1))
            case Summary():
                self._to(step, Topic.SUMMARIES, 0).append((None, pack(output)))
            case _:
                self._to(step, Topic.HISTORY, own).append((None, pack(output)))


class Grouping(_Folding):
    records = ToGroup

    def __init__(self, settings: Settings, state: State) -> None:
        super().__init__(settings, Group(settings.rules, state))

    def close(self) -> None:
        pass

    def _address(self, output: IncidentEvent | Notification, step: Step) -> None:
        if isinstance(output, Notification):
            event = output.event
            key = event.data.alert if isinstance(event, AlertEvent) else event.data.incident
            self._to(step, Topic.NOTIFICATIONS, 0).append((key.encode(), _JSON.encode(event)))
        else:
            self._to(step, Topic.ALERTS, 0).append((output.subject.encode(), _JSON.encode(output)))
            step.counts.append((metrics.INCIDENT_EVENTS.labels(output.change), 1))
