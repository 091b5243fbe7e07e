"""Tokens, browser sessions and the links that `serve` prints. Only a digest of each secret is stored."""

import getpass
import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, delete, insert, select

from ledgerwatch.database.schema import credentials
from ledgerwatch.wording import utc_text

Role = Literal["reviewer", "viewer"]
Kind = Literal["token", "session", "link"]


class Revoked(Exception):
    """The token or link ended before its session could be opened."""


@dataclass(frozen=True)
class Credential:
    digest: str
    kind: Kind
    name: str
    role: Role
    created: str
    expires: str
    token: str | None
    """The digest of the token or link that a session was opened with."""

    @property
    def id(self) -> str:
        return self.digest[:8]


def issue(
    connection: Connection,
    kind: Kind,
    name: str,
    role: Role,
    life: timedelta,
    opener: Credential | None = None,
) -> str:
    """Returns the secret."""
    secret = f"lw_{secrets.token_urlsafe(32)}"
    keep(connection, secret, kind, name, role, life, opener)
    return secret


def keep(
    connection: Connection,
    secret: str,
    kind: Kind,
    name: str,
    role: Role,
    life: timedelta,
    opener: Credential | None = None,
) -> None:
    """A session ends when its `opener` is revoked, and lasts no longer than a token that opened it."""
    now, expires = _instant(), _instant(life)
    connection.execute(delete(credentials).where(credentials.c.expires <= now))
    row = {"digest": _digest(secret), "kind": kind, "name": name, "role": role, "created": now}
    if opener:
        # It was found in an earlier transaction, and a revocation since then could not end this session.
        if not connection.scalar(select(credentials.c.digest).where(credentials.c.digest == opener.digest)):
            raise Revoked
        row["token"] = opener.digest
        if opener.kind == "token":
            expires = min(expires, opener.expires)
    connection.execute(insert(credentials).values(expires=expires, **row))


def find(connection: Connection, kind: Kind, secret: str) -> Credential | None:
    columns = credentials.c
    valid = columns.digest == _digest(secret), columns.kind == kind, columns.expires > _instant()
    row = connection.execute(select(credentials).where(*valid)).first()
    return Credential(**row._asdict()) if row else None


def current(connection: Connection) -> list[Credential]:
    query = select(credentials).where(credentials.c.expires > _instant()).order_by(credentials.c.created)
    return [Credential(**row._asdict()) for row in connection.execute(query)]


def revoke(connection: Connection, credential: Credential) -> None:
    """With the sessions that it opened."""
    own = (credentials.c.digest == credential.digest) | (credentials.c.token == credential.digest)
    connection.execute(delete(credentials).where(own))


def login_name() -> str:
    """Of whoever runs this process. A container's user may have none."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "local user"


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _instant(ahead: timedelta = timedelta(0)) -> str:
    return utc_text(datetime.now(UTC) + ahead)
