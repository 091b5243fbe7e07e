"""Files forecasts under the days that they are for, asks for more, and stands in for those overdue."""

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.sums import net
from ledgerwatch.engine.aggregate.windows import WindowStore
from ledgerwatch.engine.blocks import BlockStore, Slots
from ledgerwatch.engine.books.keys import Mask
from ledgerwatch.engine.days import closing_from, renewal_end
from ledgerwatch.engine.detect.totals.day_state import Notes, lacks_forecast
from ledgerwatch.engine.detect.totals.fallback import fallback_bands
from ledgerwatch.engine.detect.totals.scoring import DEFAULT_THRESHOLDS
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.messages import FALLBACK_VERSION, RECENT_DAYS, Forecasts, Note
from ledgerwatch.engine.state import State
from ledgerwatch_models.history import Floats

_UNKNOWN = np.full(1, np.nan, np.dtype([("amounts", "<f4", RECENT_DAYS)]))


class Expectations:
    def __init__(self, state: State, days: BlockStore, windows: WindowStore, notes: Notes) -> None:
        self._days, self._windows, self._notes = days, windows, notes
        self._before_live = BlockStore(state, "before-live", _UNKNOWN)

    def keep_recent(self, live_from: int, block: int, slots: Slots, recent: Rows) -> None:
        """Keeps the history's last totals, until live ones have taken their place."""
        self._before_live.write(live_from, block)["amounts"][slots] = recent

    def accept(self, block: int, series: Rows, slots: Slots, forecasts: Forecasts, positions: Slots) -> Slots:
        """Files those of the `positions` that are waited for or replace others, and returns them."""
        start, end = forecasts.start, forecasts.start + forecasts.bands.shape[1] - 1
        own, versions = series[slots], np.array(forecasts.versions, np.uint64)[positions]
        timely = (start <= own["cursor"]) & (own["cursor"] <= end)
        better = (own["version"] != versions) | (own["fallback"] > forecasts.fallback)
        taken = timely & ((own["covered"] < own["cursor"]) | better)
        slots, positions, versions = slots[taken], positions[taken], versions[taken]
        cursors = series["cursor"][slots]
        for day in range(int(cursors.min(initial=end + 1)), end + 1):
            unscored = cursors <= day
            self._file(day, block, slots[unscored], forecasts, positions[unscored])
        series["version"][slots], series["fallback"][slots] = versions, forecasts.fallback
        series["delays"][slots] = np.array(forecasts.delays)[positions]
        series["covered"][slots], series["closing_from"][slots] = end, closing_from(start)
        return np.asarray(positions)

    def replace_fallback(
        self, block: int, slots: Slots, forecasts: Forecasts, positions: Slots, earliest: int
    ) -> dict[int, Slots]:
        """Files the model's bands over a fallback's, from `earliest` on. Gives the slots of each such day."""
        replaced = {}
        for day in range(max(forecasts.start, earliest), forecasts.start + forecasts.bands.shape[1]):
            given = ~np.isnan(forecasts.bands["expected"][positions, day - forecasts.start])
            if (stood_in := self._days.read(day, block)["fallback"][slots] & given).any():
                self._file(day, block, slots[stood_in], forecasts, positions[stood_in])
                replaced[day] = slots[stood_in]
        return replaced

    def request(self, series: Rows, closed: int, deadline: int) -> list[tuple[int, Slots]]:
        """Notes the forecasts that are newly wanted and their deadline. Gives each day with its series."""
        cursor = series["cursor"]
        lacking = lacks_forecast(series) & (cursor <= closed + 1) & (series["wanted"] != cursor)
        # While the forecaster stays away, there is no waiting for it each week anew.
        away = series["fallback"] & (series["version"] == FALLBACK_VERSION)
        series["deadline"][lacking & ~away] = deadline
        series["wanted"][lacking] = cursor[lacking]
        return _by_cursor(series, lacking)

    def stand_in(
        self, block: int, series: Rows, closed: int, now: int, live_from: int
    ) -> list[tuple[int, Slots]]:
        """For each series that has waited past its deadline. Gives each first day with its series."""
        overdue = lacks_forecast(series) & (series["cursor"] <= closed) & (series["deadline"] <= now)
        given = _by_cursor(series, overdue)
        for day, slots in given:
            recent = self._recent(block, series, day, live_from)[slots]
            bands = fallback_bands(recent, renewal_end(day) - day + 1)
            before = self._days.read(day - 1, block)[slots]
            stand_in = Forecasts(
                names=[],
                start=day,
                bands=bands,
                thresholds=np.where(before["note"] != 0, before["thresholds"], DEFAULT_THRESHOLDS),
                delays=series["delays"][slots].tolist(),
                versions=[FALLBACK_VERSION] * len(slots),
                notes=[Note()],
                noted=np.zeros(bands.shape, np.uint16),
                fallback=True,
            )
            self.accept(block, series, slots, stand_in, np.arange(len(slots)))
        return given

    def forget_before(self, day: int) -> None:
        self._before_live.forget_before(day)

    def save(self) -> None:
        self._before_live.save()

    def _file(self, day: int, block: int, slots: Slots, forecasts: Forecasts, positions: Slots) -> None:
        states, column = self._days.write(day, block), day - forecasts.start
        used, noted = np.unique(forecasts.noted[positions, column], return_inverse=True)
        notes = [self._notes.add(day, forecasts.notes[index]) for index in used.tolist()]
        states["band"][slots] = forecasts.bands[positions, column]
        states["note"][slots] = np.array(notes, np.uint64)[noted]
        states["thresholds"][slots] = forecasts.thresholds[positions]
        states["version"][slots] = np.array(forecasts.versions, np.uint64)[positions]
        states["fallback"][slots] = forecasts.fallback

    def _recent(self, block: int, series: Rows, origin: int, live_from: int) -> Floats:
        """The totals of the weeks before `origin`, without flagged ones."""
        filed, columns = self._before_live.read(live_from, block)["amounts"], []
        for day in range(origin - RECENT_DAYS, origin):
            amounts = money.to_floats(net(self._windows.read(day, block)))
            amounts[(day < series["first"]) | (self._days.read(day, block)["flagged"] != 0)] = np.nan
            if live_from - RECENT_DAYS <= day < live_from:
                known = filed[:, day - live_from]
                amounts = np.where(np.isnan(known), amounts, known)
            columns.append(amounts)
        return np.stack(columns, axis=1)


def _by_cursor(series: Rows, chosen: Mask) -> list[tuple[int, Slots]]:
    cursor = series["cursor"]
    return [(day, np.flatnonzero(chosen & (cursor == day))) for day in np.unique(cursor[chosen]).tolist()]
