"""Closing entries and opening balances, told from day totals alone."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.closing import not_activity
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.history import History, Series
from tests.forecasting.test_forecaster import Echo

DAYS = pd.date_range("2022-01-01", "2024-12-31")


def found(amounts):
    marked = not_activity(amounts.to_numpy(float), amounts.index[0].date())
    return [f"{day:%Y-%m-%d}" for day in amounts.index[marked]]


def closed(amounts, month_day="12-31"):
    amounts = amounts.astype(float)
    for day in DAYS[DAYS.strftime("%m-%d") == month_day]:
        amounts[day] -= amounts[:day].sum()
    return amounts


@pytest.mark.parametrize("month_day", ["12-31", "03-31", "04-05"])
@pytest.mark.parametrize("posts", [DAYS.day == 20, DAYS.day_of_week < 5], ids=["monthly", "daily"])
def test_each_year_end_close_is_found(month_day, posts):
    amounts = pd.Series(np.random.default_rng(0).uniform(900, 1100, len(DAYS)) * posts, DAYS)
    assert found(closed(amounts, month_day)) == [f"{year}-{month_day}" for year in (2022, 2023, 2024)]


def test_a_close_is_found_when_the_history_holds_only_part_of_its_year():
    amounts = closed(pd.Series(-200_000 * DAYS.is_month_end, DAYS))
    assert found(amounts["2022-09-10":]) == ["2022-12-31", "2023-12-31", "2024-12-31"]


def test_reversals_refunds_and_flipped_signs_are_activity():
    accrual = pd.Series(5000.0 * DAYS.is_month_end - 5000 * DAYS.is_month_start, DAYS)["2022-01-05":]
    sales = pd.Series(-200_000.0 * DAYS.is_month_end, DAYS)
    sales["2023-10-31"] *= -1
    assert found(accrual) == found(sales) == []


def test_a_first_day_out_of_scale_is_an_opening_balance():
    amounts = pd.Series(0.0, DAYS)
    amounts.iloc[[0, 1000]] = 250_000, 47_500
    assert found(amounts) == ["2022-01-01"]
    amounts.iloc[365] = 240_000
    assert found(amounts) == []


def test_a_day_that_was_called_an_error_is_not_learned_but_is_swept_up_by_the_close():
    amounts = pd.Series(100.0, DAYS)
    amounts["2024-06-12"] = 30_000
    history = History((Series("sales"),), DAYS[0].date(), closed(amounts).to_numpy(copy=True)[None])
    error = history.column(date(2024, 6, 12))
    history.withhold(0, slice(error, error + 1))
    made = Forecaster(Echo()).forecast(history, [0], date(2024, 12, 22), 10, Calendar(), Embeddings(), {})
    assert made.quantiles[0, :, MEDIAN] == pytest.approx(100, rel=0.01)
    assert made.closing[0, -1] == pytest.approx(-(30_000 + 365 * 100), rel=0.01)
