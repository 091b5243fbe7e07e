"""Sends messages through Apprise. The ledger's text stays text, and no URL is ever shown."""

import copy
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_64_intdigest

from ledgerwatch.settings import NotifySettings
from ledgerwatch.wording import printable
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from apprise import NotifyBase

_PASSWORD = re.compile(r"(?<=:)[^:/@]*(?=@)|(?<=[?&]pass=)[^&]*")
_MENTION_MARKS = re.compile("(?<=[@<])")
_TEAMS_CHARACTERS = 20_000
"""Teams takes a card of 28 KB, where Apprise allows it only 1,000 characters."""


@dataclass(frozen=True)
class Paragraph:
    lines: Sequence[str]
    link: str


@dataclass(frozen=True)
class Message:
    title: str
    """It holds none of the ledger's text."""
    items: Sequence[Paragraph]
    """The most pressing first."""
    count: int
    """With those that are not listed."""
    closing: Paragraph
    urgent: bool


@dataclass
class Receiver:
    id: int
    name: str
    """For logs and metrics."""
    service: "NotifyBase" = field(repr=False)
    routes: set[str | None] = field(default_factory=set)
    """The owners whose items it gets. None stands for all those that have no URLs of their own."""

    def send(self, message: Message) -> str | None:
        """Gives the fault, if it was not taken. That quotes nothing, since an answer may echo the URL."""
        from apprise import Apprise, NotifyFormat, NotifyType

        markdown = self.service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN
        with Apprise(self.service).notify(
            self._body(message, markdown),
            message.title,
            NotifyType.WARNING if message.urgent else NotifyType.INFO,
            NotifyFormat.MARKDOWN if markdown else NotifyFormat.TEXT,
        ) as result:
            if result:
                return None
            answer = next((entry.message for entry in result.logs()), None)
        return answer or "cannot be reached, or refused the login or the message"

    def _body(self, message: Message, markdown: bool) -> str:
        """As many items as the service takes in one message. The rest are counted."""
        room = _TEAMS_CHARACTERS if _is_a(self.service, "workflow") else self.service.body_maxlen
        closing, shown = self._written(message.closing, markdown), list[str]()
        room = room * 3 // 4 - len(closing)  # The service's own escaping needs the other quarter.
        for item in message.items:
            text = self._written(item, markdown)
            if (room := room - len(text)) < 0 and shown:
                break
            shown.append(text)
        if unlisted := message.count - len(shown):
            shown.append(f"And {unlisted:,} more.")
        return "\n\n".join([*shown, closing])

    def _written(self, paragraph: Paragraph, markdown: bool) -> str:
        from apprise.conversion import text_to_markdown

        lines = [self._inert(line) for line in paragraph.lines]
        if markdown:
            return "  \n".join([*map(text_to_markdown, lines), f"[Open in Ledgerwatch]({paragraph.link})"])
        return "\n".join([*lines, paragraph.link])

    def _inert(self, text: str) -> str:
        """On one line. Chats find mentions even in plain text, but not with an unseen space in them."""
        text = printable(text)
        return text if _is_a(self.service, "mailto") else _MENTION_MARKS.sub("\N{ZERO WIDTH SPACE}", text)


def load(settings: NotifySettings) -> list[Receiver]:
    """One that is named twice hears of an item once."""
    receivers: dict[int, Receiver] = {}
    for route, urls in [(None, settings.urls), *settings.owners.items()]:
        for number, url in enumerate(urls, 1):
            place = f"notify.{f'owners.{route}' if route else 'urls'}, number {number}"
            for receiver in _receivers(url.get_secret_value(), place):
                receivers.setdefault(receiver.id, receiver).routes.add(route)
    return list(receivers.values())


def _receivers(url: str, place: str) -> Iterator[Receiver]:
    """One for each mailbox or channel, so that the others get no repeats while one of them refuses."""
    from apprise import Apprise  # It takes a second to load.

    # The messages of both quote URLs.
    logging.getLogger("apprise").addFilter(_only_the_status)
    logging.getLogger("apprise").propagate = False
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)
    service: Any = Apprise.instantiate(url)
    if service is None or (_is_a(service, "mailto") and not service.targets):
        raise InputError(f"{place}: Apprise cannot use it. See docs/notifications.md for the forms of a URL")
    # With a new password, it is still the receiver that has heard what it has.
    identity, name = _PASSWORD.sub("", url), f"{place} ({service.service_name})"
    if _is_a(service, "mailto"):
        for target in service.targets:
            address = target[1].lower()
            yield _receiver(address, f"{place} ({address})", service, targets=[target])
    elif _is_a(service, "slack") and len(service.channels) > 1:
        for channel in service.channels:
            yield _receiver(f"{identity} {channel}", f"{place} ({channel})", service, channels=[channel])
    else:
        yield _receiver(identity, name, service)


def _receiver(identity: str, name: str, service: "NotifyBase", **narrowed: object) -> Receiver:
    service = copy.copy(service)
    vars(service).update(narrowed)
    return Receiver(xxh3_64_intdigest(identity.encode()), name, service)


def _only_the_status(record: logging.LogRecord) -> bool:
    if status := re.search(r"error=(\d{3})\b", record.getMessage()):
        record.msg, record.args, record.exc_info = f"answered {status[1]}", (), None
    return bool(status)


def _is_a(service: Any, scheme: str) -> bool:
    return scheme in service.schemas()
