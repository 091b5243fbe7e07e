"""Lines in bulk: what every reader produces and the engine counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ledgerwatch_models.history import Series

Rows = NDArray[Any]
"""A structured array."""

MAX_NAME_BYTES = 256
"""Of an account with its currency, in UTF-8."""
MAX_ENTITY_BYTES = 100
UNNAMED = "unnamed:"
"""Starts an id that was made up to tell repeats, and that means nothing to a person."""
NO_TIME = -1
ADD, REMEMBER, REVERSE, PRESUME = 1, 0, -1, 2
"""PRESUME adds a line that should have come earlier, if it did not. It is no line read, so has no outcome."""


class Repeat(IntEnum):
    """What a line does to one that was counted under its identity with other content."""

    REFUSE = 0
    ACCUMULATE = 1
    REPLACE = 2
    # These replace it too, unless the database's log shows them to be the older.
    INSERT = 3
    UPDATE = 4
    SNAPSHOT = 5


LINE = np.dtype(
    [
        ("series", "<i4"),  # index into `Lines.names`
        ("day", "<i4"),
        ("amount", "<i8", 2),  # `money.Limbs`, carried; debits are positive
        ("fingerprint", "<u8"),  # a day's lines that share one count once; 0 always counts
        ("time", "<i8"),  # when it was booked (posted_at, else its own time), or NO_TIME to move no clock
        ("place", "<i8"),  # Kafka offset, or row number in a file
        ("action", "i1"),  # ADD; REVERSE an earlier line of this same amount; only REMEMBER the fingerprint
        ("id", "S40"),  # the start of the transaction's id, in UTF-8, to show to people
        # The rest is for deduplication alone. With an identity of 0, only the fingerprint matters.
        ("identity", "<u8"),  # shared by all versions of a line in one series
        ("repeat", "u1"),
        ("digest", "<u4"),  # of the details that tell versions apart
        ("log", "<u4"),  # of a change event: which database log it is from,
        ("position", "<u8"),  # where in that log,
        ("logged", "<u4"),  # when, in seconds,
        ("row_mark", "<u8"),  # and the fingerprint under which format 1 remembered its row
    ]
)

DIMENSIONS = ("department", "cost_centre", "source", "user")
"""The usual ones. Any detail that is not in DETAILS is a dimension too."""
DETAILS = ("journal", "counterparty", "reference", "memo", "document_date", *DIMENSIONS)
MAX_DETAIL_CHARACTERS = 500
"""Readers cut a longer detail short."""
MAX_DIMENSIONS = 20

SEPARATOR = "\x1f"


def series_name(account: str, currency: str = "", entity: str = "") -> str:
    """One string for a series, which is quicker to hash and pack than a tuple.

    Readers refuse an account that holds a control character.
    """
    if entity:
        return f"{account}{SEPARATOR}{currency}{SEPARATOR}{entity}"
    return f"{account}{SEPARATOR}{currency}" if currency else account


def series_of(name: str) -> Series:
    return Series(*name.split(SEPARATOR))


def series_columns(names: Sequence[str]) -> Sequence[Sequence[str]]:
    """The accounts, currencies and entities. If all have as many parts, it makes no call for each name."""
    parts, blank = SEPARATOR.join(names).split(SEPARATOR), [""] * len(names)
    if len(parts) == len(names) or not names:
        return names, blank, blank
    if len(parts) == 3 * len(names):
        return parts[::3], parts[1::3], parts[2::3]
    return list(zip(*map(series_of, names), strict=True))


def entity_of(name: str) -> str:
    return name.rpartition(SEPARATOR)[2] if name.count(SEPARATOR) == 2 else ""


def is_about(named: str, entity: str) -> bool:
    """Whether what a side file says of the entity `named` holds for this one. Either may be unnamed."""
    return not (named and entity) or named.casefold() == entity.casefold()


@dataclass(frozen=True)
class Lines:
    names: list[str]
    """Distinct `series_name`s."""
    rows: Rows
    """Of dtype LINE. A reversal cancels one earlier line of the same series, day, amount and id."""
    details: dict[str, pa.StringArray] = field(default_factory=dict)
    """The columns that the ledger has, each as long as `rows`. A blank is the empty string, never null."""

    @staticmethod
    def none() -> "Lines":
        return Lines([], np.zeros(0, LINE))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, selection: NDArray[Any] | slice) -> "Lines":
        """Some of the rows, with only the names that they use."""
        if isinstance(selection, slice) or selection.dtype == bool:
            selection = np.arange(len(self))[selection]
        # On structured rows, take is several times quicker than indexing.
        rows = self.rows.take(selection)
        series = rows["series"].astype(np.intp)
        if 20 * len(rows) < len(self.names):
            used, rows["series"] = np.unique(series, return_inverse=True)
        else:  # Counting is quicker than sorting, unless few of many names are used.
            is_used = np.bincount(series) > 0
            used, rows["series"] = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[series]
        details = {name: column.take(selection) for name, column in self.details.items()}
        return Lines(list(map(self.names.__getitem__, used.tolist())), rows, details)

    def part(self, span: slice) -> "Lines":
        """Like `take`, but free where it is the whole."""
        return self if span == slice(0, len(self)) else self.take(span)

    @staticmethod
    def concatenate(parts: Sequence["Lines"]) -> "Lines":
        """In their order. A detail that only some parts have is blank in the others."""
        if len(parts) < 2:
            return parts[0] if parts else Lines.none()
        numbers: dict[str, int] = {}
        renumbered = [[numbers.setdefault(name, len(numbers)) for name in part.names] for part in parts]
        rows = np.concatenate([part.rows.view(np.uint8) for part in parts]).view(LINE)
        rows["series"] = np.concatenate(
            [
                np.array(own, np.int32)[part.rows["series"]]
                for own, part in zip(renumbered, parts, strict=True)
            ]
        )
        columns = dict.fromkeys(name for part in parts for name in part.details)
        details = {name: pa.concat_arrays([part.detail(name) for part in parts]) for name in columns}
        return Lines(list(numbers), rows, details)

    def detail(self, name: str) -> pa.StringArray:
        """Blank throughout where the ledger lacks the column."""
        return self.details[name] if name in self.details else pa.repeat("", len(self))


class Rejected(msgspec.Struct, frozen=True, omit_defaults=True):
    """A message or row that was not counted. Published on the rejected topic and in rejected.jsonl."""

    code: str
    """One of a few fixed words, fit for a metric's label."""
    reason: str
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    file: str | None = None
    row: int | None = None
    content: str | None = None
    """The start of the message or row."""
