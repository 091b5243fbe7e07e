"""Whole numbers that stand for texts. Alert ids are made of them, so they never change."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch_models.history import Floats

Keys = NDArray[np.uint64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
_ODD = np.uint64(0x9E3779B97F4A7C15)
_OF_NOTHING = np.uint64(xxh3_64_intdigest(b""))
_MANY = 1000


def text_key(text: str) -> int:
    """Zero for a blank."""
    return xxh3_64_intdigest(text.encode()) if text else 0


def text_keys(column: pl.Series) -> Keys:
    if len(column) > _MANY and (column == column[0]).all():
        return np.full(len(column), text_key(column[0]), np.uint64)
    coded = column.to_arrow().dictionary_encode()
    texts = coded.dictionary.cast(pa.large_binary()).to_numpy(zero_copy_only=False)
    keys = np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(texts))
    keys[keys == _OF_NOTHING] = 0
    return np.asarray(keys[coded.indices.to_numpy()])


def mix(*parts: ArrayLike) -> Keys:
    """One key for each combination of integers."""
    key = np.ones(1, np.uint64)
    for part in parts:
        key = key ^ np.asarray(part).astype(np.uint64, copy=False)
        key *= _ODD
        key ^= key >> np.uint64(29)
    key *= _ODD
    return key


def stable_order(keys: Keys) -> Ints:
    """As a stable argsort, but several times quicker for hashes, since a plain sort uses vector instructions.

    Each key's position takes the place of its lowest bits, which leaves few out of order.
    """
    if len(keys) <= _MANY:
        return np.argsort(keys, kind="stable")
    positions = np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys & ~positions | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    order = (packed & positions).view(np.int64)
    ordered = keys.take(order)
    is_sorted = (ordered[1:] >= ordered[:-1]).all()
    return order if is_sorted else order.take(np.argsort(ordered, kind="stable"))


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, whose hash table takes many times longer if most values differ."""
    ordered = np.sort(values, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def distinct_in_rows(keys: Keys) -> Ints:
    """How many each row has, not counting 0."""
    steps = np.diff(np.sort(keys, axis=1), axis=1, prepend=np.uint64(0))
    return np.asarray((steps != 0).sum(axis=1))


def key_of(name: str, *parts: ArrayLike) -> int:
    """Of one thing of some kind, such as a check's finding on a line."""
    return int(mix(np.uint64(text_key(name)), *parts)[0])


def bits(amounts: Floats) -> Keys:
    return (amounts + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
