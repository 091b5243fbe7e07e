"""The balance checks beside the others, through a backtest."""

from datetime import date

import polars as pl

from benchmarks.books.balances import raised_without_forecasts
from tests.balances.closes import MONTHS, NAMES, Ledger
from tests.balances.test_open_items import AUGUST, with_accruals, with_insurance, with_payroll


def test_each_error_is_one_alert_that_is_named_for_it_and_shows_its_items():
    books = with_insurance(with_payroll(Ledger(), short=16_200))
    with_accruals(books, "6400", 45_000, missed=[AUGUST])
    books.post(MONTHS[18].replace(day=7), "1200", "1000", 96_000)
    books.post("2025-10-28", "2250", "1000", 32_400)
    day, known = (pl.col(name).cast(pl.Date) for name in ("day", "known"))
    lines = books.lines.select("account", "amount", "journal", date=day, posted_at=known).to_pandas()
    accounts = pl.DataFrame({"account": list(NAMES), "name": list(NAMES.values())}).to_pandas()
    alerts = raised_without_forecasts(lines, date(2025, 8, 25), date(2025, 10, 31), accounts=accounts)
    assert {
        (one.check, one.actual, len(one.open_items), bool(one.corrected)) for one in alerts if one.open_items
    } == {
        ("unreversed", "-45000.00", 1, False),
        ("unreleased", "96000.00", 1, False),
        ("uncleared", "-32400.00", 2, True),
    }
    assert "missing-entry" not in {one.check for one in alerts if "2100" in one.accounts}
