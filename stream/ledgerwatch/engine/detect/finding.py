"""What a check says of some lines, of their absence, or of a balance."""

import msgspec

from ledgerwatch.engine import money
from ledgerwatch.engine.lines import UNNAMED
from ledgerwatch.engine.published import Cause, Corrected, Largest, OpenItem, Reason

CERTAIN = 99.0
"""The surprise of what a rule has found, which no threshold holds back."""


class Awaited(msgspec.Struct, frozen=True):
    """The lines that would show a missing entry to have come. Sizes have no sign."""

    pair: int
    """Their key in `Group.PAIR`."""
    after: int
    until: int
    """A line that is dated later is the next entry, and not this one."""
    usual: float
    smallest: float
    largest: float
    enough: float
    """In all."""


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    check: str
    key: int
    """The same whenever this is found again. It becomes the alert's id."""
    day: int
    """The day whose examination gives it. Of a line, the day on which it became known."""
    series: list[str]
    """With the most at stake first."""
    start: int
    end: int
    actual: str
    expected: float
    summary: str
    surprise: float = CERTAIN
    """Its log-odds, less what it loses for being small."""
    features: list[float] = []
    probability: float | None = None
    why: list[Reason] = []
    count: int = 0
    debits: str = "0.00"
    credits: str = "0.00"
    largest: list[Largest] = []
    about: dict[str, str] = {}
    """The counterparty, department or source that all its lines share."""
    causes: list[Cause] = []
    journals: list[str] = []
    open_items: list[OpenItem] = []
    corrected: Corrected | None = None
    lines: list[int] = []
    """The identities of the lines that look wrong."""
    twins: list[int] = []
    """Those of the lines that they repeat."""
    links: list[int] = []
    """Findings that share one of these are one error. The first is where it lies."""
    whole: bool = False
    """It speaks for everything in its accounts on its days."""
    absent: bool = False
    """It is of lines that did not come."""
    awaited: Awaited | None = None
    open_until: int = 0
    """More of the same may follow up to this day."""
    whole_feed: bool = False
    """Nothing at all came."""

    @property
    def gap(self) -> float:
        return float(self.actual) - self.expected


Revisions = dict[int, Finding | None]
"""By key: what is new, changed or corrected, and None for what no longer holds."""


def largest_line(id_: str, amount: int) -> Largest:
    """An id that was made up for a row with none is not shown."""
    return Largest("" if id_.startswith(UNNAMED) else id_, money.text(amount))


def covers(batch: Finding, finding: Finding) -> bool:
    """Whether a finding lies within what a batch lost, or within what it had too much of."""
    overlap = batch.start <= finding.end and finding.start <= batch.end
    if not (batch.whole and overlap and batch.absent == finding.absent):
        return False
    elsewhere = any(finding.about.get(name, value) != value for name, value in batch.about.items())
    return not elsewhere and not set(batch.series).isdisjoint(finding.series)
