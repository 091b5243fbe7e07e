"""The one entry point for forecasts."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.forecasting.backbone import Backbone, Task
from ledgerwatch_models.forecasting.cache import Cached
from ledgerwatch_models.forecasting.forecast import MEDIAN, Forecast, Mode
from ledgerwatch_models.forecasting.quantiles import regrid
from ledgerwatch_models.history import History


class Forecaster:
    def __init__(self, backbone: Backbone, mode: Mode = "impact", cache: Path | None = None) -> None:
        self.backbone = Cached(backbone, cache) if cache else backbone
        self.mode = mode

    def forecast(
        self,
        history: History,
        rows: Sequence[int],
        origin: date,
        days: int,
        calendar: Calendar,
        embeddings: Any,
        profiles: Mapping[str, str],
    ) -> Forecast:
        chosen = history.select(rows)
        first = origin.replace(year=origin.year - 2, day=min(origin.day, 28))
        past = chosen.between(first, origin - timedelta(1)).amounts
        covariates = np.empty((0, past.shape[1] + days))
        if self.mode != "impact":
            from ledgerwatch_models.forecasting import paper_modes

            covariates = paper_modes.covariates(
                self.mode, calendar, embeddings, first, origin, origin + timedelta(days - 1)
            )
        tasks = [Task(row, covariates) for row in past]
        quantiles = regrid(self.backbone.predict(tasks, days), self.backbone.levels, normal=False)
        active = [np.abs(row[np.abs(row) > 0][-60:]) for row in past]
        scale = np.array([np.median(row) if len(row) else 0.0 for row in active])
        return Forecast(chosen.series, origin, quantiles, scale, quantiles[..., MEDIAN])
