"""A type built from a source's paths, so that the JSON parser skips every other field."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import msgspec
import numpy as np

from ledgerwatch.ingest.messages.faults import Faults, Ints
from ledgerwatch.ingest.messages.paths import EACH, Steps, Tree, lines_array, steps, tree
from ledgerwatch.ingest.messages.table import Table

MAX_LINES = 20_000
"""In one journal entry."""


class Shape:
    def __init__(self, paths: Sequence[str]) -> None:
        self._attributes: dict[str | int, str] = {}
        self._steps = {path: steps(path) for path in paths}
        self._array = lines_array(paths)
        self.type = self._type(tree(paths))

    def table(self, documents: list[Any], messages: Ints, faults: Faults) -> Table:
        """`documents` are of `self.type`, and `messages` says which message each came from."""
        if not self._array:
            columns = {path: self._follow(documents, way) for path, way in self._steps.items()}
            return Table(columns, np.arange(len(documents)), np.zeros_like(messages), messages, faults)

        # An entry without lines gets an empty one, which a filter may yet ignore.
        entries = [entry or [None] for entry in self._follow(documents, self._array)]
        for index, entry in enumerate(entries):
            if len(entry) > MAX_LINES:
                reason = f"the entry has {len(entry):,} lines; the limit is {MAX_LINES:,}"
                faults.setdefault(int(messages[index]), ("limit", reason))
                entries[index] = []
        counts = np.array([len(entry) for entry in entries], dtype=np.int64)
        document = np.repeat(np.arange(len(entries)), counts)
        position = np.arange(len(document)) - (np.cumsum(counts) - counts)[document]
        lines = list(chain.from_iterable(entries))
        headers = [documents[index] for index in document.tolist()]
        columns = {
            path: self._follow(lines, way[len(self._array) + 1 :])
            if EACH in way
            else self._follow(headers, way)
            for path, way in self._steps.items()
        }
        return Table(columns, document, position, messages[document], faults)

    def _follow(self, values: list[Any], way: Steps) -> list[Any]:
        for step in way:
            values = list(map(getattr, values, repeat(self._attributes[step]), repeat(None)))
        return values

    def _type(self, node: Tree) -> Any:
        if not node:
            return Any
        if EACH in node:
            return list[self._type(node[EACH])] | None  # type: ignore[misc,index]
        indexes = [step for step in node if isinstance(step, int)]
        members: list[str | int] = list(range(max(indexes) + 1) if indexes else node)
        # Attributes get names of our own, since a field's need not be an identifier.
        names = [self._attributes.setdefault(step, f"f{len(self._attributes)}") for step in members]
        struct = msgspec.defstruct(
            "Document",
            [(name, self._type(node.get(step, {})), None) for name, step in zip(names, members, strict=True)],
            rename=dict(zip(names, map(str, members), strict=True)),
            array_like=bool(indexes),
            gc=False,
        )
        return struct | None
