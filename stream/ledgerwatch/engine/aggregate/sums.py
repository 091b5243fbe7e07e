"""What the lines of one series and day add up to."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.lines import ADD, LINE, Rows

LARGEST_LINES = 3
_LATE_SHARE = 0.1
"""A straggler does not make its whole day late."""

_SUMS = [
    ("debits", "<i8", 2),
    ("credits", "<i8", 2),  # zero or negative
    ("count", "<i8"),
    ("late_amount", "<f8"),  # the size of the lines booked after the day closed
    ("late_days", "u1"),
]
_LARGEST = [
    ("largest_amounts", "<i8", (LARGEST_LINES, 2)),  # zero where there are fewer lines
    ("largest_ids", LINE["id"], LARGEST_LINES),
]
SUMS = np.dtype(_SUMS)
WINDOW = np.dtype([*_SUMS, *_LARGEST, ("posted", "?")])
"""The sums, the largest lines to show in an alert, and whether a line ever came, even one since reversed."""


def net(sums: Rows) -> money.Limbs:
    return money.carry(sums["debits"] + sums["credits"])


def days_late(sums: Rows) -> NDArray[np.uint8]:
    """How many days after its close each day's lines had been booked."""
    gross = money.to_floats(sums["debits"] - sums["credits"])
    return np.where(sums["late_amount"] > _LATE_SHARE * gross, sums["late_days"], 0).astype(np.uint8)


def add_lines(sums: Rows, slots: NDArray[np.intp], rows: Rows, late: Rows) -> NDArray[np.intp]:
    """Adds lines, sorted by their slot in `sums`. Returns the slots that they fell in."""
    starts = _starts(slots)
    used, actions = slots[starts], rows["action"].astype(np.int64)
    signed = rows["amount"] * actions[:, None]
    credit = rows["amount"][:, :1] < 0
    for side, part in ("debits", signed * ~credit), ("credits", signed * credit):
        sums[side][used] = money.carry(sums[side][used] + np.add.reduceat(part, starts))
    sums["count"][used] += np.add.reduceat(actions, starts)
    if late.any():
        sizes = np.abs(money.to_floats(rows["amount"])) * actions * (late > 0)
        sums["late_amount"][used] += np.add.reduceat(sizes, starts)
        # These only teach an account's usual delay, which is far shorter than a byte holds.
        latest = np.minimum(np.maximum.reduceat(late, starts), 255)
        sums["late_days"][used] = np.maximum(sums["late_days"][used], latest)
    return used


def keep_largest(windows: Rows, used: NDArray[np.intp], slots: NDArray[np.intp], rows: Rows) -> None:
    """Of the lines kept so far and these, which are sorted by slot and fell in the slots `used`."""
    if (rows["action"] == ADD).all():
        contenders = _contenders(slots, rows["amount"])
        slots, rows = slots[contenders], rows.take(contenders)
    kept_slots, kept_ranks = np.nonzero(windows["largest_amounts"][used].any(axis=-1))
    kept = (used[kept_slots], kept_ranks)
    slots = np.concatenate([kept[0], slots]).astype(np.int16)
    limbs = np.concatenate([windows["largest_amounts"][kept], rows["amount"]])
    ids = np.concatenate([windows["largest_ids"][kept], rows["id"]])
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
    windows["largest_amounts"][used], windows["largest_ids"][used] = 0, b""
    windows["largest_amounts"][slots[order], ranks] = limbs[order]
    windows["largest_ids"][slots[order], ranks] = ids[order]


def _contenders(slots: NDArray[np.intp], amounts: money.Limbs) -> NDArray[np.intp]:
    """The lines that may be among their slot's largest. Sorting one rounded key is far quicker than three."""
    sizes = np.abs(amounts[:, 0] * float(money.BASE) + amounts[:, 1]).astype(np.float32)
    keys = (slots.astype(np.int64) << 32) - sizes.view(np.int32)
    last_place = np.minimum(np.searchsorted(slots, slots) + LARGEST_LINES, len(keys)) - 1
    return np.flatnonzero(keys <= np.sort(keys)[last_place])


_MIXERS = np.cumprod(np.full(LINE["id"].itemsize // 8, 0x9E3779B97F4A7C15, dtype=np.uint64))


def _starts(*columns: Rows) -> NDArray[np.intp]:
    """Where each stretch of equal rows begins."""
    differs = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.concatenate([[0], np.flatnonzero(differs) + 1])
