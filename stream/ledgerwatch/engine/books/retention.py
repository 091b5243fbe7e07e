"""Which lines the checks go on remembering, as each month begins. Their day sums stay in any case."""

import numpy as np
import polars as pl

from ledgerwatch.engine.books.day_sums import ECHO_DAYS, Group
from ledgerwatch.engine.books.keys import Mask
from ledgerwatch.engine.books.lookup import places_from_end, stamps
from ledgerwatch.engine.books.memory import FLOORS, HABIT_LINES, HABIT_POSTINGS, LARGE, SIZEABLE, Memory
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.books.understood import Part

KEPT_DAYS, MATERIAL_KEPT_DAYS = 750, 3660
"""The longest, even for a line that is part of a habit."""
LATEST_LINES = 100_000
SIZES, DAYS_BY_SIZE = (SIZEABLE, LARGE, 1), np.array([ECHO_DAYS + 1, 120, 400, KEPT_DAYS])
"""Any line is kept for the first so many days, and longer by the material lines in its entry."""


def still_needed(memory: Memory, today: int, size: Size) -> Mask:
    lines = memory.lines
    age, material = today - lines.known, size.materials(lines.currency)
    needed = age <= DAYS_BY_SIZE[np.digitize(lines.gross / material, SIZES)]
    needed |= (lines.part == Part.CLOSING) | ~lines.taught
    needed[-LATEST_LINES:] = True
    if not needed.all():
        needed |= _in_a_habit(memory) | _in_a_rhythm(memory, size)
    return np.asarray(needed & (age <= np.where(lines.share >= 1, MATERIAL_KEPT_DAYS, KEPT_DAYS)))


def _in_a_habit(memory: Memory) -> Mask:
    found = np.zeros(len(memory.lines), bool)
    for grouping, most in HABIT_LINES.items():
        lookup = memory.rows(grouping)
        found[lookup.values[places_from_end(lookup.stamps) < most]] = True
    return found


def _in_a_rhythm(memory: Memory, size: Size) -> Mask:
    """The lines of each party's latest postings, which may say when its next is due."""
    postings = memory.sums(Group.PAIR)
    shares = np.abs(postings.values["net"]) / size.materials(postings.values["currency"])
    sizeable = (postings.stamps[shares >= floor] for floor in FLOORS)
    latest = np.concatenate([own[places_from_end(own) < HABIT_POSTINGS] for own in sizeable])
    posted = pl.Series(stamps(Group.PAIR.keys(memory.lines), memory.lines.day))
    return posted.is_in(pl.Series(latest).implode()).to_numpy()
