"""What a new version of an export does to the rows of the last one."""

from itertools import accumulate

import msgspec

from ledgerwatch.watch.day_blocks import Digests


class Export(msgspec.Struct, frozen=True):
    path: str
    stamp: str
    """Differs once the file has changed, or the way in which it is read."""
    days: Digests
    rows: dict[int, int]
    """How many it has on each day."""
    order: int = 0
    """A later export has a higher one."""
    dropped: list[int] = []
    """The digests of days that earlier versions held, and that its window has moved past."""

    @property
    def digests(self) -> list[int]:
        return [*self.dropped, *self.days.values()]


def succeeding(earlier: Export, later: Export) -> Export:
    """A correction replaces the earlier rows. A window, like the last 30 days, leaves its oldest behind."""
    is_window = bool(earlier.dropped) or max(later.days) > max(earlier.days)
    left_behind = _left_behind(earlier.rows, later.rows) if is_window else []
    return msgspec.structs.replace(
        later, dropped=earlier.dropped + [earlier.days[day] for day in left_behind]
    )


def _left_behind(before: dict[int, int], after: dict[int, int]) -> list[int]:
    """The first days, for as long as most of their rows are gone. A back-dated row does not end them."""
    days = sorted(before)
    # A day counts for the move if over half of its rows are gone, and against it otherwise.
    evidence = list(accumulate((before[day] - 2 * after.get(day, 0) for day in days), initial=0))
    count = evidence.index(max(evidence))
    # A window that goes by the hour leaves part of the next day behind too.
    if count and count < len(days) and after.get(days[count], 0) < before[days[count]]:
        count += 1
    return days[:count]
