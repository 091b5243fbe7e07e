"""How usual an amount is for a line's account and party. A party with few lines borrows from its account."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ledgerwatch.engine.books.keys import Ints, Keys, Mask, mix
from ledgerwatch.engine.books.memory import HABIT_LINES, Memory
from ledgerwatch.engine.books.understood import (
    CREDIT_BINS,
    Understood,
    by_account,
    by_pair,
    by_pair_size,
    size_bins,
)
from ledgerwatch_models.history import Floats

NEIGHBOURS = np.array([0.44, 0.22, 0.06, 0])
"""What a line says of its own size bin, of the next, and so on."""
BORROWED = 2.0
"""How many lines the wider group's habit is worth."""
ANY_SIZE = 0.01
MOST_ZEROS = 7
_BINS = 160
_SIZES = np.arange(-CREDIT_BINS // 2, CREDIT_BINS // 2)
_OF_DEBITS = np.clip(_SIZES + 12, 4, _BINS // 2 - 4)
_INDEX_OF_BIN = np.roll(np.concatenate([_OF_DEBITS, _OF_DEBITS + _BINS // 2]), _SIZES[0]).astype(np.int16)
"""Debits are in the first half, and credits in the second. A bin may be negative."""


@dataclass(frozen=True)
class AccountHabit:
    """The latest lines of each account, once for each day on which it is asked."""

    memory: Memory
    past: Ints
    exists: Mask
    of_line: Ints
    """Each line's index into those."""

    @staticmethod
    def of(memory: Memory, lines: Understood) -> "AccountHabit":
        _, first, of_line = np.unique(mix(lines.series, lines.known), return_index=True, return_inverse=True)
        return AccountHabit(memory, *memory.habit(by_account, lines[first]), of_line)

    @property
    def lines(self) -> Ints:
        return np.asarray(self.exists.sum(axis=1)[self.of_line])

    def count(self, past_values: Keys | Mask, values: Keys | Mask) -> Ints:
        """How many of each line's account's lines have its value. `values` may have more axes in front."""
        held = np.sort(mix(np.arange(len(self.past))[:, None], past_values)[self.exists])
        distinct, inverse = np.unique(mix(self.of_line, values), return_inverse=True)
        counts = held.searchsorted(distinct, side="right") - held.searchsorted(distinct)
        return np.asarray(counts[inverse].reshape(np.shape(values)))

    @cached_property
    def _sizes(self) -> Floats:
        """(accounts, bins): how many of its lines are of about each size."""
        shape, own = (len(self.past), _BINS), np.arange(len(self.past))[:, None]
        places = (own * _BINS + _INDEX_OF_BIN[self.memory.lines.size_bin[self.past]])[self.exists]
        counts = np.bincount(places, minlength=_BINS * len(self.past))
        # The outermost bins are empty, so nothing spills from one account into the next.
        around = np.concatenate([NEIGHBOURS[:0:-1], NEIGHBOURS])
        return np.convolve(counts.astype(float), around, "same").reshape(shape)

    def chance_of_size(self, amounts: Floats) -> Floats:
        alike = self._sizes[self.of_line, _bins(amounts)]
        return np.asarray((alike + BORROWED * ANY_SIZE) / (self.lines + BORROWED))


class SizeHabit:
    """Of each line's party in its account."""

    def __init__(self, memory: Memory, lines: Understood, habit: tuple[Ints, Mask]) -> None:
        past, exists = (each.T for each in habit)
        self._account, self._named = AccountHabit.of(memory, lines), lines.party != 0
        self._known = exists.sum(axis=0)
        # No amount is near the first bin.
        self._bins = np.ascontiguousarray(_INDEX_OF_BIN[memory.lines.size_bin[past]] * exists)

    def chance(self, variants: Floats) -> Floats:
        """(variants, lines): that of an amount of about each size."""
        in_account = self._account.chance_of_size(variants)
        if not self._named.any():
            return in_account
        apart = np.abs(self._bins - _bins(variants)[:, None])
        steps = enumerate(-np.diff(NEIGHBOURS))
        alike = sum(step * (apart <= reach).sum(axis=1, dtype=np.uint8) for reach, step in steps)
        own = (alike + BORROWED * in_account) / (self._known + BORROWED)
        return np.asarray(np.where(self._named, own, in_account))


def _bins(amounts: Floats) -> Ints:
    return np.asarray(_INDEX_OF_BIN[size_bins(amounts)])


def precedents(memory: Memory, lines: Understood, amounts: Floats) -> Floats:
    """The log of how many large lines of about this size the party has ever had in the account."""
    keys = mix(by_pair(lines)[:, None], size_bins(amounts)[:, None] + np.arange(-1, 2))
    past, exists = memory.rows(by_pair_size).latest(keys, lines.day[:, None] - 1, HABIT_LINES[by_pair_size])
    return np.asarray(np.log1p((exists & memory.teaches(past)).sum(axis=(1, 2))))


def trailing_zeros(amounts: Floats) -> Ints:
    """In cents: 0 for 12.34, and 3 for 120.00."""
    cents = np.round(np.abs(amounts) * 100, 3)
    return np.asarray((cents[..., None] % 10.0 ** np.arange(1, MOST_ZEROS + 1) == 0).sum(axis=-1))
