"""Asks a Schema Registry for a schema and those that it refers to."""

import ssl
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote
from uuid import UUID

import msgspec

from ledgerwatch.ingest.source import Registry
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    import httpx

_TIMEOUT_SECONDS = 5
_NOT_FOUND = (40401, 40402, 40403)
"""No such subject, version or schema."""


class RegistryUnavailable(ConnectionError):
    """No message is at fault, so the batch must be tried again."""


class NotRegistered(LookupError):
    pass


class Registered(NamedTuple):
    kind: str
    texts: dict[str, str]
    """By the names under which they are referred to. The schema itself is last."""


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Answer(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str = ""
    kind: str = "AVRO"
    subject: str | None = None
    references: list[_Reference] | None = None
    error_code: int = 0


class RegistryClient:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def schema(self, name: int | UUID, subject: str) -> Registered:
        """Each context numbers its schemas apart. The subject lets the registry tell which is meant."""
        context = f":.{self._registry.context.lstrip('.')}:" if self._registry.context else ""
        path = f"schemas/ids/{name}" if isinstance(name, int) else f"schemas/guids/{name}"
        query = {"subject": context + subject} if isinstance(name, int) else {}
        response = self._get(path, query)
        if query and response.is_client_error:  # Subjects need not be named after their topic.
            query = {"subject": context} if context else {}
            response = self._get(path, query)
        answer, form = self._answer(response, f"schema {name}"), {}
        if answer.kind == "PROTOBUF":
            form = {"format": "serialized"}
            answer = self._answer(self._get(path, query | form), f"schema {name}")
        if answer.references and query and not context:
            context = _context(answer.subject or self._subject(path, query))
        texts: dict[str, str] = {}
        self._add_references(answer, context or _context(answer.subject or ""), form, texts, set())
        return Registered(answer.kind, texts | {f"schema {name}": answer.schema})

    def _subject(self, path: str, query: dict[str, str]) -> str:
        """With its context, which older registries leave out of a schema's own answer."""
        response = self._get(f"{path}/subjects", query)
        if response.is_server_error:
            self._answer(response, path)
        try:
            return min(msgspec.json.decode(response.content, type=list[str]), key=len, default="")
        except (msgspec.DecodeError, UnicodeDecodeError):
            return ""

    def _add_references(
        self, answer: _Answer, context: str, form: dict[str, str], texts: dict[str, str], seen: set[str]
    ) -> None:
        for reference in answer.references or ():
            if reference.name not in seen:
                seen.add(reference.name)
                subject = reference.subject if _context(reference.subject) else context + reference.subject
                response = self._get(f"subjects/{quote(subject, safe='')}/versions/{reference.version}", form)
                found = self._answer(response, f"version {reference.version} of {subject}")
                self._add_references(found, _context(subject), form, texts, seen)
                texts[reference.name] = found.schema

    def _get(self, path: str, query: dict[str, str]) -> "httpx.Response":
        import httpx

        try:
            return self._client.get(path, params=query or None)
        except httpx.HTTPError as error:
            # A protocol error may quote a header, and so a token.
            cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise RegistryUnavailable(f"cannot reach {self._place}: {cause}") from None

    def _answer(self, response: "httpx.Response", wanted: str) -> _Answer:
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except (msgspec.DecodeError, UnicodeDecodeError):
            answer = _Answer()
        if response.is_success and answer.schema:
            return answer
        if answer.error_code in _NOT_FOUND:
            raise NotRegistered(f"the registry has no {wanted}")
        status = response.status_code
        wrong = "credentials" if status in (401, 403) else "address and health"
        raise RegistryUnavailable(f"{self._place} gave no schema (HTTP {status}); check its {wrong}")

    @property
    def _place(self) -> str:
        return f"the Schema Registry at {self._client.base_url}"

    @cached_property
    def _client(self) -> "httpx.Client":
        import httpx

        registry = self._registry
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


def _context(subject: str) -> str:
    """The `:.name:` with which a subject outside the default context starts."""
    return subject[: subject.find(":", 1) + 1] if subject.startswith(":.") else ""
