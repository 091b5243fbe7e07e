"""What real books do to day totals, through the whole default path. Each case has three years of history."""

import zlib

import numpy as np
import pandas as pd
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar

import ledgerwatch

pytestmark = pytest.mark.model

DAYS = pd.date_range("2022-07-01", "2025-12-31")
WEEKDAYS = DAYS.day_of_week < 5
YEAR_ENDS = DAYS.strftime("%m-%d") == "12-31"


def random(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def postings(name, size, on=True, noise=0.05):
    return pd.Series(size * (1 + noise * random(name).standard_normal(len(DAYS))) * on, DAYS)


def changed(amounts, days, factor):
    amounts = amounts.copy()
    amounts.loc[days] *= factor
    return amounts


def backtest(accounts, first, last, folder, **options):
    history = pd.concat(accounts, names=["account", "date"]).round(2).rename("amount").reset_index()
    settings = ledgerwatch.Settings(forecast={"cache": folder})
    return ledgerwatch.backtest(history.dropna(), first, last, settings=settings, quiet=True, **options).days


def flagged(days, account):
    return [f"{day:%m-%d}" for day in days["date"][(days["account"] == account) & (days["flagged"] == 1)]]


def company():
    revenue = pd.Series(-200_000.0 * DAYS.is_month_end + 2_400_000 * YEAR_ENDS, DAYS)
    wages = postings("wages", 9000, WEEKDAYS)
    for day in DAYS[YEAR_ENDS]:
        wages[day] -= wages[:day].sum()
    loan = pd.Series(0.0, DAYS[DAYS >= "2023-01-01"])
    loan.loc[["2023-01-01", "2025-10-14"]] = 250_000, 47_500
    quarterly = postings("quarterly", 60_000, (DAYS.day == 15) & (DAYS.month % 3 == 1), 0.08)
    quarterly["2025-10-15"] = 63_000
    annual = pd.Series(0.0, DAYS)
    annual.loc[["2023-09-04", "2024-09-02", "2025-09-05"]] = 24_000, 25_000, 26_500
    run = pd.Series(700_000 * random("run").uniform(0.7, 1.3, len(DAYS)) * (DAYS.day_of_week == 3), DAYS)
    run["2025-10-16"] = 2 * 750_000
    banking = WEEKDAYS & ~DAYS.isin(USFederalHolidayCalendar().holidays(DAYS[0], DAYS[-1]))
    bank = postings(
        "bank", np.where(banking, 1000, 30 * (random("cents").random(len(DAYS)) < 0.1)), noise=0.15
    )
    bank["2025-10-13"] = 600  # Columbus Day
    sales, bills = random("sales"), random("bills")
    return {
        "flipped": changed(revenue, "2025-10-31", -1),
        "revenue": revenue,
        "wages": wages,
        "loan": loan,
        "rent": changed(pd.Series(30_000.0 * DAYS.is_month_end, DAYS), "2025-11-30", 0),
        "fees": changed(postings("fees", 400, noise=0.09), slice("2025-10-01", None), 1.25),
        "toys": postings("toys", 5000, noise=0.1) * np.where(DAYS.month >= 11, 3, 1),
        "net": pd.Series(np.linspace(11_500, -1300, len(DAYS)), DAYS) + postings("net", 1, noise=150),
        "quarterly": quarterly,
        "bank": bank,
        "annual": annual,
        "run": run,
        "sales": pd.Series([sales.lognormal(6, 0.7, n).sum() for n in sales.poisson(0.5, len(DAYS))], DAYS),
        "legal": pd.Series(bills.lognormal(8, 1, len(DAYS)) * (bills.random(len(DAYS)) < 0.06), DAYS)
        * WEEKDAYS,
    }


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    return backtest(company(), "2025-07-01", DAYS[-1], tmp_path_factory.mktemp("cache"), calendars="US")


@pytest.mark.parametrize("account", ["revenue", "wages"])
def test_a_year_end_closing_entry_is_not_flagged(days, account):
    assert flagged(days, account) == []


@pytest.mark.parametrize("account", ["toys", "net", "quarterly", "annual", "sales", "legal"])
def test_seasons_trends_rare_payments_and_random_ones_are_ordinary(days, account):
    assert flagged(days, account) == []


@pytest.mark.parametrize(
    ("account", "day"),
    [("flipped", "10-31"), ("loan", "10-14"), ("rent", "11-30"), ("run", "10-16"), ("bank", "10-13")],
    ids=[
        "sign-despite-closes",
        "after-opening-balance",
        "sunday-month-end",
        "doubled-weekly-run",
        "holiday-trade",
    ],
)
def test_an_error_is_flagged_on_its_day_alone(days, account, day):
    assert flagged(days, account) == [day]


def test_a_leak_stays_flagged_until_it_is_accepted(days):
    found = [day for day in flagged(days, "fees") if day >= "10-01"]
    assert found[:61] == list(pd.date_range("2025-10-01", "2025-11-30").strftime("%m-%d"))
    assert found[-1] <= "12-04"


def test_a_missed_rent_is_flagged_among_bills_that_come_on_any_day(tmp_path):
    bills = postings("bills", 500, WEEKDAYS & (random("some days").random(len(DAYS)) < 0.6), 0.2)
    rent = changed(postings("rent", 9000, DAYS.is_month_end, 0), "2025-11-30", 0)
    days = backtest({"premises": bills + rent}, "2025-08-01", "2025-12-31", tmp_path)
    assert flagged(days, "premises") == ["11-30"]


def test_a_new_weekly_entry_is_flagged_until_it_is_a_habit(tmp_path):
    wednesdays = (DAYS.day_of_week == 2) & (DAYS >= "2025-03-01")
    accounts = {"trade": changed(postings("trade", 1000), wednesdays, 3)}
    found = flagged(backtest(accounts, "2025-03-01", "2025-07-31", tmp_path), "trade")
    assert found[:4] == ["03-05", "03-12", "03-19", "03-26"]
    assert found[-1] < "06-01"


def test_a_month_that_the_export_lacks_is_not_learned(tmp_path):
    accounts = {"trade": postings("trade", 1000, WEEKDAYS), "rent": postings("rent", 9000, DAYS.day == 5, 0)}
    accounts = {name: changed(amounts, "2025-10", 0) for name, amounts in accounts.items()}
    days = backtest(accounts, "2025-11-01", "2025-11-30", tmp_path)
    assert days["flagged"].sum() == 0
    assert (days["amount"] - days["q0.5"]).abs().sum() < 0.1 * days["amount"].sum()


def test_a_missed_payroll_is_flagged_where_the_weekend_is_friday_and_saturday(tmp_path):
    working = DAYS[~DAYS.day_of_week.isin([4, 5])]
    paydays = working.to_series().groupby(working.to_period("M")).max()
    payroll = changed(postings("payroll", 80_000, DAYS.isin(paydays), 0.02), "2025-08-31", 0)  # a Sunday
    accounts = {"payroll": payroll, "trade": postings("trade", 1000, DAYS.isin(working))}
    days = backtest(accounts, "2025-07-01", "2025-10-31", tmp_path, calendars="SA")
    assert flagged(days, "payroll") == ["08-31"]


def test_an_empty_working_sunday_is_flagged_in_china(tmp_path):
    from holidays import country_holidays

    china = country_holidays("CN", years=range(2022, 2026))
    trade = postings("trade", 1000, np.array([china.is_working_day(day) for day in DAYS.date]))
    accounts = {"kept": trade, "empty": changed(trade, "2025-09-28", 0)}
    days = backtest(accounts, "2025-09-01", "2025-10-31", tmp_path, calendars="CN")
    assert (flagged(days, "kept"), flagged(days, "empty")) == ([], ["09-28"])


@pytest.mark.parametrize("rise", ["step", "ramp"])
def test_an_event_like_christmas_eve_does_not_count_december_twice(tmp_path, rise):
    december = np.where(
        DAYS.month == 12, 1.4 if rise == "step" else 1 + 0.5 * np.minimum(DAYS.day / 20, 1), 1
    )
    eves = [f"{year}-12-24" for year in range(2022, 2026)]
    sales = changed(postings("shop", 1000 * december, noise=0.03), eves, 2)
    events = pd.DataFrame(
        [("Christmas Eve", day, "promotion", "") for day in eves]
        + [("Late opening", "2025-12-20", "", "Christmas Eve")],
        columns=["name", "start", "kind", "like"],
    )
    days = backtest({"shop": sales}, "2025-12-01", "2025-12-21", tmp_path, events=events).set_index("date")
    assert days.loc["2025-12-20", "q0.5"] == pytest.approx(2000 * december[DAYS == "2025-12-20"][0], rel=0.12)
