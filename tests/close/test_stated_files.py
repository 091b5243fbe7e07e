from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pytest

from ledgerwatch.database import stated
from ledgerwatch.engine.books.stated import Budgeted, Rate, StatedBalance
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.plan_messages import assembled, plan_parts
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.plan_loading import SideFiles
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Series

JANUARY, FEBRUARY = to_day(date(2025, 1, 1)), to_day(date(2025, 2, 1))
LEDGER = [Series(code, "GBP", "UK") for code in ("1000", "4000")] + [Series("1000", "EUR", "DE")]


@pytest.fixture
def read(tmp_path):
    def read(kind, text, ledger=None, accounts=()):
        path = tmp_path / "given.csv"
        path.write_text(text)
        files = SideFiles(FileOptions(), **{kind: [path] if kind == "trial_balances" else path})
        plan = files.read_into(Plan(accounts=dict.fromkeys(accounts, Account())))
        if ledger:
            files.check(plan, ledger)
        return plan

    return read


@pytest.mark.parametrize(
    "text",
    [
        "account,date,balance\n1000,2025-01-31,1200.50\n4000,2025-01-31,-1200.50\n",
        "Account;Date;Debit;Credit\n1000;31.01.2025;1.200,50;\n4000;31.01.2025;;1.200,50\nTotal;;1.200,50;1.200,50",
        "Balances\n\nAccount Code,As at,Debit,Credit\n1000,31 Jan 2025,1200.5,\n4000,31 Jan 2025,,-1200.5",
        "account,date,debit,credit,closing balance\n1000,2025-01-31,7,9,1200.5\n4000,2025-01-31,9,7,(1200.5)",
    ],
)
def test_a_trial_balance_is_read_as_people_save_it(read, text):
    assert read("trial_balances", text).trial_balance == (
        StatedBalance("1000", "", "", FEBRUARY - 1, 1_200_500_000),
        StatedBalance("4000", "", "", FEBRUARY - 1, -1_200_500_000),
    )


@pytest.mark.parametrize(
    "text",
    [
        "account,month,amount\n6100,2025-01,100\n6100,2025-02,150\n6100,2025-02,50\n",
        "Account,Period,Budget\n6100,31/01/2025,100\n6100,01/02/2025,200\nTotal,,300\n",
        "account,year,month,amount\n6100,2025,1,100\n6100,2025,February,200\n",
        "Account,Name,Jan-25,Feb-25,Total\nCosts,,,,\n6100,Rent,100,200,300\n,Total costs,100,200,300\n",
        "Budget 2025\naccount,31/01/2025,28/02/2025\n6100,100,200\n",
        "account,month,amount\n6100,01/01/2025,100\n6100,01/02/2025,200\n",
        "account,1/1/2025,2/1/2025\n6100,100,200\n",
        "account,year,Jan,Feb\n6100,2025,100,200\n",
    ],
)
def test_a_budget_has_a_row_or_a_column_for_each_month(read, text):
    assert read("budget", text).budget == (
        Budgeted("6100", "", "", JANUARY, 100_000_000),
        Budgeted("6100", "", "", FEBRUARY, 200_000_000),
    )


def test_a_workbook_may_head_its_months_with_dates(tmp_path):
    months = {datetime(2025, 1, 1): [100], datetime(2025, 2, 1): [0.1]}
    pd.DataFrame({"Account": [6100]} | months).to_excel(tmp_path / "budget.xlsx", index=False)
    plan = SideFiles(FileOptions(), budget=tmp_path / "budget.xlsx").read_into(Plan())
    assert [(one.month, one.amount) for one in plan.budget] == [(JANUARY, 100_000_000), (FEBRUARY, 100_000)]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("trial_balances", "account,date,balance\n1000,2025-01-31,lots", "row 2: balance 'lots' is not a"),
        ("trial_balances", "account,date\n1000,2025-01-31", "no column called 'balance'"),
        ("trial_balances", "account,date,balance\n4000,2025-01-31,1\n4000,2025-01-31,2", "row 3.*earlier"),
        (
            "trial_balances",
            "account,date,balance\n4000,2025-01-31,1\n40000,2025-01-31,2",
            "row 3.*Is it '4000'",
        ),
        ("trial_balances", "account,date,balance\n1000,2025-01-31,1", "row 2.*Add an entity column"),
        ("trial_balances", "entity,account,date,balance\nFR,1000,2025-01-31,1", "entity 'FR' is unknown"),
        ("trial_balances", "account,date,balance\n", "it has no rows"),
        ("trial_balances", "account,date,balance\n1.0,2025-01-31,1\n4.0,2025-01-31,-1", "'1.0' is unknown"),
        ("budget", "account,month,amount\n4000,2025-13,1", "row 2: month '2025-13' is not a"),
        ("budget", "account,2025-01,2025-02\n4000,1,x", "row 2: 2025-02 'x' is not a number"),
        ("budget", "account,Jan,Feb\n4000,1,2", "'Jan' has no year"),
        ("budget", "account,Jan 25,Fbe 25,Mar 25\n4000,1,2,3", "'Fbe 25' is among the months"),
        ("budget", "account,2025-01\n4000,1\n7777,1", "row 3: account '7777' is unknown"),
        ("rates", "date,currency,rate\n2025-01-01,EUR,0", "row 2: rate '0' is not above zero"),
        ("rates", "date,currency,rate\n2025-01-01,EUR,", "row 2: rate is empty"),
        ("rates", "date,currency,rate\n2025-01-01,USD,0.8", "no rate for EUR or GBP"),
        ("rates", "date,currency,rate\n2025-01-01,GBP,1", "no rate for EUR"),
    ],
)
def test_a_fault_is_named_with_its_place(read, kind, text, message):
    with pytest.raises(InputError, match=message):
        read(kind, text, LEDGER)


def test_an_account_with_no_lines_is_known_from_the_accounts_file_or_from_standing_still(read):
    assert read("budget", "account,2025-01\n7777,1", LEDGER, accounts=["7777"]).budget
    rows = [
        f"UK,{code},{day},{sign}9"
        for day in ("2024-12-31", "2025-01-31")
        for code, sign in (("1000", ""), ("3000", "-"))
    ]
    assert read(
        "trial_balances", "\n".join(["entity,account,date,balance", *rows]), LEDGER, ["1000"]
    ).trial_balance


def test_the_plan_carries_them_exactly_to_the_stages_and_the_database(database):
    plan = Plan(
        trial_balance=(StatedBalance("1000", "GBP", "UK", JANUARY, -(10**23) - 1),),
        budget=(Budgeted("4000", "", "", JANUARY, 5),),
        rates=(Rate("EUR", JANUARY, Decimal("0.854321987")),),
    )
    assert assembled(list(plan_parts(plan))) == plan
    database.write_plan(plan)
    with database.reading() as connection:
        assert stated.trial_balances(connection) == list(plan.trial_balance)
        assert stated.rates(connection).on("EUR", FEBRUARY) == Decimal("0.854321987")
