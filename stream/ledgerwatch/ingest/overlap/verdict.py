"""Says what a newer export is to one source: its days exported again, or other rows. In between, it asks."""

from dataclasses import dataclass
from glob import escape
from pathlib import PurePath

import numpy as np

from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.ingest.overlap import naming
from ledgerwatch.ingest.overlap.comparison import Comparison
from ledgerwatch.ingest.overlap.export import Export, Habit
from ledgerwatch.ingest.overlap.hashes import Mask
from ledgerwatch.wording import counted
from ledgerwatch_models.errors import InputError

FEW, MOST = 1 / 5, 2 / 3
"""Shares of the earlier rows. Between a source's own exports, over half is enough."""
FEW_ROWS = 4
"""An entry or two."""
STANDING_CHARGES = 10
"""As many entries as two branches may have alike on the same days, such as rent and insurance."""

_MEANINGS = {
    "replace": "it is a new export of those days",
    "window": "the earlier rows still count",
    "add": "it holds other rows",
    "merge": "it holds only some of them",
}


@dataclass(frozen=True)
class Verdict:
    outranked: Mask
    """Which of the comparison's old rows no longer count."""
    repeats_once: bool = True
    again: bool = False
    """It is a new export of the source's days."""
    emptied: tuple[int, ...] = ()
    """Days beyond its own whose rows were deleted."""


@dataclass(frozen=True)
class Meeting:
    export: Export
    earlier: Export
    """The source's latest, or its latest of the same name."""
    seen: Comparison
    habit: Habit
    own: bool
    """The export is of that source, by its name."""
    apart: bool
    """It is of one that has held other rows of the same days."""

    def verdict(self) -> Verdict:
        """Raises InputError with the question, where the files cannot tell."""
        answer = self.export.answer
        if answer == "add":
            return self._other_rows()
        if answer == "merge":
            return Verdict(self.seen.repeated)
        if self.own and (answer or self.export.live):
            return self._again()
        return self._by_repeats() if self.seen.repeats else self._without_repeats()

    def _by_repeats(self) -> Verdict:
        seen, alike = self.seen, self.own or naming.alike(self.export.path, self.earlier.path)
        repeated, kept = seen.shares()
        if not self.own and seen.entries <= 2:  # So little may be chance, unless there is little else.
            repeated = min(repeated, seen.repeats / (seen.rows if alike else max(seen.rows, seen.new_rows)))
        most = (repeated > FEW and kept > 1 / 2) if self.own else (repeated > 1 / 2 and kept > MOST)
        mostly_repeats = seen.repeats > MOST * seen.new_rows
        twins = (self.export.first, self.export.last) == (self.earlier.first, self.earlier.last)
        if self.apart and seen.entries <= STANDING_CHARGES:
            return self._other_rows()
        if most and not self.apart and (alike or seen.entries > 1 or not twins):
            return self._again()
        if self._ids_tell() and not self.apart:
            return Verdict(seen.repeated)
        if not most and mostly_repeats and seen.entries > 1 and not self.own:
            return Verdict(seen.repeated)  # An extract.
        share = max(repeated, seen.repeats / seen.rows)
        few = share <= FEW or (not alike and seen.entries == 1 and share <= 1 / 3)
        overlap_hidden = seen.entries > 2 and seen.shares(with_strays=False)[0] > MOST
        extract = mostly_repeats and (seen.entries > 1 or self.export.last <= self.earlier.last)
        if few and not (overlap_hidden or extract or self._reworded() or self._other_rows_again()):
            return self._other_rows()
        return self._ask(f"repeats {seen.repeats:,} of the {counted(seen.rows, 'row')}")

    def _without_repeats(self) -> Verdict:
        seen, same_start = self.seen, self.export.first == self.earlier.first
        if self.own and same_start and seen.rows and not self._only_adds():
            if seen.named.sum() == seen.rows:
                return self._again()
            if seen.edited.sum() == seen.rows == len(seen.new):
                return self._again() if self.habit.repeated else self._ask("changes all the rows")
            # An id that comes again has a question of its own.
            if seen.rows <= FEW_ROWS and seen.edited.any() and not self._has_ids():
                return self._ask("seems to change some of the rows")
        if self._reworded():
            return self._ask("has the amounts, under other numbers or words, of most of the rows")
        if self._other_rows_again():
            return self._ask(f"repeats none of the {counted(seen.rows, 'row')}")
        return self._other_rows()

    def _again(self) -> Verdict:
        export, seen = self.export, self.seen
        first, last = seen.cover
        if export.answer == "replace" or not seen.repeats:
            first, last = seen.first, seen.last
        if export.since is not None:
            emptied = [
                day for day in seen.earlier if day >= export.since and not seen.first <= day <= seen.last
            ]
            return Verdict(seen.repeated | seen.within(export.since, seen.last), True, True, tuple(emptied))
        last = seen.last if export.live else last
        if not export.answer and not export.live and (account := seen.left_out_account()):
            raise self._question(f"lacks account {account} on many days, unlike", "replace", "merge")
        # A window that goes by the hour, or by the day of entry, leaves a part of its first days behind.
        booked = min(block.first_booked for block in export.days.values())
        covered = seen.within(first, last) & (seen.old.rows["time"] >= booked)
        outranked, emptied = seen.repeated | covered | (seen.edited & seen.within(first, last)), []
        if self.own or naming.alike(export.path, self.earlier.path):
            left = seen.within(self.earlier.first, last) & ~outranked
            before = [day for day in seen.earlier if self.earlier.first <= day < export.first]
            if self._start_was_deleted(left, before):
                outranked, emptied = outranked | left, before
            emptied += self._deleted_end()
        return Verdict(outranked, True, True, tuple(emptied))

    def _start_was_deleted(self, left: Mask, before: list[int]) -> bool:
        """Rows that are missing at its start were deleted, or else a window has moved past them."""
        export, earlier, seen = self.export, self.earlier, self.seen
        days = {*before, *seen.old.rows["day"][left].tolist()}
        if len(days) != 1 or self.habit.moved or export.answer == "window":
            return False
        (day,) = days
        few = left.sum() + sum(seen.earlier[one].rows for one in before) <= FEW_ROWS
        partly = bool((seen.repeated & seen.within(day, day)).any())
        to_date_by_name = naming.says_to_date(export.path) and month_start(day) == month_start(export.first)
        if to_date_by_name or (partly and (few or self.habit.anchored)):
            return True
        start_moved, end_moved = export.first - earlier.first, export.last - earlier.last
        began_the_month = day - month_start(day) < 4 and start_moved != end_moved
        suspect = few and (self.habit.anchored or end_moved <= 0 or (self.own and began_the_month))
        if not suspect and not seen.repeats_up_to(day):
            return False
        if export.answer == "replace":
            return True
        raise self._question(f"lacks rows of {to_date(day)}, at the start of", "replace", "window")

    def _deleted_end(self) -> list[int]:
        export, earlier = self.export, self.earlier
        days = [day for day in self.seen.earlier if export.last < day <= earlier.last]
        if export.live:
            return days
        if not days or export.first > earlier.first or export.answer == "window":
            return []
        few = sum(self.seen.earlier[day].rows for day in days) <= FEW_ROWS
        if export.answer == "replace" or (few and self.own):
            return days
        if self.own and export.first == earlier.first:
            raise self._question(f"ends on {to_date(export.last)}, before the end of", "replace", "window")
        return []

    def _other_rows(self) -> Verdict:
        return Verdict(np.zeros(len(self.seen.old), np.bool_), repeats_once=False)

    def _only_adds(self) -> bool:
        return self.habit.added and not self.habit.repeated

    def _other_rows_again(self) -> bool:
        """It has the days and the size of its source's last export, and yet its rows are others."""
        seen = self.seen
        same_days = (
            self.own and self.export.first <= self.earlier.first and 2 * len(seen.new) >= seen.rows > 0
        )
        return same_days and (self.habit.repeated or len(np.unique(seen.new.rows["day"])) > 3)

    def _reworded(self) -> bool:
        seen = self.seen
        return not self.apart and seen.repeats + seen.reworded > max(FEW_ROWS, MOST * seen.rows)

    def _has_ids(self) -> bool:
        return all(block.has_ids for block in self.export.days.values())

    def _ids_tell(self) -> bool:
        """Every row has one, and none of the earlier rows is missing."""
        seen = self.seen
        missing = seen.concerned & ~seen.repeated & ~seen.named
        return (
            self._has_ids()
            and not missing.any()
            and all((lines.rows["id"] != b"").all() for lines in (seen.old, seen.new))
        )

    def _ask(self, finding: str) -> Verdict:
        if self.export.answer:
            return self._again()
        days = [*self.seen.differing, *self.seen.alike]
        span = f"{to_date(min(days))} to {to_date(max(days))}" if len(days) > 1 else to_date(days[0])
        raise self._question(f"{finding} of {span} in", "replace", "add", "merge")

    def _question(self, finding: str, *answers: str) -> InputError:
        path, earlier = self.export.path, self.earlier.path
        meanings = _MEANINGS | ({"replace": "they were deleted"} if "add" not in answers else {})
        choices = ", or ".join(f"={answer} if {meanings[answer]}" for answer in answers)
        name = escape("/".join(PurePath(path).parts[-2:]).lstrip("/"))
        return InputError(
            f"{path}: it {finding} {'its earlier version' if earlier == path else earlier}. "
            f"Pass --overlap '{name}'{choices} (`overlap` under [files] in the settings)"
        )
