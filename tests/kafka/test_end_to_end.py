"""The whole path, with the real commands, broker and model."""

import csv
import json
from collections import Counter
from decimal import Decimal

import pandas as pd
import pytest

from ledgerwatch_models.simulator.anomalies import Plant
from ledgerwatch_models.simulator.ledger import simulate

pytestmark = pytest.mark.kafka


def by_id(events):
    return sorted(events, key=lambda event: event["id"])


def backtest_events(deployment, *arguments):
    deployment.run("backtest", *arguments, "--out", deployment.folder / "backtest")
    return [
        json.loads(line) for line in (deployment.folder / "backtest/alerts.jsonl").read_text().splitlines()
    ]


def scored(deployment, date):
    return sum(day == date and total["status"] == "scored" for (_, day), total in deployment.totals().items())


@pytest.mark.data
def test_trust_fund_totals_equal_an_independent_sum(deployment, data):
    path, expected = data / "trust-fund/transactions.csv", Counter()
    with path.open() as file:
        for row in csv.DictReader(file):
            expected[row["account"], row["timestamp"]] += Decimal(row["amount"])
    worker = deployment.start("worker")
    deployment.run("produce", path, "--close")

    last, accounts = max(day for _, day in expected), {account for account, _ in expected}
    deployment.wait(lambda: all(map(deployment.totals().__contains__, [(one, last) for one in accounts])))
    assert deployment.amounts() == {key: amount for key, amount in expected.items() if amount}
    assert worker.metric("ledgerwatch_lines_total", outcome="counted") == 25_504
    assert deployment.read("rejected") == []
