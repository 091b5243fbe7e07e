"""As-of lookups: what each of many keys had by some day.

A close asks dozens of small questions. A columnar join costs a millisecond however few its rows, and this
costs microseconds.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ledgerwatch.engine.books.keys import Ints, Keys, Mask, stable_order

_DAY_BITS = np.uint64(0xFFFF)
_MANY = 500
"""So many are quicker to find in order, as the memory cache then helps."""


def stamps(keys: Keys, days: ArrayLike) -> Keys:
    """The high bits of a key with a day in the low ones, which sort by key and then by day."""
    return (keys & ~_DAY_BITS) | np.maximum(days, 0).astype(np.uint64)


def places_from_end(stamped: Keys) -> Ints:
    """For each of these stamps, which are sorted, how many later ones its key has."""
    return stamped.searchsorted(stamped | _DAY_BITS, "right") - 1 - np.arange(len(stamped))


class Lookup:
    """Values in order of key and day. Every method broadcasts its arguments, and takes days as inclusive."""

    def __init__(self, keys: Keys, days: Ints, values: NDArray[Any]) -> None:
        unsorted = stamps(keys, days)
        order = stable_order(unsorted)
        self.stamps, self.values = unsorted[order], values.take(order)

    def extend(self, other: "Lookup") -> None:
        if not len(other.stamps):
            return
        self.__dict__.pop("days", None)
        places = self.stamps.searchsorted(other.stamps, side="right") + np.arange(len(other.stamps))
        is_old = np.ones(len(self.stamps) + len(places), bool)
        is_old[places] = False

        def merged(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
            both = np.empty(len(is_old), _plain(old).dtype)
            both[is_old], both[places] = _plain(old), _plain(new)
            return both.view(old.dtype)

        self.stamps, self.values = merged(self.stamps, other.stamps), merged(self.values, other.values)

    def keep(self, kept: Mask) -> None:
        self.__dict__.pop("days", None)
        self.stamps, self.values = self.stamps[kept], _plain(self.values)[kept].view(self.values.dtype)

    @cached_property
    def days(self) -> Ints:
        return (self.stamps & _DAY_BITS).astype(np.int32)

    @property
    def keys(self) -> Keys:
        """Only their high bits, which are enough to tell them apart."""
        return self.stamps & ~_DAY_BITS

    def first_values(self) -> NDArray[Any]:
        """The earliest of each key."""
        return self.values.take(np.flatnonzero(np.diff(self.keys, prepend=np.uint64(1))))

    def count(self, keys: Keys, first: ArrayLike, last: ArrayLike) -> Ints:
        starts, ends = self._spans(keys, first, last)
        return np.asarray(np.maximum(ends - starts, 0))

    def latest(self, keys: Keys, last: ArrayLike, most: int) -> tuple[NDArray[Any], Mask]:
        """(keys, most): the values up to a day, latest first, and which of them exist."""
        starts, ends = self._spans(keys, 0, last)
        places = ends[..., None] - np.arange(1, most + 1)
        return self._take(places), places >= starts[..., None]

    def earliest(self, keys: Keys, first: ArrayLike, most: int) -> tuple[NDArray[Any], Mask]:
        """(keys, most): the values from a day on, earliest first, and which of them exist."""
        starts, ends = self._spans(keys, first, _DAY_BITS)
        places = starts[..., None] + np.arange(most)
        return self._take(places), places < ends[..., None]

    def between(self, keys: Keys, first: ArrayLike, last: ArrayLike) -> tuple[NDArray[Any], Ints]:
        """The values of each key in turn, and the position in `keys` that each belongs to."""
        starts, ends = self._spans(keys, first, last)
        counts = np.maximum(ends - starts, 0)
        owners = np.repeat(np.arange(len(counts)), counts)
        offsets = starts - (np.cumsum(counts) - counts)
        return self.values.take(offsets[owners] + np.arange(len(owners))), owners

    def _spans(self, keys: Keys, first: ArrayLike, last: ArrayLike) -> tuple[Ints, Ints]:
        """Where the values of each key between its two days start, and end."""
        low, high = stamps(keys, first), stamps(keys, last)
        if low.size < _MANY or low.shape != high.shape or not len(self.stamps):
            return self.stamps.searchsorted(low), self.stamps.searchsorted(high, "right")
        order, (starts, ends) = stable_order(low.ravel()), np.zeros((2, low.size), np.intp)
        starts[order] = ends[order] = found = self.stamps.searchsorted(low.take(order))
        order = order[self.stamps.take(found, mode="clip") <= high.take(order)]  # Most keys have nothing.
        ends[order] = self.stamps.searchsorted(high.take(order), "right")
        return starts.reshape(low.shape), ends.reshape(low.shape)

    def _take(self, places: Ints) -> NDArray[Any]:
        if not len(self.values):
            return np.zeros(places.shape, self.values.dtype)
        return self.values.take(places, mode="clip")


def _plain(rows: NDArray[Any]) -> NDArray[Any]:
    """NumPy moves plain bytes many times faster than it moves structured rows."""
    return rows.view(np.dtype((np.void, rows.itemsize))) if rows.dtype.names else rows
