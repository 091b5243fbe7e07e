"""Hears what the detectors lack, and answers with forecasts. It keeps nothing that they cannot say again."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from ledgerwatch.engine.aggregate.route import partition_of
from ledgerwatch.engine.days import renewal_start, to_date
from ledgerwatch.engine.forecast.arrears import Arrears
from ledgerwatch.engine.forecast.composing import Composer
from ledgerwatch.engine.forecast.delays import MAX_DELAY
from ledgerwatch.engine.forecast.history import Histories
from ledgerwatch.engine.forecast.initial import Seed, history_lines, initial_series
from ledgerwatch.engine.forecast.source import ForecastSource, OnFailure, forecast_each, raise_failure
from ledgerwatch.engine.forecast.start import FirstDays, require_same_history, starting
from ledgerwatch.engine.lines import entity_of, series_of
from ledgerwatch.engine.messages import (
    SERIES_PER_MESSAGE,
    Closed,
    ClosedThrough,
    Forecasts,
    FromDetector,
    Heirs,
    Received,
    Rejudged,
    Start,
    Started,
    StoodIn,
    ToPartition,
    Wanted,
)
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import adjusted, plan_parts
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.stored import Adjusted, Decision, Reviewed

SERIES_PER_FORECAST = 512

ToForecaster = FromDetector | Decision
Addressed = tuple[int, ToPartition]


@dataclass(frozen=True)
class Assignment:
    """What one forecaster is to do."""

    source: ForecastSource
    seed: Seed | None = None
    earliest: int = 0
    """No earlier day is scored."""
    live_from: int | None = None
    """Where the first day to score is chosen, and not learned from the feed."""
    on_failure: OnFailure = raise_failure
    on_forecasts: Callable[[int], object] = field(default=lambda series: None)


class Schedule:
    """What it yields counts as delivered. If that fails, build a new one from the history topic."""

    def __init__(
        self, rules: Rules, owned: frozenset[int], assignment: Assignment, former: Collection[str] = ()
    ) -> None:
        """With only a share of the partitions, it has to be told the `former` codes that others inherit."""
        self._rules, self._owned, self._job = rules, owned, assignment
        self._past = assignment.seed.past if assignment.seed else None
        self.histories = Histories(
            self._past, assignment.seed.in_feed if assignment.seed else lambda name: True, former
        )
        self._first_days = FirstDays(self._past)
        self._closed = [0] * rules.partitions
        self._start: Start | None = None
        self._started: set[int] = set()
        self._heirs: set[str] = set()
        self._adjustments: dict[int, Adjusted] = {}
        self._plan: Plan | None = None
        self._given: object = None
        self._wanted: dict[str, int] = {}
        self._delivered: dict[str, tuple[int, int]] = {}
        """The first day and the version of each series' forecast."""
        self._unchecked: set[str] = set()
        """Those whose forecast may have been made under another plan."""
        self._arrears = Arrears()

    @property
    def waiting(self) -> int:
        """How many series lack a forecast."""
        return len(self._wanted)

    def hear(self, partition: int, message: ToForecaster) -> None:
        own = partition in self._owned
        match message:
            case Closed():
                self.histories.add(message, own=own)
                if message.day > self._closed[partition] and not (self._start and self._start.handover):
                    self._first_days.add(message)
            case ClosedThrough(day):
                self._closed[partition] = day
            case Started(start):
                if not self._started and not self._job.live_from:
                    require_same_history(start, self._past)
                self._start = self._start or start
                self._started.add(partition)
            case Wanted(names, day) if own:
                for name in names:
                    self._wanted[name] = day
                    self._delivered.pop(name, None)
            case StoodIn(names, day) if own:
                self._arrears.add(names, day)
            case Rejudged(names, start) if own:
                self._arrears.clear(names, start)
            case Received(names, start, versions) if own:
                for name, version in zip(names, versions, strict=True):
                    self._wanted.pop(name, None)
                    if self._delivered.get(name) != (start, version):
                        self._delivered[name] = (start, version)
                        self._unchecked.add(name)
            case Reviewed():
                self.histories.review(message)
            case Adjusted():
                self._adjustments[message.sequence] = message

    def obstacle(self) -> str | None:
        """Why scoring has not begun, where the user can help it."""
        if self._start or not self._past or not min(self._closed):
            return None
        short = f"up to {to_date(min(self._closed))} the feed holds less than the history"
        return self._first_days.mismatch() or short

    def messages(self, given: Plan) -> Iterator[Addressed]:
        """All that is due now. Each is computed when it is asked for."""
        yield from self._take_plan(given)
        if not (start := self._decided_start()) or not self._plan:
            return
        yield from self._new_heirs(start)
        for partition in sorted(self._owned - self._started):
            yield from self._begin(partition, start)
        due = self._origins(self._wanted, start) or self._outdated(self._plan)
        for partition, message in self._forecasts(due, start, self._plan):
            for name, version in zip(message.names, message.versions, strict=True):
                self._wanted.pop(name, None)
                self._delivered[name] = (message.start, version)
            yield partition, message
        owed = self._arrears.oldest(min(self._closed) - self._rules.restatement_days)
        for partition, message in self._forecasts(self._origins(owed, start), start, self._plan):
            if not message.fallback:
                yield partition, message

    def _take_plan(self, given: Plan) -> Iterator[Addressed]:
        if self._given == (given, self._adjustments):
            return
        self._given = (given, dict(self._adjustments))
        self._plan, self._unchecked = adjusted(given, self._adjustments.values()), set(self._delivered)
        self.histories.follow(given)
        if 0 in self._owned:
            yield from ((0, part) for part in plan_parts(self._plan))

    def _decided_start(self) -> Start | None:
        closed, chosen = min(self._closed), self._job.live_from
        if not self._start and chosen:
            self._start = starting(chosen, chosen, self._past)
        elif not self._start and not self._first_days.mismatch():
            self._start = self._first_days.start(closed, self._job.earliest)
        elif self._start and not self._start.handover:  # The first release did not note it.
            live_from = self._start.live_from
            self._start = Start(live_from, self._first_days.handover(closed, live_from), self._start.seeded)
        return self._start

    def _new_heirs(self, start: Start) -> Iterator[Addressed]:
        firsts, homes = self.histories.heirs(), defaultdict(list)
        for name in sorted(firsts.keys() - self._heirs):
            homes[partition_of(name, self._rules.partitions)].append(name)
        self._heirs.update(firsts)
        for partition in sorted(self._owned & homes.keys()):
            for at in range(0, len(homes[partition]), SERIES_PER_MESSAGE):
                names = homes[partition][at : at + SERIES_PER_MESSAGE]
                days = [max(firsts[name] + self._job.source.warm_up, start.live_from) for name in names]
                yield partition, Heirs(names, days)

    def _begin(self, partition: int, start: Start) -> Iterator[Addressed]:
        seed, rules, warm_up = self._job.seed, self._rules, self._job.source.warm_up
        if partition == 0:
            yield from ((0, part) for part in history_lines(seed, start.handover, rules))
        for part in initial_series(seed, self.histories, start, warm_up, partition, rules.partitions):
            yield partition, part
        self._started.add(partition)

    def _origins(self, wanted: Mapping[str, int], start: Start) -> dict[int, list[str]]:
        """The series that want a forecast for these days, by the day on which it starts."""
        origins = defaultdict(list)
        last = min(self._closed) + 1
        for name, day in wanted.items():
            if day == start.live_from <= last:
                # A feed that starts between two renewals gets the forecast that it would have had.
                warm = self.histories.of(entity_of(name)).first(name) + self._job.source.warm_up
                origins[min(day, max(renewal_start(day), warm))].append(name)
            elif day <= last:
                origins[day].append(name)
        return origins

    def _outdated(self, plan: Plan) -> dict[int, list[str]]:
        """The series whose forecast was made under another plan, by the day on which it starts."""
        origins, composers = defaultdict(list), {}
        unchecked, self._unchecked = self._unchecked, set()
        for name in sorted(unchecked & self._delivered.keys()):
            origin, version = self._delivered[name]
            account, _, entity = series_of(name)
            if (origin, entity) not in composers:
                composers[origin, entity] = Composer(plan.of(entity), origin)
            if version != composers[origin, entity].version(account):
                # An account that posts late may still be in an earlier week. A detector takes what fits.
                latest = renewal_start(min(self._closed))
                for start in {max(origin, latest), max(origin, renewal_start(latest - MAX_DELAY))}:
                    origins[start].append(name)
        return origins

    def _forecasts(
        self, origins: Mapping[int, list[str]], start: Start, plan: Plan
    ) -> Iterator[tuple[int, Forecasts]]:
        for origin, names in sorted(origins.items()):
            for entity, own in groupby(sorted(names, key=entity_of), entity_of):
                yield from self._forecast(origin, entity, own, start, plan.of(entity))

    def _forecast(
        self, origin: int, entity: str, names: Iterable[str], start: Start, plan: Plan
    ) -> Iterator[tuple[int, Forecasts]]:
        composer, history, homes = Composer(plan, origin), self.histories.of(entity), defaultdict(list)
        for name in names:
            homes[partition_of(name, self._rules.partitions)].append(name)
        for partition, waiting in homes.items():
            for at in range(0, len(waiting), SERIES_PER_FORECAST):
                known = history.before(origin, waiting[at : at + SERIES_PER_FORECAST], start.handover)
                for rows, forecast in forecast_each(
                    self._job.source, known, start.live_from, plan, self._job.on_failure
                ):
                    message = composer.message(known, rows, forecast)
                    if message.fallback:
                        self._arrears.postpone(message.names)
                    else:
                        self._arrears.clear(message.names, origin)
                    self._job.on_forecasts(len(rows))
                    yield partition, message
