"""The text and exact amounts of kept lines, which only findings need."""

from bisect import bisect_right

import numpy as np
import pyarrow as pa

from ledgerwatch.engine.detect.checks.kept import KEPT, Block
from ledgerwatch.engine.detect.checks.timeline import Ints
from ledgerwatch.engine.lines import Rows


class Originals:
    """Blocks end to end. A line's place is its position in them."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._starts = [0]
        self.columns: set[str] = set()
        self.cut, self.coarseness = 0.0, 0
        """The worst of any block."""

    def add(self, block: Block) -> int:
        """Returns the place of its first line."""
        self._blocks.append(block)
        self._starts.append(self._starts[-1] + len(block.rows))
        self.columns |= set(block.text)
        self.cut, self.coarseness = max(self.cut, block.cut), max(self.coarseness, block.coarseness)
        return self._starts[-2]

    def text(self, column: str, place: int) -> str:
        number = bisect_right(self._starts, place) - 1
        text = self._blocks[number].text
        return str(text[column][place - self._starts[number]].as_py()) if column in text else ""

    def rows(self, places: Ints) -> Rows:
        """Of dtype KEPT."""
        numbers, rows = np.searchsorted(self._starts, places, side="right") - 1, np.zeros(len(places), KEPT)
        for number in set(numbers.tolist()):
            rows[numbers == number] = self._blocks[number].rows[
                places[numbers == number] - self._starts[number]
            ]
        return rows

    def texts(self, column: str, places: Ints) -> pa.StringArray:
        order = np.argsort(places, kind="stable")
        parts = np.split(places[order], places[order].searchsorted(self._starts[1:-1]))
        taken = [
            block.text[column].take(own - start) if column in block.text else pa.repeat("", len(own))
            for block, start, own in zip(self._blocks, self._starts, parts, strict=False)
            if len(own)
        ]
        return pa.concat_arrays(taken).take(np.argsort(order))
