"""Bytes to documents, one message at a time, so that no message can reach into its neighbour."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from ledgerwatch.ingest.messages.faults import Faults, Unreadable
from ledgerwatch.ingest.messages.registry import MAGIC, Schemas

MAX_MESSAGE_BYTES = 8 * 2**20
MAX_DEPTH = 200
_SURELY_SHALLOW = 2 * MAX_DEPTH
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_BAD_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Documents:
    def __init__(self, type: Any, schemas: Schemas, fraction: Callable[[str], object] = str) -> None:
        """`fraction` gets the text of each number that has one, since a float would lose digits."""
        self._decode = msgspec.json.Decoder(type, float_hook=fraction).decode
        self._schemas = schemas

    def read_all(self, values: list[Any], faults: Faults) -> list[Any]:
        """One document for each value: None for a null, and for one that gets a fault."""
        plain = values
        if max(map(len, filter(None, values)), default=0) > _SURELY_SHALLOW:
            plain = [value if value and _surely_within_limits(value) else None for value in values]
        documents: list[Any] = []
        rest = map(self._decode, plain)
        while len(documents) < len(values):
            try:
                documents.extend(rest)  # Keeps what came before a failure, and `rest` goes on after it.
            except (*_BAD_JSON, TypeError):
                index = len(documents)
                documents.append(None)
                try:
                    documents[index] = self.read(values[index])
                except Unreadable as fault:
                    faults[index] = fault.code, fault.reason
        return documents

    def read(self, value: bytes | None) -> Any:
        if value is None:
            return None
        if len(value) > MAX_MESSAGE_BYTES:
            raise Unreadable(
                "limit", f"the message has {len(value):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"
            )
        text = self._schemas.to_json(value) if value.startswith(MAGIC) else value.removeprefix(BOM_UTF8)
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
