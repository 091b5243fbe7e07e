"""Schema Registry framing: a zero byte, a schema's id in four more, then JSON or Avro."""

import io
import json
import ssl
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import fastavro
import msgspec

from ledgerwatch.ingest.messages.faults import Unreadable
from ledgerwatch.ingest.source import Registry
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    import httpx

MAGIC = b"\0"
MAX_SCHEMA_DEPTH = 50
_HEADER_BYTES = 5
_TIMEOUT_SECONDS = 5
_SCHEMA_NOT_FOUND = 40403
_JSON = msgspec.json.Encoder(decimal_format="number")


class RegistryUnavailable(ConnectionError):
    """No message is at fault, so the batch must be tried again."""


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Answer(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str = ""
    kind: str = "AVRO"
    references: list[_Reference] = []
    error_code: int = 0


@dataclass(frozen=True)
class _Schema:
    avro: Any = None
    problem: str = ""


class Schemas:
    def __init__(self, registry: Registry | None) -> None:
        self._registry = registry
        self._schema = lru_cache(maxsize=1024)(self._fetch)

    def to_json(self, framed: bytes) -> bytes:
        """Avro's decimals become numbers, its dates and times ISO text, and its bytes base64."""
        body = framed[_HEADER_BYTES:]
        if len(framed) < _HEADER_BYTES:
            raise Unreadable("malformed", "the message ends inside its Schema Registry header")
        if self._registry is None:
            if body.startswith(b"{"):
                return body
            raise Unreadable(
                "schema", "the message is framed for a Schema Registry; set the source's registry.url"
            )
        number = int.from_bytes(framed[1:_HEADER_BYTES])
        schema = self._schema(number)
        if schema.problem:
            raise Unreadable("schema", f"schema {number} {schema.problem}")
        if schema.avro is None:
            return body
        stream = io.BytesIO(body)
        try:
            text = _JSON.encode(fastavro.schemaless_reader(stream, schema.avro, None))
        except Exception as error:  # fastavro raises whatever the bad bytes happen to cause.
            raise Unreadable(
                "malformed", f"the message is not Avro of schema {number}: {error!r:.200}"
            ) from None
        if stream.tell() != len(body):
            raise Unreadable("malformed", f"the message has bytes left over after Avro of schema {number}")
        return text

    def _fetch(self, number: int) -> _Schema:
        answer = self._ask(f"schemas/ids/{number}")
        if answer.error_code:
            # Raised, and so not cached: the schema may be imported later.
            raise Unreadable("schema", f"the registry has no schema {number}")
        if answer.kind == "JSON":
            return _Schema()
        if answer.kind != "AVRO":
            return _Schema(problem=f"is {answer.kind}; only JSON and Avro are read")
        texts = self._with_references(answer, set())
        try:
            named: dict[str, Any] = {}
            parsed = [fastavro.parse_schema(json.loads(text), named) for text in texts]
            _extent(parsed[-1], named, {})
        except Exception as error:  # As above, for a bad schema.
            return _Schema(problem=f"cannot be used: {error!s:.200}")
        return _Schema(parsed[-1])

    def _with_references(self, answer: _Answer, seen: set[str]) -> list[str]:
        """The schema's text, after those that it refers to."""
        texts = []
        for reference in answer.references:
            path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
            if path not in seen:
                seen.add(path)
                texts += self._with_references(self._ask(path), seen)
        return [*texts, answer.schema]

    def _ask(self, path: str) -> _Answer:
        import httpx

        place = f"the Schema Registry at {self._client.base_url}"
        try:
            response = self._client.get(path)
        except httpx.HTTPError as error:
            # A protocol error may quote a header, and so a token.
            cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise RegistryUnavailable(f"cannot reach {place}: {cause}") from None
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except (msgspec.DecodeError, UnicodeDecodeError):
            answer = _Answer()
        if (response.is_success and answer.schema) or answer.error_code == _SCHEMA_NOT_FOUND:
            return answer
        wrong = "credentials" if response.status_code in (401, 403) else "address and health"
        raise RegistryUnavailable(f"{place} gave no schema (HTTP {response.status_code}); check its {wrong}")

    @cached_property
    def _client(self) -> "httpx.Client":
        import httpx

        registry = self._registry
        assert registry is not None
        try:
            tls = ssl.create_default_context(cafile=registry.ca_file)
            if registry.cert_file:
                tls.load_cert_chain(
                    registry.cert_file, registry.key_file, registry.key_password.get_secret_value
                )
        except OSError as error:
            raise InputError(f"cannot load the registry's ca_file, cert_file or key_file: {error}") from None
        bearer = (
            {b"Authorization": f"Bearer {registry.token.get_secret_value().strip()}".encode()}
            if registry.token
            else {}
        )
        return httpx.Client(
            base_url=registry.url,
            auth=(registry.username, registry.password.get_secret_value()) if registry.username else None,
            headers=bearer,
            verify=tls,
            timeout=_TIMEOUT_SECONDS,
        )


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
