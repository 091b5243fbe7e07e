"""Forms an incident when accounts break together, and decides what is notified."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import msgspec

from ledgerwatch.engine.alerts.signals import number
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS
from ledgerwatch.engine.detect.totals.day_state import LOOK_BACK
from ledgerwatch.engine.entities import qualified
from ledgerwatch.engine.intraday.handover import falls_short
from ledgerwatch.engine.intraday.quarters import spoken, utc_text
from ledgerwatch.engine.life import Phase, alert_event, changes
from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Announced, Reviewed

MIN_ACCOUNTS = 5
TIMES_USUAL = 4
"""An incident has MIN_ACCOUNTS more new alerts in a day than this many times the usual number."""
LISTED = 1000
_LISTED_CHARACTERS = 150_000
_USUAL_DAYS = 30


@dataclass(frozen=True)
class Notification:
    """Of an event, or that an alert or incident has been `reviewed`, or `reopened` by an Undo."""

    event: AlertEvent | IncidentEvent


FromIncidents = Announced | Notification


class Grouping(msgspec.Struct):
    settled: int = 0
    usual: float = 0.002
    """New alerts for each watched series and day."""
    heard: int = 0
    """How many events have had to wait, which numbers them."""


class Member(msgspec.Struct):
    incident: int
    state: str
    reviewed: bool = False
    corrected: bool = False

    @property
    def dealt_with(self) -> bool:
        return (self.reviewed or self.corrected) and self.state != "withdrawn"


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
    reviewed: int = 0
    """How many members have been dealt with."""
    stop: int | None = None
    """The instant at which the feed stopped."""

    @property
    def size(self) -> int:
        return sum(self.states.values())

    @property
    def undecided(self) -> int:
        return self.size - self.states.get("withdrawn", 0) - self.reviewed

    @property
    def phase(self) -> Phase:
        """It is open while any of its alerts is, and withdrawn once they all are."""
        return "open" if "opened" in self.states else "closed" if "closed" in self.states else "withdrawn"

    def goes_on(self, day: int) -> bool:
        """It is recent, and most of its alerts are still open."""
        return self.last >= day - 1 - MAX_IDLE_DAYS and 2 * self.states.get("opened", 0) >= self.size

    def include(self, alert: Alert) -> None:
        self.start = min(self.start, to_day(alert.start))
        if len(self.alerts) < LISTED and sum(map(len, self.accounts)) < _LISTED_CHARACTERS:
            self.alerts.append(alert.alert)
            self.accounts.append(alert.account)


class Incidents:
    def __init__(self, rules: Rules, state: State, entity: str = "") -> None:
        self._rules, self._entity = rules, entity
        self._saved, self._waiting = state.table("grouping", Grouping), state.table("waiting", AlertEvent)
        self._members, self._incidents = state.table("member", Member), state.table("incident", Ongoing)
        self._own = self._saved.get((), Grouping)
        self._unsettled = {self._waiting[key].data.alert: key[0] for key in self._waiting}
        """The day for which each alert's newest event waits."""

    def hear(self, day: int, event: AlertEvent) -> list[FromIncidents]:
        """A new alert waits for its day to be settled, since it may be one of many."""
        own, alert = self._own, event.data.alert
        if day <= own.settled and event.change != "opened" and alert not in self._unsettled:
            return list(self._dispatch(own.settled, [event], self._ongoing()))
        own.heard += 1
        day = self._unsettled[alert] = max(day, self._unsettled.get(alert, 0))
        self._waiting[day, own.heard] = event
        return []

    def settle(self, day: int, *, silent: bool, watched: int, stop: int | None = None) -> list[FromIncidents]:
        """`stop` is the instant at which the feed stopped, if that spoilt the day."""
        # Alerts that restatements opened since the last day join this one, so a late batch is one incident.
        keys = [key for key in self._waiting if key[0] <= day]
        events = sorted((self._waiting[key] for key in keys), key=lambda e: (e.data.alert, e.data.revision))
        new = {e.data.alert: e for e in events if e.change == "opened" and e.data.revision == 1}
        incidents, alerts = self._ongoing(), [event.data for event in new.values()]
        many = len(new) >= MIN_ACCOUNTS + TIMES_USUAL * self._own.usual * watched
        opened_on, members = _gather(day, alerts, incidents, silent=silent, many=many, stop=stop)
        for alert in members:
            self._members[number(alert.alert),] = Member(opened_on, "")
            incidents[opened_on].include(alert)
        if watched and not members:
            self._own.usual += (len(new) / watched - self._own.usual) / _USUAL_DAYS
        news = list(self._dispatch(day, events, incidents))
        news += [Announced(alert=new[alert.alert], within=self._id(opened_on)) for alert in members]
        for key in keys:
            self._waiting.delete(key)
        self._unsettled = {alert: last for alert, last in self._unsettled.items() if last > day}
        self._forget_before(day - self._rules.restatement_days - LOOK_BACK)
        self._own.settled = day
        return news

    def review(self, reviewed: Reviewed) -> list[FromIncidents]:
        """It follows any event of its alert that is still waiting."""
        change = "reopened" if reviewed.verdict == "reversed" else "reviewed"
        event = alert_event(self._rules, self._own.settled, change, reviewed.alert)
        return self.hear(self._own.settled, msgspec.structs.replace(event, id=f"{event.id}-{change}"))

    def save(self) -> None:
        self._saved[()] = self._own

    def _id(self, day: int) -> str:
        return hashlib.sha256(qualified(f"incident\n{day}", self._entity).encode()).hexdigest()[:16]

    def _ongoing(self) -> dict[int, Ongoing]:
        return {key: self._incidents[key,] for (key,) in self._incidents}

    def _dispatch(
        self, day: int, events: list[AlertEvent], incidents: dict[int, Ongoing]
    ) -> Iterator[FromIncidents]:
        """An alert is told through its incident, if it has one."""
        before = {key: copy(incident) for key, incident in incidents.items()}
        for event in events:
            if (alert := (number(event.data.alert),)) in self._members:
                member = self._members[alert]
                _apply(event, member, incidents[member.incident])
                self._members[alert] = member
            else:
                yield Notification(event)
        for key, incident in incidents.items():
            yield from self._tell(key, before[key], incident, day)
            self._incidents[key,] = incident

    def _tell(self, key: int, before: Ongoing, incident: Ongoing, day: int) -> Iterator[FromIncidents]:
        grew = incident.phase == "open" and incident.size > before.size
        told = changes(before.phase, incident.phase, differs=grew)
        if not before.size and incident.phase == "withdrawn":  # Its alerts name it, so it has to be known.
            told = ["opened", "withdrawn"]
        for change in told:
            incident.revision += 1
            event = self._event(key, incident, day, change)
            yield from (Announced(incident=event), Notification(event))
        was_waiting = before.undecided > 0 or "opened" in told
        if was_waiting and incident.reviewed and incident.undecided <= 0:
            yield Notification(self._event(key, incident, day, "reviewed"))
        elif not was_waiting and incident.undecided > 0:
            yield Notification(self._event(key, incident, day, "reopened"))

    def _event(self, key: int, incident: Ongoing, day: int, change: str) -> IncidentEvent:
        id_, count = self._id(key), incident.size
        what = "The feed was silent" if incident.silent else "Many accounts broke together"
        what += f" on {to_date(key)}"
        if incident.stop:
            what = f"The feed stopped at {spoken(self._rules.days, incident.stop)}"
        were = "account was far from its forecast" if count == 1 else "accounts were far from their forecasts"
        data = Incident(
            incident=id_,
            entity=self._entity or None,
            revision=incident.revision,
            start=to_date(incident.start),
            end=to_date(incident.last),
            severity="major",
            silent=incident.silent,
            count=count,
            alerts=list(incident.alerts),
            accounts=list(incident.accounts),
            summary=f"{what}: {count:,} {were}",
            stopped=utc_text(incident.stop) if incident.stop else None,
        )
        return IncidentEvent(
            id=f"{id_}-{data.revision}",
            source=self._rules.source,
            type=f"ledgerwatch.incident.{change}",
            subject=id_,
            time=self._rules.days.end_text(day),
            data=data,
        )

    def _forget_before(self, day: int) -> None:
        for key in self._incidents:
            incident = self._incidents[key]
            if incident.last < day and incident.phase != "open" and incident.undecided <= 0:
                self._incidents.delete(key)
                for member in self._members:
                    if self._members[member].incident == key[0]:
                        self._members.delete(member)


def _gather(
    day: int, new: list[Alert], incidents: dict[int, Ongoing], *, silent: bool, many: bool, stop: int | None
) -> tuple[int, list[Alert]]:
    """The incident that the day's new alerts belong to, if any, and which of them do."""
    if not new:
        return day, []
    stopped = [one for one in new if to_day(one.end) == day and (silent or (stop and falls_short(one)))]
    direction, crowd = _crowd(new)
    key = max(incidents, default=0)
    latest = incidents.get(key)
    if latest and stopped and stop and latest.stop == stop:
        return key, stopped
    if latest and latest.goes_on(day):
        if latest.silent and stopped and not (stop and latest.stop):
            return key, stopped
        if many and not stopped:
            return key, crowd
        if not many and not (stop and stopped):
            backdated = [one for one in new if one.direction == latest.direction and to_day(one.start) <= key]
            return key, backdated
    is_feed = len(stopped) >= (1 if stop else 2)
    if not is_feed and not many:
        return day, []
    incidents[day] = Ongoing(is_feed, direction, day, 0, stop=stop if is_feed else None)
    return day, stopped if is_feed else crowd


def _crowd(new: list[Alert]) -> tuple[str, list[Alert]]:
    """The way that most went, and all but the major alerts that went against it."""
    directions = Counter(alert.direction for alert in new)
    direction = max(sorted(directions), key=directions.__getitem__)
    if directions[direction] * 3 < len(new) * 2:  # both sides of the ledger moved
        return direction, new
    return direction, [alert for alert in new if alert.direction == direction or alert.severity != "major"]


def _apply(event: AlertEvent, member: Member, incident: Ongoing) -> None:
    incident.reviewed -= member.dealt_with
    if event.change in ("reviewed", "reopened"):
        member.reviewed = event.change == "reviewed"
    else:
        member.corrected = event.data.corrected is not None
        incident.last = max(incident.last, to_day(event.data.end))
    if event.change in ("opened", "closed", "withdrawn"):
        states = Counter(incident.states) + Counter([event.change]) - Counter([member.state])
        incident.states, member.state = dict(states), event.change
    if event.change == "opened":
        member.reviewed = False  # More of it has come, so it is back in the queue.
    incident.reviewed += member.dealt_with
