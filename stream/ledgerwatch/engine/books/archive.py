"""Keeps a `Memory` in a stage's state, as blocks that are written once and again only to be thinned."""

from bisect import bisect_right

import msgspec
import numpy as np
import polars as pl

from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.day_sums import DAY_SUM, Group
from ledgerwatch.engine.books.keys import Ints
from ledgerwatch.engine.books.memory import SUMMED, Memory
from ledgerwatch.engine.books.understood import COLUMNS, Understood, size_bins
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.state import State

BLOCK_LINES = 50_000
REWRITTEN_AT_ONCE = 500_000
"""Lines in one commit. Thinning a large memory takes several."""
_IN_TEXT = ("day", "known", "amount")
_STORED = [name for name in COLUMNS if name not in (*_IN_TEXT, "size_bin", "series", "taught")]


class Block(msgspec.Struct, frozen=True):
    columns: dict[str, Rows]
    text: pl.DataFrame


class Archive:
    def __init__(self, state: State) -> None:
        self._blocks, self._sums = Parts(state, "lines", Block), Parts(state, "sums", dict[int, Rows])
        self._marks = Parts(state, "marks", dict[int, tuple[int, int]])
        """For a block, by serial number: the part and gap that its lines have since come to have."""
        self._starts = list(self._blocks)
        """Each block has the lines from this serial number up to the next block's."""
        self._forgotten = state.table("forgotten", np.ndarray)
        """For a block, until it is next written: the serial numbers of the lines that it holds in vain."""
        self._unsaved_sums: dict[int, dict[Group, list[Rows]]] = {}
        self._marked: set[int] = set()
        self._saved_through: int | None = None

    def load(self) -> Memory | None:
        blocks = [self._blocks[start] for start in self._starts]
        if not blocks:
            return None
        columns = {name: np.concatenate([block.columns.pop(name) for block in blocks]) for name in _STORED}
        text = frame.concatenate([block.text for block in blocks])
        columns |= {name: text[name].to_numpy(writable=True) for name in _IN_TEXT}
        taught, bins = np.ones(len(text), bool), size_bins(columns["amount"])
        lines = Understood(**columns, size_bin=bins, series=columns["posted_to"].copy(), taught=taught)
        for key in self._marks:
            for serial, (part, gap) in self._marks[key].items():
                if lines.serial[row := min(int(lines.serial.searchsorted(serial)), len(lines) - 1)] == serial:
                    lines.part[row], lines.gap[row] = part, gap
        self._saved_through = int(lines.serial[-1])
        memory = Memory(lines, text, self.sums())
        if forgotten := [self._forgotten[key] for key in self._forgotten]:
            memory.keep(~np.isin(lines.serial, np.concatenate(forgotten)))
        return memory

    def sums(self) -> dict[Group, Rows]:
        saved = [self._sums[key] for key in self._sums]
        none = np.zeros(0, DAY_SUM)
        return {group: np.concatenate([none, *(one.get(group, none) for one in saved)]) for group in SUMMED}

    def add_sums(self, known: int, group: Group, parts: Rows) -> None:
        self._unsaved_sums.setdefault(known, {}).setdefault(group, []).append(parts)

    def mark(self, serials: Ints) -> None:
        self._marked.update(serials.tolist())

    def forget(self, serials: Ints) -> None:
        """Of saved lines, in order."""
        by_block = np.split(serials, serials.searchsorted(self._starts)[1:])
        for start, own in zip(self._starts, by_block, strict=False):
            if len(own):
                earlier = self._forgotten.get((start,), own[:0].copy)
                self._forgotten[start,] = np.concatenate([earlier, own])

    def forget_sums(self, before: int) -> None:
        for key in [key for key in self._sums if key < before]:
            self._sums.delete(key)

    def clear(self) -> None:
        for parts in self._blocks, self._sums, self._marks:
            for key in list(parts):
                parts.delete(key)
        self._forgotten.replace({})
        self._starts, self._unsaved_sums, self._marked, self._saved_through = [], {}, set(), None

    def save(self, memory: Memory) -> None:
        serials, through = memory.lines.serial, -1 if self._saved_through is None else self._saved_through
        for known, groups in self._unsaved_sums.items():
            self._sums[known] = {int(group): np.concatenate(parts) for group, parts in groups.items()}
        self._save_marks(memory, sorted(serial for serial in self._marked if serial <= through))
        for first in range(int(serials.searchsorted(through, side="right")), len(serials), BLOCK_LINES):
            self._starts.append(int(serials[first]))
            self._write(memory, self._starts[-1], slice(first, first + BLOCK_LINES))
        self._unsaved_sums, self._marked = {}, set()
        self._saved_through = int(serials[-1]) if len(serials) else through
        self._rewrite_thinned(memory)

    def _save_marks(self, memory: Memory, serials: list[int]) -> None:
        """Beside the block of their line, until that is next written."""
        lines, marks = memory.lines, dict[int, dict[int, tuple[int, int]]]()
        for serial, row in zip(serials, lines.serial.searchsorted(serials).tolist(), strict=True):
            if row < len(lines) and lines.serial[row] == serial:
                start = self._starts[bisect_right(self._starts, serial) - 1]
                marks.setdefault(start, {})[serial] = int(lines.part[row]), int(lines.gap[row])
        for start, own in marks.items():
            self._marks[start] = (self._marks.get(start) or {}) | own

    def _rewrite_thinned(self, memory: Memory) -> None:
        """Each block takes in those that follow it, as far as they fit."""
        written = 0
        while len(self._forgotten) and written < REWRITTEN_AT_ONCE:
            (start,) = min(self._forgotten)
            at = self._starts.index(start)
            first, *ends = memory.lines.serial.searchsorted([*self._starts[at:], 2**62]).tolist()
            joined = max(bisect_right(ends, first + BLOCK_LINES), 1)
            for old in self._starts[at : at + joined]:
                self._blocks.delete(old)
                self._marks.delete(old)
                self._forgotten.delete((old,))
            end = ends[joined - 1]
            self._starts[at : at + joined] = [start] if first < end else []
            if first < end:
                self._write(memory, start, slice(first, end))
            written += end - first

    def _write(self, memory: Memory, start: int, rows: slice) -> None:
        columns = {name: getattr(memory.lines, name)[rows] for name in _STORED}
        self._blocks[start] = Block(columns, memory.text[rows])
