import json
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.model

REFUNDS, BENEFITS = "withdrawal.irs_tax_refunds_individual", "withdrawal.social_security_benefits"


def test_the_demo_catches_what_it_planted_and_lets_the_promotion_pass(command):
    out, _ = command("demo")
    assert "it was expected: no alert" in out
    missed = [line for line in out.splitlines() if "MISSED" in line]
    assert out.count("  caught  ") + len(missed) == 12
    assert out.count("  caught  ") >= 11
    # Its supplier's bills vary so much that the slip looks ordinary, and the demo says so.
    assert all("Decimal slipped" in line for line in missed)
    assert Path("demo-report/report.html").stat().st_size > 20_000


@pytest.mark.usefixtures("ledger")
def test_a_model_folder_serves_where_there_is_no_network(command, monkeypatch):
    from huggingface_hub import constants, snapshot_download

    line = "forecast ledger.csv --from 2025-06-01 --to 2025-06-07 --only sales --out week.csv"
    folder = snapshot_download("amazon/chronos-2", allow_patterns=["config.json", "model.safetensors"])
    monkeypatch.setenv("LEDGERWATCH_FORECAST__MODEL", folder)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", "empty")
    command(line)
    assert pd.read_csv("week.csv")["q0.5"].tolist() == pytest.approx([50_000] * 7, rel=0.03)


@pytest.fixture
def treasury(command, data):
    def backtest(first, last, *accounts):
        only = [part for account in accounts for part in ("--only", account)]
        files = data / "treasury/daily.csv", "--events", data / "treasury/events.csv"
        command(f"backtest --from {first} --to {last}", *files, *only)
        return pd.read_csv("backtest/days.csv")

    return backtest


@pytest.mark.data("treasury")
def test_the_stimulus_payments_of_may_2008_are_flagged(treasury):
    days = treasury("2008-05-01", "2008-05-31", REFUNDS)
    assert days.nlargest(3, "amount")["flagged"].tolist() == [1, 1, 1]


@pytest.mark.data("treasury")
def test_the_one_time_social_security_payment_is_flagged(treasury):
    days = treasury("2009-05-01", "2009-05-31", BENEFITS).set_index("date")
    assert days.loc["2009-05-07", "flagged"] == 1


@pytest.mark.data("treasury")
@pytest.mark.slow
def test_2012_is_quiet_and_its_missing_statement_is_one_alert(treasury, monkeypatch):
    monkeypatch.delenv("LEDGERWATCH_FORECAST__CACHE")  # 600 account-months are worth keeping
    days = treasury("2012-01-01", "2012-12-31")
    assert len(days) == 50 * 366
    assert days["flagged"].mean() <= 0.0043  # the first release's share

    events = map(json.loads, Path("backtest/alerts.jsonl").read_text().splitlines())
    alerts = {event["data"]["alert"]: event["data"] for event in events if ".alert." in event["type"]}
    (alert,) = (one for one in alerts.values() if one["start"] <= "2012-06-06" <= one["end"])
    assert alert["check"] == "missing-batch"
    assert "the ledger posted nothing on 6 June" in alert["summary"]
