"""Event time: how far every source partition has come."""

import msgspec

from ledgerwatch.engine.lines import NO_TIME
from ledgerwatch.engine.messages import Progress
from ledgerwatch.engine.rules import Rules


class NightlyBatch(msgspec.Struct, frozen=True):
    """Where one partition of a nightly feed stands."""

    wait: int
    day: int
    """The newest that it has lines of."""
    complete: bool


class SourceWatermark(msgspec.Struct):
    times: list[int] = []
    """For each partition."""
    snapshot_seen: int = NO_TIME
    snapshot_over: int = NO_TIME
    batches: dict[int, NightlyBatch] = {}

    @property
    def in_snapshot(self) -> bool:
        return self.snapshot_seen > self.snapshot_over

    @property
    def batch_wait(self) -> int:
        return max((batch.wait for batch in self.batches.values()), default=0)

    def time(self, rules: Rules) -> int:
        """A nightly feed stays at the close of the last day that it has delivered, until it is overdue.

        With a batch at 03:00, 02:00 on Tuesday counts as Sunday's close, so Monday stays open until 16:00.
        """
        time = min(self.times, default=NO_TIME)
        if time == NO_TIME or not self.batches:
            return time
        arriving = [one.day - 1 for one in self.batches.values() if not one.complete]
        delivered = min(arriving, default=max(one.day for one in self.batches.values()))
        return min(time, max(rules.closing(delivered), time - self.batch_wait))


class Watermark(msgspec.Struct):
    sources: dict[str, SourceWatermark] = {}
    newest: list[tuple[int, int]] = []
    """(wall time, the newest event time routed by then), at most one for each second."""

    def time(self, rules: Rules) -> int:
        """NO_TIME while any partition holds it back."""
        if any(source.in_snapshot for source in self.sources.values()):
            return NO_TIME
        return min((source.time(rules) for source in self.sources.values()), default=NO_TIME)

    def batch_wait(self, source: str) -> int:
        return self.sources[source].batch_wait

    def advance(self, progress: Progress, idle_ms: int) -> None:
        self.sources = {name: self.sources.get(name) or SourceWatermark() for name in progress.partitions}
        for name, count in progress.partitions.items():
            times = self.sources[name].times
            times += [NO_TIME] * (count - len(times))
        source, partition = self.sources[progress.source], progress.partition
        source.snapshot_seen = max(source.snapshot_seen, progress.snapshot_seen)
        source.snapshot_over = max(source.snapshot_over, progress.snapshot_over)
        if progress.batch_wait:
            source.batches[partition] = NightlyBatch(progress.batch_wait, progress.newest_day, progress.idle)
        else:
            source.batches.pop(partition, None)
        self._note_newest(progress, idle_ms)
        if not progress.backlog:
            drifted = self._drifted(progress.wall, idle_ms) if progress.idle else NO_TIME
            source.times[partition] = max(source.times[partition], progress.reached, drifted)

    def _note_newest(self, progress: Progress, idle_ms: int) -> None:
        wall, newest = self.newest[-1] if self.newest else (NO_TIME, NO_TIME)
        if progress.newest > newest:
            if self.newest and progress.wall // 1000 <= wall // 1000:
                self.newest.pop()
            self.newest.append((max(wall, progress.wall), progress.newest))
        while len(self.newest) > 1 and self.newest[1][0] <= progress.wall - idle_ms:
            del self.newest[0]

    def _drifted(self, now: int, idle_ms: int) -> int:
        """Where a silent partition stands. Silence closes days, yet a pause in a replay skips none."""
        if not self.newest or any(source.in_snapshot for source in self.sources.values()):
            return NO_TIME
        wall, newest = self.newest[0]
        return min(now, newest + now - wall) if wall <= now - idle_ms else NO_TIME
