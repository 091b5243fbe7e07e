"""Whole years through Kafka, unattended, with the real model."""

import json
import random
from collections import Counter
from decimal import Decimal
from itertools import count

import pandas as pd
import pytest

from ledgerwatch_models.simulator.ledger import simulate
from ledgerwatch_models.simulator.tables import side_tables
from tests.kafka.ledgers import assert_same_alerts, transactions, write_ledger

pytestmark = [pytest.mark.kafka, pytest.mark.model, pytest.mark.slow]
MONTHS = [f"2025-{month:02}" for month in range(1, 13)]
PATIENCE = 1200


def statuses(deployment):
    return Counter(total["status"] for (_, day), total in deployment.totals().items() if day[:4] == "2025")


def test_a_year_with_the_forecaster_killed_twice_levels_off_and_equals_backtest(deployment):
    files = write_ledger(simulate(8, seed=11), deployment.folder, "2025-01-01", "2025-12-31")
    live = pd.read_csv(files.live, dtype=str)
    command = ("forecaster", "--history", files.history, "--events", files.events)
    deployment.configure({"ledger": {"archive_megabytes": 0}})  # or older days are kept until that is full
    deployment.create_source(1)
    worker, forecaster = deployment.start("worker"), deployment.start(*command)
    sizes = {}
    for month in MONTHS:
        deployment.send(live[live["timestamp"].str.startswith(month)].to_dict("records"))
        if month in ("2025-04", "2025-09"):
            deployment.wait(lambda log=forecaster.log, m=month: f"from {m}-01" in log.read_text(), PATIENCE)
            forecaster.kill()
            forecaster = deployment.start(*command)
        deployment.wait(lambda month=month: deployment.scored(f"{month}-26") == 8, PATIENCE)
        memory = [one.metric("ledgerwatch_process_resident_memory_bytes") for one in (worker, forecaster)]
        sizes[month] = (deployment.compacted_bytes("judge-state"), *memory)
    print(json.dumps(sizes))
    deployment.send([{"account": "1000-cash", "timestamp": "2026-01-01T12:00:00Z", "amount": "0"}])

    expected = deployment.backtest(
        files.whole, "--events", files.events, "--from=2025-01-01", "--to=2025-12-31"
    )
    deployment.wait(lambda: statuses(deployment) == {"scored": 8 * 365}, PATIENCE)
    assert len(expected) > 10
    deployment.wait(lambda: len(deployment.read("alerts")) >= len(expected), 60)
    assert_same_alerts(deployment.read("alerts"), expected)
    # State holds the ids of the last 100 days, so once that window is full it follows their number.
    lines = [
        live["timestamp"].between(*days).sum() for days in (("2025-03-22", "2025-07"), ("2025-09-22", "2026"))
    ]
    state, *memory = (
        winter / summer for summer, winter in zip(sizes["2025-06"], sizes["2025-12"], strict=True)
    )
    assert state < lines[1] / lines[0]
    assert max(memory) < 1.15


def booked(rows):
    """The accruals of a month's last days are booked on the fifth of the next."""
    day = pd.to_datetime(rows["timestamp"].str[:10])
    closing = rows["account"].str.endswith("accrual") & (day.dt.days_in_month - day.dt.day < 4)
    fifth = (day + pd.offsets.MonthBegin()).dt.strftime("%Y-%m-05T10:00:00Z")
    return rows.assign(posted_at=fifth.where(closing, rows["timestamp"])).sort_values(
        "posted_at", kind="stable"
    )


def changes(row, rng):
    """Most rows are right at once. Some are corrected, and some are entered twice and deleted."""
    wrong, twin = row | {"amount": "999999.99", "account": "1000-cash"}, row | {"id": f"{row['id']}-twin"}
    ways = (
        [("c", None, row)],
        [("c", None, wrong), ("u", wrong, row)],
        [("c", None, row), ("c", None, twin), ("d", twin, None)],
    )
    return rng.choices(ways, [98, 1, 1])[0]


def test_a_year_of_debezium_changes_ends_exact_and_month_ends_are_quiet(deployment):
    ledger, rng, positions = simulate(12, seed=12, anomalies=False), random.Random(0), count(1)
    table = booked(transactions(ledger, "2023-01-01", "2025-12-31"))
    exported, later = table[table["posted_at"] < "2025-01-15"], table[table["posted_at"] >= "2025-01-15"]
    history, events = deployment.folder / "history.csv", deployment.folder / "events.csv"
    exported.to_csv(history, index=False)
    side_tables(ledger)["events"].to_csv(events, index=False)
    deployment.configure(
        {"sources.main": {"debezium": True}, "forecast": {"events": events, "score_from": "2025-01-01"}}
    )
    deployment.create_source(1)
    deployment.start("worker")
    deployment.start("forecaster", "--history", history)

    def message(op, before, after, snapshot="false"):
        source = {"lsn": next(positions), "snapshot": snapshot}
        return (after or before)["id"], {"op": op, "before": before, "after": after, "source": source}

    *snapshot, last = (
        exported[exported["timestamp"] >= "2024-11"].sample(frac=1, random_state=0).to_dict("records")
    )
    deployment.send(
        [*(message("r", None, row, "true") for row in snapshot), message("r", None, last, "last")]
    )
    for month, rows in later.groupby(later["posted_at"].str[:7]):
        log = [message(*change) for row in rows.to_dict("records") for change in changes(row, rng)]
        deployment.send(log + log[-50:])  # as after a connector's restart
        if month == "2025-06":
            deployment.wait(lambda: deployment.scored("2025-06-20") == 12, PATIENCE)
            deployment.configure({"thresholds": {"min_amount": 250}})
    end = {"id": "end", "account": "1000-cash", "timestamp": "2026-01-20T12:00:00Z", "amount": "0"}
    deployment.send([message("c", None, end)])
    deployment.wait(lambda: statuses(deployment) == {"scored": 12 * 365}, PATIENCE)

    sums = Counter()
    for row in table[table["timestamp"] >= "2024-11"].itertuples():
        sums[row.account, row.timestamp[:10]] += Decimal(row.amount)
    assert deployment.amounts() == {key: amount for key, amount in sums.items() if amount}
    assert deployment.read("rejected") == []
    least = [
        deployment.totals()["1000-cash", day]["thresholds"]["min_amount"]
        for day in ("2025-06-20", "2025-12-01")
    ]
    assert least == [0, 250]
    told = [event for event in deployment.read("notifications") if event["data"]["start"][:4] == "2025"]
    opened = [event["data"] for event in told if event["type"].endswith("opened")]
    # The feed's twins are raised as they arrive, and must not outlive their deletion.
    twins = {alert["alert"] for alert in opened if alert["summary"].endswith("stands twice")}

    def withdrawn():
        events = deployment.read("alerts")
        return {event["data"].get("alert") for event in events if event["type"].endswith("withdrawn")}

    deployment.wait(lambda: twins <= withdrawn(), 15)
    opened = [alert for alert in opened if alert.get("alert") not in twins]
    print(json.dumps([alert["summary"] for alert in opened]))
    # Judged before their journals came, the three accrual accounts would raise 36 alerts and withdraw them.
    assert sum(alert.get("account", "").endswith("accrual") for alert in opened) <= 3
    assert {event["type"].split(".")[1] for event in told} <= {"alert"}
