"""A type built from a source's paths, so that the JSON parser skips every other field."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from operator import iadd
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc
from msgspec.structs import astuple

from ledgerwatch.ingest.messages import details
from ledgerwatch.ingest.messages.faults import Faults, Ints
from ledgerwatch.ingest.messages.paths import EACH, Steps, Tree, alike, lines_array, steps, tree
from ledgerwatch.ingest.messages.table import Table, Texts, all_missing, empty

MAX_LINES = 20_000
"""In one journal entry."""
MAX_HEADER_CHARACTERS = 1000
"""Of a mapped field that all of an entry's lines share, and so repeat."""


_RAW: Tree = {"": {}}
"""Marks a field that only details need. It is parsed apart, so that nothing in it can spoil its message."""


@dataclass(frozen=True)
class _Detail:
    name: str
    field: Steps
    within: Steps
    raw: bool


class _Structs:
    """Structs of one layout, some of them None, as columns. Each is visited once for all its fields."""

    def __init__(self, structs: list[Any], attributes: Mapping[str | int, str]) -> None:
        self._structs, self._attributes = structs, attributes
        self._within: dict[str | int, _Structs] = {}

    def at(self, way: Steps) -> list[Any]:
        if not way:
            return self._structs
        if way[0] not in self._within:
            names, values = self._fields
            column = (
                values[names.index(self._attributes[way[0]]) :: len(names)] if names else [*self._structs]
            )
            self._within[way[0]] = _Structs(column, self._attributes)
        return self._within[way[0]].at(way[1:])

    @cached_property
    def _fields(self) -> tuple[tuple[str, ...], list[Any]]:
        """Their names, and each struct's values in turn."""
        names = next((one.__struct_fields__ for one in self._structs if one is not None), ())
        blank = (None,) * len(names)
        try:
            return names, reduce(iadd, map(astuple, self._structs), [])
        except TypeError:
            return names, reduce(iadd, (blank if one is None else astuple(one) for one in self._structs), [])


class Shape:
    def __init__(self, paths: Sequence[str], detail_paths: Mapping[str, Sequence[Steps]]) -> None:
        """A detail is taken from the first of its paths that has a value."""
        self._attributes: dict[str | int, str] = {}
        self._steps = {path: steps(path) for path in paths}
        self._array = lines_array(paths)
        root = tree(paths)
        grafted = (_graft(root, name, way) for name, ways in detail_paths.items() for way in ways)
        self._details = list(filter(None, grafted))
        self.type = self._type(root, msgspec.Raw)
        self.lean_type = self._type(root, None)
        """Refuses a message that has a field for details alone, and so saves looking for them."""

    def table(self, documents: list[Any], messages: Ints, faults: Faults, lean: bool = False) -> Table:
        """`documents` are of `self.type`, and `messages` says which message each came from."""
        sought = [detail for detail in self._details if not (lean and detail.raw)]
        heads = _Structs(documents, self._attributes)
        if not self._array:
            columns = {path: heads.at(way) for path, way in self._steps.items()}
            found = self._read_details(sought, heads, heads, None)
            return Table(columns, np.zeros_like(messages), messages, faults, found)

        # An entry without lines gets an empty one, which a filter may yet ignore.
        entries = [entry or [None] for entry in heads.at(self._array)]
        headers = {path: heads.at(way) for path, way in self._steps.items() if EACH not in way}
        for index, reason in _past_limits(entries, headers):
            faults.setdefault(int(messages[index]), ("limit", reason))
            entries[index] = []
        counts = np.fromiter(map(len, entries), np.int64, len(entries))
        document = np.repeat(np.arange(len(entries)), counts)
        position = np.arange(len(document)) - (np.cumsum(counts) - counts)[document]
        lines = _Structs(list(chain.from_iterable(entries)), self._attributes)
        columns = {path: _repeated(values, document) for path, values in headers.items()}
        for path, way in self._steps.items():
            if EACH in way:
                columns[path] = lines.at(way[len(self._array) + 1 :])
        found = self._read_details(sought, heads, lines, document)
        return Table(columns, position, messages[document], faults, found)

    def _read_details(
        self, sought: list[_Detail], heads: _Structs, lines: _Structs, owners: Ints | None
    ) -> dict[str, Texts]:
        found: dict[str, Texts] = {}
        for detail in sought:
            own = EACH in detail.field
            values = lines.at(detail.field[len(self._array) + 1 :]) if own else heads.at(detail.field)
            if all_missing(values):
                continue
            texts = details.column(details.parsed(values) if detail.raw else values, detail.within)
            if not own and owners is not None:
                texts = texts.take(owners)
            if (earlier := found.get(detail.name)) is not None:
                texts = pc.if_else(empty(earlier), texts, earlier)
            found[detail.name] = texts
        return found

    def _type(self, node: Tree, raw: Any) -> Any:
        if node is _RAW:
            return raw
        if not node:
            return Any
        if EACH in node:
            return list[self._type(node[EACH], raw)] | None  # type: ignore[misc]
        indexes = [step for step in node if isinstance(step, int)]
        members: list[str | int] = list(range(max(indexes) + 1) if indexes else node)
        # Attributes get names of our own, since a field's need not be an identifier.
        names = [self._attributes.setdefault(step, f"f{len(self._attributes)}") for step in members]
        struct = msgspec.defstruct(
            "Document",
            [
                (name, self._type(node.get(step, {}), raw), None)
                for name, step in zip(names, members, strict=True)
            ],
            rename=dict(zip(names, map(str, members), strict=True)),
            array_like=bool(indexes),
            gc=False,
        )
        return struct | None


def _graft(root: Tree, name: str, way: Steps) -> _Detail | None:
    """Adds a detail to the tree where its path leaves the others. None if it contradicts them."""
    node = root
    for depth, step in enumerate(way, start=1):
        if step not in node and not all(alike(step, other) for other in node):
            return None
        node = node.setdefault(step, _RAW)
        if node is _RAW or not node:
            return _Detail(name, way[:depth], way[depth:], raw=node is _RAW)
    return None


def _repeated(values: list[Any], positions: Ints) -> list[Any]:
    if all_missing(values):
        return [None] * len(positions)
    return list(np.fromiter(values, object, len(values))[positions].tolist())


def _past_limits(entries: list[list[Any]], headers: dict[str, list[Any]]) -> Iterator[tuple[int, str]]:
    for index, entry in enumerate(entries):
        if len(entry) > MAX_LINES:
            yield index, f"the entry has {len(entry):,} lines; the limit is {MAX_LINES:,}"
    for path, values in headers.items():
        if all_missing(values) or max(map(len, map(str, values))) <= MAX_HEADER_CHARACTERS:
            continue
        for index, value in enumerate(values):
            if len(str(value)) > MAX_HEADER_CHARACTERS:
                yield index, f"{path} is longer than {MAX_HEADER_CHARACTERS:,} characters"
