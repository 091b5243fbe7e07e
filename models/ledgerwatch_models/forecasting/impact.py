"""The default mode: each series is cleaned, and then forecast as a busy or as a sparse one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.closing import closing_totals, not_activity
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.embeddings.profiles import infer_profile
from ledgerwatch_models.forecasting.backbone import Backbone, CachedBackbone
from ledgerwatch_models.forecasting.borrowing import borrow
from ledgerwatch_models.forecasting.busy import (
    Pattern,
    busy_chances,
    busy_outlook,
    fit_pattern,
    is_busy,
    on_closed_days,
)
from ledgerwatch_models.forecasting.design import Design, design
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.forecasting.learning import Mask, Past, Span, learnable
from ledgerwatch_models.forecasting.ledger import ledger_days
from ledgerwatch_models.forecasting.level import Level, follow
from ledgerwatch_models.forecasting.outlook import Outlook
from ledgerwatch_models.forecasting.scale import recent_scale
from ledgerwatch_models.forecasting.second_opinion import (
    LEAST_MEMORY,
    STEADY,
    TRIAL_DAYS,
    Candidate,
    second_opinions,
    trial_days,
)
from ledgerwatch_models.forecasting.sparse import sparse_outlook
from ledgerwatch_models.forecasting.store import Store, fingerprint
from ledgerwatch_models.forecasting.tails import tail_weights
from ledgerwatch_models.history import Floats, History
from ledgerwatch_models.scenarios.analogues import Analogues

METHOD = 16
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
        backbone: Backbone,
        store: Store | None,
    ) -> None:
        self._origin, self._days = origin, days
        self._embeddings, self._profiles, self._store = embeddings, profiles, store
        self._backbone = CachedBackbone(backbone, store)
        month = origin.replace(day=1)
        self._first, self._last = month - timedelta(HISTORY_DAYS), origin - timedelta(1)
        self._now = (origin - self._first).days
        self._history = history
        self._ledger = ledger_days(history.sample().between(self._first, self._last))
        self._analogues = Analogues(history, calendar, origin, days, profiles, learned=embeddings.keys)
        self._horizon = max(origin.day - 1 + days, 31)
        self._design: Callable[[Calendar, bool], Design] = cache(
            lambda own, rests: design(own, month, HISTORY_DAYS, self._horizon, self._ledger.weekend, rests)
        )

    def forecast(self, rows: Sequence[int], warned: set[str]) -> Forecast:
        own = self._history.select(rows).between(self._first, self._last)
        flagged = np.zeros(own.amounts.shape, bool) if own.flagged is None else own.flagged
        booked = [own.booked(at) for at in range(len(rows))]
        shape, days = (len(rows), self._days), slice(self._days)
        quantiles, plausible = np.zeros((*shape, len(LEVELS))), np.zeros((*shape, 2))
        tails = np.zeros((*shape, 2))
        eventless, absent = np.zeros((2, *shape))
        (unit, scale), candidates = np.zeros((2, len(rows))), {}
        for at, row in enumerate(rows):
            past = self._past(row, own.amounts[at], flagged[at], booked[at])
            if not past.unit:
                continue
            columns = self._design(self._analogues.calendar(row), self._rests(past))
            outlook, candidate = self._outlook(columns, past, own.series[at].account)
            if candidate:
                candidates[at] = candidate
            quantiles[at], plausible[at] = outlook.quantiles[days], outlook.plausible[days]
            eventless[at], absent[at] = outlook.eventless[days], 1 - outlook.chance[days]
            tails[at] = outlook.tails if past.unit > 0 else outlook.tails[::-1]
            unit[at], scale[at] = past.unit, recent_scale(past.totals[: self._now]) or 1

        for at, (weights, theirs) in second_opinions(self._backbone, candidates).items():
            near = slice(min(len(weights), self._days))
            moved = weights[near, None] * (theirs[near] / abs(unit[at]) - quantiles[at, near])
            quantiles[at, near] += moved
            eventless[at, near] += moved[:, MEDIAN]

        quantiles, plausible = (np.sort(each * unit[:, None, None]) + 0.0 for each in (quantiles, plausible))
        medians = zip(booked, quantiles[..., MEDIAN], strict=True)
        native = Forecast(
            own.series,
            self._origin,
            quantiles,
            scale * np.abs(unit),
            eventless * unit[:, None] + 0.0,
            during=np.reshape([self._analogues.during(row) for row in rows], shape),
            absent=absent,
            plausible=plausible,
            tails=tails,
            closing=np.reshape([closing_totals(past, ahead, self._first) for past, ahead in medians], shape),
        )
        return self._analogues.steer(native, rows, warned)

    def _past(self, row: int, amounts: Floats, flagged: Mask, booked: Floats) -> Past:
        hidden = self._ledger.gaps | self._analogues.hidden(row, self._first, self._last)
        hidden |= not_activity(booked, self._first)
        coming = np.full(HISTORY_DAYS + self._horizon - self._now, np.nan)
        amounts = np.concatenate([np.where(hidden, np.nan, amounts), coming])
        flagged = np.concatenate([flagged, coming > 0]) & np.isfinite(amounts)
        return learnable(amounts, flagged, HISTORY_DAYS)

    def _rests(self, past: Past) -> bool:
        """Whether most of its weekend days come to under a quarter of a typical day."""
        weekday = (np.arange(len(past.totals)) + self._first.weekday()) % 7
        sizes = np.abs(past.totals[np.isin(weekday, self._ledger.weekend)])
        return bool(np.count_nonzero(sizes < 0.25) >= np.count_nonzero(sizes >= 0.25))

    def _outlook(self, columns: Design, past: Past, account: str) -> tuple[Outlook, Candidate | None]:
        fitted = past.totals.copy()
        if np.isfinite(fitted[:HISTORY_DAYS]).sum() >= YOUNG_DAYS:
            fitted[HISTORY_DAYS:] = np.nan
        if not is_busy(fitted):
            return sparse_outlook(columns, past, self._now), None
        pattern = self._pattern(columns, fitted, past.shifts, account)
        at, chances = columns.position, busy_chances(columns, past, self._now)

        def from_day(origin: int) -> tuple[Outlook, Level]:
            level = follow(past.totals[:origin], pattern.quantiles, pattern.knee)
            outlook = busy_outlook(at, chances, pattern, level.quantiles, origin)
            return on_closed_days(outlook, at, past.totals, origin), level

        outlook, level = from_day(self._now)
        wanders = level.memory >= LEAST_MEMORY
        outlook = replace(outlook, tails=tail_weights(past.posted[: self._now], level.past, wanders=wanders))
        totals = past.amounts[: self._now] * np.sign(past.unit)
        steady = np.median(chances[HISTORY_DAYS:][at.business[HISTORY_DAYS:] > 0]) >= STEADY
        if not wanders or not steady or not (trials := trial_days(totals, at.day_of_month)):
            return outlook, None
        own = np.vstack([from_day(day)[0].quantiles[:TRIAL_DAYS] for day in trials]) * abs(past.unit)
        ordinary = (chances > 0.5) & (at.holiday == 0) & (at.since_event > 0)
        return outlook, Candidate(totals, ordinary, trials, own)

    def _pattern(self, columns: Design, totals: Floats, shifts: list[Span], account: str) -> Pattern:
        name = self._profiles.get(account) or infer_profile(totals[: self._now], self._first)
        profile = borrow(self._embeddings, name, columns, self._origin.replace(day=1))
        key = fingerprint(METHOD, columns.digest, totals, shifts, profile and profile.digest)
        if self._store and (held := self._store.get([key])):
            return Pattern.unpacked(held[key])
        pattern = fit_pattern(columns, totals, shifts, profile)
        if self._store:
            self._store.put({key: pattern.packed()})
        return pattern
