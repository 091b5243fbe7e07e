"""What is usual for a party and for an account, going by the entries before the one in question."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ledgerwatch.engine.books.keys import Ints, Keys, Mask
from ledgerwatch.engine.payments.groups import NONE, Groups
from ledgerwatch.engine.payments.pairs import OWN, SIDES
from ledgerwatch_models.history import Floats

OF_PARTY, OF_ACCOUNT = 100, 200
"""A habit is that of so many of the latest entries."""
GAPS = np.array([0, 9, 20, 45, 2**30])
"""The longest gap of each class, in days. Weekly, fortnightly and monthly habits each have their own."""


@dataclass(frozen=True)
class Tally:
    """Of the latest entries of a party or an account."""

    known: Ints
    repeats: Ints
    as_soon: Ints
    """The repeats whose gap was of this one's class, or shorter."""

    def rarity(self, some: Ints) -> Floats:
        """Minus the log of their share, which is about one in seven until there is more to go by."""
        return np.asarray(-np.log((some + 0.3) / (self.known + 2)))


@dataclass(frozen=True, kw_only=True)
class Habit:
    """What came before the later entry of each pair."""

    repeats: Ints
    """How often its party has had its amount."""
    recurs: Ints
    """How often that amount has come again as soon."""
    others: Ints
    """How often other parties have had it."""
    at_once: Ints
    """The most entries of that party and amount on the day of either."""
    whole: Mask
    """It is a journal of its own, and not one line among others."""
    party: Tally
    account: Tally
    days_spanned: Ints
    """By the account's latest entries."""
    reused: Ints
    """Of the party's, those with the reference of another, as the lines of one cheque have."""
    compared: Ints
    in_turn: Ints
    """Of the account's, those that follow another party's, and those of them whose reference begins alike."""

    @property
    def days_between(self) -> Floats:
        """The usual time from one entry of the account to the next."""
        return np.asarray((self.days_spanned + 1) / (self.account.known + 1))

    @property
    def numbered_apart(self) -> Floats:
        return np.asarray(1 - self.reused / (self.party.known + 1))

    @property
    def own_numbers(self) -> Floats:
        """Near 1 where references are the suppliers' own, and near 0 where the ledger issues them in turn."""
        return np.asarray(1 - (2 * self.in_turn / (self.compared + 2)).clip(max=1))


def class_limit(gaps: Ints) -> Ints:
    return np.asarray(GAPS[GAPS.searchsorted(gaps)])


def beginnings(documents: pl.Series) -> Keys:
    """Equal for numbers from one series."""
    return (documents.str.head(3).hash() + documents.str.len_chars()).to_numpy()


class Habits:
    """Read from a frame of entries."""

    def __init__(self, entries: pl.DataFrame) -> None:
        self._entries, self._days = entries, entries["day"].to_numpy()
        self._gaps, self._repeats = entries["gap"].to_numpy(), entries["repeats"].to_numpy()
        self._party, self._account = Groups(entries, *OWN), Groups(entries, "entity", "currency", *SIDES)
        self._amount = Groups(entries, *OWN, "size", *SIDES)
        self._equal_before = Groups(entries, "entity", "currency", "size", "credit").before
        self._equal_that_day = Groups(entries, *OWN, "size", "credit", "day").size

    def of(self, rows: Ints, twins: Ints) -> Habit:
        limits = class_limit(np.abs(self._days[rows] - self._days[twins]))
        compared, in_turn = (self._account.count(marked, rows, OF_ACCOUNT) for marked in self._numbering)
        return Habit(
            repeats=self._repeats[rows],
            recurs=self._as_soon(self._amount, rows, limits),
            others=(self._equal_before[rows] - self._repeats[rows]).clip(min=0),
            at_once=np.maximum(self._equal_that_day[rows], self._equal_that_day[twins]),
            whole=((self._entries["debit"] != "") & (self._entries["credit"] != "")).to_numpy()[rows],
            party=self._tally(self._party, rows, limits, OF_PARTY),
            account=self._tally(self._account, rows, limits, OF_ACCOUNT),
            days_spanned=np.abs(self._days[rows] - self._days[self._account.back(rows, OF_ACCOUNT)]),
            reused=self._party.count(self._reused, rows, OF_PARTY),
            compared=compared,
            in_turn=in_turn,
        )

    def _tally(self, groups: Groups, rows: Ints, limits: Ints, latest: int) -> Tally:
        known, repeats = groups.before[rows].clip(max=latest), groups.count(self._gaps != NONE, rows, latest)
        return Tally(known, repeats, self._as_soon(groups, rows, limits, latest))

    def _as_soon(self, groups: Groups, rows: Ints, limits: Ints, latest: int = 2**30) -> Ints:
        counts = np.zeros(len(rows), int)
        for limit in np.unique(limits):
            soon = (self._gaps != NONE) & (self._gaps <= limit)
            counts[limits == limit] = groups.count(soon, rows[limits == limit], latest)
        return counts

    @cached_property
    def _reused(self) -> Mask:
        earlier = Groups(self._entries, *OWN, "document", *SIDES).previous
        recent = self._party.before - self._party.before[earlier] <= OF_PARTY
        return np.asarray((earlier != NONE) & recent & (self._entries["document"] != "").to_numpy())

    @cached_property
    def _numbering(self) -> tuple[Mask, Mask]:
        previous, documents = self._account.previous, self._entries["document"]
        parties, begun = self._entries["party"].hash().to_numpy(), beginnings(documents)
        compared = (previous != NONE) & (parties != parties[previous]) & (documents != "").to_numpy()
        return compared, compared & (begun == begun[previous])
