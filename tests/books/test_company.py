from datetime import date

import pandas as pd
import pytest

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.company.books import simulate_company
from ledgerwatch_models.simulator.company.errors import KINDS, LEAK

YEAR = range(2025, 2026)


@pytest.fixture(scope="module")
def company():
    return simulate_company(3, years=range(2024, 2026))


def cents(lines, *keys):
    return (100 * lines["amount"]).round().groupby([lines[key] for key in keys]).sum()


def test_every_journal_balances_with_and_without_errors(company):
    assert not cents(company.lines, "journal").any()
    assert not cents(company.unspoiled, "journal").any()


def test_each_year_closes_its_profit_and_loss_to_nothing_in_the_next_january(company):
    lines = company.lines.assign(year=company.lines["date"].dt.year)
    assert not cents(lines[lines["account"] >= "4000"], "year", "account").any()
    closes = lines[lines["memo"].str.startswith("Year-end")]
    assert set(closes["posted_at"].dt.date) == {date(2025, 1, 12), date(2026, 1, 12)}


def test_clearing_accounts_net_to_nothing_each_day(company):
    clearing = [chart.PAYMENTS_CLEARING, chart.PAYROLL_CLEARING, chart.SELLERS_CLEARING]
    assert not cents(company.unspoiled.query("account in @clearing"), "account", "date").any()
    assert set(clearing) <= set(company.unspoiled["account"])


def test_black_friday_multiplies_sales(company):
    sales = cents(company.unspoiled[company.unspoiled["account"] == chart.WEB_SALES], "date")
    assert sales["2025-11-28"] / sales[["2025-11-07", "2025-11-14", "2025-11-21"]].mean() > 2.5


def test_the_books_differ_where_the_errors_say_and_nowhere_else(company):
    def turnover(lines):
        lines = lines[~lines["memo"].str.startswith("Year-end")]
        return cents(lines.assign(debit=lines["amount"] > 0), "account", "date", "debit")

    difference = turnover(company.lines).sub(turnover(company.unspoiled), fill_value=0)
    changed = {(account, day.date()) for account, day, _ in difference[difference != 0].index}
    assert sorted(error.kind for error in company.errors) == sorted(KINDS)
    stated = set()
    for error in company.errors:
        assert {(error.accounts[0], error.start), (error.accounts[0], error.end)} <= changed
        accounts = [*error.accounts, *[chart.BANK] * (error.kind == LEAK)]
        stated |= {(name, day.date()) for name in accounts for day in pd.date_range(error.start, error.end)}
    assert changed <= stated


def test_the_chart_names_every_account_now_or_formerly(company):
    accounts = company.accounts
    assert set(company.lines["account"]) <= {*accounts["account"], *accounts["formerly"]}
    assert set(accounts["parent"]) <= {*accounts["account"], ""}


def test_a_seed_gives_the_same_books_and_another_seed_others():
    first, again, other = (
        simulate_company(seed, years=YEAR, errors=["payroll missed"]) for seed in (1, 1, 2)
    )
    assert first.lines.equals(again.lines)
    assert not first.lines.equals(other.lines)


def test_an_error_that_is_unknown_or_has_no_room_is_refused():
    with pytest.raises(InputError, match="no error is called 'theft'"):
        simulate_company(years=YEAR, errors=["theft"])
    with pytest.raises(InputError, match="no room"):
        simulate_company(years=YEAR, errors=["back-dated into a closed month"], since=date(2025, 12, 1))
