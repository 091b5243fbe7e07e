"""The chart of accounts, as arrays that roll 100,000 series up in a few milliseconds."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from ledgerwatch.database import marks, schema
from ledgerwatch.database.month_sums import RecentMonths
from ledgerwatch.database.series import every
from ledgerwatch_models.history import Series

Numbers = NDArray[np.int64]
T = TypeVar("T")
TOP = -1
MAX_DEPTH = 50


@dataclass(frozen=True)
class AccountTree:
    """A node is an account, or a heading that accounts name as their parent. Nodes are in order of code."""

    stamp: tuple[int | None, ...]
    codes: list[str]
    nodes: dict[str, int]
    names: dict[str, str]
    parents: Numbers
    """Of each node, or TOP."""
    currencies: list[str]
    node_of: Numbers
    """Of each series, by its id less one. The series of a former code belong to the present one."""
    currency_of: Numbers
    months: RecentMonths
    """Here, since their arrays are as long as these."""
    posting: list[Series]
    """Every series, by its id less one."""
    formerly: dict[str, str]
    _kept: dict[str, dict[Hashable, Any]] = field(default_factory=dict)

    def kept(self, kind: str, key: Hashable, make: Callable[[], T], most: int) -> T:
        """What holds for as long as this tree does: the last `most` of each kind."""
        own = self._kept.setdefault(kind, {})
        found: T | None = own.get(key)
        if found is None:
            found = own[key] = make()
            for stale in list(own)[:-most]:
                own.pop(stale, None)
        return found

    def under(self, node: int) -> Numbers:
        """For each series, the child of `node` that it rolls up into; `node` for its own; else TOP."""
        found, climbing = np.where(self.node_of == node, node, TOP), self.node_of
        above = np.append(self.parents, TOP)
        for _ in range(MAX_DEPTH):
            if not (climbing != TOP).any():
                break
            found = np.where((above[climbing] == node) & (climbing != TOP), climbing, found)
            climbing = above[climbing]
        return found

    def ancestors(self, code: str) -> list[str]:
        """From the top down."""
        found: list[str] = []
        node = self.nodes.get(code, TOP)
        while node != TOP and (node := int(self.parents[node])) != TOP and len(found) < MAX_DEPTH:
            found.append(self.codes[node])
        return found[::-1]

    def matching(self, text: str) -> Numbers:
        """For each series, its node if its code or name holds the text; else TOP."""
        text = text.casefold()
        matches = np.fromiter((text in words for words in self._words), bool, len(self.codes))
        return np.where(matches[self.node_of], self.node_of, TOP)

    @cached_property
    def parent_names(self) -> dict[str, str]:
        """By the code of each account that has a parent."""
        pairs = zip(self.codes, self.parents.tolist(), strict=True)
        return {code: self.names.get(self.codes[at], self.codes[at]) for code, at in pairs if at != TOP}

    @cached_property
    def entities(self) -> list[str]:
        return sorted({one.entity for one in self.posting})

    @cached_property
    def headings(self) -> set[int]:
        return set(np.unique(self.parents).tolist())

    @cached_property
    def _words(self) -> list[str]:
        return [f"{code}\n{self.names.get(code, '')}".casefold() for code in self.codes]


def read(connection: Connection, known: AccountTree | None = None) -> AccountTree:
    """Returns `known` if it still holds."""
    stamp = tuple(marks.read(connection, name) for name in (marks.SERIES_STAMP, marks.PLAN_DIGEST))
    if known and known.stamp == stamp:
        return known
    table = schema.accounts
    listed = connection.execute(select(table.c.account, table.c.name, table.c.parent, table.c.formerly)).all()
    series = every(connection)
    renamed = {former: code for code, _, _, former in listed if former}
    parents = {code: parent for code, _, parent, _ in listed if parent}
    posting = [renamed.get(one.account, one.account) for one in series]
    codes = sorted({*posting, *parents, *parents.values()})
    nodes = {code: node for node, code in enumerate(codes)}
    currencies = {currency: at for at, currency in enumerate(sorted({one.currency for one in series}))}
    return AccountTree(
        stamp,
        codes,
        nodes,
        {code: name for code, name, _, _ in listed if name},
        np.array([nodes[parents[code]] if code in parents else TOP for code in codes], np.int64),
        list(currencies),
        np.array([nodes[code] for code in posting], np.int64),
        np.array([currencies[one.currency] for one in series], np.int64),
        RecentMonths(series),
        series,
        {code: former for former, code in renamed.items()},
    )
