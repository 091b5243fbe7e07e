"""What puts an error right marks its alert as corrected, and raises nothing itself."""

from datetime import date

import pandas as pd
import pytest

from ledgerwatch.engine.published import Corrected
from tests.checks.ledgers import Watching, books, dates, double_entry, entry, told

ORMOND = "Ormond Paper Ltd"
FIXED = Corrected(date(2025, 10, 21), "C1")


def twice(amount=11_873.41, days=("2025-10-02", "2025-10-08"), reference="7731"):
    return books(*(entry(day, "6500", "2000", amount, ORMOND, reference=reference) for day in days))


def watched(*entries, last="2025-10-24"):
    return Watching(books(double_entry(), *entries), "2025-10-01").through(last)


@pytest.mark.parametrize(
    ("error", "fix"),
    [
        (twice(), ("2000", "6500", 11_873.41)),
        (twice(), ("1000", "6500", 11_873.41)),
        (entry("2025-10-08", "6500", "2000", 118_734.1, ORMOND), ("2000", "6500", 118_734.1)),
        (entry("2025-10-08", "6500", "2000", 118_734.1, ORMOND), ("2000", "6500", 106_860.69)),
        (entry("2025-10-08", "2000", "6500", 11_873.41, ORMOND), ("6500", "2000", 23_746.82)),
    ],
    ids=["reversed", "refunded", "slip reversed", "slip adjusted", "flip adjusted"],
)
def test_a_reversal_or_an_adjustment_corrects_its_alert(error, fix):
    watching = watched(error, entry("2025-10-21", *fix, ORMOND, "C1"), last="2025-10-20")
    (before,) = watching.alerts
    watching.review(before, "error")
    watching.restart()
    (after,) = watching.through("2025-10-24").alerts
    assert (before.corrected, after.alert, after.corrected) == (None, before.alert, FIXED)
    assert watching.news[-1][0] == "updated"


def test_to_pay_a_duplicate_invoice_does_not_correct_it():
    bills = double_entry().query("account == '2000' and counterparty == @ORMOND")
    paid = [
        entry(bill.date + pd.Timedelta(days=7), "2000", "1000", -bill.amount, ORMOND)
        for bill in bills.itertuples()
    ]
    (alert,) = watched(*paid, twice(), entry("2025-10-21", "2000", "1000", 11_873.41, ORMOND, "P1")).alerts
    assert (alert.check, alert.corrected) == ("duplicate", None)


@pytest.mark.parametrize(("dated", "posted"), [("2025-10-01", "2025-11-28"), ("2025-11-03", "2025-11-03")])
def test_a_missed_entry_that_is_posted_late_corrects_its_alert(dated, posted):
    days = dates("MS", "2024-07-01", "2025-11-01").drop("2025-10-01")
    rents = [entry(day, "6600", "1000", 7500, "Hollin") for day in days]
    late = entry(dated, "6600", "1000", 7500, "Hollin", "C1", posted_at=pd.Timestamp(posted))
    (alert,) = watched(*rents, late, last="2025-11-29").alerts
    assert told([alert]) == [("missing-entry", "6600", "10-01", "10-01")]
    assert alert.corrected == Corrected(date.fromisoformat(dated), "C1")


def test_a_confirmed_duplicate_hides_no_larger_one_in_a_young_small_ledger():
    larger = twice(15_020.77, ("2025-10-13", "2025-10-20"), "9954")
    lines = books(double_entry().query("date >= '2025-07-01'"), twice(), larger)
    watching = Watching(lines, "2025-10-01").through("2025-10-10")
    watching.review(watching.alerts[0], "error")
    assert [alert.actual for alert in watching.through("2025-10-21").alerts] == ["11873.41", "15020.77"]


def test_what_keeps_recurring_for_one_party_is_one_item():
    mondays = dates("W-MON", "2025-10-06", "2025-11-10")
    pairs = [
        twice(9000.5 + 101 * day.day, (day, day + pd.Timedelta(days=2)), f"R{day:%j}") for day in mondays
    ]
    (alert,) = watched(*pairs, last="2025-11-14").alerts
    assert (alert.check, alert.counterparty, f"{alert.start:%m-%d}") == ("duplicate", ORMOND, "10-08")
