"""A simulated ledger as the tables that Ledgerwatch reads."""

import orjson
import pandas as pd

from ledgerwatch_models.history import History
from ledgerwatch_models.simulator.ledger import Ledger

LABEL_COLUMNS = (
    *("account", "date", "type", "id", "family", "severity"),
    *("start", "end", "event", "description", "parameters"),
)


def tables(ledger: Ledger) -> dict[str, pd.DataFrame]:
    """`daily`, `events`, `accounts` and `labels`."""
    return {"daily": daily_table(ledger.history), **side_tables(ledger)}


def daily_table(history: History) -> pd.DataFrame:
    """Amounts are text, exact to the cent."""
    accounts = [series.account for series in history.series]
    dates = pd.date_range(history.start, history.end).strftime("%Y-%m-%d")
    rows = pd.MultiIndex.from_product([accounts, dates], names=["account", "date"]).to_frame(False)
    amounts = [f"{amount:.2f}" for amount in history.amounts.ravel().tolist()]
    return rows.assign(amount=pd.Series(amounts, dtype=object))


def side_tables(ledger: Ledger) -> dict[str, pd.DataFrame]:
    events = [(e.name, e.start, e.end, e.kind, " ".join(e.accounts)) for e in ledger.calendar.events]
    labels = [
        {
            **vars(label),
            "date": day,
            "parameters": orjson.dumps(label.parameters, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        }
        for label in ledger.labels
        for day in label.days
    ]
    return {
        "events": pd.DataFrame(events, columns=["name", "start", "end", "kind", "accounts"]),
        "accounts": pd.DataFrame(ledger.profiles.items(), columns=["account", "profile"]),
        "labels": pd.DataFrame(labels, columns=list(LABEL_COLUMNS)),
    }
