"""A batch's lines as columns of raw values, so that each conversion runs once for the batch."""

import reprlib
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.ingest.messages.faults import Code, Faults, Ints, Mask

Texts = Any
"""An Arrow array of strings, without nulls."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[Any]]
    """By path. A JSON number with a fraction is here as its text, so that no digit is lost."""
    position: Ints
    """Within its journal entry."""
    message: Ints
    faults: Faults
    details: dict[str, Texts] = field(default_factory=dict)
    """By name."""

    def __len__(self) -> int:
        return len(self.message)

    def take(self, wanted: Mask) -> "Table":
        if wanted.all():
            return self
        flags = wanted.tolist()
        columns = {path: list(compress(values, flags)) for path, values in self.columns.items()}
        details = {name: texts.filter(wanted) for name, texts in self.details.items()}
        return Table(columns, self.position[wanted], self.message[wanted], self.faults, details)

    def absent(self, path: str) -> bool:
        return not path or all_missing(self.columns[path])

    def texts(self, path: str, code: Code | None = None) -> Texts:
        """Whole numbers are spelled out, and a missing value is empty.

        Any other value is rejected under `code` or, without one, spelled as in JSON.
        """
        values = self.columns[path]
        try:
            texts = pa.array(values, pa.string())
        except (pa.ArrowTypeError, pa.ArrowInvalid):
            plain = [str(value) if type(value) is int else value for value in values]
            for row in [row for row, value in enumerate(plain) if isinstance(value, bool | list | dict)]:
                plain[row] = _spelled(values[row])
                if code:
                    self.reject_row(row, code, path, "is neither text nor a number")
            texts = pa.array(plain, pa.string())
        return texts.fill_null("") if texts.null_count else texts

    def words(self, path: str, code: Code | None = None) -> Texts:
        """`texts` without the padding of fixed-width columns."""
        return pc.utf8_trim_whitespace(self.texts(path, code))

    def reject(self, rows: Mask, code: Code, path: str, problem: str) -> None:
        for row in np.flatnonzero(rows).tolist():
            self.reject_row(row, code, path, problem)

    def reject_row(self, row: int, code: Code, path: str, problem: str) -> None:
        """Rejects the whole message, with a reason like "amount: 'NaN' is not a number"."""
        value = self.columns[path][row]
        place = path.replace("[]", f"[{self.position[row]}]")
        if value is None or (isinstance(value, str) and not value.strip()):
            reason = f"{place} is missing"
        else:
            shown = _spelled(value) if isinstance(value, bool) else _SHORT.repr(value)
            reason = f"{place}: {shown} {problem}"
        self.faults.setdefault(int(self.message[row]), (code, reason))


_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxlevel = 60, 2


def _spelled(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:  # A whole number past 64 bits.
        return str(value)


def all_missing(values: list[Any]) -> bool:
    return values == [None] * len(values)  # It stops at the first value, which `count` does not.


def mask(flags: Any) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False), dtype=np.bool_)


def empty(texts: Texts) -> Mask:
    return np.asarray(pc.binary_length(texts).to_numpy() == 0)


def matching(texts: Texts, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(texts, pattern))


def some(texts: Texts, wanted: Mask) -> Texts:
    return texts if wanted.all() else texts.filter(wanted)


def among(texts: Texts, words: tuple[str, ...]) -> Mask:
    """Whatever the case."""
    return mask(pc.is_in(pc.utf8_lower(texts), pc.utf8_lower(pa.array(words, pa.string()))))
