"""Rows and columns that would change a total unnoticed."""

import openpyxl
import pytest

from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals

DAY = "2025-03-14"


def table(header, *rows, end="\n"):
    return "\n".join([header, *rows]).replace("@", DAY) + end


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("account,date,amount,memo", "a,@,1,234.50,", "a,@,5,"), "row 2: 5 cells under a header of 4"),
        (table("account,date,amount,memo", "a,@,250,50,"), "row 2: amount '250' seems to go on"),
        (table("account,date,amount,", "a,@,5,", "a,@,1,234.50"), "row 3: amount '1' seems to go on"),
        (table("account,date,memo,amount,x", "a,@,b,7,100,"), "row 2: amount '7' seems to go on"),
        (table("account,date,amount,memo", "a,@,1234.50,x", "a,@,12", end=""), "row 3: seems cut off"),
        (table("account,date,amount", *["a,@,1234.50"] * 30, "a,@,12", end=""), "row 32: seems cut off"),
        (table("account,date,debit,credit", "a,@,5,", "b,@,", end=""), "row 3: seems cut off"),
        (table("account,date,memo,debit,credit", "a,@,two", "lines,5,", "b,@,,,5"), "row 2: ends before its"),
        (table("account,date,amount,Unit", "a,@,5,USD", "a,@,900,JPY"), '--column currency="Unit"'),
        (table("account,date,amount,Unit", "a,@,5,€", "a,@,9,$"), '--column currency="Unit"'),
        (table("account,date,amount,Type", "a,@,5,Sale", "a,@,9,Refund"), '--column direction="Type"'),
        (table("account,date,amount", "a,@,5", ",,6", "a,@,7"), "row 3: date is empty$"),
        (table("account,date,amount", "a,@,5", "b,,6", "a,@,7"), "row 3: date is empty.*--fill-down"),
        (table("account,date,amount,Side", "a,@,5,Soll", "a,@,9,Haben"), '--column direction="Side"'),
        (table("account,date,amount,Flag", "a,@,5,", "a,@,9,CR"), '--column direction="Flag"'),
        (
            table("account,date,amount,currency,Foreign Amount", "a,@,5,USD,5", "a,@,6,JPY,900"),
            "--column currency= ",
        ),
        (table("account,date,amount,Account Code", "Rent,@,5,10", "Rent,@,9,20"), 'account="Account Code"'),
        (table("account,date,amount", "a,@,5", ",@,6", ",@,7"), "row 3: account is empty.*--fill-down"),
    ],
)
def test_what_would_change_a_total_stops_the_run(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "options", "total"),
    [
        (table("account,date,amount,memo", "a,@,5,x,", "a,@,6,,"), {}, 11),
        (table("account,date,amount,memo", "a,@,5,x", "a,@,6,x", "Total,11", end=""), {}, 11),
        (table("account,date,amount,memo", "a,@,5", "a,@,6", end=""), {}, 11),
        (table("account,date,amount,journal,", "a,@,5,12,", "a,@,6,13,"), {}, 11),
        (table("account,date,amount,journal", "a,@,5,9,", "a,@,6,10,"), {}, 11),
        (table("account,date,amount", "a,@,5", "a,@,6", "Total,@,11", "Printed by Ann"), {}, 11),
        (table("account,date,amount,Flag", "a,@,5,", "a,@,9,CR"), {"columns": {"direction": "Flag"}}, -4),
        (table("account,date,amount,Unit", "a,@,5,USD", "a,@,9,JPY"), {"columns": {"currency": ""}}, 14),
        (table("account,date,amount,Unit,Original Amount", "a,@,5,USD,5", "a,@,6,JPY,900"), {}, 11),
        (
            table("account,date,amount,Status", "a,@,5,Posted", "a,@,9,VOID"),
            {"ignore": {"status": "Void"}},
            5,
        ),
        (
            table("Konto,date,amount", "a,@,5", "9999,@,n/a"),
            {"columns": {"account": "Konto"}, "ignore": {"account": 9999}},
            5,
        ),
        (table("account,date,amount", "a,@,5", ",@,6", ",@,7"), {"ignore": {"account": ""}}, 5),
        (table("account,date,amount", "a,@,5", "A,@,6"), {}, 11),
        (table("account,date,amount,Journal ID", "a,@,5,7", "a,@,5,7"), {}, 10),
        (
            table("account,date,amount,Journal ID", "a,@,5,7", "a,@,5,7"),
            {"columns": {"id": "Journal ID"}},
            10,
        ),
    ],
)
def test_what_is_settled_gives_the_right_total(tmp_path, text, options, total):
    assert totals(saved(tmp_path, text), **options) == {("a", DAY): total}


def test_accounts_can_be_told_apart_by_case(tmp_path):
    path = saved(tmp_path, table("account,date,amount", "a,@,5", "A,@,6"))
    assert totals(path, case_sensitive=True) == {("a", DAY): 5, ("A", DAY): 6}


def test_a_few_rows_with_no_account_are_left_out_and_reported(tmp_path):
    path = saved(tmp_path, table("account,date,amount", "a,@,1", ",@,20", "b,@,300"))
    assert totals(path) == {("a", DAY): 1, ("b", DAY): 300}
    assert "Left out 1 row, at row 3: it has no account" in read(path).summary


@pytest.mark.parametrize("option", [{"keep": {"Stauts": "x"}}, {"dimensions": ["Stauts"]}])
def test_a_misspelt_column_is_refused(tmp_path, option):
    with pytest.raises(InputError, match="no column called 'Stauts'"):
        read(saved(tmp_path, table("account,date,amount,Status", "a,@,1,x")), **option)


def test_details_are_found_by_their_usual_names_and_dimensions_by_theirs(tmp_path):
    text = table(
        "account,date,amount,Supplier,Cost Center,Description,Project", f"a,@,1,Ace,C1,{'x' * 600},P"
    )
    (lines,) = read(saved(tmp_path, text), dimensions=["Project"]).chunks
    assert {name: column[0].as_py() for name, column in lines.details.items()} == {
        "counterparty": "Ace",
        "cost_centre": "C1",
        "memo": "x" * 500,
        "Project": "P",
    }


def workbook(path, *rows):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Lines & more")
    for row in (
        ["Ledger"],
        ["account", "date", "debit", "credit", "check"],
        ["a", DAY, 5, None, "#N/A"],
        *rows,
    ):
        sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["a", DAY, "#REF!", 0], "row 4: debit '#REF!' is not a number"),
        (["a", DAY, 0, "#DIV/0!"], "row 4: credit '#DIV/0!' is not a number"),
        (["a", DAY, "=C3*2", 0], "row 4: debit is a formula with no saved value"),
        (["=A3", DAY, 1, 0], "row 4: account is a formula with no saved value"),
    ],
)
def test_a_cell_that_a_spreadsheet_could_not_work_out_stops_the_run(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(workbook(tmp_path / "a.xlsx", row))


def test_such_a_cell_does_no_harm_in_a_total_or_a_column_that_is_not_read(tmp_path):
    assert totals(workbook(tmp_path / "a.xlsx", ["Total", None, "=SUM(C3:C3)", 0])) == {("a", DAY): 5}


def test_a_half_written_workbook_is_named(tmp_path):
    path = workbook(tmp_path / "half.xlsx")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"half\.xlsx: cannot be read"):
        read(path)
