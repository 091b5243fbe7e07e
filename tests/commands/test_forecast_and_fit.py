from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import ledgerwatch
from ledgerwatch_models.embeddings.artefact import Embeddings

JUNE = "--from 2025-06-01 --to 2025-06-30"
EVENTS = "name,start\nSale,2025-02-14\nSale,2025-04-11\nSale,2025-06-13\n"
pytestmark = pytest.mark.usefixtures("backbone", "ledger")


def test_rows_from_the_first_day_on_leave_no_trace(ledger, monkeypatch):
    ledger = ledger[ledger["date"] != "2025-05-31"]
    earlier = ledger[ledger["date"] < "2025-06-01"]
    newcomer = pd.DataFrame({"account": ["new"], "date": [pd.Timestamp("2025-06-01")], "amount": 5.0})
    made = []
    for cache, history in enumerate([earlier, pd.concat([ledger, newcomer])]):
        monkeypatch.setenv("LEDGERWATCH_FORECAST__CACHE", f"cache-{cache}")
        made.append(ledgerwatch.forecast(history, "2025-06-01", "2025-06-30"))
    pd.testing.assert_frame_equal(*made)
    assert made[0].groupby("account")["q0.5"].median().tolist() == pytest.approx(
        [1_000, -100, 50_000], rel=0.03
    )


@pytest.mark.parametrize("name", ["june.csv", "new/june.parquet", "june.jsonl"])
def test_a_forecast_file_can_be_backtested(command, name):
    command(f"forecast ledger.csv {JUNE} --out {name}")
    out, _ = command(f"backtest ledger.csv --forecasts {name}")
    assert "Flagged 1 of 90 account-days" in out


def test_fitting_first_gives_the_forecast_that_learning_on_the_spot_does(command, monkeypatch):
    Path("events.csv").write_text(EVENTS)
    out, _ = command("fit ledger.csv --events events.csv --until 2025-05-31 --out learned")
    assert "1 event from 2 occurrences up to 2025-05-31" in out
    assert Embeddings.load("learned").until == date(2025, 6, 1)
    command(f"forecast ledger.csv {JUNE} --events events.csv --embeddings learned --out a.csv")
    monkeypatch.setenv("LEDGERWATCH_FORECAST__CACHE", "another")
    command(f"forecast ledger.csv {JUNE} --events events.csv --out b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_embeddings_that_have_seen_the_future_are_pointed_out(ledger, capsys):
    ledgerwatch.forecast(ledger, "2025-06-01", "2025-06-01", embeddings=ledgerwatch.fit(ledger))
    assert "have seen days from 2025-06-01 on" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--from 2024-01-01 --to 2024-01-31 --out a.csv", "no rows before 2024-01-01"),
        ("--from 2025-06-02 --to 2025-06-01 --out a.csv", "runs forwards"),
        (f"{JUNE} --out ledger.csv", "would overwrite"),
        (f"{JUNE} --out a.csv --embeddings nowhere", "nowhere"),
    ],
)
def test_mistakes_exit_with_one_message(command, line, message):
    assert message in command(f"forecast ledger.csv {line}", status=2).err
