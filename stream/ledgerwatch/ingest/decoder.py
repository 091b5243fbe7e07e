"""A fetched batch of one source's messages in, lines out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from operator import is_not

import numpy as np
import pyarrow as pa

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import ADD, LINE, NO_TIME, PRESUME, REMEMBER, REVERSE, Lines, Rejected, Rows
from ledgerwatch.ingest.decoded import Decoded, Message
from ledgerwatch.ingest.messages import names
from ledgerwatch.ingest.messages.amounts import signed_amounts
from ledgerwatch.ingest.messages.dating import date_lines
from ledgerwatch.ingest.messages.debezium import Debezium
from ledgerwatch.ingest.messages.documents import Documents
from ledgerwatch.ingest.messages.faults import Faults, Ints
from ledgerwatch.ingest.messages.fingerprints import Hashes, fingerprints, hashes
from ledgerwatch.ingest.messages.registry import Schemas
from ledgerwatch.ingest.messages.shape import Shape
from ledgerwatch.ingest.messages.table import Table, among, empty
from ledgerwatch.ingest.source import Source

CONTENT_BYTES = 1000
"""How much of a rejected message is published with it."""


@dataclass(frozen=True)
class _Draft:
    """The lines that the filters keep, those of faulty messages among them, without fingerprints."""

    table: Table
    lines: Lines
    ids: list[bytes]
    series: Hashes
    ignored: Ints
    """The message of each line that a filter left out."""


class Decoder:
    """An entry or row is counted or rejected whole, and the result does not depend on the batching."""

    def __init__(self, name: str, source: Source, days: Days) -> None:
        self._name, self._source, self._days = name, source, days
        self._shape = Shape(source.paths, source.detail_steps)
        schemas = Schemas(source.registry)
        self._documents = Documents(self._shape.type, schemas)
        self._debezium = Debezium(source, self._shape, schemas) if source.debezium else None

    def decode(self, messages: Sequence[Message], partition: int, now_ms: int) -> Decoded:
        """No message makes it raise. `RegistryUnavailable` means that the batch must be tried again."""
        if self._debezium:
            return self._decode_changes(self._debezium, messages, partition, now_ms)
        faults: Faults = {}
        documents = self._documents.read_all([message.value for message in messages], faults)
        present = bytes(map(is_not, documents, repeat(None)))
        owners = np.flatnonzero(np.frombuffer(present, np.bool_))
        nulls = len(messages) - len(owners) - len(faults)
        if len(owners) < len(documents):
            documents = list(compress(documents, present))
        draft = self._draft(self._shape.table(documents, owners, faults), messages, now_ms)
        rows, table = draft.lines.rows, draft.table
        rows["fingerprint"] = fingerprints(
            self._name, draft.ids, draft.series, table.position, *rows["amount"].T
        )
        lines = draft.lines.take(~np.isin(table.message, list(faults))) if faults else draft.lines
        ignored = nulls + int(np.isin(draft.ignored, list(faults), invert=True).sum())
        return Decoded(lines, self._rejected(messages, partition, faults), ignored)

    def _decode_changes(
        self, debezium: Debezium, messages: Sequence[Message], partition: int, now_ms: int
    ) -> Decoded:
        faults: Faults = {}
        changes, table = debezium.read(messages, faults)
        draft = self._draft(table, [messages[image.message] for image in changes.images], now_ms)
        rows, table = draft.lines.rows, draft.table
        images = [changes.images[index] for index in table.message.tolist()]
        keys = [image.key or row_id for image, row_id in zip(images, draft.ids, strict=True)]
        for image in compress(images, (not key for key in keys)):
            reason = "the row has no key, so a repeat would count twice; map `id`, or key the messages"
            faults.setdefault(image.message, ("id", reason))
        unusable, ignored = changes.settle(table.faults, faults)

        events = [
            image.position and f"{image.op} {image.side} ".encode() + image.position + key
            for image, key in zip(images, keys, strict=True)
        ]
        of_row = fingerprints(self._name, keys, draft.series, table.position)
        of_change = fingerprints(self._name, events, draft.series, table.position, *rows["amount"].T)
        usable = ~np.isin(table.message, unusable)
        read = np.array([image.op == "r" for image in images], np.bool_)
        before = np.array([image.side == "before" for image in images], np.bool_)
        snapshot_time = int(rows["time"][read & usable].max(initial=NO_TIME))
        rows["fingerprint"] = np.where(read, of_row, of_change)
        rows["action"][before] = REVERSE
        rows["time"][read | before] = NO_TIME

        # Each streamed image is also marked as a snapshot would carry it. So a row counts once,
        # whether it is first met in a snapshot, as a change's result or as what a change replaced.
        marks = rows.copy()
        marks["fingerprint"], marks["time"] = of_row, NO_TIME
        marks["action"] = np.where(before, PRESUME, REMEMBER)
        wanted = np.stack([usable & ~read, usable], axis=1)
        paired = np.stack([marks, rows], axis=1)[wanted]
        details = {name: texts.take(np.nonzero(wanted)[0]) for name, texts in draft.lines.details.items()}
        return Decoded(
            Lines(draft.lines.names, paired, details).take(slice(None)),
            self._rejected(messages, partition, faults),
            changes.ignored + ignored + int(np.isin(draft.ignored, unusable, invert=True).sum()),
            changes.snapshot,
            snapshot_time,
        )

    def _draft(self, whole: Table, messages: Sequence[Message], now_ms: int) -> _Draft:
        source = self._source
        wanted = np.ones(len(whole), np.bool_)
        for path, words in source.keep.items():
            wanted &= among(whole.words(path), words)
        for path, words in source.ignore.items():
            wanted &= ~among(whole.words(path), words)
        table = whole.take(wanted)

        stamps = np.array([message.timestamp or -1 for message in messages], np.int64)[table.message]
        written = np.where(stamps < 0, now_ms, np.minimum(stamps, now_ms))
        rows: Rows = np.zeros(len(table), LINE)
        currency = names.currencies(table, source)
        distinct, rows["series"] = names.series(table, source, currency)
        rows["amount"] = signed_amounts(table, source, currency)
        rows["day"], rows["time"] = date_lines(table, source, self._days, written)
        rows["place"] = np.array([message.offset for message in messages], np.int64)[table.message]
        rows["action"] = ADD
        rows["id"] = ids = names.ids(table, source)
        series = hashes(names.as_list(distinct.view(pa.binary())))[rows["series"]]
        details = {name: texts for name, texts in table.details.items() if not empty(texts).all()}
        return _Draft(
            table, Lines(names.as_list(distinct), rows, details), ids, series, whole.message[~wanted]
        )

    def _rejected(self, messages: Sequence[Message], partition: int, faults: Faults) -> list[Rejected]:
        return [
            Rejected(
                code,
                reason,
                topic=self._source.topic,
                partition=partition,
                offset=messages[index].offset,
                content=(messages[index].value or b"")[:CONTENT_BYTES].decode(errors="backslashreplace"),
            )
            for index, (code, reason) in sorted(faults.items())
        ]
