"""Turns one export's rows into lines, a batch at a time."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from pathlib import Path
from sys import intern

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from ledgerwatch.engine.days import EARLIEST_DAY, FUTURE_DAYS, Days, to_date, to_day
from ledgerwatch.engine.lines import ADD, DETAILS, LINE, MAX_DETAIL_CHARACTERS, Lines, Rejected, series_name
from ledgerwatch.ingest.files.amounts import SignedAmounts
from ledgerwatch.ingest.files.cells import UNCALCULATED, keyword
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.datev import postings
from ledgerwatch.ingest.files.doubts import Doubts
from ledgerwatch.ingest.files.header import Layout, locate, plain
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.ingest.files.report_rows import filled_down, records, with_account, with_headings
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table, Tabular
from ledgerwatch.ingest.names import account_name, currency_name, entity_name, unguarded
from ledgerwatch.wording import counted, listed
from ledgerwatch_models.errors import InputError

_DETAILS = (*DETAILS, "branch")
_OPTIONAL = f"id currency entity posted_at direction {' '.join(_DETAILS)}"
HISTORY = Layout("history", "account date|timestamp amount|debit|credit", _OPTIONAL)
_FILL_DOWN = f"If a blank means the same as above, pass {setting('fill_down')}"


@lru_cache(maxsize=2**18)
def cell_account(text: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d\d", text) or text == UNCALCULATED:
        raise ValueError("has lost digits in a spreadsheet. Export accounts as text")
    return account_name(unguarded(text))


def cell_entity(text: str) -> str:
    return entity_name(unguarded(text))


def series_names(batch: Batch) -> tuple[list[str], NDArray[np.int32]]:
    """Distinct `series_name`s, and each row's index into them."""
    accounts, account = batch.distinct("account", cell_account)
    codes, code = batch.distinct("currency", lambda text: currency_name(keyword(text)))
    entities, entity = batch.distinct("entity", cell_entity)
    shape = len(accounts), len(codes), len(entities)
    distinct, which = np.unique(np.ravel_multi_index((account, code, entity), shape), return_inverse=True)
    triples = np.transpose(np.unravel_index(distinct, shape)).tolist()
    spelled = [series_name(accounts[a], codes[c], entities[e]) for a, c, e in triples]
    names: dict[str, int] = {}  # interned, since every batch names most accounts again and all are kept
    index = np.array([names.setdefault(intern(name), len(names)) for name in spelled], np.int32)
    return list(names), index[which]


class HistoryRows:
    def __init__(self, source: Tabular, options: FileOptions, days: Days, today: date | None) -> None:
        self.table = table = Table(source, HISTORY, options)
        self.rejected: list[Rejected] = []
        self.remarks: list[str] = []
        named = [own for field, own in options.named.items() if field in HISTORY.fields() and any(own)]
        self.lacking = {" + ".join(own) for own in named if not locate(table.names, own)}
        journal = re.match("(?i)(journal|voucher)(?!.*(line|[+]))", table.column("id"))
        if journal and options.repeated_ids != "replace":
            table.positions["journal"] = table.positions.pop("id")
        self._details = {field: field for field in _DETAILS if field in table}
        usual = {"entity", *map(plain, self._details)}
        self._details |= {name: self._field(name) for name in options.dimensions if plain(name) not in usual}
        unsaid = {*table.names} - set(map(plain, [*options.keep, *options.ignore]))
        drafts = {name: own for name, own in table.export.get("ignore", {}).items() if plain(name) in unsaid}
        rules = (options.keep, True), (drafts | options.ignore, False)
        self._filters = [(self._field(name), rule[name], kept) for rule, kept in rules for name in rule]
        self._dated = "date" if "date" in table else "timestamp"
        self._dates, self._amounts = Dates(table, days), SignedAmounts(table)
        self._today, self._filtered = to_day(today or date.today()), 0

    def _field(self, name: str) -> str:
        """Where a batch holds the column or field that an option names."""
        if name not in self.table and (found := locate(self.table.names, name)):
            self.table.positions[name := f"*{name}"] = found  # apart from any field of that name
        self.lacking |= {name} - {"account", *self.table.positions}
        return name

    def __iter__(self) -> Iterator[Lines]:
        table, doubts, named = self.table, Doubts(self.table), 0
        for batch in records(map(self._filter, self._blocks()), "account", self._dated, self.rejected):
            batch = postings(batch) if table.export.get("name") == "DATEV" else batch
            if (undated := batch.blank(self._dated)).any():
                raise InputError(f"{batch.error(int(undated.argmax()), self._dated, '')}. {_FILL_DOWN}")
            self.rejected += batch.rejected(batch.blank("account"), "no_account", "it has no account")
            batch = batch.where(~batch.blank("account"))
            doubts.watch(batch)
            named += len(batch)
            if len(batch) and len(lines := self._lines(batch)):
                yield lines
        unnamed = [row.row for row in self.rejected if row.code == "no_account"]
        if len(unnamed) >= max(named, 2):
            place = f"{table.name}, row {unnamed[0]}: {table.column('account')} is empty, as in half the rows"
            raise InputError(f"{place}. {_FILL_DOWN}. To leave them out, pass --ignore account=")
        self.rejected.sort(key=lambda row: row.row or 0)
        self.remarks += [*self._amounts.settle(), *doubts.settle(self._amounts.unsigned), *self._choices()]

    def _choices(self) -> Iterator[str]:
        """What a person should know of how the file was read."""
        table = self.table
        if self._filtered:
            columns = listed(table.column(field) for field, _, _ in self._filters)
            yield f"Left out {counted(self._filtered, 'row')} of {table.name} by {columns}."
        if self._dates.unread:
            text, error = self._dates.unread
            cause = error if isinstance(error, InputError) else f"{text[:80]!r} {error}"
            yield f"Took {table.column('document_date')!r} for blank where it cannot be read: {cause}."
        if table.grid.encoding == "cp1252" and not table.options.encoding:
            yield "Took the text for cp1252. If names look wrong, pass --encoding."
        asked = {f: locate(table.names, table.options.named.get(f, f)) for f in table.positions}
        if guessed := [f"{table.column(f)!r} for {f}" for f, at in asked.items() if at != table.positions[f]]:
            known = f", as in exports of {table.export['name']}" if table.export else ""
            yield f"Took {', '.join(guessed)}{known}. To choose other columns, pass --column."
        if table.unused() and not table.export:
            yield f"Columns that were not used: {listed(table.unused().values())}."

    def _blocks(self) -> Iterator[Batch]:
        table, blocks = self.table, self.table.blocks()
        if table.options.account_from == "file-name":
            blocks = (with_account(batch, self._dated, Path(table.name).stem) for batch in blocks)
        elif table.options.account_from or table.export.get("sections"):
            blocks = with_headings(table, self._dated)
        if table.options.fill_down:
            blocks = filled_down(blocks, "account", self._dated, set())
        if table.options.fill_down or table.export.get("dated_once"):
            shared = {"entity", *self._details.values(), *(field for field, _, _ in self._filters)}
            shared -= {"id", *AMOUNTS}
            blocks = filled_down(blocks, self._dated, "account", shared)
        return blocks

    def _filter(self, batch: Batch) -> Batch:
        for field, values, kept in self._filters:
            words, word = batch.distinct(field, keyword)
            passes = np.isin(words, [keyword(value) for value in values])[word] == kept
            self._filtered += int((~passes & ~batch.blank(self._dated)).sum())
            batch = batch.where(passes)
        return batch

    def _lines(self, batch: Batch) -> Lines:
        rows, written = np.zeros(len(batch), LINE), np.full(len(batch), self._today)
        names, rows["series"] = series_names(batch)
        rows["day"], rows["time"] = self._dates.read(batch, self._dated)
        rows["amount"], rows["place"], rows["action"] = self._amounts.signed(batch), batch.rows, ADD
        if "id" in self.table:  # one that is too long for a line ends in a digest of the whole
            ids, room = batch["id"].cast(pa.binary()).to_pylist(), LINE["id"].itemsize - 16
            rows["id"] = [i if len(i) <= room + 16 else i[:room] + xxh3_64_hexdigest(i).encode() for i in ids]
        if (posted := ~batch.blank("posted_at")).any():
            days, instants = self._dates.read(batch.where(posted), "posted_at")
            known = np.flatnonzero(posted)[days >= EARLIEST_DAY]  # the others are placeholders
            written[known], rows["time"][known] = days[days >= EARLIEST_DAY], instants[days >= EARLIEST_DAY]
        lead = np.maximum(rows["day"] - np.minimum(written, self._today), written - self._today)
        early, ahead = rows["day"] < EARLIEST_DAY, lead > FUTURE_DAYS
        self.rejected += batch.rejected(early, "too_early", f"dated before {to_date(EARLIEST_DAY)}")
        self.rejected += batch.rejected(ahead & ~early, "future", f"dated more than {FUTURE_DAYS} days ahead")
        held = {name: batch[field] for name, field in self._details.items() if field in batch.cells}
        if "document_date" in held:
            held["document_date"] = self._dates.documents(batch)
        details = {name: pc.utf8_slice_codeunits(held[name], 0, MAX_DETAIL_CHARACTERS) for name in held}
        lines = Lines(names, rows, details)
        return lines.take(~(early | ahead)) if (early | ahead).any() else lines
