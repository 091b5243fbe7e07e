"""Change events become versions of lines, which the aggregator applies to what it last counted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import NO_TIME, PRESUME, REMEMBER, REVERSE, Repeat
from ledgerwatch.ingest.decoded import Decoded, Message
from ledgerwatch.ingest.messages import names
from ledgerwatch.ingest.messages.debezium import Changes, Debezium, Image
from ledgerwatch.ingest.messages.draft import Draft, draft, kept
from ledgerwatch.ingest.messages.faults import Faults, Ints
from ledgerwatch.ingest.messages.fingerprints import digests, fingerprints, hashes
from ledgerwatch.ingest.messages.placements import (
    Placement,
    Placements,
    Removal,
    placements_of,
    with_removals,
)
from ledgerwatch.ingest.messages.table import Table
from ledgerwatch.ingest.source import Source

_REPEATS = {"r": Repeat.SNAPSHOT, "c": Repeat.INSERT, "u": Repeat.UPDATE, "d": Repeat.UPDATE}
_NO_KEY = "the row has no key, so a repeat would count twice; map `id`, or key the messages"

Placed = dict[int, list[Placement]]
"""By image."""


class ChangeDecoder:
    def __init__(
        self, name: str, source: Source, days: Days, debezium: Debezium, placements: Placements
    ) -> None:
        self._name, self._source, self._days = name, source, days
        self._debezium, self._placements = debezium, placements

    def decode(self, messages: Sequence[Message], offsets: Ints, written: Ints, faults: Faults) -> Decoded:
        changes, whole = self._debezium.read(messages, faults)
        owners = np.array([image.message for image in changes.images], np.int64)
        wanted = kept(whole, self._source)
        made = draft(whole.take(wanted), self._source, self._days, offsets[owners], written[owners])
        images = [changes.images[index] for index in made.table.message.tolist()]
        for image, row_id in zip(images, made.ids, strict=True):
            if not row_id and (reason := self._unnamed(image)):
                faults.setdefault(image.message, ("id", reason))
        unusable, ignored = changes.settle(made.table.faults, faults)
        self._identify(made, images)

        usable = ~np.isin(made.table.message, unusable)
        lines, of_image = made.lines.take(usable), made.table.message[usable]
        placed: Placed = defaultdict(list)
        for index, placement in zip(of_image.tolist(), placements_of(lines), strict=True):
            placed[index].append(placement)
        rows = lines.rows
        before = np.array([image.side == "before" for image in changes.images], np.bool_)[of_image]
        read = rows["repeat"] == Repeat.SNAPSHOT
        snapshot_time = int(rows["time"][read].max(initial=NO_TIME))
        times = dict(zip(of_image.tolist(), rows["time"].tolist(), strict=True))
        idle = list(_idle_updates(changes.images, placed, times))
        quiet = np.isin(owners[of_image], idle)
        rows["action"][before] = REVERSE
        rows["action"][quiet] = np.where(before, REMEMBER, PRESUME)[quiet]
        rows["fingerprint"][read | quiet] = rows["row_mark"][read | quiet]
        rows["time"][read | quiet | before] = NO_TIME

        ignored += len(idle) + int(np.isin(whole.message[~wanted], unusable, invert=True).sum())
        unread = {index for index, fault in faults.items() if fault[0] == "change"}
        removals = self._removals(changes, self._rows(changes, whole), placed, offsets.tolist(), unread)
        return Decoded(
            with_removals(lines, removals), [], changes.ignored + ignored, changes.snapshot, snapshot_time
        )

    def _unnamed(self, image: Image) -> str:
        """Why a row without an id cannot be told by its key. Empty if it can."""
        if image.key.columns and image.key.columns.keys() <= {
            *self._source.account_paths,
            self._source.currency,
            self._source.entity_path,
        }:
            return "the message's key names only an account; map `id` to the table's primary key"
        return "" if image.key.text else _NO_KEY

    def _identify(self, made: Draft, images: list[Image]) -> None:
        rows, pairs = made.lines.rows, list(zip(images, made.ids, strict=True))
        rows["identity"] = made.identities(
            self._name, hashes([one.key.text + b"\0" + id_ for one, id_ in pairs])
        )
        rows["digest"] = digests(made.lines.details, len(rows))
        rows["repeat"] = [_REPEATS[image.op] for image in images]
        positions = np.array([image.position for image in images], np.uint64).reshape(-1, 3)
        rows["log"], rows["position"], rows["logged"] = positions.T

        # What format 1 remembered in place of an image: the row in its series and day, and each change.
        keys = [image.key.text or row_id for image, row_id in pairs]
        events = [
            image.spelled and f"{image.op} {image.side} ".encode() + image.spelled + key
            for image, key in zip(images, keys, strict=True)
        ]
        place = made.series, made.table.position
        rows["row_mark"] = fingerprints(self._name, hashes(keys), *place)
        rows["fingerprint"] = fingerprints(self._name, hashes(events), *place, *rows["amount"].T)

    def _rows(self, changes: Changes, whole: Table) -> list[int]:
        """The hashed name of each image's row: its key, and its id unless the key holds that."""
        ids = names.ids(replace(whole, faults={}), self._source)
        first_ids = dict(zip(reversed(whole.message.tolist()), reversed(ids), strict=True))
        paths = self._source.id_paths
        of_lines = any("[]" in path for path in paths)
        rows = []
        for index, image in enumerate(changes.images):
            named = image.key.text and (of_lines or all(path in image.key.columns for path in paths))
            row_id = b"" if named else first_ids.get(index, b"")
            rows.append(xxh3_64_intdigest(image.key.text + b"\0" + row_id))
        return rows

    def _removals(
        self, changes: Changes, rows: list[int], placed: Placed, offsets: list[int], unread: set[int]
    ) -> list[Removal]:
        """The lines that a row no longer has, where no event said so: a compacted topic loses some."""
        deleted = {index: xxh3_64_intdigest(key.text + b"\0") for index, key in changes.tombstones.items()}
        standing = self._placements.recall([*rows, *deleted.values()])
        by_message = groupby(range(len(rows)), lambda index: changes.images[index].message)
        events = {message: list(indexes) for message, indexes in by_message if message not in unread}
        removals = []
        for message in sorted([*events, *deleted]):
            if message in deleted:
                removals += [Removal(old, offsets[message]) for old in standing[deleted[message]]]
                standing[deleted[message]] = []
                continue
            told = {line.identity for index in events[message] for line in placed[index]}
            for index in events[message]:
                image = changes.images[index]
                cause = offsets[message], _REPEATS[image.op], image.position
                removals += [
                    Removal(old, *cause) for old in standing[rows[index]] if old.identity not in told
                ]
                standing[rows[index]] = placed[index] if image.side == "after" else []
        self._placements.keep(standing)
        return removals


def _idle_updates(images: list[Image], placed: Placed, times: dict[int, int]) -> Iterator[int]:
    """The messages that change no total, though they may change details or be the first news of a row."""
    for index, image in enumerate(images):
        same = image.op == "u" and image.side == "before" and placed[index] == placed[index + 1]
        if same and placed[index] and times[index] == times[index + 1]:
            yield image.message
