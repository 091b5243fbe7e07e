"""A simulated retailer that trades in real time, with three anomalies in its last few days.

Writes the forecaster's files to FOLDER, sends two weeks of transactions, and then each as its time comes.
"""

import argparse
import json
import sys
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd

from ledgerwatch.runtime import connection
from ledgerwatch.runtime.produce import produce
from ledgerwatch.settings import KafkaSettings, load_settings
from ledgerwatch_models.errors import InputError, ServiceError
from ledgerwatch_models.simulator.anomalies import Plant
from ledgerwatch_models.simulator.ledger import Ledger, simulate
from ledgerwatch_models.simulator.tables import tables

TOPIC = "demo-transactions"
"""Whatever the settings say, so that made-up money never lands in a real feed."""
LIVE_DAYS = 14
OWNERS = {"cash": "treasury", "receivable": "billing", "accrual": "close", "revenue": "sales"}
PAUSE_SECONDS = 20


def retailer(began: date) -> Ledger:
    """Receivables post on every day of the week, so these show whenever the demo begins."""

    def plant(account: str, kind: str, first: int, last: int, size: float) -> Plant:
        return Plant(account, kind, began - timedelta(first), began - timedelta(last), size=size)

    plants = [
        plant("3000-receivable", "magnitude_drop", 3, 0, 0.05),
        plant("3001-receivable", "magnitude_spike", 2, 1, 5),
        plant("3002-receivable", "sign_reversal", 5, 4, -1),
    ]
    return simulate(12, seed=7, years=range(began.year - 2, began.year + 2), anomalies=False, plants=plants)


def write_files(ledger: Ledger, live_from: date, folder: Path) -> None:
    made = tables(ledger)
    daily, accounts = made["daily"], made["accounts"]
    daily[daily["date"] < str(live_from)].to_csv(folder / "daily.csv", index=False)
    accounts.assign(owner=accounts["profile"].map(OWNERS)).to_csv(folder / "accounts.csv", index=False)
    made["events"].to_csv(folder / "events.csv", index=False)


def send(kafka: KafkaSettings, rows: pd.DataFrame) -> None:
    def message(id_: str, account: str, at: datetime, cents: int) -> tuple[str, bytes]:
        fields = {"id": id_, "account": account, "timestamp": at.isoformat(), "amount": f"{cents / 100:.2f}"}
        return account, json.dumps(fields).encode()

    connection.run(produce(kafka, TOPIC, (message(*row) for row in rows.itertuples(index=False))))


def trade(kafka: KafkaSettings, folder: Path) -> None:
    """After a restart it goes on where it stopped. What it sends twice is counted once."""
    progress = folder / "progress.json"
    saved = json.loads(progress.read_text()) if progress.exists() else {}
    began = date.fromisoformat(saved["began"]) if saved else datetime.now(UTC).date()
    ledger, live_from = retailer(began), began - timedelta(LIVE_DAYS)
    if not saved:
        folder.mkdir(parents=True, exist_ok=True)
        write_files(ledger, live_from, folder)
    sent = pd.Timestamp(saved.get("sent", live_from), tz=UTC)
    rows = pd.concat(one[one["timestamp"] >= sent] for one in ledger.transactions()).sort_values("timestamp")
    while len(rows):
        now = datetime.now(UTC)
        if due := rows["timestamp"].searchsorted(pd.Timestamp(now).ceil("s")):
            send(kafka, rows[:due])
            rows = rows[due:]
        partial = progress.with_suffix(".partial")
        partial.write_text(json.dumps({"began": str(began), "sent": now.isoformat()}))
        partial.replace(progress)
        time.sleep(PAUSE_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--config", type=Path, help="settings that name the broker")
    arguments = parser.parse_args()
    try:
        trade(load_settings(arguments.config).kafka, arguments.folder)
    except (InputError, ServiceError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
