"""The whole path, with the real commands, broker and model."""

import csv
from collections import Counter
from datetime import date
from decimal import Decimal

import pytest

from ledgerwatch_models.simulator.anomalies import Plant
from ledgerwatch_models.simulator.ledger import simulate
from tests.kafka.ledgers import assert_same_alerts, write_ledger

pytestmark = pytest.mark.kafka


@pytest.mark.model
def test_two_workers_and_the_forecaster_give_the_alerts_of_backtest(deployment):
    plants = [
        Plant("1000-cash", "magnitude_spike", date(2025, 11, 12), date(2025, 11, 12), size=6),
        Plant("4000-revenue", "magnitude_drop", date(2025, 11, 27), date(2025, 12, 3)),
    ]
    ledger = simulate(5, seed=3, years=range(2024, 2026), anomalies=False, plants=plants)
    files = write_ledger(ledger, deployment.folder, "2025-11-01", "2025-12-10")
    workers = [deployment.start("worker") for _ in range(2)]
    deployment.start("forecaster", "--history", files.history, "--events", files.events)
    deployment.create_source()
    deployment.wait(lambda: all(worker.ready() and worker.slots() == 1 for worker in workers))
    deployment.run("produce", files.live, "--close")

    expected = deployment.backtest(
        files.whole, "--events", files.events, "--from=2025-11-01", "--to=2025-12-10"
    )
    deployment.wait(lambda: deployment.scored("2025-12-10") == 5, 300)
    assert_same_alerts(deployment.read("alerts"), expected)
    assert {plant.account for plant in plants} <= {event["subject"] for event in expected}
    assert all(worker.metric("ledgerwatch_lines_total", outcome="counted") for worker in workers)


@pytest.mark.data("trust-fund")
def test_trust_fund_totals_equal_an_independent_sum(deployment, data):
    path, expected = data / "trust-fund/transactions.csv", Counter()
    with path.open() as file:
        for row in csv.DictReader(file):
            expected[row["account"], row["timestamp"]] += Decimal(row["amount"])
    worker = deployment.start("worker")
    deployment.run("produce", path, "--close")

    deployment.wait(lambda: expected.keys() <= deployment.totals().keys(), 400)
    assert deployment.amounts() == {key: amount for key, amount in expected.items() if amount}
    assert worker.metric("ledgerwatch_lines_total", outcome="counted") == 25_504
    assert deployment.read("rejected") == []


@pytest.mark.data("treasury")
@pytest.mark.model
def test_may_2009_through_kafka_flags_the_one_time_social_security_payment(deployment, data):
    account, events = "withdrawal.social_security_benefits", data / "treasury/events.csv"
    header, *rows = (data / "treasury/daily.csv").read_text().splitlines(keepends=True)
    dated = {row: row.split(",")[header.split(",").index("date")] for row in rows if account in row}
    whole, history, may = (deployment.folder / f"{name}.csv" for name in ("whole", "history", "may"))
    for path, first, end in (whole, "", "3000"), (history, "", "2009-05"), (may, "2009-05", "2009-06"):
        path.write_text(header + "".join(row for row, day in dated.items() if first <= day < end))
    deployment.start("worker")
    deployment.start("forecaster", "--history", history, "--events", events)
    for _ in range(2):  # its rows have no ids
        deployment.run("produce", may, "--close")

    expected = deployment.backtest(whole, "--events", events, "--from=2009-05-01", "--to=2009-05-29")
    deployment.wait(lambda: deployment.scored("2009-05-29"), 300)
    assert_same_alerts(deployment.read("alerts"), expected)
    alerts = [event["data"] for event in expected]
    assert any(one["start"] <= "2009-05-07" <= one["end"] and one["direction"] == "above" for one in alerts)
