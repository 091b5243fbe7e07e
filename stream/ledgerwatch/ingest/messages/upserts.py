"""Under `repeated_ids = "replace"`: the lines that a later message takes off without naming them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.lines import Lines
from ledgerwatch.ingest.decoded import Message
from ledgerwatch.ingest.messages import names
from ledgerwatch.ingest.messages.draft import Draft
from ledgerwatch.ingest.messages.faults import Faults, Unreadable
from ledgerwatch.ingest.messages.keys import Keys
from ledgerwatch.ingest.messages.placements import (
    Placement,
    Placements,
    Removal,
    placements_of,
    with_removals,
)
from ledgerwatch.ingest.messages.table import Table
from ledgerwatch.ingest.source import Source


@dataclass
class _Version:
    """What one message says of one id. A tombstone has neither kind of line."""

    standing: list[Placement] = field(default_factory=list)
    left_out: list[Placement] = field(default_factory=list)
    may_move: bool = False


class Upserts:
    def __init__(self, source: Source, keys: Keys, placements: Placements) -> None:
        self._source, self._keys, self._placements = source, keys, placements
        self._entries = source.has_entries

    def complete(
        self, lines: Lines, messages: Sequence[Message], kept: Draft, left_out: Draft, faults: Faults
    ) -> Lines:
        versions = {pair: _Version() for pair in self._tombstones(messages)}
        for draft in kept, left_out:
            journals = names.as_list(draft.lines.detail("journal"))
            owners = zip(draft.table.message.tolist(), draft.ids, journals, strict=True)
            for (index, id_, journal), placement in zip(owners, placements_of(draft.lines), strict=True):
                if id_ and index not in faults:
                    version = versions.setdefault((index, id_), _Version())
                    (version.standing if draft is kept else version.left_out).append(placement)
                    version.may_move = bool(messages[index].key) and journal.encode() != id_
        rows = {pair: self._row(messages[pair[0]], pair[1]) for pair in versions}
        standing, removals = self._placements.recall(rows.values()), []
        for pair in sorted(versions):
            before = standing[rows[pair]]
            after = standing[rows[pair]] = self._after(before, versions[pair])
            staying = {line.identity for line in after}
            removals += [
                Removal(old, messages[pair[0]].offset) for old in before if old.identity not in staying
            ]
        self._placements.keep(standing)
        return with_removals(lines, removals)

    def _row(self, message: Message, id_: bytes) -> int:
        key = b"" if self._entries else message.key or b""
        return xxh3_64_intdigest(id_, seed=xxh3_64_intdigest(key))

    def _after(self, before: list[Placement], version: _Version) -> list[Placement]:
        if self._entries or not (version.standing or version.left_out):
            return version.standing
        # The two sides of an entry may share an id and a key, and then neither corrects the other.
        (line,) = version.standing or version.left_out
        if version.may_move and len(before) == 1 and not _opposite(before[0], line):
            return version.standing
        return [*(old for old in before if old.identity != line.identity), *version.standing]

    def _tombstones(self, messages: Sequence[Message]) -> Iterator[tuple[int, bytes]]:
        """Each with the id that its key spells."""
        paths = self._source.id_paths
        for index, message in enumerate(messages):
            if message.value is not None or not message.key:
                continue
            try:
                key = self._keys.read(message)
            except Unreadable:
                continue
            named = [key.columns.get(path.rpartition(".")[2]) for path in paths]
            values = named if None not in named else list(key.columns.values()) or [key.value]
            if len(values) == len(paths):
                one = np.zeros(1, np.int64)
                columns = {path: [value] for path, value in zip(paths, values, strict=True)}
                yield index, names.ids(Table(columns, one, one, {}), self._source)[0]


def _opposite(line: Placement, other: Placement) -> bool:
    zero = (0, 0) in ((line.high, line.low), (other.high, other.low))
    return not zero and (line.high < 0) != (other.high < 0)
