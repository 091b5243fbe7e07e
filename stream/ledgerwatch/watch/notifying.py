"""Tells people of a run's news. What is not taken is sent again by the next run."""

import asyncio
import time
from collections.abc import Iterable

import msgspec

from ledgerwatch.engine.state import State
from ledgerwatch.runtime.delivery.client import PATIENCE_SECONDS
from ledgerwatch.runtime.delivery.dispatch import Answers, Destinations, Dispatch, Dispatcher
from ledgerwatch.settings import Settings


def now_ms() -> int:
    return time.time_ns() // 10**6


class Morning(msgspec.Struct, frozen=True):
    """It begins with the run that judges a new day, whatever the clock says."""

    after: int = 0
    """That day."""
    began: int = 0


class Notifier:
    def __init__(self, settings: Settings, state: State) -> None:
        self._days, self._destinations = settings.days, Destinations(settings)
        self._dispatcher = Dispatcher(settings, self._destinations, state)
        self._morning = state.table("morning", Morning)
        self._due: Dispatch | None = None

    def hear(self, notifications: Iterable[bytes], until: int) -> None:
        """`until` is the last day that has been judged. Commit the state before sending."""
        now = now_ms()
        for value in notifications:
            self._dispatcher.notices.hear(value, now)
        if self._morning.get((), Morning).after != until:
            # An early export has its day judged before it has ended.
            self._morning[()] = Morning(until, max(now, self._days.end(until)))
        behind_ms = max(0, now - self._days.end(until + 1))
        self._due = self._dispatcher.due(now, self._morning[()].began, behind_ms)

    def send(self) -> None:
        """Commit the state afterwards, or the next run sends the same again."""
        if self._due and (self._due.round.alerts or self._due.letters):
            self._dispatcher.record(self._due, asyncio.run(self._send(self._due)), now_ms())

    async def _send(self, dispatch: Dispatch) -> Answers:
        return await self._destinations.send(dispatch, asyncio.get_running_loop().time() + PATIENCE_SECONDS)
