"""Answers the judges with rosters and forecasts. The live forecaster and the backtest share it."""

from collections import defaultdict
from collections.abc import Container, Iterator

import numpy as np

from ledgerwatch.engine.aggregate.route import partition_of
from ledgerwatch.engine.days import month_start, to_date, to_day
from ledgerwatch.engine.delays import usual_delays
from ledgerwatch.engine.forecast.history import Chronicle
from ledgerwatch.engine.forecast.messages import Briefing
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.engine.lines import series_name, series_of
from ledgerwatch.engine.messages import SERIES_PER_RECORD, Forecasts, Received, Roster, Started
from ledgerwatch.engine.plan import Plan

SERIES_PER_FORECAST = 32


class Schedule:
    """What it yields counts as delivered. If that fails, start again from the judges' records."""

    def __init__(self, chronicle: Chronicle, outlook: ForecastSource) -> None:
        self.chronicle, self._outlook = chronicle, outlook
        self._partitions = len(chronicle.closed)
        self._checked: object = None
        past = chronicle.past
        self._firsts: dict[str, int] = {}
        if past:
            firsts = np.isnan(past.history.amounts).argmin(axis=1) + to_day(past.history.start)
            series = zip(past.history.series, firsts.tolist(), strict=True)
            self._firsts = {series_name(*one): first for one, first in series if chronicle.watched(one)}

    def rosters(self, live_from: int, owned: Container[int]) -> Iterator[tuple[int, Roster]]:
        seeded = self.chronicle.past is not None
        for partition in range(self._partitions):
            if partition not in owned or partition in self.chronicle.live_from:
                continue
            names = [
                name
                for name, first in self._firsts.items()
                if first < live_from and self._home(name) == partition
            ]
            for at in range(0, len(names) + 1, SERIES_PER_RECORD):
                part, last = names[at : at + SERIES_PER_RECORD], at + SERIES_PER_RECORD > len(names)
                firsts = [self._firsts[name] for name in part]
                yield partition, Roster(part, firsts, live_from, self._outlook.warm_up, last, seeded)
            self.chronicle.apply(partition, Started(live_from, seeded))

    def due(self, plan: Plan, owned: frozenset[int]) -> dict[int, list[str]]:
        """What is wanted, or else what an edit of the plan has outdated."""
        if origins := self.wanted(owned):
            return origins
        # A forecast of an older plan can still be on its way to a judge, so look again when more stand.
        checked, self._checked = self._checked, (plan, owned, self.chronicle.receipts)
        return {} if checked == self._checked else self._outdated(plan, owned)

    def wanted(self, owned: Container[int], until: int | None = None) -> dict[int, list[str]]:
        """The series that wait for a forecast, by the day on which it starts."""
        origins = defaultdict(list)
        live_from, closed = min(self.chronicle.live_from.values(), default=0), min(self.chronicle.closed)
        for name, day in self.chronicle.wanted.items():
            if self._home(name) in owned and day <= min(closed + 1, until or day):
                # A feed that starts in mid-month gets the forecast that the month would have had.
                warm = self._firsts.get(name, day) + self._outlook.warm_up
                origins[min(day, max(month_start(day), warm)) if day == live_from else day].append(name)
        return origins

    def _outdated(self, plan: Plan, owned: Container[int]) -> dict[int, list[str]]:
        """The series whose standing forecast was made under another plan, by the day on which it starts."""
        origins, briefings = defaultdict(list), {}
        for name, standing in self.chronicle.standing.items():
            if standing.start not in briefings:
                briefings[standing.start] = self._briefing(plan, standing.start)
            if self._home(name) in owned and standing.edition != briefings[standing.start].edition(
                series_of(name).account
            ):
                origins[standing.start].append(name)
        return origins

    def forecasts(self, origins: dict[int, list[str]], plan: Plan) -> Iterator[tuple[int, Forecasts]]:
        for origin, names in sorted(origins.items()):
            live_from = min(self.chronicle.live_from.values())
            past, briefing = self.chronicle.before(origin), self._briefing(plan, origin)
            row_of = {series_name(*series): row for row, series in enumerate(past.history.series)}
            homes = defaultdict(list)
            for name in names:
                homes[self._home(name)].append(row_of[name])
            for partition, waiting in homes.items():
                for at in range(0, len(waiting), SERIES_PER_FORECAST):
                    rows = waiting[at : at + SERIES_PER_FORECAST]
                    forecast = self._outlook.forecast(past.history, rows, live_from, plan)
                    delays = [usual_delays(past.history.amounts[row], past.late[row], origin) for row in rows]
                    record = briefing.record(forecast, delays)
                    self.chronicle.apply(partition, Received(record.names, origin, record.editions))
                    yield partition, record

    def _briefing(self, plan: Plan, origin: int) -> Briefing:
        year = to_date(origin).year
        return Briefing(plan, plan.calendar(year - 1, year), origin)

    def _home(self, name: str) -> int:
        return partition_of(name, self._partitions)
