"""Event time: how far every source partition has come."""

import msgspec

from ledgerwatch.engine.lines import NO_TIME
from ledgerwatch.engine.messages import Progress


class Source(msgspec.Struct):
    times: list[int] = []
    """For each partition."""
    snapshot_seen: int = NO_TIME
    snapshot_over: int = NO_TIME

    @property
    def in_snapshot(self) -> bool:
        return self.snapshot_seen > self.snapshot_over


class Clock(msgspec.Struct):
    sources: dict[str, Source] = {}
    newest: list[tuple[int, int]] = []
    """(wall time, the newest event time routed by then), at most one for each second."""

    def time(self) -> int:
        """NO_TIME while any partition holds the clock."""
        if any(source.in_snapshot for source in self.sources.values()):
            return NO_TIME
        return min((time for source in self.sources.values() for time in source.times), default=NO_TIME)

    def advance(self, progress: Progress, idle_ms: int) -> None:
        self.sources = {name: self.sources.get(name) or Source() for name in progress.partitions}
        for name, count in progress.partitions.items():
            times = self.sources[name].times
            times += [NO_TIME] * (count - len(times))
        source = self.sources[progress.source]
        source.snapshot_seen = max(source.snapshot_seen, progress.snapshot_seen)
        source.snapshot_over = max(source.snapshot_over, progress.snapshot_over)
        self._note_newest(progress, idle_ms)
        if not progress.backlog:
            drifted = self._drifted(progress.wall, idle_ms) if progress.idle else NO_TIME
            source.times[progress.partition] = max(
                source.times[progress.partition], progress.reached, drifted
            )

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
