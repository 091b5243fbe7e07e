"""Tokens for OAUTHBEARER logins. All the clients of a process share one, and renew it before it expires."""

import asyncio
import logging
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

import aiokafka.abc
import httpx
import kafka.net.sasl.oauth
import msgspec
from pydantic import SecretStr

from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import InputError

log = logging.getLogger(__name__)
_RETRY_SECONDS = 2


class NoToken(ConnectionError):
    """The clients take it for a failed connection, and try again."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 120
    """In seconds. An issuer need not say."""


class _Refusal(msgspec.Struct):
    error: str


@dataclass(frozen=True)
class _ClientCredentials:
    url: str
    client_id: str
    secret: SecretStr
    scope: str | None
    audience: str | None
    ca_file: Path | None

    def __call__(self) -> _Grant:
        form = {"grant_type": "client_credentials", "scope": self.scope, "audience": self.audience}
        trusted = ssl.create_default_context()
        try:
            if self.ca_file:
                trusted.load_verify_locations(self.ca_file)
            answer = httpx.post(
                self.url,
                data={name: value for name, value in form.items() if value},
                # RFC 6749, 2.3.1: the issuer decodes both as it would a form.
                auth=(quote(self.client_id, safe=""), quote(self.secret.get_secret_value(), safe="")),
                verify=trusted,
                timeout=8,
            )
            if answer.is_success:
                return msgspec.json.decode(answer.content, type=_Grant, strict=False)
            code = msgspec.json.decode(answer.content, type=_Refusal).error[:60]
            cause = f"it said {code!r}. Check `client_id`, `client_secret`, `scope` and `audience`"
        except msgspec.DecodeError:
            cause = f"it answered {answer.status_code}, and not as an issuer does. Check `token_url`"
        except (httpx.HTTPError, OSError) as error:
            cause = f"{str(error) or 'no answer'}. Check `token_url`"
        raise NoToken(f"No token from {self.url}: {cause} under [kafka.oauth].")


@dataclass(frozen=True)
class _AwsSigner:
    region: str

    def __call__(self) -> _Grant:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token

        try:
            token, expiry_ms = generate_auth_token(self.region)
        except Exception as error:  # With no credentials at all, the signer raises AttributeError.
            cause = "none were found" if isinstance(error, AttributeError) else error
            raise NoToken(
                f"Cannot sign in with AWS credentials: {cause}. "
                "Give the process a role, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None
        return _Grant(token, expiry_ms / 1000 - time.time())


class Tokens(kafka.net.sasl.oauth.AbstractTokenProvider):  # type: ignore[misc]
    """As kafka-python wants them. Faust asks from another thread, hence the lock."""

    def __init__(self, issue: Callable[[], _Grant], extensions: dict[str, str]) -> None:
        self._issue, self._extensions, self._lock = issue, extensions, threading.Lock()
        self._token, self._fault = "", "The issuer's tokens have expired when they arrive."
        self._renew_at = self._expires_at = 0.0

    def token(self) -> str:
        """While the issuer is away, the last token serves for as long as it is valid."""
        with self._lock:
            if time.time() >= self._renew_at:
                self._renew()
            if time.time() >= self._expires_at:
                raise NoToken(self._fault)
            return self._token

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def _renew(self) -> None:
        asked = time.time()
        try:
            grant = self._issue()
        except NoToken as error:
            log.warning("%s", error)
            self._fault, self._renew_at = str(error), time.time() + _RETRY_SECONDS
        else:
            self._token = grant.access_token
            self._renew_at, self._expires_at = asked + grant.expires_in / 2, asked + grant.expires_in


class AsyncTokens(aiokafka.abc.AbstractTokenProvider):  # type: ignore[misc]
    """As aiokafka and Faust want them."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def token(self) -> str:
        return await asyncio.to_thread(self._tokens.token)

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions()


def tokens_for(settings: KafkaSettings) -> Tokens | None:
    if settings.aws_region:
        if not find_spec("aws_msk_iam_sasl_signer"):
            raise InputError("kafka.aws_region needs AWS's signer. In a clone: pip install '.[aws]'")
        return _shared(_AwsSigner(settings.aws_region), ())
    if oauth := settings.oauth:
        client = oauth.token_url, oauth.client_id, oauth.client_secret
        issue = _ClientCredentials(*client, oauth.scope, oauth.audience, settings.ca_file)
        return _shared(issue, tuple(oauth.extensions.items()))
    return None


@cache
def _shared(issue: Callable[[], _Grant], extensions: tuple[tuple[str, str], ...]) -> Tokens:
    return Tokens(issue, dict(extensions))
