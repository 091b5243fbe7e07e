"""The backtest: the live service's stages, in one process, on a file's lines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import msgspec
import numpy as np
import pandas as pd

from ledgerwatch.engine.aggregate.past import Past
from ledgerwatch.engine.aggregate.rhythm import rhythm_of
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.forecast.delays import MAX_DELAY
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.engine.forecast.schedule import Assignment
from ledgerwatch.engine.forecast.source import ForecastSource, OnFailure, raise_failure
from ledgerwatch.engine.lines import Lines, Rejected, series_of
from ledgerwatch.engine.messages import PlanPart
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import AlertEvent, IncidentEvent, WarningEvent, read_event
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.stored import Announced, Coverage, DayTotals, Decision, ToDatabase
from ledgerwatch.offline.day_table import DayTable
from ledgerwatch.offline.feed import feed
from ledgerwatch.pipeline.decisions import addressed
from ledgerwatch.pipeline.local import LocalService
from ledgerwatch.pipeline.topics import Topic, read_message
from ledgerwatch_models.forecasting.forecast import Forecast
from ledgerwatch_models.history import History, Series

Events = list[AlertEvent | IncidentEvent]
Reviewer = Callable[[Events], Iterable[Decision]]
"""Is given each day's events, and decides on them before the next day."""


@dataclass(frozen=True)
class Replayed:
    days: pd.DataFrame
    """See `DayTable.frame`."""
    events: Events
    notifications: Events
    rejected: list[Rejected]
    """Lines past a limit of the engine. They have `row`, but no `file`."""
    warnings: list[WarningEvent]
    coverage: list[Coverage]
    """Of each entity's last close."""


def replay(
    chunks: Sequence[Lines],
    past: Past,
    period: tuple[date, date],
    rules: Rules,
    plan: Plan,
    source: ForecastSource,
    *,
    only: Callable[[Series], bool] = lambda series: True,
    as_of: date | None = None,
    reviewer: Reviewer = lambda events: (),
    on_forecasts: Callable[[int], object] = lambda series: None,
    on_failure: OnFailure = raise_failure,
) -> Replayed:
    """`past` is the `total` of `chunks`. Forecasts may read every account; `only` some are watched.

    No day from `as_of` on is closed.
    """
    first, last = map(to_day, period)
    watched = {name for name in past.names if only(series_of(name))}
    whole_feed = len(watched) == len(past.names)
    rules = replace(rules, partitions=1, max_series=len(past.names), last_day=last, whole_feed=whole_feed)
    rules = replace(rules, archive_bytes=0)  # The table holds the old days.
    begun = (name for name, day in zip(past.names, past.firsts.tolist(), strict=True) if day <= last)
    table = DayTable([series_of(name) for name in begun if name in watched], *period)
    seed = Seed(past, lambda: chunks, watched.__contains__)
    assignment = Assignment(_Tabled(source, table), seed, 0, first, on_failure, on_forecasts)
    service, until = LocalService(rules, plan, assignment), _last_close(chunks, last, rules, as_of)

    live = []
    for chunk in chunks:
        days, own = chunk.rows["day"], np.array([name in watched for name in chunk.names])
        live.append(chunk.take((first <= days) & (days <= until) & own[chunk.rows["series"]]))
    events: Events = []
    coverage: dict[str, Coverage] = {}
    for _ in feed(service, live, range(first - 1, until + 1), rhythm_of(chunks, rules.days, before=first)):
        news = [event for event in _take_stored(service, table, coverage) if to_day(event.data.start) <= last]
        events += news
        for address, value in addressed(reviewer(news)):
            service.log[address].append(None, value)

    notified = map(read_event, service.log[Topic.NOTIFICATIONS, 0].take())
    notifications = [event for event in notified if to_day(event.data.start) <= last]
    warnings = [msgspec.json.decode(one, type=WarningEvent) for one in service.log[Topic.WARNINGS, 0].take()]
    return Replayed(
        table.frame(),
        events,
        notifications,
        take_rejected(service),
        warnings,
        [coverage[entity] for entity in sorted(coverage)],
    )


def take_rejected(service: LocalService) -> list[Rejected]:
    rejected = (msgspec.json.decode(value, type=Rejected) for value in service.log[Topic.REJECTED, 0].take())
    return [Rejected(one.code, one.reason, row=one.offset, content=one.content) for one in rejected]


def _last_close(chunks: Sequence[Lines], last: int, rules: Rules, as_of: date | None) -> int:
    """Late lines are waited for, but not past the day on which the export was made."""
    if as_of:
        latest = to_day(as_of) - 1
    else:
        latest = rules.days.day(max(int(chunk.rows["time"].max()) for chunk in chunks))
    late = [chunk.rows[chunk.rows["day"] <= last][["day", "time"]] for chunk in chunks]
    late = [rows["time"][rows["time"] >= rules.days.starts(rows["day"] + 1)] for rows in late if len(rows)]
    if not any(map(len, late)):
        return last
    booked = rules.days.day(max(int(times.max(initial=0)) for times in late))
    return max(last, min(latest, max(last + MAX_DELAY, booked)))


def _take_stored(service: LocalService, table: DayTable, coverage: dict[str, Coverage]) -> Events:
    """Puts totals in the table, notes each entity's coverage, and gives the events."""
    events: Events = []
    for value in service.log[Topic.DATABASE, 0].take():
        match read_message(value, ToDatabase | PlanPart):
            case DayTotals() as totals:
                table.add_totals(totals)
            case Coverage(entity) as latest:
                coverage[entity] = latest
            case Announced(alert, incident, None):
                events += filter(None, (alert, incident))
    return events


@dataclass(frozen=True)
class _Tabled:
    """Keeps every quantile for the table, since a detector is sent only the band."""

    source: ForecastSource
    table: DayTable

    @property
    def warm_up(self) -> int:
        return self.source.warm_up

    def forecast(self, history: History, rows: Sequence[int], live_from: int, plan: Plan) -> Forecast:
        forecast = self.source.forecast(history, rows, live_from, plan)
        self.table.add_forecast(forecast)
        return forecast
