"""Balances on the wrong side, trial balances, and intercompany."""

from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import pytest

from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.books.stated import Rate, StatedBalance
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Corrected
from tests.balances.closes import ACCOUNTS, MONTHS, PLAN, Ledger, Withdrawn, end_of, findings, latest

SEPTEMBER, OCTOBER = date(2025, 9, 1), date(2025, 10, 1)


def over_released(opened=True):
    books = Ledger(opened)
    books.post("2024-01-04", "1200", "1000", 120_000)
    for month in MONTHS:
        books.post(end_of(month), "6300", "1200", 6_000)
    return books


def stating(*rows):
    stated = (
        StatedBalance(code, "", "", to_day(date.fromisoformat(day)), held * 10**6) for code, day, held in rows
    )
    return replace(PLAN, trial_balance=tuple(stated))


def test_an_asset_in_credit_is_one_finding_until_it_is_back_in_debit():
    books = over_released()
    journal = books.post("2026-01-08", "1200", "1000", 72_000)
    said = findings(books.lines, first="2025-09-01")
    assert [one.actual for one in said] == ["-6000.00", "-12000.00", "-18000.00", "-24000.00", "-24000.00"]
    (last,) = latest(said)
    assert (last.check, to_date(last.start), len(last.open_items)) == ("wrong-side", date(2025, 9, 30), 4)
    assert last.corrected == Corrected(date(2026, 1, 8), journal)


@pytest.mark.parametrize(("opening", "expected"), [(None, []), (24_000, []), (9_000, ["-15000.00"])])
def test_the_side_depends_on_the_opening_balance_so_needs_one(opening, expected):
    plan = stating(("1200", "2023-12-31", opening)) if opening else PLAN
    said = findings(over_released(opened=False).lines, plan, first="2025-11-01")
    assert [one.actual for one in latest(said)] == expected


def test_a_code_that_looks_like_equity_opens_no_list_of_spending():
    books = Ledger(opened=False)
    for month in MONTHS:
        books.post(month, "3100", "Assets:Bank", 50_000)
    assert findings(books.lines, Plan(), first="2025-12-20") == []


def test_a_bank_that_is_often_overdrawn_raises_nothing():
    books = Ledger()
    for number, month in enumerate(MONTHS):
        books.post(month.replace(day=2), "1000", "4000", 6_000_000 * (1 if number % 2 else -1))
    assert findings(books.lines, first="2025-10-20") == []


def trading():
    """Each month sells 10,000, and books a wage of 4,000 for its last day three days later."""
    books = Ledger()
    for month in MONTHS:
        books.post(month.replace(day=10), "1100", "4000", 10_000)
        books.post(end_of(month), "6000", "1000", 4_000, late=3)
    return books


def trial_balances(more_sales=0):
    rows = []
    for months, day in (21, "2025-09-30"), (22, "2025-10-31"):
        sales, wages = 10_000 * months + more_sales, 4_000 * months
        held = {"1000": 5_000_000 - wages, "3000": -5_000_000, "1100": sales, "4000": -sales, "6000": wages}
        rows += [(code, day, amount) for code, amount in held.items()]
    return stating(*rows)


def test_a_trial_balance_waits_for_the_closing_journals():
    assert findings(trading().lines, trial_balances(), "2025-09-25", "2025-11-15") == []


def test_a_journal_that_the_feed_lacks_is_one_finding_until_it_comes():
    books = trading()
    journal = books.post("2025-09-12", "1100", "4000", 700, late=65)
    opened, corrected = findings(books.lines, trial_balances(700), "2025-09-25", "2025-11-20")
    assert (opened.check, opened.gap, to_date(opened.day)) == ("trial-balance", -700, date(2025, 9, 30))
    assert "Trade debtors lacks a debit of GBP 700.00; Sales lacks a credit of GBP 700.00" in opened.summary
    assert corrected.corrected == Corrected(date(2025, 9, 12), journal)


def group(references=True, rate=lambda month: 1.17):
    """UK charges DE, in euros, and SUB. DE books September's 4,500 short, and SUB does not book October's."""
    books = Ledger(opened=False)
    for number, month in enumerate(MONTHS):
        for other, currency, fee in ("DE", "EUR", 18_000 + 311 * number), ("SUB", "GBP", 2_400 + 7 * number):
            about = {"reference": f"{other}{number}" * references, "late": 3}
            books.post(end_of(month), "1300", "4000", fee, entity="UK", counterparty=f"{other} Ltd", **about)
            owed = round(fee * rate(month), 2) - 4_500 * (month == SEPTEMBER) if other == "DE" else fee
            if (other, month) != ("SUB", OCTOBER):
                books.post(end_of(month), "6400", "1300", owed, entity=other, currency=currency, **about)
    return books


def differences(said):
    return {(series_of(one.series[0]).entity, one.actual, one.corrected) for one in latest(said)}


@pytest.mark.parametrize("references", [True, False])
def test_each_pair_of_companies_that_differs_is_told_from_the_side_that_is_short(references):
    said = findings(group(references).lines, first="2025-09-25", last="2025-11-30")
    assert {one.check for one in said} == {"intercompany"}
    assert differences(said) == {("DE", "4500.00", None), ("SUB", "2547.00", None)}


def test_a_table_of_rates_explains_a_jump_and_a_late_entry_corrects_each_difference():
    def rate(month):
        return 1.25 if month >= date(2025, 8, 1) else 1

    rates = tuple(Rate("EUR", to_day(month), 1 / Decimal(rate(month))) for month in MONTHS)
    books, day = group(rate=rate), date(2025, 11, 24)
    short = books.post(day, "6400", "1300", 4_500, entity="DE", currency="EUR")
    missing = books.post(day + timedelta(1), "6400", "1300", 2_547, entity="SUB")
    said = findings(books.lines, replace(PLAN, rates=rates), "2025-08-25", "2025-11-30", restart=True)
    assert differences(said) == {
        ("DE", "4500.00", Corrected(day, short)),
        ("SUB", "2547.00", Corrected(day + timedelta(1), missing)),
    }


def test_a_difference_is_withdrawn_when_its_account_is_said_not_to_be_intercompany():
    plans = PLAN, replace(PLAN, accounts=ACCOUNTS | {"1300": Account(role="none")})
    overruled = to_day(date(2025, 10, 8))
    opened, withdrawn = findings(
        group().lines, lambda day: plans[day >= overruled], "2025-10-05", "2025-10-09"
    )
    assert withdrawn == Withdrawn(opened.key, overruled)


def test_a_revaluation_and_a_company_outside_the_ledger_need_no_mirror():
    books = group()
    books.post("2025-07-31", "1300", "4000", 3_000, entity="UK", counterparty="DE Ltd", memo="FX revaluation")
    books.post("2025-07-31", "1300", "4000", 9_000, entity="UK", counterparty="Sister Inc")
    assert findings(books.lines, first="2025-07-25", last="2025-09-25") == []
