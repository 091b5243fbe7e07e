"""First-time events through `forecast` and `backtest`, with real Chronos-2.

Both shops tripled in the spring sale, and only `north` responds to July's flash sale. A storm halved `coast`
in March. July's storm halves `port` and passes `inland` by.
"""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from ledgerwatch.cli.main import app

pytestmark = pytest.mark.model

DAYS = pd.date_range("2024-07-01", "2025-07-31")
MARCH, JULY = ("2025-03-11", "2025-03-13"), ("2025-07-15", "2025-07-17")
RESPONSES = {
    "north": {MARCH: 3, JULY: 3},
    "south": {MARCH: 3},
    "coast": {MARCH: 0.5},
    "port": {JULY: 0.5},
    "inland": {},
}
PAST = """name,start,end,kind,accounts
Spring Sale,2025-03-11,2025-03-13,promotion,north south
Ana,2025-03-11,2025-03-13,storm,coast
"""
COMING = """Flash Sale,2025-07-15,2025-07-17,promotion,north south
Bo,2025-07-15,2025-07-17,storm,port inland
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("ledger"), np.random.default_rng(0)
    daily = pd.DataFrame(random.normal(1000, 20, (len(DAYS), len(RESPONSES))), DAYS, list(RESPONSES))
    for account, responses in RESPONSES.items():
        for (first, last), multiple in responses.items():
            daily.loc[first:last, account] *= multiple
    daily.round(2).stack().rename_axis(["date", "account"]).rename("amount").to_csv(folder / "daily.csv")

    def run(command, events, out):
        (folder / "events.csv").write_text(events)
        files = [folder / "daily.csv", "--events", folder / "events.csv", "--out", folder / out]
        result = CliRunner().invoke(
            app,
            [command, *map(str, files), "--from", "2025-07-01", "--to", "2025-07-31"],
            env={"LEDGERWATCH_FORECAST__CACHE": str(folder / "cache")},
            catch_exceptions=False,
        )
        assert result.exit_code == 0, result.output
        return folder / out

    return run


def alerts(folder):
    events = map(json.loads, (folder / "alerts.jsonl").read_text().splitlines())
    return {event["subject"]: event["data"] for event in events if ".alert." in event["type"]}


def test_undeclared_events_alert_wherever_they_strike(run):
    assert set(alerts(run("backtest", PAST, "undeclared"))) == {"north", "port"}


def test_declared_only_the_missing_response_alerts_and_it_names_the_analogue(run):
    found = alerts(run("backtest", PAST + COMING, "declared"))
    assert set(found) == {"south"}
    assert (found["south"]["start"], found["south"]["end"]) == JULY
    assert found["south"]["analogues"] == ["Spring Sale 2025"]
    assert "during Flash Sale, going by Spring Sale 2025" in found["south"]["summary"]


def test_an_alert_says_when_there_was_nothing_to_go_by(run):
    found = alerts(run("backtest", PAST + "Walkout,2025-07-15,2025-07-17,strike,port\n", "abstained"))
    assert found["port"]["analogues"] == []
    assert "no earlier event like it" in found["port"]["summary"]


def test_forecast_steers_only_the_accounts_that_the_rows_name(run):
    plain, steered = (
        pd.read_csv(run("forecast", events, "july.csv"), index_col=["account", "date"])
        for events in (PAST, PAST + COMING)
    )
    assert steered.loc[("north", "2025-07-16"), "q0.5"] == pytest.approx(3000, rel=0.06)
    band = steered.loc[("inland", "2025-07-16"), ["q0.02", "q0.98"]].tolist()
    assert band == pytest.approx([500, 1000], rel=0.15)
    pd.testing.assert_frame_equal(steered.loc["coast"], plain.loc["coast"])
