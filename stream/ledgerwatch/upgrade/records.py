"""A stored record as plain values, whatever its format."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np

from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.packing import FORMAT, decode_array, pack, unpack

_RENAMED_FIELDS = {"run_length": "reach", "version": "edition", "scored_from": "watch"}


def restamped(packed: bytes, number: int = FORMAT) -> bytes:
    """For a record whose shape has not changed up to the format of that number."""
    return bytes([number]) + packed[1:] if packed[0] < number else packed


def opened(packed: bytes) -> Any:
    """As plain dictionaries and lists."""
    return unpack(restamped(packed), Any)


def in_parts(path: str, saved: Mapping[str, bytes]) -> tuple[bytes, list[str]]:
    """A record that `Parts` stored, and the keys of its parts."""
    keys = list(takewhile(saved.__contains__, (f"{path}/{part}" for part in count())))
    return b"".join(opened(saved[key]) for key in keys), keys


def packed_as(number: int, value: object) -> bytes:
    return bytes([number]) + pack(value)[1:]


def conformed(parts: Any, dtype: np.dtype[Any]) -> Rows:
    """A stored array in today's layout. New fields are zero."""
    old = decode_array(np.ndarray, parts)
    new = np.zeros(old.shape, dtype)
    _copy_fields(old, new)
    return new


def _copy_fields(old: Rows, new: Rows) -> None:
    if not new.dtype.names:
        new[...] = old
        return
    for name in new.dtype.names:
        if was := next(
            (one for one in (name, _RENAMED_FIELDS.get(name)) if one in (old.dtype.names or ())), None
        ):
            _copy_fields(old[was], new[name])
