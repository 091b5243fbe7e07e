"""Reaching SQLite or PostgreSQL, and transactions that behave alike on both."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from enum import IntEnum
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import platformdirs
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from ledgerwatch_models.errors import InputError, ServiceError

WAIT_SECONDS = 60
"""For another writer to finish."""
STALLED_SECONDS = 45
"""PostgreSQL then ends a silent writer's transaction, so that a frozen process does not keep its lock."""
_NETWORK = {"connect_timeout": "10", "keepalives_idle": "15", "tcp_user_timeout": "30000"}
_HOSTS = re.compile(r"(?P<before>\w[\w+]*://(?:[^@]*@)?+)(?P<hosts>[^@/?]*[,%][^@/?]*)(?P<after>[/?].*|)")
"""Several hosts or a socket's folder, as libpq takes them and SQLAlchemy does not."""
_EXAMPLE = "like postgresql://user:password@host/name or sqlite:////path/to/file.db"


class DatabaseUnavailable(ServiceError):
    """An outage. The transaction was applied whole or not at all, and may be tried again."""


class NoDatabase(InputError):
    """Nothing has been stored yet."""


class Lock(IntEnum):
    """Writers that hold the same lock take turns. In SQLite, all writers do."""

    SCHEMA = 1
    STORE = 2
    TRAIL = 3


def default_path(prefix: str) -> Path:
    # platformdirs heeds XDG_DATA_HOME only on some systems.
    chosen = os.environ.get("XDG_DATA_HOME", "").strip()
    folder = Path(chosen) / "ledgerwatch" if chosen else platformdirs.user_data_path("ledgerwatch", False)
    return folder / f"{prefix}.db"


def parse_url(address: str | Path) -> URL:
    if isinstance(address, Path):
        return URL.create("sqlite", database=str(address.absolute()))
    try:
        url = _with_hosts(address)
    except (exc.ArgumentError, ValueError):
        raise InputError(f"database.url is not a URL {_EXAMPLE}") from None
    if url.drivername in ("sqlite", "sqlite+pysqlite"):
        if url.database in (None, "", ":memory:") or url.query or url.host or url.username:
            raise InputError("database.url must name a file and no more, like sqlite:////path/to/file.db")
        return parse_url(Path(url.database or "").expanduser())
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError(f"database.url must be for PostgreSQL or SQLite, {_EXAMPLE}")
    # The rest of the password would be taken for the host, and shown in messages.
    if "@" in f"{url.host}{url.database}" or (url.password is not None and "@" in address.partition("?")[2]):
        raise InputError("database.url holds a stray @. In a password, write it as %40")
    _require_known_options(url)
    return url.set(drivername="postgresql+psycopg", query=_NETWORK | dict(url.query))


def _with_hosts(address: str) -> URL:
    if not (parts := _HOSTS.fullmatch(address)):
        return make_url(address)
    servers = [make_url(f"postgresql://{one}") for one in parts["hosts"].split(",")]
    options = {
        "host": ",".join(unquote(one.host or "") for one in servers),
        "port": ",".join(str(one.port or 5432) for one in servers),
    }
    if len(servers) > 1:
        options["target_session_attrs"] = "read-write"  # Or libpq would settle for a standby.
    url = make_url(parts["before"] + parts["after"])
    return url.set(query=options | dict(url.query))


def _require_known_options(url: URL) -> None:
    """One that is unknown is not quoted, since it may be the rest of a password."""
    from psycopg.pq import Conninfo

    known = sorted(option.keyword.decode() for option in Conninfo.get_defaults())
    if unknown := url.query.keys() - known:
        near = get_close_matches(min(unknown), known, 1)
        cause = f"Did you mean {near[0]}?" if near else "Check what follows the ?"
        raise InputError(f"database.url has an option that PostgreSQL does not know. {cause}")
    if not re.fullmatch(r"-?\d+(\.\d*)?", str(url.query.get("connect_timeout", 0))):
        raise InputError("database.url: connect_timeout must be a number of seconds")


def describe(url: URL) -> str:
    """For messages, so without credentials."""
    if url.drivername == "sqlite":
        return str(url.database)
    if hosts := url.normalized_query.get("host"):
        return f"{url.database or ''} at {','.join(hosts)}".lstrip()
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()


def connect(url: URL) -> Engine:
    if url.drivername == "sqlite":
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": WAIT_SECONDS})
        event.listen(engine, "connect", _prepare_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        return engine
    # A pooler gives each transaction any of its connections, where a prepared statement would be missing.
    options = {"prepare_threshold": None, "client_encoding": "utf8"}
    try:
        return create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=options)
    except exc.ArgumentError:
        raise InputError("database.url must give a number as the port of each host") from None


def _prepare_sqlite(driver: sqlite3.Connection, _: Any) -> None:
    # Left to itself, the driver begins no transaction for a read or a change of schema.
    driver.isolation_level = None
    driver.execute("PRAGMA cache_size = -32000")
    driver.execute("PRAGMA journal_size_limit = 64000000")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads before it writes cannot wait for the lock later.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    """Every query sees the database as it stood at the first."""
    with _outages(engine.url), engine.connect() as connection:
        if not is_sqlite(connection):
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


@contextmanager
def writing(engine: Engine, held: Lock) -> Iterator[Connection]:
    """Commits if the block ends without an error."""
    with _outages(engine.url), engine.connect() as connection:
        if not is_sqlite(connection):
            # Whatever the server's default, a writer must see what was committed while it waited.
            connection.execution_options(isolation_level="READ COMMITTED")
        with connection.execution_options(writes=True).begin():
            lock(connection, held)
            yield connection


def lock(connection: Connection, held: Lock) -> None:
    """Until the transaction ends."""
    if not is_sqlite(connection):
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{STALLED_SECONDS}s';"
            f"SELECT pg_advisory_xact_lock(hashtext('ledgerwatch.' || current_schema()), {held.value})"
        )


@contextmanager
def _outages(url: URL) -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError:
        raise DatabaseUnavailable(f"the database {describe(url)} has too many requests at once") from None
    except exc.DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        # PostgreSQL's codes for a standby that takes no writes, and for a missing privilege.
        refused = getattr(error.orig, "sqlstate", None) in ("25006", "42501")
        damaged = type(error.orig) is sqlite3.DatabaseError
        away = isinstance(error, exc.OperationalError | exc.InterfaceError) or error.connection_invalidated
        if away or refused or damaged:
            raise DatabaseUnavailable(f"cannot use the database {describe(url)}: {cause}") from None
        raise
