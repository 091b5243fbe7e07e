"""Says what a newer export is to one source: its days exported again, or other rows. In between, it asks."""

import numpy as np

from ledgerwatch.engine.days import to_date
from ledgerwatch.ingest.overlap.meeting import FEW_ROWS, Meeting, Verdict
from ledgerwatch.ingest.overlap.reach import exported_again
from ledgerwatch.wording import counted

FEW, MOST = 1 / 5, 2 / 3
"""Shares of the earlier rows."""
BY_CHANCE = 2
"""As many entries as any two files may have alike."""
STANDING_CHARGES = 10
"""As many as two branches may have alike, such as rent and insurance."""


def verdict_on(meeting: Meeting) -> Verdict:
    """Raises InputError with the question, where the files cannot tell."""
    export, seen = meeting.export, meeting.seen
    if export.answer == "merge":
        return Verdict(seen.repeated)
    if export.answer == "add" or (meeting.apart and seen.entries <= STANDING_CHARGES):
        return _other_rows(meeting)
    if meeting.own and (export.answer or export.since is not None or (export.live and seen.repeats)):
        return exported_again(meeting)
    return _by_repeats(meeting) if seen.repeats else _without_repeats(meeting)


def _by_repeats(meeting: Meeting) -> Verdict:
    seen = meeting.seen
    if not meeting.apart and _repeats_most(meeting):
        return exported_again(meeting)
    little_else = seen.repeats > MOST * seen.new_rows
    is_extract = little_else and seen.entries > 1 and not meeting.own
    if not meeting.apart and (is_extract or _ids_tell(meeting)):
        return Verdict(seen.repeated)
    may_be_extract = little_else and (seen.entries > 1 or meeting.export.last <= meeting.earlier.last)
    if _repeats_few(meeting) and not (may_be_extract or _is_reworded(meeting) or _has_its_shape(meeting)):
        return _other_rows(meeting)
    return _ask(meeting, f"repeats {seen.repeats:,} of the {counted(seen.rows, 'row')}")


def _without_repeats(meeting: Meeting) -> Verdict:
    seen, same_start = meeting.seen, meeting.export.first == meeting.earlier.first
    if meeting.own and same_start and seen.rows and not meeting.habit.only_adds:
        all_edited = seen.edited.sum() == seen.rows == len(seen.new)
        if seen.named.sum() == seen.rows or (all_edited and meeting.habit.repeated):
            return exported_again(meeting)
        # An id that comes again has a question of its own.
        if all_edited or (seen.rows <= FEW_ROWS and seen.edited.any() and not meeting.export.has_ids):
            return _ask(meeting, "seems to change the rows")
    if _is_reworded(meeting):
        return _ask(meeting, "has the amounts, under other numbers or words, of most of the rows")
    if _has_its_shape(meeting):
        return _ask(meeting, f"repeats none of the {counted(seen.rows, 'row')}")
    return _other_rows(meeting)


def _repeats_most(meeting: Meeting) -> bool:
    """A source's own name is evidence too, so there over half is enough, edits included."""
    export, earlier, seen = meeting.export, meeting.earlier, meeting.seen
    repeated, kept = seen.shares()
    if meeting.own:
        may_be_duplicates = meeting.habit.only_adds and seen.entries <= BY_CHANCE and seen.repeats < seen.rows
        return repeated > FEW and kept > 1 / 2 and not may_be_duplicates
    twins = (export.first, export.last) == (earlier.first, earlier.last) and seen.entries == 1
    if seen.entries <= BY_CHANCE:
        repeated = min(repeated, _share_of_all(meeting))
    return repeated > 1 / 2 and kept > MOST and (meeting.alike or not twins)


def _repeats_few(meeting: Meeting) -> bool:
    seen = meeting.seen
    if seen.entries > BY_CHANCE and seen.shares(with_strays=False)[0] > MOST:
        return False  # It may be a short overlap among many back-dated rows.
    by_chance = not meeting.own and seen.entries <= BY_CHANCE
    share = _share_of_all(meeting) if by_chance else max(seen.shares()[0], seen.repeats / seen.rows)
    return share <= FEW or (not meeting.alike and seen.entries == 1 and share <= 1 / 3)


def _share_of_all(meeting: Meeting) -> float:
    """An entry or two may be chance, so they are set against all rows of the days that both files span."""
    seen = meeting.seen
    return seen.repeats / (seen.rows if meeting.alike else max(seen.rows, seen.new_rows))


def _has_its_shape(meeting: Meeting) -> bool:
    """It has the days and the size of its source's last export, so it hardly adds to that."""
    seen = meeting.seen
    starts_later = meeting.export.first > meeting.earlier.first
    if not meeting.own or starts_later or not 0 < seen.rows <= 2 * len(seen.new):
        return False
    return meeting.habit.repeated or len(np.unique(seen.new.rows["day"])) > 3


def _is_reworded(meeting: Meeting) -> bool:
    seen = meeting.seen
    return not meeting.apart and seen.repeats + seen.reworded > max(FEW_ROWS, MOST * seen.rows)


def _ids_tell(meeting: Meeting) -> bool:
    """Every row has one, and none of the earlier rows is missing."""
    seen = meeting.seen
    if not meeting.export.has_ids or (seen.concerned & ~seen.repeated & ~seen.named).any():
        return False
    return all((lines.rows["id"] != b"").all() for lines in (seen.old, seen.new))


def _other_rows(meeting: Meeting) -> Verdict:
    return Verdict(np.zeros(len(meeting.seen.old), np.bool_), repeats_once=False)


def _ask(meeting: Meeting, finding: str) -> Verdict:
    if meeting.export.answer:
        return exported_again(meeting)
    days = [*meeting.seen.differing, *meeting.seen.alike]
    span = f"{to_date(min(days))} to {to_date(max(days))}" if len(days) > 1 else to_date(days[0])
    raise meeting.question(
        f"{finding} of {span} in",
        replace="it is a new export of those days",
        add="it holds other rows",
        merge="it holds some of them again, and removes none",
    )
