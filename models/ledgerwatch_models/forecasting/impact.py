"""The default mode: each series is cleaned, and then forecast as a busy or as a sparse one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.closing import closing_totals
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.embeddings.profiles import infer_profile
from ledgerwatch_models.forecasting.borrowing import borrow
from ledgerwatch_models.forecasting.busy import Pattern, busy_outlook, fit_pattern, is_busy
from ledgerwatch_models.forecasting.design import Design, design
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.forecasting.learning import Past, learnable
from ledgerwatch_models.forecasting.ledger import ledger_days
from ledgerwatch_models.forecasting.level import follow
from ledgerwatch_models.forecasting.outlook import Outlook
from ledgerwatch_models.forecasting.scale import recent_scale
from ledgerwatch_models.forecasting.sparse import sparse_outlook
from ledgerwatch_models.forecasting.store import Store, fingerprint
from ledgerwatch_models.history import History
from ledgerwatch_models.scenarios.analogues import Analogues

METHOD = 9
"""Part of the cache key of a fit. Raise it with any change that moves one."""
HISTORY_DAYS = 1096
"""No forecast reads further back than this from the start of its month."""
YOUNG_DAYS = 90
"""A series with fewer days before the month is fitted at each renewal."""


class Impact:
    """One forecast of some of a ledger's series."""

    def __init__(
        self,
        history: History,
        origin: date,
        days: int,
        calendar: Calendar,
        embeddings: Embeddings,
        profiles: Mapping[str, str],
        store: Store | None,
    ) -> None:
        self._origin, self._days = origin, days
        self._embeddings, self._profiles, self._store = embeddings, profiles, store
        month = origin.replace(day=1)
        self._first, self._last = month - timedelta(HISTORY_DAYS), origin - timedelta(1)
        self._now = (origin - self._first).days
        self._history = history
        self._ledger = ledger_days(history.sample().between(self._first, self._last))
        self._analogues = Analogues(history, calendar, origin, days, profiles, learned=embeddings.keys)
        horizon = max(origin.day - 1 + days, 31)
        self._design: Callable[[Calendar], Design] = cache(
            lambda own: design(own, month, HISTORY_DAYS, horizon, self._ledger.weekend)
        )

    def forecast(self, rows: Sequence[int], warned: set[str]) -> Forecast:
        own = self._history.select(rows).between(self._first, self._last)
        shape = len(rows), self._days
        quantiles, plausible = np.zeros((*shape, len(LEVELS))), np.zeros((*shape, 2))
        eventless, absent, closing = np.zeros((3, *shape))
        during, scale = np.zeros(shape, bool), np.zeros(len(rows))
        for at, row in enumerate(rows):
            columns = self._design(self._analogues.calendar(row))
            hidden = self._ledger.gaps | self._analogues.hidden(row, self._first, self._last)
            amounts = np.full(len(columns.columns), np.nan)
            amounts[: self._now] = np.where(hidden, np.nan, own.amounts[at])
            flagged = np.zeros(len(amounts), bool)
            flagged[: self._now] = own.flagged is not None and own.flagged[at]
            past = learnable(amounts, flagged & np.isfinite(amounts), self._first, HISTORY_DAYS)
            during[at] = self._analogues.during(row)
            if not past.unit:
                continue
            outlook = self._outlook(columns, past, own.series[at].account)
            quantiles[at] = np.sort(outlook.quantiles[: self._days] * past.unit)
            plausible[at] = np.sort(outlook.plausible[: self._days] * past.unit)
            eventless[at], absent[at] = (
                outlook.eventless[: self._days] * past.unit,
                1 - outlook.chance[: self._days],
            )
            scale[at] = abs(past.unit) * (recent_scale(past.totals[: self._now]) or 1)
            closing[at] = closing_totals(own.amounts[at], quantiles[at, :, MEDIAN], self._first)
        native = Forecast(own.series, self._origin, quantiles + 0.0, scale, eventless + 0.0, during=during)
        native = replace(native, absent=absent, plausible=plausible, closing=closing)
        return self._analogues.steer(native, rows, warned)

    def _outlook(self, columns: Design, past: Past, account: str) -> Outlook:
        grown = np.isfinite(past.totals[:HISTORY_DAYS]).sum() >= YOUNG_DAYS
        fitted = np.where(
            np.arange(len(past.totals)) < (HISTORY_DAYS if grown else self._now), past.totals, np.nan
        )
        if not is_busy(fitted):
            return sparse_outlook(columns, past, self._now)
        name = self._profiles.get(account) or infer_profile(fitted[: self._now], self._first)
        profile = borrow(self._embeddings, name, columns, self._origin.replace(day=1))
        key = fingerprint(METHOD, columns.digest, fitted, past.shifts, profile and profile.digest)
        if self._store and (held := self._store.get([key])):
            pattern = Pattern.unpacked(held[key])
        else:
            pattern = fit_pattern(columns, fitted, past.shifts, profile)
            if self._store:
                self._store.put({key: pattern.packed()})
        level = follow(past.totals, pattern.quantiles, pattern.knee, self._now)
        return busy_outlook(columns, past, pattern, level.quantiles, self._now)
