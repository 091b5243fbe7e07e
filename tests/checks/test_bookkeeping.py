"""Right bookkeeping raises nothing, and an error is named for what it is and valued at its whole journal."""

import pandas as pd
import pytest

from tests.checks.ledgers import books, dates, double_entry, entry, raised, told

ORMOND = "Ormond Paper Ltd"


def alerts_with(*entries, first="2025-10-01", last="2025-10-24"):
    return raised(books(double_entry(), *entries), first, last)


def rents(days, party="Hollin Estates Ltd", **named):
    return books(*(entry(day, "6600", "1000", 7500, party, **named) for day in days))


def test_an_accrual_that_is_reversed_after_13_days_raises_nothing():
    accrual = entry("2025-09-30", "6500", "2000", 14_250.8, ORMOND)
    assert alerts_with(accrual, entry("2025-10-13", "2000", "6500", 14_250.8, ORMOND)) == []


def test_a_slip_that_is_cancelled_on_its_day_raises_nothing():
    slip = entry("2025-10-07", "6500", "2000", 118_734.1, ORMOND, "PI-1", "7731")
    right = entry("2025-10-07", "6500", "2000", 11_873.41, ORMOND, "PI-2", "7731")
    assert told(alerts_with(slip)) == [("slipped-decimal", "6500", "10-07", "10-07")]
    assert alerts_with(slip, slip.assign(amount=-slip["amount"]), right) == []


def test_a_liability_that_is_paid_off_exactly_raises_nothing():
    loans = [
        entry(day, "6000", "2500", 1500.25, "Zara") for day in dates("W-TUE", "2025-03-04", "2025-09-16")
    ]
    assert alerts_with(*loans, entry("2025-10-07", "2500", "1000", 1500.25 * len(loans), "Zara")) == []


@pytest.mark.parametrize("name", ["HOLLIN ESTATES LIMITED", "Hollin Estate Ltd"])
def test_a_landlord_whose_name_is_typed_otherwise_is_not_missed(name):
    earlier = rents(dates("MS", "2024-07-01", "2025-09-01"))
    assert told(alerts_with(earlier)) == [("missing-entry", "6600", "10-01", "10-01")]
    assert alerts_with(earlier, rents(["2025-10-01"], name)) == []


def test_rent_of_the_30th_may_be_paid_on_28_february():
    days = dates("MS", "2024-07-01", "2025-03-01") + pd.DateOffset(day=30)
    assert alerts_with(rents(days), first="2025-02-20", last="2025-03-31") == []


def test_one_of_two_equal_rents_is_missed_and_the_next_two_are_no_duplicates():
    days = dates("MS", "2024-07-01", "2025-11-01")
    units = [
        entry(day, "6600", "1000", 7500, "Hollin", f"{unit} {day}", f"UNIT{unit}-{day:%y%m}")
        for day in days
        for unit in (4, 5)
        if (unit, f"{day:%F}") != (5, "2025-10-01")
    ]
    (alert,) = alerts_with(*units, last="2025-11-04")
    assert (alert.check, alert.actual, alert.expected) == ("missing-entry", "7500.00", "15000.00")


def test_a_journal_in_two_currencies_balances_and_wakes_no_account():
    lines = entry("2025-10-07", "6500", "2000", 11_000.35, ORMOND).assign(currency=["", "EUR"])
    assert alerts_with(lines.assign(amount=[11_000.35, -12_941.18])) == []


def test_a_journal_with_a_short_side_does_not_balance():
    lines = entry("2025-10-07", "6500", "2000", 60_031.4, ORMOND, "J9").assign(amount=[60_031.4, -30_031.4])
    (alert,) = alerts_with(lines)
    assert (alert.check, alert.actual, alert.journals) == ("unbalanced-journal", "30000.00", ["J9"])


def test_a_duplicate_invoice_is_worth_its_gross_and_is_told_from_its_expense():
    def invoice(day, journal):
        lines = pd.DataFrame({"account": ["6500", "2200", "2000"], "amount": [17_654.9, 3530.98, -21_185.88]})
        return lines.assign(
            date=pd.Timestamp(day), journal=journal, counterparty=ORMOND, reference="INV-11005"
        )

    vat = [entry(day, "2200", "2000", 900 + day.day) for day in dates("W-MON", "2024-07-01")]
    (alert,) = alerts_with(*vat, invoice("2025-10-02", "A"), invoice("2025-10-14", "B"))
    assert (alert.check, alert.account, alert.actual, alert.journals) == (
        "duplicate",
        "6500",
        "21185.88",
        ["A", "B"],
    )
    assert "21,185.88" in alert.summary
    assert ORMOND in alert.summary


def swept(lines, day, accounts, into=None):
    balances = lines[lines["account"].isin(accounts) & (lines["date"] <= day)]
    close = balances.groupby("account", as_index=False)["amount"].sum().round(2)
    close = (
        books(close, pd.DataFrame({"account": [into], "amount": [-close["amount"].sum()]})) if into else close
    )
    return close.assign(
        amount=-close["amount"].round(2), date=pd.Timestamp(day), journal=f"close {accounts[0]}"
    )


def test_a_balance_sheet_that_is_closed_and_reopened_raises_nothing():
    lines = double_entry()
    lines = books(lines, swept(lines, "2024-12-31", ["4000", "6000", "6100", "6500"], "3100"))
    close = swept(lines, "2024-12-31", ["1000", "2000", "3100"])
    opening = close.assign(amount=-close["amount"], date=pd.Timestamp("2025-01-01"), journal="open")
    assert raised(books(lines, close, opening), "2024-12-28", "2025-01-04") == []


def test_a_closing_entry_hides_no_flipped_revenue_of_its_own_day():
    ends = dates("ME", "2024-07-01")
    fees = [entry(day, "1100", "4900", 200_000 + day.month * 1001.5, "Nordhaus") for day in ends]
    fees[-1]["amount"] *= -1
    lines = books(double_entry(), *fees).query("date >= '2025-01-01'")
    close = swept(lines, "2025-12-31", ["4000", "4900", "6000", "6100", "6500"], "3100")
    assert told(raised(books(lines, close), "2025-12-29", "2025-12-31")) == [
        ("flipped-sign", "4900", "12-31", "12-31")
    ]


def test_a_month_end_sale_that_is_credited_days_later_is_a_question_of_cut_off():
    sales = [
        entry(day, "1100", "4000", 9000 + 37.5 * day.day, "Brill") for day in dates("W-WED", "2024-07-01")
    ]
    sale, credit = (
        entry("2025-09-30", "1100", "4000", 14_400.5, "Brill", "S"),
        entry("2025-10-03", "4000", "1100", 14_400.5, "Brill", "C"),
    )
    (alert,) = alerts_with(*sales, sale, credit)
    assert (alert.check, alert.account, alert.journals) == ("cut-off", "4000", ["S", "C"])


def test_two_suppliers_that_are_missed_on_one_day_are_two_items():
    days = dates("MS", "2024-07-01", "2025-09-01")
    hosting = books(*(entry(day, "6700", "1000", 8200, "Cloudline") for day in days))
    assert sorted(alert.counterparty for alert in alerts_with(rents(days), hosting)) == [
        "Cloudline",
        "Hollin Estates Ltd",
    ]


def test_a_new_claimant_and_a_part_repayment_raise_nothing():
    def claim(day, person, amount):
        return entry(day, "6000", f"Liabilities:Owed:{person}", amount)

    earlier = [claim(f"2025-0{month}-10", f"person {month}", 90.5) for month in (2, 4, 6)]
    weekly = [claim(day, "Zara", 2000.5 + day.day) for day in dates("W-TUE", "2025-03-04")]
    repaid = entry("2025-10-15", "Liabilities:Owed:Zara", "Assets:Bank", 9000.0)
    banked = [entry(day, "Assets:Bank", "4000", 900.5 + day.day) for day in dates("W-MON", "2024-07-01")]
    assert alerts_with(*earlier, *weekly, *banked, repaid, claim("2025-10-07", "Max", 8045.52)) == []


def test_a_run_of_several_parties_that_does_not_come_is_one_item_worth_them_all():
    days = dates("MS", "2024-07-01", "2025-09-01")
    run = [
        entry(day, "6600", "1000", 7500, name, f"{name} {day}")
        for day in days
        for name in ("Ash", "Elm", "Yew")
    ]
    (alert,) = alerts_with(*run)
    assert (alert.check, alert.expected) == ("missing-entry", "22500.00")
