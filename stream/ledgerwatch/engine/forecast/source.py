"""Where forecasts come from: a model, or a file."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from ledgerwatch.engine.forecast.history import Known
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.errors import InputError, ServiceError
from ledgerwatch_models.forecasting.forecast import Forecast
from ledgerwatch_models.history import History


class ForecastSource(Protocol):
    @property
    def warm_up(self) -> int:
        """How old a series must be to get a forecast."""

    def forecast(self, history: History, rows: Sequence[int], live_from: int, plan: Plan) -> Forecast:
        """From the day after `history` to the end of that month."""


OnFailure = Callable[[Exception, list[str]], None]
"""Hears of a failure, and of the accounts that it befell. If it returns, they get fallback forecasts."""


def raise_failure(error: Exception, accounts: list[str]) -> None:
    raise error


def forecast_each(
    source: ForecastSource, known: Known, live_from: int, plan: Plan, on_failure: OnFailure
) -> Iterator[tuple[list[int], Forecast | None]]:
    """Groups of `known.rows` with their forecast, or None. One series that fails spoils no other."""
    pending = [known.rows]
    while pending:
        rows = pending.pop()
        try:
            forecast = source.forecast(known.history, rows, live_from, plan)
        except Exception as error:
            # A model that cannot be loaded fails every series alike.
            if len(rows) > 1 and not isinstance(error, InputError | ServiceError):
                pending += [rows[len(rows) // 2 :], rows[: len(rows) // 2]]
                continue
            on_failure(error, [known.history.series[row].account for row in rows])
            forecast = None
        yield rows, forecast
