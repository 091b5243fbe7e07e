"""Exports that people name by their system, and faults that once gave a wrong total. None is real."""

from decimal import Decimal
from pathlib import Path

import pytest

from ledgerwatch.engine.lines import Lines
from ledgerwatch.ingest.files import grids
from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals

SAMPLES = Path(__file__).with_name("exports")
STATEMENT = {"account_from": "file-name"}
DATEV_TOP = '"EXTF";700;21;"Buchungsstapel";13;;;;;;1;1;20240701;4;20241201;20250131;"";"";1;0;0;"EUR"\n'
DATEV = """Umsatz (ohne Soll/Haben-Kz);Soll/Haben-Kennzeichen;WKZ Umsatz;Basis-Umsatz;Konto;\
Gegenkonto (ohne BU-Schlüssel);Belegdatum;Buchungstext;Generalumkehr (GU)
1190,00;"S";"EUR";;1200;8400;3112;"Erlös";
200,00;"H";"";;1200;4210;201;"Miete";0
50,00;"H";"";;1200;4210;0201;"Storno";"G"
110,00;"S";"USD";100,00;1200;8400;0301;"Export";
7,00;"S";"CHF";;1200;8400;0301;"Export";
"""


def on(day, source, **options):
    return {account: total for (account, when), total in totals(source, **options).items() if when == day}


def details(source, **options):
    lines = Lines.concatenate(read(source, **options).chunks)
    return {name: column.to_pylist() for name, column in lines.details.items()}


@pytest.mark.parametrize("rows_at_a_time", [2, 50_000])
@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("datev.csv", {}, {"1200": 119, "8400": -119}),
        ("datev.csv", {"columns": {"account": "Konto", "date": "Belegdatum"}}, {"1200": 119, "8400": -119}),
        ("fec-quote.txt", {}, {"606000": 100, "401000": -100}),
        ("gnucash.csv", {}, {"Assets:Bank": -60, "Income:Interest": -40, "Expenses:Interest": 100}),
        ("qbo.csv", {}, {"Checking": -400, "Rent": 400, "Total Rewards": 75}),
        ("qbo-sub.csv", {}, {"Services:Materials": -400, "Job Costs:Materials": 75}),
        (
            "qbo-sub.csv",
            {"account_from": "headings"},
            {"Services:Materials": -400, "Job Costs:Materials": 75},
        ),
        ("hungarian.csv", STATEMENT, {"hungarian": -350}),
        ("odoo.csv", {}, {"400000 Sales": -2000, "121000 Receivable": 2000}),
        ("pending.csv", STATEMENT, {"pending": 30}),
        (
            "hledger-print.csv",
            {"keep": {"account": "expenses:travel"}},
            {"expenses:travel in JPY": 20000, "expenses:travel in USD": 30},
        ),
    ],
)
def test_an_export_gives_its_books_totals(monkeypatch, rows_at_a_time, name, options, expected):
    monkeypatch.setattr(grids, "BLOCK_ROWS", rows_at_a_time)
    assert on("2025-03-14", SAMPLES / name, **options) == expected


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("extra-comma.csv", {}, "row 3: 5 cells under a header of 4"),
        ("fec-bar.txt", {}, "row 4: 19 cells under a header of 18"),
        ("headerless.csv", STATEMENT, "seems to have no header row"),
    ],
)
def test_a_broken_export_stops_at_its_fault(name, options, message):
    with pytest.raises(InputError, match=message):
        read(SAMPLES / name, **options)


def test_a_pending_row_is_reported():
    assert [(row.row, row.code) for row in read(SAMPLES / "pending.csv", **STATEMENT).rejected] == [
        (2, "pending")
    ]


def test_datev_dates_follow_the_fiscal_year_and_amounts_their_reversals_and_currency(tmp_path):
    path = saved(tmp_path, DATEV_TOP + DATEV, encoding="cp1252")
    assert on("2024-12-31", path) == {"1200": 1190, "8400": -1190}
    assert on("2025-01-02", path) == {"1200": -150, "4210": 150}
    assert on("2025-01-03", path) == {"1200": 100, "8400": -100, "1200 in CHF": 7, "8400 in CHF": -7}
    with pytest.raises(InputError, match="row 2: Belegdatum '3112' has no year"):
        read(saved(tmp_path, DATEV))


def test_a_fec_may_give_amount_and_side_and_quote_its_texts(tmp_path):
    text = "JournalCode|EcritureNum|EcritureDate|CompteNum|CompAuxLib|EcritureLib|Montant|Sens|Idevise\n"
    text += '"AC"|7|20250314|"606"||"Papier"|25,50|+1|USD\n"AC"|7|20250314|"401"|"Dupont"|2" x|25,50|-1|EUR\n'
    path = saved(tmp_path, text.replace("|", "\t"))
    assert on("2025-03-14", path) == {"606": Decimal("25.5"), "401": Decimal("-25.5")}
    assert details(path) == {
        "journal": ["AC:7"] * 2,
        "counterparty": ["", "Dupont"],
        "memo": ["Papier", '2" x'],
        "source": ["AC"] * 2,
    }


def test_xero_counts_in_the_company_s_currency(tmp_path):
    text = "Account Transactions\n\nDate,Source,Contact,Description,Currency,Debit (Source),Credit (Source),"
    text += "Debit (GBP),Credit (GBP),Running Balance (GBP)\nSales\n"
    text += "14 Mar 2025,Invoice,Ace,,USD,0,130,0,100,-100\n14 Mar 2025,Invoice,Bo,,GBP,0,5,0,5,-105\n"
    assert on("2025-03-14", saved(tmp_path, text + "Total Sales,,,,,,,0,105,-105\n")) == {"Sales": -105}


def test_odoo_s_drafts_do_not_count_unless_they_are_asked_for(tmp_path):
    text = "Date,Journal,Number,Account,Partner,Label,Debit,Credit,Status\n"
    text += "2025-03-14,Bills,B/1,600,Ace,x,5,0,Posted\n2025-03-14,Bills,B/2,600,Ace,x,70,0,Draft\n"
    path = saved(tmp_path, text)
    assert on("2025-03-14", path) == {"600": 5}
    assert on("2025-03-14", path, keep={"Status": ["Posted", "Draft"]}) == {"600": 75}
    assert (details(path)["journal"], details(path)["source"]) == (["B/1"], ["Bills"])


def test_a_quickbooks_journal_shares_an_entry_s_date_and_details_among_its_lines(tmp_path):
    text = "Trans #,Type,Date,Num,Name,Memo,Account,Debit,Credit\n"
    text += "1,Bill,03/14/2025,77,Ace,,Rent,5.00,\n,,,,,,Total Rewards,,5.00\n,,,,,,,5.00,5.00\n"
    text += (
        "2,Deposit,03/14/2025,,,,Bank,9.00,\n,,,,,,Sales,,9.00\n,,,,,,,9.00,9.00\nTOTAL,,,,,,,14.00,14.00\n"
    )
    path = saved(tmp_path, text)
    assert on("2025-03-14", path) == {"Rent": 5, "Total Rewards": -5, "Bank": 9, "Sales": -9}
    assert on("2025-03-14", path, keep={"Type": "bill"}) == {"Rent": 5, "Total Rewards": -5}
    assert details(path)["journal"] == ["1", "1", "2", "2"]
    assert details(path)["counterparty"] == ["Ace", "Ace", "", ""]


@pytest.mark.parametrize("column", ["Distribution account", "Other"])
def test_a_parent_s_own_rows_stay_apart_from_its_sub_accounts(tmp_path, column):
    text = f""",{column},Transaction date,Transaction type,Num,Name,Split account,Amount,Balance
Auto,,,,,,,,
,Auto,03/14/2025,Bill,,,Bank,1,1
Total for Auto,,,,,,,1,
Fuel,,,,,,,,
,Beginning Balance,,,,,,,40
,Fuel,03/14/2025,Bill,,,Bank,20,60
Total for Fuel,,,,,,,20,
Total for Auto with sub-accounts,,,,,,,21,
Fuel,,,,,,,,
,Fuel,03/14/2025,Bill,,,Bank,300,300
Total for Fuel,,,,,,,300,
"""
    assert on("2025-03-14", saved(tmp_path, text)) == {"Auto": 1, "Auto:Fuel": 20, "Fuel": 300}
