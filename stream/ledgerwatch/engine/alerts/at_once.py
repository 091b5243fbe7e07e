"""Picks out the entries that may be material duplicates as they arrive, before their day closes.

What is found depends on the books as they stood at the last close, on the two entries, and on the lines
that came before them in their own accounts. Those keep their order, so batching changes nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.bookkeeper import Bookkeeper
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Mask, text_keys
from ledgerwatch.engine.books.memory import Memory
from ledgerwatch.engine.books.understood import NO_TWIN, Understood, by_account, by_pair, by_twin, twin_keys
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.payments.habits import class_limit
from ledgerwatch.engine.payments.remembered import EQUALS, by_amount
from ledgerwatch.engine.state import StateTable

LOOKED_BACK, COPIES = 4, 2
"""After so many copies among its account's last lines, an entry is part of a batch, and left to the close."""
_AMOUNT, _TURN, _UNIT = pl.col("amount"), pl.col("turn"), pl.col("unit")


class Today:
    """The lines that will be known at the next close. A restart reads them all again."""

    def __init__(self, books: Bookkeeper, weighed: StateTable[bool]) -> None:
        """`weighed` keeps the suspects that have had their turn, since a verdict may yet move the weights."""
        self._books, self.day = books, books.progress.closed + 1
        sums = books.memory.sums(Group.LEDGER).values
        self._two_sided = bool(np.abs(sums["net"]).sum() < sums["debits"].sum() / 10)
        self._parts: list[pl.DataFrame] = []
        self._count = 0
        self._units: dict[int, list[int]] = {}
        """For each twin key, the first entries that had a material line with it."""
        self._awaited: set[tuple[int, ...]] = set()
        """Each suspect, after its twin if that is of today, until their journals balance."""
        self._weighed = weighed
        self.add(books.arrivals.waiting(self.day))
        self._awaited -= set(weighed)

    def add(self, lines: pl.DataFrame) -> None:
        if not len(lines := lines.filter(pl.col("known") <= self.day)):
            return
        in_journal = (pl.col("journal") != "") & self._two_sided
        unit = pl.when(in_journal).then(pl.struct("day", "journal").hash()).otherwise(_TURN)
        lines = lines.with_row_index("turn", self._count).with_columns(unit=unit)
        self._parts.append(lines)
        self._count += len(lines)
        currencies, currency = np.unique(text_keys(lines["currency"]), return_inverse=True)
        least = np.array([self._books.progress.size.material.get(key, np.inf) for key in currencies.tolist()])
        large = lines.filter(np.abs(lines["amount"].to_numpy()) >= least[currency], ~pl.col("withdrawn"))
        # With no journal to hold an entry's two sides together, its debit speaks for it.
        if len(large := large.filter(in_journal | (_AMOUNT > 0) | (not self._two_sided))):
            self._note(large)

    def suspects(self, scope: Scope) -> Iterator[Scope]:
        """A small scope for each that is now whole. Only the latest entry in it can be found."""
        if not self._awaited:
            return
        self._parts = [lines := frame.concatenate(self._parts)]
        awaited = lines.filter(_UNIT.is_in([unit for units in self._awaited for unit in units]))
        whole = (_AMOUNT.sum().round(6) == 0) | (pl.col("journal").first() == "") | (not self._two_sided)
        ready = set(awaited.group_by("unit").agg(whole=whole).filter("whole")["unit"])
        for units in sorted((one for one in self._awaited if ready.issuperset(one)), key=len):
            self._awaited.remove(units)
            self._weighed[units] = True
            own = awaited.filter(_UNIT.is_in(units))
            if not own["withdrawn"].any() and not self._is_explained(own.filter(unit=units[-1]), lines):
                yield self._scope(own, scope)

    def _note(self, large: pl.DataFrame) -> None:
        lines, text, _ = self._books.understood(large)
        columns = text["turn"], by_twin(lines).tolist(), text["unit"], self._breaks_habit(lines).tolist()
        for _, key, unit, breaks_habit in sorted(zip(*columns, strict=True)):
            if len(units := self._units.setdefault(key, [])) < 2:
                units.append(unit)
                if len(units) == 2 or breaks_habit:
                    self._awaited.add(tuple(units))

    def _breaks_habit(self, lines: Understood) -> Mask:
        """Whether each has an earlier twin, and its amount has not come again as soon before."""
        memory = self._books.memory
        past, exists = memory.rows(by_twin).latest(by_twin(lines), self.day, EQUALS)
        gaps, limits = memory.lines.gap[past], class_limit(np.abs(lines.day - memory.lines.day[past[:, 0]]))
        recurs = exists & memory.teaches(past) & (gaps != NO_TWIN) & (gaps <= limits[:, None])
        return np.asarray(exists[:, 0] & ~recurs.any(axis=1))

    def _is_explained(self, entry: pl.DataFrame, today: pl.DataFrame) -> bool:
        """It replaces a line that was edited, comes with a reversal, or is one of many."""
        lines = self._books.understood(entry)[0]
        opposed = self._books.memory.rows(by_twin).count(twin_keys(lines, -lines.amount), 0, self.day) > 0
        if opposed.all():
            return True
        mirrored = []
        for turn, account, amount in entry["turn", "account", "amount"].rows():
            earlier = today.filter(turn > _TURN, account=account)
            copies = ~pl.struct("day", "amount", "counterparty").is_first_distinct()
            if earlier.select(copies.tail(LOOKED_BACK).sum()).item() >= COPIES:
                return True
            if earlier.filter("withdrawn", amount == _AMOUNT).height:
                return True
            mirrored.append((earlier["amount"] == -amount).any())
        return all(mirrored)

    def _scope(self, own: pl.DataFrame, scope: Scope) -> Scope:
        """With just those remembered lines that the check will read."""
        memory, (lines, text, _) = scope.memory, self._books.understood(own.drop("turn", "unit"))
        lines.share[:] = scope.in_material_lines(lines.gross, lines.currency)
        read = [memory.habit(grouping, lines) for grouping in (by_pair, by_account)]
        read.append(memory.rows(by_amount).latest(by_amount(lines), self.day, EQUALS))
        twins = twin_keys(lines, np.array([lines.amount, -lines.amount]))
        read.append(memory.rows(by_twin).latest(twins, self.day, EQUALS))
        rows = np.unique(np.concatenate([past[exists] for past, exists in read]))
        small = Memory(memory.lines[rows], memory.text[rows], {})
        return replace(scope, memory=small, rows=small.append(lines, text))
