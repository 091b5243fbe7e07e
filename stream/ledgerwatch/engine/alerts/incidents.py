"""The group stage: forms an incident when accounts break together, and alone decides what is notified."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import msgspec

from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS
from ledgerwatch.engine.messages import Raised, Summary, ToGroup
from ledgerwatch.engine.published import Alert, AlertEvent, Change, Incident, IncidentEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.engine.watch import LOOK_BACK

MIN_ACCOUNTS = 5
TIMES_USUAL = 4
"""An incident has MIN_ACCOUNTS more new alerts in a day than this many times the usual number."""
LISTED = 1000
_LISTED_CHARACTERS = 150_000
_USUAL_DAYS = 30


@dataclass(frozen=True)
class Notification:
    event: AlertEvent | IncidentEvent


class Head(msgspec.Struct):
    summarised: dict[int, int] = {}
    """For each judge."""
    through: int = 0
    lines: dict[int, int] = {}
    watched: dict[int, int] = {}
    usual: float = 0.002
    """New alerts for each watched series and day."""
    raised: int = 0


class Member(msgspec.Struct):
    incident: int
    state: str


class Ongoing(msgspec.Struct):
    """An incident, keyed by the day on which it opened."""

    silent: bool
    direction: str
    start: int
    last: int
    revision: int = 0
    states: dict[str, int] = {}
    """How many members were last opened, closed or withdrawn."""
    alerts: list[str] = []
    accounts: list[str] = []


class Group:
    def __init__(self, rules: Rules, state: State) -> None:
        self._rules, self._state = rules, state
        self._heads, self._waiting = state.table("head", Head), state.table("waiting", AlertEvent)
        self._members, self._incidents = state.table("member", Member), state.table("incident", Ongoing)
        self.head = self._heads.get((), Head)
        self._unsettled = {self._waiting[key].data.alert: key[0] for key in self._waiting}
        """The day for which each alert's newest event waits."""
        self.outputs: list[IncidentEvent | Notification] = []

    def apply(self, record: ToGroup) -> None:
        head = self.head
        match record:
            case Raised(day, event) if day <= head.through and self._follows_up(event):
                self._dispatch(head.through, [event], self._ongoing())
            case Raised(day, event):
                head.raised += 1
                # Scoring that waited for a forecast is dated before a restatement that came meanwhile.
                day = self._unsettled[event.data.alert] = max(day, self._unsettled.get(event.data.alert, 0))
                self._waiting[day, head.raised] = event
            case Summary(partition, day, lines, watched):
                head.summarised[partition] = day
                head.lines[day] = head.lines.get(day, 0) + lines
                head.watched[day] = head.watched.get(day, 0) + watched

    def work(self) -> bool:
        """Settles one day that every judge has summarised. False when there is none."""
        head = self.head
        if len(head.summarised) < self._rules.partitions or not head.lines:
            return False
        day = min(head.lines)
        if day > min(head.summarised.values()):
            return False
        # Alerts that restatements opened since the last day join this one, so a late batch is one incident.
        keys = [key for key in self._waiting if key[0] <= day]
        events = sorted((self._waiting[key] for key in keys), key=lambda e: (e.data.alert, e.data.revision))
        self._settle(day, events, silent=head.lines.pop(day) == 0, watched=head.watched.pop(day))
        for key in keys:
            self._waiting.delete(key)
        self._unsettled = {alert: last for alert, last in self._unsettled.items() if last > day}
        self._forget_before(day - self._rules.restatement_days - LOOK_BACK)
        head.through = day
        return True

    def save(self) -> Changes:
        self._heads[()] = self.head
        return self._state.take_changes()

    def _follows_up(self, event: AlertEvent) -> bool:
        return event.change != "opened" and event.data.alert not in self._unsettled

    def _ongoing(self) -> dict[int, Ongoing]:
        return {key: self._incidents[key,] for (key,) in self._incidents}

    def _settle(self, day: int, events: list[AlertEvent], *, silent: bool, watched: int) -> None:
        new = [e.data for e in events if e.change == "opened" and e.data.revision == 1]
        incidents = self._ongoing()
        key, members = self._gather(day, new, incidents, silent=silent, watched=watched)
        for alert in members:
            self._members[_number(alert),] = Member(key, "")
            incident = incidents[key]
            incident.start = min(incident.start, to_day(alert.start))
            if len(incident.alerts) < LISTED and sum(map(len, incident.accounts)) < _LISTED_CHARACTERS:
                incident.alerts.append(alert.alert)
                incident.accounts.append(alert.account)
        if watched and not members:
            self.head.usual += (len(new) / watched - self.head.usual) / _USUAL_DAYS
        self._dispatch(day, events, incidents)

    def _dispatch(self, day: int, events: list[AlertEvent], incidents: dict[int, Ongoing]) -> None:
        """An alert is told through its incident, if it has one."""
        before = {key: dict(incident.states) for key, incident in incidents.items()}
        for event in events:
            if (_number(event.data),) not in self._members:
                self.outputs.append(Notification(event))
                continue
            member = self._members[_number(event.data),]
            incident = incidents[member.incident]
            incident.last = max(incident.last, to_day(event.data.end))
            if event.change != "updated":
                states = Counter(incident.states) + Counter([event.change]) - Counter([member.state])
                incident.states = dict(states)
                self._members[_number(event.data),] = Member(member.incident, event.change)
        for key, incident in incidents.items():
            for change in _changes(before[key], incident.states):
                self._tell(key, incident, day, change)
            self._incidents[key,] = incident

    def _gather(
        self, day: int, new: list[Alert], incidents: dict[int, Ongoing], *, silent: bool, watched: int
    ) -> tuple[int, list[Alert]]:
        """The incident that the day's new alerts belong to, if any, and which of them do."""
        if not new:
            return day, []
        stopped = [alert for alert in new if silent and to_day(alert.end) == day]
        many = len(new) >= MIN_ACCOUNTS + TIMES_USUAL * self.head.usual * watched
        directions = Counter(alert.direction for alert in new)
        direction = max(sorted(directions), key=directions.__getitem__)
        related = [alert for alert in new if alert.direction == direction or alert.severity != "major"]
        if directions[direction] * 3 < len(new) * 2:
            related = new  # both sides of the ledger moved

        key = max(incidents, default=0)
        latest = incidents.get(key)
        if latest and latest.last >= day - 1 - MAX_IDLE_DAYS and _mostly_open(latest):
            if latest.silent and stopped:
                return key, stopped
            if many and not stopped:
                return key, related
            if not many:
                backdated = [a for a in new if a.direction == latest.direction and to_day(a.start) <= key]
                return key, backdated
        if len(stopped) < 2 and not many:
            return day, []
        incidents[day] = Ongoing(len(stopped) >= 2, direction, day, 0)
        return day, stopped if len(stopped) >= 2 else related

    def _tell(self, key: int, incident: Ongoing, day: int, change: Change) -> None:
        incident.revision += 1
        id_ = hashlib.sha256(f"incident\n{key}".encode()).hexdigest()[:16]
        count = sum(incident.states.values())
        what = "The feed was silent" if incident.silent else "Many accounts broke together"
        data = Incident(
            incident=id_,
            revision=incident.revision,
            start=to_date(incident.start),
            end=to_date(incident.last),
            severity="major",
            silent=incident.silent,
            count=count,
            alerts=list(incident.alerts),
            accounts=list(incident.accounts),
            summary=f"{what} on {to_date(key)}: {count:,} accounts were far from their forecasts",
        )
        event = IncidentEvent(
            id=f"{id_}-{data.revision}",
            type=f"ledgerwatch.incident.{change}",
            subject=id_,
            time=self._rules.days.end_text(day),
            data=data,
        )
        self.outputs += [event, Notification(event)]

    def _forget_before(self, day: int) -> None:
        for key in self._incidents:
            incident = self._incidents[key]
            if incident.last < day and not incident.states.get("opened"):
                self._incidents.delete(key)
                for member in self._members:
                    if self._members[member].incident == key[0]:
                        self._members.delete(member)


def _number(alert: Alert) -> int:
    return int(alert.alert, 16)


def _mostly_open(incident: Ongoing) -> bool:
    return incident.states.get("opened", 0) * 2 >= sum(incident.states.values())


def _changes(before: dict[str, int], after: dict[str, int]) -> list[Change]:
    """An incident is open while any of its alerts is, and withdrawn once they all are."""
    if before == after:
        return []
    if set(after) == {"withdrawn"}:
        return ["withdrawn"] if before else ["opened", "withdrawn"]
    if "opened" in after:
        grew = sum(after.values()) > sum(before.values())
        return ["opened"] if "opened" not in before else ["updated"] * grew
    return ["closed"] * ("opened" in before) if before else ["opened", "closed"]
