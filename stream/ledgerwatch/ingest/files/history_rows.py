"""Turns one export's rows into lines, a batch at a time."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from sys import intern

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from ledgerwatch.engine.days import EARLIEST_DAY, FUTURE_DAYS, Days, to_date, to_day
from ledgerwatch.engine.lines import ADD, DETAILS, LINE, MAX_DETAIL_CHARACTERS, Lines, Rejected, series_name
from ledgerwatch.ingest.files.amounts import Amounts, SignedAmounts, Signs
from ledgerwatch.ingest.files.cells import (
    cell_account,
    cell_currency,
    cell_entity,
    keyword,
    matching,
)
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.datev import Datev
from ledgerwatch.ingest.files.doubts import Doubts, own_currency
from ledgerwatch.ingest.files.header import Layout, locate, plain
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.ingest.files.refusals import Remedy, Unsettled
from ledgerwatch.ingest.files.report_rows import (
    balance_rows,
    filled_down,
    records,
    with_account,
    with_headings,
)
from ledgerwatch.ingest.files.subtotals import Subtotals
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table, Tabular
from ledgerwatch.wording import counted, listed
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats

_DETAILS = (*DETAILS, "branch")
_OPTIONAL = f"id currency entity posted_at direction {' '.join(_DETAILS)}"
HISTORY = Layout("history", "account date|timestamp amount|debit|credit", _OPTIONAL)
_FILL_DOWN = Remedy(f"If a blank means the same as above, pass {setting('fill_down')}", {"fill_down": True})
_HEADINGS = Remedy(
    "If headings name the accounts, pass --account-from headings", {"account_from": "headings"}
)
_RUNNING_BALANCE = "running balance|running balance (xxx)|balance|balance (xxx)"
_ID_BYTES = LINE["id"].itemsize
_NO_LINES = {"total_row", "note_row", "opening_balance"}


def series_names(batch: Batch) -> tuple[list[str], NDArray[np.int32]]:
    """Distinct `series_name`s, and each row's index into them."""
    accounts, account = batch.distinct("account", cell_account)
    codes, code = batch.distinct("currency", cell_currency)
    entities, entity = batch.distinct("entity", cell_entity)
    shape = len(accounts), len(codes), len(entities)
    distinct, which = np.unique(np.ravel_multi_index((account, code, entity), shape), return_inverse=True)
    triples = np.transpose(np.unravel_index(distinct, shape)).tolist()
    spelled = [series_name(accounts[a], codes[c], entities[e]) for a, c, e in triples]
    names: dict[str, int] = {}  # interned, since every batch names most accounts again and all are kept
    index = np.array([names.setdefault(intern(name), len(names)) for name in spelled], np.int32)
    return list(names), index[which]


def _fitting(identifier: bytes) -> bytes:
    """One that is too long for a line ends in a digest of the whole."""
    if len(identifier) <= _ID_BYTES:
        return identifier
    digest = xxh3_64_hexdigest(identifier).encode()
    return identifier[: _ID_BYTES - len(digest)] + digest


def _further_columns(table: Table) -> dict[str, list[int]]:
    """Those that bear on how the others are read."""
    named, further = table.options.named, {}
    if "currency" not in {*table.positions, *named, *table.export.get("columns", {})}:
        further["currency"] = own_currency(table)
    if named.get("balance") != [""]:
        further["balance"] = locate(table.names, _RUNNING_BALANCE)
    if "account" in table and "account" not in named:
        further["account_name"] = locate(table.names, "account name|account description|CompteLib")
    taken = list(table.positions.values())
    return {field: at for field, at in further.items() if at and at not in taken}


class HistoryRows:
    """Iterates over an export's lines, once. Its attributes are whole after that."""

    def __init__(
        self,
        source: Tabular,
        options: FileOptions,
        days: Days,
        today: date | None,
        signs: Signs | None = None,
    ) -> None:
        self.table = table = Table(source, HISTORY, options)
        self.rejected: list[Rejected] = []
        self.remarks: list[str] = []
        self.openings: list[Lines] = []
        self.running_balances: list[Floats] = []
        self.account_names: dict[str, str] = {}
        table.positions |= _further_columns(table)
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
        self._dates, self.amounts = Dates(table, days), SignedAmounts(table, signs)
        self.doubts, self._balances = Doubts(table), Amounts(table)
        self._printed = bool(options.account_from or table.export.get("sections"))
        self._subtotals = Subtotals(table, self._dated, self._with_accounts)
        self._datev = Datev(table) if table.export.get("name") == "DATEV" else None
        self._today, self._filtered = to_day(today or date.today()), 0

    def _field(self, name: str) -> str:
        """Where a batch holds the column or field that an option names."""
        if name not in self.table and (found := locate(self.table.names, name)):
            self.table.positions[name := f"*{name}"] = found  # apart from any field of that name
        self.lacking |= {name} - {"account", *self.table.positions}
        return name

    @property
    def is_whole(self) -> bool:
        """No line of the file was left out."""
        return not self._filtered and {row.code for row in self.rejected} <= _NO_LINES

    def __iter__(self) -> Iterator[Lines]:
        table, named = self.table, 0
        remedies = [] if table.options.fill_down else [_FILL_DOWN]
        for batch in records(map(self._filter, self._blocks()), "account", self._dated, self.rejected):
            batch = self._datev.postings(batch) if self._datev else self._with_openings(batch)
            if (undated := batch.blank(self._dated)).any():
                raise Unsettled(str(batch.error(int(undated.argmax()), self._dated, "")), remedies)
            batch = self._with_names(batch)
            self.rejected += batch.rejected(batch.blank("account"), "no_account", "it has no account")
            batch = batch.where(~batch.blank("account"))
            self.doubts.watch(batch)
            named += len(batch)
            if len(batch) and len(lines := self._lines(batch)):
                yield lines
        unnamed = [row.row for row in self.rejected if row.code == "no_account"]
        if len(unnamed) >= max(named, 2):
            place = f"{table.name}, row {unnamed[0]}: {table.column('account')} is empty, as in half the rows"
            remedies += [] if self._printed else [_HEADINGS]
            raise Unsettled(place, remedies, "To leave them out, pass --ignore account=" if named else "")
        self.rejected.sort(key=lambda row: row.row or 0)
        self.remarks += [*self.amounts.remarks(), *self.doubts.settle(self.amounts.unsigned)]
        self.remarks += [*self._subtotals.remarks, *(self._datev.remarks if self._datev else ())]
        self.remarks += self._choices()

    def _with_openings(self, batch: Batch) -> Batch:
        """Marks the rows that are opening balances, and drops those that are other balances."""
        opening, other = balance_rows(batch, self._printed)
        if journals := self.table.export.get("opening_journals"):
            by_code = matching(batch["source"], journals["codes"]) & batch.blank("journal_name")
            opening |= by_code | matching(batch["journal_name"], journals["names"])
        self.rejected += batch.rejected(other, "note_row", "a balance, and no movement")
        return batch.holding(opening=pc.if_else(opening, "yes", "")).where(~other)

    def _with_names(self, batch: Batch) -> Batch:
        """Codes are optional in some systems, so an account that has none goes by its name."""
        if "account_name" not in self.table:
            return batch
        firsts = np.unique(np.asarray(batch["account"].dictionary_encode().indices), return_index=True)[1]
        pairs = (batch[field].take(firsts).to_pylist() for field in ("account", "account_name"))
        self.account_names |= {code: name for code, name in zip(*pairs, strict=True) if code}
        coded = {name: code for code, name in self.account_names.items()}
        named = pa.array(batch.each("account_name", lambda name: coded.get(name, name)), pa.string())
        return batch.holding(account=pc.if_else(batch.blank("account"), named, batch["account"]))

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
        asked = {f: at for f, at in asked.items() if f not in ("balance", "account_name", "journal_name")}
        if guessed := [f"{table.column(f)!r} for {f}" for f, at in asked.items() if at != table.positions[f]]:
            known = f", as in exports of {table.export['name']}" if table.export else ""
            yield f"Took {', '.join(guessed)}{known}. To choose other columns, pass --column."
        if note := table.export.get("note"):
            yield note
        if table.unused() and not table.export and not table.grid.audit_file:
            yield f"Columns that were not used: {listed(table.unused().values())}."

    def _with_accounts(self) -> Iterator[Batch]:
        table = self.table
        if table.options.account_from == "file-name":
            return (with_account(batch, self._dated, Path(table.name).stem) for batch in table.blocks())
        return with_headings(table, self._dated) if self._printed else table.blocks()

    def _blocks(self) -> Iterator[Batch]:
        table = self.table
        undated_are_lines = table.export.get("dated_once")
        blocks = self._with_accounts() if undated_are_lines else self._subtotals.left_out(self.rejected)
        if table.options.fill_down or table.export.get("account_once"):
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
        rows["amount"], rows["place"], rows["action"] = self.amounts.signed(batch), batch.rows, ADD
        if "id" in self.table:
            rows["id"] = list(map(_fitting, batch["id"].cast(pa.binary()).to_pylist()))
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
        if self.table.grid.audit_file:  # it has every column, whatever the books keep
            details = {name: column for name, column in details.items() if matching(column, ".").any()}
        lines, dated = Lines(names, rows, details), ~(early | ahead)
        if (opening := dated & ~batch.blank("opening")).any():
            self.openings.append(lines.take(opening))
            self.rejected += batch.rejected(opening, "opening_balance", "an opening balance, and no movement")
        if (moving := dated & ~opening).any() and "balance" in self.table:
            self.running_balances.append(self._balances.figures(batch, "balance")[moving])
        return lines if moving.all() else lines.take(moving)
