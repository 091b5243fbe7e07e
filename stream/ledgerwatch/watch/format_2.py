"""Turns what `watch` stored in format 2 into today's."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from ledgerwatch.database import lines, marks
from ledgerwatch.engine.aggregate.lateness import lateness
from ledgerwatch.engine.lines import Lines, entity_of
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.stored import Counted, HistoryBegins
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.pipeline.tasks import packed_lines
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.upgrade.entities import DIMENSION
from ledgerwatch.watch import parting
from ledgerwatch.watch.exports import written_at
from ledgerwatch.watch.job import Job
from ledgerwatch.watch.ledger import Ledger, Standing
from ledgerwatch.watch.memory import Memory, WatchState


class _Export(msgspec.Struct):
    path: str
    stamp: str
    days: dict[int, int]
    order: int = 0
    dropped: list[int] = []
    """The days that earlier versions held, and that its window has moved past."""


class _Watch(msgspec.Struct):
    closed: int = 0
    counted: dict[int, int] = {}


def upgrade(job: Job, memory: Memory) -> None:
    own, checkpoint, ledger = memory.own, memory.checkpoint, memory.ledger
    if not len(checkpoint.state.table("lines", Lines)):
        return
    rules = job.settings.rules
    if _take_exports(job, memory):
        own.live_from = own.closed + 1
        checkpoint.start_afresh()
        checkpoint.first += parting.messages(
            memory.database, ledger.past().names, own.decided, own.closed, rules
        )
    else:
        checkpoint.first += (((Topic.SUMMARIES, 0), value) for value in _history(ledger, own, rules))


def _history(ledger: Ledger, own: WatchState, rules: Rules) -> Iterator[bytes]:
    """The checks kept only some of the lines, and are now given them all."""
    yield pack(HistoryBegins(own.closed + 1))
    for chunk in ledger.chunks():
        if len(past := chunk.take(chunk.rows["day"] <= own.closed)):
            yield from packed_lines(Counted(past, lateness(past.rows, rules, 0, own.rhythm.batch_wait)))


def _take_exports(job: Job, memory: Memory) -> bool:
    """They are weighed by today's rules, so the run that follows corrects what was miscounted.

    True if they prove to have entities, so that the stored books have to be parted.
    """
    checkpoint, exports = memory.checkpoint, memory.exports
    stored, table = checkpoint.state.table("lines", Lines), checkpoint.state.table("export", _Export)
    paths = [Path(table[key].path) for key in table]
    read = cache(lambda: parting.rereading([*paths, *job.exports()], job.settings))
    parted = False

    def reread(old: Lines) -> Lines:
        nonlocal parted
        new = read()(old) if DIMENSION in old.details else old
        parted = parted or any(map(entity_of, new.names))
        return new

    for old in sorted((table[key] for key in table), key=lambda one: one.order):
        size, time, reading = old.stamp.split(" ", 2)
        versions = [([digest], "merge") for digest in old.dropped] + [(list(old.days.values()), "")]
        for digests, answer in versions:
            export = exports.version_of(
                HistoryFile(old.path, [reread(stored[one,]) for one in digests], [], []), old.path
            )
            export.stamp, export.reading, export.written = f"{size} {time}", reading, written_at(old.stamp)
            export.answer = answer
            exports.versions.append(export)
    exports.settle()
    while held := [one.export for one in exports.succession.held if not one.export.answer]:
        # What was counted goes on counting.
        exports.versions = [
            msgspec.structs.replace(one, answer="merge") if one is held[0] else one
            for one in exports.versions
        ]
        exports.settle()

    counted: Standing = {}
    with memory.database.reading() as connection:
        kept_from = marks.read(connection, marks.LINES_FROM) or 0
        watch = checkpoint.state.table("watch", _Watch)[()]
        for day, digest in watch.counted.items():
            if parted and day > watch.closed:
                continue  # It is no history, so the new stages are given it as a live line.
            # That format noted rows as counted that it had left out for being late, so the database decides.
            whole = day >= kept_from and checkpoint.is_stored
            own = lines.of_days(connection, day, day) if whole else stored[digest,]
            if len(own):
                counted[day] = [memory.blocks.put([reread(own)])[day]]
    memory.ledger.count(counted, job.settings.rules, batch_wait=0)
    stored.replace({})
    table.replace({})
    return parted
