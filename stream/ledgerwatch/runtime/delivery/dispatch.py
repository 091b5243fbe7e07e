"""One turn of notifying, as the worker and `watch` both take it: decide, commit, send, and record."""

import asyncio
import logging
from dataclasses import dataclass

from ledgerwatch.engine.state import State
from ledgerwatch.runtime.delivery import receivers
from ledgerwatch.runtime.delivery.client import Alertmanagers
from ledgerwatch.runtime.delivery.letters import Letter, Letters
from ledgerwatch.runtime.delivery.notices import Notices
from ledgerwatch.runtime.delivery.rounds import Round, Rounds
from ledgerwatch.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dispatch:
    round: Round
    letters: list[Letter]


@dataclass(frozen=True)
class Answers:
    """Whether each Alertmanager took the round, and whether each letter was taken."""

    alertmanagers: list[bool]
    letters: list[bool]


class Destinations:
    def __init__(self, settings: Settings) -> None:
        """Raises InputError for one that could never be used."""
        self.alertmanagers = Alertmanagers(settings.alertmanager)
        self.receivers = receivers.load(settings.notify)
        self._faults: dict[int, str | None] = {}

    async def send(self, dispatch: Dispatch, deadline: float) -> Answers:
        """All at once, so that one which hangs delays no other. `deadline` is on the event loop's clock."""
        posting = self.alertmanagers.post(dispatch.round.alerts, deadline)
        return Answers(*await asyncio.gather(posting, asyncio.gather(*map(self._deliver, dispatch.letters))))

    async def _deliver(self, letter: Letter) -> bool:
        receiver = letter.receiver
        fault = await asyncio.to_thread(receiver.send, letter.message)
        if fault and fault != self._faults.get(receiver.id):
            log.warning("%s %s. Its news waits, and is sent again.", receiver.name, fault)
        elif not fault and self._faults.get(receiver.id):
            log.info("%s takes messages again", receiver.name)
        self._faults[receiver.id] = fault
        return not fault


class Dispatcher:
    def __init__(self, settings: Settings, destinations: Destinations, state: State) -> None:
        self.notices = Notices(settings, state)
        self.rounds = Rounds(settings, self.notices)
        self._letters = Letters(settings, destinations.receivers, self.notices, state)

    def due(self, now: int, morning: int, behind_ms: int = 0) -> Dispatch:
        self.notices.age(now, behind_ms)
        return Dispatch(self.rounds.due(now), self._letters.due(morning))

    def record(self, sent: Dispatch, answers: Answers, now: int) -> int:
        """Gives how many notices Alertmanager accepted anew."""
        for letter, taken in zip(sent.letters, answers.letters, strict=True):
            if taken:
                self._letters.record(letter)
        return self.rounds.record(sent.round, answers.alertmanagers, now)
