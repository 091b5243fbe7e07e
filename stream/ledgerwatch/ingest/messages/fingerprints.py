"""Stable 64-bit fingerprints of lines. Workers keep them, so a change here is a change of stored format."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.hash_index import Hashes
from ledgerwatch.ingest.messages.names import as_list
from ledgerwatch.ingest.messages.table import Texts

_OF_NOTHING = np.uint64(xxh3_64_intdigest(b""))


def hashes(texts: Sequence[bytes]) -> Hashes:
    return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(texts))


def fingerprints(source: str, hashed: Hashes, *parts: NDArray[Any]) -> Hashes:
    """Of each hashed name with its item of every part. It is 0 where, and only where, the name is empty."""
    state = hashed ^ np.uint64(xxh3_64_intdigest(source.encode(), seed=1))
    for part in parts:
        state = _scramble(state) ^ part.astype(np.uint64)
    return np.where(hashed == _OF_NOTHING, np.uint64(0), np.maximum(_scramble(state), np.uint64(1)))


def digests(details: Mapping[str, Texts], length: int) -> NDArray[np.uint32]:
    """Of each line's details. A blank one counts as absent, and a line without any has 0."""
    total = np.zeros(length, np.uint64)
    for name, texts in details.items():
        encoded = texts.dictionary_encode()
        distinct = fingerprints(name, hashes(as_list(encoded.dictionary.view(pa.binary()))))
        total += distinct[encoded.indices.to_numpy()]
    return total.astype(np.uint32)


def _scramble(state: Hashes) -> Hashes:
    """SplitMix64's finaliser: one-to-one, and each bit in reaches every bit out."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
