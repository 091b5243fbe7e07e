"""The busiest groups' day sums, as a dense table."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.detect.checks.ledger import DAY_SUM, Grouping, Ledger
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, plain
from ledgerwatch.engine.lines import Rows


@dataclass(frozen=True)
class Grid:
    keys: Keys
    days: Ints
    """Whole weeks."""
    sums: Rows
    """(groups, days) of DAY_SUM, zero where a group has no lines."""

    @staticmethod
    def of(ledger: Ledger, grouping: Grouping, keys: Keys, last: int, weeks: int) -> "Grid":
        days = np.arange(last + 1 - 7 * weeks, last + 1)
        found, owners = ledger.sums(grouping).between(keys, days[0], last)
        sums = np.zeros(len(keys) * len(days), DAY_SUM)
        plain(sums)[owners * len(days) + found["day"] - days[0]] = plain(found)
        return Grid(keys, days, sums.reshape(len(keys), len(days)))

    @property
    def alive(self) -> Mask:
        """From each group's first line on."""
        return np.asarray(np.cumsum(self.sums["count"] > 0, axis=1) > 0)

    def example(self, group: int, column: int) -> int:
        """The row of a line of the group's latest day up to this one."""
        own = self.sums[group, : column + 1]
        return int(own["row"][own["count"] > 0][-1])


def busiest(ledger: Ledger, grouping: Grouping, since: int, *, days: int, lines: int, most: int) -> Keys:
    """Groups with at least so many lines on each of so many days."""
    sums = ledger.sums(grouping).values
    keys, counts = np.unique(
        sums["key"][(sums["day"] >= since) & (sums["count"] >= lines)], return_counts=True
    )
    order = np.argsort(-counts, kind="stable")[:most]
    return np.asarray(keys[order[counts[order] >= days]])
