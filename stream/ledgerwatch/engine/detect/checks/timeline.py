"""Values in order of key and day, so that many keys' pasts can be looked up at once."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64_intdigest

Keys = NDArray[np.uint64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

_DAY_BITS = np.uint64(0xFFFF)
_MANY = 500
"""So many are quicker to find in order, as the memory cache then helps."""
_ODD = np.uint64(0x9E3779B97F4A7C15)


def text_key(text: str) -> int:
    """Zero for a blank."""
    return xxh3_64_intdigest(text.encode()) if text else 0


def text_keys(column: pa.StringArray) -> Keys:
    coded = column.dictionary_encode()
    return np.asarray(
        np.array(list(map(text_key, coded.dictionary.to_pylist())), np.uint64)[coded.indices.to_numpy()]
    )


def mix(*parts: ArrayLike) -> Keys:
    """One key for each combination of integers."""
    key = np.ones(1, np.uint64)
    for part in parts:
        key = (key ^ np.asarray(part).astype(np.uint64, copy=False)) * _ODD
        key ^= key >> np.uint64(29)
    return key * _ODD


def stamps(keys: Keys, days: ArrayLike) -> Keys:
    """The high bits of a key with a day in the low ones, which sort by key and then by day."""
    return (keys & ~_DAY_BITS) | np.maximum(days, 0).astype(np.uint64)


def plain(rows: NDArray[Any]) -> NDArray[Any]:
    """NumPy moves plain bytes many times faster than it moves structured rows."""
    return rows.view(np.dtype((np.void, rows.itemsize))) if rows.dtype.names else rows


def _merged(old: NDArray[Any], held: Mask, new: NDArray[Any], places: Ints) -> NDArray[Any]:
    merged = np.empty(len(held), old.dtype)
    plain(merged)[held], plain(merged)[places] = plain(old), plain(new)
    return merged


class Timeline:
    """Every lookup broadcasts its arguments, and takes days as inclusive."""

    def __init__(self, keys: Keys, days: Ints, values: NDArray[Any]) -> None:
        unsorted = stamps(keys, days)
        order = np.argsort(unsorted, kind="stable")
        self._stamps, self.values = unsorted[order], values.take(order)

    def extend(self, other: "Timeline") -> None:
        if not (count := len(other._stamps)):
            return
        places = self._stamps.searchsorted(other._stamps, side="right") + np.arange(count)
        held = np.ones(len(self._stamps) + count, bool)
        held[places] = False
        self._stamps = _merged(self._stamps, held, other._stamps, places)
        self.values = _merged(self.values, held, other.values, places)

    def drop_from(self, day: int) -> None:
        kept = np.flatnonzero((self._stamps & _DAY_BITS) < day)
        if len(kept) < len(self._stamps):
            self._stamps, self.values = self._stamps[kept], self.values.take(kept)

    def first_values(self) -> NDArray[Any]:
        """The earliest of each key."""
        return self.values.take(np.flatnonzero(np.diff(self._stamps & ~_DAY_BITS, prepend=np.uint64(1))))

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
        counts = self.count(keys, first, last)
        owners = np.repeat(np.arange(len(counts)), counts)
        offsets = self._start(keys, first) - (np.cumsum(counts) - counts)
        return self.values.take(offsets[owners] + np.arange(len(owners))), owners

    def _start(self, keys: Keys, first: ArrayLike) -> Ints:
        return self._search(stamps(keys, first), "left")

    def _end(self, keys: Keys, last: ArrayLike) -> Ints:
        return self._search(stamps(keys, last), "right")

    def _search(self, wanted: Keys, side: Literal["left", "right"]) -> Ints:
        if wanted.size < _MANY:
            return self._stamps.searchsorted(wanted, side)
        order, places = np.argsort(wanted, axis=None), np.zeros(wanted.size, np.intp)
        places[order] = self._stamps.searchsorted(wanted.ravel()[order], side)
        return places.reshape(wanted.shape)

    def _take(self, places: Ints) -> NDArray[Any]:
        if not len(self.values):
            return np.zeros(places.shape, self.values.dtype)
        return self.values.take(places, mode="clip")
