"""Turns a history's rows into lines, a batch at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from sys import intern

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from ledgerwatch.engine import money
from ledgerwatch.engine.days import EARLIEST_DAY, FUTURE_DAYS, Days, to_date, to_day
from ledgerwatch.engine.lines import (
    ADD,
    DETAILS,
    LINE,
    MAX_DETAIL_CHARACTERS,
    Lines,
    Rejected,
    Rows,
    series_name,
)
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.cells import column_texts, keyword
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.grouped_rows import filled_down, with_file_name, with_headings
from ledgerwatch.ingest.files.header import Layout, unused
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table, Tabular
from ledgerwatch.ingest.names import account_name, currency_name, unguarded
from ledgerwatch.wording import counted
from ledgerwatch_models.errors import InputError

HISTORY = Layout(
    "history",
    (("account",), ("date", "timestamp"), AMOUNTS),
    ("id", "currency", "posted_at", "direction", *DETAILS),
)
_SIGNS = {"debit": 1, "dr": 1, "d": 1, "s": 1, "credit": -1, "cr": -1, "c": -1, "h": -1}


@dataclass(frozen=True)
class Read:
    """Row for row: the text, its line, and the line's own instant."""

    batch: Batch
    lines: Lines
    instants: NDArray[np.int64]


@lru_cache(maxsize=2**18)
def cell_account(text: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d\d", text):
        raise ValueError("has lost digits in a spreadsheet. Export accounts as text")
    return account_name(unguarded(text))


def _cell_currency(text: str) -> str:
    code = keyword(text)
    return currency_name(code if re.fullmatch("[a-z]{3}", code) else text)


def series_names(batch: Batch) -> tuple[list[str], NDArray[np.int32]]:
    """Distinct `series_name`s, and each row's index into them."""
    accounts, account = batch.distinct("account", cell_account)
    currencies, currency = batch.distinct("currency", _cell_currency)
    pairs, pair = np.unique(account.astype(np.int64) * len(currencies) + currency, return_inverse=True)
    names: dict[str, int] = {}
    spellings = (
        # Every batch names most accounts again, and all the batches are kept.
        intern(series_name(accounts[at // len(currencies)], currencies[at % len(currencies)]))
        for at in pairs.tolist()
    )
    index = np.array([names.setdefault(name, len(names)) for name in spellings], np.int32)
    return list(names), index[pair]


class HistoryRows:
    def __init__(self, source: Tabular, options: FileOptions, days: Days, today: date | None) -> None:
        self.table = table = Table(
            source, replace(HISTORY, optional=HISTORY.optional + options.dimensions), options
        )
        self.rejected: list[Rejected] = []
        self.remarks = table.remarks
        self._sideless: list[int] = []
        self._dated = "date" if "date" in table else "timestamp"
        self._dates = Dates(table, [self._dated, "posted_at"], days)
        self._amounts = Amounts(table, AMOUNTS)
        self._days, self._today = days, to_day(today or date.today())
        self._signs: dict[str, set[int]] = {"debit": set(), "credit": set()}
        if "amount" not in table and (lacking := {"debit", "credit"} - set(table.positions)):
            field = lacking.pop()
            raise InputError(
                f"{table.name}: no column called {field!r}. Pass {setting('columns', f'{field}=NAME')}"
            )

    def __iter__(self) -> Iterator[Read]:
        for number, batch in enumerate(self.table.records(self._dated, self.rejected, self._blocks())):
            if lacking := [field for field in ("account", self._dated) if batch.blank(field).any()]:
                self._refuse_blank(batch, lacking[0])
            names, series = series_names(batch)
            rows = np.zeros(len(batch), LINE)
            rows["series"], rows["place"], rows["action"] = series, batch.rows, ADD
            rows["day"], instants = self._dates.read(batch, self._dated)
            rows["amount"], rows["time"] = self._amount(batch), instants
            if number == 0:
                self._refuse_unsigned(batch)
            if "id" in self.table:
                rows["id"] = _ids(batch)
            keep = self._plausible(batch, rows)
            kept = [name for name in (*DETAILS, *self.table.options.dimensions) if name in self.table]
            details = {name: pc.utf8_slice_codeunits(batch[name], 0, MAX_DETAIL_CHARACTERS) for name in kept}
            lines = Lines(names, rows, details)
            if keep.any():
                yield Read(batch.where(keep), lines if keep.all() else lines.take(keep), instants[keep])
        if self._sideless:
            self.remarks.append(
                f"Took {counted(len(self._sideless), 'row')} with neither debit nor credit for zero, first "
                f"at row {self._sideless[0]}. In a workbook, an error such as #REF! reads as blank."
            )
        for field, signs in self._signs.items():
            if signs == {-1} and self.table.options.signed_columns is None:
                raise InputError(
                    f"{self.table.name}: every {field} is negative. Pass "
                    "--signed-columns if the amounts carry their own signs, or --no-signed-columns if "
                    "these are reversals (`signed_columns` under [files] in the settings)"
                )

    def _blocks(self) -> Iterator[Batch]:
        blocks, options = self.table.blocks(), self.table.options
        if options.account_from == "headings":
            blocks = with_headings(blocks, self._dated)
        elif options.account_from == "file-name":
            blocks = with_file_name(blocks, self._dated)
        return filled_down(blocks, self._dated) if options.fill_down else blocks

    def _refuse_blank(self, batch: Batch, field: str) -> None:
        at = int(batch.blank(field).argmax())
        fix = f". If a blank means the same as above, pass {setting('fill_down')}"
        other = self._dated if field == "account" else "account"
        grouped = at > 0 and not batch.blank(other)[at] and not self.table.options.account_from
        raise InputError(f"{batch.error(at, field, '')}{fix if grouped else ''}")

    def _refuse_unsigned(self, batch: Batch) -> None:
        """Amounts that are all positive, beside a column that says which are credits."""
        table = self.table
        if "amount" not in table or "direction" in table or "direction" in table.options.columns:
            return
        if (self._amounts.floats(batch, "amount") < 0).any():
            return
        spare = unused(table.grid, table.positions)
        for name, column in zip(map(str.strip, table.grid.header), batch.columns, strict=True):
            if name in spare:
                words = column_texts(column, False).take(batch.rows - batch.first).unique()[:9].to_pylist()
                if {_SIGNS.get(keyword(word)) for word in words} == {1, -1}:
                    raise InputError(
                        f"{table.name}: no amount is negative, and {name!r} seems to mark the credits. "
                        f'Pass --column direction="{name}", or --column direction= if it does not'
                    )

    def _amount(self, batch: Batch) -> money.Limbs:
        options = self.table.options
        if "amount" in self.table:
            amount = self._amounts.exact(batch, "amount")
            if "direction" in self.table:
                signs = np.array(batch.each("direction", _sign))
                # Some ledgers both sign the amount and name its side.
                if (twice := (signs < 0) & (amount[:, 0] < 0)).any():
                    self._signs["credit"].add(-1)
                    if options.signed_columns:
                        signs[twice] = 1
                if ((signs < 0) & (money.to_floats(amount) > 0)).any():
                    self._signs["credit"].add(1)
                amount *= signs[:, None]
        else:
            debit, credit = (self._amounts.exact(batch, field, blank="0") for field in self._signs)
            for signs_seen, side in zip(self._signs.values(), (debit, credit), strict=True):
                signs_seen.update({int(sign) for sign in np.unique(np.sign(money.to_floats(side)))} - {0})
            self._sideless += batch.rows[batch.blank("debit") & batch.blank("credit")].tolist()
            amount = debit + credit if options.signed_columns else debit - credit
        return money.carry(-amount if options.flip_sign else amount)

    def _plausible(self, batch: Batch, rows: Rows) -> NDArray[np.bool_]:
        """Also sets the time of rows that say when they were booked."""
        written = np.full(len(rows), self._today)
        if (posted := ~batch.blank("posted_at")).any():
            days, instants = self._dates.read(batch.where(posted), "posted_at")
            known = np.flatnonzero(posted)[days >= EARLIEST_DAY]  # the others are placeholders
            written[known], rows["time"][known] = days[days >= EARLIEST_DAY], instants[days >= EARLIEST_DAY]
        early = rows["day"] < EARLIEST_DAY
        ahead = (rows["day"] > np.minimum(written, self._today) + FUTURE_DAYS) | (
            written > self._today + FUTURE_DAYS
        )
        for mistaken, code, reason in (
            (early, "too_early", f"dated before {to_date(EARLIEST_DAY)}"),
            (ahead & ~early, "future", f"dated more than {FUTURE_DAYS} days ahead"),
        ):
            self.rejected += [batch.rejected(at, code, reason) for at in np.flatnonzero(mistaken).tolist()]
        return np.asarray(~(early | ahead))


def _sign(direction: str) -> int:
    if (sign := _SIGNS.get(keyword(direction))) is None:
        raise ValueError(
            "is neither debit nor credit. If the amounts carry their signs, pass --column direction="
        )
    return sign


def _ids(batch: Batch) -> list[bytes]:
    """One that is too long for a line ends in a digest of the whole."""
    ids, room = batch["id"].cast(pa.binary()).to_pylist(), LINE["id"].itemsize
    return [
        id_ if len(id_) <= room else id_[: room - 17] + b"~" + xxh3_64_hexdigest(id_).encode() for id_ in ids
    ]
