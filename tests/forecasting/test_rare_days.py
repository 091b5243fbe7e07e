"""Ordinary days that come too seldom to be learned by regression."""

import numpy as np
import pandas as pd
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar

import ledgerwatch

pytestmark = pytest.mark.model
DAYS = pd.date_range("2023-12-01", "2025-12-31")


@pytest.fixture(scope="module")
def flagged(tmp_path_factory):
    rng = np.random.default_rng(5)
    trade = pd.Series(rng.uniform(1800, 2600, len(DAYS)), DAYS)
    shop = trade.mask(DAYS.strftime("%m-%d") == "12-25", 0)
    repairs = pd.Series(rng.uniform(80, 900, len(DAYS)) * (rng.random(len(DAYS)) < 0.015), DAYS)
    repairs["2025-11":] = 0
    repairs.loc[["2025-11-06", "2025-11-19", "2025-12-09"]] = 320, 850, 5000
    # Tuesdays settle the weekend's sales. Veterans Day is the only holiday to fall on one.
    shut = DAYS.isin(USFederalHolidayCalendar().holidays(DAYS[0], DAYS[-1])) | (DAYS.day_of_week > 4)
    settled = trade.mask(DAYS.day_of_week == 1, 3 * trade).mask(shut, 0)
    wednesday = DAYS == "2025-11-12"
    prepaid = pd.Series(rng.normal(-18_000, 100, len(DAYS)) * DAYS.is_month_end, DAYS)
    prepaid[(DAYS.day == 8) & (DAYS.month % 3 == 2)] = np.array([50, 58, 47, 55, 61, 49, 56, 66]) * 1000
    accounts = {
        "deferred": settled.mask(wednesday, 8_800),
        "more-than-deferred": settled.mask(wednesday, 30_000),
        "prepaid": prepaid,
        "prepaid-too-fast": prepaid.mask(DAYS == "2025-11-30", -40_000),
        "shop": shop.mask(DAYS == "2025-11-11", 0),
        "young-shop": shop["2024-06":],
        "never-shut": trade.mask(DAYS == "2025-12-25", 0),
        "repairs": repairs,
        "refunds": -repairs,
        "suspense": repairs * np.where((repairs > 0).cumsum() % 2, 1, -1),
    }
    history = pd.concat(accounts, names=["account", "date"]).round(2).rename("amount").reset_index()
    settings = ledgerwatch.Settings(forecast={"cache": tmp_path_factory.mktemp("cache")})
    days = ledgerwatch.backtest(
        history, "2025-11-01", DAYS[-1], calendars="US", settings=settings, quiet=True
    ).days
    return lambda name: [
        f"{day:%m-%d}" for day in days["date"][(days["account"] == name) & (days["flagged"] == 1)]
    ]


def test_a_shop_may_shut_on_the_holiday_on_which_it_shut_before_and_on_no_other(flagged):
    assert ["12-25" in flagged(name) for name in ("shop", "young-shop", "never-shut")] == [False, False, True]
    assert "11-11" in flagged("shop")


@pytest.mark.parametrize("account", ["repairs", "refunds", "suspense"])
def test_an_unscheduled_bill_alerts_only_if_it_is_unusually_large(flagged, account):
    assert flagged(account) == ["12-09"]


def test_what_a_holiday_held_up_may_come_on_the_next_day_and_no_more(flagged):
    assert ["11-12" in flagged(name) for name in ("deferred", "more-than-deferred")] == [False, True]


def test_each_timetable_of_an_account_has_its_own_spread(flagged):
    assert (flagged("prepaid"), flagged("prepaid-too-fast")) == ([], ["11-30"])
