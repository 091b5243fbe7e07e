"""Loads a local service from the database, and commits all that a run did to it in one transaction."""

from collections import defaultdict

from ledgerwatch.database import Database, local_log
from ledgerwatch.database.connection import Lock
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.pipeline.local import LocalPartition, LocalService, Message
from ledgerwatch.pipeline.runner import Address
from ledgerwatch.pipeline.storing import Storing
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.upgrade import restamped

_KEPT = (Topic.HISTORY, Topic.DATABASE)
"""The other topics are read to their end within a run."""
_STORED_AT_ONCE = 200
_SHELF = "shelf:"
"""Starts the keys of records that are read only when they are asked for."""


class Checkpoint:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.reading() as connection:
            self._commits, saved = local_log.commits(connection), local_log.state(connection, without=_SHELF)
            self._messages = {topic: local_log.messages(connection, topic) for topic in _KEPT}
        self._saved: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        for path, value in saved.items():
            stage, _, key = path.partition(":")
            self._saved[stage][key] = value
        self.state = State({key: restamped(value) for key, value in self._saved["watch"].items()})
        """For all that is not a stage's."""
        self._ends = self.state.table("ends", dict[str, int])
        self._shelved: Changes = {}
        self.first: list[tuple[Address, bytes]] = []
        """Messages that the stages get before any other."""
        self.afresh = False

    @property
    def is_stored(self) -> bool:
        """False if a killed run has left lines that are not yet in their table."""
        return not self._messages[Topic.DATABASE]

    def fetch(self, key: str) -> bytes:
        with self._database.reading() as connection:
            return restamped(local_log.record(connection, _SHELF + key))

    def shelve(self, key: str, value: bytes | None) -> None:
        """With the next commit. None deletes."""
        self._shelved[_SHELF + key] = value

    def start_afresh(self) -> None:
        """The stages and the forecaster forget all."""
        self.afresh, self._messages[Topic.HISTORY] = True, []

    def restore(self, service: LocalService) -> None:
        for runner in service.runners:
            runner.saved = {} if self.afresh else dict(self._saved[runner.stage])
        for topic, end in self._ends.get((), dict).items():
            held = [Message(None, value, at, 0) for at, value in self._messages.get(Topic(topic), [])]
            service.log[topic, 0] = LocalPartition(held, end)
        for address, value in self.first:
            service.log[address].append(None, value)

    def commit(self, service: LocalService | None = None) -> None:
        changes, self._shelved = self._shelved, {}
        added, ends = {}, self._ends.get((), dict)
        if service:
            for topic in _KEPT:
                fresh = service.log[topic, 0].read(ends.get(topic, 0))
                added[str(topic)] = [(message.offset, message.value or b"") for message in fresh]
            self._ends[()] = {str(topic): service.log[topic, 0].end for topic in Topic}
            for runner in service.runners:
                before, after = self._saved[runner.stage], runner.saved
                changed = (key for key in before.keys() | after.keys() if before.get(key) != after.get(key))
                changes |= {f"{runner.stage}:{key}": after.get(key) for key in changed}
        changes |= {f"watch:{key}": value for key, value in self.state.take_changes().items()}
        with self._database.writing(Lock.STORE) as connection:
            local_log.commit(connection, self._commits, changes, added)
            if service and self.afresh:
                local_log.forget(connection, Topic.HISTORY, before=ends.get(Topic.HISTORY, 0))
        self._commits += 1

    def store(self, service: LocalService) -> None:
        """Writes the committed lines, totals and alerts to their tables, those of a killed run too."""
        storing, pending = Storing(self._database, "watch"), service.log[Topic.DATABASE, 0]
        unread = pending.read(storing.position or 0)
        for at in range(0, len(unread), _STORED_AT_ONCE):
            part = unread[at : at + _STORED_AT_ONCE]
            storing.write((message.value or b"" for message in part), part[-1].offset + 1)
        with self._database.writing(Lock.STORE) as connection:
            local_log.forget(connection, Topic.DATABASE, before=pending.end)
