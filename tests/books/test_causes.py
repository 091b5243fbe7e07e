from datetime import date

import numpy as np

from ledgerwatch.engine.alerts.causes import Evidence, find_causes
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Cause
from ledgerwatch.report.terminal import print_findings
from ledgerwatch.runtime.delivery.notices import Notice
from ledgerwatch.runtime.delivery.wording import annotations
from tests.report import samples

TODAY = to_day(date(2025, 10, 1))


def causes(rows, actual, expected, first=TODAY, last=TODAY, columns=("counterparty", "department")):
    days, amounts, *values = map(np.array, zip(*rows, strict=True))
    evidence = Evidence(days, amounts.astype(float), dict(zip(columns, values, strict=True)))
    return find_causes(evidence, first, last, actual, expected)


def daily(amount, *values, until=TODAY):
    return [(day, amount, *values) for day in range(TODAY - 200, until + 1)]


def monthly(day_of_month, amount, *values):
    return [(to_day(date(2025, month, day_of_month)), amount, *values) for month in range(1, 10)]


def test_a_supplier_paid_too_much_is_named_with_its_department_and_no_other():
    rows = daily(100, "acme", "north") + daily(300, "bolt", "south") + [(TODAY, 5000, "acme", "north")]
    assert causes(rows, 5400, 400) == [
        Cause("counterparty", "acme", "5100.00", "100.00"),
        Cause("department", "north", "5100.00", "100.00"),
    ]


def test_the_missing_payment_is_the_one_that_was_due_not_the_one_that_is_largest_on_average():
    rows = monthly(1, 41_200, "landlord", "") + monthly(15, 900_000, "lender", "") + daily(50, "cafe", "")
    assert causes(rows, 50, 41_250) == [Cause("counterparty", "landlord", "0.00", "41200.00")]


def test_a_large_payment_that_was_due_is_not_blamed_for_a_smaller_one_that_was_not():
    rows = [*monthly(1, 900_000, "lender", ""), (TODAY, 900_000, "lender", ""), (TODAY, 40_000, "new", "")]
    assert causes(rows, 940_000, 900_000) == [Cause("counterparty", "new", "40000.00", "0.00")]


def test_a_silent_department_is_expected_to_have_had_its_share_of_a_promotion():
    rows = daily(-100, "north", until=TODAY - 1) + daily(-300, "south", until=TODAY - 1)
    rows += [(day, -1500, "south") for day in range(TODAY, TODAY + 3)]
    found = causes(rows, -4500, -6000, last=TODAY + 2, columns=["department"])
    assert found == [Cause("department", "north", "0.00", "-1500.00")]


def test_a_gap_that_is_spread_thinly_or_under_the_only_source_has_no_cause():
    rows = [row for number in range(20) for row in daily(100, f"v{number}", "tills")]
    rows += [(TODAY, 100, f"v{number}", "tills") for number in range(20)]
    assert causes(rows, 4000, 2000, columns=["counterparty", "source"]) == []


def test_an_account_with_no_past_blames_its_first_line_and_later_lines_are_ignored():
    rows = [(TODAY, 5_000_000, "quay", ""), (TODAY + 1, 9_000_000, "later", "")]
    assert causes(rows, 5_000_000, 0) == [Cause("counterparty", "quay", "5000000.00", "0.00")]


def test_notifications_and_the_terminal_name_causes_on_one_plain_line(capsys):
    event = samples.alert("rent", 0, causes=[Cause("cost_centre", "A\n\x1b[2JB", "0.00", "41200.00")])
    said = "cost centre A  [2JB: nothing, where 41,200 is usual."
    notice = Notice("open", 0, event.data)
    assert f"likely: {said}".lower() in annotations(notice, "")["description"].lower().splitlines()
    print_findings(samples.days(["rent"], [event]), [event], None)
    assert f"likely: {said}".lower() in capsys.readouterr().out.lower()


def test_a_monthly_settlement_does_not_swell_what_is_usual_for_the_daily_lines():
    paid = [(day, 2700, "tax office", "") for day in range(TODAY - 200, TODAY, 3)][::4]
    uneven = [(day + at % 5 * 2, *rest) for at, (day, *rest) in enumerate(paid[:-1])]
    rows = daily(-100, "stores", "") + daily(-200, "web", "", until=TODAY - 1) + uneven
    assert causes(rows, -100, -300) == [Cause("counterparty", "web", "0.00", "-200.00")]
