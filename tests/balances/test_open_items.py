"""Clearing accounts, accruals and prepayments."""

from dataclasses import replace
from datetime import date, timedelta

import polars as pl
import pytest

from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Corrected
from tests.balances.closes import ACCOUNTS, MONTHS, PLAN, Ledger, Withdrawn, end_of, findings, latest

AUGUST = date(2025, 8, 1)


def with_suspense(books, stops=date.max):
    """A receipt of 1,000 times its month's number, and one more, on each 5th. It is matched on the 9th."""
    for month in MONTHS:
        amount = 1000 * month.month + 1
        books.post(month.replace(day=5), "1000", "1900", amount)
        if month < stops:
            books.post(month.replace(day=9), "1900", "1100", amount)
        books.post(month, "1100", "4000", 2 * amount)
    return books


def with_payroll(books, short=0):
    for month in MONTHS:
        wages = 180_000 + 700 * month.month
        books.post(month.replace(day=25), "6000", "2250", wages)
        books.post(month.replace(day=25), "2250", "1000", wages - short * (month >= date(2025, 9, 1)))
    return books


def with_accruals(books, cost="6200", amount=28_000, missed=(), months=MONTHS):
    for month in months:
        journal = books.post(end_of(month), cost, "2100", amount, late=3)
        if month in missed:
            books.missed = journal
        else:
            books.post(end_of(month) + timedelta(1), "2100", cost, amount, late=2)
    return books


def with_insurance(books, until=date.max):
    for month in MONTHS:
        if month.month == 1:
            books.post(month.replace(day=4), "1200", "1000", 240_000)
        if month < until:
            books.post(end_of(month), "6300", "1200", 20_000, late=3)
    return books


@pytest.mark.parametrize("opened", [True, False])
def test_books_that_clear_raise_nothing(opened):
    books = with_insurance(with_accruals(with_payroll(with_suspense(Ledger(opened)))))
    assert findings(books.lines, first="2025-11-25") == []


@pytest.mark.parametrize("plan", [PLAN, Plan()], ids=["by name", "by behaviour"])
def test_a_suspense_account_that_stops_clearing_is_one_finding_with_its_items(plan):
    said = findings(with_suspense(Ledger(), stops=AUGUST).lines, plan, last="2025-12-31")
    (last,) = latest(said)
    assert (last.check, last.actual, to_date(last.start)) == ("uncleared", "-50005.00", date(2025, 8, 5))
    assert [item.date.month for item in last.open_items] == [8, 9, 10, 11, 12]
    assert last.open_items[0].age == last.day - to_day(date(2025, 8, 5))
    assert to_date(said[0].day) < date(2025, 9, 1)


def test_net_pay_that_clears_short_grows_and_is_corrected_by_the_entry_that_clears_it():
    books = with_payroll(Ledger(), short=6_200)
    journal = books.post("2026-01-06", "2250", "1000", 24_800)
    said = findings(books.lines, first="2025-09-01")
    assert len(latest(said)) == 1
    assert [one.actual for one in said] == ["-6200.00", "-12400.00", "-18600.00", "-24800.00", "-24800.00"]
    assert [item.amount for item in said[-2].open_items] == ["-6200.00"] * 4
    assert [one.corrected for one in said[-2:]] == [None, Corrected(date(2026, 1, 6), journal)]


@pytest.mark.parametrize("fee", [0, 0.02], ids=["to the cent", "never to the cent"])
def test_takings_that_are_always_in_transit_are_not_stuck(fee):
    books = Ledger()
    for number in range(260):
        day, takings = date(2025, 1, 1) + timedelta(number), 30_000 + 97 * number
        books.post(day, "1900", "4000", takings - 9_000)
        books.post(day, "1900", "4000", 9_000)
        books.post(day + timedelta(3), "1000", "1900", takings + round(takings * fee) * (-1) ** number)
    assert findings(books.lines, first="2025-08-25", last="2025-09-10") == []


def test_settlements_match_again_after_one_whose_takings_are_missing():
    books, lost = Ledger(), date(2025, 7, 7)
    for number in range(120):
        day, takings = date(2025, 5, 1) + timedelta(number), 30_000 + 97 * number
        for amount in (takings - 9_000 - number, 9_000 + number)[: 2 - (day == lost)]:
            books.post(day, "1900", "4000", amount)
        books.post(day + timedelta(1), "1000", "1900", takings)
    assert {one.actual for one in findings(books.lines, first="2025-07-25", last="2025-08-10")} == {
        "-9067.00"
    }


def test_a_line_that_may_clear_an_unknown_opening_balance_raises_nothing():
    def said(opened):
        books = with_suspense(Ledger(opened))
        books.post("2024-04-10", "1900", "4000", 70_000)
        return [one.actual for one in findings(books.lines, last="2025-07-02")]

    assert (said(opened=False), said(opened=True)) == ([], ["70000.00"])


def test_a_line_that_its_source_takes_back_is_not_open():
    books = with_suspense(Ledger())
    books.post("2025-07-14", "1000", "1900", 70_000)
    withdrawal = books.lines.tail(2).with_columns(withdrawn=True, known=pl.col("known") + 5)
    assert findings(pl.concat([books.lines, withdrawal]), last="2025-09-01") == []


def test_the_accrual_that_was_not_reversed_is_named_among_equal_ones_and_a_bonus_may_build_up():
    books = with_accruals(Ledger(), "6400", 45_000, missed=[AUGUST], months=MONTHS[1::2])
    journal = books.missed
    with_accruals(with_accruals(books), "6000", 60_000, missed=MONTHS, months=MONTHS[2::3])
    (found,) = findings(books.lines, first="2025-08-25", last="2025-11-20")
    assert (found.check, found.actual, found.journals) == ("unreversed", "-45000.00", [journal])
    assert found.summary.startswith("Accrual not reversed? GBP 45,000.00 of 31 August 2025")


def test_the_reversal_of_an_accrual_from_before_the_books_hides_no_later_one():
    books = with_accruals(Ledger(opened=False), missed=[AUGUST])
    books.post(MONTHS[0], "2100", "6200", 28_000)
    (found,) = findings(books.lines, first="2025-09-01", last="2025-10-10")
    assert (found.actual, found.journals) == ("-28000.00", [books.missed])


def test_an_accrual_that_is_set_against_its_invoice_is_settled():
    books = with_accruals(Ledger(), missed=[AUGUST])
    books.post("2025-09-08", "2100", "2000", 27_130)
    assert findings(books.lines, first="2025-09-01", last="2025-10-05") == []


def test_a_new_prepayment_is_unreleased_while_others_go_on_and_corrected_by_a_catch_up():
    books = with_insurance(Ledger())
    books.post("2025-07-07", "1200", "1000", 96_000, counterparty="Ingram Cloud")
    journal = books.post("2025-11-30", "6400", "1200", 40_000)
    opened, corrected = findings(books.lines, first="2025-10-20", last="2025-12-01")
    assert (opened.check, opened.actual, opened.open_items[0].counterparty) == (
        "unreleased",
        "96000.00",
        "Ingram Cloud",
    )
    assert corrected.corrected == Corrected(date(2025, 11, 30), journal)


def test_a_new_prepayment_is_released_by_a_rise_in_the_one_monthly_line():
    books = with_insurance(Ledger(), until=date(2025, 7, 1))
    books.post("2025-07-07", "1200", "1000", 96_000)
    for month in MONTHS[18:]:
        books.post(end_of(month), "6300", "1200", 28_153)
    assert findings(books.lines, first="2025-09-15", last="2025-11-01") == []


def test_releases_that_stop_leave_the_balance_standing():
    (found,) = findings(with_insurance(Ledger(), until=AUGUST).lines, first="2025-10-10", last="2025-11-05")
    assert (found.check, found.actual) == ("unreleased", "100000.00")


def test_a_role_that_is_given_later_looks_back_and_one_that_is_taken_away_withdraws():
    plans = [replace(PLAN, accounts=ACCOUNTS | {"1900": Account(role=role)}) for role in ("none", "clearing")]
    given = range(to_day(date(2025, 10, 20)), to_day(date(2025, 10, 25)))
    lines = with_suspense(Ledger(), stops=AUGUST).lines
    opened, withdrawn = findings(lines, lambda day: plans[day in given], "2025-10-01", "2025-10-31")
    assert (opened.day, opened.actual) == (given.start, "-27003.00")
    assert withdrawn == Withdrawn(opened.key, given.stop)


def test_an_item_clears_under_the_accounts_new_code():
    lines = with_suspense(Ledger()).lines
    renumbered = (pl.col("account") == "1900") & (pl.col("day") > to_day(date(2025, 8, 6)))
    lines = lines.with_columns(account=pl.when(renumbered).then(pl.lit("1950")).otherwise("account"))
    plan = Plan(accounts=ACCOUNTS | {"1950": Account(name="Suspense", formerly="1900")})
    assert findings(lines, plan, last="2025-10-01") == []


def test_a_restart_at_every_close_changes_nothing():
    books = with_accruals(with_payroll(with_suspense(Ledger(), AUGUST), 6_200), missed=[AUGUST])
    with_insurance(books).post("2025-07-07", "1200", "1000", 96_000)
    books.post("2025-09-03", "1000", "1100", 400_000)
    said = findings(books.lines, first="2025-08-20", last="2025-10-31")
    assert {one.check for one in said} == {"uncleared", "unreversed", "unreleased", "wrong-side"}
    assert findings(books.lines, first="2025-08-20", last="2025-10-31", restart=True) == said
