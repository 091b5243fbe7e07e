"""Ordinary days that come too seldom to be learned by regression."""

import numpy as np
import pandas as pd
import pytest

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
    accounts = {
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
