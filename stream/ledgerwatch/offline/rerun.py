"""Runs the engine again on stored books, under another plan. Nothing is written."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from sqlalchemy import Connection

from ledgerwatch.database import lines, past_days, series, trail
from ledgerwatch.engine.aggregate.past import Past, total
from ledgerwatch.engine.days import month_end, renewal_end, to_date, to_day
from ledgerwatch.engine.detect.totals.band import bands, forecast_of
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.engine.lines import Lines, Rows, series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.stored import Reviewed
from ledgerwatch.offline.replay import Replayed, replay
from ledgerwatch_models.forecasting.forecast import Forecast
from ledgerwatch_models.history import History, Series


@dataclass(frozen=True)
class Afresh:
    """The forecasts that are made again, where the stored ones will not do."""

    source: ForecastSource
    series: Collection[Series]
    since: int


@dataclass(frozen=True)
class StoredBooks:
    rules: Rules
    first: int
    last: int
    """These days are judged again, and earlier ones are history."""
    lines: Lines
    past: Past
    bands: dict[Series, Rows]
    """What each series was judged against, from `first` to the end of the last month."""
    verdicts: Sequence[Reviewed] = ()

    def rerun(self, plan: Plan, afresh: Afresh | None = None) -> Replayed:
        given = self._verdicts_by_day()
        return replay(
            [self.lines],
            self.past,
            (to_date(self.first), to_date(self.last)),
            self.rules,
            plan,
            _StoredForecasts(self, afresh),
            as_of=to_date(self.last + 1),
            reviewer=lambda events: next(given),
        )

    def _verdicts_by_day(self) -> Iterator[list[Reviewed]]:
        """Each comes after the close that it followed, and so quiets only what came later."""
        after = defaultdict(list)
        for one in self.verdicts:
            after[max(one.settled or to_day(one.alert.end), self.first - 1)].append(one)
        return (after[day] for day in count(self.first - 1))


def read_books(
    connection: Connection, rules: Rules, first: int, last: int, numbers: Collection[int] | None = None
) -> StoredBooks | None:
    """Of every series, unless some are named. None if they have no lines."""
    found, late = lines.with_lateness(connection, last, numbers)
    if not len(found):
        return None
    # A line that came late is replayed when it came, whenever it says that it was booked.
    rows, came = found.rows, rules.days.starts(found.rows["day"] + late) + rules.grace_ms
    rows["time"] = np.where(late > 0, np.maximum(rows["time"], came), rows["time"])
    ids = {one: number for number, one in enumerate(series.every(connection), 1)}
    own = list(map(series_of, found.names))
    judged = past_days.bands(connection, [ids[one] for one in own], first, month_end(last))
    verdicts = [one for one in trail.decisions(connection, 0) if isinstance(one, Reviewed)]
    by_series = dict(zip(own, judged, strict=True))
    return StoredBooks(rules, first, last, found, total([found], rules), by_series, verdicts)


@dataclass(frozen=True)
class _StoredForecasts:
    """No threshold moves a forecast, so the bands that days were judged against still hold."""

    books: StoredBooks
    afresh: Afresh | None

    @property
    def warm_up(self) -> int:
        return self.afresh.source.warm_up if self.afresh else 0

    def forecast(self, history: History, rows: Sequence[int], live_from: int, plan: Plan) -> Forecast:
        origin, first, afresh = to_day(history.end) + 1, self.books.first, self.afresh
        own = [history.series[row] for row in rows]
        made = past_days.no_bands(len(own), month_end(origin) - origin + 1)
        # The first forecast may begin a few days before the first day that is judged.
        skipped, start = max(first - origin, 0), max(origin - first, 0)
        for at, one in enumerate(own):
            stored = self.books.bands[one][start : start + made.shape[1] - skipped]
            made[at, skipped : skipped + len(stored)] = stored
        again = [at for at, one in enumerate(own) if afresh and one in afresh.series]
        if afresh and again and renewal_end(origin) >= afresh.since:
            made[again] = bands(afresh.source.forecast(history, [rows[at] for at in again], live_from, plan))
        return forecast_of(own, to_date(origin), made)
