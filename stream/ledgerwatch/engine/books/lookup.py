"""As-of lookups: what each of many keys had by some day.

A close asks dozens of small questions. A columnar join costs a millisecond however few its rows, and this
costs microseconds.
"""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ledgerwatch.engine.books.keys import Ints, Keys, Mask

_DAY_BITS = np.uint64(0xFFFF)
_MANY = 500
"""So many are quicker to find in order, as the memory cache then helps."""


def stamps(keys: Keys, days: ArrayLike) -> Keys:
    """The high bits of a key with a day in the low ones, which sort by key and then by day."""
    return (keys & ~_DAY_BITS) | np.maximum(days, 0).astype(np.uint64)


class Lookup:
    """Values in order of key and day. Every method broadcasts its arguments, and takes days as inclusive."""

    def __init__(self, keys: Keys, days: Ints, values: NDArray[Any]) -> None:
        unsorted = stamps(keys, days)
        order = np.argsort(unsorted, kind="stable")
        self.stamps, self.values = unsorted[order], values.take(order)

    def extend(self, other: "Lookup") -> None:
        if not len(other.stamps):
            return
        self.__dict__.pop("days", None)
        places = self.stamps.searchsorted(other.stamps, side="right")
        self.stamps = np.insert(self.stamps, places, other.stamps)
        self.values = np.insert(_plain(self.values), places, _plain(other.values)).view(self.values.dtype)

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

    def places_from_end(self, last: int) -> Ints:
        """For each value, how many later ones its key has up to a day. Negative after that day."""
        return self._end(self.stamps, last) - 1 - np.arange(len(self.stamps))

    def first_values(self) -> NDArray[Any]:
        """The earliest of each key."""
        return self.values.take(np.flatnonzero(np.diff(self.keys, prepend=np.uint64(1))))

    def count(self, keys: Keys, first: ArrayLike, last: ArrayLike) -> Ints:
        return np.asarray(np.maximum(self._end(keys, last) - self._start(keys, first), 0))

    def latest(self, keys: Keys, last: ArrayLike, most: int) -> tuple[NDArray[Any], Mask]:
        """(keys, most): the values up to a day, latest first, and which of them exist."""
        places = self._end(keys, last)[..., None] - np.arange(1, most + 1)
        return self._take(places), places >= self._start(keys, 0)[..., None]

    def earliest(self, keys: Keys, first: ArrayLike, most: int) -> tuple[NDArray[Any], Mask]:
        """(keys, most): the values from a day on, earliest first, and which of them exist."""
        places = self._start(keys, first)[..., None] + np.arange(most)
        return self._take(places), places < self._end(keys, _DAY_BITS)[..., None]

    def between(self, keys: Keys, first: ArrayLike, last: ArrayLike) -> tuple[NDArray[Any], Ints]:
        """The values of each key in turn, and the position in `keys` that each belongs to."""
        starts = self._start(keys, first)
        counts = np.maximum(self._end(keys, last) - starts, 0)
        owners = np.repeat(np.arange(len(counts)), counts)
        offsets = starts - (np.cumsum(counts) - counts)
        return self.values.take(offsets[owners] + np.arange(len(owners))), owners

    def _start(self, keys: Keys, first: ArrayLike) -> Ints:
        return self._search(stamps(keys, first), "left")

    def _end(self, keys: Keys, last: ArrayLike) -> Ints:
        return self._search(stamps(keys, last), "right")

    def _search(self, wanted: Keys, side: Literal["left", "right"]) -> Ints:
        if wanted.size < _MANY:
            return self.stamps.searchsorted(wanted, side)
        order, places = np.argsort(wanted, axis=None), np.zeros(wanted.size, np.intp)
        places[order] = self.stamps.searchsorted(wanted.ravel()[order], side)
        return places.reshape(wanted.shape)

    def _take(self, places: Ints) -> NDArray[Any]:
        if not len(self.values):
            return np.zeros(places.shape, self.values.dtype)
        return self.values.take(places, mode="clip")


def _plain(rows: NDArray[Any]) -> NDArray[Any]:
    """NumPy moves plain bytes many times faster than it moves structured rows."""
    return rows.view(np.dtype((np.void, rows.itemsize))) if rows.dtype.names else rows
