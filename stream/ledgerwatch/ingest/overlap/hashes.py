"""Hashes by which rows are compared. They are the same in every run."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.lines import Lines

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]


def row_hashes(lines: Lines) -> Hashes:
    """Of each row's series, day, amount, time, id and non-blank details."""
    details = sum((detail_hashes(lines, name) for name in lines.details), np.zeros(len(lines), np.uint64))
    return mix(content_hashes(lines), lines.rows["time"], id_hashes(lines), details)


def content_hashes(lines: Lines) -> Hashes:
    return mix(series_hashes(lines), lines.rows["day"], *lines.rows["amount"].T)


def series_hashes(lines: Lines) -> Hashes:
    return _texts(lines.names).take(lines.rows["series"])


def id_hashes(lines: Lines) -> Hashes:
    """Of each id with its series, or 0 where there is none."""
    words = np.ascontiguousarray(lines.rows["id"])[:, None].view("<u8")
    if not words[:, 0].any():
        return np.zeros(len(lines), np.uint64)
    return np.where(words[:, 0], mix(series_hashes(lines), *words.T), np.uint64(0))


def detail_hashes(lines: Lines, name: str) -> Hashes:
    """0 for a blank."""
    encoded = lines.detail(name).dictionary_encode()
    texts = [text and f"{name}={text}" for text in encoded.dictionary.to_pylist()]
    return _texts(texts)[np.asarray(encoded.indices, np.int64)]


def mix(first: Hashes, *parts: NDArray[Any]) -> Hashes:
    return reduce(lambda state, part: pd.util.hash_array(state ^ part.astype(np.uint64)), parts, first)


def numbered(keys: Hashes) -> Hashes:
    """Keys that also tell the second of two equal ones from the first."""
    order, distinct = np.argsort(keys, kind="stable"), keys.copy()
    distinct[order] += (np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])).astype(np.uint64)
    return distinct


def among(keys: NDArray[Any], others: NDArray[Any]) -> Mask:
    return np.array(pd.Series(keys, copy=False).isin(others))


def repeated(keys: Hashes) -> Mask:
    ordered = np.sort(keys)  # a hash table of every key would take several times the memory
    return among(keys, ordered[1:][ordered[1:] == ordered[:-1]])


def _texts(texts: list[str]) -> Hashes:
    return np.array([xxh3_64_intdigest(text.encode()) if text else 0 for text in texts], np.uint64)
