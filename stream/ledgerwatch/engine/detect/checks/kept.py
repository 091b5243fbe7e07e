"""The lines that the checks remember: a block for each day, of the lines first known at its close.

A block holds its largest lines whole, and sums of the rest. It depends only on which lines it was given,
never on their order or batching.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.detect.checks.parts import Parts
from ledgerwatch.engine.lines import REVERSE, Lines, Rows
from ledgerwatch.engine.state import State

MAX_LINES = 3000
MAX_SUMS = 2000
MAX_TEXT = 120
"""Characters of a detail."""
SUMMED_BY = (("series", "department", "source"), ("department", "source"), ())
"""What sums are kept apart by. A block takes the first of these that gives no more than MAX_SUMS."""

KEPT = np.dtype(
    [
        ("day", "<i4"),
        ("known", "<i4"),
        ("amount", "<i8", 2),  # what it adds to the total, so a reversal's is negated
        ("debit", "?"),  # the side of the lines that it adds or reverses
        ("count", "<i4"),  # 1, or -1 for a reversal; any number in a sum
        ("summed", "?"),
        ("id", "S40"),
    ]
)


class Block(msgspec.Struct, frozen=True):
    rows: Rows
    text: dict[str, pa.StringArray]
    """`series` and the details, each as long as `rows`."""
    cut: float = 0.0
    """Lines up to this size are summed."""
    coarseness: int = 0
    """Index into SUMMED_BY."""

    def take(self, positions: NDArray[np.intp]) -> "Block":
        text = {name: column.take(positions) for name, column in self.text.items()}
        return Block(self.rows.take(positions), text, self.cut, self.coarseness)


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    rows = np.concatenate([np.zeros(0, np.uint8), *(block.rows.view(np.uint8) for block in blocks)])
    text = {
        name: pa.concat_arrays([b.text[name] if name in b.text else _blanks(len(b.rows)) for b in blocks])
        for name in sorted({name for block in blocks for name in block.text})
    }
    cut = max((block.cut for block in blocks), default=0.0)
    return Block(rows.view(KEPT), text, cut, max((block.coarseness for block in blocks), default=0))


class KeptLines:
    def __init__(self, state: State) -> None:
        self._table = Parts(state, "kept", Block)
        self._unsaved: dict[int, Block] = {}

    def add(self, lines: Lines, known: NDArray[np.int32]) -> None:
        added = _as_block(lines, known)
        order = np.argsort(known, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(known[order])) + 1):
            day = int(known[positions[0]])
            part = added if len(positions) == len(known) else added.take(positions)
            held = self.get(day)
            self._unsaved[day] = _within_limits(joined([held, part]) if held else part)

    def get(self, day: int) -> Block | None:
        return self._unsaved.get(day) or self._table.get(day)

    def days(self) -> list[int]:
        return sorted({*self._table, *self._unsaved})

    def delete(self, day: int) -> None:
        self._unsaved.pop(day, None)
        self._table.delete(day)

    def forget_dated_before(self, first: int) -> None:
        for day in self.days():
            block = self.get(day) if day >= first else None
            self.delete(day)
            if block and (block.rows["day"] >= first).any():
                self._unsaved[day] = block.take(np.flatnonzero(block.rows["day"] >= first))

    def save(self) -> None:
        for day, block in self._unsaved.items():
            self._table[day] = block
        self._unsaved.clear()


def _as_block(lines: Lines, known: NDArray[np.int32]) -> Block:
    rows = np.zeros(len(lines), KEPT)
    rows["day"], rows["known"], rows["id"] = lines.rows["day"], known, lines.rows["id"]
    rows["amount"], rows["count"] = lines.rows["amount"], 1
    rows["debit"] = rows["amount"][:, 0] >= 0
    if (undone := lines.rows["action"] == REVERSE).any():
        rows["amount"][undone], rows["count"][undone] = money.carry(-rows["amount"][undone]), -1
    series = pa.array(lines.names, pa.string()).take(np.ascontiguousarray(lines.rows["series"]))
    return Block(rows, {"series": series} | {name: _short(text) for name, text in lines.details.items()})


def _short(text: pa.StringArray) -> pa.StringArray:
    longest = pc.max(pc.binary_length(text)).as_py()
    return text if longest <= MAX_TEXT else pc.utf8_slice_codeunits(text, 0, MAX_TEXT)


def _blanks(length: int) -> pa.StringArray:
    return pa.repeat("", length)


def _within_limits(block: Block) -> Block:
    rows = block.rows
    if len(rows) <= MAX_LINES and not block.cut:
        return block
    sizes = np.abs(rows["amount"][:, 0] * float(money.BASE) + rows["amount"][:, 1]) / money.MILLION
    sizes[rows["summed"]] = 0
    # Lines that tie at the cut all go, so that none is preferred for having come first.
    beyond = np.partition(sizes, -MAX_LINES - 1)[-MAX_LINES - 1] if len(rows) > MAX_LINES else 0.0
    cut = max(block.cut, float(beyond), 1e-9)
    rest, coarseness = np.flatnonzero(sizes <= cut), block.coarseness
    while (sums := _summed(block, rest, coarseness)) is None:
        coarseness += 1
    whole = joined([block.take(np.flatnonzero(sizes > cut)), sums])
    return Block(whole.rows, whole.text, cut, coarseness)


def _summed(block: Block, positions: NDArray[np.intp], coarseness: int) -> Block | None:
    """None if that would give too many sums."""
    rows, names = block.rows, [name for name in SUMMED_BY[coarseness] if name in block.text]
    groups = rows["day"].astype(np.int64) * 2 + rows["debit"]
    for name in names:
        coded = block.text[name].dictionary_encode()
        groups = _numbered(groups) * len(coded.dictionary) + coded.indices.to_numpy()
    groups = _numbered(groups[positions])
    count = int(groups.max(initial=-1)) + 1
    if count > MAX_SUMS and SUMMED_BY[coarseness]:
        return None
    examples = np.zeros(count, np.intp)
    examples[groups] = positions
    sums = rows.take(examples)
    totals = np.zeros((3, count), np.int64)
    for total, column in zip(totals, (*rows["amount"].T, rows["count"]), strict=True):
        np.add.at(total, groups, column[positions].astype(np.int64))
    sums["amount"], sums["count"], sums["summed"], sums["id"] = (
        money.carry(totals[:2].T),
        totals[2],
        True,
        b"",
    )
    return Block(sums, {name: block.text[name].take(examples) for name in names})


def _numbered(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Equal values get equal numbers, from 0 up. It hashes, which is quicker than sorting."""
    return np.asarray(pa.array(values).dictionary_encode().indices.to_numpy(), np.int64)
