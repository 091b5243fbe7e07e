"""What one examination looks at, and the means to turn what it sees into findings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.checks.columns import Columns, bits
from ledgerwatch.engine.detect.checks.ledger import (
    Grouping,
    Ledger,
    by_account,
    by_department,
    by_journal,
    by_ledger,
    by_source,
)
from ledgerwatch.engine.detect.checks.size import Size
from ledgerwatch.engine.detect.checks.timeline import Ints, Mask, mix
from ledgerwatch.engine.lines import Rows, series_of
from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar
from ledgerwatch_models.history import Floats

LEAST_EVIDENCE = 5.0
"""For a finding, however many false alerts a team will bear."""
SMALL = 0.2
"""As a share of the material line. A smaller error needs ever more evidence."""
TRUSTED = 7.0
"""Evidence beyond this counts for a third: what a model calls one in a million is seldom so rare."""
SMALL_SHARES, SMALL_PENALTIES = np.log([1e-6, 0.05, 0.6, 0.9]), (60.0, 8.0, 3.0, 0.0)
"""The surprise that an error loses, by its size as a share of the material line."""
ALWAYS_EXAMINED, MOST_EXAMINED = 20, 300
"""Lines in a day."""
YOUNG_DAYS = 60
MAX_ACCOUNTS = 500
LONGEST_ENTRY = 40
"""Lines in a journal."""


@dataclass(frozen=True)
class Scope:
    ledger: Ledger
    days: Ints
    """Sorted. Each is examined against the days before it."""
    today: int
    born: int
    """The ledger's first day."""
    size: Size
    calendar: Calendar
    last_day: int = 2**30
    """Nothing is expected of later days: the lines may end here."""
    replaying: bool = False
    """It asks what would have been raised at the time, even if that would since have been withdrawn."""

    @cached_property
    def rows(self) -> Ints:
        """All that are dated on these days."""
        near = np.flatnonzero(self.ledger.lines.day >= self.days[0])
        return near[np.isin(self.ledger.lines.day[near], self.days, kind="table")]

    @cached_property
    def lines(self) -> Columns:
        return self.ledger.lines.take(self.rows)

    @cached_property
    def examined_rows(self) -> Ints:
        return self.worth_examining(self.rows)

    @cached_property
    def examined(self) -> Columns:
        return self.ledger.lines.take(self.examined_rows)

    def worth_examining(self, rows: Ints) -> Ints:
        """Lines that are nearly material, and each account's largest of a day unless it is tiny."""
        lines = self.ledger.lines
        shares = np.abs(lines.amount[rows]) / self.size.materials(lines.currency[rows])
        kept = (shares >= 0.05) & ~lines.summed[rows] & (lines.count[rows] == 1)
        order = np.lexsort((-shares[kept], lines.day[rows[kept]]))
        rows, shares = rows[kept][order], shares[kept][order]
        days = lines.day[rows]
        chosen = (shares >= 0.5) | (np.arange(len(rows)) - days.searchsorted(days) < ALWAYS_EXAMINED)
        chosen[np.unique(mix(lines.series[rows], days), return_index=True)[1]] = True
        rows, days = rows[chosen], days[chosen]
        return np.asarray(rows[np.arange(len(rows)) - days.searchsorted(days) < MOST_EXAMINED])

    @cached_property
    def feeds(self) -> list[Grouping]:
        """The ways of grouping lines that this ledger has the columns for, widest first."""
        columns = self.ledger.originals.columns
        departments = [by_department] if columns & {"department", "cost_centre"} else []
        return [by_ledger, *departments, *([by_source] if "source" in columns else []), by_account]

    def day_sums(self, grouping: Grouping) -> Rows:
        """Of each group on each of these days on which it has lines."""
        keys = grouping(self.lines)
        first = np.unique(mix(keys, self.lines.day), return_index=True)[1]
        return self.ledger.sums(grouping).latest(keys[first], self.lines.day[first], 1)[0][:, 0]

    def members(self, grouping: Grouping, key: ArrayLike, first: int, last: int) -> Ints:
        """The rows of one group on some days."""
        days = self.ledger.lines.day
        rows = np.flatnonzero((days >= first) & (days <= last))
        return np.asarray(rows[grouping(self.ledger.lines.take(rows)) == key])

    @cached_property
    def first_days(self) -> Rows:
        """The day sum of each account's first day, by key."""
        return self.ledger.sums(by_account).first_values()

    def reorganised(self, rows: Ints) -> Floats:
        """For lines in young accounts: how many times more accounts than usual have lately been opened."""
        lines, firsts = self.ledger.lines, self.first_days
        days, opened = lines.day[rows], np.sort(firsts["day"][firsts["day"] > self.born + YOUNG_DAYS])
        lately = opened.searchsorted(days, side="right") - opened.searchsorted(days - 30)
        young = self.ledger.sums(by_account).count(lines.series[rows], 0, days - YOUNG_DAYS) == 0
        return np.asarray(np.maximum(young * lately / (2 + 0.02 * self.size.accounts), 1))

    def during_events(self, days: Ints, *, holidays_only: bool = False, margin: int = 0) -> Mask:
        return np.asarray(
            np.isin(days[..., None] + np.arange(-margin, margin + 1), self._events[holidays_only]).any(-1)
        )

    @cached_property
    def _events(self) -> tuple[list[int], list[int]]:
        events: list[int] = []
        holidays: list[int] = []
        for event in self.calendar.events:
            days = range(to_day(event.start), to_day(event.end) + 1)
            events += days if event.kind != PERIOD_END else []
            holidays += days if event.kind == HOLIDAY else []
        return events, holidays

    def is_notable(self, evidence: Floats, stakes: Floats, rows: Ints) -> Mask:
        """`evidence` is the log of how much likelier each is as an error than as an ordinary entry."""
        smallness = np.log(np.clip(self._shares(stakes, rows) / SMALL, 1e-9, 1))
        return np.asarray(_tempered(evidence) + 2 * smallness >= LEAST_EVIDENCE)

    def notable(self, evidence: Floats, stakes: Floats, rows: Ints) -> list[tuple[int, float]]:
        """The position and surprise of each that is worth a finding."""
        chosen = np.flatnonzero(self.is_notable(evidence, stakes, rows))
        shares = np.log(self._shares(stakes[chosen], rows[chosen]))
        surprises = _tempered(evidence[chosen]) - np.interp(shares, SMALL_SHARES, SMALL_PENALTIES)
        return list(zip(chosen.tolist(), surprises.round(3).tolist(), strict=True))

    def _shares(self, stakes: Floats, rows: Ints) -> Floats:
        return np.abs(stakes) / self.size.materials(self.ledger.lines.currency[rows])

    def text(self, column: str, row: int) -> str:
        if column == "department":
            return self._text(column, row) or self._text("cost_centre", row)
        return self._text(column, row)

    def _text(self, column: str, row: int) -> str:
        return self.ledger.originals.text(column, int(self.ledger.lines.place[row]))

    def account(self, row: int) -> str:
        return series_of(self.text("series", row)).account

    def phrase(self, row: int) -> str:
        """Such as `41,200.00 for v32 in 5701`."""
        party = self.text("counterparty", row)
        return (
            f"{self.ledger.lines.amount[row]:,.2f}{f' for {party}' if party else ''} in {self.account(row)}"
        )

    def names(self, rows: Ints) -> list[str]:
        """Of their series, with the most money first."""
        lines = self.ledger.lines
        _, first, index = np.unique(lines.posted_to[rows], return_index=True, return_inverse=True)
        order = np.argsort(-np.bincount(index, np.abs(lines.amount[rows])), kind="stable")[:MAX_ACCOUNTS]
        return [name for row in rows[first[order]].tolist() if (name := self.text("series", row))]

    def with_other_sides(self, row: int) -> list[str]:
        """Its series, and then the others of its journal, unless that is a whole batch."""
        line, others = self.ledger.lines.take(np.array([row])), []
        if line.journal[0]:
            rows, _ = self.ledger.rows(by_journal).between(by_journal(line), line.day, line.day)
            others = self.names(rows) if len(rows) <= LONGEST_ENTRY else []
        return list(dict.fromkeys([self.text("series", row), *others]))

    def shared(self, rows: Ints) -> dict[str, str]:
        """The dimensions on which these rows agree."""
        keys = {
            name: getattr(self.ledger.lines, name)[rows] for name in ("counterparty", "department", "source")
        }
        return {
            name: self.text(name, rows[0]) for name, own in keys.items() if own[0] and (own == own[0]).all()
        }

    def entries(self, rows: Ints) -> list[int]:
        """Links to their journals. Without one, a line's other side is the opposite amount on its day."""
        lines, links = self.ledger.lines, []
        for row in rows.tolist():
            entry, day, amount = lines.journal[row], lines.day[row], lines.amount[row : row + 1]
            if not entry:
                same_day, _ = self.ledger.rows(by_ledger).between(mix(lines.currency[row]), day, day)
                two_sided = (lines.amount[same_day] == -amount).any()
                entry = bits(np.abs(amount))[0] if two_sided else lines.identity[row]
            links.append(int(mix(entry, day)[0]))
        return list(dict.fromkeys(links))

    def party_links(self, rows: Ints, days: Ints) -> list[int]:
        """Links to their counterparties on these days; or else to their accounts."""
        lines = self.ledger.lines
        parties = np.where(lines.counterparty[rows] != 0, lines.counterparty[rows], lines.series[rows])
        return list(mix(parties, days).tolist())

    def group_name(self, grouping: Grouping, row: int) -> str:
        if grouping is by_account:
            return self.account(row)
        column = grouping.__name__.removeprefix("by_")
        if column == "ledger":
            return "the ledger"
        return f"{column} {name}" if (name := self.text(column, row)) else f"the lines with no {column}"


def _tempered(evidence: Floats) -> Floats:
    return np.minimum(evidence, TRUSTED + (evidence - TRUSTED) / 3)
