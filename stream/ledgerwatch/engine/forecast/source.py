"""Where forecasts come from: a model, or a file."""

from collections.abc import Sequence
from typing import Protocol

from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.forecasting.forecast import Forecast
from ledgerwatch_models.history import History


class ForecastSource(Protocol):
    @property
    def warm_up(self) -> int:
        """How old a series must be to get a forecast."""

    def forecast(self, history: History, rows: Sequence[int], live_from: int, plan: Plan) -> Forecast:
        """From the day after `history` to the end of that month."""
