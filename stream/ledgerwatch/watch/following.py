"""`watch --follow`: runs again whenever there is something to do."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from ledgerwatch.database import Database, DatabaseUnavailable
from ledgerwatch.watch.job import Job

_POLL_SECONDS = 1
_RENEW_SECONDS = 600
"""Alertmanager forgets its alerts when it restarts, and a day may have ended."""


def changes(job: Job, database: Database) -> Iterator[None]:
    """Yields at once, and then whenever the files or the decisions have changed and come to rest."""
    look = _looking(job, database)
    done, since = look(), time.monotonic()
    yield
    seen = done
    while True:
        time.sleep(_POLL_SECONDS)
        before, seen = seen, look()
        if seen == before and (seen != done or time.monotonic() - since > _RENEW_SECONDS):
            done, since = seen, time.monotonic()
            yield


def _looking(job: Job, database: Database) -> Callable[[], object]:
    forecast, decided = job.settings.forecast, 0

    def look() -> object:
        nonlocal decided
        with suppress(DatabaseUnavailable):
            decided = max([decided, *(decision.sequence for decision in database.decisions(decided))])
        paths = [*job.exports(), *forecast.files]
        return decided, {path: _stamp(path) for path in paths}

    return look


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
