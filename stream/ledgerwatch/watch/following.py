"""`watch --follow`: runs again whenever there is something to do."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ledgerwatch.database import Database, DatabaseUnavailable
from ledgerwatch.database.alerts import Event
from ledgerwatch.plan_loading import load_plan
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.report.terminal import print_news
from ledgerwatch.report.tie_out import print_tie_outs
from ledgerwatch.watch.exports import stamp_of
from ledgerwatch.watch.job import Job
from ledgerwatch.watch.run import run
from ledgerwatch_models.errors import InputError, ServiceError

_POLL_SECONDS = 1
_RENEW_SECONDS = 600
"""Alertmanager forgets its alerts when it restarts, and a day may have ended."""


def keep_following(job: Job, database: Database) -> None:
    """A run that fails is tried again at the next change. Only what is new is printed."""

    def show(news: list[Event]) -> None:
        if news:
            print_news(news, job.plan)

    narrator, said = Narrator(), list[str]()
    for _ in changes(job, database):
        try:
            job = replace(job, plan=load_plan(job.settings))
            run(job, database, narrator, show)
            job, said = replace(job, forget=()), print_tie_outs(database, unless=said)
        except (InputError, ServiceError) as error:
            narrator.say(f"Waiting: {error}")


def changes(job: Job, database: Database) -> Iterator[None]:
    """Yields at once, and then whenever the files or the decisions have changed and come to rest."""
    looks = _looks(job, database)
    done = before = next(looks)
    since = time.monotonic()
    yield
    for seen in looks:
        if seen == before and (seen != done or time.monotonic() - since > _RENEW_SECONDS):
            done, since = seen, time.monotonic()
            yield
        before = seen


def _looks(job: Job, database: Database) -> Iterator[object]:
    """The last decision and each file's stamp, at once and then after every pause."""
    decided = 0
    while True:
        with suppress(DatabaseUnavailable):
            decided = max([decided, *(decision.sequence for decision in database.decisions(decided))])
        yield decided, {path: _stamp(path) for path in (*job.exports(), *job.settings.forecast.files)}
        time.sleep(_POLL_SECONDS)


def _stamp(path: Path) -> str | None:
    with suppress(OSError):
        return stamp_of(path)
    return None
