"""The backtest: the live service's stages and schedule, in one process, on a file's lines."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import msgspec
import numpy as np
import pandas as pd

from ledgerwatch.engine.aggregate.totalling import Past
from ledgerwatch.engine.alerts.incidents import Group, Notification
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.delays import MAX_DELAY
from ledgerwatch.engine.forecast.history import Chronicle
from ledgerwatch.engine.forecast.schedule import Schedule
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.engine.judge import Judge
from ledgerwatch.engine.lines import Lines, Rejected, series_of
from ledgerwatch.engine.messages import Forecasts, Progress, Raised, Routed, Summary, ToJudge
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import AlertEvent, IncidentEvent
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.stage import run
from ledgerwatch.engine.state import State
from ledgerwatch.engine.totals import Totals
from ledgerwatch.offline.day_table import DayTable
from ledgerwatch_models.forecasting.forecast import Forecast
from ledgerwatch_models.history import History, Series

_OWNED = (0,)


@dataclass(frozen=True)
class Replayed:
    days: pd.DataFrame
    """See `DayTable.frame`."""
    events: list[AlertEvent | IncidentEvent]
    notifications: list[AlertEvent | IncidentEvent]
    rejected: list[Rejected]
    """Lines posted after their day became final. They have `row`, but no `file`."""


def replay(
    chunks: Sequence[Lines],
    past: Past,
    period: tuple[date, date],
    rules: Rules,
    plan: Plan,
    outlook: ForecastSource,
    *,
    only: Callable[[Series], bool] = lambda series: True,
    on_forecasts: Callable[[int], object] = lambda account_months: None,
) -> Replayed:
    """`past` is `totalling.total(chunks)`. Forecasts may read every account; `only` some are watched."""
    first, last = map(to_day, period)
    rules = replace(rules, partitions=1, max_series=len(past.history.series))
    known = past.history.amounts[:, : max(0, past.history.column(period[1]) + 1)]
    begun = (past.history.series[row] for row in np.flatnonzero(~np.isnan(known).all(axis=1)))
    table = DayTable(list(filter(only, begun)), *period)
    schedule = Schedule(Chronicle(1, past, only), _Tabled(outlook, table))
    stages = _Stages(rules, schedule.chronicle, table)

    def serve() -> None:
        while origins := schedule.wanted(_OWNED, until=last):
            for _, record in schedule.forecasts(origins, plan):
                stages.apply(_until(record, last))
                on_forecasts(len(record.names))

    for _, roster in schedule.rosters(first, _OWNED):
        stages.apply(roster)
    bookings = _bookings(chunks, first, last, rules, only)
    for closed in range(min([first - 1, *bookings]), max([last + MAX_DELAY, *bookings]) + 1):
        time = rules.closing(closed)
        progress = Progress(source="", partition=0, partitions={"": 1}, wall=0, reached=time, newest=time)
        stages.apply(Routed("", Lines.none(), progress))
        serve()
        for chunk, places in bookings.get(closed, ()):
            stages.apply(Routed("", chunk.take(places), progress))
    serve()
    return Replayed(table.frame(), stages.events, stages.notifications, stages.rejected)


class _Stages:
    def __init__(self, rules: Rules, chronicle: Chronicle, table: DayTable) -> None:
        self._judge, self._group = Judge(rules, 0, State()), Group(rules, State())
        self._chronicle, self._table = chronicle, table
        self.events: list[AlertEvent | IncidentEvent] = []
        self.notifications: list[AlertEvent | IncidentEvent] = []
        self.rejected: list[Rejected] = []

    def apply(self, record: ToJudge) -> None:
        for output in run(self._judge, record):
            match output:
                case Totals():
                    self._table.add_totals(output)
                case Rejected():
                    self.rejected.append(
                        Rejected(output.code, output.reason, row=output.offset, content=output.content)
                    )
                case Raised() | Summary():
                    self.events += [output.event] if isinstance(output, Raised) else []
                    for news in run(self._group, output):
                        if isinstance(news, Notification):
                            self.notifications.append(news.event)
                        else:
                            self.events.append(news)
                case _:
                    self._chronicle.apply(0, output)


@dataclass(frozen=True)
class _Tabled:
    """Keeps every quantile for the table, since a judge is sent only the band."""

    outlook: ForecastSource
    table: DayTable

    @property
    def warm_up(self) -> int:
        return self.outlook.warm_up

    def forecast(self, history: History, rows: Sequence[int], live_from: int, plan: Plan) -> Forecast:
        forecast = self.outlook.forecast(history, rows, live_from, plan)
        self.table.add_forecast(forecast)
        return forecast


def _until(record: Forecasts, last: int) -> Forecasts:
    days = last - record.start + 1
    return msgspec.structs.replace(record, bands=record.bands[:, :days], noted=record.noted[:, :days])


def _bookings(
    chunks: Sequence[Lines], first: int, last: int, rules: Rules, only: Callable[[Series], bool]
) -> dict[int, list[tuple[Lines, np.ndarray]]]:
    """The period's lines, by the last day that had closed when they were booked."""
    bookings = defaultdict(list)
    for chunk in chunks:
        rows, watched = chunk.rows, np.array([only(series_of(name)) for name in chunk.names])
        places = np.flatnonzero((first <= rows["day"]) & (rows["day"] <= last) & watched[rows["series"]])
        closed = np.maximum(
            rules.days.of(np.maximum(rows["time"][places] - rules.grace_ms, 0)) - 1, first - 1
        )
        for positions in pd.Series(places).groupby(closed).indices.values():
            bookings[int(closed[positions[0]])].append((chunk, places[positions]))
    return bookings
