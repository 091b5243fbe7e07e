import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ledgerwatch import forecasters
from ledgerwatch.database import lines, open_database, series, totals
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.offline import api
from ledgerwatch.settings import load_settings
from tests.plain_forecasts import PlainForecasts


@pytest.fixture(autouse=True)
def _plain_forecasts(monkeypatch):
    monkeypatch.setattr(forecasters, "modelled", lambda settings: PlainForecasts())
    monkeypatch.setattr(api, "Modelled", lambda *arguments: PlainForecasts())


@pytest.fixture
def books():
    """The first half of 2025 in three steady accounts. Sales spike on 11 June."""
    random, dates = np.random.default_rng(0), pd.date_range("2025-01-01", "2025-06-30").strftime("%Y-%m-%d")
    sizes = {"fees": 1_000, "rent": -100, "sales": 50_000}
    rows = [
        (name, day, round(size * random.normal(1, 0.02), 2)) for day in dates for name, size in sizes.items()
    ]
    frame = pd.DataFrame(rows, columns=["account", "date", "amount"])
    frame.loc[(frame["account"] == "sales") & (frame["date"] == "2025-06-11"), "amount"] = 400_000.01
    return frame


class Desk:
    """A folder of exports, and what the database says of them."""

    def __init__(self, command):
        self.command = command
        Path("exports").mkdir()

    def export(self, name, frame, first="", last="9"):
        frame[frame["date"].between(first, last)].to_csv(f"exports/{name}.csv", index=False)

    def watch(self, as_of, *more, status=0):
        return self.command(f"watch exports --as-of {as_of}", *more, status=status)

    def events(self):
        return [json.loads(line) for line in self.command("alerts --json").out.splitlines()]

    def story(self):
        return [
            (e["type"].split(".", 1)[1], e["data"].get("account"), e["data"]["start"]) for e in self.events()
        ]

    def holds(self, frame):
        """Asserts that the stored lines are these rows, and the totals their sums."""
        rows = [
            (account, day, Decimal(str(amount)))
            for account, day, amount in frame[["account", "date", "amount"]].to_numpy()
        ]
        sums = pd.DataFrame(rows).groupby([0, 1])[2].sum()
        first, last = (to_day(date.fromisoformat(day)) for day in frame["date"].agg(["min", "max"]))
        with open_database(load_settings()) as database, database.reading() as connection:
            stored = lines.of_days(connection, 0, 10**5)
            amounts = {
                (account, str(one.date)): Decimal(one.amount)
                for account in frame["account"].unique()
                for found in series.of_account(connection, account)
                for one in totals.of_series(connection, found, first - 400, last + 400)
            }
        columns = (
            stored.rows["series"].tolist(),
            stored.rows["day"].tolist(),
            money.texts(stored.rows["amount"]),
        )
        assert sorted(
            (stored.names[s], str(to_date(d)), Decimal(a)) for s, d, a in zip(*columns, strict=True)
        ) == sorted(rows)
        assert {key: amount for key, amount in amounts.items() if amount} == sums[sums != 0].to_dict()


@pytest.fixture
def desk(command):
    return Desk(command)
