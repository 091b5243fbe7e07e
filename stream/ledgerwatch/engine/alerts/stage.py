"""The alert stage of one partition. It gives each of its entities their own messages, state and plan.

A day is closed, for one entity after another, once every inbox partition has reported it.
"""

from collections import Counter
from collections.abc import Iterator

import msgspec
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.alerts.entity import Entity, EntityStage, FromEntity
from ledgerwatch.engine.entities import divided
from ledgerwatch.engine.messages import PlanPart, Reported, RunNews, Summary, Tick
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import StoredPlan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.engine.stored import Announced, Counted, HistoryBegins, Reviewed

ToAlerts = RunNews | Summary | Counted | HistoryBegins | PlanPart | Reviewed | Announced | Tick
FromAlerts = FromEntity | PlanPart | Reported
_COUNTED_AT_ONCE = 100_000


class Settling(msgspec.Struct):
    summarised: dict[int, int] = {}
    """For each inbox partition, the last day that it has reported."""
    lines: dict[int, dict[str, int]] = {}
    watched: dict[int, dict[str, int]] = {}
    """These two are for each day that is not yet settled, by entity."""
    history_until: int = 0
    ticks: dict[int, Tick] = {}
    """These two are what a new entity has missed."""


class AlertStage:
    def __init__(self, rules: Rules, partition: int, state: State) -> None:
        self._rules, self._partition, self._state = rules, partition, state
        self._saved, self._roll = state.table("settling", Settling), state.table("entity", Entity)
        self._own, self._plan = self._saved.get((), Settling), StoredPlan(state)
        self._entities = {own.name: self._stage(own) for own in (self._roll[key] for key in self._roll)}
        self._unsaved: set[str] = set()
        self._received = 0
        """At least as many lines as the entities have yet to count."""
        self.outputs: list[FromAlerts] = []

    @property
    def plan(self) -> Plan:
        return self._plan.plan

    def apply(self, message: ToAlerts) -> None:
        if not isinstance(message, Counted | Tick | Summary) or self._received >= _COUNTED_AT_ONCE:
            self._count()
        match message:
            case Counted():
                for name, counted in divided(message, by=str):
                    self._entity(name).receive(counted)
                self._received += len(message.lines)
            case RunNews(alert=alert):
                self.outputs += self._entity(alert.entity).take(message)
            case Announced(alert=event) if event:  # The first release published it, and did not notify it.
                self.outputs += self._entity("").hear(self._rules.days.ending(event.time), event)
            case Reviewed(alert=alert) if not self._heard_before(message):
                self.outputs += self._entity(alert.entity).review(message)
            case Summary():
                self._take_summary(message)
            case Tick():
                self._own.ticks[message.partition] = message
                for entity in self._each():
                    self.outputs += entity.tick(message)
            case HistoryBegins(until):
                self._own.history_until = until
                for entity in self._each():
                    entity.begin_history(until)
            case PlanPart():
                self._take_plan(message)

    def work(self) -> bool:
        """Closes one entity's day. False when no day has been reported by every inbox partition."""
        own = self._own
        if len(own.summarised) < self._rules.partitions or not own.lines:
            return False
        day = min(own.lines)
        if day > min(own.summarised.values()):
            return False
        if due := [name for name, entity in self._entities.items() if entity.is_due(day)]:
            name = min(due)
            lines, watched = own.lines[day].get(name, 0), own.watched[day].get(name, 0)
            self.outputs += self._entity(name).count()
            learnt = self._entity(name).learn(day)
            self.outputs += self._entity(name).close(day, lines, watched) if learnt is None else learnt
        else:
            del own.lines[day], own.watched[day]
            self.outputs.append(Reported(self._partition, day))
        return True

    def save(self) -> Changes:
        """It may add to the outputs."""
        self._count()
        self._saved[()] = self._own
        for name in self._unsaved:
            self._entities[name].save()
            self._roll[entity_key(name),] = self._entities[name].own
        self._unsaved.clear()
        return self._state.take_changes()

    def _count(self) -> None:
        self._received = 0
        for name in sorted(self._unsaved):
            self.outputs += self._entities[name].count()

    def _entity(self, name: str | None) -> EntityStage:
        """One that is about to change."""
        name = name or ""
        if name not in self._entities:
            entity = self._entities[name] = self._stage(Entity(name))
            if self._own.history_until:
                entity.begin_history(self._own.history_until)
            for tick in self._own.ticks.values():
                entity.tick(tick)
        self._unsaved.add(name)
        return self._entities[name]

    def _each(self) -> Iterator[EntityStage]:
        return map(self._entity, sorted(self._entities))

    def _stage(self, own: Entity) -> EntityStage:
        state = self._state.within(f"{entity_key(own.name):016x}") if own.name else self._state
        return EntityStage(self._rules, own, state, self._plan.plan.of(own.name))

    def _take_summary(self, summary: Summary) -> None:
        own, day = self._own, summary.day
        own.summarised[summary.partition] = day
        for sums, counts in (own.lines, summary.lines), (own.watched, summary.watched):
            sums[day] = dict(Counter(sums.get(day)) + Counter(counts))

    def _take_plan(self, part: PlanPart) -> None:
        if not (parts := self._plan.take(part)):
            return
        for name, entity in self._entities.items():
            entity.plan = self._plan.plan.of(name)
        if self._partition == 0:
            self.outputs += parts  # The database gets them together, or not at all.

    def _heard_before(self, reviewed: Reviewed) -> bool:
        """A worker that dies while it passes verdicts on sends them again. A new database reuses numbers."""
        heard, key = self._state.table("verdict-heard", int), (reviewed.sequence,)
        digest = xxh3_64_intdigest(pack(reviewed)[1:])
        repeated = key in heard and heard[key] == digest
        heard[key] = digest
        return repeated


def entity_key(name: str) -> int:
    return xxh3_64_intdigest(name.encode())
