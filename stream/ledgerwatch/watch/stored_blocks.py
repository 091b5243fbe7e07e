"""Blocks of lines in the database. A morning reads only those of the days that changed."""

from collections.abc import Iterable

import numpy as np

from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.ingest.overlap.blocks import Block, Blocks
from ledgerwatch.ingest.overlap.hashes import Hashes
from ledgerwatch.watch.checkpoint import Checkpoint


class StoredBlocks(Blocks):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self._checkpoint, self._index = checkpoint, checkpoint.state.table("blocks", np.ndarray)

    def lines(self, block: Block) -> Lines:
        if block.digest not in self._lines:
            self._lines[block.digest] = unpack(self._checkpoint.fetch(f"lines/{block.digest}"), Lines)
        return self._lines[block.digest]

    def ids(self, block: Block) -> Hashes:
        if block.digest in self._ids:
            return self._ids[block.digest]
        return unpack(self._checkpoint.fetch(f"ids/{block.digest}"), np.ndarray)

    def keep_only(self, blocks: Iterable[Block]) -> None:
        """Stores those that are new with the next commit, and deletes all others."""
        kept = {block.digest for block in blocks}
        stored = set(self._index.get((), lambda: np.zeros(0)).tolist())
        for digest in kept - stored:
            self._checkpoint.shelve(f"lines/{digest}", pack(self._lines[digest]))
            self._checkpoint.shelve(f"ids/{digest}", pack(self._ids[digest]))
        for digest in stored - kept:
            self._checkpoint.shelve(f"lines/{digest}", None)
            self._checkpoint.shelve(f"ids/{digest}", None)
        self._index[()] = np.array(sorted(kept), np.uint64)
