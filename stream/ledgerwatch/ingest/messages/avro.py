"""Avro to plain values. Decimals become numbers, dates and times ISO text, and bytes base64."""

import codecs
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import fastavro
import orjson
from fastavro.read import LOGICAL_READERS

MAX_SCHEMA_DEPTH = 50
_LENIENT = "ledgerwatch_lenient"


def reader(texts: list[str]) -> Callable[[bytes], Any]:
    """For the last schema, which may refer to those before it. Bad input raises almost anything."""
    named: dict[str, Any] = {}
    *references, main = (_for_reading(orjson.loads(text)) for text in texts)
    for reference in references:
        fastavro.parse_schema(reference, named)
    # A record of one field is encoded as that field is, and fastavro keeps references only for a record.
    wrapper = {"type": "record", "name": "LedgerwatchMessage", "fields": [{"name": "value", "type": main}]}
    schema: Any = fastavro.parse_schema(wrapper, named)
    _extent(schema["fields"][0]["type"], named, {})

    def read(body: bytes) -> Any:
        stream = io.BytesIO(body)
        message: Any = fastavro.schemaless_reader(stream, schema, None, handle_unicode_errors=_LENIENT)
        if stream.tell() != len(body):
            raise ValueError("bytes are left over")
        return message["value"]

    return read


def _for_reading(schema: Any) -> Any:
    """Without defaults, which only a writer needs, and which registries accept even if they do not fit."""
    if isinstance(schema, list):
        return list(map(_for_reading, schema))
    if not isinstance(schema, dict):
        return schema
    members = ("type", "fields", "items", "values")
    plain = {key: _for_reading(value) if key in members else value for key, value in schema.items()}
    plain.pop("default", None)
    if "logicalType" in plain:
        plain["logicalType"] = f"{plain['logicalType']}-{_LENIENT}"
    return plain


def _leniently(convert: Callable[..., Any], value: Any, *schemas: Any) -> Any:
    try:
        return convert(value, *schemas)
    except (ValueError, ArithmeticError, LookupError, TypeError):
        return f"{value!r:.60} (invalid)"


# A value that cannot be converted becomes text that is no amount, time or account. So it gets its message
# rejected only where the source maps it.
LOGICAL_READERS.update(
    {f"{name}-{_LENIENT}": partial(_leniently, convert) for name, convert in LOGICAL_READERS.items()}
)
codecs.register_error(_LENIENT, lambda error: ("\x1a", error.end))


def _extent(
    schema: Any, named: dict[str, Any], known: dict[str, tuple[int, bool] | None]
) -> tuple[int, bool]:
    """How deep a value can nest, and whether it takes up any bytes.

    Refuses schemas under which a short message could exhaust the stack or the memory.
    """
    if isinstance(schema, str):
        if schema not in named:
            return 0, schema != "null"
        if schema not in known:
            known[schema] = None
            known[schema] = _extent(named[schema], named, known)
        if (extent := known[schema]) is None:
            raise ValueError(f"{schema} contains itself, so its nesting has no limit")
        return extent
    kind = "union" if isinstance(schema, list) else schema["type"]
    if kind in ("record", "error"):
        members = [field["type"] for field in schema["fields"]]
    elif kind in ("array", "map"):
        members = [schema["items" if kind == "array" else "values"]]
    elif kind == "union":
        members = schema
    else:
        return 0, kind != "null" and schema.get("size") != 0
    extents = [_extent(member, named, known) for member in members]
    depth = max((depth for depth, _ in extents), default=0) + (kind != "union")
    sized = any(sized for _, sized in extents)
    if depth > MAX_SCHEMA_DEPTH:
        raise ValueError(f"it nests deeper than {MAX_SCHEMA_DEPTH} levels")
    if kind == "array" and not sized:
        raise ValueError("it has an array of empty items")
    return depth, sized or kind not in ("record", "error")
