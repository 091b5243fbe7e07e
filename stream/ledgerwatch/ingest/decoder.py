"""A fetched batch of one source's messages in, lines out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, repeat
from operator import is_not

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import NO_TIME, Rejected, Repeat
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.decoded import Decoded, Message
from ledgerwatch.ingest.messages.changes import ChangeDecoder
from ledgerwatch.ingest.messages.debezium import Debezium
from ledgerwatch.ingest.messages.documents import Documents
from ledgerwatch.ingest.messages.draft import Draft, draft, kept
from ledgerwatch.ingest.messages.faults import Faults, Ints, Mask
from ledgerwatch.ingest.messages.fingerprints import digests, fingerprints, hashes
from ledgerwatch.ingest.messages.keys import Keys
from ledgerwatch.ingest.messages.placements import Placements
from ledgerwatch.ingest.messages.registry import Schemas
from ledgerwatch.ingest.messages.shape import Shape
from ledgerwatch.ingest.messages.table import Table, among, mask
from ledgerwatch.ingest.messages.upserts import Upserts
from ledgerwatch.ingest.source import Source

CONTENT_BYTES = 1000
"""How much of a rejected message is published with it."""
_REPEATS = {None: Repeat.REFUSE, "add": Repeat.ACCUMULATE, "replace": Repeat.REPLACE}
_DELETION = {"\0deleted": [("__deleted",)], "\0op": [("__op",)]}
"""Debezium's ExtractNewRecordState marks a delete in these. They are read as details are."""
_DELETES = 'the message deletes a row; set the source\'s repeated_ids to "replace" to take its line off'
_SLACK_DAYS = 7
"""A partition may be this far ahead of the day that is closing."""


class Decoder:
    """An entry or row is counted or rejected whole, and the result does not depend on the batching."""

    def __init__(
        self,
        name: str,
        source: Source,
        days: Days,
        state: State | None = None,
        restatement_days: int = Rules.restatement_days,
    ) -> None:
        """`state` is that of the source partition. Only Debezium and `replace` keep anything in it."""
        self._name, self._source, self._days = name, source, days
        self._placements, self._days_kept = Placements(state or State()), restatement_days + _SLACK_DAYS
        self._shape = Shape(source.paths, source.detail_steps | ({} if source.debezium else _DELETION))
        schemas = Schemas(source)
        self._documents = Documents(self._shape.type, schemas, lean=self._shape.lean_type)
        self._changes = self._upserts = None
        if source.debezium:
            debezium = Debezium(source, self._shape, schemas)
            self._changes = ChangeDecoder(name, source, days, debezium, self._placements)
        elif source.repeated_ids == "replace":
            self._upserts = Upserts(source, Keys(schemas), self._placements)

    def decode(self, messages: Sequence[Message], partition: int, now_ms: int) -> Decoded:
        """No message makes it raise. `RegistryUnavailable` means that the batch must be tried again."""
        faults: Faults = {}
        offsets = np.array([message.offset for message in messages], np.int64)
        stamps = np.array([message.timestamp or -1 for message in messages], np.int64)
        written = np.where(stamps < 0, now_ms, np.minimum(stamps, now_ms))
        decode = self._changes.decode if self._changes else self._decode_lines
        decoded = decode(messages, offsets, written, faults)
        if self._changes or self._upserts:
            newest = int(decoded.lines.rows["time"].max(initial=decoded.snapshot_time))
            if newest != NO_TIME:
                self._placements.forget_before(self._days.day(newest) - self._days_kept)
        return replace(decoded, rejected=self._rejected(messages, partition, faults))

    def _decode_lines(
        self, messages: Sequence[Message], offsets: Ints, written: Ints, faults: Faults
    ) -> Decoded:
        documents = self._documents.read_all(messages, faults)
        present = bytes(map(is_not, documents, repeat(None)))
        owners = np.flatnonzero(np.frombuffer(present, np.bool_))
        nulls = len(messages) - len(owners) - len(faults)
        if len(owners) < len(documents):
            documents = list(compress(documents, present))
        whole = self._shape.table(documents, owners, faults, lean=self._documents.lean)
        wanted, deleted = kept(whole, self._source), _deleted(whole)
        if self._source.repeated_ids is None:
            for index in whole.message[wanted & deleted].tolist():
                faults.setdefault(index, ("change", _DELETES))
        elif self._upserts:
            wanted &= ~deleted
        made = self._draft(whole.take(wanted), offsets, written)
        lines = made.lines.take(~np.isin(made.table.message, list(faults))) if faults else made.lines
        if self._upserts:
            left_out = self._draft(replace(whole.take(~wanted), faults={}), offsets, written)
            lines = self._upserts.complete(lines, messages, made, left_out, faults)
        ignored = nulls + int(np.isin(whole.message[~wanted], list(faults), invert=True).sum())
        return Decoded(lines, [], ignored)

    def _draft(self, table: Table, offsets: Ints, written: Ints) -> Draft:
        source = self._source
        made = draft(table, source, self._days, offsets, written)
        rows, details, ids = made.lines.rows, made.lines.details, hashes(made.ids)
        rows["fingerprint"] = fingerprints(self._name, ids, made.series, table.position, *rows["amount"].T)
        rows["identity"] = made.identities(self._name, ids)
        rows["repeat"] = _REPEATS[source.repeated_ids]
        if self._upserts:
            rows["digest"] = digests(details, len(rows))
        elif "journal" in details:
            rows["digest"] = digests({"journal": details["journal"]}, len(rows))
            if not source.has_entries:
                # An id that is the journal's own is shared by all its lines.
                shared = pc.equal(details["journal"].view(pa.binary()), pa.array(made.ids, pa.binary()))
                rows["repeat"][mask(shared)] = Repeat.ACCUMULATE
        return made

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


def _deleted(table: Table) -> Mask:
    """Takes the marks out of the table's details."""
    deleted = np.zeros(len(table), np.bool_)
    for name in _DELETION.keys() & table.details.keys():
        deleted |= among(table.details.pop(name), ("true", "d"))
    return deleted
