"""The Dutch XML Auditfile Financieel, from version 3."""

from collections.abc import Iterator
from decimal import Decimal

from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.ingest.files.audit_file import AuditFile, ControlTotals, Posting
from ledgerwatch.ingest.files.xml_records import Record, xml_records

_WANTED = {
    *("auditfile/header", "auditfile/company", "customersSuppliers/customerSupplier"),
    *("generalLedger/ledgerAccount", "company/openingBalance", "openingBalance/obLine"),
    *("company/transactions", "transactions/journal", "journal/transaction", "transaction/trLine"),
}


class Xaf(AuditFile):
    def postings(self) -> Iterator[Posting]:
        totals, parties, begins = ControlTotals(), dict[str, str](), ""
        with self.path.open("rb") as file:
            for record in xml_records(self.path, file, _WANTED):
                if record.name == "header":
                    self.currency, begins = record.get("curCode"), record.get("startDate")
                elif record.name == "customerSupplier":
                    parties[record.get("custSupID")] = record.get("custSupName")
                elif record.name == "ledgerAccount":
                    self.accounts[record.get("accID")] = Account(name=record.get("accDesc") or None)
                elif record.name == "obLine" and record.within:
                    day = self.day(record.line, begins or record.within.get("opBalDate")) - 1
                    debit, credit = self._sides(record)
                    self.state(record.get("accID"), day, debit - credit)
                elif record.name == "trLine":
                    yield self._posting(record, totals, parties)
                elif record.name == "transactions":
                    totals.check(self, record.line, record.get("totalDebit"), record.get("totalCredit"))

    def _sides(self, line: Record) -> tuple[Decimal, Decimal]:
        amount, side = self.number(line.line, line.get("amnt")), line.get("amntTp").upper()
        if side not in ("D", "C") or not line.get("accID"):
            raise self.error(line.line, "a line needs an accID, and an amntTp of D or C")
        return (amount, Decimal(0)) if side == "D" else (Decimal(0), amount)

    def _posting(self, line: Record, totals: ControlTotals, parties: dict[str, str]) -> Posting:
        if not (entry := line.within) or not (journal := entry.within):
            raise self.error(line.line, "a line is in no journal")
        written = (entry.get("trDt") or line.get("effDate"))[:10]
        self.day(entry.line, written)
        if company := journal.within and journal.within.within:
            self.registration = company.get("taxRegIdent", "companyIdent", "Commercenr")
            self.company = company.get("companyName") or self.registration
        return Posting(
            line.get("accID"),
            written,
            totals.add(*self._sides(line)),
            journal=f"{journal.get('jrnID')}:{entry.get('nr')}",
            source=journal.get("jrnID"),
            counterparty=parties.get(line.get("custSupID")) or line.get("custSupID"),
            reference=line.get("invRef", "docRef"),
            document_date=line.get("effDate")[:10],
            memo=line.get("desc") or entry.get("desc"),
            user=entry.get("userID", "User"),
            cost_centre=line.get("costID", "cost"),
            project=line.get("projID", "project"),
        )
