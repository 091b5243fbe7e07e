"""Looks at the rest of a history for signs that its amounts do not mean what they were read as."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from ledgerwatch.ingest.files.amounts import SIGNS
from ledgerwatch.ingest.files.cells import keyword, matching
from ledgerwatch.ingest.files.refusals import CutOff
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table
from ledgerwatch_models.errors import InputError

_FEW = 60  # a column with more distinct values holds no side, currency or status
_CURRENCY = re.compile("usd|eur|gbp|jpy|chf|cad|aud|nzd|cny|hkd|sgd|inr|sek|nok|dkk|pln|mxn|brl|zar|.*[$€£¥]")
_FOREIGN = re.compile("(?i)(?=.*(amount|debit|credit)).*(currency|foreign|original|source|entered|fx|fcy)")
_UNBOOKED = re.compile("void(ed)?|draft|pending|unposted|cancell?ed|deleted|declined|failed")


class Doubts:
    def __init__(self, table: Table) -> None:
        self._table, self._unused = table, table.unused()
        self._amounts = sorted(table.positions.keys() & AMOUNTS, key=table.positions.__getitem__)
        watched = [] if table.export else [*self._unused, *table.positions.get("currency", ())]
        self._words = {at: set[str]() for at in watched}
        guessed = "account" in table and "account" not in table.options.columns
        rivals = set(table.layout.usual("account")) - {"accountname"} if guessed else set()
        self._codes = {at: dict[str, str]() for at in self._unused if table.names[at] in rivals}

    def watch(self, batch: Batch) -> None:
        table, grid, final = self._table, self._table.grid, len(self._table.names) - 1
        for at, words in self._words.items():
            if len(words) <= _FEW:
                words.update(map(keyword, batch.column(at).unique()[: 2 * _FEW].to_pylist()))
        for at, codes in self._codes.items():
            for name, code in zip(batch["account"].to_pylist(), batch.column(at).to_pylist(), strict=True):
                if code and codes.setdefault(name, code) != code:
                    cause = f'is both {codes[name]} and {code}. Pass --column account="{self._unused[at]}"'
                    batch.refuse(pc.equal(batch["account"], name), "account", cause)
        cells, places = batch.columns[table.positions[self._amounts[0]][0]], batch.rows - batch.first
        if short := [at for at in places[batch.blank(*AMOUNTS)] if grid.delimiter and cells[at] is None]:
            raise InputError(f"{table.name}, row {batch.first + short[0]}: ends before its amount")
        # An unquoted 1,234.50 passes the count of cells if a column has no name, or if every row has one.
        field, named = self._amounts[-1], max(at for at, name in enumerate(table.names) if name) + 1
        if grid.delimiter == "," and len(batch.columns) > named:
            rest = matching(batch.column(table.positions[field][0] + 1), r"^\d\d(\d(\.\d+)?)?\)?$")
            split = matching(batch[field], r"^\D*\d+$") & rest
            split &= matching(batch.column(named), ".") | (split.all() and named > final)
            batch.refuse(split, field, "seems to go on in the next cell. Put it in quotation marks")
        # With no line break after it, a last row with fewer cells or decimals than all others is unfinished.
        if grid.unterminated and len(batch) > 1 and places[-1] + 1 == len(batch.columns[0]):
            whole = np.array([batch.columns[final][at] is not None for at in places])
            cents = matching(batch.column(final), r"[.,]\d\d$") | (len(batch) < 20)
            if any(fits[:-1].all() and not fits[-1] for fits in (whole, cents)):
                raise CutOff(f"{table.name}, row {batch.rows[-1]}: seems cut off. If not, end the line")

    def settle(self, unsigned: bool) -> Iterator[str]:
        """Raises where a total would be wrong. Otherwise gives remarks."""
        table, amount = self._table, self._table.column(self._amounts[0])
        foreign = next(filter(_FOREIGN.match, self._unused.values()), None)
        for at, seen in self._words.items():
            name, words, field, cause = table.grid.header[at].strip(), seen - {""}, "currency", ""
            coded = len(words) > 1 and max(map(len, words)) <= 3 and any(map(_CURRENCY.fullmatch, words))
            if at not in self._unused and len(words) > 1 and foreign and not _FOREIGN.match(amount):
                cause = f"may be the currency of {foreign!r} only"
            elif coded and not foreign and "currency" not in table:
                cause = "holds several currencies, which cannot be added up"
            elif unsigned and ({*map(SIGNS.get, words)} == {1, -1} or seen in ({"", "cr"}, {"", "credit"})):
                field, cause = "direction", "seems to mark the credits, and no amount is negative"
            elif state := min(filter(_UNBOOKED.fullmatch, words), default=None):
                yield f'Counted {state} rows too. If they do not belong, pass --ignore "{name}={state}".'
            if cause and field not in table.options.columns:
                fix = f'--column {field}="{name}" if it goes with {amount!r}, or --column {field}= if not'
                raise InputError(f"{table.name}: {name!r} {cause}. Pass {fix}")
