"""Lines by day and by content, so that what many exports hold is kept, and compared, once."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.keyed_rows import runs
from ledgerwatch.engine.lines import Lines
from ledgerwatch.ingest.overlap.hashes import Hashes, id_hashes, row_hashes


class Block(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Stands for some lines of one day."""

    digest: int
    rows: int
    first_booked: int
    last_booked: int
    has_ids: bool


ByDay = dict[int, Block]


class Blocks:
    """In memory."""

    def __init__(self) -> None:
        self._lines: dict[int, Lines] = {}
        self._ids: dict[int, Hashes] = {}

    def put(self, chunks: Iterable[Lines]) -> ByDay:
        parts = defaultdict(list)
        for chunk in chunks:
            hashes, ids = row_hashes(chunk), id_hashes(chunk)
            order = np.argsort(chunk.rows["day"], kind="stable")
            for own in (order[start:stop] for start, stop in runs(chunk.rows["day"][order])):
                parts[int(chunk.rows["day"][own[0]])].append((chunk.take(own), hashes[own], ids[own]))
        days = {}
        for day in sorted(parts):
            pieces, row_parts, id_parts = zip(*parts.pop(day), strict=True)
            lines, ids = Lines.concatenate(pieces), np.concatenate(id_parts)
            digest = xxh3_64_intdigest(np.sort(np.concatenate(row_parts)).tobytes())
            self._lines.setdefault(digest, lines)
            self._ids[digest], times = np.sort(ids[ids != 0]), lines.rows["time"]
            days[day] = Block(digest, len(lines), int(times.min()), int(times.max()), bool(ids.any()))
        return days

    def lines(self, block: Block) -> Lines:
        return self._lines[block.digest]

    def ids(self, block: Block) -> Hashes:
        """Its `id_hashes`, sorted and without the zeros."""
        return self._ids[block.digest]

    def joined(self, blocks: Iterable[Block]) -> Lines:
        return Lines.concatenate(list(map(self.lines, blocks)))
