"""The deliver stage: follows the notifications topic and keeps Alertmanager told.

Each round posts every alert that should be firing or resolved, so a round may be lost or repeated without
harm. It is sent only after the step that decided it is committed, and the stream never waits for it.
"""

import asyncio
from collections.abc import Iterator

from ledgerwatch.engine.published import read_notification
from ledgerwatch.engine.state import State
from ledgerwatch.pipeline.runner import Fetched, Step
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.delivery import gauges
from ledgerwatch.runtime.delivery.client import PATIENCE_SECONDS, Alertmanagers
from ledgerwatch.runtime.delivery.notices import Notices, Round
from ledgerwatch.settings import Settings

_RENEW_MS = 60_000
"""Alertmanager forgets its alerts when it restarts."""
_FIRST_RETRY_MS, _LAST_RETRY_MS = 1000, 30_000


class Delivering:
    def __init__(self, settings: Settings, alertmanagers: Alertmanagers, state: State) -> None:
        self._alertmanagers, self._state = alertmanagers, state
        self._notices, self._rounds = Notices(settings, state), state.table("round", int)
        self._sending: tuple[Round, asyncio.Task[list[bool]]] | None = None
        self._news, self._began, self._due, self._retry_ms = False, 0, 0, _FIRST_RETRY_MS
        # There is one deliver stage, so it speaks for the whole service.
        metrics.PARTITIONS.set(settings.kafka.partitions)
        metrics.GRACE.set(settings.rules.grace_ms / 1000)
        gauges.show(self._notices)

    def steps(self, fetched: Fetched) -> Iterator[Step]:
        now = fetched.now
        if self._sending and self._sending[1].done():
            (sent, task), self._sending = self._sending, None
            self._record(sent, task.result(), now)
        for message in fetched.messages:
            self._notices.hear(read_notification(message.value), now)
            self._news = True
        # What is still unread may close or withdraw what has just opened.
        ready = not self._sending and fetched.position >= fetched.end and (self._news or now >= self._due)
        round_ = self._review(now) if ready else None
        deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
        yield Step(fetched.position, changes=self._state.take_changes())
        if fetched.messages:
            gauges.show(self._notices)
        if round_ and self._alertmanagers.urls:
            self._sending = round_, asyncio.create_task(self._alertmanagers.post(round_.alerts, deadline))

    def close(self) -> None:
        if self._sending:
            self._sending[1].cancel()
        gauges.show([])
        metrics.ALERTMANAGER_UP.clear()
        for gauge in metrics.PARTITIONS, metrics.GRACE, metrics.UNDELIVERED:
            gauge.set(0)

    def _review(self, now: int) -> Round:
        round_ = self._notices.review(now)
        if round_.alerts:
            # This forces a commit, which fails in a worker that has lost the stage and holds stale alerts.
            self._rounds[()] = now
        self._news, self._began, self._due = False, now, now + _RENEW_MS
        return round_

    def _record(self, sent: Round, accepted: list[bool], now: int) -> None:
        metrics.NOTIFICATIONS.inc(self._notices.record(sent, accepted, now))
        metrics.UNDELIVERED.set(sum(bool(one.labels) and not one.accepted for one in self._notices))
        for url, up in zip(self._alertmanagers.urls, accepted, strict=True):
            metrics.ALERTMANAGER_UP.labels(url).set(up)
        if all(accepted):
            self._retry_ms = _FIRST_RETRY_MS
        else:
            self._due, self._retry_ms = now + self._retry_ms, min(2 * self._retry_ms, _LAST_RETRY_MS)
        self._due = min(self._due, self._notices.next_end(self._began) or self._due)
