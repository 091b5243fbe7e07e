"""Small ledgers laid out in the manner of common accounting programs and banks. None is a real export."""

from decimal import Decimal

import pytest

from ledgerwatch.ingest.files import grids
from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals

EXPECTED = {
    ("Bank", "2025-11-28"): Decimal("1200.50"),
    ("Bank", "2025-12-01"): Decimal(-20),
    ("Sales", "2025-11-28"): Decimal("-1200.50"),
    ("Sales", "2025-12-01"): Decimal(20),
}

QUICKBOOKS_LEDGER = """Acme Inc,,,,,
General Ledger,,,,,
"November - December, 2025",,,,,
,Date,Transaction Type,Memo/Description,Amount,Balance
Bank,,,,,
,Beginning Balance,,,,"5,000.00"
,11/28/2025,Deposit,Total due,"1,200.50","6,200.50"
,,,a memo's second line,,
,12/01/2025,Refund,,-20.00,"6,180.50"
Total for Bank,,,,"$1,180.50",
Sales,,,,,
,11/28/2025,Deposit,,"-1,200.50","-1,200.50"
,12/01/2025,Refund,,20.00,"-1,180.50"
Total for Sales,,,,"-$1,180.50",

"Accrual basis Friday, January 2, 2026 09:15 AM",,,,,
"""
QUICKBOOKS_JOURNAL = """Journal
,Date,Transaction Type,Memo,Account,Debit,Credit
,11/28/2025,Deposit,,Bank,"1,200.50",
,,,Balance of order 7,Sales,,"1,200.50"
,,,,,"$1,200.50","$1,200.50"

,12/01/2025,Refund,,Sales,20.00,
,,,,Bank,,20.00
,,,,,$20.00,$20.00
TOTAL,,,,,"$1,220.50","$1,220.50"
"""
XERO = """Account Transactions
Acme Ltd
For the period 1 November 2025 to 31 December 2025

Date,Source,Description,Debit,Credit,Running Balance

Bank,,,,,
Opening Balance,,,"5,000.00",0.00,"5,000.00"
28 Nov 2025,Receive Money,,"1,200.50",0.00,"6,200.50"
1 Dec 2025,Spend Money,,0.00,20.00,"6,180.50"
Total Bank,,,"1,200.50",20.00,"6,180.50"
Closing Balance,,,"6,180.50",0.00,"6,180.50"

Sales,,,,,
28 Nov 2025,Receive Money,,0.00,"1,200.50","(1,200.50)"
1 Dec 2025,Spend Money,,20.00,0.00,"(1,180.50)"
Total Sales,,,20.00,"1,200.50","(1,180.50)"
Net movement,,,0.00,"1,180.50",
"""
NETSUITE = """Internal ID,Date,Period,Type,Account,Amount (Debit),Amount (Credit)
71,11/28/2025,Nov 2025,Cash Sale,Bank,1200.50,
71,11/28/2025,Nov 2025,Cash Sale,Sales,.00,1200.50
72,12/1/2025,Dec 2025,Cash Refund,Sales,20.00,
72,12/1/2025,Dec 2025,Cash Refund,Bank,,20.00
Overall Total,,,,,1220.50,1220.50
"""
SAP_LIST = """02.01.2026        Line Item Display        1
------------------------------------------------------
| St|G/L Account|Posting Date|D/C|         Amount|
|----------------------------------------------------|
|   |Bank       |28.11.2025  |S  |      1.200,50 |
|   |Bank       |01.12.2025  |H  |         20,00-|
|*  |Bank       |            |   |      1.180,50 |
|   |Sales      |28.11.2025  |H  |      1.200,50-|
|   |Sales      |01.12.2025  |S  |         20,00 |
|*  |Sales      |            |   |      1.180,50-|
|** |           |            |   |          0,00 |
------------------------------------------------------
"""
DATABASE = """id|account_code|posting_date|debit_amount|credit_amount|currency
NULL|Bank|2025-11-28 00:00:00.000|600.25|NULL|NULL
NULL|Bank|2025-11-28 00:00:00.000|600.25|NULL|NULL
3|Sales|2025-11-28 00:00:00.000|\\N|1200.50|
4|Sales|2025-12-01 00:00:00.000|20|NULL|
5|Bank|2025-12-01 00:00:00.000|NULL|20|
(5 rows)
"""
PIVOT = """Account,Date,Sum of Amount
Bank,2025-11-28,1200.5
,2025-12-01,-20
Bank Total,,1180.5
Sales,2025-11-28,-1200.5
,2025-12-01,20
Sales Total,,-1180.5
Grand Total,,0
"""
UNSIGNED = """Date,Amount,Transaction Type,Account Name
11/28/2025,1200.50,debit,Bank
11/28/2025,1200.50,credit,Sales
12/01/2025,20.00,debit,Sales
12/01/2025,20.00,credit,Bank
"""
BOTH_WAYS = """Account,Date,Amount,Debit,Credit
Bank,2025-11-28,1200.50,1200.50,
Sales,2025-11-28,1200.50,,1200.50
Sales,2025-12-01,20,20,
Bank,2025-12-01,20,,20
,,,1220.50,1220.51
Printed by Ann
"""


@pytest.mark.parametrize("text", [XERO, NETSUITE, SAP_LIST, DATABASE, BOTH_WAYS])
def test_usual_exports_need_no_option(tmp_path, text):
    assert totals(saved(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize("rows_at_a_time", [2, 50_000])
@pytest.mark.parametrize(
    ("text", "advice", "options"),
    [
        (QUICKBOOKS_LEDGER, "--account-from headings", {"account_from": "headings"}),
        (QUICKBOOKS_JOURNAL, "--fill-down", {"fill_down": True}),
        (PIVOT, '"Sum of Amount"', {"columns": {"amount": "Sum of Amount"}, "fill_down": True}),
        (UNSIGNED, '--column direction="Transaction Type"', {"columns": {"direction": "Transaction Type"}}),
    ],
    ids=["quickbooks ledger", "quickbooks journal", "pivot", "unsigned"],
)
def test_the_refusal_names_the_option_that_reads_the_export(
    tmp_path, monkeypatch, rows_at_a_time, text, advice, options
):
    path = saved(tmp_path, text)
    with pytest.raises(InputError, match=advice):
        read(path)
    monkeypatch.setattr(grids, "BLOCK_ROWS", rows_at_a_time)
    assert totals(path, **options) == EXPECTED


def test_a_bank_statement_is_one_account_named_after_its_file(tmp_path):
    text = "Sort code,12-34-56\n\nDate,Details,Money out,Money in,Balance\n"
    text += "28/11/2025,Card takings,,£100.00,£100.00\n,Fee,£1.50,,£98.50\n01/12/2025,Rent,£20.00,,£78.50\n"
    path = saved(tmp_path, text + ",,£21.50,£100.00,\n", "Current.csv")
    columns = {"debit": "Money in", "credit": "Money out"}
    assert totals(path, columns=columns, account_from="file-name", fill_down=True) == {
        ("Current", "2025-11-28"): Decimal("98.50"),
        ("Current", "2025-12-01"): -20,
    }


def test_sections_of_one_name_are_not_merged(tmp_path):
    path = saved(tmp_path, XERO + "Bank,,,,,\n2 Dec 2025,,,1,0,1\n")
    with pytest.raises(InputError, match="row 19: 'Bank' heads two sections"):
        read(path, account_from="headings")


def test_a_usual_name_is_taken_and_mentioned_unless_it_has_a_rival(tmp_path):
    path = saved(tmp_path, "GL Account,Posting Date,Amount\n10,2025-01-02,5")
    assert "Took 'GL Account' for account, 'Posting Date' for date" in read(path).summary
    path = saved(tmp_path, "GL Account,Journal Date,Posting Date,Debit (GBP),Credit (GBP)\n")
    with pytest.raises(
        InputError, match=r'date="Posting Date" --column debit="Debit \(GBP\)" --column credit'
    ):
        read(path)


def test_a_field_s_own_name_outranks_a_usual_one(tmp_path):
    path = saved(
        tmp_path, "Account Name,account,Value Date,timestamp,amount\nx,a,2025-01-09,2025-01-02 10:00,5"
    )
    assert totals(path) == {("a", "2025-01-02"): 5}
