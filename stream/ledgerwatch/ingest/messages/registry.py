"""Schema Registry framing: a zero byte, a schema's id in four more, then JSON, Avro or Protobuf.

A record's header may hold the framing instead, and there a one byte may introduce a GUID.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any
from uuid import UUID

import msgspec

from ledgerwatch.ingest.messages import avro
from ledgerwatch.ingest.messages.faults import Unreadable
from ledgerwatch.ingest.messages.registry_client import NotRegistered, RegistryClient
from ledgerwatch.ingest.source import Source

MAGIC = b"\0"
ASK_AGAIN_SECONDS = 10
"""For a schema that the registry lacks, since it may be imported later."""
_MAX_SCHEMAS = 1024
_FRAME_BYTES = {b"\0": 5, b"\1": 17}
_JSON = msgspec.json.Encoder(decimal_format="number")


@dataclass(frozen=True)
class _Schema:
    title: str = ""
    read: Callable[[bytes], Any] | None = None
    """None for JSON."""
    problem: str = ""
    expires: float = inf


class Schemas:
    def __init__(self, source: Source) -> None:
        self._client = RegistryClient(source.registry) if source.registry else None
        self._topic = source.topic
        self._known: dict[tuple[bytes, str], _Schema] = {}

    def to_json(self, framed: bytes, part: str) -> bytes:
        """`part` is `key` or `value`."""
        length = _FRAME_BYTES.get(framed[:1])
        if length is None or len(framed) < length or (length == 5 and framed[1] >= 0x80):
            raise Unreadable("malformed", "the message's Schema Registry header holds no schema's id")
        frame, body = framed[:length], framed[length:]
        if self._client is None:
            if body.startswith(b"{"):
                return body
            raise Unreadable(
                "schema", "the message is framed for a Schema Registry; set the source's registry.url"
            )
        schema = self._known.get((frame, part))
        if schema is None or (schema.problem and schema.expires < time.monotonic()):
            if len(self._known) >= _MAX_SCHEMAS:
                self._forget_one()
            schema = self._known[frame, part] = _fetch(self._client, frame, f"{self._topic}-{part}")
        if schema.problem:
            raise Unreadable("schema", schema.problem)
        if schema.read is None:
            return body
        try:
            return _JSON.encode(schema.read(body))
        except Exception as error:  # The parsers raise whatever the bad bytes happen to cause.
            raise Unreadable("malformed", f"the message is not {schema.title}: {error!r:.200}") from None

    def _forget_one(self) -> None:
        """The oldest, but a schema that works only if all do."""
        del self._known[min(self._known, key=lambda known: self._known[known].expires)]


def _fetch(client: RegistryClient, frame: bytes, subject: str) -> _Schema:
    name = int.from_bytes(frame[1:]) if frame.startswith(MAGIC) else UUID(bytes=frame[1:])
    try:
        kind, texts = client.schema(name, subject)
    except NotRegistered as error:
        return _Schema(problem=str(error), expires=time.monotonic() + ASK_AGAIN_SECONDS)
    try:
        if kind == "AVRO":
            return _Schema(f"Avro of schema {name}", avro.reader(list(texts.values())))
        if kind == "PROTOBUF":
            from ledgerwatch.ingest.messages import protobuf

            return _Schema(f"Protobuf of schema {name}", protobuf.Reader(texts))
    except Exception as error:  # As for a bad message.
        return _Schema(problem=f"schema {name} cannot be used: {error!s:.200}")
    return _Schema(problem="" if kind == "JSON" else f"schema {name} is {kind:.20}, which is not read")
