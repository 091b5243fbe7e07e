from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.model

REFUNDS, BENEFITS = "withdrawal.irs_tax_refunds_individual", "withdrawal.social_security_benefits"


def test_the_demo_catches_what_it_planted_and_lets_the_promotion_pass(command):
    out, _ = command("demo")
    assert "it was expected: no alert" in out
    assert (out.count("caught"), out.count("MISSED")) == (4, 0)
    assert Path("demo-report/report.html").stat().st_size > 20_000


@pytest.fixture
def treasury(command, data):
    def backtest(first, last, *accounts):
        only = [part for account in accounts for part in ("--only", account)]
        files = data / "treasury/daily.csv", "--events", data / "treasury/events.csv"
        command(f"backtest --from {first} --to {last}", *files, *only)
        return pd.read_csv("backtest/days.csv")

    return backtest


@pytest.mark.data
def test_the_stimulus_payments_of_may_2008_are_flagged(treasury):
    days = treasury("2008-05-01", "2008-05-31", REFUNDS)
    assert days.nlargest(3, "amount")["flagged"].tolist() == [1, 1, 1]


@pytest.mark.data
def test_the_one_time_social_security_payment_is_flagged(treasury):
    days = treasury("2009-05-01", "2009-05-31", BENEFITS).set_index("date")
    assert days.loc["2009-05-07", "flagged"] == 1


@pytest.mark.data
def test_at_most_one_day_in_a_hundred_of_2012_is_flagged(treasury):
    days = treasury("2012-01-01", "2012-12-31", REFUNDS, BENEFITS)
    assert len(days) == 2 * 366
    assert days["flagged"].mean() <= 0.01
