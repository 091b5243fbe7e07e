"""A state table whose values may be larger than one record."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from ledgerwatch.engine.packing import MAX_RECORD_BYTES, pack, unpack
from ledgerwatch.engine.state import State

T = TypeVar("T")
_PART_BYTES = MAX_RECORD_BYTES - 1000


class Parts(Generic[T]):
    def __init__(self, state: State, name: str, kind: type[T]) -> None:
        self._table, self._kind = state.table(name, bytes), kind

    def __iter__(self) -> Iterator[int]:
        return (key for key, part in self._table if part == 0)

    def __contains__(self, key: int) -> bool:
        return (key, 0) in self._table

    def __setitem__(self, key: int, value: T) -> None:
        self.delete(key)
        packed = pack(value)
        for part, start in enumerate(range(0, len(packed), _PART_BYTES)):
            self._table[key, part] = packed[start : start + _PART_BYTES]

    def __getitem__(self, key: int) -> T:
        return unpack(b"".join(self._table[key, part] for part in range(self._count(key))), self._kind)

    def get(self, key: int) -> T | None:
        return self[key] if (key, 0) in self._table else None

    def delete(self, key: int) -> None:
        for part in range(self._count(key)):
            self._table.delete((key, part))

    def _count(self, key: int) -> int:
        count = 0
        while (key, count) in self._table:
            count += 1
        return count
