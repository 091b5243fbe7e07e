"""What a forecast learns from rare days: a late response to an event, and how far an account strays."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.forecasting.forecast import MEDIAN, UPPER
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.history import History, Series
from tests.forecasting.test_forecaster import Echo

ORIGIN = date(2025, 7, 1)
DAYS = pd.date_range("2023-01-01", "2025-07-31")
WEEKDAYS = DAYS.day_of_week < 5


def forecast(amounts, events=(), learn=False):
    """July of the first account."""
    series = tuple(Series(f"bank-{row}") for row in range(len(amounts)))
    history, calendar = History(series, DAYS[0].date(), np.array(amounts)).before(ORIGIN), Calendar(events)
    learned = fit_embeddings(history, calendar, {}) if learn else Embeddings()
    return Forecaster(Echo()).forecast(history, [0], ORIGIN, 31, calendar, learned, {})


def test_takings_that_settle_over_a_weekend_are_expected_on_monday():
    tuesdays = date(2023, 7, 11), date(2024, 7, 16), date(2025, 7, 15)
    sales = tuple(Event("Sale", day, day + timedelta(1), "promotion") for day in tuesdays)
    usual = pd.Series(1000.0 * WEEKDAYS, DAYS)
    for day in tuesdays:
        usual[[str(day + timedelta(3)), str(day + timedelta(6))]] = 2500, 4000
    noise = np.random.default_rng(0).lognormal(0, 0.12, (40, len(DAYS)))
    medians = forecast(usual.to_numpy() * noise, sales, learn=True).quantiles[0, :, MEDIAN]
    assert medians[[16, 17, 20, 21]] == pytest.approx([1000, 2500, 4000, 1000], rel=0.15)


def test_past_errors_do_not_dull_a_regular_account_but_a_lumpy_one_goes_by_its_record():
    random = np.random.default_rng(0)
    regular = 1000 * random.lognormal(0, 0.12, len(DAYS))
    regular[100:900:200] *= 5
    lumpy = 1000 * np.exp(0.3 * np.abs(random.standard_t(2.5, len(DAYS))).clip(max=15))
    (_, light), (_, heavy) = (forecast([amounts]).tails[0, 0] for amounts in (regular, lumpy))
    assert light < 0 < heavy
    assert forecast([-lumpy]).tails[0, 0, 0] == heavy


def test_an_account_that_posts_daily_may_do_so_in_a_month_that_used_to_be_empty():
    amounts = np.random.default_rng(0).uniform(900, 1100, len(DAYS)) * WEEKDAYS * (DAYS.month != 7)
    tuesday, saturday = forecast([amounts]).quantiles[0, [0, 4], UPPER]
    assert (tuesday > 900, saturday) == (True, 0)
