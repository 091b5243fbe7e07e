"""Knows a subtotal by its figure, where no label says so, and holds the rows to the totals that they have."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan

import numpy as np

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.ingest.files.amounts import SIGNS, Amounts
from ledgerwatch.ingest.files.cells import keyword
from ledgerwatch.ingest.files.report_rows import A_TOTAL, TOTALS, closed_by, is_labelled, lacks_date
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table
from ledgerwatch_models.errors import InputError

_OF_AN_ENTRY = "journal", "reference", "counterparty", "id"
_ROUNDING = 0.0151  # a total may be of figures that were rounded for printing


@dataclass
class _Tally:
    """The rows of one currency so far. A place among them is their number and their sum."""

    rows: int = 0
    total: float = 0.0
    account_began: tuple[int, float] = (0, 0.0)
    last_totalled: tuple[int, float] = (0, 0.0)
    last_doubted: tuple[int, float] = (0, 0.0)  # after what may be a subtotal that is wrong
    sections: set[int] = field(default_factory=lambda: {0})  # the sums at which they began, in cents

    def spanned(self, figure: float) -> int | None:
        """How many of the latest rows add up to this, on either side."""
        for rows, total in self.account_began, self.last_totalled:
            if abs(abs(self.total - total) - abs(figure)) < _ROUNDING:
                return self.rows - rows
        rows, total = self.last_doubted
        if rows < self.rows and abs(self.total - total - figure) < _ROUNDING:
            return self.rows - rows
        nested = {round((self.total + sign * figure) * 100) for sign in (1, -1)} & self.sections
        return self.rows if nested else None

    def close(self) -> None:
        self.sections |= {round(total * 100) for _, total in (self.account_began, self.last_totalled)}
        self.last_totalled = self.rows, self.total


@dataclass
class _Kind:
    """Undated rows that look alike. Chance makes one add up, and only being subtotals makes most do so."""

    agreeing: list[int] = field(default_factory=list)
    differing: list[tuple[int, float, float]] = field(default_factory=list)  # row, figure, the rows' sum
    telling: bool = False  # one is more than a repeat of the row above

    @property
    def are_totals(self) -> bool:
        return self.telling and len(self.agreeing) >= len(self.differing)


class Subtotals:
    """The file is read again for this, and only once it shows a row with a figure and no date."""

    def __init__(self, table: Table, dated: str, blocks: Callable[[], Iterable[Batch]]) -> None:
        self._table, self._dated, self._blocks = table, dated, blocks
        self.remarks: list[str] = []
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)
        self._kinds: dict[tuple[str, str], _Kind] = defaultdict(_Kind)  # by where they stand, and their memo
        self._account, self._accounts, self._detailed, self._opening = "", 0, False, 0.0

    def left_out(self, aside: list[Rejected]) -> Iterator[Batch]:
        """The blocks, without the subtotals that have no label."""
        for batch in self._blocks():
            if (lacks_date(batch, self._dated) & ~batch.blank(*AMOUNTS)).any():
                totals = np.isin(batch.rows, self._unlabelled)
                aside += batch.rejected(totals, *A_TOTAL)
                batch = batch.where(~totals)
            yield batch

    @cached_property
    def _unlabelled(self) -> list[int]:
        numbers = Amounts(self._table)
        for block in self._blocks():
            self._follow(block.where(~block.blank(*AMOUNTS)), numbers)
        found = []
        for (place, _), kind in self._kinds.items():
            # Beside an account, it could be a line whose date is given above. Subtotals end most accounts.
            if kind.are_totals and (place != "beside" or 2 * len(kind.agreeing) >= self._accounts):
                found += kind.agreeing if place in ("alone", "beside") else []
                if kind.differing and place in ("named", "beside"):
                    fix = "Export it again, or delete the totals if rows were taken out on purpose"
                    raise InputError(f"{self._difference(kind)}. {fix}")
            elif kind.differing and place in ("named", "grand"):
                self.remarks.append(f"{self._difference(kind)}. Rows may be missing.")
        return found

    def _difference(self, kind: _Kind) -> str:
        row, figure, rows = kind.differing[0]
        return f"{self._table.name}, row {row}: the total is {figure:,.2f}, but its rows come to {rows:,.2f}"

    def _follow(self, batch: Batch, numbers: Amounts) -> None:
        amount, debit, credit = (numbers.figures(batch, name, blank=0) for name in AMOUNTS)
        sides = np.array(batch.each("direction", lambda text: SIGNS.get(keyword(text), 1)))
        credit = -credit if (credit < 0).sum() > (credit > 0).sum() else credit  # they carry their signs
        nets = np.where(amount > 0, amount * sides, amount) + debit - credit
        texts = (batch.each(name, keyword) for name in ("account", "currency"))
        marks = lacks_date(batch, self._dated).tolist(), (~batch.blank(*_OF_AN_ENTRY)).tolist()
        rows = zip(nets.tolist(), *texts, *marks, strict=True)
        for at, (net, account, currency, undated, detailed) in enumerate(rows):
            if isnan(net):  # no number, which is refused elsewhere if it matters
                continue
            tally = self._tallies[currency]
            if undated and self._is_total(batch, at, net, tally, detailed):
                tally.close()
                continue
            if account and account != self._account:
                self._account, self._accounts = account, self._accounts + 1
                for own in self._tallies.values():
                    own.account_began = own.rows, own.total
            tally.rows, tally.total, self._detailed = tally.rows + 1, tally.total + net, detailed
            if undated and not detailed:
                tally.last_doubted = tally.rows, tally.total

    def _is_total(self, batch: Batch, at: int, net: float, tally: _Tally, detailed: bool) -> bool:
        name, when, memo = (keyword(batch[key][at].as_py()) for key in ("account", self._dated, "memo"))
        cells = [cell for cell in batch.row_cells(at) if cell]
        closed = next(filter(None, map(closed_by, cells)), None)
        other = name not in ("", self._account) and name not in TOTALS
        if closed and not detailed and f":{self._account}".endswith(f":{keyword(closed)}"):
            place = "named"
        elif detailed or (other and not when and not closed):
            return False
        elif cells[0].casefold() in TOTALS and len(self._tallies) == 1:
            place = "grand"
        elif is_labelled(cells, name, when):
            self._opening = net
            return True
        elif when or other:  # such as Pending
            return False
        else:
            place = "beside" if name else "alone"
        kind, row = self._kinds[place, "" if place == "named" else memo], int(batch.rows[at])
        spanned = tally.spanned(net)
        if spanned is None and place == "named":  # some totals take in the opening balance
            spanned = tally.spanned(net - self._opening)
        if spanned is None:
            _, before = (0, 0.0) if place == "grand" else max(tally.account_began, tally.last_totalled)
            kind.differing.append((row, net, tally.total - before))
        else:
            kind.agreeing.append(row)
            kind.telling |= spanned > 1 or self._detailed or place == "named"
        return spanned is not None or place in ("named", "grand") or kind.are_totals
