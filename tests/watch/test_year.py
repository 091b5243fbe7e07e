"""One year of real payments, with errors planted, by each of the three ways in."""

import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.books import devon
from benchmarks.books.planting import plant
from tests.kafka.ledgers import by_id

pytestmark = [pytest.mark.slow, pytest.mark.data("devon")]
FIRST, LAST = date(2016, 11, 1), date(2017, 10, 31)


@pytest.fixture
def payments(data):
    """Every eighth account, with a year of history."""
    lines = devon.payments(data)
    lines = lines[lines["account"].isin(sorted(set(lines["account"]))[::8])]
    lines = lines[lines["date"].between("2015-11-01", str(LAST))].reset_index(drop=True)
    lines = plant(lines, FIRST, LAST, seed=0).lines.sort_values("date", kind="stable")
    return lines.assign(date=lines["date"].dt.strftime("%Y-%m-%d"), amount=lines["amount"].round(2))


@pytest.fixture
def replayed(desk, payments):
    payments.to_csv("whole.csv", index=False)
    desk.command(f"backtest whole.csv --from {FIRST} --as-of 2017-11-01")
    events = [json.loads(line) for line in Path("backtest/alerts.jsonl").read_text().splitlines()]
    assert len({event["data"].get("check") for event in events}) > 6
    return events


def test_overlapping_daily_exports_give_the_alerts_of_a_backtest(desk, payments, replayed):
    desk.export("history", payments, last="2016-10-31")
    for day in pd.date_range(FIRST, LAST):
        first, last, morning = (str((day + pd.Timedelta(days=shift)).date()) for shift in (-6, 0, 1))
        desk.export(last, payments, first, last)
        desk.watch(morning, "--from", str(FIRST))
    assert desk.events() == replayed
    desk.holds(payments)


@pytest.mark.kafka
def test_so_does_kafka(deployment, payments, replayed):
    live = payments["date"] >= str(FIRST)
    payments[~live].to_csv(history := deployment.folder / "history.csv", index=False)
    deployment.configure({"forecast": {"score_from": str(FIRST)}})
    deployment.create_source(1)
    deployment.send(payments[live].rename(columns={"date": "timestamp"}).to_dict("records"))
    account = payments["account"].iloc[-1]
    deployment.send([{"account": account, "timestamp": "2017-11-01T12:00:00Z", "amount": "0"}])
    deployment.start("worker")
    deployment.start_plain_forecaster(history)
    deployment.wait(lambda: len(deployment.read("alerts")) >= len(replayed), 300)
    assert [event | {"source": "ledgerwatch"} for event in by_id(deployment.read("alerts"))] == by_id(
        replayed
    )
