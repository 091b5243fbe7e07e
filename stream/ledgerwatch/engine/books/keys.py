"""Whole numbers that stand for texts. Alert ids are made of them, so they never change."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch_models.history import Floats

Keys = NDArray[np.uint64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
_ODD = np.uint64(0x9E3779B97F4A7C15)


def text_key(text: str) -> int:
    """Zero for a blank."""
    return xxh3_64_intdigest(text.encode()) if text else 0


def text_keys(column: pl.Series) -> Keys:
    coded = column.to_arrow().dictionary_encode()
    distinct = np.fromiter(map(text_key, coded.dictionary.to_pylist()), np.uint64, len(coded.dictionary))
    return np.asarray(distinct[coded.indices.to_numpy()])


def mix(*parts: ArrayLike) -> Keys:
    """One key for each combination of integers."""
    key = np.ones(1, np.uint64)
    for part in parts:
        key = (key ^ np.asarray(part).astype(np.uint64, copy=False)) * _ODD
        key ^= key >> np.uint64(29)
    return key * _ODD


def key_of(name: str, *parts: ArrayLike) -> int:
    """Of one thing of some kind, such as a check's finding on a line."""
    return int(mix(np.uint64(text_key(name)), *parts)[0])


def bits(amounts: Floats) -> Keys:
    return (amounts + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
