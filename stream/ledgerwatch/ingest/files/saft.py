"""The OECD's Standard Audit File for Tax. Countries rename a few elements, and keep its shape."""

from collections.abc import Iterator
from decimal import Decimal

from ledgerwatch.engine.books.account_names import heading_type
from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.days import month_start
from ledgerwatch.ingest.files.audit_file import AuditFile, ControlTotals, Posting
from ledgerwatch.ingest.files.xml_records import Record, xml_records

_LINES = "Transaction/Line", "Transaction/TransactionLine", "Lines/DebitLine", "Lines/CreditLine"
_WANTED = {
    *("AuditFile/Header", "GeneralLedgerAccounts/Account", "MasterFiles/GeneralLedger"),
    *("Customers/Customer", "Suppliers/Supplier", "MasterFiles/Customer", "MasterFiles/Supplier"),
    *("AuditFile/GeneralLedgerEntries", "GeneralLedgerEntries/Journal", "Journal/Transaction", *_LINES),
}
_SUMS_OF_ACCOUNTS = "GR", "GA", "AR", "AA"  # Portugal lists these beside the accounts that are posted to
_PARTIES = "Supplier", "Customer"


class SafT(AuditFile):
    def postings(self) -> Iterator[Posting]:
        totals, parties, period = ControlTotals(), dict[tuple[str, str], str](), dict[str, int]()
        dates = set[str]()
        with self.path.open("rb") as file:
            for record in xml_records(self.path, file, _WANTED):
                if record.name == "Header":
                    period = self._header(record)
                elif record.name in ("Account", "GeneralLedger"):
                    self._account(record, period)
                elif record.name in _PARTIES:
                    parties[record.name, record.get(f"{record.name}ID")] = record.get("Name", "CompanyName")
                elif record.name.endswith("Line"):
                    yield (posting := self._posting(record, totals, parties))
                    dates.add(posting.date)
                elif record.name == "GeneralLedgerEntries":
                    totals.check(self, record.line, record.get("TotalDebit"), record.get("TotalCredit"))
        if dates:
            self._span(period, self.day(0, min(dates)), self.day(0, max(dates)))

    def _span(self, period: dict[str, int], first: int, last: int) -> None:
        """The balances enclose every line, though a document may be dated outside its period."""
        outer = {
            day: min(day, first - 1) if edge == "Opening" else max(day, last) for edge, day in period.items()
        }
        self.balances = {(account, outer[day]): amount for (account, day), amount in self.balances.items()}

    def _header(self, header: Record) -> dict[str, int]:
        """The days at whose end the opening and closing balances stand."""
        self.registration = header.get("Company/RegistrationNumber", "TaxRegistrationNumber")
        self.company = header.get("Company/Name", "CompanyName") or self.registration
        self.currency = header.get("DefaultCurrencyCode", "CurrencyCode")
        period = {}
        for balance, edge in ("Opening", "Start"), ("Closing", "End"):
            written = header.get(f"SelectionCriteria/Selection{edge}Date", f"{edge}Date")
            month, year = (header.get(f"SelectionCriteria/Period{edge}{part}") for part in ("", "Year"))
            if written:
                period[balance] = self.day(header.line, written) - (edge == "Start")
            elif month.isdecimal() and year:  # periods 0 and 13 open and close a year
                first = self.day(header.line, f"{year}-{min(max(int(month), 1), 12):02}-01")
                period[balance] = (first if edge == "Start" else month_start(first + 31)) - 1
        return period

    def _account(self, record: Record, period: dict[str, int]) -> None:
        code = record.get("AccountID")
        kind = heading_type(record.get("AccountType"))
        self.accounts[code] = Account(name=record.get("AccountDescription") or None, type=kind)
        for balance, day in period.items() if record.get("GroupingCategory") not in _SUMS_OF_ACCOUNTS else ():
            debit, credit = (record.get(f"{balance}{side}Balance") for side in ("Debit", "Credit"))
            if debit or credit:
                amount = self.number(record.line, debit or "0") - self.number(record.line, credit or "0")
                self.state(code, day, amount)

    def _posting(self, line: Record, totals: ControlTotals, parties: dict[tuple[str, str], str]) -> Posting:
        if not (entry := line.within) or not line.get("AccountID"):
            raise self.error(line.line, "a line has no AccountID, or is in no Transaction")
        sides = [line.get(f"{side}Amount/Amount", f"{side}Amount") for side in ("Debit", "Credit")]
        if not any(sides):
            raise self.error(line.line, "a line has neither DebitAmount nor CreditAmount")
        debit, credit = (self.number(line.line, text) if text else Decimal(0) for text in sides)
        written = entry.get("TransactionDate", "GLPostingDate")[:10]
        self.day(entry.line, written)
        named = ((kind, code) for own in (line, entry) for kind in _PARTIES if (code := own.get(f"{kind}ID")))
        party = next(named, ("", ""))
        return Posting(
            line.get("AccountID"),
            written,
            totals.add(debit, credit),
            journal=entry.get("TransactionID"),
            source=entry.within.get("JournalID") if entry.within else "",
            counterparty=parties.get(party) or party[1],
            reference=line.get("ReferenceNumber", "SourceDocumentID"),
            memo=line.get("Description") or entry.get("Description"),
            user=entry.get("SourceID"),
            entered=entry.get("SystemEntryDate") or line.get("SystemEntryDate"),
        )
