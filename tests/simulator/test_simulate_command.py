from decimal import Decimal
from pathlib import Path

import pandas as pd

from ledgerwatch_models.simulator.ledger import simulate


def test_the_four_files_hold_the_ledger(command):
    assert "60 accounts from 2025-01-01 to 2025-12-31" in command(
        "simulate --out ledger --accounts 60 --seed 3 --first-year 2025 --years 1"
    ).out  # fmt: skip
    ledger = simulate(60, 3, years=range(2025, 2026))
    daily, events, accounts, labels = (
        pd.read_csv(f"ledger/{name}.csv") for name in ("daily", "events", "accounts", "labels")
    )
    assert daily["amount"].tolist() == ledger.history.amounts.ravel().tolist()
    assert accounts["account"].tolist() == daily["account"].unique().tolist()
    assert ["Black Friday", "2025-11-28", "2025-11-30", "promotion"] in events.iloc[:, :4].values.tolist()
    changed = daily[ledger.anomalous.ravel()]
    assert len(labels) > 0
    assert sorted(labels[["account", "date"]].values.tolist()) == sorted(changed.iloc[:, :2].values.tolist())


def test_transactions_add_up_to_the_days_of_the_configured_zone(command):
    Path("zone.toml").write_text('[ledger]\nzone = "America/New_York"')
    command("simulate --out ledger --accounts 2 --years 1 --transactions --config zone.toml")
    rows, daily = (
        pd.read_csv(f"ledger/{name}.csv", converters={"amount": Decimal})
        for name in ("transactions", "daily")
    )
    local = pd.to_datetime(rows["timestamp"]).dt.tz_convert("America/New_York").dt.date.astype(str)
    totals = daily[daily["amount"] != 0].set_index(["account", "date"])["amount"]
    assert rows.groupby(["account", local])["amount"].sum().to_dict() == totals.to_dict()


def test_a_missing_event_set_is_named(command):
    assert "none.json" in command("simulate --out ledger --event-set none.json", status=2).err


def test_a_folder_that_cannot_be_made_is_named(command):
    Path("file").touch()
    assert "Cannot write file/ledger" in command("simulate --out file/ledger --accounts 1", status=2).err


def test_the_company_is_written_with_journals_that_balance_to_the_cent(command):
    assert "18 errors from 2023-07-01" in command("simulate --out books --company --years 1").out
    lines = pd.read_csv("books/journal.csv", converters={"amount": Decimal})
    assert set(lines.groupby("journal")["amount"].sum()) == {0}
    assert len(pd.read_csv("books/errors.csv")) == 18
    assert "drop --accounts" in command("simulate --out books --company --accounts 3", status=2).err
