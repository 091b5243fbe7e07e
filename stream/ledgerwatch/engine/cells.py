"""Everything known of one series on one day, and how lines add to it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.detect.totals.band import BAND, THRESHOLDS, VERDICT
from ledgerwatch.engine.detect.totals.cusum import EVIDENCE
from ledgerwatch.engine.lines import LINE, Rows

LARGEST_LINES = 3


class Status(IntEnum):
    UNSCORED = 0
    WARMING_UP = 1
    SCORED = 2

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


CELL = np.dtype(
    [
        ("debits", "<i8", 2),
        ("credits", "<i8", 2),  # zero or negative
        ("count", "<i8"),
        ("largest_amounts", "<i8", (LARGEST_LINES, 2)),  # zero where there are fewer lines
        ("largest_ids", LINE["id"], LARGEST_LINES),
        ("late_amount", "<f8"),  # the size of the lines posted after the day closed
        ("late_days", "u1"),
        ("note", "<u8"),
        ("band", BAND),
        ("thresholds", THRESHOLDS),
        ("status", "u1"),
        ("evidence", EVIDENCE),
        ("verdict", VERDICT),
        ("flagged", "i1"),  # a direction; a later day's verdict may reach back and set it
        ("default_evidence", EVIDENCE),
        ("default_reach", "u1"),
        ("revision", "<u4"),
    ]
)


def amounts(cells: Rows) -> money.Limbs:
    return money.carry(cells["debits"] + cells["credits"])


def add(page: Rows, slots: NDArray[np.intp], rows: Rows, late: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Adds lines, sorted by their slot in the page. Returns the slots that they fell in."""
    starts = _starts(slots)
    used, actions = slots[starts], rows["action"].astype(np.int64)
    signed = rows["amount"] * actions[:, None]
    credit = rows["amount"][:, :1] < 0
    for side, part in ("debits", signed * ~credit), ("credits", signed * credit):
        page[side][used] = money.carry(page[side][used] + np.add.reduceat(part, starts))
    page["count"][used] += np.add.reduceat(actions, starts)
    if late.any():
        sizes = np.abs(money.to_floats(rows["amount"])) * actions * (late > 0)
        page["late_amount"][used] += np.add.reduceat(sizes, starts)
        page["late_days"][used] = np.maximum(page["late_days"][used], np.maximum.reduceat(late, starts))
    _keep_largest(page, used, slots, rows)
    return used


def _keep_largest(page: Rows, used: NDArray[np.intp], slots: NDArray[np.intp], rows: Rows) -> None:
    kept_slots, kept_ranks = np.nonzero(page["largest_amounts"][used].any(axis=-1))
    kept = (used[kept_slots], kept_ranks)
    slots = np.concatenate([kept[0], slots]).astype(np.int16)
    limbs = np.concatenate([page["largest_amounts"][kept], rows["amount"]])
    ids = np.concatenate([page["largest_ids"][kept], rows["id"]])
    actions = np.concatenate([np.ones(len(kept_slots), np.int64), rows["action"]])

    # Ties go by id and sign, so that the result does not depend on the order of arrival.
    values = limbs[:, 0] * float(money.BASE) + limbs[:, 1]
    ties = ids.view("<u8").reshape(len(ids), -1) @ _MIXERS + (values < 0)
    order = np.lexsort((ties, -np.abs(values), slots))
    equal = _starts(slots[order], values[order], ties[order])
    standing = np.clip(np.add.reduceat(actions[order], equal), 0, LARGEST_LINES)
    order = np.repeat(order[equal], standing)

    ranks = np.arange(len(order)) - np.searchsorted(slots[order], slots[order])
    order, ranks = order[ranks < LARGEST_LINES], ranks[ranks < LARGEST_LINES]
    page["largest_amounts"][used], page["largest_ids"][used] = 0, b""
    page["largest_amounts"][slots[order], ranks] = limbs[order]
    page["largest_ids"][slots[order], ranks] = ids[order]


_MIXERS = np.cumprod(np.full(LINE["id"].itemsize // 8, 0x9E3779B97F4A7C15, dtype=np.uint64))


def _starts(*columns: Rows) -> NDArray[np.intp]:
    """Where each stretch of equal rows begins."""
    differs = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.concatenate([[0], np.flatnonzero(differs) + 1])
