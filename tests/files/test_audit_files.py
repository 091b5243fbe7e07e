"""SAF-T, XAF, SIE and FEC, with their accounts and balances, and the formats of workbooks."""

from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pytest

from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.plan import Plan
from ledgerwatch.ingest.files import xml_records
from ledgerwatch.ingest.files.refusals import CutOff
from ledgerwatch.plan_loading import with_history
from ledgerwatch_models.errors import InputError
from tests.files.reading import read, saved, totals

SAMPLES = Path(__file__).with_name("exports")
DAY = "2025-03-14"

SAFT = """<?xml version="1.0" encoding="UTF-8"?>
<AuditFile xmlns="urn:StandardAuditFile-Taxation-Financial:NO">
<Header><Company><RegistrationNumber>1</RegistrationNumber><Name>Lerke AS</Name></Company>
<DefaultCurrencyCode>NOK</DefaultCurrencyCode><SelectionCriteria><PeriodStart>03</PeriodStart>
<PeriodStartYear>2025</PeriodStartYear><PeriodEnd>03</PeriodEnd><PeriodEndYear>2025</PeriodEndYear>
</SelectionCriteria></Header>
<MasterFiles><GeneralLedgerAccounts><Account><AccountID>2400</AccountID>
<AccountDescription>Leverandørgjeld</AccountDescription><AccountType>GL</AccountType>
<OpeningCreditBalance>100</OpeningCreditBalance><ClosingCreditBalance>500</ClosingCreditBalance></Account>
</GeneralLedgerAccounts>
<Suppliers><Supplier><Name>Ormond &amp; Co</Name><SupplierID>7</SupplierID></Supplier></Suppliers>
</MasterFiles><GeneralLedgerEntries><TotalDebit>400</TotalDebit><TotalCredit>400.00</TotalCredit>
<Journal><JournalID>P</JournalID><Transaction><TransactionID>1</TransactionID>
<TransactionDate>2025-03-14</TransactionDate><Description>Papir</Description>
<Line><AccountID>6800</AccountID><Analysis><AnalysisAmount><Amount>9</Amount></AnalysisAmount></Analysis>
<DebitAmount><Amount>400.00</Amount><CurrencyCode>EUR</CurrencyCode><CurrencyAmount>35</CurrencyAmount>
</DebitAmount></Line>
<Line><AccountID>2400</AccountID><SupplierID>7</SupplierID><CreditAmount><Amount>400.00</Amount></CreditAmount>
</Line></Transaction></Journal></GeneralLedgerEntries>
<SourceDocuments><PurchaseInvoices><Invoice><Line><AccountID>6800</AccountID>
<DebitAmount><Amount>400.00</Amount></DebitAmount></Line></Invoice></PurchaseInvoices></SourceDocuments>
</AuditFile>"""
XAF = """<auditfile xmlns="http://www.auditfiles.nl/XAF/3.2">
<header><startDate>2025-01-01</startDate><curCode>EUR</curCode></header><company><companyName>Lerk</companyName>
<customersSuppliers><customerSupplier><custSupID>7</custSupID><custSupName>Ormond &amp; Co</custSupName>
</customerSupplier></customersSuppliers>
<generalLedger><ledgerAccount><accID>1600</accID><accDesc>Crediteuren</accDesc></ledgerAccount></generalLedger>
<openingBalance><obLine><accID>1600</accID><amnt>100.00</amnt><amntTp>C</amntTp></obLine></openingBalance>
<transactions><totalDebit>400.00</totalDebit><totalCredit>400.00</totalCredit><journal><jrnID>INK</jrnID>
<transaction><nr>1</nr><trDt>2025-03-14</trDt><amnt>400.00</amnt>
<trLine><accID>4500</accID><effDate>2025-03-02</effDate><amnt>400.00</amnt><amntTp>D</amntTp></trLine>
<trLine><accID>1600</accID><amnt>400.00</amnt><amntTp>C</amntTp><custSupID>7</custSupID></trLine>
</transaction></journal></transactions></company></auditfile>"""
SIE = """#FLAGGA 0
#ORGNR 556000-0001
#FNAMN "Lärka AB"
#RAR 0 20250101 20251231
#RAR -1 20240101 20241231
#KONTO 2440 "Skulder, \\"Åkeri\\""
#KTYP 2440 S
#IB 0 2440 -100
#IB -1 2440 -7
#UB 0 2440 -500
#RES 0 6110 400
#VER A 1 20250314 "Papper och {pennor}"
{
\t#BTRANS 6100 {} 400.00
\t#RTRANS 6110 {1 "Syd 2"} 400.00 20250320
\t#TRANS 6110 {1 "Syd 2"} 400.00
\t#TRANS "2440" { } -400.00 "" "Faktura 9"
}
"""


def balances(file):
    return {(one.account, str(to_date(one.day))): one.amount / 10**6 for one in file.balances}


def detail(file, name):
    return Lines.concatenate(file.chunks).detail(name).to_pylist()


@pytest.mark.parametrize(
    ("name", "debit", "credit"), [("saft.xml", 6800, 2400), ("xaf.xaf", 4500, 1600), ("sie4.se", 6110, 2440)]
)
def test_an_audit_file_in_a_folder_needs_no_option(tmp_path, name, debit, credit):
    (tmp_path / name.upper()).write_bytes((SAMPLES / name).read_bytes())
    assert totals(tmp_path) == {(str(debit), DAY): 400, (str(credit), DAY): -400}


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "windows-1252"])
def test_saf_t_gives_its_ledger_s_lines_alone_in_the_company_s_currency(tmp_path, encoding):
    path = saved(tmp_path, SAFT.replace("UTF-8", encoding), "a.xml", encoding)
    assert totals(path) == {("6800 in NOK", DAY): 400, ("2400 in NOK", DAY): -400}
    file = read(path)
    assert file.accounts == {"2400": Account(name="Leverandørgjeld")}
    assert balances(file) == {("2400", "2025-02-28"): -100, ("2400", "2025-03-31"): -500}
    assert (detail(file, "counterparty"), detail(file, "memo")) == (["", "Ormond & Co"], ["Papir"] * 2)


def test_portugal_s_saf_t_names_its_lines_by_their_sides(tmp_path):
    lines = "".join(
        f"<{side}Line><AccountID>{code}</AccountID><{side}Amount>4.50</{side}Amount></{side}Line>"
        for side, code in (("Debit", 62), ("Credit", 22))
    )
    text = f"<AuditFile><GeneralLedgerEntries><Journal><Transaction><TransactionDate>{DAY}</TransactionDate>"
    text += f"<Lines>{lines}</Lines></Transaction></Journal></GeneralLedgerEntries></AuditFile>"
    assert totals(saved(tmp_path, text, "a.xml")) == {("62", DAY): 4.5, ("22", DAY): -4.5}


def test_xaf_gives_its_opening_balance_apart_from_its_lines(tmp_path):
    path = saved(tmp_path, XAF, "a.xaf")
    assert totals(path) == {("4500 in EUR", DAY): 400, ("1600 in EUR", DAY): -400}
    file = read(path)
    assert (file.accounts["1600"].name, balances(file)) == ("Crediteuren", {("1600", "2024-12-31"): -100})
    assert detail(file, "counterparty") == ["", "Ormond & Co"]
    assert detail(file, "document_date") == ["2025-03-02", ""]


@pytest.mark.parametrize("encoding", ["cp437", "utf-8"])
def test_sie_counts_neither_removed_lines_nor_added_ones_twice(tmp_path, encoding):
    path = saved(tmp_path, SIE, "a.se", encoding)
    assert totals(path) == {("6110", DAY): 400, ("2440", DAY): -400}
    file = read(path)
    assert file.accounts == {"2440": Account(name='Skulder, "Åkeri"', type="liability")}
    assert balances(file) == {
        ("2440", "2024-12-31"): -100,
        ("2440", "2025-12-31"): -500,
        ("6110", "2025-12-31"): 400,
    }
    assert detail(file, "memo") == ["Papper och {pennor}", "Faktura 9"]
    assert detail(file, "cost_centre") == ["Syd 2", ""]


def test_two_companies_files_stay_apart_and_two_years_join(tmp_path):
    saved(tmp_path, SIE.replace("2024", "2023").replace("2025", "2024"), "2024.se")
    saved(tmp_path, SIE, "2025.se")
    assert balances(read(tmp_path))["2440", "2024-12-31"] == -500
    assert {one.entity for one in read(tmp_path).series} == {""}
    saved(tmp_path, SIE.replace("0001", "0002").replace("Lärka", "Trast"), "other.se")
    file = read(tmp_path)
    assert (
        {one.entity for one in file.series}
        == {one.entity for one in file.balances}
        == {"Lärka AB", "Trast AB"}
    )


def test_what_an_export_states_reaches_the_plan_unless_the_user_has_said_otherwise(tmp_path):
    file = read(saved(tmp_path, SIE, "a.se"))
    own = file.balances[0]._replace(amount=1)
    plan = replace(Plan(), accounts={"2440": Account(name="Suppliers", owner="ann")}, trial_balance=(own,))
    plan = with_history(plan, file)
    assert plan.accounts["2440"] == Account(name="Suppliers", owner="ann", type="liability")
    assert plan.trial_balance == (own, *file.balances[1:])


@pytest.mark.parametrize(("code", "name"), [("AN", "A nouveaux"), ("90", "À-nouveaux"), ("RAN", "")])
def test_a_fec_s_opening_entries_are_balances_and_no_movement(tmp_path, code, name):
    text = "JournalCode|JournalLib|EcritureNum|EcritureDate|CompteNum|CompteLib|Debit|Credit\n"
    text += (
        f"{code}|{name}|1|20250101|512|Banque|900,00|0,00\n{code}|{name}|1|20250101|101|Capital|0,00|900,00\n"
    )
    text += "BQ|Banque|2|20250101|606|Achats|40,00|0,00\nBQ|Banque|2|20250101|512|Banque|0,00|40,00\n"
    path = saved(tmp_path, text, "fec.txt")
    assert totals(path) == {("606", "2025-01-01"): 40, ("512", "2025-01-01"): -40}
    assert balances(read(path)) == {("512", "2024-12-31"): 900, ("101", "2024-12-31"): -900}
    assert read(path).accounts["101"].name == "Capital"


@pytest.mark.parametrize(
    ("text", "name"), [(SAFT[:-400], "a.xml"), (XAF[:-5], "a.xaf"), (SIE[:-22], "a.se"), (SIE[:-2], "a.se")]
)
def test_an_audit_file_that_stops_short_is_waited_for(tmp_path, text, name):
    with pytest.raises(CutOff):
        read(saved(tmp_path, text, name))


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (SAFT.replace("Debit>400<", "Debit>450<"), "a.xml", "should come to 450.00 and 400.00, but"),
        (XAF.replace("<amntTp>D", "<amntTp>X"), "a.xaf", "line 9: a line needs"),
        (SIE.replace("-400.00", "-400,00"), "a.se", "line 17: '-400,00' is not an amount"),
        (SAFT.replace("&amp;", "&"), "a.xml", "line 11: is not well-formed"),
        ('<!DOCTYPE AuditFile [<!ENTITY a "b">]><AuditFile>&a;</AuditFile>', "a.xml", "has a DOCTYPE"),
        ("<AuditFile>" + "<a>" * 70, "a.xml", "nested past the limit of 64"),
        ("<AuditFile>" + "a" * 200_000, "a.xml", "has a text past the limit"),
        ("<Invoice/>", "a.xml", "is XML of 'Invoice', and not SAF-T"),
        ("<html><table><tr><td>account", "a.xls", "save it as xlsx"),
    ],
    ids=range(9),
)
def test_what_is_wrong_with_one_is_named(tmp_path, monkeypatch, text, name, message):
    monkeypatch.setattr(xml_records, "MAX_RECORD_BYTES", 100_000)
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text, name))


def test_excel_s_xml_may_skip_cells(tmp_path):
    text = (SAMPLES / "xml-spreadsheet.xls").read_text()
    text = text.replace(
        '<Cell><Data ss:Type="String">Amount', '<Cell ss:Index="5"><Data ss:Type="String">Amount'
    )
    text = text.replace(
        '<Cell><Data ss:Type="DateTime">', '<Cell ss:MergeAcross="2"><Data ss:Type="DateTime">'
    )
    assert totals(saved(tmp_path, text, "a.xls")) == {("6100", DAY): 400}


def ods(path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    error = '<table:table-cell office:value-type="string" office:string-value=""><text:p>#REF!</text:p>'
    rows = ["account", "date", "debit", "credit"], ["a", DAY, 5, 0], ["a", DAY, None, 0]
    cells = [
        [f"{error}</table:table-cell>" if one is None else cell.format(one) for one in row] for row in rows
    ]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in cells)
    names = "office", "table", "text"
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    body = f'<office:spreadsheet><table:table table:name="Lines">{table}</table:table></office:spreadsheet>'
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        content = f"<office:body>{body}</office:body>"
        archive.writestr(
            "content.xml", f"<office:document-content {spaces}>{content}</office:document-content>"
        )
    return path


def test_an_error_cell_stops_the_run_in_xls_and_ods_too(tmp_path):
    for path in SAMPLES / "error-cell.xls", ods(tmp_path / "a.ods"):
        with pytest.raises(InputError, match="row 3: debit '#REF!' is not a number"):
            read(path)
