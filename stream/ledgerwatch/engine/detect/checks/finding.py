"""What a check says of some lines, or of their absence."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.checks.ledger import Grouping
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Ints, mix, text_key
from ledgerwatch.engine.lines import UNNAMED, Rows
from ledgerwatch.engine.published import Largest

LARGEST_LINES = 3
MOST_LINES = 10_000
"""That a finding remembers."""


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


def covers(batch: Finding, finding: Finding) -> bool:
    """Whether a finding lies within what a batch lost, or within what it had too much of."""
    if (
        not batch.whole
        or batch.absent != finding.absent
        or batch.start > finding.end
        or finding.start > batch.end
    ):
        return False
    elsewhere = any(finding.about.get(name, value) != value for name, value in batch.about.items())
    return not elsewhere and not set(batch.series).isdisjoint(finding.series)


def on_lines(
    scope: Scope, check: str, chosen: ArrayLike, surprise: float, summary: str, **given: Any
) -> Finding:
    """Unless `expected` is given, these rows should not be there at all."""
    ledger, rows = scope.ledger.lines, np.atleast_1d(chosen)
    rows = rows[np.argsort(-np.abs(ledger.amount[rows]), kind="stable")]
    kept, largest = scope.ledger.originals.rows(ledger.place[rows]), rows[:LARGEST_LINES]
    amounts = money.to_ints(kept["amount"])
    debits = sum(money.to_ints(kept["amount"][kept["debit"]]))
    credits = debits - sum(amounts)
    # Whole journals net to nothing, so one side stands for them.
    balanced = 2 * abs(debits - credits) < max(debits, credits)
    start, end = int(ledger.day[rows].min()), int(ledger.day[rows].max())
    links = scope.entries(largest) + scope.party_links(rows[:1], ledger.day[rows[:1]])
    found = {
        "key": key_of(check, ledger.identity[rows[0]]),
        "day": end,
        "series": scope.names(rows) if len(rows) > 1 else scope.with_other_sides(rows[0]),
        "start": start,
        "end": end,
        "actual": money.text(debits if balanced else debits - credits),
        "expected": 0.0,
        "count": int(ledger.count[rows].sum()),
        "debits": money.text(debits),
        "credits": money.text(credits),
        "largest": [Largest(_shown(kept["id"][at]), money.text(amounts[at])) for at in range(len(largest))],
        "about": scope.shared(rows),
        "lines": ledger.identity[rows[:MOST_LINES]].tolist(),
        "links": links + (reorganisation_links(start) if scope.reorganised(rows[:1])[0] > 1 else []),
    }
    return Finding(check=check, surprise=surprise, summary=summary, **(found | given))


def on_group(
    scope: Scope, check: str, grouping: Grouping, sums: Rows, surprise: float, summary: str, **given: Any
) -> Finding:
    """On all the lines of one day sum."""
    key, day = sums["key"], int(sums["day"])
    rows, found = scope.members(grouping, key, day, day), {"key": key_of(check, key, day), "whole": True}
    return on_lines(scope, check, rows, surprise, summary, **(found | given))


def absence(scope: Scope, check: str, usual: Ints, surprise: float, summary: str, **given: Any) -> Finding:
    """On the lack of lines like the `usual` ones."""
    found: dict[str, Any] = {"series": scope.names(usual), "about": scope.shared(usual), "actual": "0.00"}
    return Finding(check=check, surprise=surprise, summary=summary, absent=True, **(found | given))


def key_of(name: str, *parts: ArrayLike) -> int:
    return int(mix(np.uint64(text_key(name)), *parts)[0])


def reorganisation_links(day: int) -> list[int]:
    """A chart of accounts changes at once, but each code shows itself only when it is next used."""
    return [key_of("reorganised", day // 7 + week) for week in range(-1, 2)]


def spoken(day: int) -> str:
    return f"{to_date(day).day} {to_date(day):%B}"


def _shown(id_: bytes) -> str:
    return "" if id_.startswith(UNNAMED.encode()) else id_.decode(errors="ignore")
