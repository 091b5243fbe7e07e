"""Looks at the rest of a history for signs that its amounts do not mean what they were read as."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.ingest.files.amounts import SIGNS
from ledgerwatch.ingest.files.cells import keyword, matching
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table
from ledgerwatch_models.errors import InputError

_FEW = 60
"""A column with more distinct values than this holds no side, currency or status."""
_CURRENCIES = {
    "usd",
    "eur",
    "gbp",
    "jpy",
    "chf",
    "cad",
    "aud",
    "cny",
    "inr",
    "sek",
    "pln",
    "mxn",
    "brl",
    "sgd",
}
_FOREIGN = r"(?=.*(amount|debit|credit))(?=.*(currency|foreign|original|source|transaction|entered|fx|fcy))"
_UNBOOKED = {"void", "voided", "draft", "pending", "unposted", "cancelled", "canceled", "deleted", "declined"}


class Doubts:
    def __init__(self, table: Table) -> None:
        self._table, self._unused = table, table.unused()
        watched = [] if table.export else [*self._unused, *table.positions.get("currency", ())]
        self._words: dict[int, set[str]] = {at: set() for at in watched}
        usual = set(table.layout.usual("account")) - {"accountname"}
        guessed = "account" in table and "account" not in table.options.columns
        self._codes: dict[int, dict[str, str]] = {
            at: {} for at in self._unused if guessed and table.names[at] in usual
        }
        self._amounts = [field for field in AMOUNTS if field in table]

    def watch(self, batch: Batch) -> None:
        table = self._table
        for at, words in self._words.items():
            if len(words) <= _FEW:
                words.update(map(keyword, batch.column(at).unique()[: 2 * _FEW].to_pylist()))
        for at, codes in self._codes.items():
            pairs = pa.table([batch["account"], batch.column(at)], ["name", "code"])
            for name, code in (
                row.values() for row in pairs.group_by(["name", "code"]).aggregate([]).to_pylist()
            ):
                if code and codes.setdefault(name, code) != code:
                    cause = f'stands for both {codes[name]} and {code}. Pass --column account="{self._unused[at]}"'
                    batch.refuse(pc.equal(batch["account"], name), "account", cause)
        # With an unnamed column at the end, an unquoted 1,234.50 has room to spill into the next cell.
        if table.grid.delimiter == "," and (len(batch.columns) > len(table.names) or not table.names[-1]):
            for field in self._amounts:
                after = table.positions[field][0] + 1
                if after < len(batch.columns) and [after] not in map(table.positions.get, AMOUNTS):
                    split = matching(batch[field], r"^\D*\d+$") & matching(
                        batch.column(after), r"^\d\d(\d(\.\d+)?)?\)?$"
                    )
                    batch.refuse(split, field, "seems to go on in the next cell. Put it in quotation marks")

    def settle(self, last: Batch, unsigned: bool) -> list[str]:
        """Raises where a total would be wrong. Otherwise gives remarks."""
        table, remarks = self._table, []
        self._refuse_cut_off(last)
        foreign = [name for at, name in self._unused.items() if re.match(_FOREIGN, table.names[at])]
        for at, seen in self._words.items():
            name, words, field, cause = table.grid.header[at].strip(), seen - {""}, "currency", ""
            sided = set(map(SIGNS.get, words)) == {1, -1} or seen in ({"", "cr"}, {"", "credit"})
            coded = len(words) > 1 and words & _CURRENCIES and {*map(len, words)} == {3}
            if at not in self._unused:
                rival = (
                    foreign
                    and len(words) > 1
                    and not re.match(_FOREIGN, table.column(self._amounts[0]).lower())
                )
                cause = f"may be the currency of {foreign[0]!r} only" if rival else ""
            elif coded and not foreign and "currency" not in table:
                cause = "holds several currencies, which cannot be added up"
            elif sided and unsigned:
                field, cause = "direction", "seems to mark the credits, and no amount is negative"
            elif unbooked := sorted(words & _UNBOOKED):
                remarks.append(
                    f'Counted {unbooked[0]} rows too. If they do not belong, pass --ignore "{name}={unbooked[0]}".'
                )
            if cause and field not in table.options.columns:
                raise InputError(
                    f'{table.name}: {name!r} {cause}. Pass --column {field}="{name}" if it goes with '
                    f"{table.column(self._amounts[0])!r}, or --column {field}= if it does not"
                )
        return remarks

    def _refuse_cut_off(self, last: Batch) -> None:
        """With no line break after it, a last row that is shorter than all the others is unfinished."""
        source, cells = self._table.source, last.columns[-1]
        if not (isinstance(source, Path) and self._table.grid.delimiter) or last.rows[
            -1
        ] - last.first + 1 < len(cells):
            return
        with source.open("rb") as file:
            file.seek(-2, 2)
            ended = file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
        whole = np.array([cells[at] is not None for at in last.rows - last.first])
        cents = matching(last.column(-1), r"[.,]\d\d$") | (len(last) < 20)
        if not ended and any(len(fits) > 1 and fits[:-1].all() and not fits[-1] for fits in (whole, cents)):
            raise InputError(
                f"{source}, row {last.rows[-1]}: seems cut off. If it is whole, add a line break"
            )
