"""Lines and money by quarter-hour, for each flow: the whole feed, its sources and its busiest accounts."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.intraday.flows import FEED, UNTRACKED, Flows
from ledgerwatch.engine.intraday.quarters import DAY, QUARTER_MS
from ledgerwatch.engine.lines import Lines, Rows
from ledgerwatch.engine.state import State

CELL = np.dtype(
    [
        ("cents", "<f8"),  # without their signs. Whole cents add up to the same in any order
        ("lines", "<i4"),
        ("late", "<i4"),  # those that came after the quarter had been judged
        ("last", "<i4"),  # when the last line was booked, in milliseconds into the quarter
    ]
)
_BLOCK = 24
"""Quarters in one record, which is saved whenever a line joins it."""
_CENT = money.MILLION // 100


class Traffic:
    def __init__(self, days: Days, state: State) -> None:
        self._days, self._saved = days, state.table("traffic", np.ndarray)
        self._blocks: dict[int, Rows] = {key: self._saved[key,] for (key,) in self._saved}
        """Each is (flows, quarters)."""
        self._changed: set[int] = set()
        self.flows = Flows(state)

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def add(self, lines: Lines, kept_from: int, judged: range) -> int | None:
        """Both are quarters. Gives the earliest quarter that changed, or 0 if a flow was replaced."""
        time = np.ascontiguousarray(lines.rows["time"])
        if not self._blocks and self._dates_only(lines.rows, time):
            return None
        high, low = lines.rows["amount"].T
        cents = np.abs(np.rint(high * float(money.BASE // _CENT) + low / _CENT))
        # A feed that fails may go on sending zeros.
        wanted = (time >= kept_from * QUARTER_MS) & ((high != 0) | (low != 0))
        if not wanted.any():
            return None
        kept = slice(None) if wanted.all() else np.flatnonzero(wanted)
        time, cents, sign = time[kept], cents[kept], lines.rows["action"][kept].astype(np.int32)
        quarters = time // QUARTER_MS
        first, last = int(quarters.min()), int(quarters.max())
        columns, replaced = self.flows.of(lines, kept, range(first // DAY, last // DAY + 1))
        if replaced:
            self._clear(np.array(replaced))
        self._count(columns, quarters, time - quarters * QUARTER_MS, sign, cents * sign, judged)
        return 0 if replaced else first

    def read(self, first: int, end: int) -> Rows:
        """(flows, quarters) of CELL."""
        keys = range(first // _BLOCK, (end - 1) // _BLOCK + 1)
        cells = np.zeros((len(self.flows), len(keys), _BLOCK * CELL.itemsize), np.uint8)
        for at, key in enumerate(keys):
            if (block := self._blocks.get(key)) is not None:
                cells[: len(block), at] = block.view(np.uint8)
        return cells.reshape(len(cells), -1).view(CELL)[:, first % _BLOCK :][:, : end - first]

    def forget_before(self, quarter: int) -> None:
        for key in [key for key in self._blocks if key * _BLOCK < quarter]:
            self._blocks[key][:, : quarter - key * _BLOCK] = 0
            self._changed.add(key)
            if (key + 1) * _BLOCK <= quarter:
                del self._blocks[key]

    def save(self) -> None:
        for key in self._changed:
            if key in self._blocks:
                self._saved[key,] = self._blocks[key]
            else:
                self._saved.delete((key,))
        self._changed.clear()
        self.flows.save()

    def _dates_only(self, rows: Rows, time: NDArray[np.int64]) -> bool:
        """A line with no time of day is given its day's first instant."""
        return not (time % 60_000).any() and bool((time == self._days.starts(rows["day"])).all())

    def _count(
        self, columns: list[Rows], quarters: Rows, within: Rows, sign: Rows, cents: Rows, judged: range
    ) -> None:
        """Sums the batch into the few blocks that it touches, laid side by side, and then adds those."""
        keys = quarters // _BLOCK
        lowest = int(keys.min())
        touched = np.bincount(keys - lowest) > 0
        places = (np.cumsum(touched) - 1)[keys - lowest] * _BLOCK + quarters - keys * _BLOCK
        sums = np.zeros((len(self.flows), int(touched.sum()) * _BLOCK), CELL)
        flat, within = sums.reshape(-1), within.astype(np.int32)
        for flows in [np.full(len(places), FEED), *columns]:
            own = np.flatnonzero(flows != UNTRACKED) if flows.min() == UNTRACKED else slice(None)
            cells = flows[own] * sums.shape[1] + places[own]
            flat["lines"] += np.bincount(cells, sign[own], len(flat)).astype(np.int32)
            flat["cents"] += np.bincount(cells, cents[own], len(flat))
            latest = np.zeros(len(flat), np.int32)
            np.maximum.at(latest, cells, within[own])
            np.maximum(flat["last"], latest, out=flat["last"])
        for at, key in enumerate((np.flatnonzero(touched) + lowest).tolist()):
            block, new = self._writable(key), sums[:, at * _BLOCK : (at + 1) * _BLOCK]
            block["lines"] += new["lines"]
            block["cents"] += new["cents"]
            np.maximum(block["last"], new["last"], out=block["last"])
            passed = slice(max(0, judged.start - key * _BLOCK), max(0, judged.stop - key * _BLOCK))
            block["late"][:, passed] += new["lines"][:, passed]

    def _writable(self, key: int) -> Rows:
        block = self._blocks.get(key, np.zeros((0, _BLOCK), CELL))
        if len(block) < len(self.flows):
            block = np.concatenate([block, np.zeros((len(self.flows) - len(block), _BLOCK), CELL)])
        self._blocks[key] = block
        self._changed.add(key)
        return block

    def _clear(self, flows: NDArray[np.intp]) -> None:
        for key, block in self._blocks.items():
            held = flows[flows < len(block)]
            if len(used := held[block["lines"][held].any(axis=1)]):
                block[used] = 0
                self._changed.add(key)
