"""A settle stage. It compares what the entities share with it, and says when all have closed a day."""

from collections import defaultdict

import msgspec

from ledgerwatch.engine.alerts.group import Group
from ledgerwatch.engine.alerts.incidents import Notification
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.life import alert_event
from ledgerwatch.engine.messages import PlanPart, Purchases, Reported, Shared
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import StoredPlan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import Changes, State, StateTable
from ledgerwatch.engine.stored import Announced, Settled

ToSettle = Shared | Purchases | Reported | PlanPart


class Reports(msgspec.Struct):
    through: dict[int, int] = {}
    """For each alert task, the last day that it has reported."""
    unsettled: list[int] = []
    shared: int = 0
    """How many parts have come, which numbers them."""


class SettleStage:
    def __init__(self, rules: Rules, state: State) -> None:
        self._rules, self._state = rules, state
        self._saved = state.table("reports", Reports)
        self._shared: StateTable[Shared] = state.table("shared", Shared | Purchases)  # type: ignore[arg-type]
        self._own, self._plan = self._saved.get((), Reports), StoredPlan(state)
        self._group = Group(state.within("group"))
        self.outputs: list[Announced | Notification | Settled] = []

    @property
    def plan(self) -> Plan:
        return self._plan.plan

    def apply(self, message: ToSettle) -> None:
        own = self._own
        match message:
            case Shared(day=day):
                own.shared += 1
                self._shared[day, own.shared] = message
            case Reported(partition, day):
                own.through[partition], own.unsettled = day, sorted({*own.unsettled, day})
            case PlanPart():
                self._plan.take(message)

    def work(self) -> bool:
        """Settles one day that every alert task has reported. False when there is none."""
        own = self._own
        if len(own.through) < self._rules.partitions or not own.unsettled:
            return False
        if own.unsettled[0] > min(own.through.values()):
            return False
        day = own.unsettled.pop(0)
        parts = defaultdict(list)
        for part in (self._shared[key] for key in self._shared if key[0] <= day):
            parts[part.entity, isinstance(part, Purchases)].append(part)
        shared = [  # Alert tasks report in any order.
            msgspec.structs.replace(own[-1], lines=frame.concatenate([part.lines for part in own]))
            for _, own in sorted(parts.items())
        ]
        self._shared.delete_before(day + 1)
        for change, alert in self._group.close(day, shared, self._plan.plan):
            event = alert_event(self._rules, day, change, alert)
            self.outputs += [Announced(alert=event), Notification(event)]
        self.outputs.append(Settled(day))
        return True

    def save(self) -> Changes:
        self._saved[()] = self._own
        self._group.save()
        return self._state.take_changes()
