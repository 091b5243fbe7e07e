"""The route stage: decodes a source partition's messages and sends each inbox partition its lines."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

import msgspec

from ledgerwatch.engine.aggregate.rhythm import Rhythm
from ledgerwatch.engine.aggregate.route import split
from ledgerwatch.engine.lines import NO_TIME, Lines
from ledgerwatch.engine.messages import Progress, Routed, in_parts
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.pipeline.runner import Fetched, Step
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.settings import Settings

CLOSE_HEADER = "ledgerwatch-close"
"""On a message with no value: the last day of a replay, as a number."""


class RouteState(msgspec.Struct):
    backlog_end: int
    reached: int = NO_TIME
    newest: int = NO_TIME
    snapshot_seen: int = NO_TIME
    snapshot_over: int = NO_TIME
    rhythm: Rhythm = msgspec.field(default_factory=Rhythm)


class RouteTask:
    def __init__(
        self,
        settings: Settings,
        name: str,
        partition: int,
        counts: Callable[[], dict[str, int]],
        state: State,
    ) -> None:
        """`counts` gives the number of partitions of every source topic."""
        self._rules, self._topic = settings.rules, settings.sources[name].topic
        self._decoder = Decoder(
            name, settings.sources[name], settings.days, state, self._rules.restatement_days
        )
        self._partition, self._counts = partition, counts
        self._state, self._heads = state, state.table("head", RouteState)
        self._at_end_since: int | None = None
        self._announced: object = None

    def steps(self, fetched: Fetched) -> Iterator[Step]:
        head, step = self._heads.get((), lambda: RouteState(fetched.end)), Step(fetched.position)
        parts = (
            dict(split(self._decode(fetched, head, step), self._rules.partitions)) if fetched.messages else {}
        )
        progress = self._progress(fetched, head)
        # A partition with no lines hears only of what could move its watermark, and now and then the time.
        beat = progress.idle, progress.newest_day, progress.wall // (self._rules.idle_ms // 4)
        passed = (self._rules.passed(time) for time in (progress.reached, progress.newest))
        news = (*passed, beat, progress.backlog, progress.partitions, head.snapshot_seen, head.snapshot_over)
        for partition in range(self._rules.partitions):
            lines = parts.get(partition) or Lines.none()
            if len(lines) or news != self._announced:
                packed = packed_routed(Routed(self._topic, lines, progress))
                step.outbox[Topic.INBOX, partition] += [(None, value) for value in packed]
        self._announced, self._heads[()] = news, head
        step.changes = self._state.take_changes()
        yield step

    def _decode(self, fetched: Fetched, head: RouteState, step: Step) -> Lines:
        decoded = self._decoder.decode(fetched.messages, self._partition, fetched.now)
        head.reached = max(
            int(decoded.lines.rows["time"].max(initial=head.reached)), self._replay_end(fetched)
        )
        head.newest = max(head.newest, head.reached, decoded.snapshot_time)
        if decoded.snapshot == "running":
            head.snapshot_seen = fetched.messages[-1].timestamp
        elif decoded.snapshot == "over":
            head.snapshot_over = fetched.messages[-1].timestamp
        # Messages that tell no time, such as filtered ones, are silence, unless newer ones may be unread.
        stale = fetched.now - (fetched.messages[-1].timestamp or 0) > self._rules.idle_ms
        if stale or decoded.lines.rows["time"].max(initial=decoded.snapshot_time) != NO_TIME:
            self._at_end_since = None

        def written(offset: int) -> int:
            at = bisect_left(fetched.messages, offset, key=lambda message: message.offset)
            return int(fetched.messages[min(at, len(fetched.messages) - 1)].timestamp or fetched.now)

        head.rhythm.observe(decoded.lines.rows, self._rules.days, written)
        for rejected in decoded.rejected:
            home = self._partition % self._rules.partitions
            step.outbox[Topic.REJECTED, home].append((None, msgspec.json.encode(rejected)))
            step.counts["rejections", rejected.code] += 1
        step.counts["lines", "ignored"] += decoded.ignored
        step.counts["lines", "rejected"] += len(decoded.rejected)
        return decoded.lines

    def _replay_end(self, fetched: Fetched) -> int:
        """The time to which `produce --close` moves this partition. A day that is not over stays open."""
        empty = [message for message in fetched.messages if message.value is None]
        marks = [dict(message.headers).get(CLOSE_HEADER) or b"" for message in empty]
        days = [int(mark) for mark in marks if mark.isdigit() and len(mark) <= 5]
        return self._rules.closing(min(max(days), self._rules.days.day(fetched.now) - 1)) if days else NO_TIME

    def _progress(self, fetched: Fetched, head: RouteState) -> Progress:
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
            batch_wait=head.rhythm.batch_wait,
            newest_day=head.rhythm.newest_day,
        )


def packed_routed(routed: Routed) -> Iterator[bytes]:
    """Time moves only with the last part, once every line before it has been counted."""
    lines, unfinished = routed.lines, msgspec.structs.replace(routed.progress, backlog=True, idle=False)

    def part(span: slice) -> Routed:
        return Routed(
            routed.topic, lines.part(span), routed.progress if span.stop == len(lines) else unfinished
        )

    return (packed for _, packed in in_parts(len(lines), part))
