"""Finds the remembered lines that new ones reverse."""

import numpy as np
import polars as pl

from ledgerwatch.engine.books.keys import Ints, Mask
from ledgerwatch.engine.books.memory import SMALLEST, Memory
from ledgerwatch.engine.books.reversals import with_reversals
from ledgerwatch.engine.books.understood import Part, by_account, by_twin, twin_keys

PROMPT_DAYS = 5
RECURRING = 3
"""To mirror an amount that has come so often may as well be the next one with its sign flipped."""
TWO_SIDED = 0.2
"""With no journal to tell, an account with this share of lines on a side is settled there, not reversed."""
_TWINS = 6


def reversed_by(memory: Memory, new: Ints) -> tuple[Ints, Ints]:
    """The rows among `new` that are reversals, and the rows that they undo."""
    lines, twins = memory.lines, memory.rows(by_twin)
    if not len(suspects := _mirroring(memory, new)):
        return suspects, suspects
    own = lines[suspects]
    alike, exists = twins.latest(twin_keys(own, np.array([own.amount, -own.amount])), own.day, _TWINS)
    alike = np.union1d(alike[exists], suspects)
    start = memory.known_from(int(lines.day[alike].min()))
    rows = start + np.flatnonzero(np.isin(lines.entry[start:], lines.entry[alike]))
    rows = rows[lines.part[rows] == Part.ORDINARY]
    paired = with_reversals(memory.text[rows].with_columns(party=pl.Series(lines.party[rows])), "party")
    undoes = paired["undoes"].cast(pl.Int64).fill_null(-1).to_numpy()
    found = (undoes >= 0) & np.isin(rows, new)
    found &= np.isin(rows, suspects) | np.isin(rows[undoes], suspects)
    reversals, originals = rows[found], rows[undoes[found]]
    credible = _credible(memory, reversals, originals)
    return reversals[credible], originals[credible]


def _mirroring(memory: Memory, rows: Ints) -> Ints:
    """Those whose whole entry has opposites, which is quick to see and rules out most payments."""
    rows = rows[(memory.lines.share[rows] >= SMALLEST) & (memory.lines.part[rows] == Part.ORDINARY)]
    lines = memory.lines[rows]
    opposed = memory.rows(by_twin).count(twin_keys(lines, -lines.amount), 0, lines.day) > 0
    if not opposed.any():
        return np.zeros(0, np.intp)
    _, entry = np.unique(lines.entry, return_inverse=True)
    rows = rows[np.bincount(entry, ~opposed)[entry] == 0]
    lone = memory.lines.journal[rows] == 0
    lines = memory.lines[rows[lone]]
    past, exists = memory.habit(by_account, lines)
    same_side = exists & (memory.lines.amount[past] * lines.amount[:, None] > 0)
    lone[lone] = same_side.sum(axis=1) > TWO_SIDED * exists.sum(axis=1)
    return np.asarray(rows[~lone])


def _credible(memory: Memory, reversals: Ints, originals: Ints) -> Mask:
    later, earlier, twins = memory.lines[reversals], memory.lines[originals], memory.rows(by_twin)
    recurs = twins.count(by_twin(earlier), 0, earlier.day) >= RECURRING
    undone_before = twins.count(by_twin(later), 0, later.day - 1) > 0
    prompt = (later.day - earlier.day <= PROMPT_DAYS) | (earlier.gap < PROMPT_DAYS)
    references = memory.text["reference"]
    named = ((references[reversals] == references[originals]) & (references[originals] != "")).to_numpy()
    return np.asarray(~recurs | undone_before | prompt | named)
