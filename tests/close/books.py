"""A group of two with round figures. UK keeps pounds and DE euros. Today is in April 2025.

Each month since January 2024, UK sells 1,000 and pays rent of 300, and DE sells 500 and pays 100. In March
2025 UK also sells 400 to a new customer, and pays a second landlord 250.
"""

from datetime import date
from decimal import Decimal
from io import BytesIO

import lxml.html
import openpyxl
import pandas as pd

from ledgerwatch.engine.books.stated import Budgeted, Rate, StatedBalance
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.stored import HistoryBegins
from ledgerwatch.report.phrases import DASH, MINUS
from tests.database.records import counted, line

CURRENCY = {"UK": "GBP", "DE": "EUR"}
NAMES = {"1000": "Bank", "2100": "Accruals", "3000": "Retained earnings", "4000": "Sales", "6100": "Rent"}
MILLION = 10**6


def day(text):
    return to_day(date.fromisoformat(text))


def journal(entity, when, debit, credit, amount, **details):
    details = {"journal": f"{entity}-{when}-{debit}"} | details
    return [
        line(series_name(account, CURRENCY[entity], entity), f"{sign}{amount}", day(when), **details)
        for account, sign in ((debit, ""), (credit, "-"))
    ]


def trial_balance(entity, when, **balances):
    codes = {name.split()[0].lower(): code for code, name in NAMES.items()}
    return tuple(
        StatedBalance(codes[name], "", entity, day(when), x * MILLION) for name, x in balances.items()
    )


def budget(entity, **amounts):
    months = [day(f"2025-0{month}-01") for month in (1, 2, 3)]
    codes = {"sales": "4000", "rent": "6100", "bank": "1000"}
    return tuple(
        Budgeted(codes[name], "", entity, month, x * MILLION)
        for name, x in amounts.items()
        for month in months
    )


OPENING = trial_balance("UK", "2023-12-31", bank=5000, retained=-5000)
OPENING += trial_balance("DE", "2023-12-31", bank=2000, retained=-2000)
RATES = Rate("EUR", day("2023-12-01"), Decimal("0.8")), Rate("EUR", day("2025-03-01"), Decimal("0.9"))
PLAN = Plan(
    accounts={code: Account(name=name) for code, name in NAMES.items()},
    trial_balance=OPENING,
    budget=budget("UK", sales=-1100, rent=300) + budget("DE", sales=-500, rent=100),
    rates=RATES,
)


def posted(first="2024-01"):
    lines = []
    for month in pd.period_range(first, "2025-04", freq="M"):
        for entity, sales, rent in ("UK", 1000, 300), ("DE", 500, 100):
            lines += journal(entity, f"{month}-05", "1000", "4000", sales, counterparty="Old Co")
            lines += journal(entity, f"{month}-09", "6100", "1000", rent, counterparty="Harbor")
    lines += journal("UK", "2025-03-20", "1000", "4000", 400, counterparty="New Co")
    return lines + journal("UK", "2025-03-21", "6100", "1000", 250, counterparty="Pier")


def fill(database, plan=PLAN, lines=None):
    database.write_plan(plan)
    database.write([HistoryBegins(day("2025-05-01")), counted(*lines or posted())])


def table(response, kind="statement"):
    """The figures of each row, by its title."""
    assert response.is_success, response.text
    rows = lxml.html.fromstring(response.text).xpath(f"//table[@class='{kind}']//tr[td]")
    cells = [[" ".join(cell.text_content().split()) for cell in row] for row in rows]
    return {
        title.rstrip("0123456789 "): [one.replace(MINUS, "-").replace(DASH, "") for one in rest]
        for title, *rest in cells
    }


def sheets(person, query="month=2025-03"):
    book = openpyxl.load_workbook(BytesIO(person.get(f"/month-end/workbook?{query}").content))
    tables = {sheet.title: list(sheet.values) for sheet in book}
    return {
        title: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for title, rows in tables.items()
    }
