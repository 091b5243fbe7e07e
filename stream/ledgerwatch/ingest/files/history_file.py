"""A history that has been read, and what there is to say about it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.books.stated import StatedBalance
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import Lines, Rejected, series_of
from ledgerwatch.ingest.files.report_rows import TOTALS
from ledgerwatch.wording import counted, listed
from ledgerwatch_models.history import Series


@dataclass(frozen=True)
class HistoryFile:
    name: str
    chunks: list[Lines]  # in the file's order, without repeats; none is empty
    rejected: list[Rejected]
    remarks: list[str]
    accounts: Mapping[str, Account] = field(default_factory=dict)  # names and types, where a file gives them
    balances: tuple[StatedBalance, ...] = ()  # opening and closing, likewise
    renumbers: bool = False  # its journals are numbered by position, and so differ between exports

    @cached_property
    def first(self) -> date:
        return to_date(min(int(chunk.rows["day"].min()) for chunk in self.chunks))

    @cached_property
    def last(self) -> date:
        return to_date(max(int(chunk.rows["day"].max()) for chunk in self.chunks))

    @cached_property
    def series(self) -> list[Series]:
        return sorted(map(series_of, set().union(*(chunk.names for chunk in self.chunks))))

    @property
    def summary(self) -> str:
        rows, accounts = sum(map(len, self.chunks)), len({one.account for one in self.series})
        text, doubts = f"Read {counted(rows, 'row')} of {counted(accounts, 'account')}", []
        if currencies := sorted({one.currency for one in self.series} - {""}):
            text += f" in {', '.join(currencies) if len(currencies) < 6 else f'{len(currencies)} currencies'}"
            if bare := [one.account for one in self.series if not one.currency]:
                doubts.append(f"Rows with no currency are a series of their own, as in {listed(bare[:3])}.")
        if total := next((one for one in self.series if one.account.casefold() in TOTALS), None):
            doubts.append(f"Took {total.account!r} for an account. If it sums others, see --ignore.")
        if self.balances:
            days = sorted({str(to_date(balance.day)) for balance in self.balances})
            doubts.append(
                f"Read balances at the end of {', '.join(days[:4])}{' and later' * (len(days) > 4)}."
            )
        text += f", {self.first} to {self.last}, from {self.name}."
        return "\n".join([text, *left_out(self.rejected, self.name), *doubts, *self.remarks])


def left_out(rejected: list[Rejected], file: str | None = None) -> list[str]:
    """A sentence for each kind of reason. It names a row's file, unless that is `file`."""
    examples, sentences = {row.code: row for row in reversed(rejected)}, []
    for code, number in Counter(row.code for row in rejected).items():
        row = examples[code]
        place = f"{'at' if number == 1 else 'first at'} row {row.row}"
        place += f" of {row.file}" if file and row.file != file else ""
        sentences.append(f"Left out {counted(number, 'row')}, {place}: {row.reason}.")
    return sentences
