import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ledgerwatch.ingest.files import grids
from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals

CLEAN = """account,date,amount
0010,2025-11-28,1234.50
10,2025-11-28,-20
Café,2025-12-01,0.1
Café,2025-12-01,0.2
"""
EXPECTED = {
    ("0010", "2025-11-28"): Decimal("1234.50"),
    ("10", "2025-11-28"): Decimal(-20),
    ("Café", "2025-12-01"): Decimal("0.3"),
}
ROWS = [
    ("0010", date(2025, 11, 28), 1234.5),
    ("10", date(2025, 11, 28), -20),
    ("Café", date(2025, 12, 1), 0.1),
    ("Café", date(2025, 12, 1), 0.2),
]
HEADER = ("account", "date", "amount")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        'General ledger, "final"\nExported,2026-01-01\n\n' + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("account,date,amount", "Account ,DATE,Amount"),
        CLEAN.replace("Café", "Cafe\u0301", 1),
        CLEAN.replace("0010", '"=""0010"""'),
        CLEAN + "account,date,amount\nPrinted on 2026-01-01\n",
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_result(tmp_path, text):
    assert totals(saved(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_windows_encodings_are_recognised(tmp_path, encoding):
    assert totals(saved(tmp_path, CLEAN, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize("name", ["Фиги Тивида", "売上", "£ ½ ™", "Ã"])
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, name):
    assert totals(saved(tmp_path, f"account,date,amount\n{name},2025-01-02,1")) == {(name, "2025-01-02"): 1}


def test_any_other_encoding_can_be_named(tmp_path):
    path = saved(tmp_path, "account,date,amount\nФид,2025-01-02,1\n", encoding="cp1251")
    assert totals(path, encoding="cp1251") == {("Фид", "2025-01-02"): 1}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_format_gives_the_same_result(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_parquet(tmp_path / "a.parquet")
    lines = "".join(json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in ROWS)
    book = workbook(tmp_path / "a.XLSX", Notes=[["Read me"]], Data=[["Title"], [], HEADER, *ROWS])
    typed = frame.astype({"date": "datetime64[ns]", "account": "category"}).set_index("date")
    for source in frame, typed, tmp_path / "a.parquet", saved(tmp_path, lines, "a.jsonl"), book:
        assert totals(source) == EXPECTED


def test_no_format_loses_a_cent(tmp_path):
    large = Decimal("90071992547409.93")
    pq.write_table(
        pa.table({"account": ["a"], "date": [date(2025, 1, 2)], "amount": [large]}), tmp_path / "a.parquet"
    )
    as_json = saved(tmp_path, f'{{"account": "a", "date": "2025-01-02", "amount": {large}}}', "a.jsonl")
    for path in (
        saved(tmp_path, f"account,date,amount\na,2025-01-02,{large}"),
        as_json,
        tmp_path / "a.parquet",
    ):
        assert totals(path) == {("a", "2025-01-02"): large}


def test_stored_numbers_keep_their_point_beside_typed_decimal_commas(tmp_path):
    rows = [HEADER, (4000, datetime(2025, 1, 2), 1.234), (4000, "2025-01-02", "12,5")]
    assert totals(workbook(tmp_path / "a.xlsx", Data=rows)) == {("4000", "2025-01-02"): Decimal("13.734")}


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Old=[HEADER, ROWS[0]], New=[HEADER, *ROWS])
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
        read(path)
    assert totals(path, sheet="new") == EXPECTED


def test_a_json_key_that_first_appears_late_is_read(tmp_path):
    line = '{"account": "a", "date": "2025-01-02", "amount": 1%s}\n'
    path = saved(tmp_path, line % "" * 200 + line % ', "currency": "eur"', "a.jsonl")
    assert totals(path) == {("a", "2025-01-02"): 200, ("a in EUR", "2025-01-02"): 1}


def test_other_column_names_are_suggested_and_then_read(tmp_path):
    path = saved(
        tmp_path,
        "Entity,Ledger Account,Date Posted,Soll,Haben,Colour\n"
        "UK,10,2025-01-02,5.00,,x\nUK,10,2025-01-02,,7.25,\n",
    )
    with pytest.raises(InputError, match='--column account="Ledger Account" --column date="Date Posted"'):
        read(path)
    columns = {
        "account": ["Entity", "Ledger Account"],
        "date": "date posted",
        "debit": "Soll",
        "credit": "Haben",
    }
    assert totals(path, columns=columns) == {("UK:10", "2025-01-02"): Decimal("-2.25")}
    assert totals(path, columns=columns, flip_sign=True) == {("UK:10", "2025-01-02"): Decimal("2.25")}
    assert "not used: 'Colour'" in read(path, columns=columns).summary


def test_a_named_column_must_exist(tmp_path):
    with pytest.raises(InputError, match="no column called 'Ccy'"):
        read(saved(tmp_path, CLEAN), columns={"currency": "Ccy"})


@pytest.mark.parametrize(
    "text",
    [
        "account,date,debit,credit\na,2025-01-02,5,\na,2025-01-02,,-7\n",
        "account,date,amount,Dr/Cr\na,2025-01-02,5,Dr\na,2025-01-02,-7,Cr\n",
    ],
)
def test_credits_that_are_all_negative_need_a_choice(tmp_path, text):
    path = saved(tmp_path, text)
    with pytest.raises(InputError, match="--signed-columns"):
        read(path)
    assert totals(path, signed_columns=True) == {("a", "2025-01-02"): -2}
    assert totals(path, signed_columns=False) == {("a", "2025-01-02"): 12}


@pytest.mark.parametrize("row", ["Total,,1214.80", ",Total,1214.80", ",,1214.80", "Total,2025-12-01,1214.80"])
def test_a_total_row_is_left_out_and_reported(tmp_path, row):
    path = saved(tmp_path, CLEAN + row)
    assert totals(path) == EXPECTED
    assert [(left.row, left.code) for left in read(path).rejected] == [(6, "total_row")]
    assert "Left out 1 row, at row 6: a total of other rows." in read(path).summary


def test_an_account_called_total_is_still_an_account(tmp_path):
    path = saved(
        tmp_path, "account,date,amount\nTotal,2025-01-02,1\nTotal Energies,2025-01-02,2\nTotal,2025-01-03,3"
    )
    assert sum(totals(path).values()) == 6


def test_only_true_repeats_are_left_out_even_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "BLOCK_ROWS", 2)
    rows = ["j1,a,2025-01-02,5", "j1,b,2025-01-02,5", "j1,a,2025-01-02,6", "j1,a,2025-01-03,5"]
    rows += [",a,2025-01-02,100", ",a,2025-01-02,100", "j1,a,2025-01-02,5.00"]
    path = saved(tmp_path, "\n".join(["id,account,date,amount", *rows]))
    expected = {("a", "2025-01-02"): 211, ("b", "2025-01-02"): 5, ("a", "2025-01-03"): 5}
    assert totals(path, repeated_ids="add") == expected
    rejected = read(path, repeated_ids="add").rejected
    assert [(row.row, row.reason) for row in rejected] == [(8, "repeats row 2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("account,date,amount\n", "no transactions"),
        ("account,date,amount,Amount\na,2025-01-02,1,2", "two columns are called 'amount'"),
        ("account,date,debit\na,2025-01-02,1", "no column called 'credit'"),
        ("Title\n\n" + CLEAN + "a,2025-01-02,n/a", r"ledger\.csv, row 8: amount 'n/a' is not a number"),
        (CLEAN + "a,2025-01-02,", "row 6: amount is empty"),
        (CLEAN + "a,,5", "row 6: date is empty"),
        (CLEAN + "a,2025-01-02,1,234.50", "row 6: 4 cells under a header of 3"),
        (CLEAN + '"a,2025-01-02,1\nb,2025-01-02,1\n', "row 6: a quotation mark"),
        (CLEAN + "1.23457E+11,2025-01-02,1", "row 6: account .* has lost digits"),
        ("account,date,amount,memo\na,2025-01-02,1,\nb,,5,lump sum paid", "row 3: date is empty"),
        (CLEAN.encode("utf-16-le").decode("latin-1"), "not CSV in UTF-8"),
        (CLEAN + "a" * 300 + ",2025-01-02,1", "row 6: account .* is longer than"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text))


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.jsonl"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(saved(tmp_path, CLEAN, name))


def test_column_names_match_however_their_words_are_joined(tmp_path):
    path = saved(tmp_path, "*AccountCode,posting_date,Signed-Amount\na,2025-01-02,5\n")
    assert totals(path) == {("a", "2025-01-02"): 5}


def test_a_frame_may_hold_any_type_of_column():
    day = pd.PeriodIndex(["2025-01-02"], freq="D")
    frame = pd.DataFrame({"account": pd.Categorical(["a"]), "date": day, "amount": 5, "other": 1j})
    assert totals(frame) == {("a", "2025-01-02"): 5}
