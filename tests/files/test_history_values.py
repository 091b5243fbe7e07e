import json
from datetime import UTC, datetime, time
from decimal import Decimal
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledgerwatch.engine.days import Days
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.ingest.files import grids
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.transactions import read_transactions
from ledgerwatch.ingest.source import Source
from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals

NEW_YORK = Days("America/New_York")


def ledger(dates=("2025-01-02",), amounts=("1",)):
    count = max(len(dates), len(amounts))
    columns = {"date": list(dates) * (count // len(dates)), "amount": list(amounts) * (count // len(amounts))}
    return pd.DataFrame({"account": [f"a{at}" for at in range(count)], **columns})


def amounts(*texts, **options):
    return list(totals(ledger(amounts=texts), **options).values())


def dates(*texts, days=NEW_YORK, **options):
    return [day for _, day in totals(ledger(dates=texts), days, **options)]


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (
            "1234.50",
            ["1,234.50", "$1,234.50", "1.234,50 €", "1 234,5", "1'234.50", "USD 1234.5", "1.2345E+3"],
        ),
        ("1234.50", ["+1234.5", "1,234.50 Dr", "\uff11234.50", "1234.5000000000002"]),
        ("-1234.50", ["(1,234.50)", "1234.50-", "-$1,234.50", "$(1,234.50)", "\u22121234.5", "1,234.50 CR"]),
        ("1234567", ["1,234,567", "1.234.567", "12,34,567.00"]),
        ("0", ["-", "$ -", "-0.00"]),
        ("0.125", ["0,125", "0.125", ".125"]),
    ],
)
def test_amounts_are_read_as_a_bookkeeper_would(value, texts):
    assert [amounts(text) for text in texts] == [[Decimal(value)]] * len(texts)


@pytest.mark.parametrize(
    "text", ["NaN", "inf", "true", "12k", "5%", "1.2.3", "12 34", "--5", "(5", "-5 CR", "1e18"]
)
def test_what_is_not_an_amount_is_refused(text):
    with pytest.raises(InputError, match="row 1: amount"):
        amounts("1.50", text)


@given(st.lists(st.integers(-(10**19), 10**19), min_size=1, max_size=8), st.booleans())
def test_grouped_amounts_of_any_size_keep_every_cent(cents, european):
    texts = [f"{Decimal(amount).scaleb(-2):,}" for amount in cents]
    texts = [text.translate(str.maketrans(",.", ".,")) for text in texts] if european else texts
    assert [amount * 100 for amount in amounts(*texts)] == cents


def test_the_decimal_mark_is_settled_by_any_row_or_else_by_a_setting(monkeypatch):
    monkeypatch.setattr(grids, "BLOCK_ROWS", 1)
    assert amounts("1.234", "7", "2,5") == [1234, 7, Decimal("2.5")]
    assert amounts("1.234", "7", "2.5") == [Decimal("1.234"), 7, Decimal("2.5")]
    assert amounts("1.234", decimal="comma") == [1234]
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal point or --decimal comma"):
        amounts("7", "1.234")
    with pytest.raises(InputError, match="'3,25' is not a number in a file with a decimal point"):
        amounts("2.5", "3,25")


def test_a_comma_separated_file_has_decimal_points(tmp_path):
    assert totals(saved(tmp_path, "account,date,amount\na,2025-01-02,1.999")) == {
        ("a", "2025-01-02"): Decimal("1.999")
    }


def test_currency_signs_are_never_summed_together():
    with pytest.raises(InputError, match=r"mixes \$ and €"):
        amounts("$5", "€5")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2025-11-28",
            "11/28/2025",
            "28/11/2025",
            "28.11.25",
            "2025/11/28",
            "20251128",
            "45989",
            "28-Nov-25",
            "2025. 11. 28.",
            "28NOV2025",
        ),
        *("November 28, 2025", "Fri, 28 Nov 2025", "11/28/2025 11:30 PM", "2025-11-28 23:59:59.123456789"),
        *("2025-11-29T04:59:59Z", "2025-11-29 05:59:00+01:00", "2025-11-29 01:00:00 UTC", "1764374460"),
        "1764374460000",
    ],
)
def test_dates_as_people_write_them(text):
    assert dates(text) == ["2025-11-28"]


@pytest.mark.parametrize(
    "text",
    [
        "2025-02-30",
        "31/31/2025",
        "soon",
        "14 junk 2025",
        "2025-11",
        "2025-11-28 25:00",
        "2025-11-28 9:00 EST",
    ],
)
def test_what_is_not_a_date_is_refused(text):
    with pytest.raises(InputError, match="row 1: date"):
        dates("2025-01-02", text)


def test_the_order_of_day_and_month_is_settled_by_any_row_or_else_by_a_setting(monkeypatch):
    monkeypatch.setattr(grids, "BLOCK_ROWS", 1)
    assert dates("01/02/2025", "11/28/2025") == ["2025-01-02", "2025-11-28"]
    assert dates("01/02/2025", "28/11/2025") == ["2025-02-01", "2025-11-28"]
    assert dates("01/02/2025", date_order="day-first") == ["2025-02-01"]
    with pytest.raises(InputError, match=r"'01/02/2025'.*--date-order"):
        dates("01/01/2025", "01/02/2025")
    with pytest.raises(InputError, match=r"'28/11/2025'.*month-first"):
        dates("11/28/2025", "28/11/2025")


def test_short_years_that_may_come_first_need_a_setting():
    with pytest.raises(InputError, match=r"'25-11-28' may begin with its year.*--date-order year-first"):
        dates("25-11-03", "25-11-28")
    assert dates("25-11-03", "25-11-28", date_order="year-first") == ["2025-11-03", "2025-11-28"]


def test_dates_padded_to_midnight_stay_on_their_day_in_any_zone():
    assert dates("2025-03-09T00:00:00Z", "2025-03-10 00:00:00.000+09:00") == ["2025-03-09", "2025-03-10"]
    assert dates("2025-03-09T00:00:00Z", "2025-03-09T12:00:00Z") == ["2025-03-08", "2025-03-09"]


def test_days_follow_the_zone_and_the_cut_off():
    assert dates("2025-03-10T03:30:00Z", "2025-11-03T04:30:00Z") == ["2025-03-09", "2025-11-02"]
    assert dates("2025-03-09 02:30", "2025-11-02 01:30") == ["2025-03-09", "2025-11-02"]  # skipped; repeated
    tokyo = Days("Asia/Tokyo", time(17))
    assert dates("2025-03-09 16:59", "2025-03-09 17:01", "2025-03-09", days=tokyo) == [
        "2025-03-09",
        "2025-03-10",
        "2025-03-09",
    ]


def test_impossible_dates_are_left_out_with_the_reason():
    file = read(ledger(dates=["2025-01-02", "2099-01-01", "1970-01-01", "9999-12-31", "0001-01-01 00:00:00"]))
    assert [row.code for row in file.rejected] == ["future", "too_early", "future", "too_early"]
    assert file.summary.startswith("Read 1 row of 1 account, 2025-01-02 to 2025-01-02")


BOOKED = f"""id,account,timestamp,amount,currency,posted_at,vendor
{"x" * 60},a,2025-01-31,5,usd,2025-02-05T09:00:00Z,Ace
t2,a,2025-02-02T03:00:00Z,90071992547409.93,EUR,
t2,a,2025-02-02T03:00:00Z,90071992547409.93,EUR,
"""


def test_lines_carry_the_time_of_booking(tmp_path):
    times = read(saved(tmp_path, BOOKED)).chunks[0].rows["time"] / 1000
    assert times.tolist() == [
        datetime(2025, 2, day, hour, tzinfo=UTC).timestamp() for day, hour in ((5, 9), (2, 3))
    ]


def test_messages_come_in_booking_order_and_decode_to_the_same_lines(tmp_path):
    transactions = read_transactions(saved(tmp_path, BOOKED), FileOptions(), NEW_YORK)
    values = [value for _, value in transactions]
    assert [json.loads(value)["id"] for value in values] == ["t2", "x" * 60]

    now = 1_767_225_600_000
    messages = [
        SimpleNamespace(key=None, value=value, offset=0, timestamp=now, headers=())
        for value in reversed(values)
    ]
    decoded, (lines,) = (
        Decoder("default", Source(), NEW_YORK).decode(messages, 0, now).lines,
        transactions.file.chunks,
    )
    assert [decoded.names[at] for at in decoded.rows["series"]] == ["a\x1fUSD", "a\x1fEUR"]
    for field in "day", "amount", "time":
        assert decoded.rows[field].tolist() == lines.rows[field].tolist()
    assert decoded.detail("counterparty").to_pylist() == ["Ace", ""]


def test_a_mark_for_no_id_makes_no_repeats(tmp_path):
    path = saved(tmp_path, "id,account,date,amount\n" + "N/A,a,2025-01-02,5\n" * 2)
    assert totals(path) == {("a", "2025-01-02"): 10}


def test_a_currency_code_has_one_spelling(tmp_path):
    rows = "".join(f"a,2025-01-02,5,{code}\n" for code in ("USD", "usd.", "\uff35\uff33\uff24"))
    assert totals(saved(tmp_path, f"account,date,amount,currency\n{rows}")) == {
        ("a in USD", "2025-01-02"): 15
    }


@pytest.mark.parametrize(
    ("more", "remark"),
    [
        ("1,cash,2025-01-02,5,,USD", "Left out 1 row, at row 3: repeats row 2"),
        ("2,cash,2025-01-02,5,,", "no currency are a series of their own, as in 'cash'"),
        ("2,Cash,2025-01-02,5,,USD", "Took 'Cash' for 'cash'"),
        ("2,Total,2025-01-02,5,,USD\n3,cash,2025-01-03,5,,USD", "Took 'Total' for an account"),
        ("2,cash,2025-01-02,,,USD", "1 row with no amount for zero, first at row 3"),
    ],
)
def test_what_may_not_be_meant_is_pointed_out(tmp_path, more, remark):
    text = "id,account,date,debit,credit,currency\n1,cash,2025-01-02,5,,USD\n"
    assert len(read(saved(tmp_path, text)).summary.splitlines()) == 1
    assert remark in read(saved(tmp_path, text + more)).summary
