"""The settings that the engine runs under."""

from dataclasses import dataclass, field

from ledgerwatch.engine.days import Days


@dataclass(frozen=True)
class Rules:
    days: Days = field(default_factory=Days)
    grace_ms: int = 3_600_000
    idle_ms: int = 60_000
    restatement_days: int = 100
    partitions: int = 1
    max_series: int = 250_000
    """For each partition."""

    def passed(self, instant: int) -> int:
        """The last day that may close at `instant`."""
        return self.days.day(instant - self.grace_ms) - 1

    def closing(self, day: int) -> int:
        """The first instant at which `day` may close."""
        return self.days.end(day) + self.grace_ms
