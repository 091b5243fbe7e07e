"""A message's key, which is the same for a row whichever converter wrote it."""

from typing import Any

import msgspec

from ledgerwatch.ingest.decoded import Message
from ledgerwatch.ingest.messages.documents import Documents
from ledgerwatch.ingest.messages.faults import Unreadable
from ledgerwatch.ingest.messages.registry import Schemas

_CANONICAL = msgspec.json.Encoder(order="sorted")
_NUMBER_BYTES = (2, 4, 8)
"""Of what Kafka Connect's ShortConverter, IntegerConverter and LongConverter write."""


class Key(msgspec.Struct, frozen=True, gc=False):
    text: bytes
    """Empty if the message has none."""
    value: Any

    @property
    def columns(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}


class Keys:
    def __init__(self, schemas: Schemas) -> None:
        self._documents = Documents(Any, schemas, "key")

    def read(self, message: Message) -> Key:
        raw = message.key or b""
        try:
            value = self._documents.read(raw or None, message)
        except Unreadable as fault:
            # A small number starts with a zero byte, just as a Schema Registry's framing does.
            if len(raw) in _NUMBER_BYTES and not raw.decode(errors="replace").isprintable():
                return Key(raw, int.from_bytes(raw, signed=True))
            if fault.code != "malformed":
                raise
            return Key(raw, raw.decode(errors="replace"))  # StringConverter.
        if isinstance(value, dict) and value.keys() == {"schema", "payload"}:
            value = value["payload"]
        return Key(b"" if value is None else _CANONICAL.encode(value), value)
