"""Where the lines of each row or entry last stood, so that its next version can take them off.

The aggregator knows a line's last image, but only within one account. It cannot see a row that turns up in
another account, or that vanishes, unless the message says where it was.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ledgerwatch.engine.hash_index import Hashes, ranks
from ledgerwatch.engine.keyed_rows import KEYED, KeyedRows
from ledgerwatch.engine.lines import LINE, MAX_NAME_BYTES, NO_TIME, REVERSE, Lines, Repeat, Rows
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.messages.positions import NOWHERE, Position


class Placement(NamedTuple):
    identity: int
    series: bytes
    day: int
    high: int
    low: int
    id: bytes


_PLACEMENT = [
    *(("identity", "<u8"), ("series", f"S{MAX_NAME_BYTES}"), ("day", "<i4")),
    *(("high", "<i8"), ("low", "<i8"), ("id", LINE["id"])),
]
_STORED = np.dtype([*KEYED, ("lines", "<i4"), *_PLACEMENT])
"""One for each line of a row. A row without lines has one, too."""
_BLANK = Placement(0, b"", 0, 0, 0, b"")
_STRIDE = 0x9E3779B97F4A7C15
"""Between the keys of one row's lines."""


class Removal(NamedTuple):
    placement: Placement
    offset: int
    """Of the message that brought it about."""
    repeat: Repeat = Repeat.REPLACE
    position: Position = NOWHERE


def placements_of(lines: Lines) -> list[Placement]:
    rows, names = lines.rows, [name.encode() for name in lines.names]
    series = map(names.__getitem__, rows["series"].tolist())
    rest = (column.tolist() for column in (rows["day"], *rows["amount"].T, rows["id"]))
    return list(map(Placement, rows["identity"].tolist(), series, *rest))


def with_removals(lines: Lines, removals: list[Removal]) -> Lines:
    """Each comes before the lines of its message."""
    if not removals:
        return lines
    placements, offsets, repeats, positions = zip(*removals, strict=True)
    old, rows = np.array(list(placements), _PLACEMENT), np.zeros(len(removals), LINE)
    names, rows["series"] = np.unique(old["series"], return_inverse=True)
    for field in "identity", "day", "id":
        rows[field] = old[field]
    rows["amount"] = np.stack([old["high"], old["low"]], axis=1)
    rows["action"], rows["time"], rows["place"], rows["repeat"] = REVERSE, NO_TIME, offsets, repeats
    rows["log"], rows["position"], rows["logged"] = np.array(positions, np.uint64).T
    both = Lines.concatenate([Lines([name.decode() for name in names.tolist()], rows), lines])
    return both.take(np.argsort(both.rows["place"], kind="stable"))


class Placements:
    def __init__(self, state: State) -> None:
        self._stored = KeyedRows(state, "placement", _STORED)
        self._recalled: dict[int, list[Placement]] = {}
        self._until: dict[int, int] = {}

    def recall(self, rows: Iterable[int]) -> dict[int, list[Placement]]:
        """By each row's hashed name. Give the lists that then stand to `keep`."""
        asked = np.unique(np.fromiter(rows, np.uint64))
        _, firsts = self._stored.find(asked)
        counts = firsts["lines"].astype(np.intp)
        found = firsts[counts > 0]
        if (counts > 1).any():
            keys = _keys(firsts["key"], counts)
            order = np.argsort(keys)
            positions, lines = self._stored.find(keys[order])
            found = lines[np.argsort(order[positions])]
        self._until = dict(zip(firsts["key"].tolist(), firsts["until"].tolist(), strict=True))
        self._recalled = {row: [] for row in asked.tolist()}
        placements = map(Placement._make, found[list(Placement._fields)].tolist())
        for row, placement in zip(np.repeat(firsts["key"], counts).tolist(), placements, strict=True):
            self._recalled[row].append(placement)
        return dict(self._recalled)

    def keep(self, standing: dict[int, list[Placement]]) -> None:
        changed = {row: lines for row, lines in standing.items() if lines != self._recalled[row]}
        stored = []
        for row, lines in changed.items():
            until = max([self._until.get(row, 0), *(line.day for line in lines)])
            stored += [(0, until, len(lines), *line) for line in lines or [_BLANK]]
        rows: Rows = np.array(stored, _STORED)
        counts = np.array([len(lines) or 1 for lines in changed.values()], np.intp)
        rows["key"] = _keys(np.array(list(changed), np.uint64), counts)
        self._stored.add(rows)

    def forget_before(self, day: int) -> None:
        self._stored.forget_before(day)


def _keys(rows: Hashes, counts: Rows) -> Hashes:
    return np.repeat(rows, counts) + ranks(counts).astype(np.uint64) * np.uint64(_STRIDE)
