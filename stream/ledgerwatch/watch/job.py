"""What a run of `watch` is to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.engine.plan import Plan
from ledgerwatch.ingest.files.overlap import history_paths
from ledgerwatch.settings import Settings
from ledgerwatch.watch.sql import Query


@dataclass(frozen=True)
class Job:
    paths: Sequence[Path]
    settings: Settings
    plan: Plan
    source: ForecastSource
    as_of: date | None = None
    forget: Sequence[Path] = ()
    others: Sequence[Path | None] = ()
    """Files that may lie among the exports, and are none."""
    following: bool = False
    query: Query | None = None

    def exports(self) -> list[Path]:
        others = {path.resolve() for path in (*self.settings.forecast.files, *self.others) if path}
        return [path for path in history_paths(self.paths) if path.resolve() not in others]
