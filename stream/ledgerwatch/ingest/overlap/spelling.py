"""One name for each series, however each export spells it."""

import re
from collections.abc import Iterable

import msgspec
import numpy as np

from ledgerwatch.engine.lines import Lines, series_name, series_of

_AS_A_FLOAT = re.compile(r"[1-9][0-9]*\.0")


class Spelling(msgspec.Struct):
    """An account keeps its first spelling, and its only currency in a file that names none."""

    case_sensitive: bool = False
    accounts: dict[str, str] = {}
    currencies: dict[str, str] = {}
    """Of each account in an entity. It is blank if there are several."""
    bare: set[str] = set()
    """The accounts, likewise, of the files that name no currency."""
    variants: set[str] = set()

    def learn(self, chunks: Iterable[Lines]) -> bool:
        """Takes one file. True if that changes what an earlier file's series are called."""
        names = dict.fromkeys(name for lines in chunks for name in lines.names)
        every, changed = [series_of(name) for name in names], False
        priced = any(one.currency for one in every)
        for account, currency, entity in every:
            if self.accounts.setdefault(self._key(account), account) != account:
                self.variants.add(account)
            place, known = self._place(account, entity), self.currencies.get(self._place(account, entity))
            if not priced:
                self.bare.add(place)
            elif currency and known not in (currency, ""):
                self.currencies[place] = "" if known else currency
                changed |= place in self.bare
        return changed

    @property
    def changes_nothing(self) -> bool:
        return not self.variants and not any(map(self.currencies.get, self.bare))

    @property
    def remarks(self) -> list[str]:
        return [
            f"Took {other!r} for {self.accounts[self._key(other)]!r}, and the like. See --case-sensitive."
            for other in sorted(self.variants)[:1]
        ]

    def applied(self, lines: Lines, priced: bool) -> Lines:
        names = []
        for account, currency, entity in map(series_of, lines.names):
            implied = currency if priced else self.currencies.get(self._place(account, entity), "")
            names.append(series_name(self.accounts.get(self._key(account), account), implied, entity))
        if names == lines.names:
            return lines
        distinct, numbers = np.unique(names, return_inverse=True)
        rows = lines.rows.copy()
        rows["series"] = numbers[rows["series"]]
        return Lines(distinct.tolist(), rows, lines.details)

    def _key(self, account: str) -> str:
        if self.case_sensitive:
            return account
        # A program that took the codes for numbers writes 4000 as 4000.0.
        return account.removesuffix(".0") if _AS_A_FLOAT.fullmatch(account) else account.casefold()

    def _place(self, account: str, entity: str) -> str:
        return series_name(self._key(account), "", entity)
