"""Tells one entity's lines from another's, and says which partition has each entity."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine.lines import SEPARATOR, Rows, entity_of
from ledgerwatch.engine.stored import Counted

T = TypeVar("T")


def home_of(entity: str | None, partitions: int) -> int:
    """Stored state depends on it, so it never changes. A ledger without entities is in the first."""
    return crc32((entity or "").encode()) % partitions


def numbered(names: Sequence[str]) -> tuple[list[str], NDArray[np.intp]]:
    """The entities of these series, and each one's index into them."""
    if SEPARATOR not in "".join(names):  # Most ledgers, without a Python call for each name.
        return [""], np.zeros(len(names), np.intp)
    entities: dict[str, int] = {}
    numbers = [entities.setdefault(entity, len(entities)) for entity in map(entity_of, names)]
    return list(entities), np.array(numbers, np.intp)


def grouped(
    names: Sequence[str], by: Callable[[str], T], series: Rows | slice = slice(None)
) -> Iterator[tuple[T, NDArray[np.intp]]]:
    """The positions of the names whose entities `by` puts together, or of their rows among `series`."""
    entities, of_names = numbered(names)
    groups = list(dict.fromkeys(map(by, entities)))
    numbers = {group: number for number, group in enumerate(groups)}
    of_rows = np.array([numbers[by(entity)] for entity in entities], np.uint32)[of_names][series]
    ends = np.cumsum(np.bincount(of_rows, minlength=len(groups)))
    for group, rows in zip(groups, np.split(np.argsort(of_rows, kind="stable"), ends[:-1]), strict=True):
        if len(rows):
            yield group, rows


def divided(counted: Counted, by: Callable[[str], T]) -> Iterator[tuple[T, Counted]]:
    """The lines whose entities `by` puts together, in their order."""
    lines = counted.lines
    for group, rows in grouped(lines.names, by, lines.rows["series"]):
        yield group, counted if len(rows) == len(lines) else Counted(lines.take(rows), counted.late[rows])


def qualified(identity: str, entity: str) -> str:
    """What an id is made from, so that two entities' differ. With no entity, it is as it always was."""
    return f"{identity}\n{entity}" if entity else identity
