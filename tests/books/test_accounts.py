import pytest

from ledgerwatch.engine.books.accounts import Account, Behaviour, Chart
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_files import read_accounts
from ledgerwatch_models.errors import InputError

NAMES = {
    ("asset", "bank"): "Bank current account|Business Checking|Kasse|Banque|Bancos|Företagskonto",
    ("asset", "receivable"): "Trade debtors|Accounts Receivable (A/R)|Forderungen aus L+L|Clients|Debiteuren",
    ("asset", "prepayment"): "Prepaid insurance|Aktive Rechnungsabgrenzung|Charges constatées d'avance",
    ("asset", "clearing"): "Suspense|Undeposited Funds|Geldtransit|Compte d'attente|Kruisposten",
    ("asset", "intercompany"): "Intercompany receivable|Due from Birch GmbH",
    ("asset", "accrual"): "Accrued income",
    ("asset", None): "Inventory|Accumulated depreciation|VAT receivable|Due from employees",
    ("liability", "payable"): "Trade creditors|Verbindlichkeiten aus Lieferungen|Fournisseurs|Proveedores",
    ("liability", "accrual"): "Accruals|Accrued expenses|Sonstige Rückstellungen|Upplupna kostnader",
    ("liability", "clearing"): "Net pay clearing|Net Wages",
    ("liability", "intercompany"): "Intercompany payable|Due to parent company",
    ("liability", None): "Bank loan|Deferred revenue|Sales tax payable|VAT control|Income tax payable",
    ("equity", None): "Retained earnings|Reserves|Owner's Equity|Capital social",
    ("revenue", None): "Sales|Management fee income|Erlöse 19% USt|Intercompany sales|Ventes de marchandises",
    (
        "expense",
        None,
    ): "Cost of sales|Bank charges|Sales commission|Liability insurance|Loan interest expense",
}


@pytest.mark.parametrize(("expected", "names"), NAMES.items())
def test_a_name_tells_the_type_and_role(expected, names):
    for name in names.split("|"):
        nature = Chart({"x": Account(name=name)}).nature("x")
        assert (name, nature.type, nature.role, nature.inferred) == (name, *expected, True)


def test_what_the_user_gives_outranks_the_name():
    chart = Chart(
        {"1": Account(name="Suspense", type="liability", role="none"), "2": Account(role="accrual")}
    )
    given, implied = chart.nature("1"), chart.nature("2")
    assert (given.type, given.role, given.inferred) == ("liability", None, False)
    assert (implied.type, implied.type_from, implied.role_from) == ("liability", "role", "given")


def test_the_root_of_a_path_outranks_its_leaf():
    chart = Chart({})
    fees, bank = chart.nature("Expenses:Operating:Bank"), chart.nature("Assets:Chase:Checking")
    assert [(fees.type, fees.role), (bank.type, bank.role)] == [("expense", None), ("asset", "bank")]


def test_a_word_of_several_types_gives_way_to_the_parent_and_to_the_code():
    names = {"1000": "Bank", "1600": "Software", "2000": "Trade creditors", "4100": "Rent", "6100": "Rent"}
    accounts = {code: Account(name=name) for code, name in names.items()}
    chart = Chart(accounts | {"R": Account(name="Rent", parent="Income")})
    found = [chart.nature(code).type for code in ("1600", "4100", "6100", "R")]
    assert found == ["asset", "revenue", "expense", "revenue"]


def test_the_named_accounts_choose_the_chart_for_the_rest():
    french = Chart({"401000": Account(name="Fournisseurs"), "707000": Account(name="Ventes")})
    german = Chart({"1600": Account(name="Kreditoren"), "8400": Account(name="Erlöse")})
    assert (french.nature("411000").role, french.nature("411000").type_from) == ("receivable", "code")
    assert german.nature("4210").type == "expense"


def test_codes_that_follow_no_chart_go_by_behaviour():
    spending = {
        code: Behaviour(900, 5) for code in ("1100", "2100", "3100", "4100", "7100", "8100", "9100", "200")
    }
    chart = Chart({}, spending | {"X": Behaviour(500, 480, months=6, months_cleared=5)})
    assert {chart.nature(code).type for code in spending} == {"expense"}
    assert (chart.nature("X").role, chart.nature("X").role_from) == ("clearing", "behaviour")


def test_a_contra_account_belongs_on_the_other_side_and_tax_on_either():
    names = ("Equipment", "Accumulated depreciation", "Trade creditors", "VAT control")
    assert [Chart({}).nature(name).side for name in names] == [1, -1, -1, 0]


def read(tmp_path, text):
    (path := tmp_path / "accounts.csv").write_text(text)
    return read_accounts(path, FileOptions())


def test_the_file_may_use_an_accounting_packages_words(tmp_path):
    rows = "a,Other Current Liabilities,Suspense\nb,Accounts Receivable,\nc,DIRECTCOSTS,\nd,Posting,None\n"
    found = read(tmp_path, "Account,Account Type,Role\n" + rows).values()
    expected = [("liability", "clearing"), ("asset", "receivable"), ("expense", None), (None, "none")]
    assert [(one.type, one.role) for one in found] == expected


@pytest.mark.parametrize(("row", "said"), [("a,aset,", "type 'aset' is none of asset"), ("a,,x", "role 'x'")])
def test_an_unknown_type_or_role_is_refused_by_its_row(tmp_path, row, said):
    with pytest.raises(InputError, match=f"row 2: {said}"):
        read(tmp_path, f"account,type,role\n{row}\n")
