"""A simulated ledger as the tables that Ledgerwatch reads."""

import json

import numpy as np
import pandas as pd

from ledgerwatch_models.simulator.ledger import Ledger

LABEL_COLUMNS = ("account", "date", "type", "id", "family", "severity", "start", "end", "event", "description")


def money_text(cents: "pd.Series[int]") -> "pd.Series[str]":
    return pd.Series([f"{amount / 100:.2f}" for amount in cents.tolist()], cents.index, dtype=object)


def tables(ledger: Ledger) -> dict[str, pd.DataFrame]:
    """`daily`, `events`, `accounts` and `labels`. Amounts are text, exact to the cent."""
    history = ledger.history
    dates = pd.date_range(history.start, history.end).strftime("%Y-%m-%d")
    daily = pd.MultiIndex.from_product([list(ledger.profiles), dates], names=["account", "date"]).to_frame(False)
    events = [(e.name, e.start, e.end, e.kind, " ".join(e.accounts)) for e in ledger.calendar.events]
    labels = [
        {**vars(label), "date": day, "parameters": json.dumps(label.parameters)}
        for label in ledger.labels
        for day in label.days
    ]
    return {
        "daily": daily.assign(amount=money_text(pd.Series(np.rint(100 * history.amounts.ravel()).astype(int)))),
        "events": pd.DataFrame(events, columns=["name", "start", "end", "kind", "accounts"]),
        "accounts": pd.DataFrame(ledger.profiles.items(), columns=["account", "profile"]),
        "labels": pd.DataFrame(labels, columns=[*LABEL_COLUMNS, "parameters"]),
    }
