"""Several exports as one history."""

import json

import pytest

from ledgerwatch.engine.days import Days
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.overlap import history_paths
from ledgerwatch.ingest.files.transactions import read_transactions
from ledgerwatch.ingest.overlap.hashes import row_hashes
from ledgerwatch_models.errors import InputError
from tests.files.reading import UTC, read, saved, totals

DAY = "2025-03-14"


def folder(tmp_path, *texts):
    for number, text in enumerate(texts):
        saved(tmp_path, text.replace("@", DAY).replace(" ", "\n") + "\n", f"{number}.csv")
    return tmp_path


@pytest.mark.parametrize(
    ("first", "second", "total"),
    [
        ("account,date,amount a,@,5", "Amount,Vendor,Posting_Date,Account 5.00,Ace,@,A", 5),
        ("account,date,amount a,@,5 a,@,5", "id,account,date,amount 1,a,@,5 2,a,@,5 3,a,@,5", 15),
        ("account,date,amount a,@,5", "account,timestamp,amount a,@T09:00,5", 5),
        ("account,timestamp,amount a,@T08:00,5", "account,timestamp,amount a,@T09:00,5", 10),
        ("id,account,date,amount 1,a,@,5", "id,account,date,amount 2,a,@,5", 10),
        ("id,account,date,amount,memo 1,a,@,5,x", "id,account,date,amount,memo 1,a,@,5,y", 5),
        ("account,date,amount,branch a,@,5,UK", "account,date,amount,branch a,@,5,US", 10),
        ("account,date,amount a,@,5", "account,date,amount", 5),
    ],
)
def test_rows_are_compared_by_what_both_files_say_of_them(tmp_path, first, second, total):
    assert totals(folder(tmp_path, first, second), Days("Asia/Tokyo")) == {("a", DAY): total}


def test_a_file_with_no_currency_column_continues_the_account_s_only_series(tmp_path):
    earlier = "account,date,amount a,@,5 b,2025-03-12,1 b,2025-03-13,2"
    folder(tmp_path, earlier, "account,date,amount,currency a,@,5,GBP a,@,6,GBP")
    assert totals(tmp_path) == {("a in GBP", DAY): 11, ("b", "2025-03-12"): 1, ("b", "2025-03-13"): 2}


def test_a_named_column_may_have_other_names_in_other_files(tmp_path):
    folder(
        tmp_path, "account,date,Net,Team a,@,1,x", "account,date,Value a,@,20", "account,date,amount a,@,300"
    )
    assert totals(tmp_path, columns={"amount": "Net|Value"}, dimensions=["Team"]) == {("a", DAY): 321}


def test_a_file_that_lacks_the_column_to_keep_by_is_not_dropped(tmp_path):
    folder(tmp_path, "account,date,amount a,@,1", "account,date,amount,Status a,@,20,Posted")
    with pytest.raises(InputError, match=r"0\.csv: no column called 'Status'"):
        read(tmp_path, keep={"Status": "Posted"})


def test_an_id_with_a_second_amount_needs_a_choice(tmp_path):
    folder(
        tmp_path, *(f"id,account,date,amount {'x' * 50}7,a,@,{n} {'x' * 50}8,a,@,1" for n in (100, 150, 100))
    )
    with pytest.raises(
        InputError, match=r"1\.csv, row 2: id .* row 2 of .*0\.csv.*--repeated-ids.*repeated_ids"
    ):
        read(tmp_path)
    assert totals(tmp_path, repeated_ids="add") == {("a", DAY): 251}
    assert totals(tmp_path, repeated_ids="replace") == {("a", DAY): 101}
    assert totals([tmp_path / "2.csv", str(tmp_path / "1.csv")], repeated_ids="replace") == {("a", DAY): 151}


def test_a_replaced_row_leaves_its_day(tmp_path):
    folder(tmp_path, "id,account,date,amount 7,a,2025-03-13,5 7,b,@,-5 7,a,@,5")
    assert totals(tmp_path, repeated_ids="replace") == {("a", DAY): 5, ("b", DAY): -5}


def test_a_folder_s_hidden_unfinished_and_written_files_are_no_exports(tmp_path):
    others = [".a.csv", "~$a.xlsx", "a.csv.part", "README.md", "backtest/days.csv", "backtest/alerts.jsonl"]
    for name in ["b.csv", "2024/a.xlsx", *others]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert history_paths([tmp_path, tmp_path / "b.csv"]) == [tmp_path / "2024/a.xlsx", tmp_path / "b.csv"]


def test_a_row_s_hash_depends_on_its_content_alone_and_never_changes(tmp_path):
    folder(
        tmp_path,
        "account,date,amount,vendor a,@,5,Ace",
        "memo,vendor,account,date,amount x,Ace,b,@,5 ,Ace,a,@,5",
    )
    (alone,), (other, same) = (row_hashes(read(path).chunks[0]) for path in history_paths([tmp_path]))
    # Stored hashes and the ids of sent messages rest on this value.
    assert other != alone == same == 2429395549550240059


def test_each_line_is_sent_with_its_details_and_an_id_that_an_overlapping_export_repeats(tmp_path):
    header = "id,account,date,amount,Vendor,Project"
    folder(
        tmp_path, f"{header} ,a,@,5,Ace,P ,a,@,5,Ace,P 7,a,@,1,, 7,a,@,2,,", f"{header} ,b,@,9,, ,a,@,5,Ace,P"
    )
    options = FileOptions(repeated_ids="add", dimensions=["Project"])
    first, second = (
        [json.loads(value) for _, value in read_transactions(path, options, UTC)]
        for path in history_paths([tmp_path])
    )
    assert len({message["id"] for message in first}) == 4
    assert second[1] == first[0]
    del first[0]["id"]
    assert first[0] == {
        "account": "a",
        "timestamp": DAY,
        "amount": "5.00",
        "counterparty": "Ace",
        "Project": "P",
    }


def test_a_code_that_was_saved_as_a_float_is_the_same_account(tmp_path):
    rows = "account,date,amount\n4000{0},2025-03-03,5\n4000{0},2025-03-04,6\n4000.10,2025-03-04,1\n"
    saved(tmp_path, rows.format(""), "ledger-2025-03-04.csv")
    saved(tmp_path, rows.format(".0") + "4000.0,2025-03-05,7\n", "ledger-2025-03-05.csv")
    assert totals(tmp_path) == {
        ("4000", "2025-03-03"): 5,
        ("4000", "2025-03-04"): 6,
        ("4000", "2025-03-05"): 7,
        ("4000.10", "2025-03-04"): 1,
    }
    assert "Took '4000.0' for '4000'" in read(tmp_path).summary
