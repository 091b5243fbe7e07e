"""What the standard audit files share: lines, a chart of accounts, balances and control totals."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.days import to_day
from ledgerwatch_models.errors import InputError


class Posting(NamedTuple):
    """A row of the table that an audit file is read as. The last three are read only when asked for."""

    account: str
    date: str
    amount: Decimal
    currency: str = ""
    journal: str = ""
    source: str = ""
    counterparty: str = ""
    reference: str = ""
    document_date: str = ""
    memo: str = ""
    user: str = ""
    cost_centre: str = ""
    project: str = ""
    entered: str = ""
    company_name: str = ""


class AuditFile(ABC):
    """Its attributes are whole once `rows` has been read to the end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.company = self.registration = self.currency = ""
        self.accounts: dict[str, Account] = {}
        self.balances: dict[tuple[str, int], Decimal] = {}  # by account, at the end of a day

    @abstractmethod
    def postings(self) -> Iterator[Posting]: ...

    def rows(self) -> Iterator[list[Any]]:
        self.balances.clear()
        for posting in self.postings():
            yield list(posting._replace(currency=self.currency, company_name=self.company))

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def number(self, line: int, text: str) -> Decimal:
        if not re.fullmatch(r"[-+]?(\d{1,17}(\.\d{0,30})?|\.\d{1,30})", text, re.ASCII):
            raise self.error(line, f"{text[:80]!r} is not an amount like -1234.50")
        return Decimal(text)

    def day(self, line: int, text: str) -> int:
        try:
            return to_day(date.fromisoformat(text[:10]))
        except ValueError:
            raise self.error(line, f"{text[:80]!r} is not a date") from None

    def state(self, account: str, day: int, amount: Decimal) -> None:
        self.balances[account, day] = self.balances.get((account, day), 0) + amount


class ControlTotals:
    """Programs differ in whether a negative debit lessens the debits or adds to the credits."""

    def __init__(self) -> None:
        self._by_side, self._by_sign = [Decimal(0)] * 2, [Decimal(0)] * 2

    def add(self, debit: Decimal, credit: Decimal) -> Decimal:
        """Gives the line's amount, with debits positive."""
        self._by_side = [self._by_side[0] + debit, self._by_side[1] + credit]
        self._by_sign[debit < credit] += abs(debit - credit)
        return debit - credit

    def check(self, file: AuditFile, line: int, debit: str, credit: str) -> None:
        stated = [abs(file.number(line, text or "0")) for text in (debit, credit)]
        readings = [[round(abs(total), 2) for total in one] for one in (self._by_side, self._by_sign)]
        if any(stated) and [round(total, 2) for total in stated] not in readings:
            said, found = (
                " and ".join(money.text(money.millionths(total)) for total in pair)
                for pair in (stated, self._by_side)
            )
            cause = f"its debits and credits should come to {said}, but its lines come to {found}"
            raise file.error(line, f"{cause}. Export it again")
