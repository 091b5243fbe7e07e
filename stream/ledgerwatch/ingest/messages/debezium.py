"""Debezium's change events: each holds up to two images of a table's row, `before` and `after`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, Literal, TypeVar

import msgspec
import numpy as np

from ledgerwatch.ingest.decoded import Message
from ledgerwatch.ingest.messages.documents import Documents
from ledgerwatch.ingest.messages.faults import Faults, Unreadable
from ledgerwatch.ingest.messages.keys import Key, Keys
from ledgerwatch.ingest.messages.positions import NOWHERE, Position, position, spelled
from ledgerwatch.ingest.messages.registry import Schemas
from ledgerwatch.ingest.messages.shape import Shape
from ledgerwatch.ingest.messages.table import Table
from ledgerwatch.ingest.source import Source

Row = TypeVar("Row")

_PARTIAL_BEFORE = (
    "the change does not carry the whole row as it was before, so it cannot be reversed; "
    "in PostgreSQL set REPLICA IDENTITY FULL on the table, in MySQL binlog_row_image=FULL"
)
_FILLER = re.compile(r"|0[.0]*(E-[0-9]+)?|AA==|1970-01-01.*")
"""What stands in a column that the log left out."""
_SIDES = {"c": ("after",), "r": ("after",), "u": ("before", "after"), "d": ("before",), "m": ()}
_LAST = ("last", "last_in_data_collection")


class Change(msgspec.Struct, Generic[Row]):
    op: str | None = None
    before: Row | None = None
    after: Row | None = None
    source: dict[str, Any] | None = None


class Envelope(Change[Row]):
    payload: Change[Row] | msgspec.UnsetType | None = msgspec.UNSET
    schema: msgspec.Raw = msgspec.Raw(b"null")


class Image(msgspec.Struct, frozen=True, gc=False):
    message: int
    op: str
    side: str
    key: Key
    position: Position
    spelled: bytes
    """The position as a change's fingerprint has it."""
    scales: dict[str, int]
    """Of the columns that the message's schema calls decimals."""


@dataclass
class Changes:
    images: list[Image] = field(default_factory=list)
    rows: list[Any] = field(default_factory=list)
    tombstones: dict[int, Key] = field(default_factory=dict)
    """By message."""
    ignored: int = 0
    snapshot: Literal["running", "over"] | None = None
    hollow: set[int] = field(default_factory=set)
    """Old images with neither an amount nor a time, which the log may have left out."""

    def settle(self, of_images: Faults, of_messages: Faults) -> tuple[list[int], int]:
        """Rejects messages for their images' faults. Gives the images to drop, and the deletes ignored.

        An unreadable row is never counted. So its correction adds the new image and reverses nothing,
        and an update that spoils a row still reverses the old one.
        """
        lost = {self.images[index].message for index in self.hollow.intersection(of_images)}
        of_messages |= dict.fromkeys(lost, ("change", _PARTIAL_BEFORE))
        whole = {index for index, image in enumerate(self.images) if image.message in of_messages}
        ignored = 0
        for index in of_images.keys() - whole:
            image = self.images[index]
            if image.side == "after":
                of_messages[image.message] = of_images[index]
            else:
                ignored += image.op == "d"
        return [*whole, *of_images], ignored


class Debezium:
    def __init__(self, source: Source, shape: Shape, schemas: Schemas) -> None:
        self._source, self._shape = source, shape
        self._values = Documents(Envelope[shape.type] | None, schemas)  # type: ignore[name-defined]
        self._keys = Keys(schemas)

    def read(self, messages: Sequence[Message], faults: Faults) -> tuple[Changes, Table]:
        """The table's `message` and `faults` go by image."""
        changes = Changes()
        for index, envelope in enumerate(self._values.read_all(messages, faults)):
            try:
                if index not in faults:
                    self._add(changes, index, envelope, messages[index])
            except Unreadable as fault:
                faults[index] = fault.code, fault.reason
        table = self._shape.table(changes.rows, np.arange(len(changes.rows)), {})
        source = self._source
        dated = {*source.amount_paths, source.timestamp}
        for row, index in enumerate(table.message.tolist()):
            image = changes.images[index]
            if image.side == "before":
                if _left_out(table, row, dated.difference(image.key.columns)):
                    changes.hollow.add(index)
                if _left_out(table, row, dated.union(source.account_paths).difference(image.key.columns)):
                    faults[image.message] = "change", _PARTIAL_BEFORE
            for path in image.scales.keys() & source.amount_paths:
                value = table.columns[path][row]
                # With decimal.format=NUMERIC it is a number, which has come as its text.
                if isinstance(value, str) and "." not in value and "-" not in value:
                    table.columns[path][row] = {"scale": image.scales[path], "value": value}
        return changes, table

    def _add(self, changes: Changes, index: int, envelope: Envelope[Any] | None, message: Message) -> None:
        change = envelope if envelope is None or envelope.payload is msgspec.UNSET else envelope.payload
        if envelope is None or change is None:
            changes.ignored += 1
            with suppress(Unreadable):
                changes.tombstones[index] = self._keys.read(message)
            return
        if change.op == "t":
            raise Unreadable("change", "the table was truncated, and the rows that it held stay counted")
        if change.op not in _SIDES:
            raise Unreadable("change", "op is none of c, r, u and d: is this a Debezium change event?")
        origin = change.source or {}
        phase = origin.get("snapshot")
        if phase != "incremental":
            changes.snapshot = "running" if change.op == "r" and phase not in _LAST else "over"
        rows = {side: getattr(change, side) for side in _SIDES[change.op]}
        for side, row in rows.items():
            if row is None:
                raise Unreadable("change", _PARTIAL_BEFORE if side == "before" else "after is missing")
        if not rows:
            changes.ignored += 1
            return
        # An incremental snapshot reads rows as they are now, whatever position it names.
        place = NOWHERE if phase == "incremental" else position(origin)
        shared = self._keys.read(message), place, spelled(origin), _scales(bytes(envelope.schema))
        changes.images += [Image(index, change.op, side, *shared) for side in rows]
        changes.rows += rows.values()


def _left_out(table: Table, row: int, paths: set[str]) -> bool:
    values = [table.columns[path][row] for path in paths]
    plain = [value.get("value") if isinstance(value, dict) else value for value in values]
    return bool(paths) and all(_FILLER.fullmatch(str(value or "")) for value in plain)


class _Field(msgspec.Struct):
    field: str = ""
    name: str | None = None
    parameters: dict[str, Any] | None = None
    fields: list["_Field"] = []


@lru_cache(maxsize=16)
def _scales(schema: bytes) -> dict[str, int]:
    try:
        envelope = msgspec.json.decode(schema, type=_Field | None) or _Field()
        return {
            column.field: int(str((column.parameters or {})["scale"]))
            for image in envelope.fields
            if image.field in ("before", "after")
            for column in image.fields
            if column.name == "org.apache.kafka.connect.data.Decimal"
        }
    except (msgspec.DecodeError, ValueError, KeyError):
        raise Unreadable("schema", "the message's schema is not one of Kafka Connect's") from None
