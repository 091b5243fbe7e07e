"""Messages for people, and the labels and annotations of Alertmanager."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from ledgerwatch.database.alerts import id_of
from ledgerwatch.engine.books.worth import weights
from ledgerwatch.engine.published import Alert, FlowWarning, Incident
from ledgerwatch.report import alert_words, phrases
from ledgerwatch.runtime.delivery.notices import Notice, Subject
from ledgerwatch.runtime.delivery.receivers import Message, Paragraph
from ledgerwatch.settings import KafkaSettings, Settings
from ledgerwatch.wording import counted, printable

_LISTED = 100
_NAMED_CURRENCIES = 3
_ENDS = {"reviewed": "Decided", "corrected": "Corrected", "withdrawn": "Withdrawn"}
_WARNING_ENDS = {"recovered": "Recovered", "handed-over": "Now an alert", "expired": "No longer followed"}


def message(new: Sequence[Notice], resolved: Sequence[Notice], earlier: int, settings: Settings) -> Message:
    """`earlier` counts the items that were told before, and are not resolved."""
    site, ledger = settings.serve.url, settings.kafka.prefix
    new = _most_pressing_first(new)
    items = [
        Paragraph([f"{one.subject.severity.title()}: {_headline(one)}", *_details(one)], link(one, site))
        for one in new[:_LISTED]
    ]
    items += [Paragraph([f"{_end(one)}: {_headline(one)}"], link(one, site)) for one in resolved[:_LISTED]]
    title = _news(new) if new else f"{counted(len(resolved), 'item')} resolved"
    closing = f"Still to be decided: {counted(earlier, 'earlier item')}." if earlier else "The whole queue:"
    return Message(
        title if ledger == KafkaSettings().prefix else f"{ledger}: {title}",
        items[:_LISTED],
        len(new) + len(resolved),
        Paragraph([closing], f"{site}/"),
        urgent=any(one.reaches("major") for one in new),
    )


def link(notice: Notice, site: str) -> str:
    """To its page in the review app."""
    subject = notice.subject
    if isinstance(subject, FlowWarning):
        return f"{site}/warnings/{subject.warning}"
    return f"{site}/alerts/{id_of(subject)}"


def labels(subject: Subject, ledger: str) -> dict[str, str]:
    if isinstance(subject, Incident):
        own = {"alertname": "LedgerIncident", "id": subject.incident}
    elif isinstance(subject, FlowWarning):
        own = {"alertname": "LedgerWarning", "id": subject.warning, "day": str(subject.date)}
    else:
        own = {"alertname": "LedgerAlert", "id": subject.alert}
    given = {name: getattr(subject, name, None) for name in ("entity", "account", "currency", "owner")}
    own |= {name: value for name, value in given.items() if value}
    return own | {"ledger": ledger, "severity": subject.severity}


def annotations(notice: Notice, address: str) -> dict[str, str]:
    subject, lines = notice.subject, _details(notice)
    said = {
        "title": f"{_end(notice)}: 1 item" if notice.resolved else _news([notice]),
        "summary": printable(_headline(notice)),
        "state": notice.state,
        "link": address,
    }
    if not isinstance(subject, FlowWarning):
        days = str(subject.start) if subject.start == subject.end else f"{subject.start} to {subject.end}"
        said |= {"days": days, "current_severity": subject.severity}
    if isinstance(subject, Alert):
        said |= {name: getattr(subject, name) for name in ("actual", "expected", "lower", "upper")}
        account = ["--"] * subject.account.startswith("-") + [subject.account]
        lines.append("In a terminal: " + shlex.join(["ledgerwatch", "explain", *account, str(subject.end)]))
    return said | {"description": "\n".join([*map(printable, lines), f"Review: {address}"])}


def _most_pressing_first(notices: Sequence[Notice]) -> list[Notice]:
    """By severity, and then by the money at stake, whatever its currency."""
    weight = weights(one.alert.currency or "" for one in notices if one.alert)

    def rank(notice: Notice) -> tuple[bool, bool, float]:
        worth = float(_stake(notice)) * weight[notice.alert.currency or ""] if notice.alert else 0
        return not notice.reaches("major"), not notice.reaches("moderate"), -worth

    return sorted(notices, key=rank)


def _news(notices: Sequence[Notice]) -> str:
    """Such as `3 new items, GBP 61,400 at stake`. It is a mail's subject, so it holds no name."""
    stakes: defaultdict[str, Decimal] = defaultdict(Decimal)
    for notice in notices:
        if notice.alert and (stake := _stake(notice)):
            stakes[re.sub(r"\W", "", notice.alert.currency or "")] += stake
    title = counted(len(notices), "new item")
    if len(stakes) > _NAMED_CURRENCIES:
        return f"{title}, in {len(stakes)} currencies"
    return f"{title}, {alert_words.amounts(stakes)} at stake" if stakes else title


def _stake(notice: Notice) -> Decimal:
    return phrases.stake(notice.alert) if notice.alert else Decimal(0)


def _headline(notice: Notice) -> str:
    subject = notice.subject
    if isinstance(subject, FlowWarning):
        return subject.summary
    return alert_words.words(subject, notice.names).headline


def _details(notice: Notice) -> list[str]:
    subject = notice.subject
    if isinstance(subject, FlowWarning):
        return [phrases.warning_state(subject), phrases.day_so_far(subject)]
    return alert_words.words(subject, notice.names).details


def _end(notice: Notice) -> str:
    subject = notice.subject
    if isinstance(subject, FlowWarning) and subject.outcome and notice.state not in _ENDS:
        return _WARNING_ENDS[subject.outcome]
    return _ENDS[notice.state]
