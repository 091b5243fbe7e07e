"""Brings a database's schema up to this release's, when it is opened."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, inspect

from ledgerwatch.database.connection import Lock, NoDatabase, describe, reading, writing
from ledgerwatch_models.errors import ServiceError

LATEST = "0006"
"""Named here so that opening a current database need not load Alembic."""
VERSION_TABLE = "ledgerwatch_version"


def migrate(engine: Engine, create: bool) -> None:
    """In one transaction. Of several processes that start together, one migrates and the others wait."""
    path = Path(describe(engine.url)) if engine.name == "sqlite" else None
    version = None
    if path is None or path.exists():
        with reading(engine) as connection:
            version = _version(connection)
    if version == LATEST:
        return
    if version is None and not create:
        raise NoDatabase(
            f"nothing is stored in {describe(engine.url)} yet. Run `ledgerwatch watch` or "
            "`ledgerwatch worker` first, or give this command the settings that they use"
        )
    if path and version is None:
        _create_file(path)
    with writing(engine, Lock.SCHEMA) as connection:
        _upgrade(connection)


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def _create_file(path: Path) -> None:
    turn = Path(f"{path}.creating")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite does not wait for its own lock when it changes the journal mode.
        with FileLock(turn, mode=0o600):
            path.touch(mode=0o600)
            with closing(sqlite3.connect(path)) as driver:
                driver.execute("PRAGMA page_size = 16384")
                driver.execute("PRAGMA journal_mode = WAL")
        with suppress(OSError):
            turn.unlink()
    except (OSError, sqlite3.Error) as error:
        raise ServiceError(f"cannot create the database {path}: {error}. Set database.url") from None


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (version := _version(connection)) and version not in known:
        raise ServiceError(
            f"the database {describe(connection.engine.url)} has schema {version}, "
            f"but this release knows only up to {LATEST}: upgrade Ledgerwatch"
        )
    command.upgrade(config, "head")
