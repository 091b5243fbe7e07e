"""The engine's stages as tasks: their messages in, and each output to the topics that need it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar

import msgspec

from ledgerwatch.engine.aggregate.route import partition_of
from ledgerwatch.engine.alerts.across import by_supplier
from ledgerwatch.engine.alerts.incidents import Notification
from ledgerwatch.engine.alerts.settling import SettleStage, ToSettle
from ledgerwatch.engine.alerts.stage import AlertStage, ToAlerts, entity_key
from ledgerwatch.engine.detect.totals.revisions import published
from ledgerwatch.engine.entities import divided, grouped, home_of
from ledgerwatch.engine.lines import Rejected
from ledgerwatch.engine.messages import (
    Forecasts,
    PlanPart,
    Purchases,
    Reported,
    RunNews,
    Shared,
    Summary,
    Tick,
    ToPartition,
    in_parts,
)
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.partition import PartitionOutput, PartitionStage
from ledgerwatch.engine.published import AlertEvent, IncidentEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.stage import Stage
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Announced, Counted, Coverage, DayTotals, HistoryBegins, Warned
from ledgerwatch.pipeline.runner import Fetched, Step
from ledgerwatch.pipeline.topics import Topic, read_message
from ledgerwatch.report.alert_words import accounts_of

_STEP_SECONDS = 1.0
"""A backlog is committed in steps of about this much work, which bounds a transaction and its memory."""
_JSON = msgspec.json.Encoder()


class _StageTask(ABC):
    inputs: ClassVar[Any]

    def __init__(self, rules: Rules, partition: int, stage: Stage[Any, Any]) -> None:
        self._partition, self._partitions = partition, rules.partitions
        self._stage, self._at_rest = stage, False

    def steps(self, fetched: Fetched) -> Iterator[Step]:
        if self._at_rest and not fetched.messages:
            yield Step(fetched.position)
            return
        step, began = Step(), time.monotonic()
        for offset in self._fold(fetched):
            self._address_outputs(step)
            if time.monotonic() - began > _STEP_SECONDS:
                yield self._finish(step, offset)
                step, began = Step(), time.monotonic()
        self._at_rest = True
        yield self._finish(step, fetched.position)

    def _fold(self, fetched: Fetched) -> Iterator[int]:
        """Yields the next offset to apply, at every point at which the stage may be saved."""
        for message in fetched.messages:
            yield from self._drain(message.offset)
            self._stage.apply(read_message(message.value, self.inputs))
        yield from self._drain(fetched.position)

    def _drain(self, offset: int) -> Iterator[int]:
        """All that the messages before `offset` call for is done before the next is applied."""
        while self._stage.work():
            yield offset
        yield offset

    def _finish(self, step: Step, offset: int) -> Step:
        step.offset, step.changes = offset, self._stage.save()
        self._address_outputs(step)
        return step

    def _address_outputs(self, step: Step) -> None:
        for output in self._stage.outputs:
            self._address(output, step)
        self._stage.outputs.clear()

    def _tell_all(self, step: Step, message: object, topic: Topic) -> None:
        packed = pack(message)
        for partition in range(self._partitions):
            _send(step, packed, topic, partition)

    @abstractmethod
    def _address(self, output: Any, step: Step) -> None: ...


class PartitionTask(_StageTask):
    """Reads one partition of the inbox. Metrics and state topics know it as `judge`."""

    inputs = ToPartition

    def __init__(self, rules: Rules, partition: int, state: State, *, totals_topic: bool = True) -> None:
        self.stage, self.state = PartitionStage(rules, partition, state), state
        self._totals_topic, self._home = totals_topic, partial(home_of, partitions=rules.partitions)
        super().__init__(rules, partition, self.stage)

    def _finish(self, step: Step, offset: int) -> Step:
        step.counts.update({("lines", outcome): count for outcome, count in self.stage.outcomes.items()})
        self.stage.outcomes.clear()
        return super()._finish(step, offset)

    def _address(self, output: PartitionOutput, step: Step) -> None:
        own = self._partition
        match output:
            case Counted():
                for home, counted in divided(output, by=self._home):
                    for packed in packed_lines(counted):
                        _send(step, packed, Topic.SUMMARIES, home)
                        _send(step, packed, Topic.DATABASE, home)
            case HistoryBegins():
                self._tell_all(step, output, Topic.SUMMARIES)
                self._tell_all(step, output, Topic.DATABASE)
            case DayTotals():
                self._store(step, output)
                if self._totals_topic:
                    totals = [(total.account.encode(), _JSON.encode(total)) for total in published(output)]
                    step.outbox[Topic.TOTALS, own] += totals
            case Forecasts():
                self._store(step, output)
            case RunNews():
                _send(step, pack(output), Topic.SUMMARIES, self._home(output.alert.entity))
            case Summary() | PlanPart() | Tick():
                self._tell_all(step, output, Topic.SUMMARIES)
            case Rejected():
                step.outbox[Topic.REJECTED, own].append((None, _JSON.encode(output)))
                step.counts["rejections", output.code] += 1
            case _:
                _send(step, pack(output), Topic.HISTORY, own)

    def _store(self, step: Step, record: DayTotals | Forecasts) -> None:
        for home, positions in grouped(record.names, by=self._home):
            own = record if len(positions) == len(record.names) else record.take(positions)
            _send(step, pack(own), Topic.DATABASE, home)


class _AnnouncingTask(_StageTask):
    """Publishes, notifies and stores the events of a stage that raises alerts."""

    def __init__(self, rules: Rules, partition: int, stage: AlertStage | SettleStage) -> None:
        self._announcing = stage
        super().__init__(rules, partition, stage)

    def _address(self, output: object, step: Step) -> None:
        if isinstance(output, Notification):
            event = output.event
            key = event.data.alert if isinstance(event, AlertEvent) else event.data.incident
            step.outbox[Topic.NOTIFICATIONS, 0].append((key.encode(), self._with_names(event)))
            return
        _send(step, pack(output), Topic.DATABASE, self._partition)
        if isinstance(output, Warned):
            record = output.event.data.warning.encode(), _JSON.encode(output.event)
            for topic in [Topic.WARNINGS, *[Topic.NOTIFICATIONS] * output.live]:
                step.outbox[topic, 0].append(record)
        elif isinstance(output, Announced) and output.alert and not output.within:
            home = partition_of(output.alert.subject, self._partitions)
            step.outbox[Topic.ALERTS, home].append(
                (output.alert.subject.encode(), _JSON.encode(output.alert))
            )
            step.counts["alert_events", output.alert.change] += 1
        elif isinstance(output, Announced) and output.incident:
            step.outbox[Topic.ALERTS, 0].append(
                (output.incident.subject.encode(), _JSON.encode(output.incident))
            )
            step.counts["incident_events", output.incident.change] += 1

    def _with_names(self, event: AlertEvent | IncidentEvent) -> bytes:
        """Of its accounts, since whoever delivers it has no plan."""
        accounts = self._announcing.plan.of(event.data.entity or "").accounts
        codes = sorted(accounts.keys() & accounts_of([event.data]))
        names = {code: accounts[code].name for code in codes if accounts[code].name}
        return _JSON.encode(msgspec.structs.asdict(event) | {"names": names} if names else event)


class AlertTask(_AnnouncingTask):
    """Reads one partition of the summaries topic. Metrics and state topics know it as `group`."""

    inputs = ToAlerts

    def __init__(self, rules: Rules, partition: int, state: State) -> None:
        super().__init__(rules, partition, AlertStage(rules, partition, state))
        self._coverage = state.table("last-coverage", Coverage)
        self._show: Callable[[Coverage], object] = lambda coverage: None

    def show_coverage(self, show: Callable[[Coverage], object]) -> None:
        """Of each entity's last close, and of every close from now on."""
        self._show = show
        for key in self._coverage:
            show(self._coverage[key])

    def _address(self, output: object, step: Step) -> None:
        match output:
            case Purchases():
                for partition, entries in by_supplier(output.lines, self._partitions):
                    _share(step, msgspec.structs.replace(output, lines=entries), partition)
            case Shared():
                _share(step, output, 0)
            case Coverage(entity):
                self._coverage[entity_key(entity),] = output
                self._show(output)
                _send(step, pack(output), Topic.DATABASE, self._partition)
            case Reported():
                self._tell_all(step, output, Topic.FINDINGS)
            case PlanPart():
                self._tell_all(step, output, Topic.FINDINGS)
                _send(step, pack(output), Topic.DATABASE, self._partition)
            case _:
                super()._address(output, step)


class SettleTask(_AnnouncingTask):
    """Reads one partition of the findings topic."""

    inputs = ToSettle

    def __init__(self, rules: Rules, partition: int, state: State) -> None:
        super().__init__(rules, partition, SettleStage(rules, state))


def packed_lines(counted: Counted) -> Iterator[bytes]:
    lines, late = counted.lines, counted.late
    return (packed for _, packed in in_parts(len(lines), lambda span: Counted(lines.part(span), late[span])))


def _share(step: Step, shared: Shared, partition: int) -> None:
    lines = shared.lines
    for _, packed in in_parts(len(lines), lambda span: msgspec.structs.replace(shared, lines=lines[span])):
        _send(step, packed, Topic.FINDINGS, partition)


def _send(step: Step, packed: bytes, topic: Topic, partition: int) -> None:
    step.outbox[topic, partition].append((None, packed))
