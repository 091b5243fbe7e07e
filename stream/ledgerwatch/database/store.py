"""An open database, as the service and the commands use it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, Engine

from ledgerwatch.database import connection as connecting
from ledgerwatch.database import line_index, marks, retention, trail, write
from ledgerwatch.database import plan as stored_plan
from ledgerwatch.database.connection import Lock
from ledgerwatch.database.migrations import migrate
from ledgerwatch.database.series import SeriesIds
from ledgerwatch.database.share import WHOLE, Share
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.stored import Decision, Settled, ToDatabase
from ledgerwatch.settings import DatabaseSettings, Settings
from ledgerwatch_models.errors import ServiceError


class PositionMoved(ServiceError):
    """The database is not where the writer left it: another has written, or a backup was restored."""


class Database:
    """Any method may raise DatabaseUnavailable, and works again when the outage is over."""

    def __init__(self, engine: Engine, settings: DatabaseSettings) -> None:
        self.engine, self._settings = engine, settings
        self._ids, self._parties = SeriesIds(), line_index.KnownParties()
        self._plan: tuple[Plan, int] | None = None

    @property
    def name(self) -> str:
        """Its path, or its address without credentials."""
        return connecting.describe(self.engine.url)

    def reading(self) -> AbstractContextManager[Connection]:
        return connecting.reading(self.engine)

    def writing(self, held: Lock = Lock.TRAIL) -> AbstractContextManager[Connection]:
        """One transaction. No other writer with that lock comes between what it reads and what it writes."""
        return connecting.writing(self.engine, held)

    def position(self, log: str) -> int | None:
        """The `end` of the last write from this log."""
        with self.reading() as connection:
            return marks.read(connection, marks.position_of(log))

    def write(
        self,
        records: Sequence[ToDatabase],
        log: str | None = None,
        start: int | None = None,
        end: int = 0,
        share: Share = WHOLE,
    ) -> None:
        """Applies all the records and moves the log's position from `start` to `end`, or does nothing.

        Raises PositionMoved if the position is not `start`. After any error, go on from `position`.
        Without a log it imports: totals and events may then be written again, but lines would double.
        """
        with self.writing(Lock.STORE) as connection:
            if log is not None:
                if (stored := marks.read(connection, marks.position_of(log))) != start:
                    raise PositionMoved(f"the database {self.name} holds {log} up to {stored}, not {start}")
                marks.write(connection, marks.position_of(log), end)
            write.apply(connection, self._ids, share, records, importing=log is None)
        if settled := [record.day for record in records if isinstance(record, Settled)]:
            self._index(share, max(settled))

    def _index(self, share: Share, closed: int) -> None:
        """A little at a time, so that other writers never wait long. A search is right without it."""
        more = True
        while more:
            with self.writing(Lock.STORE) as connection:
                more = line_index.index_some(connection, share, closed, self._parties)

    def write_plan(self, plan: Plan) -> None:
        if self._plan is None or self._plan[0] is not plan:
            self._plan = plan, stored_plan.digest(plan)
        with self.reading() as connection:
            if marks.read(connection, marks.PLAN_DIGEST) == self._plan[1]:
                return
        with self.writing(Lock.STORE) as connection:
            stored_plan.write(connection, plan)

    def decisions(self, after: int) -> list[Decision]:
        """In order. Their numbers have gaps, but none will ever come below one that has been returned."""
        with self.reading() as connection:
            return trail.decisions(connection, after)

    def prune(self, today: date | int) -> None:
        day = today if isinstance(today, int) else to_day(today)
        kept, more = (self._settings.keep_lines_days, self._settings.keep_totals_days), True
        while more:
            with self.writing(Lock.STORE) as connection:
                more = retention.prune_some(connection, day, *kept)

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_database(settings: Settings, create: bool = True) -> Database:
    """Migrates it if need be. Without `create`, raises NoDatabase where nothing has been stored."""
    url = settings.database.url
    address = url.get_secret_value() if url else connecting.default_path(settings.kafka.prefix)
    return open_url(address, create, settings.database)


def open_url(address: str | Path, create: bool = True, settings: DatabaseSettings | None = None) -> Database:
    """Like `open_database`, for a SQLAlchemy URL or the path of a SQLite file."""
    engine = connecting.connect(connecting.parse_url(address))
    try:
        migrate(engine, create)
    except BaseException:
        engine.dispose()
        raise
    return Database(engine, settings or DatabaseSettings())
