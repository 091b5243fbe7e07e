"""One budget of false alerts sets every check's threshold, by what the ledger's past would have raised."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import msgspec
import numpy as np

from ledgerwatch.engine.days import YEAR
from ledgerwatch.engine.detect.check import DAY_TOTAL
from ledgerwatch.engine.detect.checks import drift
from ledgerwatch.engine.detect.finding import Finding, covers
from ledgerwatch.engine.lines import Rows

FEWEST_DAYS = 180
LARGEST_SHARE = 0.4
"""Of the budget, for any one check. So a check that misreads a ledger cannot silence the others."""
FEWEST_ALERTS = 2
"""Each check is allowed so many, so that neither one past error nor the others' noise hides its next."""
PAST = np.dtype([("key", "<u8"), ("place", "<u8"), ("day", "<i4"), ("surprise", "<f4"), ("check", "S20")])


class Budget(msgspec.Struct):
    past: Rows = msgspec.field(default_factory=lambda: np.zeros(0, PAST))
    """The highest surprise of each finding, the most surprising first."""
    first: int = 0
    """The first day that was examined."""

    def remember(self, findings: Sequence[Finding], standing: Iterable[Finding], today: int) -> None:
        rows = [(f.key, f.links[0], f.day, f.surprise, f.check.encode()) for f in _apart(findings, standing)]
        past = np.concatenate([self.past[self.past["day"] > today - 2 * YEAR], np.array(rows, PAST)])
        past = past[np.argsort(-past["surprise"], kind="stable")]
        self.past = past[np.sort(np.unique(past["key"], return_index=True)[1])]

    def thresholds(
        self, yearly: float, live_from: int, today: int, errors: Collection[int]
    ) -> dict[str, float]:
        """The surprise that each check's findings must pass. A check that has found nothing has no bar.

        `yearly` is the number of false alerts that is borne. Findings that were `errors` use none of it.
        """
        # Recent findings may be real errors, and a spate of those must not raise the bar for the next.
        last = min(max(live_from, today - YEAR, self.first + FEWEST_DAYS), today)
        first = max(self.first, last - YEAR)
        budget = yearly * max(last - first, FEWEST_DAYS) / YEAR
        past = self.past[(self.past["day"] >= first) & (self.past["day"] < last)]
        past = past[~np.isin(past["key"], np.array([*errors], np.uint64))]
        names, check = np.unique(past["check"], return_inverse=True)
        highest, lowest = (
            np.array([_allowing(past[check == at], alerts) for at in range(len(names))])
            for alerts in (FEWEST_ALERTS, LARGEST_SHARE * budget)
        )
        allowed = past["surprise"] > highest[check]
        contending = ~allowed & (past["surprise"] > lowest[check])
        common = _allowing(past[contending], budget - len(set(past["place"][allowed])))
        return dict(zip(names.astype(str).tolist(), np.clip(common, lowest, highest).tolist(), strict=True))


def _apart(findings: Sequence[Finding], standing: Iterable[Finding]) -> Iterator[Finding]:
    """Without those that lie in a more surprising batch: one doubled day is one alert, and not hundreds."""
    batches = defaultdict(list)
    for batch in (*findings, *standing):
        if batch.whole and batch.check != DAY_TOTAL:
            for day in range(batch.start, batch.end + 1):
                batches[day].append(batch)
    for finding in findings:
        near = (batch for day in range(finding.start, finding.end + 1) for batch in batches.get(day, ()))
        others = (batch for batch in near if batch.surprise > finding.surprise and batch.key != finding.key)
        if finding.check == drift.CHECK.name or not any(covers(batch, finding) for batch in others):
            yield finding


def _allowing(past: Rows, alerts: float) -> float:
    """The surprise that only so many places in `past` passed. It is in order of surprise."""
    surprises = past["surprise"][np.sort(np.unique(past["place"], return_index=True)[1])]
    allowed = max(int(alerts), FEWEST_ALERTS)
    return float(surprises[allowed]) if allowed < len(surprises) else -np.inf
