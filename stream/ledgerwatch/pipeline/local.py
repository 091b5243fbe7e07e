"""The service in one process, over topics in memory. `backtest`, `watch` and the tests run on it."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ledgerwatch.engine.forecast.schedule import Assignment, Schedule, ToForecaster
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.pipeline.runner import Fetched, Runner, Step, Task, apply_changes
from ledgerwatch.pipeline.tasks import AlertTask, PartitionTask, SettleTask
from ledgerwatch.pipeline.topics import Topic, read_message


class Message(NamedTuple):
    key: bytes | None
    value: bytes | None
    offset: int
    timestamp: int
    headers: tuple[tuple[str, bytes], ...] = ()


@dataclass
class LocalPartition:
    messages: list[Message] = field(default_factory=list)
    end: int = 0

    def append(self, key: bytes | None, value: bytes | None, now: int = 0) -> None:
        self.messages.append(Message(key, value, self.end, now))
        self.end += 1

    def read(self, offset: int) -> list[Message]:
        return self.messages[max(0, offset - self.end + len(self.messages)) :]

    def take(self) -> list[bytes]:
        """The values that it holds, which it then forgets."""
        messages, self.messages = self.messages, []
        return [message.value for message in messages if message.value is not None]


LocalLog = defaultdict[Hashable, LocalPartition]
"""By topic and partition."""


class LocalRunner:
    """Keeps what is committed apart from the running task, which can therefore be lost at any time."""

    def __init__(self, stage: str, log: LocalLog, source: Hashable, build: Callable[[State], Task]) -> None:
        self.stage, self.source, self._log, self._build = stage, source, log, build
        self.saved: dict[str, bytes] = {}
        self.offset = 0
        self._runner: Runner | None = None

    def restart(self) -> None:
        self._runner = None

    def step(self, now: int, limit: int | None = None, crash: Callable[[], bool] = lambda: False) -> bool:
        """Works through what is unread, or `limit` messages of it. True if there was anything to do."""
        if not self._runner:
            self._runner = Runner(self.stage, dict(self.saved))
            for step in self._runner.upgrade():
                self._commit(step, now)
            self._runner.start(self._build)
        source, began = self._log[self.source], self._runner.offset
        messages = source.read(began)[:limit]
        position = messages[-1].offset + 1 if messages else source.end
        busy = bool(messages)
        for step in self._runner.steps(Fetched(messages, position, source.end, now)):
            if crash():
                self.restart()
                return True
            self._commit(step, now)
            busy = busy or bool(step.outbox)
        return busy

    def _commit(self, step: Step, now: int) -> None:
        for address, records in step.outbox.items():
            for key, value in records:
                self._log[address].append(key, value, now)
        apply_changes(self.saved, step.changes)
        self.offset = step.offset


class LocalService:
    def __init__(
        self, rules: Rules, plan: Plan, assignment: Assignment, *, totals_topic: bool = False
    ) -> None:
        self.rules, self.plan, self.assignment = rules, plan, assignment
        self.log: LocalLog = defaultdict(LocalPartition)
        self.now = 0
        """Wall time, which only its owner moves."""
        build = partial(PartitionTask, rules, totals_topic=totals_topic)
        self.partitions = [
            LocalRunner("judge", self.log, (Topic.INBOX, number), partial(build, number))
            for number in range(rules.partitions)
        ]
        self.alert_stages = [
            LocalRunner("group", self.log, (Topic.SUMMARIES, number), partial(AlertTask, rules, number))
            for number in range(rules.partitions)
        ]
        self.settle_stages = [
            LocalRunner("settle", self.log, (Topic.FINDINGS, number), partial(SettleTask, rules, number))
            for number in range(rules.partitions)
        ]
        self.restart_forecaster()

    @property
    def runners(self) -> list[LocalRunner]:
        return [*self.partitions, *self.alert_stages, *self.settle_stages]

    def restart_forecaster(self) -> None:
        self.schedule = Schedule(self.rules, frozenset(range(self.rules.partitions)), self.assignment)
        self._heard = [0] * self.rules.partitions

    def forecast(self) -> bool:
        """True if the forecaster sent anything."""
        for number, offset in enumerate(self._heard):
            history = self.log[Topic.HISTORY, number]
            for message in history.read(offset):
                self.schedule.hear(number, read_message(message.value or b"", ToForecaster))
            self._heard[number] = history.end
        sent = False
        for number, made in self.schedule.messages(self.plan):
            self.log[Topic.INBOX, number].append(None, pack(made), self.now)
            sent = True
        return sent

    def settle(self) -> None:
        """Runs every stage until none has anything left to do."""
        while any([*(runner.step(self.now) for runner in self.runners), self.forecast()]):
            pass
