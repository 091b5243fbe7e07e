"""One budget of false alerts sets every check's threshold, by what the ledger's past would have raised."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import numpy as np

from ledgerwatch.engine.detect.checks.catalogue import CHECKS, DAY_TOTAL, Checks
from ledgerwatch.engine.detect.checks.finding import Finding, covers
from ledgerwatch.engine.lines import Rows

YEAR = 365
FEWEST_DAYS = 180
LARGEST_SHARE = 0.4
"""Of the budget, for any one check. So a check that misreads a ledger cannot silence the others."""
MOST_REMEMBERED = 20_000

PAST = np.dtype([("key", "<u8"), ("place", "<u8"), ("day", "<i4"), ("surprise", "<f4"), ("check", "S20")])


class Calibration(msgspec.Struct):
    past: Rows = msgspec.field(default_factory=lambda: np.zeros(0, PAST))
    """The highest surprise of each finding."""
    first: int = 0
    """The first day that was examined."""
    live_from: int = 0

    def remember(self, findings: Sequence[Finding], standing: Iterable[Finding], today: int) -> None:
        rows = [(f.key, f.links[0], f.day, f.surprise, f.check.encode()) for f in _apart(findings, standing)]
        if not rows:
            return
        past = np.concatenate([self.past[self.past["day"] > today - 2 * YEAR], np.array(rows, PAST)])
        past = past[np.argsort(-past["surprise"], kind="stable")]
        self.past = past[np.sort(np.unique(past["key"], return_index=True)[1])][:MOST_REMEMBERED]

    def thresholds(self, settings: Checks, accounts: int, today: int) -> dict[str, float]:
        """The surprise that each check's findings must pass."""
        # Recent findings may be real errors, and a spate of those must not raise the bar for the next.
        last = min(max(self.live_from, today - YEAR, self.first + FEWEST_DAYS), today)
        first = max(self.first, last - YEAR)
        budget = settings.false_alerts * accounts * max(last - first, FEWEST_DAYS) / YEAR
        past = self.past[(self.past["day"] >= first) & (self.past["day"] < last)]
        own = {
            name: np.inf
            if name in settings.off
            else _allowing(past[past["check"] == name.encode()], LARGEST_SHARE * budget)
            for name in CHECKS
        }
        common = _allowing(
            past[past["surprise"] > [own[name.decode()] for name in past["check"].tolist()]], budget
        )
        return {name: max(threshold, common) for name, threshold in own.items()}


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
        if finding.check == "drift" or not any(covers(batch, finding) for batch in others):
            yield finding


def _allowing(past: Rows, alerts: float) -> float:
    """The surprise that only so many places in `past` passed. It is in order of surprise."""
    surprises = past["surprise"][np.sort(np.unique(past["place"], return_index=True)[1])]
    return float(surprises[int(alerts)]) if int(alerts) < len(surprises) else -np.inf
