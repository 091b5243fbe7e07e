"""What each receiver under [notify] has yet to hear: major items at once, and the rest each morning."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from ledgerwatch.engine.published import FlowWarning, Severity
from ledgerwatch.engine.state import State
from ledgerwatch.runtime.delivery import wording
from ledgerwatch.runtime.delivery.notices import Notice, Notices
from ledgerwatch.runtime.delivery.receivers import Message, Receiver
from ledgerwatch.settings import Settings


@dataclass(frozen=True)
class Letter:
    receiver: Receiver
    message: Message
    new: dict[int, Severity]
    resolved: list[int]
    """These two are by notice."""
    morning: int | None
    """Of a digest."""


class Letters:
    def __init__(
        self, settings: Settings, receivers: Sequence[Receiver], notices: Notices, state: State
    ) -> None:
        self._settings, self._receivers, self._notices = settings, receivers, notices
        self._digested = state.table("digested", int)
        """The morning of each receiver's last digest."""

    def due(self, morning: int) -> list[Letter]:
        """`morning` is the instant at which the latest began. What was known by then calls for a digest."""
        for key, notice in self._notices.items():
            if not notice.owed and self._is_news(notice):
                notice.owed = True
                self._notices.save(key, notice)
        owed = [(key, notice) for key, notice in self._notices.items() if notice.owed]
        return [letter for receiver in self._receivers if (letter := self._letter(receiver, owed, morning))]

    def record(self, letter: Letter) -> None:
        """It has been taken."""
        receiver = letter.receiver.id
        for key in *letter.new, *letter.resolved:
            if not (notice := self._notices.get(key)):
                continue
            if key in letter.new:
                notice.told[receiver] = letter.new[key]
            else:
                notice.told.pop(receiver, None)
            self._notices.save(key, notice)
        if letter.morning:
            self._digested[receiver,] = letter.morning

    def _is_news(self, notice: Notice) -> bool:
        # A warning that can wait for the morning is by then an alert, or nothing.
        least = "major" if isinstance(notice.subject, FlowWarning) else self._settings.notify.min_severity
        wanted = bool(self._receivers) and notice.reaches(least)
        return wanted and not notice.resolved and self._notices.is_recent(notice)

    def _letter(self, receiver: Receiver, owed: list[tuple[int, Notice]], morning: int) -> Letter | None:
        unresolved = {
            key: one for key, one in owed if not one.resolved and self._route(one) in receiver.routes
        }
        new = {key: one for key, one in unresolved.items() if _is_new_to(receiver, one)}
        resolved = {key: one for key, one in owed if one.resolved and receiver.id in one.told}
        times = [*(one.dated for one in new.values()), *(one.ended for one in resolved.values())]
        digest = self._digested.get((receiver.id,), int) != morning and any(at <= morning for at in times)
        if not digest:
            new, resolved = {key: one for key, one in new.items() if one.reaches("major")}, {}
        if not (new or resolved):
            return None
        earlier = len(unresolved) - len(new) if digest else 0
        message = wording.message(list(new.values()), list(resolved.values()), earlier, self._settings)
        severities = {key: one.subject.severity for key, one in new.items()}
        return Letter(receiver, message, severities, list(resolved), morning if digest else None)

    def _route(self, notice: Notice) -> str | None:
        owner = (getattr(notice.subject, "owner", None) or "").casefold()
        return owner if owner in self._settings.notify.owners else None


def _is_new_to(receiver: Receiver, notice: Notice) -> bool:
    told = notice.told.get(receiver.id)
    return told is None or (told != "major" and notice.reaches("major"))


def latest_morning(settings: Settings, now: int) -> int:
    """The last instant, up to `now`, at which the ledger's clocks showed `digest_at`."""
    local = datetime.fromtimestamp(now / 1000, ZoneInfo(settings.ledger.zone))
    morning = datetime.combine(local.date(), settings.notify.digest_at, local.tzinfo)
    if morning.timestamp() > local.timestamp():
        morning -= timedelta(days=1)
    return round(morning.timestamp() * 1000)
