"""One entity's checks, alerts, incidents and warnings. They never hear of another entity."""

import msgspec
import numpy as np

from ledgerwatch.engine.aggregate.uncounted import UNCOUNTED
from ledgerwatch.engine.alerts.incidents import Incidents, Notification
from ledgerwatch.engine.alerts.raising import Raising
from ledgerwatch.engine.intraday.monitor import Monitor
from ledgerwatch.engine.life import News, alert_event
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.messages import RunNews, Shared, Tick
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import AlertEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Announced, CheckRun, Counted, Coverage, DaySoFar, Reviewed, Warned

FromEntity = Announced | Notification | Warned | DaySoFar | Shared | Coverage


class Entity(msgspec.Struct):
    name: str
    first: int = 2**30
    """The first day at whose close anything was known of it. No earlier day is closed."""
    settled: int = 0
    findings: int = 0
    """How many have had to wait, which numbers them."""


class EntityStage:
    def __init__(self, rules: Rules, own: Entity, state: State, plan: Plan) -> None:
        self._rules, self.own, self.plan = rules, own, plan
        self._waiting = state.table("finding", RunNews)
        self._waiting_until = {self._waiting[key].alert.alert: key[0] for key in self._waiting}
        """The day for which each run's newest finding waits."""
        self._raising, self._incidents = Raising(rules, state), Incidents(rules, state, own.name)
        self._monitor = Monitor(rules, state, own.name)
        self._received: list[Counted] = []

    def is_due(self, day: int) -> bool:
        return self.own.settled < day and self.own.first <= day

    def exists_by(self, day: int) -> None:
        self.own.first = min(self.own.first, day)

    def begin_history(self, until: int) -> None:
        self._raising.begin_history(until)
        self._monitor.begin_history(until)

    def receive(self, counted: Counted) -> None:
        """Call `count` before anything else but a `tick`."""
        self.exists_by(int((counted.lines.rows["day"] + counted.late).min(initial=self.own.first)))
        self._monitor.add(counted.lines)
        self._received.append(counted)

    def count(self) -> list[FromEntity]:
        """All that was received is counted together, since a few lines cost as much as thousands."""
        if not self._received:
            return []
        parts, self._received = self._received, []
        lines, late = Lines.concatenate([one.lines for one in parts]), [one.late for one in parts]
        return self._tell_at_once(self._raising.add(Counted(lines, np.concatenate(late)), self.plan))

    def tick(self, tick: Tick) -> list[FromEntity]:
        return [*self._monitor.tick(tick, self.plan)]

    def take(self, finding: RunNews) -> list[FromEntity]:
        """What late lines change is told at once, unless earlier news of the same run is waiting."""
        own, run = self.own, finding.alert.alert
        self.exists_by(finding.day)
        if finding.alert.check == UNCOUNTED:
            return self._announce(max(finding.day, own.settled + 1), [(finding.change, finding.alert)])
        if finding.day <= own.settled and run not in self._waiting_until:
            return self._announce(finding.day, self._raising.restate(finding, self.plan))
        own.findings += 1
        # Scoring that waited for a forecast is dated before a restatement that came meanwhile.
        day = self._waiting_until[run] = max(finding.day, self._waiting_until.get(run, 0))
        self._waiting[day, own.findings] = finding
        return []

    def hear(self, day: int, event: AlertEvent) -> list[FromEntity]:
        """Of an event that is on the alerts topic, and has yet to be notified."""
        self.exists_by(day)
        return [*self._incidents.hear(day, event)]

    def review(self, reviewed: Reviewed) -> list[FromEntity]:
        self._raising.review(reviewed, self.plan)
        return [*self._incidents.review(reviewed)]

    def learn(self, day: int) -> list[FromEntity] | None:
        """Takes in a part of the history, before its first close. None if no part is left."""
        return [*self._raising.take_shared(day)] if self._raising.learn(day, self.plan) else None

    def close(self, day: int, lines: int, watched: int) -> list[FromEntity]:
        """The entity had so many `lines` on that day, and so many series were `watched`."""
        keys = [key for key in self._waiting if key[0] <= day]
        # Partitions report in any order.
        findings = sorted(
            (self._waiting[key] for key in keys), key=lambda f: (f.alert.alert, f.alert.revision)
        )
        outputs = self._announce(day, self._raising.close(day, findings, self.plan))
        for key in keys:
            self._waiting.delete(key)
        self._waiting_until = {run: last for run, last in self._waiting_until.items() if last > day}
        silent, stop = lines == 0 and self._rules.whole_feed, self._monitor.feed_stop(day, self.plan)
        news = self._incidents.settle(day, silent=silent, watched=watched, stop=stop)
        # A hand-over goes first, so that its alert is not notified afresh.
        notified = [one.event for one in news if isinstance(one, Notification)]
        outputs += [*self._monitor.settle(day, notified, stop), *news]
        self.own.settled = day
        checks = [CheckRun(name, not why, why) for name, why in self._raising.coverage(self.plan).items()]
        outputs += [Coverage(self.own.name, day, checks), *self._raising.take_shared(day)]
        return outputs + self._tell_at_once(self._raising.at_once(self.plan))

    def save(self) -> None:
        self._raising.save()
        self._incidents.save()
        self._monitor.save()

    def _tell_at_once(self, news: list[News]) -> list[FromEntity]:
        """These wait for no close, and so join no incident."""
        events = (alert_event(self._rules, self.own.settled + 1, *one) for one in news)
        return [output for event in events for output in (Announced(alert=event), Notification(event))]

    def _announce(self, day: int, news: list[News]) -> list[FromEntity]:
        outputs: list[FromEntity] = []
        for change, alert in news:
            event = alert_event(self._rules, day, change, alert)
            outputs += [Announced(alert=event), *self.hear(day, event)]
        return outputs
