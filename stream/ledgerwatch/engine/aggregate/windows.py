"""The window store: every series' sums, for each day that is open or may still be restated."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.aggregate.sums import WINDOW, add_lines, keep_largest
from ledgerwatch.engine.blocks import BLOCK, BlockStore, SeriesIndex, Slots
from ledgerwatch.engine.lines import LINE, Rows
from ledgerwatch.engine.state import State

_MAX_BUFFERED_BATCHES = 256


class NumberedLines(msgspec.Struct, frozen=True):
    rows: Rows
    """Of dtype LINE, with the index's series numbers."""
    late: Rows
    """As in `Counted`."""

    def take(self, positions: NDArray[np.intp]) -> "NumberedLines":
        return NumberedLines(self.rows.take(positions), self.late[positions])


class WindowStore:
    def __init__(self, state: State, max_series: int) -> None:
        self.series = SeriesIndex(state, max_series)
        self._blocks = BlockStore(state, "window", np.zeros(1, WINDOW))
        self._saved_buffer = state.table("buffer", NumberedLines)
        self._buffer = [self._saved_buffer[key] for key in self._saved_buffer]
        self.late_from = 0
        """The first day that may yet get a line. The aggregator sets it."""

    def read(self, day: int, block: int) -> Rows:
        """Of dtype WINDOW. It is complete for a closed day."""
        self._blocks.release()
        return self._blocks.read(day, block)

    def days(self) -> set[int]:
        """Those with a line."""
        self.flush()
        return self._blocks.days()

    def add(self, lines: NumberedLines) -> Iterator[tuple[int, int, Slots]]:
        """Yields what it changes, as block, day and slots, in that order."""
        series = lines.rows["series"].astype(np.int64)
        # One number sorts by block, then by day, then by slot.
        keys = (series // BLOCK << 32) + lines.rows["day"].astype(np.int64) * BLOCK + series % BLOCK
        order = np.argsort(keys)
        keys = keys[order]
        edges = np.flatnonzero(np.diff(keys // BLOCK, prepend=-1, append=-1))
        for start, stop in pairwise(edges.tolist()):
            block, day = int(keys[start] >> 32), int(keys[start] & 0xFFFFFFFF) // BLOCK
            part, slots = lines.take(order[start:stop]), keys[start:stop] % BLOCK
            self._blocks.release()
            windows = self._blocks.write(day, block)
            used = add_lines(windows, slots, part.rows, part.late)
            windows["posted"][used] = True
            keep_largest(windows, used, slots, part.rows)
            yield block, day, used

    def buffer(self, lines: NumberedLines) -> None:
        """For lines of open days, since adding in bulk is far cheaper."""
        self._buffer.append(lines)
        waiting = sum(len(each.rows) for each in self._buffer)
        # A flush rewrites every block, so a larger ledger waits for more lines.
        if waiting > 50_000 + 12 * len(self.series.names) or len(self._buffer) >= _MAX_BUFFERED_BATCHES:
            self.flush()

    def flush(self) -> None:
        batches, self._buffer = self._buffer, []
        if not batches:
            return
        rows = np.concatenate([batch.rows.view(np.uint8) for batch in batches]).view(LINE)
        for _ in self.add(NumberedLines(rows, np.concatenate([batch.late for batch in batches]))):
            pass
        for key in self._saved_buffer:
            self._saved_buffer.delete(key)

    def forget_before(self, day: int) -> None:
        self._blocks.forget_before(day)

    def save(self) -> None:
        """Lines that were flushed within their own step are never stored."""
        for index in range(len(self._saved_buffer), len(self._buffer)):
            self._saved_buffer[index,] = self._buffer[index]
        self._blocks.save()
        self.series.save()
