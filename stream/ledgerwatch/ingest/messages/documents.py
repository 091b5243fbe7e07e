"""Bytes to documents, one message at a time, so that no message can reach into its neighbour."""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from ledgerwatch.ingest.decoded import Message
from ledgerwatch.ingest.messages.faults import Faults, Unreadable
from ledgerwatch.ingest.messages.registry import MAGIC, Schemas

MAX_MESSAGE_BYTES = 8 * 2**20
MAX_DEPTH = 200
_SURELY_SHALLOW = 2 * MAX_DEPTH
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_BAD_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Documents:
    def __init__(
        self,
        type: Any,
        schemas: Schemas,
        part: str = "value",
        fraction: Callable[[str], object] = str,
        lean: Any = None,
    ) -> None:
        """`fraction` gets the text of each number that has one, since a float would lose digits.

        The type `lean` is used in place of `type` until a message needs more.
        """
        # Not orjson, which would build every field and turn each amount into a float.
        self._decode = msgspec.json.Decoder(type, float_hook=fraction).decode
        self._decode_lean = msgspec.json.Decoder(lean or type, float_hook=fraction).decode
        self._schemas, self._part, self._header = schemas, part, f"__{part}_schema_id"
        self.lean = lean is not None

    def read_all(self, messages: Sequence[Message], faults: Faults) -> list[Any]:
        """One document for each value: None for a null, and for one that gets a fault."""
        values: list[Any] = [message.value for message in messages]
        plain = values
        if max(map(len, filter(None, values)), default=0) > _SURELY_SHALLOW:
            plain = [value if value and _surely_within_limits(value) else None for value in values]
        documents: list[Any] = []
        rest = map(self._decode_lean if self.lean else self._decode, unread := iter(plain))
        while len(documents) < len(values):
            try:
                documents.extend(rest)  # Keeps what came before a failure, and `rest` goes on after it.
            except (*_BAD_JSON, TypeError):
                index = len(documents)
                documents.append(None)
                try:
                    documents[index] = self.read(values[index], messages[index])
                except Unreadable as fault:
                    faults[index] = fault.code, fault.reason
                if self.lean and documents[index] is not None:
                    self.lean, rest = False, map(self._decode, unread)
        return documents

    def read(self, value: bytes | None, message: Message) -> Any:
        if value is None:
            return None
        if len(value) > MAX_MESSAGE_BYTES:
            raise Unreadable(
                "limit", f"the message has {len(value):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"
            )
        frame = dict(message.headers).get(self._header) or b""
        if frame or value.startswith(MAGIC):
            text = self._schemas.to_json(frame + value, self._part)
        else:
            text = value.removeprefix(BOM_UTF8)
        if not _surely_within_limits(text) and _depth(text) > MAX_DEPTH:
            raise Unreadable("limit", f"the message nests deeper than {MAX_DEPTH} levels")
        try:
            return self._decode(text)
        except msgspec.ValidationError as error:
            raise Unreadable("malformed", f"the message does not fit the source's paths: {error}") from None
        except _BAD_JSON as error:
            raise Unreadable("malformed", f"the message is not JSON in UTF-8: {error}") from None


def _surely_within_limits(value: bytes) -> bool:
    return len(value) <= _SURELY_SHALLOW or (
        len(value) <= MAX_MESSAGE_BYTES and value.count(b"{") + value.count(b"[") <= MAX_DEPTH
    )


def _depth(text: bytes) -> int:
    outside_strings = text.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2]
    brackets = np.frombuffer(b"".join(outside_strings).translate(None, _NOT_BRACKETS), np.uint8)
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(2 * opens.astype(np.int8) - 1, dtype=np.int32).max(initial=0))
