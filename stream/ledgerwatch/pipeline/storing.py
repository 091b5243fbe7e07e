"""Writes one partition of the database topic. The database keeps the offset, in the same transaction."""

from collections.abc import Iterable

from ledgerwatch.database import Database
from ledgerwatch.database.share import WHOLE, Share
from ledgerwatch.engine.messages import PlanPart
from ledgerwatch.engine.plan_messages import assembled, gather
from ledgerwatch.engine.stored import Settled, ToDatabase
from ledgerwatch.pipeline.topics import read_message


class Storing:
    def __init__(self, database: Database, log: str, share: Share = WHOLE) -> None:
        """`log` names the topic. After any fault, build a new one and go on from its `position`."""
        self._database, self._log, self._share = database, share.own(log), share
        self.position = database.position(self._log)
        self._plan_parts: list[PlanPart] = []
        self._records: list[ToDatabase] = []

    def has_moved(self) -> bool:
        """Whether the database is no longer where this left it."""
        return self._database.position(self._log) != self.position

    def write(self, values: Iterable[bytes], end: int) -> None:
        for value in values:
            message = read_message(value, ToDatabase | PlanPart)
            if not isinstance(message, PlanPart):
                self._records.append(message)
                continue
            self._plan_parts = gather(self._plan_parts, message)
            if plan := assembled(self._plan_parts):
                self._database.write_plan(plan)
                self._plan_parts = []
        if self._plan_parts:
            return  # The rest of the plan comes next, and the offset must not pass its start.
        records, self._records = self._records, []
        self._database.write(records, self._log, self.position, end, self._share)
        self.position = end
        if settled := [record.day for record in records if isinstance(record, Settled)]:
            self._database.prune(max(settled))
