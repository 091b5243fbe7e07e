"""What people should know of, from when it is news until it is resolved.

Only a verdict, a correction or a withdrawal resolves an alert. That no more of its error has come does not.
Instants are in milliseconds, and the time is passed in.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, get_args

import msgspec

from ledgerwatch.database.alerts import id_of
from ledgerwatch.engine.days import DAY_MS
from ledgerwatch.engine.published import (
    Alert,
    FlowWarning,
    Incident,
    Severity,
    WarningEvent,
    read_notification,
)
from ledgerwatch.engine.state import State
from ledgerwatch.settings import Settings

Subject = Alert | Incident | FlowWarning
_SEVERITIES = get_args(Severity)
_NAMED_ACCOUNTS = 10
_STALE_WARNING_MS = 3_600_000
"""A warning that nobody has been told of by then is left to the day's alert."""
_KEPT_MS = 30 * DAY_MS
"""After it is resolved: for a receiver that is down, and in case the verdict is undone."""


class Notice(msgspec.Struct):
    """An alert, incident or warning that is open, or that people may yet have to hear of."""

    state: Literal["open", "closed", "withdrawn", "reviewed", "corrected"]
    dated: int
    """When it was found or last grew, in event time. Its age counts from here, whatever its lines' dates."""
    alert: Alert | None = None
    incident: Incident | None = None
    warning: FlowWarning | None = None
    names: dict[str, str] = {}
    """Of its accounts, by code."""
    ongoing: bool = False
    """More of it may come. This outlasts a verdict, which may be undone."""
    ended: int = 0

    owed: bool = False
    """It is news for the receivers under [notify], however long they take to hear it."""
    told: dict[int, Severity] = {}
    """The receivers that take it for unresolved, and how grave they think it."""

    labels: dict[str, str] = {}
    """Set once it is news for Alertmanager. They never change, since others would make it another alert."""
    escalated: bool = False
    """It became major after it was told as less, so a twin with that severity fires beside it."""
    fired: int = 0
    accepted: int = 0

    @property
    def subject(self) -> Subject:
        subject = self.alert or self.incident or self.warning
        assert subject
        return subject

    @property
    def resolved(self) -> bool:
        """A warning takes no verdict, so it is over when it closes."""
        return self.state != "open" and (self.state != "closed" or isinstance(self.subject, FlowWarning))

    def reaches(self, severity: Severity) -> bool:
        return _SEVERITIES.index(self.subject.severity) >= _SEVERITIES.index(severity)


class _Named(msgspec.Struct):
    """What a notification holds beside its event."""

    names: dict[str, str] = {}


class Stop(msgspec.Struct, frozen=True):
    """When the stage was last known to be running, and its last stop of over a day."""

    running: int
    began: int
    ended: int


class Notices:
    def __init__(self, settings: Settings, state: State) -> None:
        self._recent_ms = round(settings.alertmanager.recent_days * DAY_MS)
        self._table, self._stops = state.table("notice", Notice), state.table("stop", Stop)
        self._notices = {key: self._table[key,] for (key,) in self._table}
        self._oldest_news = 0

    def __iter__(self) -> Iterator[Notice]:
        return iter(self._notices.values())

    def items(self) -> list[tuple[int, Notice]]:
        return list(self._notices.items())

    def get(self, key: int) -> Notice | None:
        return self._notices.get(key)

    def save(self, key: int, notice: Notice) -> None:
        self._notices[key] = self._table[key,] = notice

    def is_recent(self, notice: Notice) -> bool:
        """As of the last call of `age`."""
        return notice.dated >= self._oldest_news

    def hear(self, notification: bytes, now: int) -> None:
        event = read_notification(notification)
        if isinstance(event, WarningEvent):
            self._hear_warning(event, now)
            return
        data, change, time = event.data, event.change, _instant(event.time)
        key = int(id_of(data), 16)
        if change != "opened" and key not in self._notices:
            return  # It is over and dealt with.
        notice = self._notices.get(key) or Notice("open", time)
        was_resolved = notice.resolved
        if change not in ("reviewed", "reopened"):  # These two carry it as the reviewer saw it.
            _describe(notice, data)
            notice.names = msgspec.json.decode(notification, type=_Named).names
        if change == "opened" and was_resolved:
            notice.told = {}  # More of it has come since the verdict.
        _move_on(notice, change)
        if notice.resolved and not was_resolved:
            notice.ended = now
        elif notice.state == "open" or change in ("closed", "reopened"):
            notice.dated = time
        self.save(key, notice)

    def age(self, now: int, behind_ms: int = 0) -> None:
        """Forgets what will never be news. In a replay, the ledger's present is `behind_ms` before `now`."""
        self._oldest_news = self._news_since(now - behind_ms)
        for key, notice in self.items():
            if notice.labels:
                continue
            was_news = notice.owed or bool(notice.fired)
            if notice.resolved:
                awaited = bool(notice.told) or (notice.state == "reviewed" and was_news)
                needed = awaited and now < notice.ended + _KEPT_MS
            else:
                needed = notice.state == "open" or notice.owed or self.is_recent(notice)
            if not needed:
                self._forget(key)

    def _hear_warning(self, event: WarningEvent, now: int) -> None:
        warning, key, time = event.data, int(event.data.warning, 16), _instant(event.time)
        if not warning.outcome:
            if now - time < _STALE_WARNING_MS:
                self.save(key, Notice("open", time, warning=warning))
            return
        if not (notice := self._notices.get(key)):
            return
        notice.warning, heir = warning, int(warning.alert or "0", 16)
        if not (notice.labels or notice.told):
            self._forget(key)
        elif heir and heir not in self._notices:
            # The alert takes the warning's place, so nobody is told twice.
            self._forget(key)
            self.save(heir, notice)
        else:
            notice.state, notice.ended = "closed", now
            if warning.outcome != "recovered":
                notice.told = {}  # Nothing has been put right, and the alert speaks for it.
            self.save(key, notice)

    def _news_since(self, now: int) -> int:
        """What happened while the service was stopped is still news when it has started again."""
        stop = self._stops.get((), lambda: Stop(now, now, now))
        if now - stop.running > DAY_MS:
            stop = self._stops[()] = Stop(now, began=stop.running, ended=now)
        elif now - stop.running > DAY_MS // 2 or () not in self._stops:
            stop = self._stops[()] = Stop(now, stop.began, stop.ended)
        return (stop.began if now - stop.ended < DAY_MS else now) - self._recent_ms

    def _forget(self, key: int) -> None:
        del self._notices[key]
        self._table.delete((key,))


def _describe(notice: Notice, data: Alert | Incident) -> None:
    if isinstance(data, Alert):
        notice.alert = data
    else:
        notice.incident = msgspec.structs.replace(data, alerts=[], accounts=data.accounts[:_NAMED_ACCOUNTS])


def _move_on(notice: Notice, change: str) -> None:
    if change == "opened" or notice.state == "open":
        notice.ongoing = True
    if change == "closed":
        notice.ongoing = False
    if change == "withdrawn" or (notice.state == "withdrawn" and change != "opened"):
        notice.state = "withdrawn"
    elif notice.alert and notice.alert.corrected:
        notice.state = "corrected"
    elif change == "reviewed":
        notice.state = "reviewed"
    elif notice.state != "reviewed" or change in ("opened", "reopened"):
        notice.state = "open" if notice.ongoing else "closed"


def _instant(time: str) -> int:
    return round(datetime.fromisoformat(time).timestamp() * 1000)
