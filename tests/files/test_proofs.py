"""A file's own figures choose how it is read. The samples are made up, in the layouts of real systems."""

import csv
import random
import re
import shlex
from collections import Counter
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest

from ledgerwatch.cli.file_flags import _settings
from ledgerwatch.ingest.files import grids
from ledgerwatch.ingest.files.refusals import CutOff
from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals

SAMPLES = Path(__file__).with_name("exports")


def sums(source, **options):
    found = Counter()
    for (account, _), amount in totals(source, **options).items():
        found[account] += amount
    return dict(found)


def sample(name):
    return (SAMPLES / name).read_text()


def refusal(path):
    with pytest.raises(InputError) as raised:
        read(path)
    return str(raised.value)


@pytest.mark.parametrize("rows_at_a_time", [3, 50_000])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("signed-credits-one-reversal.csv", {"6100": 1300, "2000": -1300}),
        ("signed-amount-with-side-one-reversal.csv", {"6100": 1050, "2000": -1050}),
        ("sage50-us-gl.csv", {"6100": 640, "6200": 35}),
        ("sap-fbl3n-subtotals.csv", {"610000 in EUR": 1492, "620000 in EUR": 35}),
        (
            "amount-currency.csv",
            {"6100 in USD": 400, "2000 in USD": -400, "6100 in JPY": 90000, "2000 in JPY": -90000},
        ),
        ("netsuite-gl.csv", {"1000 - Bank": 1100, "6010 - Rent": 900, "6000 - Overheads": 55}),
        ("sage50-uk-audit-trail.csv", {"4000": -700, "7504": 300, "7100": 900, "2109": -900}),
        (
            "wave-account-id.csv",
            {"Bank": 460, "Sales": -500, "Stationery": 40, "Postage": 35, "Payables": -35},
        ),
        ("intacct-gl.csv", {"6100 - Stationery": 400, "6200 - Postage": 35}),
        ("tally-ledgers.csv", {"Ormond Paper": 1600, "Wren Couriers": -35}),
        ("erpnext-gl.csv", {"Stationery - LT": 400, "Creditors - LT": -400}),
        ("xml-spreadsheet.xls", {"6100": 400}),
    ],
)
def test_an_export_gives_its_books_totals_with_no_option(monkeypatch, rows_at_a_time, name, expected):
    monkeypatch.setattr(grids, "BLOCK_ROWS", rows_at_a_time)
    assert sums(SAMPLES / name) == expected


def test_a_list_of_payments_with_an_effective_date_is_asked_which_counts():
    path = SAMPLES / "effective-and-payment-date.csv"
    assert re.search('date="Effective Date".*date="Payment Date"', refusal(path))
    days = [day for _, day in totals(path, columns={"date": "Payment Date"})]
    assert days == ["2025-01-14", "2025-02-11", "2025-03-18"]


def test_parallel_ledgers_are_not_added_but_sub_ledgers_are(tmp_path):
    path = SAMPLES / "sap-acdoca-two-ledgers.csv"
    assert '--keep "RLDNR=0L"' in refusal(path)
    assert sums(path, keep={"RLDNR": "0L"}) == {"610000 in EUR in 1000": 400, "160000 in EUR in 1000": -400}
    text = "Book,account,date,amount\nIFRS,a,2025-03-14,5\nTax,a,2025-03-14,5\n"
    assert '--keep "Book=IFRS"' in refusal(saved(tmp_path, text))
    assert sums(saved(tmp_path, text.replace("Tax,a,2025-03-14,5", "Sales,a,2025-03-14,6"))) == {"a": 11}


HABITS = {
    "reversals": lambda side, amount: amount,
    "carried": lambda side, amount: amount if side == "D" else -amount,
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("columns", ["debit,credit", "amount,Dr/Cr"])
def test_signs_are_read_so_that_journals_balance_whatever_the_reversals(tmp_path, seed, habit, columns):
    chance, rows, expected = random.Random(seed), [f"journal,account,date,{columns}"], Counter()
    for journal in range(12):
        amount = chance.randint(1, 900) * (-1 if chance.random() < 0.1 * (seed + 1) else 1)
        for side, account in zip("DC", chance.sample("abcd", 2), strict=True):
            amount += 7 * (journal == 3 and side == "C")  # one that truly does not balance
            expected[account] += amount if side == "D" else -amount
            shown = HABITS[habit](side, amount)
            cells = f"{shown},{side}" if "amount" in columns else f"{shown}," if side == "D" else f",{shown}"
            rows.append(f"{journal},{account},2025-03-14,{cells}")
    assert sums(saved(tmp_path, "\n".join([*rows, ""]))) == dict(expected)


def test_signs_that_nothing_proves_are_asked_about_even_with_a_reversal(tmp_path):
    text = "account,date,debit,credit\na,2025-03-14,,-400\na,2025-03-15,,-700\na,2025-03-16,,50\n"
    assert "--signed-columns" in refusal(saved(tmp_path, text))


STATEMENT = """account,date,debit,credit,Balance
a,2025-03-11,900,,1900
a,2025-03-12,,-400,1500
a,2025-03-13,,-700,800
a,2025-03-14,,50,850
a,2025-03-15,30,,880
a,2025-03-16,11,,891
"""


@pytest.mark.parametrize("order", [1, -1])
def test_a_running_balance_settles_the_signs_and_shows_a_lost_row(tmp_path, order):
    header, *rows = STATEMENT.splitlines(keepends=True)
    assert sums(saved(tmp_path, "".join([header, *rows[::order]]))) == {"a": -109}
    del rows[3]
    path = saved(tmp_path, "".join([header, *rows[::order]]).replace(",-", ","))
    assert re.search(
        f"row {5 if order > 0 else 3}: Balance does not follow.*--column balance=", refusal(path)
    )
    assert sums(path, columns={"balance": ""}) == {"a": -159}


def test_a_column_of_what_is_still_owed_is_no_running_balance(tmp_path):
    rows = [f"a,2025-03-1{day},100,{owed}\n" for day, owed in enumerate([0, 0, 0, 100, 60, 100, 35])]
    assert sums(saved(tmp_path, "".join(["account,date,amount,Balance\n", *rows]))) == {"a": 700}


@pytest.mark.parametrize("options", [{}, {"fill_down": True}])
def test_subtotals_are_known_by_their_figures_in_any_layout(tmp_path, options):
    text = "account,date,amount\na,2025-03-14,5\na,2025-03-15,6\na,,11\nb,2025-03-14,7\nb,,7\n,,18\n"
    assert sums(saved(tmp_path, text), **options) == {"a": 11, "b": 7}


def test_a_line_that_happens_to_equal_those_above_is_no_subtotal(tmp_path):
    text = "account,date,amount\na,2025-03-14,5\na,,5\nb,,-10\nc,2025-03-15,3\nc,,4\nb,,-7\n"
    assert sums(saved(tmp_path, text), fill_down=True) == {"a": 10, "b": -17, "c": 7}


@pytest.mark.parametrize(
    ("name", "lost", "message"),
    [
        ("sap-fbl3n-subtotals.csv", "Ink", "row 3: the total is 1,492.00, but its rows come to 1,400.00"),
        ("sage50-us-gl.csv", "B-2", "row 4: the total is 550.00, but its rows come to 400.00"),
        ("netsuite-gl.csv", "Deposit", "row 8: the total is 1,100.00, but its rows come to -400.00"),
    ],
)
def test_a_subtotal_that_its_rows_do_not_give_stops_the_run(tmp_path, name, lost, message):
    assert message in refusal(saved(tmp_path, re.sub(f".*{lost}.*\n", "", sample(name))))


def test_a_lone_total_that_differs_is_pointed_out(tmp_path):
    path = saved(tmp_path, "account,date,amount\na,2025-03-14,5\nb,2025-03-14,6\nTotal,,20\n")
    assert "the total is 20.00, but its rows come to 11.00" in read(path).summary


def test_sage_may_name_each_account_only_beside_its_beginning_balance(tmp_path):
    text = re.sub(r"(?m)^6\d00,\w+,(?!3/1/25)", ",,", sample("sage50-us-gl.csv"))
    assert sums(saved(tmp_path, text)) == {"6100": 640, "6200": 35}


def test_an_account_with_no_code_goes_by_its_name(tmp_path):
    text = "Account Code,Account Name,date,amount\n,Bank,2025-03-14,5\n4000,Sales,2025-03-14,-5\n"
    assert sums(saved(tmp_path, text)) == {"Bank": 5, "4000": -5}


JOURNALS = "journal,account,date,amount\n1,a,2025-03-14,400.00\n1,b,2025-03-14,-400.00\n"
JOURNALS += "2,a,2025-03-15,1250.75\n2,b,2025-03-15,-1250.75\n"


@pytest.mark.parametrize("text", [JOURNALS, re.sub(r"(?m)^\w+,", "", JOURNALS)], ids=["journals", "days"])
@pytest.mark.parametrize("lost", [2, 4, 5, 7])
def test_a_file_cut_inside_its_last_amount_is_told_apart(tmp_path, text, lost):
    with pytest.raises(CutOff, match="row 5: seems cut off"):
        read(saved(tmp_path, text[:-lost]))


@pytest.mark.parametrize(
    ("ending", "total"), [("-12\n", -412), ("-1200.00", -1600), ("-1250.75", "-1650.75")]
)
def test_a_journal_that_truly_does_not_balance_is_read(tmp_path, ending, total):
    assert sums(saved(tmp_path, JOURNALS.replace("-1250.75\n", ending)))["b"] == Decimal(total)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Posted on,amount,Acct\nRent,,\n2025-03-14,5,\n", None),
        ("date,amount\nRent,\n2025-03-14,5\nTotal Rent,5\n", {"Rent": 5}),
        ("date,amount,Bank Account Type\n2025-03-14,5,x\n", {"ledger": 5}),
        ("account,date,amount\nRent,,\n,2025-03-14,5\n,2025-03-15,6\n", {"Rent": 11}),
        ("Ledger Account,date,Net Amount\nRent,2025-03-14,5\nFees,,6\n", {"Rent": 5, "Fees": 6}),
        ("account,date,Amount Words\nRent,2025-03-14,five\n", None),
    ],
)
def test_advice_is_given_only_if_following_it_works(tmp_path, text, expected):
    path = saved(tmp_path, text)
    message = refusal(path)
    flags = shlex.split(" ".join(re.findall(r'--column \w+="(?!NAME).*?"|--account-from [\w-]+', message)))
    given = {"column": [value for flag, value in pairwise(flags) if flag == "--column"]}
    given["account_from"] = next((value for value in flags if value in ("headings", "file-name")), None)
    if expected is None:
        assert not flags
    else:
        options = _settings(**given, fill_down="--fill-down" in message).files
        assert sums(path, **options.model_dump()) == expected


QUICKBOOKS = """,Date,Transaction Type,Num,Name,Split,Amount,Balance
Checking,,,,,,,
,03/14/2025,Deposit,,Ace,Zephyr,900.00,900.00
,03/15/2025,Credit Card Payment,,,Plum,-40.00,860.00
Total for Checking,,,,,,860.00,
Plum,,,,,,,
,03/14/2025,Expense,7,Bo,Sales outings,65.00,65.00
,03/15/2025,Credit Card Payment,,,Checking,-40.00,25.00
Total for Plum,,,,,,25.00,
Zephyr,,,,,,,
,03/14/2025,Deposit,,Ace,Checking,900.00,900.00
Total for Zephyr,,,,,,900.00,
Sales outings,,,,,,,
,03/14/2025,Expense,7,Bo,Plum,65.00,65.00
Total for Sales outings,,,,,,65.00,
"""


def test_quickbooks_s_rises_and_falls_become_debits_and_credits_whatever_the_names(tmp_path):
    expected = {"Checking": 860, "Plum": -25, "Zephyr": -900, "Sales outings": 65}
    assert sums(saved(tmp_path, QUICKBOOKS)) == expected


def test_the_general_ledger_list_keeps_sub_accounts_of_one_name_apart(tmp_path):
    text = ",Distribution account,Transaction date,Name,Num,Balance,Debit,Credit\n"
    for parent, debit, credit in ("Services", "", 400), ("Job Costs", 75, ""):
        text += f"{parent}\nMaterials\n,Materials,03/14/2025,Ace,1,{debit}{credit},{debit},{credit}\n"
        text += f"Total for Materials,,,,,,{debit},{credit}\n"
        text += f"Total for {parent} with sub-accounts,,,,,,{debit},{credit}\n"
    assert sums(saved(tmp_path, text)) == {"Services:Materials": -400, "Job Costs:Materials": 75}


@pytest.mark.parametrize("reversal", ["S;1200;8400", "H;1200;8400", "S;8400;1200"])
def test_a_generalumkehr_cancels_its_entry_whichever_side_it_names(tmp_path, reversal):
    text = "Umsatz;Soll/Haben-Kennzeichen;Konto;Gegenkonto;Belegdatum;Belegfeld 1;Generalumkehr (GU)\n"
    text += f"119,00;S;1200;8400;14.03.2025;R1;0\n119,00;{reversal};15.03.2025;R1;1\n"
    text += f"20,00;{reversal};15.03.2025;R0;G\n"  # of an entry in an earlier batch
    assert sums(saved(tmp_path, text)) == {"1200": -20, "8400": 20}


def test_gnucash_s_description_is_kept():
    (lines,) = read(SAMPLES / "gnucash.csv").chunks
    assert lines.detail("counterparty").to_pylist() == ["Savings interest"] * 2 + ["Loan interest"] * 2


def test_hledger_may_write_each_commodity_with_its_own_decimal_mark(tmp_path):
    text = 'txnidx,date,account,amount,commodity\n1,2025-03-14,a,"1,50",EUR\n2,2025-03-14,a,2.25,USD\n'
    assert sums(saved(tmp_path, text)) == {"a in EUR": Decimal("1.5"), "a in USD": Decimal("2.25")}
    path = saved(tmp_path, text.replace("1,50", "1,500").replace("2.25", "2.250"))
    assert "--decimal comma" in refusal(path)
    assert sums(path, decimal="comma") == {"a in EUR": Decimal("1.5"), "a in USD": Decimal("2.25")}


@pytest.mark.parametrize("name", ["netsuite-gl.csv", "tally-ledgers.csv", "sage50-us-gl.csv"])
def test_a_printed_ledger_s_columns_may_be_in_another_order(tmp_path, name):
    with (path := tmp_path / name).open("w", newline="") as file:
        rows = csv.reader(sample(name).splitlines())
        csv.writer(file).writerows(row[::-1] for row in rows)
    assert totals(path) == totals(SAMPLES / name)
