"""Pairs the rows of a newer export with those of an earlier one: first the repeats, and then the edits."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import Lines
from ledgerwatch.ingest.overlap.hashes import (
    Hashes,
    Mask,
    among,
    content_hashes,
    detail_hashes,
    id_hashes,
    mix,
    numbered,
    series_hashes,
)

Key = Callable[[Lines], Hashes]
"""A row whose key is 0 pairs with none."""


class Pairing:
    """A row has one partner at most. Each step gives the earlier rows for which it found one."""

    def __init__(self, old: Lines, new: Lines) -> None:
        self._old, self._new = old, new
        self.old_left, self.new_left = np.ones(len(old), np.bool_), np.ones(len(new), np.bool_)

    def by(self, key: Key) -> Mask:
        if not (self.old_left.any() and self.new_left.any()):
            return np.zeros(len(self._old), np.bool_)
        return self._pair(key(self._old.take(self.old_left)), key(self._new.take(self.new_left)))

    def repeats(self, days: Days, ignoring: Collection[str] = ()) -> Mask:
        """Rows are compared by what both sides say of their day. `ignoring` names details, or `time`."""
        both = Lines.concatenate([self._old.take(self.old_left), self._new.take(self.new_left)])
        size = int(self.old_left.sum())
        keys, day = content_hashes(both), np.unique(both.rows["day"], return_inverse=True)[1]
        for column in _columns(both, days, ignoring):
            said = among(day, np.intersect1d(day[:size][column[:size] != 0], day[size:][column[size:] != 0]))
            keys = mix(keys, column * said)
        return self._pair(keys[:size], keys[size:])

    def named_edits(self) -> Mask:
        """Rows that kept their id, or their journal or reference with their account."""
        return self.by(id_hashes) | self.by(_within("journal")) | self.by(_within("reference"))

    def likely_edits(self) -> Mask:
        """Rows that kept their day, with their amount or with their account and details."""
        return self.by(content_hashes) | self.by(_all_but_amount) | self.by(_day_and_amount)

    def _pair(self, old_keys: Hashes, new_keys: Hashes) -> Mask:
        old, new = np.flatnonzero(self.old_left)[old_keys != 0], np.flatnonzero(self.new_left)[new_keys != 0]
        old_keys, new_keys = numbered(old_keys[old_keys != 0]), numbered(new_keys[new_keys != 0])
        found = np.zeros(len(self._old), np.bool_)
        found[old] = among(old_keys, new_keys)
        self.old_left &= ~found
        self.new_left[new[among(new_keys, old_keys)]] = False
        return found


def _columns(lines: Lines, days: Days, ignoring: Collection[str]) -> Iterator[Hashes]:
    yield id_hashes(lines)
    if "time" not in ignoring:  # A bare date has none, so that an export with times can overlap one without.
        times = lines.rows["time"]
        yield np.where(times == days.starts(lines.rows["day"]), 0, times).astype(np.uint64)
    yield from (detail_hashes(lines, name) for name in lines.details if name not in ignoring)


def _within(detail: str) -> Key:
    def key(lines: Lines) -> Hashes:
        own = detail_hashes(lines, detail)
        return np.where(own, mix(own, series_hashes(lines)), own)

    return key


def _all_but_amount(lines: Lines) -> Hashes:
    named = (detail_hashes(lines, name) for name in ("journal", "counterparty", "reference"))
    return mix(series_hashes(lines), lines.rows["day"], *named)


def _day_and_amount(lines: Lines) -> Hashes:
    return mix(lines.rows["day"].astype(np.uint64), *lines.rows["amount"].T)
