"""The alert stage. It sees the whole ledger, and settles each day once every partition has reported it."""

import msgspec
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.aggregate.uncounted import UNCOUNTED
from ledgerwatch.engine.alerts.incidents import Incidents, Notification
from ledgerwatch.engine.alerts.lifecycle import News
from ledgerwatch.engine.alerts.raising import Raising
from ledgerwatch.engine.intraday.monitor import Monitor
from ledgerwatch.engine.messages import Finding, PlanPart, Raised, Summary, Tick
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import assembled, gather
from ledgerwatch.engine.published import AlertEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.engine.stored import Announced, Counted, DaySoFar, HistoryBegins, Reviewed, Settled, Warned

ToAlerts = Finding | Summary | Counted | HistoryBegins | PlanPart | Reviewed | Raised | Tick


class Settling(msgspec.Struct):
    summarised: dict[int, int] = {}
    """For each partition, the last day that it has reported."""
    settled: int = 0
    lines: dict[int, int] = {}
    watched: dict[int, int] = {}
    """These two are for each day that is not yet settled."""
    findings: int = 0
    """How many have had to wait, which numbers them."""


class AlertStage:
    def __init__(self, rules: Rules, state: State) -> None:
        self._rules, self._state = rules, state
        self._saved, self._waiting = state.table("settling", Settling), state.table("finding", Finding)
        self._own = self._saved.get((), Settling)
        self._waiting_until = {self._waiting[key].alert.alert: key[0] for key in self._waiting}
        """The day for which each run's newest finding waits."""
        self._plan_parts, self._arriving = state.table("plan", PlanPart), state.table("arriving", PlanPart)
        self.plan = assembled([self._plan_parts[key] for key in self._plan_parts]) or Plan()
        self._raising, self._incidents = Raising(rules, state), Incidents(rules, state)
        self._monitor = Monitor(rules, state)
        self.outputs: list[Announced | Notification | PlanPart | Settled | Warned | DaySoFar] = []

    def apply(self, message: ToAlerts) -> None:
        own = self._own
        match message:
            case Reviewed() if self._heard_before(message):
                pass
            case Finding(day, change, alert) if alert.check == UNCOUNTED:
                self._announce(max(day, own.settled + 1), [(change, alert)])
            case Finding():
                self._take(message)
            case Summary(partition, day, lines, watched):
                own.summarised[partition] = day
                own.lines[day] = own.lines.get(day, 0) + lines
                own.watched[day] = own.watched.get(day, 0) + watched
            case Counted():
                self._raising.detector.add(message)
                self._monitor.add(message.lines)
            case Tick():
                self.outputs += self._monitor.tick(message, self.plan)
            case HistoryBegins(until):
                self._raising.detector.forget_before(until)
                self._monitor.begin_history(until)
            case Raised(day, event):
                self.outputs += self._incidents.hear(day, event)
            case PlanPart():
                self._take_plan(message)
            case Reviewed():
                self._raising.review(message, self.plan)
                self.outputs += self._incidents.review(message)

    def work(self) -> bool:
        """Settles one day that every partition has reported. False when there is none."""
        own = self._own
        if len(own.summarised) < self._rules.partitions or not own.lines:
            return False
        day = min(own.lines)
        if day > min(own.summarised.values()):
            return False
        keys = [key for key in self._waiting if key[0] <= day]
        # Partitions report in any order.
        findings = sorted(
            (self._waiting[key] for key in keys), key=lambda f: (f.alert.alert, f.alert.revision)
        )
        self._announce(day, self._raising.close(day, findings, self.plan))
        for key in keys:
            self._waiting.delete(key)
        self._waiting_until = {run: last for run, last in self._waiting_until.items() if last > day}
        silent = own.lines.pop(day) == 0 and self._rules.whole_feed
        stop = self._monitor.feed_stop(day, self.plan)
        news = self._incidents.settle(day, silent=silent, watched=own.watched.pop(day), stop=stop)
        # A hand-over goes first, so that its alert is not notified afresh.
        notified = [one.event for one in news if isinstance(one, Notification)]
        self.outputs += [*self._monitor.settle(day, notified, stop), *news]
        self.outputs.append(Settled(day))
        own.settled = day
        return True

    def save(self) -> Changes:
        self._saved[()] = self._own
        self._raising.detector.save()
        self._incidents.save()
        self._monitor.save()
        return self._state.take_changes()

    def _take(self, finding: Finding) -> None:
        """What late lines change is told at once, unless earlier news of the same run is waiting."""
        own, run = self._own, finding.alert.alert
        if finding.day <= own.settled and run not in self._waiting_until:
            self._announce(finding.day, self._raising.restate(finding, self.plan))
            return
        own.findings += 1
        # Scoring that waited for a forecast is dated before a restatement that came meanwhile.
        day = self._waiting_until[run] = max(finding.day, self._waiting_until.get(run, 0))
        self._waiting[day, own.findings] = finding

    def _announce(self, day: int, news: list[News]) -> None:
        for change, alert in news:
            event = AlertEvent(
                id=f"{alert.alert}-{alert.revision}",
                source=self._rules.source,
                type=f"ledgerwatch.alert.{change}",
                subject=alert.account,
                time=self._rules.days.end_text(day),
                data=alert,
            )
            self.outputs.append(Announced(alert=event))
            self.outputs += self._incidents.hear(day, event)

    def _heard_before(self, reviewed: Reviewed) -> bool:
        """A worker that dies while it passes verdicts on sends them again. A new database reuses numbers."""
        heard, key = self._state.table("verdict-heard", int), (reviewed.sequence,)
        digest = xxh3_64_intdigest(pack(reviewed))
        repeated = key in heard and heard[key] == digest
        heard[key] = digest
        return repeated

    def _take_plan(self, part: PlanPart) -> None:
        parts = gather([self._arriving[key] for key in self._arriving], part)
        plan = assembled(parts)
        self._arriving.replace({} if plan else {(one.part,): one for one in parts})
        if plan:
            self.plan = plan
            self._plan_parts.replace({(one.part,): one for one in parts})
            self.outputs += parts  # The database gets them together, or not at all.
