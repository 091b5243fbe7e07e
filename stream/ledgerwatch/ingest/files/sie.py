"""The Swedish SIE format. Type 4 has the vouchers."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ledgerwatch.engine.books.account_names import AccountType
from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.ingest.files.audit_file import AuditFile, Posting
from ledgerwatch.ingest.files.refusals import CutOff

MAX_LINE_CHARACTERS = 10_000
_FIELD = re.compile(r'"((?:\\"|[^"])*)"|(\{[^}]*\}|[^\s{]+|\{)')
_TYPES: dict[str, AccountType] = {"T": "asset", "S": "liability", "I": "revenue", "K": "expense"}
_EQUITY = "20"  # in the BAS chart. SIE counts it among the liabilities
_COST_CENTRE, _PROJECT = "1", "6"


class Sie(AuditFile):
    def __init__(self, path: Path, lines: Callable[[], Iterable[str]]) -> None:
        super().__init__(path)
        self._lines = lines
        self._period: dict[str, int] = {}  # by a balance's label, the day at whose end it stands

    def postings(self) -> Iterator[Posting]:
        voucher: list[str] | None = None
        number = checksums = 0
        for number, text in enumerate(self._lines(), 1):
            if len(text) > MAX_LINE_CHARACTERS:
                raise self.error(number, f"is past the limit of {MAX_LINE_CHARACTERS:,} characters")
            label, *fields = _fields(text) + [""] * 8
            if label == "#VER":
                if voucher:
                    raise self.error(number, "a voucher begins before the last has ended with }")
                voucher = fields
            elif label in ("}", "{}"):
                voucher = None
            # #BTRANS is a line that was removed. #RTRANS is one that was added, and comes again as #TRANS.
            elif label == "#TRANS":
                if not voucher:
                    raise self.error(number, "#TRANS is in no voucher")
                if text.endswith(("\n", "\r")):  # or else the file ends here, inside the voucher
                    yield self._posting(number, voucher, fields)
            elif label == "#KSUMMA":  # one that opens a file promises another at its end
                checksums += 1
            else:
                self._note(number, label, fields)
        if voucher or checksums == 1:
            raise CutOff(f"{self.path}, line {number}: seems cut off, with no closing }} or #KSUMMA")

    def _note(self, number: int, label: str, fields: list[str]) -> None:
        first, second, third = fields[:3]
        if label == "#FNAMN":
            self.company = first
        elif label == "#ORGNR":
            self.registration = first
        elif label == "#VALUTA":
            self.currency = first
        elif label == "#KONTO":
            self.accounts[first] = replace(self.accounts.get(first, Account()), name=second or None)
        elif label == "#KTYP":
            kind = "equity" if second == "S" and first.startswith(_EQUITY) else _TYPES.get(second)
            self.accounts[first] = replace(self.accounts.get(first, Account()), type=kind)
        elif label == "#RAR" and first == "0" and second and third:
            ends = dict.fromkeys(("#UB", "#RES"), self.day(number, third))
            self._period = {"#IB": self.day(number, second) - 1, **ends}
        elif label in self._period and first == "0":  # the year of the vouchers
            self.state(second, self._period[label], self.number(number, third))

    def _posting(self, number: int, voucher: list[str], fields: list[str]) -> Posting:
        series, serial, dated, title, entered, signed = voucher[:6]
        account, objects, amount, own_date, memo, _, own_signature = fields[:7]
        if not objects.startswith("{"):
            raise self.error(number, "#TRANS needs an account, a list of objects such as {}, and an amount")
        tags = _fields(objects[1:-1])
        dimensions = dict(zip(tags[::2], tags[1::2], strict=False))
        self.day(number, own_date or dated)
        return Posting(
            account,
            own_date or dated,
            self.number(number, amount),
            journal=serial and f"{series}:{serial}",
            source=series,
            memo=memo or title,
            user=own_signature or signed,
            cost_centre=dimensions.get(_COST_CENTRE, ""),
            project=dimensions.get(_PROJECT, ""),
            entered=entered,
        )


def _fields(text: str) -> list[str]:
    return [bare or quoted.replace('\\"', '"') for quoted, bare in _FIELD.findall(text)]
