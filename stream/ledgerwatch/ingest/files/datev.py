"""What no description of columns can say of a DATEV posting batch."""

import re
from collections import defaultdict
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.ingest.files.cells import cell_text, matching
from ledgerwatch.ingest.files.table import Batch, Table

_YEAR_BEGINS, _CURRENCY = 12, 21  # cells of the line above the header
_REVERSAL = "^[G1]$"
_UNPROVEN = "Its entry is not in the file to show that, so check that the two cancel."


class Datev:
    def __init__(self, table: Table) -> None:
        self._table = table
        top = next((row for row in table.grid.above if re.search("(?i)extf|dtvf", str(row[:2]))), [])
        self._about = dict(enumerate(map(cell_text, top)))
        self.remarks: list[str] = []

    def postings(self, batch: Batch) -> Batch:
        """Each row as two lines, for its account and its contra account, with full dates."""
        turned = matching(batch["reversal"], _REVERSAL)
        if turned.any():
            turned &= np.isin(batch.rows, self._on_the_same_side)
        converted = matching(batch["base_amount"], "[1-9]")
        at_home = converted | np.asarray(pc.equal(batch["currency"], self._about.get(_CURRENCY) or "EUR"))
        batch = batch.holding(
            date=pa.array(batch.each("date", self._with_year)),
            amount=pc.if_else(converted, batch["base_amount"], batch["amount"]),
            currency=pc.if_else(at_home, "", batch["currency"]),
        )
        twice = np.arange(len(batch)).repeat(2 if "contra_account" in batch.table else 1)
        both = batch.take(twice)
        contra = np.diff(both.rows, prepend=-1) == 0
        accounts = pc.if_else(contra, both["contra_account"], both["account"])
        return both.holding(account=accounts, negated=pc.if_else(contra != turned[twice], "yes", ""))

    def _with_year(self, text: str) -> str:
        if not text.isdigit() or len(text) > 4:
            return text
        if not re.fullmatch(r"\d{8}", begins := self._about.get(_YEAR_BEGINS, "")):
            raise ValueError("has no year, and the EXTF line that gives it is missing above the header")
        day, month = text.zfill(4)[:2], text.zfill(4)[2:]
        return f"{int(begins[:4]) + (month + day < begins[4:])}-{month}-{day}"

    @cached_property
    def _on_the_same_side(self) -> list[int]:
        """The rows marked Generalumkehr that repeat the side of the entry which they cancel.

        DATEV's description of the format does not say which side such a row names, and programs differ.
        So each is compared with its entry. One whose entry is not in the file goes as most others do.
        """
        sides: dict[tuple[str, ...], set[bool]] = defaultdict(set)
        reversals = []
        for batch in self._table.blocks():
            marked = matching(batch["reversal"], _REVERSAL).tolist()
            debits = matching(batch["direction"], "(?i)^s").tolist()
            texts = (batch[name].to_pylist() for name in ("account", "contra_account", "amount", "reference"))
            for row, reverses, debit, *own in zip(batch.rows.tolist(), marked, debits, *texts, strict=True):
                account, contra, amount, reference = own
                entry, side = (*sorted([account, contra]), amount), debit == (account < contra)
                if reverses:
                    reversals.append((row, (*entry, reference), entry, side))
                else:
                    sides[*entry, reference].add(side)
                    sides[entry].add(side)
        shown = {}
        for row, document, entry, side in reversals:
            if len(found := sides.get(document) or sides.get(entry) or set()) == 1:
                shown[row] = side in found
        if not shown:
            place = f"{self._table.name}, row {reversals[0][0]}"
            self.remarks.append(f"{place}: took a Generalumkehr to undo the side that it names. {_UNPROVEN}")
        usual = 2 * sum(shown.values()) >= len(shown)
        return [row for row, *_ in reversals if shown.get(row, usual)]
