"""The checks and the day totals together, through the whole backtest."""

import numpy as np
import pandas as pd
import pytest

import ledgerwatch
from benchmarks.books import devon
from benchmarks.books.scoring import standing
from ledgerwatch.engine.plan import Plan
from tests.checks.ledgers import books, dates, on, postings, raised, told, trading
from tests.checks.test_quiet import renumbered, year_ends

pytestmark = pytest.mark.model


@pytest.fixture
def backtest(tmp_path):
    def run(lines, first, last):
        settings = ledgerwatch.Settings(forecast={"cache": tmp_path})
        result = ledgerwatch.backtest(lines, first, last, settings=settings, quiet=True)
        return sorted(standing(result.events), key=lambda alert: alert.start)

    return run


def journals(name, days, legs):
    numbers = [f"{name}-{day:%F}" for day in days]
    parts = [postings(account, days, amount, 0.01, journal=numbers) for account, amount in legs.items()]
    other_side = -sum(part["amount"] for part in parts).round(2)
    return books(*parts, parts[0].assign(account=f"{name} offset", amount=other_side))


def month_ends():
    pay = {"wages": 300_000, "salaries": 150_000, "tax": 60_000, "pension": 30_000, "health": 20_000}
    return books(
        journals("daily", dates("B"), {"stock": 20_000}),
        journals("payroll", dates("MS") + pd.Timedelta(days=24), pay),
        journals("assets", dates("ME"), {"depreciation": 82_000}),
    )


@pytest.mark.parametrize("columns", [["journal"], []])
def test_a_missed_payroll_and_a_doubled_depreciation_are_one_alert_each(backtest, columns):
    lines = month_ends()
    again = lines[lines["journal"] == "assets-2025-10-31"].assign(journal="again")
    lines = books(lines[lines["journal"] != "payroll-2025-10-25"], again)
    payroll, depreciation = backtest(
        lines[["account", "date", "amount", *columns]], "2025-10-22", "2025-11-04"
    )
    assert (payroll.check, len(payroll.accounts)) == ("missing-entry", 6)
    assert sorted(depreciation.accounts) == ["assets offset", "depreciation"]


def test_the_third_year_end_close_raises_nothing(backtest):
    lines = trading()[["account", "date", "amount"]]
    closes = year_ends(lines, journals=False)[["account", "date", "amount"]]
    assert backtest(books(lines, closes), "2025-12-29", "2025-12-31") == []


def test_renumbered_accounts_are_one_notice_though_their_forecasts_go_on(backtest):
    assert [alert.check for alert in backtest(renumbered(), "2025-09-29", "2025-10-21")] == ["renamed"]


def test_severity_follows_money_against_the_ledger_s_size(backtest):
    lines = books(postings("sales", dates("D"), -100_000, 0.03), postings("fees", dates("D"), 20, 0.03))
    lines.loc[on(lines, "sales", "2025-10-03"), "amount"] = -31_000
    lines.loc[on(lines, "fees", "2025-10-06"), "amount"] = -259
    severities = {alert.account: alert.severity for alert in backtest(lines, "2025-10-01", "2025-10-07")}
    assert severities == {"sales": "moderate", "fees": "minor"}


def test_a_lumpy_account_alerts_only_beyond_its_own_record(backtest):
    days = pd.DatetimeIndex(np.random.default_rng(0).choice(dates("B", last="2025-09-20"), 30, replace=False))
    bills = postings("legal", days, 9000, 0.7)
    later = postings(
        "legal", ["2025-10-02", "2025-10-09"], np.array([bills["amount"].max() - 0.13, 900_001.37])
    )
    alerts = backtest(books(trading(), bills, later), "2025-10-01", "2025-10-10")
    assert [alert[1:] for alert in told(alerts)] == [("legal", "10-09", "10-09")]


@pytest.mark.data
def test_devon_s_january_as_first_published_is_a_handful_of_items(data):
    lines = devon.as_first_published(data).query("date < '2017-02-01'")
    alerts = raised(lines, "2017-01-01", "2017-01-31", Plan(calendars=(devon.CALENDAR,)))
    largest = max(alerts, key=lambda alert: alert.materiality)
    assert len(alerts) <= 5
    assert told([largest])[0][2:] == ("01-03", "01-31")
    assert largest.summary.startswith("Lines were repeated")


def test_a_silent_shop_is_one_item_with_the_accounts_that_its_journals_touch(backtest):
    web = journals("web", dates("D"), {"web sales": -60_000, "tax": -5_000})
    stores = journals("stores", dates("D"), {"store sales": -50_000, "tax": -4_000})
    lines = books(web[~web["date"].between("2025-10-13", "2025-10-19")], stores)
    (alert,) = backtest(lines, "2025-10-08", "2025-10-22")
    assert (alert.check, *told([alert])[0][2:]) == ("missing-batch", "10-13", "10-19")
    assert sorted(alert.accounts) == ["tax", "web offset", "web sales"]
    assert abs(float(alert.expected)) == pytest.approx(7 * 65_000, rel=0.05)
