"""Splits a simulated ledger into a history file and live transactions."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from ledgerwatch_models.simulator.tables import tables


@dataclass(frozen=True)
class Files:
    history: Path
    live: Path
    whole: Path
    events: Path


def by_id(events):
    return sorted(events, key=lambda event: event["id"])


def assert_same_alerts(live, backtest):
    """The model's last bits depend on how accounts are batched, so its estimates may differ by a cent."""

    def parts(event):
        data = event["data"] | {"summary": re.sub(r"[0-9,]+\.[0-9]+ expected", "", event["data"]["summary"])}
        estimates = [float(data.pop(name, 0)) for name in ("expected", "lower", "upper", "materiality")]
        return event | {"data": data}, estimates

    assert sorted(event["id"] for event in live) == sorted(event["id"] for event in backtest)
    for one, other in zip(map(parts, by_id(live)), map(parts, by_id(backtest)), strict=True):
        assert one == (other[0], pytest.approx(other[1], rel=1e-4, abs=0.011))


def transactions(ledger, first, last):
    rows = pd.concat(ledger.transactions(), ignore_index=True).sort_values("timestamp", kind="stable")
    rows = rows[rows["timestamp"].dt.floor("D").between(first, last)]
    return rows.assign(
        timestamp=rows["timestamp"].dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        amount=[f"{cents / 100:.2f}" for cents in rows["cents"]],
    ).drop(columns="cents")


def write_ledger(ledger, folder, first, last):
    made, live = tables(ledger), transactions(ledger, first, last)
    history = made["daily"][made["daily"]["date"] < first].rename(columns={"date": "timestamp"})
    frames = {"history": history, "live": live, "whole": pd.concat([history, live]), "events": made["events"]}
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return Files(**{name: folder / f"{name}.csv" for name in frames})
