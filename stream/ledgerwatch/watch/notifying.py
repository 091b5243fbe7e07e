"""Tells people of a run's news. What is not taken is sent again by the next run."""

import asyncio
import time
from collections.abc import Iterable

from ledgerwatch.engine.published import read_event
from ledgerwatch.engine.state import State
from ledgerwatch.runtime.delivery.client import PATIENCE_SECONDS, Alertmanagers
from ledgerwatch.runtime.delivery.notices import Notices
from ledgerwatch.settings import Settings


def now_ms() -> int:
    return time.time_ns() // 10**6


class Notifier:
    def __init__(self, settings: Settings, state: State) -> None:
        self._settings, self._state = settings, state

    def hear(self, notifications: Iterable[bytes], until: int) -> None:
        """`until` is the last day that has been judged. Commit the state before sending."""
        behind_ms = max(0, now_ms() - self._settings.days.end(until + 1))
        self._notices = Notices(self._settings, self._state, behind_ms)
        for value in notifications:
            self._notices.hear(read_event(value), now_ms())
        self._round = self._notices.review(now_ms())

    def send(self) -> None:
        """Commit the state afterwards, or the next run sends the same again."""

        async def post() -> list[bool]:
            deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
            return await Alertmanagers(self._settings.alertmanager).post(self._round.alerts, deadline)

        if self._settings.alertmanager.urls and self._round.alerts:
            self._notices.record(self._round, asyncio.run(post()), now_ms())
