"""Where a day stands in its period, and the closes that follow from that."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.calendar.position import position
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.forecasting.forecast import LOWER, MEDIAN, UPPER
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.history import History, Series
from tests.forecasting.test_forecaster import Echo


def test_business_days_skip_weekends_and_holidays():
    memorial_day = date(2021, 5, 31)
    calendar = Calendar((Event("Memorial Day", memorial_day, memorial_day, "holiday"),))
    at = position(calendar, date(2021, 5, 27), date(2021, 6, 1))
    assert at.business.tolist() == [1, 1, 0, 0, 0, 1]
    assert at.business_days_left.tolist() == [1, 0, 0, 0, 0, 21]
    assert (at.closed_after[1], at.closed_before[-1], at.business_day[-1]) == (3, 3, 1)


def test_period_end_rows_replace_month_ends():
    ends = [date(2025, 1, 25), date(2025, 2, 22), date(2025, 3, 29)]
    calendar = Calendar(tuple(Event("Period", end, end, "period-end") for end in ends))
    first = date(2025, 1, 20)
    closes = np.flatnonzero(position(calendar, first, date(2025, 5, 5)).days_left == 0)
    assert [first + timedelta(int(day)) for day in closes] == [*ends, date(2025, 4, 30)]


@pytest.mark.parametrize(
    ("rule", "close", "amount"),
    [
        ("ME", "2024-02-29", 1000),
        ("ME", "2025-02-28", 1000),
        ("BME", "2024-08-30", 1000),
        ("BME", "2024-09-30", 2000),
        ("BME", "2024-12-31", 4000),
    ],
    ids=["leap-february", "february", "before-a-weekend", "quarter-end", "year-end"],
)
def test_a_close_is_expected_on_its_day_and_at_its_size(rule, close, amount):
    close = pd.Timestamp(close)
    days, origin = pd.date_range("2021-01-01", close), close.replace(day=1).date()
    sizes = np.select([days.month == 12, days.month % 3 == 0], [4000, 2000], 1000)
    noise = np.random.default_rng(0).uniform(0.9, 1.1, len(days))
    amounts = days.isin(pd.date_range(days[0], close, freq=rule)) * sizes * noise
    history = History((Series("accrual"),), days[0].date(), amounts[None])
    made = Forecaster(Echo()).forecast(
        history, [0], origin, close.days_in_month, Calendar(), Embeddings(), {}
    )
    (quantiles,) = made.quantiles
    assert np.flatnonzero(quantiles[:, MEDIAN]).tolist() == [close.day - 1]
    assert quantiles[close.day - 1, MEDIAN] == pytest.approx(amount, rel=0.2)
    assert 0.3 * amount < quantiles[close.day - 1, LOWER] < amount < quantiles[close.day - 1, UPPER]
