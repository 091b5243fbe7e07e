"""Devon County Council's payments, and the periods that are scored."""

from datetime import date

import pandas as pd

CALENDAR = "GB-ENG"
TUNING = (date(2016, 1, 1), date(2017, 12, 31))
SCORING = (date(2018, 1, 1), date(2019, 12, 31))
"""Held out: tune nothing on these years."""


def payments(data):
    """account, date, amount, department and counterparty."""
    return _read(data / "devon" / "payments.parquet")


def as_first_published(data):
    """The payments with January 2017 as it first came out, with rows repeated and amounts inflated."""
    lines, january = payments(data), _read(data / "devon" / "january-2017-as-first-published.parquet")
    others = lines[~lines["date"].between("2017-01-01", "2017-01-31")]
    return pd.concat([others, january]).sort_values("date", kind="stable", ignore_index=True)


def _read(path):
    lines = pd.read_parquet(path)
    return lines.assign(date=pd.to_datetime(lines["date"]))
