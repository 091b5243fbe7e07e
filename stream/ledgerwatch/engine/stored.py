"""The messages that reach the database, in the order in which they are to be written."""

from fnmatch import fnmatchcase
from typing import Literal

import msgspec
import numpy as np

from ledgerwatch.engine.books.account_names import AccountType, Role
from ledgerwatch.engine.detect.totals.band import BAND, THRESHOLDS
from ledgerwatch.engine.lines import Lines, Rows
from ledgerwatch.engine.messages import Forecasts, Note, Record
from ledgerwatch.engine.published import Alert, AlertEvent, IncidentEvent, Verdict, WarningEvent
from ledgerwatch_models.calendar.events import Event


class Counted(Record, frozen=True):
    """Lines that were added to totals or taken off them: each has the action ADD or REVERSE."""

    lines: Lines
    late: Rows
    """For each line, how many days had closed, its own included, when it was booked or came.

    So a line is first known at the close of `day + late`.
    """


class HistoryBegins(Record, frozen=True):
    """Days before `until` are history. Forget the lines dated before it: the history file's come next."""

    until: int


STATUSES = ("unscored", "warming-up", "scored")
EDGES = ("lower", "expected", "upper", "eventless", "scale")
HINTS = np.dtype([(name, BAND[name]) for name in BAND.names or () if name not in EDGES])
"""The rest of what the rule goes by, so that a day can be judged again. Stored as bytes: add at the end."""
TOTAL = np.dtype(
    [
        ("debits", "<i8", 2),  # `money.Limbs`
        ("credits", "<i8", 2),  # zero or negative
        ("count", "<i8"),
        ("revision", "<u4"),
        ("status", "u1"),  # index into STATUSES. The fields below mean something only where it is scored
        *((name, "<f8") for name in EDGES),
        ("hints", HINTS),
        ("materiality", "<f4"),
        ("rule", "u1"),  # `band.Rule`
        ("flagged", "i1"),  # 1 above, -1 below
        ("fallback", "?"),
        ("thresholds", THRESHOLDS),
        ("version", "<u8"),  # of the calendar and thresholds that it was judged by
        ("note", "<u2"),  # index into `DayTotals.notes`
    ]
)


class DayTotals(Record, frozen=True):
    """New revisions of some series' totals for one closed day."""

    day: int
    names: list[str]
    rows: Rows
    """Of dtype TOTAL."""
    notes: list[Note]
    added: bool = False
    """The rows are no revisions, but what late lines of a file add to a day that the stages have let go."""

    def take(self, positions: Rows) -> "DayTotals":
        names = [self.names[at] for at in positions.tolist()]
        return msgspec.structs.replace(self, names=names, rows=self.rows.take(positions))


class Settled(Record, frozen=True):
    """`day` has closed in every partition, and its alerts have been raised."""

    day: int


class Announced(Record, frozen=True):
    """An event of the alerts topic. With `within`, it is only said again, now that it is in an incident."""

    alert: AlertEvent | None = None
    incident: IncidentEvent | None = None
    within: str | None = None
    """The incident that the alert belongs to."""


class Warned(Record, frozen=True):
    """An event of the warnings topic."""

    event: WarningEvent
    live: bool
    """If not, it was replayed from files, and is too old to notify."""


class DaySoFar(Record, frozen=True):
    """A warning's chart: running sums at the end of each quarter-hour from `start`."""

    warning: str
    start: int
    actual: list[float]
    expected: list[float]
    """For the whole day."""


class CheckRun(msgspec.Struct, frozen=True):
    check: str
    ran: bool
    reason: str = ""
    """Why not."""


class Coverage(Record, frozen=True):
    """Which checks ran for an entity at the close of `day`."""

    entity: str
    day: int
    checks: list[CheckRun]


class Parted(Record, frozen=True):
    """What is stored added companies together. Forget its lines and sums: each one's history comes next."""

    owners: dict[str, str]
    """For each series that only one entity has posted to, that entity."""


ToDatabase = (
    Coverage
    | Parted
    | Counted
    | HistoryBegins
    | DayTotals
    | Forecasts
    | Settled
    | Announced
    | Warned
    | DaySoFar
)


# What people decide. These come back from the database, numbered in the order of its trail.


class Reviewed(Record, frozen=True):
    sequence: int
    alert: Alert
    """As it stood when it was reviewed."""
    verdict: Verdict | Literal["reversed"]
    within: str | None = None
    """The incident that it belongs to."""
    settled: int | None = None
    """The last day that had closed when it was given, so that a replay can give it then."""


class Overruled(msgspec.Struct, frozen=True):
    """What a person says that an account is, in every entity."""

    account: str
    type: AccountType | None
    role: Role | Literal["none"]


class SameParty(msgspec.Struct, frozen=True):
    """Whose a name is: another name's, its own alone, or with a blank whoever's it is inferred to be."""

    name: str
    same_as: str


class Adjusted(Record, frozen=True):
    """A change to the plan in the review app: an event, thresholds, an account's nature or a party."""

    sequence: int
    event: Event | None = None
    accounts: str = "*"
    """The glob that `thresholds` apply to."""
    thresholds: dict[str, float] = msgspec.field(default_factory=dict)
    undoes: int | None = None
    """The sequence number of an earlier adjustment that no longer holds."""
    overruled: Overruled | None = None
    party: SameParty | None = None
    entity: str = ""
    """The only one that `thresholds` apply to. An event names its own."""

    def touches(self, account: str = "", entity: str = "") -> bool:
        """A blank stands for any."""
        own = self.event.entity if self.event else self.entity
        if entity and own and entity.casefold() != own.casefold():
            return False
        if not account:
            return True
        if self.overruled or self.party:
            return bool(self.overruled and self.overruled.account == account)
        return self.event.touches(account) if self.event else fnmatchcase(account, self.accounts)


Decision = Reviewed | Adjusted
