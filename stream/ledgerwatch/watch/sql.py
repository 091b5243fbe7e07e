"""`watch --sql`: lines from a query, in place of exports."""

import re
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from urllib.parse import quote, quote_plus

import msgspec
import pandas as pd
from sqlalchemy import URL, Date, Engine, NullPool, bindparam, create_engine, exc, make_url, text

from ledgerwatch.engine.days import EARLIEST_DAY, to_date
from ledgerwatch.ingest.files.history import NoRows, read_history
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.settings import Settings
from ledgerwatch_models.errors import InputError, ServiceError

_COMMENT_OR_TEXT = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*\"""", re.DOTALL)
_SINCE = re.compile(r"(?<![:\w]):since\b")


@dataclass(frozen=True)
class Query:
    address: str = field(repr=False)
    path: Path
    recent_days: int
    """How far before the last judged day `:since` lies."""

    def read(self, settings: Settings, closed: int) -> tuple[HistoryFile | None, int | None]:
        """Its rows, if there are any, and the day that `:since` stood for, if it has one."""
        statement = self._statement()
        since = max(EARLIEST_DAY, closed - self.recent_days) if _SINCE.search(_bare(statement)) else None
        frame = self._fetch(statement, None if since is None else to_date(since))
        try:
            file = read_history(frame, settings.files, settings.days)
        except NoRows:
            return None, since
        except InputError as error:
            raise InputError(f"{self.path}{str(error).removeprefix('history')}") from None
        rejected = [msgspec.structs.replace(row, file=str(self.path)) for row in file.rejected]
        return replace(file, name=str(self.path), rejected=rejected), since

    def _statement(self) -> str:
        try:
            statement = self.path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"--query {self.path}: {error}") from None
        if not re.fullmatch(r"(?is)[\s(]*(select|with)\b[^;]*;?\s*", _bare(statement)):
            raise InputError(f"--query {self.path}: it must be one SELECT statement")
        return statement

    def _fetch(self, statement: str, since: date | None) -> pd.DataFrame:
        # SQLAlchemy would take a colon in a comment or a text for a parameter.
        query = text(_COMMENT_OR_TEXT.sub(lambda found: found[0].replace(":", r"\:"), statement))
        if since:
            query = query.bindparams(bindparam("since", since, Date))
        url = _parsed(self.address)
        place = URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database)
        connection = None
        try:
            # Its transaction is rolled back, whatever the database.
            with _reading(url).connect() as connection:
                found = connection.execute(query)
                return pd.DataFrame(list(map(tuple, found)), columns=list(found.keys()), dtype=object)
        except (ImportError, exc.NoSuchModuleError) as error:
            raise InputError(f"--sql: install SQLAlchemy's driver for {url.drivername}. {error}") from None
        except exc.SQLAlchemyError as error:
            cause = _without_secrets(str(getattr(error, "orig", error)).strip().partition("\n")[0], url)
            kind = InputError if connection else ServiceError
            raise kind(f"cannot run {self.path} on {place}: {cause}") from None


def _bare(statement: str) -> str:
    return _COMMENT_OR_TEXT.sub(" ", statement)


def _parsed(address: str) -> URL:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise InputError("--sql is not a URL like postgresql://user:password@host/name") from None
    # The rest of the password would be taken for the host, and shown in messages.
    if url.password is not None and address.count("@") > 1 + (url.username or "").count("@"):
        raise InputError("--sql holds a stray @. In a password, write it as %40")
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10"} | dict(url.query))
    return url


def _reading(url: URL) -> Engine:
    """SQLite and PostgreSQL themselves then refuse to write."""
    if url.get_backend_name() == "sqlite":
        file = Path(url.database or "").expanduser().absolute().as_uri()
        url = url.set(database=file, query={"mode": "ro", "uri": "true"})
    options = {"postgresql_readonly": True} if url.get_backend_name() == "postgresql" else {}
    return create_engine(url, poolclass=NullPool, hide_parameters=True, execution_options=options)


def _without_secrets(cause: str, url: URL) -> str:
    named = [
        own for key, own in url.normalized_query.items() if re.search("(?i)pass|pwd|secret|token|odbc", key)
    ]
    for secret in filter(None, [url.password, *(value for own in named for value in own)]):
        for spelled in secret, quote(secret, safe=""), quote_plus(secret):
            cause = cause.replace(spelled, "***")
    return cause
