"""Hard cases, through the whole default path with the real Chronos-2. Each is one account of one ledger."""

import zlib

import numpy as np
import pandas as pd
import pytest

import ledgerwatch

pytestmark = pytest.mark.model

DAYS = pd.date_range("2023-01-01", "2025-06-30")
FIRST = "2025-04-01"
SALES = ["2023-05-12", "2023-11-10", "2024-05-10", "2024-11-08", "2025-05-20"]
"""Fridays, but for the last: it has moved by a week and to a Tuesday."""
HOLIDAYS = ["2023-05-29", "2023-07-04", "2023-12-25", "2024-05-27", "2024-07-04", "2024-12-25", "2025-06-13"]
PERIOD_ENDS = pd.Timestamp("2022-12-30") + pd.to_timedelta(7 * np.cumsum([4, 4, 5] * 11), "D")
LAST_WEEKDAYS = pd.date_range(DAYS[0], DAYS[-1], freq="BME")


def trade(name, *changes, on=DAYS):
    """About 1,000 a day. A change is (days, factor)."""
    noise = np.random.default_rng(zlib.crc32(name.encode())).uniform(0.88, 1.12, len(DAYS))
    amounts = pd.Series(1000 * noise * DAYS.isin(on), DAYS)
    for days, factor in changes:
        amounts.loc[days] *= factor
    return amounts.round(2)


def span(first, last):
    return list(pd.date_range(first, last).strftime("%Y-%m-%d"))


def accounts():
    weekdays, sales = DAYS[DAYS.day_of_week < 5], pd.to_datetime(SALES)
    larger = [(LAST_WEEKDAYS[LAST_WEEKDAYS.month % 3 == 0], 2)]
    plain = trade("plain", ("2025-04-15", 3), ("2025-06-10", 0.2))
    made = {
        "constant": pd.Series(250.0, DAYS),
        "zero": pd.Series(0.0, DAYS),
        "plain": plain,
        "thousandfold": plain * 1000,
        "negated": -plain,
        "young": trade("young", ("2025-05-06", 4))["2025-04-07":],
    }
    changes = {
        "mistyped": [("2025-03-20", 1e9), ("2025-04-15", 3)],
        "promoted": [(sales, 3)],
        "settling": [(sales + pd.Timedelta(days=3), 3)],
        "unresponsive": [(sales[:-1], 1.8)],
        "recurring": [(span("2025-04-14", "2025-04-20") + span("2025-05-12", "2025-05-18"), 2)],
        "moved-up": [(slice("2025-04-10", None), 2)],
        "stopped": [(slice("2025-06-24", None), 0)],
        "drifting": [(span("2025-04-10", "2025-04-29"), np.linspace(1.05, 1.6, 20))],
    }
    made |= {name: trade(name, *own) for name, own in changes.items()}
    return made | {
        "bank": trade("bank", on=weekdays.difference(pd.to_datetime(HOLIDAYS))),
        "weekdays": trade("weekdays", (["2025-04-11", "2025-04-14"], 3), on=weekdays),
        "close": trade("close", *larger, on=LAST_WEEKDAYS),
        "calendar-close": trade("calendar-close", on=DAYS[DAYS.is_month_end]),
        "missed-close": trade("missed-close", ("2025-04-30", 0), on=LAST_WEEKDAYS),
        "early-close": trade(
            "early-close", on=LAST_WEEKDAYS.delete(-1).append(pd.to_datetime(["2025-06-27"]))
        ),
        "new-payday": trade("new-payday", on=DAYS[DAYS.day_of_week == np.where(DAYS < FIRST, 4, 1)]),
        "periods": trade("periods", on=PERIOD_ENDS),
    }


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    history = pd.concat(accounts(), names=["account", "date"]).rename("amount").reset_index()
    events = pd.DataFrame(
        [("Sale", day, "promotion", "") for day in SALES]
        + [("Bank holiday", day, "holiday", "") for day in HOLIDAYS]
        + [("Period", f"{day:%Y-%m-%d}", "period-end", "periods") for day in PERIOD_ENDS],
        columns=["name", "start", "kind", "accounts"],
    )
    settings = ledgerwatch.Settings(forecast={"cache": tmp_path_factory.mktemp("cache")})
    return ledgerwatch.backtest(history, FIRST, DAYS[-1], events=events, settings=settings, quiet=True)


def alerts(result, account):
    """The runs of flagged days, which idle days do not break."""
    days = result.days[result.days["account"] == account]
    days = days[(days["amount"] != 0) | (days["flagged"] == 1)]
    runs = days[days["flagged"] == 1].groupby((days["flagged"] == 0).cumsum())["date"]
    return [(f"{run.min():%m-%d}", f"{run.max():%m-%d}") for _, run in runs]


@pytest.mark.parametrize(
    "account", ["constant", "zero", "promoted", "settling", "bank", "close", "calendar-close", "periods"]
)
def test_what_the_calendar_explains_is_expected(result, account):
    days = result.days[result.days["account"] == account]
    assert alerts(result, account) == []
    assert (days["amount"] - days["q0.5"]).abs().sum() <= 0.2 * days["amount"].sum()


def test_quantiles_are_finite_and_ordered(result):
    quantiles = result.days[result.days["status"] == "scored"].filter(like="q0.").to_numpy()
    assert len(quantiles) > 1700
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()


@pytest.mark.parametrize("account", ["plain", "thousandfold", "negated"])
def test_neither_the_unit_nor_the_sign_changes_what_is_flagged(result, account):
    assert alerts(result, account) == [("04-15", "04-15"), ("06-10", "06-10")]


def test_a_mistyped_amount_does_not_hide_later_anomalies(result):
    assert alerts(result, "mistyped") == [("04-15", "04-15")]


def test_a_promotion_with_no_response_alerts_and_is_named(result):
    assert alerts(result, "unresponsive") == [("05-20", "05-20")]
    assert "during Sale" in result.alerts.set_index("account").loc["unresponsive", "summary"]


def test_an_incident_that_recurs_is_flagged_again(result):
    assert alerts(result, "recurring") == [("04-14", "04-20"), ("05-12", "05-18")]


def test_a_new_level_is_one_alert_that_closes_once_it_is_accepted(result):
    assert alerts(result, "moved-up") == [("04-10", "05-31")]


def test_a_drift_is_one_alert_dated_from_before_it_was_plain(result):
    ((start, end),) = alerts(result, "drifting")
    assert "04-10" <= start <= "04-17"
    assert "04-29" <= end <= "05-01"


def test_a_drop_to_zero_is_flagged_on_its_first_day(result):
    opened = next(e for e in result.events if e.subject == "stopped")
    assert (str(opened.data.start), str(opened.data.end)) == ("2025-06-24", "2025-06-24")


def test_friday_and_monday_of_a_weekday_account_are_one_run(result):
    assert alerts(result, "weekdays") == [("04-11", "04-14")]


def test_a_close_that_never_arrives_alerts(result):
    assert alerts(result, "missed-close") == [("04-30", "04-30")]


def test_a_close_that_comes_early_is_not_also_reported_missing(result):
    assert alerts(result, "early-close") == [("06-27", "06-27")]


def test_a_new_timetable_stops_alerting(result):
    found = alerts(result, "new-payday")
    assert found[0][0] == "04-01"
    assert found[-1] < ("06-01",)


def test_a_new_account_is_watched_within_weeks(result):
    statuses = result.days[result.days["account"] == "young"].set_index("date")["status"]
    assert (statuses["2025-04-27"], statuses["2025-04-28"]) == ("warming-up", "scored")
    assert alerts(result, "young") == [("05-06", "05-06")]
