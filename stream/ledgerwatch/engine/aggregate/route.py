"""Splits lines among the inbox partitions, by account."""

import re
from collections.abc import Iterator
from zlib import crc32

import numpy as np

from ledgerwatch.engine.lines import SEPARATOR, Lines

_CURRENCY = re.compile(SEPARATOR.encode() + b"[^\\0]*")


def partition_of(name: str, partitions: int) -> int:
    """The same for all of an account's currencies. Stored state depends on it, so it never changes."""
    return crc32(name.partition(SEPARATOR)[0].encode()) % partitions


def split(lines: Lines, partitions: int) -> Iterator[tuple[int, Lines]]:
    """Every partition with its lines, in their order. Some may have none."""
    # `partition_of` for every name, without a Python call for each.
    accounts = _CURRENCY.sub(b"", "\0".join(lines.names).encode()).split(b"\0")
    homes = np.fromiter(map(crc32, accounts), np.uint32, len(accounts)) % partitions
    of_rows = homes[lines.rows["series"]]
    for partition in range(partitions):
        yield partition, lines.take(np.flatnonzero(of_rows == partition))
