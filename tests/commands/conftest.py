import numpy as np
import pandas as pd
import pytest

from ledgerwatch import forecasters


class WeekdayMedians:
    """Stands in for Chronos-2 where a test is about the commands, and counts what it is asked."""

    name, levels = "weekday-medians", (0.01, 0.1, 0.5, 0.9, 0.99)

    def __init__(self):
        self.asked, self.interrupt_after = 0, None

    def predict(self, tasks, horizon):
        if self.interrupt_after is not None and self.asked >= self.interrupt_after:
            raise KeyboardInterrupt
        self.asked += len(tasks)
        medians = np.array(
            [np.resize(np.nanmedian(task.context[-21:].reshape(3, 7), 0), horizon) for task in tasks]
        )
        return np.nan_to_num(medians[..., None] + np.abs(medians[..., None]) * [-0.2, -0.1, 0, 0.1, 0.2])


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEDGERWATCH_FORECAST__CACHE", str(tmp_path / "cache"))


@pytest.fixture
def backbone(monkeypatch):
    backbone = WeekdayMedians()
    monkeypatch.setattr(forecasters, "Chronos", lambda *arguments, **options: backbone)
    return backbone


@pytest.fixture
def ledger():
    """Half of 2025 in three steady accounts, with one spike. It is also saved as ledger.csv."""
    random, dates = np.random.default_rng(0), pd.date_range("2025-01-01", "2025-06-30")
    sizes = {"0010": 1_000, "=rent": -100, "sales": 50_000}
    frame = pd.concat(
        pd.DataFrame(
            {"account": name, "date": dates, "amount": (size * random.normal(1, 0.02, len(dates))).round(2)}
        )
        for name, size in sizes.items()
    ).reset_index(drop=True)
    frame.loc[(frame["account"] == "sales") & (frame["date"] == "2025-06-11"), "amount"] = 400_000.01
    frame.to_csv("ledger.csv", index=False)
    return frame
