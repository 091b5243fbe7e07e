"""Splits lines among the judges, by account."""

from collections.abc import Iterator
from zlib import crc32

import numpy as np

from ledgerwatch.engine.lines import SEPARATOR, Lines


def partition_of(name: str, partitions: int) -> int:
    """The same for all of an account's currencies. Stored state depends on it, so it never changes."""
    return crc32(name.partition(SEPARATOR)[0].encode()) % partitions


def split(lines: Lines, partitions: int) -> Iterator[tuple[int, Lines]]:
    """Every partition with its lines, in their order. Some may have none."""
    homes = np.array([partition_of(name, partitions) for name in lines.names], dtype=np.int32)
    of_rows = homes[lines.rows["series"]]
    for partition in range(partitions):
        yield partition, lines.take(np.flatnonzero(of_rows == partition))
