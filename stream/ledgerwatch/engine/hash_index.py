"""Says under which numbers a 64-bit hash may have been filed, in about 10 bytes a hash."""

from collections import defaultdict
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Ints = NDArray[np.intp]

MAX_NUMBER = np.uint64(2**24 - 1)
"""An entry is a hash with a number in place of these bits."""
_ARRAYS_PER_TIER = 8
_HASHES_PER_WORD = 6
_CHUNK = 2**16


class HashIndex:
    """Sorted arrays behind a Bloom filter, which turns nearly every new hash away at one read of memory."""

    def __init__(self) -> None:
        self._tiers: defaultdict[int, list[Hashes]] = defaultdict(list)
        """By size. Merging only arrays of like size keeps both lookups and inserts logarithmic."""
        self._filter = np.zeros(2, np.uint64)
        self.size = 0

    def add(self, hashes: Hashes, numbers: Hashes) -> None:
        entries = added = hashes & ~MAX_NUMBER | numbers
        entries.sort()
        while len(tier := self._tiers[len(entries).bit_length() // 3]) == _ARRAYS_PER_TIER - 1:
            entries = np.concatenate([*tier, entries])
            entries.sort()
            tier.clear()
        tier.append(entries)
        self.size += len(added)
        unfiltered = [added]
        if self.size > _HASHES_PER_WORD * len(self._filter):
            self._filter = np.zeros(1 << (self.size // _HASHES_PER_WORD).bit_length(), np.uint64)
            unfiltered = list(chain.from_iterable(self._tiers.values()))
        for array in unfiltered:
            for start in range(0, len(array), _CHUNK):
                np.bitwise_or.at(self._filter, *self._bits(array[start : start + _CHUNK]))

    def find(self, hashes: Hashes) -> tuple[Ints, Hashes]:
        """Pairs of a position among `hashes` and a number. A few may belong to hashes that look alike."""
        words, bits = self._bits(hashes)
        passed = np.flatnonzero(self._filter.take(words) & bits == bits)
        lowest = hashes[passed] & ~MAX_NUMBER
        positions, numbers = [passed[:0]], [lowest[:0]]
        for entries in chain.from_iterable(self._tiers.values()) if len(passed) else ():
            starts = entries.searchsorted(lowest)
            if len(hits := np.flatnonzero(entries.take(starts, mode="clip") & ~MAX_NUMBER == lowest)):
                counts = entries.searchsorted(lowest[hits] | MAX_NUMBER, "right") - starts[hits]
                positions.append(np.repeat(passed[hits], counts))
                numbers.append(entries[np.repeat(starts[hits], counts) + ranks(counts)] & MAX_NUMBER)
        return np.concatenate(positions), np.concatenate(numbers)

    def _bits(self, hashes: Hashes) -> tuple[Ints, Hashes]:
        """Each hash's word of the filter, and three bits in it."""
        words = hashes >> np.uint64(65 - len(self._filter).bit_length())
        first, second, third = (np.uint64(1) << (hashes >> shift & 63) for shift in (24, 30, 36))
        return words.astype(np.intp), np.asarray(first | second | third, np.uint64)


def ranks(counts: Ints) -> Ints:
    """0 to count - 1, for each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
