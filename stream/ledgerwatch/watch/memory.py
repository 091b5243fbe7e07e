"""All that a run of `watch` knows of the runs before it."""

from itertools import chain

import msgspec

from ledgerwatch.database import Database
from ledgerwatch.engine.aggregate.rhythm import Rhythm
from ledgerwatch.pipeline.local import LocalService
from ledgerwatch.settings import Settings
from ledgerwatch.watch.checkpoint import Checkpoint
from ledgerwatch.watch.exports import Exports
from ledgerwatch.watch.ledger import Ledger
from ledgerwatch.watch.stored_blocks import StoredBlocks
from ledgerwatch_models.errors import InputError


class WatchState(msgspec.Struct):
    days: str
    """The zone and cut-off."""
    live_from: int = 0
    closed: int = 0
    rhythm: Rhythm = msgspec.field(default_factory=Rhythm)
    decided: int = 0
    shown: int = 0
    """The last decision and the last event that have been dealt with."""


class Memory:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.checkpoint = database, Checkpoint(database)
        state, days = self.checkpoint.state, f"{settings.ledger.zone} {settings.ledger.cutoff}"
        self._saved = state.table("watch", WatchState)
        self.own = self._saved.get((), lambda: WatchState(days))
        if self.own.days != days:
            raise InputError(
                f"{database.name} was written with the zone and cut-off {self.own.days}. Set them back"
            )
        self.blocks = StoredBlocks(self.checkpoint)
        self.exports, self.ledger = Exports(state, self.blocks, settings), Ledger(state, self.blocks)

    def commit_run(self, service: LocalService) -> None:
        """The exports, the lines and what the stages made of them, in one transaction."""
        self.exports.save()
        self.blocks.keep_only(chain(self.exports.blocks, self.ledger.blocks))
        self._saved[()] = self.own
        self.checkpoint.commit(service)

    def commit(self) -> None:
        """Only what has been told or shown since."""
        self._saved[()] = self.own
        self.checkpoint.commit()
