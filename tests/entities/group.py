"""Three companies that share their account codes, and differ in size, habits and errors."""

from datetime import date

import numpy as np
import pandas as pd

FIRST, LIVE, LAST = date(2024, 11, 1), date(2025, 3, 1), date(2025, 3, 14)
SIZES = {"Atlas Ltd": 400.0, "Birch GmbH": 1.0, "Cedar Inc": 20.0}
"""Birch's errors are smaller than the noise in Atlas's totals."""


def books(entity, first=FIRST, last=LAST):
    """One journal a day in each of three accounts, against the bank."""
    random, rows = np.random.default_rng(len(entity) + ord(entity[0])), []
    for day in pd.date_range(FIRST, LAST).date:
        for account, usual in ("sales", -900), ("rent", 200), ("fees", 50):
            amount = round(usual * SIZES[entity] * random.uniform(0.95, 1.05), 2)
            journal = {
                "date": str(day),
                "journal": f"{day:%y%m%d}-{account}",
                "counterparty": f"{account} co",
            }
            rows += [journal | {"account": account, "amount": amount}]
            rows += [journal | {"account": "bank", "amount": -amount}]
    table = pd.DataFrame(rows).assign(entity=entity, currency="GBP")
    return _with_errors(table[table["date"].between(str(first), str(last))].copy(), entity)


def _with_errors(table, entity):
    if entity == "Cedar Inc":
        return table[table["date"] != "2025-03-10"]
    table.loc[table["journal"] == "250305-fees", "amount"] *= 30
    return table.round(2)


def group(**period):
    return pd.concat([books(entity, **period) for entity in SIZES]).sort_values("date", kind="stable")
