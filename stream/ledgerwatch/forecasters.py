"""Where the schedule gets its forecasts: from the model, or from a file."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from ledgerwatch.engine.days import month_end, month_start, to_date, to_day
from ledgerwatch.engine.plan import Plan
from ledgerwatch.settings import ForecastSettings
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.forecasting.chronos import Chronos
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, WARM_UP_DAYS, Forecast
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.forecasting.scale import recent_scale
from ledgerwatch_models.forecasting.store import fingerprint
from ledgerwatch_models.forecasting.timesfm import TimesFM, is_timesfm
from ledgerwatch_models.history import History

LEARNED_DAYS = 1030
"""Before the start of a quarter. The history of its third month still holds them all."""


class Modelled:
    """Unless it is given embeddings, it fits them in the first live month and again each quarter."""

    warm_up = WARM_UP_DAYS

    def __init__(self, forecaster: Forecaster, embeddings: Embeddings | None = None) -> None:
        self.forecaster, self._given = forecaster, embeddings
        self._fitted: dict[str, dict[tuple[object, ...], Embeddings]] = {}
        """Each entity's last few."""

    def forecast(self, history: History, rows: Sequence[int], live_from: int, plan: Plan) -> Forecast:
        origin = to_day(history.end) + 1
        calendar = plan.calendar(history.start.year, to_date(origin).year)
        embeddings = self._given or self._fit(history, origin, live_from, plan)
        days = month_end(origin) - origin + 1
        return self.forecaster.forecast(
            history, rows, to_date(origin), days, calendar, embeddings, plan.profiles
        )

    def _fit(self, history: History, origin: int, live_from: int, plan: Plan) -> Embeddings:
        from ledgerwatch_models.embeddings.fit import fit_embeddings, fit_paths

        day = to_date(origin)
        until = max(
            day.replace(month=day.month - (day.month - 1) % 3, day=1), to_date(month_start(live_from))
        )
        since = max(history.start, until - timedelta(LEARNED_DAYS))
        known = history.sample().between(min(since, until), until - timedelta(1))
        known = known.select(np.flatnonzero(~np.isnan(known.amounts).all(axis=1)).tolist())
        calendar = plan.calendar(since.year, until.year)
        key = (fingerprint(until, known.series, known.amounts), calendar, frozenset(plan.profiles.items()))
        entity = history.series[0].entity
        if key not in (fitted := self._fitted.get(entity, {})):
            if self.forecaster.mode == "impact":
                learned = fit_paths(known, plan.profiles)
            else:
                learned = fit_embeddings(known, calendar, plan.profiles)
            fitted = dict(list(fitted.items())[-2:]) | {key: learned}
            self._fitted[entity] = fitted
        return fitted[key]


def model_forecaster(settings: ForecastSettings) -> Forecaster:
    model = settings.model
    backbone = TimesFM(model) if is_timesfm(model) else Chronos(model)
    return Forecaster(backbone, settings.mode, settings.cache)


def modelled(settings: ForecastSettings) -> Modelled:
    return Modelled(
        model_forecaster(settings), Embeddings.load(settings.embeddings) if settings.embeddings else None
    )


class Given:
    """Forecasts made elsewhere, one for each calendar month. Days that they lack stay unscored."""

    warm_up = 0

    def __init__(self, months: Sequence[Forecast]) -> None:
        self._months = {
            to_day(month.start): (month, {series: row for row, series in enumerate(month.series)})
            for month in months
        }

    def forecast(self, history: History, rows: Sequence[int], live_from: int, plan: Plan) -> Forecast:
        origin, chosen = to_day(history.end) + 1, history.select(rows)
        quantiles = np.full((len(rows), month_end(origin) - origin + 1, len(LEVELS)), np.nan)
        month, row_of = self._months.get(month_start(origin), (None, {}))
        for row, series in enumerate(chosen.series):
            if month and series in row_of:
                quantiles[row] = month.quantiles[row_of[series], origin - month_start(origin) :]
        medians = quantiles[..., MEDIAN]
        scales = [
            recent_scale(past) or recent_scale(ahead)
            for past, ahead in zip(chosen.amounts, medians, strict=True)
        ]
        return Forecast(chosen.series, to_date(origin), quantiles, np.array(scales), medians)
