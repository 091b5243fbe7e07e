from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from ledgerwatch.database.expected import sensible
from ledgerwatch.engine.books.stated import Rate
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.stored import HistoryBegins
from ledgerwatch.settings import Settings
from tests.close.books import (
    OPENING,
    PLAN,
    RATES,
    budget,
    day,
    fill,
    journal,
    posted,
    sheets,
    table,
    trial_balance,
)
from tests.database.records import counted, total
from tests.web.conftest import words

PROFIT, BALANCES = "/month-end/profit-and-loss?month=2025-03", "/month-end/balance-sheet?month=2025-03"
CLOSE, DRAFT = "/month-end?month=2025-03", "/month-end/explanation?month=2025-03"


def test_an_entity_has_its_own_profit_and_loss_in_its_own_currency_and_the_usual_signs(group):
    ann = group.person()
    month, year = (table(ann.get(f"{PROFIT}&entity=UK&period={period}")) for period in ("month", "year"))
    # Actual, budget, expected, last month, last year, variance.
    assert month["Sales"] == ["1,400", "1,100", "", "1,000", "1,000", "+300", "27%"]
    assert month["Rent"] == ["550", "300", "", "300", "300", "+250", "83%"]
    assert month["Profit"][:6] == ["850", "800", "", "700", "700", "+50.00"]
    assert year["Profit"][:6] == ["2,250", "2,400", "", "1,400", "2,100", "-150"]
    assert table(ann.get(f"{PROFIT}&entity=DE"))["Profit"][0] == "400"


def test_the_group_translates_each_month_at_its_own_rate_and_balances_at_the_last(group):
    ann = group.person()
    assert table(ann.get(PROFIT))["Sales"][:5] == ["1,850", "1,550", "", "1,400", "1,400"]
    assert table(ann.get(f"{PROFIT}&period=year"))["Profit"][0] == "3,250"  # 2,250 + 320 + 320 + 360
    sheet = {title: figures[0] for title, figures in table(ann.get(BALANCES)).items()}
    assert sheet == {
        "Bank": "22,850",  # 15,650, and 8,000 euros at 0.9
        "Total assets": "22,850",
        "Net assets": "22,850",
        "Retained earnings": "6,800",
        "Result for the year to date": "3,250",
        "Earlier results": "12,720",  # 8,400, and 4,800 euros at 0.9
        "Exchange differences": "80.00",  # 800 euros that came at 0.8
        "Total equity": "22,850",
    }


def test_a_rate_that_changes_within_the_month_is_averaged_over_its_days(bare):
    rates = (*RATES, Rate("EUR", day("2025-03-22"), Decimal("1.21")))
    fill(bare.database, replace(PLAN, rates=rates))
    # 21 days at 0.9 and 10 at 1.21 make 1.
    assert table(bare.person().get(PROFIT))["Sales"][0] == "1,900"
    assert table(bare.person().get(BALANCES))["Bank"][0] == "25,330"


@pytest.mark.parametrize(
    ("rates", "cause"),
    [
        ((), "no rate for EUR or GBP"),
        ((Rate("EUR", day("2025-03-10"), Decimal(2)),), "no rate for EUR on 2025-03-01"),
    ],
)
def test_a_missing_rate_is_an_error_and_never_one(bare, rates, cause):
    fill(bare.database, replace(PLAN, rates=rates))
    ann = bare.person()
    for path in CLOSE, PROFIT, BALANCES:
        assert f"The statements cannot be drawn up: there is {cause}" in words(ann.get(path))
        assert "1,900" not in words(ann.get(path))
    assert "Profit and loss" not in sheets(ann)
    assert table(ann.get(f"{PROFIT}&currency=EUR"))["Sales"][0] == "500"


def test_an_earlier_month_with_no_rate_is_left_blank_and_named(bare):
    fill(bare.database, replace(PLAN, rates=(Rate("EUR", day("2025-01-01"), Decimal("0.8")),)))
    page = bare.person().get(PROFIT)
    assert table(page)["Sales"][:5] == ["1,800", "1,500", "", "1,400", ""]
    assert "Some figures are missing: there is no rate for EUR on 2024-03-01" in words(page)


@pytest.mark.parametrize("signs", [(-1, 1), (1, 1), (1, -1)])
def test_a_budget_is_read_in_the_signs_that_it_was_written_in(bare, signs):
    fill(bare.database, replace(PLAN, budget=budget("UK", sales=1100 * signs[0], rent=300 * signs[1])))
    assert table(bare.person().get(f"{PROFIT}&entity=UK"))["Profit"][1] == "800"
    assert "The budget has nothing for DE." in words(bare.person().get(PROFIT))


def test_a_budget_with_no_entity_is_the_groups_and_one_of_costs_alone_has_no_profit(bare):
    fill(bare.database, replace(PLAN, budget=budget("", rent=400, bank=1000)))
    ann = bare.person()
    rows = table(ann.get(PROFIT))
    assert (rows["Rent"][1], rows["Sales"][1], rows["Profit"][1]) == ("400", "", "")
    assert "Budget" not in words(ann.get(f"{PROFIT}&entity=UK"))
    assert table(ann.get(BALANCES))["Bank"][1] == "22,600"  # It was to rise by 3,000, and rose by 3,250.


def test_the_bridge_leads_from_budget_to_actual_and_a_balance_is_drawn_month_by_month(group):
    ann = group.person()
    bridge = {title: cells[-1] for title, cells in table(ann.get(f"{CLOSE}&entity=UK"), "bridge").items()}
    assert bridge == {"Profit, budget": "800", "Sales": "+300", "Rent": "-250", "Actual profit": "850"}
    drawn = words(ann.get(f"{BALANCES}&entity=DE&account=1000"))
    assert "3,200 Mar 2024 3,600 Apr" in drawn
    assert "7,600 Feb 8,000 Mar" in drawn


def test_the_year_begins_after_the_closing_entries_or_as_the_settings_say(bare):
    monthly = [journal("UK", f"2024-{month:02}-11", "6200", "1000", 10) for month in range(1, 10)]
    swept = [("4000", "3000", 9000), ("3000", "6100", 2700), ("3000", "6200", 90)]
    closing = [journal("UK", "2024-09-30", *one, journal="close") for one in swept]
    fill(bare.database, lines=posted() + [line for own in monthly + closing for line in own])
    page = bare.person().get(f"{PROFIT}&entity=UK&period=year")
    assert "From October 2024 to date" in words(page)
    assert table(page)["Sales"][0] == "6,400"
    assert (
        table(bare.person().get("/month-end/profit-and-loss?month=2024-09&entity=UK"))["Sales"][0] == "1,000"
    )
    bare.site.settings = Settings(ledger={"first_month": 2})
    assert table(bare.person().get(f"{PROFIT}&entity=UK&period=year"))["Sales"][0] == "2,400"


def test_books_that_begin_within_the_year_take_its_result_so_far_from_the_opening_balances(bare):
    opening = trial_balance("UK", "2025-01-31", bank=700, sales=-1000, rent=300)
    fill(bare.database, replace(PLAN, trial_balance=opening), posted("2025-02"))
    ann = bare.person()
    assert table(ann.get(f"{PROFIT}&entity=UK&period=year"))["Profit"][:2] == ["2,250", "2,400"]
    assert table(ann.get(f"{BALANCES}&entity=UK"))["Result for the year to date"][0] == "2,250"
    assert "From February 2025 to date" in words(ann.get(f"{PROFIT}&entity=DE&period=year"))
    assert "opening balances of DE are unknown, so each balance is only what has moved" in words(
        ann.get(BALANCES)
    )


def test_the_app_says_that_a_trial_balance_agrees_or_which_accounts_differ(bare):
    stated = trial_balance("UK", "2025-03-31", bank=15650, retained=-13400, sales=-3400, rent=1150)
    stated += trial_balance("DE", "2025-03-15", bank=7955, retained=-6800, sales=-1500, rent=345)
    fill(bare.database, replace(PLAN, trial_balance=OPENING + stated))
    page = words(bare.person().get(BALANCES))
    assert "The trial balance of UK at 31 March 2025 agrees (4 accounts)." in page
    assert "The trial balance of DE at 15 March 2025 differs in 2 of 4 accounts." in page
    assert "Rent 6100 345.00 debit 300.00 debit EUR 45.00 debit" in page
    listed = [(row["Account"], row["Difference (debit)"]) for row in sheets(bare.person())["Tie-out"]]
    assert listed == [("1000", -45), ("6100", 45)]


def test_the_workbook_says_the_same_as_the_pages(group):
    ann = group.person()
    book = sheets(ann)
    for title, path in (
        ("Profit and loss", PROFIT),
        ("Year to date", f"{PROFIT}&period=year"),
        ("Balance sheet", BALANCES),
    ):
        on_page = {name: float(cells[0].replace(",", "")) for name, cells in table(ann.get(path)).items()}
        assert {row["Line"]: row["Actual"] for row in book[title] if row["Actual"] is not None} == on_page
    assert [(row["Name"], row["Variance"]) for row in book["Variances"]] == [("Sales", 300), ("Rent", 250)]
    for row in book["Variances"]:
        assert row["Explanation"] in words(ann.get(f"{DRAFT}&account={row['Account']}&basis=budget"))


def test_a_month_outside_the_books_is_empty_and_an_unknown_entity_is_named(group):
    ann = group.person()
    for month in "1970-01", "2023-12", "2031-01":
        for path in "", "/profit-and-loss", "/balance-sheet", "/workbook":
            assert ann.get(f"/month-end{path}?month={month}").status_code == 200
    assert "There is no entity FR" in ann.get("/month-end?entity=FR").text


# Drafts


def test_a_bank_that_fell_is_said_to_have_fallen(bare):
    fill(
        bare.database, lines=posted() + journal("UK", "2025-03-28", "2100", "1000", 2000, counterparty="Tax")
    )
    ann = bare.person()
    assert (
        "Bank fell by GBP 1,150 in March 2025, against a rise of 700 in February 2025. "
        "Compared with February 2025, Tax: 2,000 paid out, against nothing."
    ) in words(ann.get(f"{DRAFT}&entity=UK&account=1000&basis=last_month"))
    assert "Accruals had a net debit of GBP 2,000" in words(
        ann.get(f"{DRAFT}&entity=UK&account=2100&basis=last_year")
    )


def test_drivers_explain_the_variance_that_is_shown_and_not_last_months_change(bare):
    """Sales fell from February's, when Big Co bought once, and are yet above the budget."""
    fill(
        bare.database,
        lines=posted() + journal("UK", "2025-02-20", "1000", "4000", 600, counterparty="Big Co"),
    )
    ann = bare.person()
    on_budget, on_february = (
        words(ann.get(f"{DRAFT}&entity=UK&account=4000&basis={one}")) for one in ("budget", "last_month")
    )
    assert "Sales came to GBP 1,400 in March 2025, 300 (27%) more than budgeted." in on_budget
    assert "New Co came to 400, after nothing" in on_budget
    assert "Big Co" not in on_budget
    assert (
        "200 (12%) less than in February 2025. Compared with February 2025, Big Co came to nothing"
        in on_february
    )
    assert "New Co" not in on_february


def test_a_variance_that_earlier_months_had_too_is_not_put_down_to_this_one(group):
    assert (
        "Sales came to GBP 1,000 in February 2025, 100 (9%) less than budgeted. "
        "This is not new: the average of the last 3 months was 1,000. Drafted"
    ) in words(group.person().get("/month-end/explanation?month=2025-02&entity=UK&account=4000&basis=budget"))


# Expected


def test_expected_is_sensible_and_its_basis_is_shown(bare):
    """The forecasts fall below each earlier month for sales, and give retained earnings a credit."""
    bare.database.write_plan(replace(PLAN, budget=()))
    march = day("2025-03-01")
    scored = {"4000": ("0", "1400", -900.0), "6100": ("550", "0", 320.0), "3000": ("0", "0", -8400.0)}
    totals = [
        total(series_name(code, "GBP", "UK"), debits, credits, day=march + 30, expected=expected)
        for code, (debits, credits, expected) in scored.items()
    ]
    bare.database.write([HistoryBegins(march), counted(*posted()), *totals])
    ann = bare.person()
    page = ann.get(f"{PROFIT}&entity=UK")
    assert [table(page)[name][1] for name in ("Sales", "Rent", "Profit")] == ["1,000*", "320", "680"]
    assert "(*), it is the middle one of the last three months" in words(page)
    assert table(ann.get(f"{BALANCES}&entity=UK"))["Retained earnings"][:2] == ["5,000", ""]
    sources = {
        row["Name"]: row["Expected from"] for row in sheets(ann, "month=2025-03&entity=UK")["Variances"]
    }
    assert (sources["Sales"], sources["Rent"]) == (
        "the middle one of the last three months",
        "the days' forecasts",
    )


@pytest.mark.parametrize(
    ("forecast", "earlier", "expected"),
    [
        (95, [100, 120, 110, 130], 120),  # below each earlier month
        (150, [100, 120, 110, 130], 150),  # growth
        (150, [0, 120, 110, 130], 150),
        (-50, [100, 120, 110, 130], 120),
        (-500, [0, 0, 0, 0], 0),
        (900, [-40, 30, -10, 20], 20),  # a net movement, which comes on either side
        (105, [100, 120, 110, 130], 105),
    ],
)
def test_a_forecast_stands_unless_the_earlier_months_rule_it_out(forecast, earlier, expected):
    found, _ = sensible(np.array([forecast], float), [np.array([one], float) for one in earlier])
    assert found.tolist() == [expected]
