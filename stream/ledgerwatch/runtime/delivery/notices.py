"""What Alertmanager must be told, and when. Instants are in milliseconds, and the time is passed in."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Literal, get_args

import msgspec

from ledgerwatch.engine.days import DAY_MS, to_day
from ledgerwatch.engine.published import (
    Alert,
    AlertEvent,
    FlowWarning,
    Incident,
    IncidentEvent,
    Severity,
    WarningEvent,
)
from ledgerwatch.engine.state import State
from ledgerwatch.runtime.delivery import wording
from ledgerwatch.settings import Settings

LEASE_MS = 7 * DAY_MS
"""How long an alert fires unrenewed. One that lapsed while the workers were down would notify again."""
_SKEW_MS = 60_000
"""Alertmanager ignores an end that its own clock has not reached."""
_SEVERITIES = get_args(Severity)
_STALE_WARNING_MS = 3_600_000
"""A warning that nobody has been told of by then is left to the day's alert."""
_CALLED_OFF = ("withdrawn", "reviewed")


class Notice(msgspec.Struct):
    """An alert, incident or warning that is open, or that people may yet have to hear of."""

    state: Literal["open", "closed", "withdrawn", "reviewed"]
    opened: int
    dated: int
    """Like `opened`, in event time. Its age counts from here."""
    alert: Alert | None = None
    incident: Incident | None = None
    warning: FlowWarning | None = None
    labels: dict[str, str] = {}
    """Set once it is news. They never change, since other labels would make it another alert."""
    escalated: bool = False
    """It became major after it was told as less, so a twin with that severity fires beside it."""
    fired: int = 0
    accepted: int = 0
    ended: int = 0

    @property
    def subject(self) -> Alert | Incident | FlowWarning:
        subject = self.alert or self.incident or self.warning
        assert subject
        return subject


class Stop(msgspec.Struct, frozen=True):
    """When the stage was last known to be running, and its last stop of over a day."""

    running: int
    began: int
    ended: int


class Posted(msgspec.Struct, rename="camel"):
    """An alert as Alertmanager's API takes it."""

    labels: dict[str, str]
    annotations: dict[str, str]
    starts_at: datetime
    ends_at: datetime
    generator_url: str = msgspec.field(name="generatorURL")


@dataclass(frozen=True)
class Round:
    """All that Alertmanager should know at one moment, by notice."""

    firing: dict[int, list[Posted]]
    resolved: dict[int, list[Posted]]

    @property
    def alerts(self) -> list[Posted]:
        return list(chain(*self.firing.values(), *self.resolved.values()))


def _instant(time: str) -> int:
    return round(datetime.fromisoformat(time).timestamp() * 1000)


class Notices:
    def __init__(self, settings: Settings, state: State, behind_ms: int = 0) -> None:
        """`behind_ms` is how far the ledger's present lies before the wall's, in a replay."""
        self._behind_ms = behind_ms
        self._settings, self._table = settings, state.table("notice", Notice)
        self._hold_ms = round(settings.alertmanager.hold_minutes * 60_000)
        self._stops = state.table("stop", Stop)
        self._reviewed = state.table("reviewed", bool)
        """Those that were reviewed while open, whose end is therefore no news."""
        self._notices = {key: self._table[key,] for (key,) in self._table}

    def __iter__(self) -> Iterator[Notice]:
        return iter(self._notices.values())

    def hear(self, event: AlertEvent | IncidentEvent | WarningEvent, now: int) -> None:
        if isinstance(event, WarningEvent):
            self._hear_warning(event, now)
            return
        data, change = event.data, event.change
        key = int(data.alert if isinstance(data, Alert) else data.incident, 16)
        if change in ("updated", "reviewed") and key not in self._notices:
            return  # It is over and dealt with.
        if change in ("closed", "withdrawn") and (key,) in self._reviewed:
            self._reviewed.delete((key,))
            return
        if change == "reviewed":
            self._end_by_review(key, now)
            return
        time = _instant(event.time)
        notice = self._notices.setdefault(key, Notice("open", time, time))
        if isinstance(data, Alert):
            notice.alert = data
        else:
            notice.incident = wording.shortened(data)
        if change == "opened":
            self._reviewed.delete((key,))
            notice.state, notice.opened = "open", time
        elif change != "updated" and notice.state != "reviewed":
            notice.state, notice.ended = "closed" if change == "closed" else "withdrawn", now
        if notice.state == "open" or (change == "closed" and time > notice.opened):
            notice.dated = time  # an account that habitually posts late is scored days afterwards
        elif change == "closed":
            notice.dated = self._settings.days.end(to_day(data.end))  # late rows, which may be a backfill
        self._table[key,] = notice

    def review(self, now: int) -> Round:
        """Decides what is news, and forgets what never will be. Save before sending the round."""
        firing, resolved, oldest = {}, {}, self._oldest_news(now - self._behind_ms)
        for key, notice in list(self._notices.items()):
            if not notice.labels:
                self._consider(key, notice, now, recent=notice.dated >= oldest)
            if not notice.labels:
                continue
            if self._escalates(notice):
                notice.escalated, notice.accepted = True, 0
                self._table[key,] = notice
            if (end := self._end(notice)) is None or now < end:
                firing[key] = self._posted(notice, now + LEASE_MS)
            elif now < end + LEASE_MS:
                resolved[key] = self._posted(notice, now - _SKEW_MS)
            else:
                self._forget(key)
        return Round(firing, resolved)

    def next_end(self, after: int) -> int | None:
        ends = (self._end(notice) for notice in self if notice.labels)
        return min((end for end in ends if end is not None and end > after), default=None)

    def record(self, sent: Round, accepted: list[bool], now: int) -> int:
        """Takes each Alertmanager's answer to a round. Gives how many notices were accepted anew."""
        new = 0
        for key in sent.firing:
            notice = self._notices[key]
            if any(accepted) and not notice.accepted:
                notice.accepted, new = now, new + 1
            elif not any(accepted) and now < notice.accepted + self._hold_ms:
                notice.accepted = 0  # it may have gone down before it told anyone, so the hold begins again
            else:
                continue
            self._table[key,] = notice
        for key in sent.resolved if all(accepted) else ():
            if self._notices[key].state != "open":
                self._forget(key)
        return new

    def _hear_warning(self, event: WarningEvent, now: int) -> None:
        warning, key, time = event.data, int(event.data.warning, 16), _instant(event.time)
        if not warning.outcome:
            if now - time < _STALE_WARNING_MS:
                self._notices[key] = self._table[key,] = Notice("open", time, time, warning=warning)
            return
        if not (notice := self._notices.get(key)):
            return
        notice.warning, heir = warning, int(warning.alert or "0", 16)
        if not notice.labels:
            self._forget(key)
        elif heir and heir not in self._notices:
            # The alert goes on firing under the warning's labels, so nobody is told twice.
            self._forget(key)
            self._notices[heir] = self._table[heir,] = notice
        else:
            notice.state, notice.ended = "closed", now
            self._table[key,] = notice

    def _oldest_news(self, now: int) -> int:
        """What happened while the service was stopped is still news when it has started again."""
        recent = round(self._settings.alertmanager.recent_days * DAY_MS)
        stop = self._stops.get((), lambda: Stop(now, now, now))
        if now - stop.running > DAY_MS:
            stop = self._stops[()] = Stop(now, began=stop.running, ended=now)
        elif now - stop.running > DAY_MS // 2 or () not in self._stops:
            stop = self._stops[()] = Stop(now, stop.began, stop.ended)
        return (stop.began if now - stop.ended < DAY_MS else now) - recent

    def _end_by_review(self, key: int, now: int) -> None:
        notice = self._notices[key]
        if notice.state == "open":
            self._reviewed[key,] = True
        notice.state, notice.ended = "reviewed", now
        self._table[key,] = notice

    def _consider(self, key: int, notice: Notice, now: int, *, recent: bool) -> None:
        settings = self._settings.alertmanager
        grave = _SEVERITIES.index(notice.subject.severity) >= _SEVERITIES.index(settings.min_severity)
        if notice.state in _CALLED_OFF or (notice.state == "closed" and not recent):
            self._forget(key)
        elif recent and grave and settings.urls:
            notice.labels, notice.fired = wording.labels(notice.subject, self._settings.kafka.prefix), now
            self._table[key,] = notice

    def _escalates(self, notice: Notice) -> bool:
        grown = notice.subject.severity == "major" != notice.labels["severity"]
        return (
            self._settings.alertmanager.escalate
            and grown
            and not notice.warning
            and notice.state not in _CALLED_OFF
            and not notice.escalated
        )

    def _end(self, notice: Notice) -> int | None:
        """When to resolve it. Alertmanager tells nobody of an alert that ends before its group is sent."""
        if notice.state in _CALLED_OFF:
            return notice.ended
        if notice.state == "closed" and notice.accepted:
            return max(notice.ended, notice.accepted + self._hold_ms)
        return None

    def _forget(self, key: int) -> None:
        del self._notices[key]
        self._table.delete((key,))

    def _posted(self, notice: Notice, end: int) -> list[Posted]:
        starts, ends = (
            datetime.fromtimestamp(at / 1000, UTC) for at in (notice.fired, max(notice.fired, end))
        )
        link = self._settings.serve.address + wording.page(notice.subject)
        annotations = wording.annotations(notice.subject, notice.state, link)
        twins = [notice.labels, *[notice.labels | {"severity": "major"}] * notice.escalated]
        return [Posted(labels, annotations, starts, ends, link) for labels in twins]
