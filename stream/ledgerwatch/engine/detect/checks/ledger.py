"""The kept lines that stand, with the ways in which the checks look them up.

It is a pure function of the blocks and of `Corrections`, whether it was loaded at once or grew day by day.
"""

from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np

from ledgerwatch.engine.detect.checks.columns import NEVER, Columns, as_columns, bits, standing
from ledgerwatch.engine.detect.checks.kept import Block, joined
from ledgerwatch.engine.detect.checks.originals import Originals
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, Timeline, mix, stamps
from ledgerwatch_models.history import Floats

Grouping = Callable[[Columns], Keys]

BINS_IN_A_DECADE = 4
LONGEST_GAP = 35
ECHO_DAYS = 6

DAY_SUM = np.dtype(
    [
        ("key", "<u8"),
        ("day", "<i4"),
        ("row", "<i4"),  # of its largest line
        ("net", "<f8"),
        ("debits", "<f8"),
        ("count", "<i4"),
        ("debit_count", "<i4"),
        ("copies", "<i4"),  # lines with an earlier twin on the same day
        ("echoes", "<i4"),  # lines whose latest twin is up to ECHO_DAYS older
        ("taught", "?"),
    ]
)


def size_bins(amounts: Floats) -> Ints:
    """Signed, and far enough from zero that neighbouring bins share a sign."""
    bins = np.floor(BINS_IN_A_DECADE * np.log10(np.maximum(np.abs(amounts), 1e-6)) + 0.1).astype(np.int64)
    return np.asarray(np.where(amounts < 0, bins + 1000, bins))


def by_ledger(lines: Columns) -> Keys:
    return mix(lines.currency)


def by_account(lines: Columns) -> Keys:
    return lines.series


def by_department(lines: Columns) -> Keys:
    return mix(lines.currency, lines.department)


def by_source(lines: Columns) -> Keys:
    return mix(lines.currency, lines.source)


def by_journal(lines: Columns) -> Keys:
    return mix(lines.currency, lines.journal)


def by_pair(lines: Columns) -> Keys:
    return mix(lines.series, lines.counterparty)


def by_twin(lines: Columns) -> Keys:
    """Twins have the same account, counterparty and amount."""
    return mix(by_pair(lines), bits(lines.amount))


class Corrections(msgspec.Struct):
    """What has been recognised or decided about the lines."""

    earlier: dict[int, int] = {}
    formerly: dict[int, int] = {}
    """The code just before each renumbered series, and its first one."""
    inactive: set[int] = set()
    """The identities of closing entries and opening balances."""
    untaught: set[int] = set()


class Ledger:
    def __init__(self, blocks: list[Block], first_day: int, corrections: Corrections) -> None:
        self.originals, self._first_day = Originals(), first_day
        self.lines = self.inactive = as_columns(joined([]), 0)
        self._timelines: dict[tuple[Grouping, bool], Timeline] = {}
        self._sums: dict[Grouping, Timeline] = {}
        self._room: Columns | None = None
        self.asleep = np.zeros(0, np.int32)
        """For each row, a day before which nothing can be due after it. It only saves work."""
        self.extend(joined(blocks), corrections)

    def extend(self, block: Block, corrections: Corrections) -> None:
        """Takes in newly known lines."""
        new = as_columns(block, self.originals.add(block))
        new = _corrected(new.take(new.day >= self._first_day), corrections)
        if not len(new):
            return
        first_row, self.lines = len(self.lines), self._appended(new)
        if not first_row or (new.count < 0).any() or _among(new.identity, corrections.inactive).any():
            self.correct(corrections)
            return
        for (grouping, taught), timeline in self._timelines.items():
            timeline.extend(_timeline(new, grouping, taught, first_row))
        since = int(new.day.min())
        self.asleep = np.concatenate([self.asleep, np.zeros(len(new), np.int32)])
        self._measure_gaps(since)
        rows = np.flatnonzero(self.lines.day >= since)
        changed, restated = self.lines.take(rows), len(rows) > len(new)
        for grouping, sums in self._sums.items():
            if restated:
                sums.drop_from(since)
            sums.extend(_day_sums(changed, rows, grouping))

    def correct(self, corrections: Corrections) -> None:
        lines = _corrected(self.inactive.followed_by(self.lines), corrections)
        stands, inactive = standing(lines), _among(lines.identity, corrections.inactive)
        self.lines, self.inactive = lines.take(stands & ~inactive), lines.take(stands & inactive)
        self._timelines, self._sums, self._room = {}, {}, None
        self._measure_gaps(0)
        self.wake()

    def _appended(self, new: Columns) -> Columns:
        """Room is kept for more, so that a day's lines are added without copying years of others."""
        held = len(self.lines)
        if self._room is None or held + len(new) > len(self._room):
            spare = new.take(np.zeros(held // 10, np.intp))
            self._room = self.lines.followed_by(new.followed_by(spare))
        self._room.write(held, new)
        return self._room.take(slice(held + len(new)))

    def wake(self) -> None:
        self.asleep = np.zeros(len(self.lines), np.int32)

    def rows(self, grouping: Grouping) -> Timeline:
        """Of the row numbers of single lines."""
        return self._timeline(grouping, taught=False)

    def habits(self, grouping: Grouping) -> Timeline:
        """As `rows`, but only those that may be learned from."""
        return self._timeline(grouping, taught=not self.lines.taught.all())

    def sums(self, grouping: Grouping) -> Timeline:
        """Of DAY_SUM, for each day on which a group has lines."""
        if grouping not in self._sums:
            self._sums[grouping] = _day_sums(self.lines, np.arange(len(self.lines)), grouping)
        return self._sums[grouping]

    def _timeline(self, grouping: Grouping, *, taught: bool) -> Timeline:
        if (grouping, taught) not in self._timelines:
            self._timelines[grouping, taught] = _timeline(self.lines, grouping, taught, 0)
        return self._timelines[grouping, taught]

    def _measure_gaps(self, since: int) -> None:
        all_ = self.lines
        rows = np.flatnonzero((all_.day >= since - LONGEST_GAP) & all_.single)
        twins = mix(mix(all_.series[rows], all_.counterparty[rows]), bits(all_.amount[rows]))
        stamped = stamps(twins, all_.day[rows])
        order = np.argsort(stamped, kind="stable")
        rows, apart = rows[order], np.diff(stamped[order], prepend=np.uint64(0))
        changed = all_.day[rows] >= since
        all_.gap[rows[changed]] = np.where(apart <= LONGEST_GAP, apart, NEVER)[changed]


def _among(keys: Keys, chosen: set[int]) -> Mask:
    return np.isin(keys, np.array(list(chosen), np.uint64))


def _corrected(lines: Columns, corrections: Corrections) -> Columns:
    series = lines.posted_to.copy()
    renumbered = np.flatnonzero(_among(series, set(corrections.formerly)))
    series[renumbered] = np.array(
        [corrections.formerly[key] for key in series[renumbered].tolist()], np.uint64
    )
    return replace(lines, series=series, taught=~_among(lines.identity, corrections.untaught))


def _timeline(lines: Columns, grouping: Grouping, taught: bool, first_row: int) -> Timeline:
    rows = np.flatnonzero(lines.single & (lines.taught | (not taught))).astype(np.int32)
    return Timeline(grouping(lines)[rows], lines.day[rows], rows + first_row)


def _day_sums(lines: Columns, rows: Ints, grouping: Grouping) -> Timeline:
    keys = grouping(lines)
    distinct, groups = np.unique(stamps(keys, lines.day), return_inverse=True)
    sums, sizes = np.zeros(len(distinct), DAY_SUM), np.abs(lines.amount) * lines.single
    largest = np.zeros(len(distinct))
    np.maximum.at(largest, groups, sizes)
    examples = np.flatnonzero(sizes == largest[groups])
    for name, column in ("key", keys), ("day", lines.day), ("row", rows):
        sums[name][groups[examples]] = column[examples]
    for name, weights in {
        "net": lines.amount,
        "debits": lines.amount * lines.debit,
        "count": lines.count,
        "debit_count": lines.count * lines.debit,
        "copies": lines.gap == 0,
        "echoes": (lines.gap > 0) & (lines.gap <= ECHO_DAYS),
    }.items():
        sums[name] = np.bincount(groups, weights, len(sums))
    sums["taught"] = np.bincount(groups, ~lines.taught, len(sums)) == 0
    return Timeline(sums["key"], sums["day"], sums)
