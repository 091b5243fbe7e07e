"""What Alertmanager must be told, and when."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain

import msgspec

from ledgerwatch.engine.days import DAY_MS
from ledgerwatch.runtime.delivery import wording
from ledgerwatch.runtime.delivery.notices import Notice, Notices
from ledgerwatch.settings import Settings

LEASE_MS = 7 * DAY_MS
"""How long an alert fires unrenewed. One that lapsed while the workers were down would notify again."""
_SKEW_MS = 60_000
"""Alertmanager ignores an end that its own clock has not reached."""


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


class Rounds:
    def __init__(self, settings: Settings, notices: Notices) -> None:
        self._settings, self._notices = settings, notices
        self._hold_ms = round(settings.alertmanager.hold_minutes * 60_000)
        self._worded: dict[int, tuple[object, dict[str, str]]] = {}
        """Each notice's annotations and what they were made from. It may fire for months unchanged."""

    def due(self, now: int) -> Round:
        """Save before sending it."""
        firing, resolved = {}, {}
        for key, notice in self._notices.items():
            if not notice.labels and self._is_news(notice):
                notice.labels, notice.fired = wording.labels(notice.subject, self._settings.kafka.prefix), now
                self._notices.save(key, notice)
            if not notice.labels:
                continue
            if self._escalates(notice):
                notice.escalated, notice.accepted = True, 0
                self._notices.save(key, notice)
            if (end := self._end(notice)) is None or now < end:
                firing[key] = self._posted(key, notice, now + LEASE_MS)
            elif now < end + LEASE_MS:
                resolved[key] = self._posted(key, notice, now - _SKEW_MS)
            else:
                self._release(key, notice)
        return Round(firing, resolved)

    def next_end(self, after: int) -> int | None:
        ends = (self._end(notice) for notice in self._notices if notice.labels)
        return min((end for end in ends if end is not None and end > after), default=None)

    def record(self, sent: Round, accepted: list[bool], now: int) -> int:
        """Takes each Alertmanager's answer to a round. Gives how many notices were accepted anew."""
        new = 0
        for key in sent.firing:
            if not (notice := self._notices.get(key)):
                continue  # A warning was handed over meanwhile.
            if any(accepted) and not notice.accepted:
                notice.accepted, new = now, new + 1
            elif not any(accepted) and now < notice.accepted + self._hold_ms:
                notice.accepted = 0  # it may have gone down before it told anyone, so the hold begins again
            else:
                continue
            self._notices.save(key, notice)
        for key in sent.resolved if all(accepted) else ():
            if (notice := self._notices.get(key)) and notice.resolved:
                self._release(key, notice)
        return new

    def _is_news(self, notice: Notice) -> bool:
        settings = self._settings.alertmanager
        wanted = bool(settings.urls) and notice.reaches(settings.min_severity)
        return wanted and not notice.resolved and self._notices.is_recent(notice)

    def _escalates(self, notice: Notice) -> bool:
        if not self._settings.alertmanager.escalate or notice.warning or notice.resolved or notice.escalated:
            return False
        return notice.reaches("major") and notice.labels["severity"] != "major"

    def _end(self, notice: Notice) -> int | None:
        """When to resolve it."""
        if not notice.resolved:
            return None
        if notice.state != "closed":
            return notice.ended
        # A warning. Alertmanager tells nobody of one that ends before its group is sent.
        return max(notice.ended, notice.accepted + self._hold_ms) if notice.accepted else None

    def _release(self, key: int, notice: Notice) -> None:
        notice.labels, notice.escalated, notice.accepted = {}, False, 0
        self._worded.pop(key, None)
        self._notices.save(key, notice)

    def _posted(self, key: int, notice: Notice, end: int) -> list[Posted]:
        starts, ends = (
            datetime.fromtimestamp(at / 1000, UTC) for at in (notice.fired, max(notice.fired, end))
        )
        link, facts = wording.link(notice, self._settings.serve.url), (notice.subject, notice.state)
        if key not in self._worded or self._worded[key][0] != facts:
            self._worded[key] = facts, wording.annotations(notice, link)
        annotations = self._worded[key][1]
        twins = (
            [notice.labels, notice.labels | {"severity": "major"}] if notice.escalated else [notice.labels]
        )
        return [Posted(labels, annotations, starts, ends, link) for labels in twins]
