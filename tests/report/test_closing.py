from types import SimpleNamespace

import pandas as pd

from ledgerwatch.engine.aggregate.past import total
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.rules import Rules
from ledgerwatch.offline.closing import closing_entries
from tests.database.records import counted, line


def test_a_backtest_s_totals_leave_out_the_year_end_close():
    monthly, ends = (
        {"sales": -900, "rent": 300, "wages": 400},
        pd.date_range("2024-01-31", periods=12, freq="ME"),
    )
    days = [to_day(end) for end in ends.date]
    posted = [
        line(name, str(amount), day, journal=f"J{day}") for day in days for name, amount in monthly.items()
    ]
    closed = {name: -12 * amount for name, amount in monthly.items()} | {"earnings": -2400}
    posted += [line(name, str(amount), days[-1], journal="close") for name, amount in closed.items()]
    chunks = [counted(*posted).lines]
    ledger = SimpleNamespace(past=total(chunks, Rules()), file=SimpleNamespace(chunks=chunks))
    found = closing_entries(ledger, pd.Series(ends[-3:]))
    assert {series.account: amount for series, amount in found.items()} == closed
    assert closing_entries(ledger, pd.Series(ends[:-1])) == {}
