"""Runs the warnings alone over a table of lines, as a backtest would."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.intraday.monitor import Monitor
from ledgerwatch.engine.intraday.quarters import first_quarter
from ledgerwatch.engine.lines import ADD, LINE, Lines
from ledgerwatch.engine.messages import Tick
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Warned


def lines_of(table, days):
    """From `account`, `timestamp` (with its zone), `amount` and perhaps `source`."""
    rows = np.zeros(len(table), LINE)
    rows["series"], names = pd.factorize(table["account"])
    rows["time"], rows["action"] = table["timestamp"].dt.as_unit("ms").astype("int64"), ADD
    rows["day"] = days.of(rows["time"])
    rows["amount"] = money.from_int64(
        np.rint(table["amount"].to_numpy(float) * money.MILLION).astype(np.int64)
    )
    details = {"source": pa.array(table["source"].tolist(), pa.string())} if "source" in table else {}
    return Lines(list(names), rows, details)


def replay(table, first, last, days, plan):
    """The events of the days from `first` to `last`. Earlier lines are history."""
    monitor, lines, first = Monitor(Rules(days), State()), lines_of(table, days), to_day(first)
    monitor.begin_history(first)
    monitor.add(lines.take(lines.rows["day"] < first))
    news = monitor.tick(Tick(0, first_quarter(days, first), 0), plan)
    for day in range(first, to_day(last) + 1):
        monitor.add(lines.take(lines.rows["day"] == day))
        news += monitor.tick(Tick(0, first_quarter(days, day + 1), 0), plan)
        monitor.settle(day, [])
    return [one.event for one in news if isinstance(one, Warned)]
