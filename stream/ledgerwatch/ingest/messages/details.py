"""A line's details, such as its counterparty. They describe a line, and so never get it rejected."""

from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine.lines import MAX_DETAIL_CHARACTERS
from ledgerwatch.ingest.messages.paths import Steps
from ledgerwatch.ingest.messages.table import Texts
from ledgerwatch.ingest.names import tidy

_JSON = msgspec.json.Decoder(float_hook=str)
_UNTIDY = r"[^ -~]|  |^ | $"


def parsed(raws: list[msgspec.Raw | None]) -> list[Any]:
    """What the message's parser only stepped over. A value that cannot be read is None."""
    texts = [raw or b"null" for raw in raws]
    with suppress(ValueError, msgspec.DecodeError):
        return list(_JSON.decode(b"[%b]" % b",".join(texts)))
    return list(map(_parsed_alone, texts))


def column(values: list[Any], way: Steps) -> Texts:
    """What lies at `way` within each value. An object or an array counts as blank."""
    for step in way:
        values = [_member(value, step) for value in values]
    try:
        texts = pa.array(values, pa.string())
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        texts = pa.array(map(_spelled, values), pa.string())
    return tidied(texts.fill_null(""))


def tidied(texts: Texts) -> Texts:
    texts = pc.utf8_slice_codeunits(texts, 0, MAX_DETAIL_CHARACTERS)
    if not pc.any(pc.match_substring_regex(texts, _UNTIDY)).as_py():
        return texts
    encoded = pc.replace_substring_regex(texts, r"[\x00-\x1f\x7f-\x9f]", " ").dictionary_encode()
    neat = [tidy(text)[:MAX_DETAIL_CHARACTERS] for text in encoded.dictionary.to_pylist()]
    return pa.array(neat, pa.string()).take(encoded.indices)


def _parsed_alone(text: msgspec.Raw | bytes) -> Any:
    with suppress(ValueError, msgspec.DecodeError):
        return _JSON.decode(bytes(text).decode(errors="replace"))
    return None


def _member(value: Any, step: str | int) -> Any:
    if isinstance(step, int):
        return value[step] if isinstance(value, list) and 0 <= step < len(value) else None
    return value.get(step) if isinstance(value, dict) else None


def _spelled(value: Any) -> str:
    if isinstance(value, int):
        return str(value).lower()
    return value if isinstance(value, str) else ""
