"""What a check says of some lines, or of their absence."""

import msgspec

from ledgerwatch.engine.published import Largest

MAX_ACCOUNTS = 500


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    check: str
    key: int
    """The same whenever this is found again."""
    day: int
    """The day whose examination gives it."""
    surprise: float
    series: list[str]
    """With the most at stake first."""
    start: int
    end: int
    actual: str
    expected: float
    summary: str
    count: int = 0
    debits: str = "0.00"
    credits: str = "0.00"
    largest: list[Largest] = []
    about: dict[str, str] = {}
    """The counterparty, department or source that all its lines share."""
    lines: list[int] = []
    """The identities of the lines that look wrong."""
    links: list[int] = []
    """Findings that share one of these are one error. The first is where it lies."""
    whole: bool = False
    """It speaks for everything in its accounts on its days."""
    absent: bool = False
    """It is of lines that did not come."""
    provisional: bool = False
    """It stands only while it is found again each day."""
    open_until: int = 0
    """More of the same may follow up to this day."""
    whole_feed: bool = False
    """Nothing at all came."""

    @property
    def gap(self) -> float:
        return float(self.actual) - self.expected
