"""Turns the exports that `watch` stored in format 2 into today's."""

import msgspec

from ledgerwatch.database import Database, lines, marks
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.rules import Rules
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.overlap.blocks import Blocks
from ledgerwatch.watch.checkpoint import Checkpoint
from ledgerwatch.watch.exports import Exports, written_at
from ledgerwatch.watch.ledger import Ledger, Standing


class _Export(msgspec.Struct):
    path: str
    stamp: str
    days: dict[int, int]
    order: int = 0
    dropped: list[int] = []
    """The days that earlier versions held, and that its window has moved past."""


class _Watch(msgspec.Struct):
    counted: dict[int, int] = {}


def upgrade(
    checkpoint: Checkpoint, database: Database, exports: Exports, ledger: Ledger, blocks: Blocks, rules: Rules
) -> None:
    """They are weighed by today's rules, so the run that follows corrects what was miscounted."""
    stored, table = checkpoint.state.table("lines", Lines), checkpoint.state.table("export", _Export)
    if not len(stored):
        return
    for old in sorted((table[key] for key in table), key=lambda one: one.order):
        size, time, reading = old.stamp.split(" ", 2)
        versions = [([digest], "merge") for digest in old.dropped] + [(list(old.days.values()), "")]
        for digests, answer in versions:
            export = exports.version_of(
                HistoryFile(old.path, [stored[one,] for one in digests], [], []), old.path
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
    with database.reading() as connection:
        kept_from = marks.read(connection, marks.LINES_FROM) or 0
        for day, digest in checkpoint.state.table("watch", _Watch)[()].counted.items():
            # That format noted rows as counted that it had left out for being late, so the database decides.
            whole = day >= kept_from and checkpoint.is_stored
            own = lines.of_days(connection, day, day) if whole else stored[digest,]
            if len(own):
                counted[day] = [blocks.put([own])[day]]
    ledger.count(counted, rules, batch_wait=0)
    stored.replace({})
    table.replace({})
