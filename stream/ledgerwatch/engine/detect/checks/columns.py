"""Kept lines as columns of numbers, with each text turned into a key."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.detect.checks.kept import Block
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, mix, text_key, text_keys
from ledgerwatch.engine.lines import series_of
from ledgerwatch_models.history import Floats

NEVER = 999
"""The `gap` of a line with no recent twin."""


@dataclass(frozen=True)
class Columns:
    day: Ints
    known: Ints
    amount: Floats
    debit: Mask
    count: Ints
    summed: Mask
    posted_to: Keys
    series: Keys
    """As `posted_to`, but a renumbered account has the key of its first code."""
    currency: Keys
    counterparty: Keys
    department: Keys
    """Or the cost centre, in a ledger without departments."""
    source: Keys
    journal: Keys
    reference: Keys
    identity: Keys
    """Shared by a line and its reversal."""
    place: Ints
    """Its position among the kept rows, which have its text and exact amount."""
    taught: Mask
    """False if a reviewer has said that nothing is to be learned from it."""
    gap: Ints
    """Days since its latest twin. Of twins on one day, all but the first have 0."""

    def __len__(self) -> int:
        return len(self.day)

    @property
    def single(self) -> Mask:
        """Whether it is one line that stands, and no sum or stray reversal."""
        return np.asarray(~self.summed & (self.count == 1))

    def take(self, rows: NDArray[Any] | slice) -> "Columns":
        return Columns(*(getattr(self, name)[rows] for name in _NAMES))

    def write(self, at: int, other: "Columns") -> None:
        for name in _NAMES:
            getattr(self, name)[at : at + len(other)] = getattr(other, name)

    def followed_by(self, other: "Columns") -> "Columns":
        return Columns(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in _NAMES))


_NAMES = [field.name for field in fields(Columns)]


def bits(amounts: Floats) -> Keys:
    return (amounts + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0


def as_columns(block: Block, first_place: int) -> Columns:
    """By the day on which they were known, and then in an order that their contents decide."""
    rows, blank = block.rows, np.zeros(len(block.rows), np.uint64)
    keys = {name: text_keys(column) for name, column in block.text.items()}
    series, party, source, journal, reference, department, centre = (
        keys.get(name, blank)
        for name in ("series", "counterparty", "source", "journal", "reference", "department", "cost_centre")
    )
    department = np.where(department != 0, department, centre)
    amount = money.to_floats(rows["amount"])
    id_words = np.ascontiguousarray(rows["id"]).view(np.uint64).reshape(len(rows), 5)
    # A reversal that names its line by id need not repeat the line's details.
    name = np.where(id_words[:, 0] != 0, mix(*id_words.T), mix(party, department, journal, reference))
    identity = mix(series, rows["day"], bits(np.abs(amount)), rows["debit"], name)
    contents = mix(identity, rows["count"])
    for column, key in keys.items():
        contents += key * np.uint64(text_key(column) | 1)
    columns = Columns(
        day=rows["day"],
        known=rows["known"],
        amount=amount,
        debit=rows["debit"],
        count=rows["count"],
        summed=rows["summed"],
        posted_to=series,
        series=series,
        currency=_currencies(block),
        counterparty=party,
        department=department,
        source=source,
        journal=journal,
        reference=reference,
        identity=identity,
        place=np.arange(len(rows), dtype=np.int32) + first_place,
        taught=np.ones(len(rows), bool),
        gap=np.full(len(rows), NEVER, np.int16),
    )
    return columns.take(
        np.argsort(rows["known"].astype(np.uint64) << np.uint64(48) | contents >> np.uint64(16))
    )


def standing(lines: Columns) -> Mask:
    """False for each reversal that meets its line, and for the earliest such line."""
    undoing = ~lines.summed & (lines.count < 0)
    stands = np.ones(len(lines), bool)
    concerned = np.flatnonzero(~lines.summed & np.isin(lines.identity, lines.identity[undoing]))
    sides: dict[int, tuple[list[int], list[int]]] = {}
    for row, identity in zip(concerned.tolist(), lines.identity[concerned].tolist(), strict=True):
        sides.setdefault(identity, ([], []))[int(undoing[row])].append(row)
    for added, reversals in sides.values():
        stands[added[: len(reversals)] + reversals[: len(added)]] = False
    return stands


def _currencies(block: Block) -> Keys:
    if "series" not in block.text:
        return np.zeros(len(block.rows), np.uint64)
    coded = block.text["series"].dictionary_encode()
    keys = [text_key(series_of(name).currency) for name in coded.dictionary.to_pylist()]
    return np.asarray(np.array(keys, np.uint64)[coded.indices.to_numpy()])
