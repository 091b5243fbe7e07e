"""Lines stored by day and by content, so that what many exports hold is kept once."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.lines import REVERSE, Lines
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.files.overlap import row_hashes

Digests = dict[int, int]
"""For each day, the digest of its lines."""


class DayBlocks:
    def __init__(self, state: State) -> None:
        self._table = state.table("lines", Lines)

    def put(self, chunks: Sequence[Lines]) -> Digests:
        lines, digests = Lines.concatenate(chunks), {}
        hashes, days = row_hashes(lines), lines.rows["day"]
        order = np.argsort(days, kind="stable")
        columns = xxh3_64_intdigest(repr(sorted(lines.details)).encode())
        for start, stop in pairwise(np.flatnonzero(np.diff(days[order], prepend=-1, append=-1)).tolist()):
            own = order[start:stop]
            digest = digests[int(days[own[0]])] = xxh3_64_intdigest(np.sort(hashes[own]).tobytes(), columns)
            if (digest,) not in self._table:
                self._table[digest,] = lines.take(own)
        return digests

    def get(self, digest: int | None) -> Lines:
        return Lines.none() if digest is None else self._table[digest,]

    def keep_only(self, kept: Container[int]) -> None:
        for key in self._table:
            if key[0] not in kept:
                self._table.delete(key)

    def difference(self, before: Mapping[int, int], after: Mapping[int, int]) -> Iterator[Lines]:
        """Reversals of the lines that are gone, and the lines that are new."""
        for day in sorted(before.keys() | after.keys()):
            if before.get(day) == after.get(day):
                continue
            old, new = self.get(before.get(day)), self.get(after.get(day))
            if len(old) and len(new):
                old_keys, new_keys = _numbered(old), _numbered(new)
                old, new = old.take(~np.isin(old_keys, new_keys)), new.take(~np.isin(new_keys, old_keys))
            old.rows["action"] = REVERSE
            yield from (lines for lines in (old, new) if len(lines))


def _numbered(lines: Lines) -> NDArray[np.uint64]:
    """Hashes that also tell the second of two equal rows from the first."""
    hashes = row_hashes(lines)
    order = np.argsort(hashes, kind="stable")
    hashes[order] += (np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])).astype(np.uint64)
    return hashes
