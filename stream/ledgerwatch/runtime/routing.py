"""The route stage: decodes a source partition's messages and sends each judge its lines and the time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import msgspec
from aiokafka import ConsumerRecord

from ledgerwatch.engine.aggregate.route import split
from ledgerwatch.engine.lines import NO_TIME, Lines
from ledgerwatch.engine.messages import Progress, Routed
from ledgerwatch.engine.packing import MAX_RECORD_BYTES, pack
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.runtime import metrics, topics
from ledgerwatch.runtime.runner import Fetched, Step
from ledgerwatch.runtime.topics import Topic
from ledgerwatch.settings import Settings

CLOSE_HEADER = "ledgerwatch-close"
"""On a message with no value: the last day of a replay, as a number."""
_MAX_LINES = 8000


class Head(msgspec.Struct):
    backlog_end: int
    reached: int = NO_TIME
    newest: int = NO_TIME
    snapshot_seen: int = NO_TIME
    snapshot_over: int = NO_TIME


class Routing:
    def __init__(
        self,
        settings: Settings,
        name: str,
        partition: int,
        counts: Callable[[], dict[str, int]],
        state: State,
    ) -> None:
        """`counts` gives the number of partitions of every source topic."""
        self._kafka, self._rules, self._topic = settings.kafka, settings.rules, settings.sources[name].topic
        self._decoder = Decoder(name, settings.sources[name], settings.days)
        self._partition, self._counts = partition, counts
        self._state, self._heads = state, state.table("head", Head)
        self._at_end_since: int | None = None
        self._announced: object = None

    def steps(self, fetched: Fetched) -> Iterator[Step]:
        head, step = self._heads.get((), lambda: Head(fetched.end)), Step(fetched.position)
        parts = (
            dict(split(self._decode(fetched, head, step), self._rules.partitions)) if fetched.messages else {}
        )
        progress = self._progress(fetched, head)
        # A judge with no lines hears only of what could move its clock to another day.
        beat = progress.idle and progress.wall // (self._rules.idle_ms // 4)
        passed = (self._rules.passed(time) for time in (progress.reached, progress.newest))
        news = (*passed, beat, progress.backlog, progress.partitions, head.snapshot_seen, head.snapshot_over)
        for partition in range(self._rules.partitions):
            lines = parts.get(partition) or Lines.none()
            if len(lines) or news != self._announced:
                inbox = topics.partition(self._kafka, Topic.INBOX, partition)
                step.outbox[inbox] += [(None, record) for record in self._packed(lines, progress)]
        self._announced, self._heads[()] = news, head
        step.changes = self._state.take_changes()
        yield step

    def close(self) -> None:
        pass

    def _decode(self, fetched: Fetched, head: Head, step: Step) -> Lines:
        decoded = self._decoder.decode(fetched.messages, self._partition, fetched.now)
        head.reached = max(int(decoded.lines.rows["time"].max(initial=head.reached)), self._closing(fetched))
        head.newest = max(head.newest, head.reached, decoded.snapshot_time)
        if decoded.snapshot == "running":
            head.snapshot_seen = fetched.messages[-1].timestamp
        elif decoded.snapshot == "over":
            head.snapshot_over = fetched.messages[-1].timestamp
        # Messages that tell no time, such as filtered ones, are silence, unless newer ones may be unread.
        stale = fetched.now - (fetched.messages[-1].timestamp or 0) > self._rules.idle_ms
        if stale or decoded.lines.rows["time"].max(initial=decoded.snapshot_time) != NO_TIME:
            self._at_end_since = None

        rejections = topics.partition(self._kafka, Topic.REJECTED, self._partition % self._rules.partitions)
        for rejected in decoded.rejected:
            step.outbox[rejections].append((None, msgspec.json.encode(rejected)))
        codes = Counter(rejected.code for rejected in decoded.rejected)
        step.counts += [(metrics.REJECTIONS.labels(code), count) for code, count in codes.items()]
        outcomes = {"ignored": decoded.ignored, "rejected": len(decoded.rejected)}
        step.counts += [(metrics.LINES.labels(outcome), count) for outcome, count in outcomes.items()]
        return decoded.lines

    def _closing(self, fetched: Fetched) -> int:
        """The time to which `produce --close` moves this partition. A day that is not over stays open."""
        empty: Sequence[ConsumerRecord] = [message for message in fetched.messages if message.value is None]
        marks = [dict(message.headers).get(CLOSE_HEADER) or b"" for message in empty]
        days = [int(mark) for mark in marks if mark.isdigit() and len(mark) <= 5]
        return self._rules.closing(min(max(days), self._rules.days.day(fetched.now) - 1)) if days else NO_TIME

    def _progress(self, fetched: Fetched, head: Head) -> Progress:
        if fetched.position < fetched.end:
            self._at_end_since = None
        elif self._at_end_since is None:
            self._at_end_since = fetched.now
        return Progress(
            source=self._topic,
            partition=self._partition,
            partitions=self._counts(),
            wall=fetched.now,
            reached=head.reached,
            newest=head.newest,
            backlog=fetched.position < head.backlog_end,
            idle=self._at_end_since is not None and fetched.now - self._at_end_since >= self._rules.idle_ms,
            snapshot_seen=head.snapshot_seen,
            snapshot_over=head.snapshot_over,
        )

    def _packed(self, lines: Lines, progress: Progress) -> Iterator[bytes]:
        packed = pack(Routed(self._topic, lines, progress)) if len(lines) <= _MAX_LINES else None
        if packed and len(packed) <= MAX_RECORD_BYTES:
            yield packed
            return
        # Time moves only with the last part, once every line before it has been counted.
        half = len(lines) // 2
        yield from self._packed(lines.take(slice(half)), msgspec.structs.replace(progress, backlog=True))
        yield from self._packed(lines.take(slice(half, None)), progress)
