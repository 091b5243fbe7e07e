"""The settings that the engine runs under."""

from dataclasses import dataclass, field

from ledgerwatch.engine.days import NEVER, Days


@dataclass(frozen=True)
class Rules:
    days: Days = field(default_factory=Days)
    grace_ms: int = 3_600_000
    idle_ms: int = 60_000
    restatement_days: int = 100
    partitions: int = 1
    max_series: int = 1_000_000
    """For each partition."""
    forecast_deadline_ms: int = 7_200_000
    source: str = "ledgerwatch"
    """Of the events that it publishes."""
    last_day: int = NEVER
    """No later day is scored. A backtest closes a few more, for the lines that are booked late."""
    whole_feed: bool = True
    """False where only some accounts are watched, so that their silence says nothing of the feed."""
    archive_bytes: int = 256 * 2**20
    """While a partition's state is smaller, it keeps days past `restatement_days` for late lines."""

    def passed(self, instant: int) -> int:
        """The last day that may close at `instant`."""
        return self.days.day(instant - self.grace_ms) - 1

    def closing(self, day: int) -> int:
        """The first instant at which `day` may close."""
        return self.days.end(day) + self.grace_ms
