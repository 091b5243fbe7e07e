"""Looks at the rest of a history for signs that its amounts do not mean what they were read as."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ledgerwatch.ingest.files.amounts import SIGNS
from ledgerwatch.ingest.files.cells import keyword, matching
from ledgerwatch.ingest.files.header import locate, plain
from ledgerwatch.ingest.files.refusals import Ambiguous, CutOff
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

_FEW = 60  # a column with more distinct values holds no side, currency or status
_CURRENCY = re.compile("usd|eur|gbp|jpy|chf|cad|aud|nzd|cny|hkd|sgd|inr|sek|nok|dkk|pln|mxn|brl|zar|.*[$€£¥]")
_FOREIGN = re.compile("(?i)(?=.*(amount|debit|credit)).*(currency|foreign|original|source|entered|fx|fcy)")
_UNBOOKED = re.compile("void(ed)?|draft|pending|unposted|cancell?ed|deleted|declined|failed")
_LEDGERS = re.compile("rldnr|(accounting|gl)?(ledger|book)(id|name|code|group)?|postinglayer|setofbooks(id)?")


class OpenEnding(NamedTuple):
    """A file's last row, where that stops in its amount with no line break after it."""

    row: int
    has_cents: bool


class Doubts:
    def __init__(self, table: Table) -> None:
        self._table, self._unused = table, table.unused()
        self._amounts = sorted(table.positions.keys() & AMOUNTS, key=table.positions.__getitem__)
        watched = [] if table.export else [*self._unused, *table.positions.get("currency", ())]
        self._words = {at: set[str]() for at in watched}
        named = table.options.columns | table.export.get("columns", {})
        guessed = "account" in table and "account" not in named
        rivals = set(table.layout.usual("account")) - {"accountname"} if guessed else set()
        self._codes = {at: dict[str, str]() for at in self._unused if table.names[at] in rivals}
        chosen = set(map(plain, [*table.options.keep, *table.options.ignore]))
        ledgers = [at for at in self._unused if _LEDGERS.fullmatch(table.names[at])]
        self._ledgers = {
            at: defaultdict[str, set[int]](set) for at in ledgers if table.names[at] not in chosen
        }
        self.open_ending: OpenEnding | None = None

    def watch(self, batch: Batch) -> None:
        self._note_columns(batch)
        self._refuse_short_rows(batch)
        self._refuse_split_amounts(batch)
        ends_its_block = len(batch) and batch.rows[-1] - batch.first + 1 == len(batch.columns[0])
        if self._table.grid.unterminated and ends_its_block:
            self._watch_end(batch)

    def _note_columns(self, batch: Batch) -> None:
        """What the unused ones hold, for `settle`. One name for two account codes is refused at once."""
        for at, words in self._words.items():
            if len(words) <= _FEW:
                words.update(map(keyword, batch.column(at).unique()[: 2 * _FEW].to_pylist()))
        for at, codes in self._codes.items():
            for name, code in zip(batch["account"].to_pylist(), batch.column(at).to_pylist(), strict=True):
                if code and codes.setdefault(name, code) != code:
                    cause = f'is both {codes[name]} and {code}. Pass --column account="{self._unused[at]}"'
                    batch.refuse(pc.equal(batch["account"], name), "account", cause)
        for at, ledgers in self._ledgers.items():
            lines = zip(*(batch[name].to_pylist() for name in ("account", "date", *AMOUNTS)), strict=True)
            for ledger, line in zip(batch.column(at).to_pylist(), lines, strict=True):
                ledgers[ledger].add(hash(line))

    def _refuse_short_rows(self, batch: Batch) -> None:
        table, grid = self._table, self._table.grid
        cells, places = batch.columns[table.positions[self._amounts[0]][0]], batch.rows - batch.first
        if short := [at for at in places[batch.blank(*AMOUNTS)] if grid.delimiter and cells[at] is None]:
            kind = CutOff if grid.unterminated and short[0] + 1 == len(cells) else InputError
            raise kind(f"{table.name}, row {batch.first + short[0]}: ends before its amount")

    def _refuse_split_amounts(self, batch: Batch) -> None:
        """An unquoted 1,234.50 passes the count of cells if a column has no name, or if every row has one."""
        table = self._table
        field, named = self._amounts[-1], max(at for at, name in enumerate(table.names) if name) + 1
        if table.grid.delimiter == "," and len(batch.columns) > named:
            rest = matching(batch.column(table.positions[field][0] + 1), r"^\d\d(\d(\.\d+)?)?\)?$")
            split = matching(batch[field], r"^\D*\d+$") & rest
            split &= matching(batch.column(named), ".") | (split.all() and named == len(table.names))
            batch.refuse(split, field, "seems to go on in the next cell. Put it in quotation marks")

    def _watch_end(self, batch: Batch) -> None:
        """With no line break after it, a last row with fewer cells or decimals than the rest is cut."""
        table, final = self._table, len(self._table.names) - 1
        whole = np.array([batch.columns[final][at] is not None for at in batch.rows - batch.first])
        cents = matching(batch.column(final), r"[.,]\d\d$")
        habits = (whole, cents) if len(batch) >= 20 else (whole,)
        if len(batch) > 1 and any(fits[:-1].all() and not fits[-1] for fits in habits):
            raise CutOff(f"{table.name}, row {batch.rows[-1]}: seems cut off. If not, end the line")
        last = batch.take(np.array([len(batch) - 1]))
        unfinished = not last.blank(self._amounts[-1])[0] or last.blank(*AMOUNTS)[0]
        if table.positions[self._amounts[-1]] == [final] and unfinished:
            self.open_ending = OpenEnding(int(last.rows[0]), bool(cents[-1]))

    def _refuse_parallel_ledgers(self) -> None:
        """Ledgers for two sets of rules repeat each other's postings. Sales and purchase ledgers do not."""
        for at, ledgers in self._ledgers.items():
            leading, *others = sorted(ledgers, key=lambda name: (-len(ledgers[name]), name)) or [""]
            repeats = (2 * len(ledgers[one] & ledgers[leading]) > len(ledgers[one]) for one in others if one)
            if any(repeats) or (others and self._table.names[at] == "rldnr"):
                name, found = self._unused[at], listed([leading, *others])
                problem = f"{name!r} has the ledgers {found}, which are kept side by side"
                fix = f'Pass --keep "{name}={leading}" for the one that counts, or for each that adds to it'
                raise Ambiguous(f"{self._table.name}: {problem}. {fix}")

    def settle(self, unsigned: bool) -> Iterator[str]:
        """Raises where a total would be wrong. Otherwise gives remarks."""
        table, amount = self._table, self._table.column(self._amounts[0])
        self._refuse_parallel_ledgers()
        coded = {at for at, words in self._words.items() if _are_currencies(words - {""})}
        others = (name for at, name in self._unused.items() if at not in coded)
        foreign = next(filter(_FOREIGN.match, others), None)
        for at, seen in self._words.items():
            name, words, field, cause = table.grid.header[at].strip(), seen - {""}, "currency", ""
            if at not in self._unused and len(words) > 1 and foreign and not _FOREIGN.match(amount):
                cause = f"may be the currency of {foreign!r} only"
            elif at in coded and len(words) > 1 and not foreign and "currency" not in table:
                cause = "holds several currencies, which cannot be added up"
            elif unsigned and ({*map(SIGNS.get, words)} == {1, -1} or seen in ({"", "cr"}, {"", "credit"})):
                field, cause = "direction", "seems to mark the credits, and no amount is negative"
            elif state := min(filter(_UNBOOKED.fullmatch, words), default=None):
                yield f'Counted {state} rows too. If they do not belong, pass --ignore "{name}={state}".'
            if cause and field not in table.options.columns:
                fix = f'--column {field}="{name}" if it goes with {amount!r}, or --column {field}= if not'
                raise Ambiguous(f"{table.name}: {name!r} {cause}. Pass {fix}")


def _are_currencies(words: set[str]) -> bool:
    return any(map(_CURRENCY.fullmatch, words)) and max(map(len, words)) <= 3


def own_currency(table: Table) -> list[int]:
    """A column like `Amount Currency` holds a currency in some systems, and an amount in others."""
    wanted = [f"{table.column('amount')} {word}" for word in ("currency", "currency code", "ccy")]
    found = locate(table.names, "|".join(wanted)) if "amount" in table else []
    first = next(table.blocks(), None) if found else None
    return found if first and matching(first.column(found[0]), "^[A-Za-z]{3}$").any() else []
