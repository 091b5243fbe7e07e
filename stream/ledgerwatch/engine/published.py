"""What users read on the public topics. Money is a decimal string, and dates are inclusive."""

from datetime import date
from typing import Annotated, Literal

import msgspec

from ledgerwatch_models.history import Series

Change = Literal["opened", "updated", "closed", "withdrawn"]
Direction = Literal["above", "below"]
Severity = Literal["minor", "moderate", "major"]
Verdict = Literal["error", "one-off", "normal"]
WarningScope = Literal["feed", "source", "account"]
WarningKind = Literal["stopped", "slumped", "surged"]
Outcome = Literal["recovered", "handed-over", "expired"]
Money = Annotated[str, msgspec.Meta(extra_json_schema={"pattern": r"^-?[0-9]+\.[0-9]{2,6}$"})]


class Largest(msgspec.Struct, frozen=True):
    """One of a day's largest lines."""

    id: str
    amount: Money


class Cause(msgspec.Struct, frozen=True):
    """A value of a dimension that explains part of an alert's gap. One that is missing has an actual of 0."""

    dimension: str
    value: str
    actual: Money
    expected: Money


class Reason(msgspec.Struct, frozen=True):
    """A feature that counted, with its share of the log-odds. A negative one spoke against an error."""

    words: str
    weight: float


class Corrected(msgspec.Struct, frozen=True):
    """The entry that put an error right. Its journal is blank in a ledger that has none."""

    date: date
    journal: str


class OpenItem(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is left of a line that has not cleared."""

    date: date
    amount: Money
    age: int
    """In days, when the alert last changed."""
    journal: str = ""
    counterparty: str = ""
    reference: str = ""


class Alert(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One thing that looks wrong. The gap between `actual` and `expected` is the money at stake."""

    alert: str
    revision: int
    account: str
    currency: str | None = None
    entity: str | None = None
    start: date
    end: date
    direction: Direction
    severity: Severity
    actual: Money
    expected: Money
    lower: Money
    upper: Money
    materiality: float
    events: list[str]
    summary: str
    count: int
    debits: Money
    credits: Money
    largest: list[Largest]
    analogues: list[str] | None = None
    """The past events that the forecast borrowed from, during a first-time event."""
    owner: str | None = None
    check: str = ""
    """Which check found it, such as `day-total`."""
    accounts: list[str] = []
    """Every account that it covers, where there are several. `account` has the most at stake."""
    causes: list[Cause] = []
    """The likeliest first."""
    counterparty: str | None = None
    journals: list[str] = []
    """The first few that it concerns. Of a duplicate, the earlier and then the later."""
    probability: float | None = None
    why: list[Reason] = []
    """These two are absent where a check is a certain rule, or only a forecast speaks."""
    open_items: list[OpenItem] = []
    """The oldest of those behind a balance."""
    corrected: Corrected | None = None
    fallback: bool = False
    """It was judged against a plain forecast, since the model's was missing."""

    def series(self, account: str | None = None) -> Series:
        """Its own, or that of another account that it covers."""
        return Series(account or self.account, self.currency or "", self.entity or "")


class Incident(msgspec.Struct, frozen=True, kw_only=True):
    """Accounts of one entity that broke together."""

    incident: str
    entity: str | None = None
    revision: int
    start: date
    end: date
    severity: Severity
    silent: bool
    """The feed carried nothing on the first day, or stopped during it."""
    count: int
    """How many alerts it covers. `alerts` and `accounts` list at most the first 1,000."""
    alerts: list[str]
    accounts: list[str]
    summary: str
    stopped: str | None = None
    """When the feed's last line before the silence was booked, in UTC, if the feed is busy enough to tell."""


class FlowWarning(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The feed, a source or a busy account is far from what is usual by this hour. It is provisional."""

    warning: str
    scope: WarningScope
    kind: WarningKind
    date: date
    since: str
    """In UTC: the last line before a stop, or the start of the hours that slumped or surged."""
    severity: Severity
    measure: Literal["lines", "money"]
    actual: str
    expected: str
    """These two are of the day so far, when it opened. Money is summed without its sign."""
    summary: str
    account: str | None = None
    """Also of the feed or a source, where just one busy account is affected."""
    currency: str | None = None
    entity: str | None = None
    source: str | None = None
    accounts: list[str] = []
    """The busy accounts that are affected, where there are several."""
    owner: str | None = None
    outcome: Outcome | None = None
    """Why it closed."""
    alert: str | None = None
    """The alert or incident that it was handed over to."""


class Total(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One account's closed day. The highest revision stands."""

    account: str
    date: date
    revision: int
    amount: Money
    debits: Money
    credits: Money
    count: int
    status: Literal["scored", "unscored", "warming-up"]
    flagged: bool
    currency: str | None = None
    entity: str | None = None
    expected: Money | None = None
    lower: Money | None = None
    upper: Money | None = None
    eventless: Money | None = None
    """What would be expected had no event been in the calendar."""
    scale: Money | None = None
    materiality: float | None = None
    rule: str | None = None
    """What decided the day. `later-day` means that the verdict of a later day reached back to it."""
    thresholds: dict[str, float] | None = None
    events: tuple[str, ...] = ()
    fallback: bool = False
    """It was judged against a plain forecast, since the model's was missing."""


class CloudEvent(msgspec.Struct, frozen=True, kw_only=True):
    """CloudEvents 1.0 in structured JSON."""

    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str = "ledgerwatch"
    type: str
    subject: str
    time: str
    datacontenttype: str = "application/json"

    @property
    def change(self) -> str:
        return self.type.rpartition(".")[2]


class AlertEvent(CloudEvent, frozen=True, kw_only=True):
    """Of type ledgerwatch.alert.opened, .updated, .closed or .withdrawn."""

    data: Alert


class IncidentEvent(CloudEvent, frozen=True, kw_only=True):
    """Of type ledgerwatch.incident.opened, .updated, .closed or .withdrawn."""

    data: Incident


class WarningEvent(CloudEvent, frozen=True, kw_only=True):
    """Of type ledgerwatch.warning.opened or .closed."""

    data: FlowWarning


def read_notification(document: bytes) -> AlertEvent | IncidentEvent | WarningEvent:
    if msgspec.json.decode(document, type=CloudEvent).type.startswith("ledgerwatch.warning."):
        return msgspec.json.decode(document, type=WarningEvent)
    return read_event(document)


def read_event(document: bytes) -> AlertEvent | IncidentEvent:
    if msgspec.json.decode(document, type=CloudEvent).type.startswith("ledgerwatch.incident."):
        return msgspec.json.decode(document, type=IncidentEvent)
    return msgspec.json.decode(document, type=AlertEvent)
