"""One run of `watch`. It works in memory and commits once, so a run that is killed has done nothing."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ledgerwatch.database import Database
from ledgerwatch.database.alerts import Event, events_after
from ledgerwatch.engine.aggregate.rhythm import OVERDUE_MS, rhythm_of
from ledgerwatch.engine.days import DAY_MS, to_date, to_day
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.watch import format_2
from ledgerwatch.watch.job import Job
from ledgerwatch.watch.ledger import Standing, known_by
from ledgerwatch.watch.memory import Memory, WatchState
from ledgerwatch.watch.notifying import Notifier, now_ms
from ledgerwatch.watch.stages import advance
from ledgerwatch_models.errors import InputError

_EARLY_EXPORT_MS = 4 * 3_600_000
"""An export that is written this shortly before a day ends is taken for that day's."""
_STALE_DAYS = 31
"""Exports that end longer ago than this are old books, and not a feed that has stopped."""


def run(job: Job, database: Database, narrator: Narrator, show: Callable[[list[Event]], None]) -> None:
    """`show` is given the events that are new."""
    settings, memory = job.settings, Memory(database, job.settings)
    own, checkpoint = memory.own, memory.checkpoint
    _require_in_order(job, own)
    notifier = Notifier(settings, checkpoint.state)
    format_2.upgrade(job, memory)
    if checkpoint.afresh:
        narrator.say(f"Parted the stored books by company. Each is judged from {to_date(own.live_from)} on.")

    _take_in(job, memory, narrator)
    standing = _known(job, memory, narrator)
    until = _last_day(job, memory, standing, narrator)
    difference = memory.ledger.count(standing, settings.rules, _batch_wait(job, memory, standing))
    narrator.say(difference.sentence())
    service = advance(job, memory, difference, until, narrator)
    notifier.hear(service.log[Topic.NOTIFICATIONS, 0].take(), until)
    memory.commit_run(service)
    checkpoint.store(service)

    notifier.send()
    memory.commit()
    show(_unshown(database, own))
    memory.commit()


def _take_in(job: Job, memory: Memory, narrator: Narrator) -> None:
    exports = memory.exports
    for path in job.forget:
        exports.forget(path)
    exports.read(job.exports(), narrator.say)
    if job.query:
        file, since = job.query.read(job.settings, memory.own.closed)
        if file:
            narrator.say(file.summary)
            export = exports.version_of(file, str(job.query.path.resolve()))
            export.family, export.live, export.since, export.written = "query", True, since, now_ms()
            exports.add(export)
    exports.settle()


def _known(job: Job, memory: Memory, narrator: Narrator) -> Standing:
    """The ledger as it stood on the morning of `as_of`, or as it stands."""
    exports = memory.exports
    standing = whole = exports.succession.standing
    if job.as_of:
        morning = to_day(job.as_of)
        batch_wait = _batch_wait(job, memory, {day: whole[day] for day in whole if day < morning})
        standing = known_by(whole, job.settings.days.end(morning - 1) + batch_wait, memory.blocks)
    faults = [*exports.faults.values(), *(f"Held {one.question}." for one in exports.succession.held)]
    if not standing:
        lacking = "no rows" if job.query else "no export that can be read"
        what = f"no rows from before {job.as_of}" if whole else lacking
        where = job.query.path if job.query else ", ".join(map(str, job.paths))
        raise InputError(" ".join([f"{what} in {where}.", *faults]))
    for fault in faults:
        narrator.say(fault)
    return standing


def _batch_wait(job: Job, memory: Memory, standing: Standing) -> int:
    """A first run learns it from the last month's rows."""
    if memory.own.live_from:
        return memory.own.rhythm.batch_wait
    recent = [memory.blocks.lines(block) for day in list(standing)[-31:] for block in standing[day]]
    return rhythm_of(recent, job.settings.days).batch_wait


def _require_in_order(job: Job, own: WatchState) -> None:
    if job.as_of and to_day(job.as_of) > job.settings.days.day(now_ms()) + 1:
        raise InputError(f"--as-of {job.as_of} is in the future, and a day that is judged stays judged")
    if job.as_of and to_day(job.as_of) <= own.closed:
        raise InputError(
            f"--as-of {job.as_of} is too early: days up to {to_date(own.closed)} have been judged. "
            "`ledgerwatch backtest --as-of` shows an earlier morning"
        )


def _last_day(job: Job, memory: Memory, standing: Standing, narrator: Narrator) -> int:
    """The last day to judge: yesterday, unless its export may still be on its way."""
    days, exports, now = job.settings.days, memory.exports, now_ms()
    last = (to_day(job.as_of) if job.as_of else days.day(now)) - 1
    if job.following and not job.as_of and not job.query:
        exported = days.day(_written(job.exports()) + _EARLY_EXPORT_MS) - 1
        last = min(last, max(exported, job.settings.rules.passed(now - OVERDUE_MS)))
    booked = days.day(max(block.last_booked for blocks in standing.values() for block in blocks))
    newest = min(booked, max(standing))
    faulty = max([_written(list(exports.faults)), *(one.export.written for one in exports.succession.held)])
    stale = last - newest > _STALE_DAYS and not job.as_of
    if newest < last and (stale or now - faulty < DAY_MS):
        narrator.say(f"The exports end on {to_date(newest)}, so later days wait.")
        last = newest
    return max(memory.own.closed, last)


def _written(paths: list[Path]) -> int:
    """The instant at which the newest was, or 0."""
    times = [0]
    for path in paths:
        with suppress(OSError):
            times.append(path.stat().st_mtime_ns // 10**6)
    return max(times)


def _unshown(database: Database, own: WatchState) -> list[Event]:
    events: list[Event] = []
    with database.reading() as connection:
        while news := events_after(connection, own.shown):
            events += [event for _, event in news]
            own.shown = news[-1][0]
    return events
