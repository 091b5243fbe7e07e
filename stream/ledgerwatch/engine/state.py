"""A stage's state as packed records, which remembers what changed since it was last saved."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from heapq import heappop, heappush
from typing import Generic, TypeVar

from ledgerwatch.engine.packing import pack, unpack

T = TypeVar("T")
Key = tuple[int, ...]
Changes = dict[str, bytes | None]
"""By changelog key, such as `window/20424/3`. None deletes."""


class State:
    def __init__(self, saved: Mapping[str, bytes] | None = None) -> None:
        self._tables: defaultdict[str, dict[Key, bytes]] = defaultdict(dict)
        self.changes: Changes = {}
        for path, value in (saved or {}).items():
            name, *key = path.split("/")
            self._tables[name][tuple(map(int, key))] = value

    def table(self, name: str, kind: type[T]) -> "StateTable[T]":
        return StateTable(self, name, kind, self._tables[name])

    def within(self, space: str) -> "State":
        """The same tables again, apart from all others. What changes in them is among this one's changes."""
        return _Within(self, space)

    def clear(self, within: str = "") -> None:
        """Deletes every record of the tables whose names begin so."""
        for name in [name for name in self._tables if name.startswith(within)]:
            self.table(name, bytes).replace({})

    def size(self) -> int:
        return sum(sum(map(len, table.values())) for table in self._tables.values())

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, {}
        return changes


class _Within(State):
    def __init__(self, whole: State, space: str) -> None:
        super().__init__()
        self._whole, self._space = whole, space

    def table(self, name: str, kind: type[T]) -> "StateTable[T]":
        return self._whole.table(f"{self._space}.{name}", kind)

    def clear(self, within: str = "") -> None:
        self._whole.clear(f"{self._space}.{within}")


class StateTable(Generic[T]):
    def __init__(self, state: State, name: str, kind: type[T], packed: dict[Key, bytes]) -> None:
        self._state, self._name, self._kind, self._packed = state, name, kind, packed
        self._oldest: list[Key] | None = None
        """A heap, in tables that expire their records."""

    def __len__(self) -> int:
        return len(self._packed)

    def __contains__(self, key: Key) -> bool:
        return key in self._packed

    def __getitem__(self, key: Key) -> T:
        return unpack(self._packed[key], self._kind)

    def __setitem__(self, key: Key, value: T) -> None:
        packed = pack(value)
        if self._oldest is not None and key not in self._packed:
            heappush(self._oldest, key)
        if packed != self._packed.get(key):
            self._packed[key] = self._state.changes[self._path(key)] = packed

    def get(self, key: Key, default: Callable[[], T]) -> T:
        return self[key] if key in self else default()

    def __iter__(self) -> Iterator[Key]:
        """In order, over a copy."""
        return iter(sorted(self._packed))

    def delete(self, key: Key) -> None:
        if self._packed.pop(key, None) is not None:
            self._state.changes[self._path(key)] = None

    def replace(self, values: Mapping[Key, T]) -> None:
        """All of its records."""
        for key in self._packed.keys() - values.keys():
            self.delete(key)
        for key, value in values.items():
            self[key] = value

    def delete_before(self, first: int) -> None:
        """Deletes the records whose key starts with a number below `first`."""
        if self._oldest is None:
            self._oldest = sorted(self._packed)
        while self._oldest and self._oldest[0][0] < first:
            self.delete(heappop(self._oldest))

    def _path(self, key: Key) -> str:
        return "/".join(map(str, (self._name, *key)))
