"""The deliver stage: follows the notifications topic, and keeps people told.

Nothing is sent until the step that decided it is committed, and the stream never waits for an answer.
Alertmanager is posted every alert that should be firing or resolved, so a post may be lost or repeated.
"""

import asyncio
from collections.abc import Iterator, Sequence

from ledgerwatch.engine.state import State
from ledgerwatch.pipeline.runner import Fetched, Step
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.delivery import gauges
from ledgerwatch.runtime.delivery.client import PATIENCE_SECONDS
from ledgerwatch.runtime.delivery.dispatch import Answers, Destinations, Dispatch, Dispatcher
from ledgerwatch.runtime.delivery.letters import latest_morning
from ledgerwatch.settings import Settings

_RENEW_MS = 60_000
"""Alertmanager forgets its alerts when it restarts."""
_FIRST_RETRY_MS, _LAST_RETRY_MS = 1000, 30_000
_LAST_LETTER_RETRY_MS = 300_000
"""A mail server locks out whoever keeps failing to log in."""


class Delivering:
    def __init__(self, settings: Settings, destinations: Destinations, state: State) -> None:
        self._settings, self._destinations, self._state = settings, destinations, state
        self._dispatcher, self._rounds = Dispatcher(settings, destinations, state), state.table("round", int)
        self._sending: tuple[Dispatch, asyncio.Task[Answers]] | None = None
        self._news, self._began, self._due, self._retry_ms = False, 0, 0, _FIRST_RETRY_MS
        self._resting: dict[int, tuple[int, int]] = {}
        """For each receiver that failed, when it is next tried, and the pause if it fails again."""
        # There is one deliver stage, so it speaks for the whole service.
        metrics.PARTITIONS.set(settings.kafka.partitions)
        metrics.GRACE.set(settings.rules.grace_ms / 1000)
        gauges.show(self._dispatcher.notices)

    def steps(self, fetched: Fetched) -> Iterator[Step]:
        now = fetched.now
        if self._sending and self._sending[1].done():
            (sent, task), self._sending = self._sending, None
            self._record(sent, task.result(), now)
        for message in fetched.messages:
            self._dispatcher.notices.hear(message.value, now)
            self._news = True
        # What is still unread may close or withdraw what has just opened.
        ready = not self._sending and fetched.position >= fetched.end and (self._news or now >= self._due)
        dispatch = self._prepare(now) if ready else None
        deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
        yield Step(fetched.position, changes=self._state.take_changes())
        if fetched.messages:
            gauges.show(self._dispatcher.notices)
        if dispatch:
            self._sending = dispatch, asyncio.create_task(self._destinations.send(dispatch, deadline))

    def close(self) -> None:
        if self._sending:
            self._sending[1].cancel()
        gauges.show([])
        metrics.ALERTMANAGER_UP.clear()
        metrics.RECEIVER_UP.clear()
        for gauge in metrics.PARTITIONS, metrics.GRACE, metrics.UNDELIVERED:
            gauge.set(0)

    def _prepare(self, now: int) -> Dispatch:
        due = self._dispatcher.due(now, latest_morning(self._settings, now))
        letters = [one for one in due.letters if self._resting.get(one.receiver.id, (0, 0))[0] <= now]
        if due.round.alerts or letters:
            # This forces a commit, which fails in a worker that has lost the stage and holds stale alerts.
            self._rounds[()] = now
        self._news, self._began, self._due = False, now, now + _RENEW_MS
        return Dispatch(due.round, letters)

    def _record(self, sent: Dispatch, answers: Answers, now: int) -> None:
        metrics.NOTIFICATIONS.inc(self._dispatcher.record(sent, answers, now))
        self._note_alertmanagers(answers.alertmanagers, now)
        for letter, taken in zip(sent.letters, answers.letters, strict=True):
            metrics.RECEIVER_UP.labels(letter.receiver.name).set(taken)
            _, pause = self._resting.pop(letter.receiver.id, (0, _FIRST_RETRY_MS))
            if not taken:
                self._resting[letter.receiver.id] = now + pause, min(2 * pause, _LAST_LETTER_RETRY_MS)
        retries = [at for at, _ in self._resting.values() if at > self._began]
        self._due = min(self._due, self._dispatcher.rounds.next_end(self._began) or self._due, *retries)

    def _note_alertmanagers(self, accepted: Sequence[bool], now: int) -> None:
        metrics.UNDELIVERED.set(
            sum(bool(one.labels) and not one.accepted for one in self._dispatcher.notices)
        )
        for url, up in zip(self._destinations.alertmanagers.urls, accepted, strict=True):
            metrics.ALERTMANAGER_UP.labels(url).set(up)
        if all(accepted):
            self._retry_ms = _FIRST_RETRY_MS
        else:
            self._due, self._retry_ms = now + self._retry_ms, min(2 * self._retry_ms, _LAST_RETRY_MS)
