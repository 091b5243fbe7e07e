"""Which earlier rows a new export of the same days outranks. Only its two ends are in doubt."""

from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.ingest.overlap import naming
from ledgerwatch.ingest.overlap.hashes import Mask
from ledgerwatch.ingest.overlap.meeting import FEW_ROWS, Meeting, Verdict

_DELETED, _LEFT_OUT = "those rows were deleted", "they still count"
_LONG_WEEKEND = 4


def exported_again(meeting: Meeting) -> Verdict:
    export, seen = meeting.export, meeting.seen
    if export.since is not None:
        beyond = [day for day in seen.earlier if day >= export.since and not seen.first <= day <= seen.last]
        return Verdict(
            seen.repeated | seen.within(export.since, seen.last), again=True, emptied=tuple(beyond)
        )
    if not export.answer and not export.live and (account := seen.left_out_account()):
        raise meeting.question(
            f"lacks account {account} on many days, unlike", replace=_DELETED, merge=_LEFT_OUT
        )

    first, last = seen.cover if seen.repeats and export.answer != "replace" else (seen.first, seen.last)
    last = seen.last if export.live else last
    # A window that goes by the hour, or by the day of entry, leaves a part of its first days behind.
    in_window = seen.old.rows["time"] >= min(block.first_booked for block in export.days.values())
    outranked, emptied = seen.repeated | (seen.within(first, last) & (in_window | seen.edited)), []
    if meeting.alike:
        left = seen.within(meeting.earlier.first, last) & ~outranked
        before = [day for day in seen.earlier if meeting.earlier.first <= day < export.first]
        if _start_was_deleted(meeting, left, before):
            outranked, emptied = outranked | left, before
        emptied += _deleted_end(meeting)
    return Verdict(outranked, again=True, emptied=tuple(emptied))


def _start_was_deleted(meeting: Meeting, left: Mask, before: list[int]) -> bool:
    """Rows that are missing at its start were deleted, or else a window has moved past them."""
    export, earlier, seen, habit = meeting.export, meeting.earlier, meeting.seen, meeting.habit
    days = {*before, *seen.old.rows["day"][left].tolist()}
    if days and naming.says_to_date(export.path) and month_start(min(days)) == month_start(export.first):
        return export.answer != "window"
    if len(days) != 1 or habit.moved or export.answer == "window":
        return False
    (day,) = days
    few = left.sum() + sum(seen.earlier[one].rows for one in before) <= FEW_ROWS
    if (few or habit.anchored) and (seen.repeated & seen.within(day, day)).any():
        return True
    start_moved, end_moved = export.first - earlier.first, export.last - earlier.last
    began_the_month = meeting.own and day - month_start(day) < _LONG_WEEKEND and start_moved != end_moved
    unlike_a_window = habit.anchored or end_moved <= 0 or began_the_month
    if not (few and unlike_a_window) and not seen.repeats_up_to(day):
        return False
    if export.answer == "replace":
        return True
    raise meeting.question(
        f"lacks rows of {to_date(day)}, at the start of", replace=_DELETED, window=_LEFT_OUT
    )


def _deleted_end(meeting: Meeting) -> list[int]:
    """The last days of the earlier export, if this one lacks them because their rows were deleted."""
    export, earlier, seen = meeting.export, meeting.earlier, meeting.seen
    days = [day for day in seen.earlier if export.last < day <= earlier.last]
    if export.live:
        return days
    if not days or export.first > earlier.first or export.answer == "window":
        return []
    few = sum(seen.earlier[day].rows for day in days) <= FEW_ROWS
    if export.answer == "replace" or (few and meeting.own):
        return days
    if meeting.own and export.first == earlier.first:
        finding = f"ends on {to_date(export.last)}, and lacks the last rows of"
        raise meeting.question(finding, replace=_DELETED, window=_LEFT_OUT)
    return []
