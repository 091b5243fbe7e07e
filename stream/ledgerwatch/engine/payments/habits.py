"""What is usual for a party and for an account, going by the entries before the one in question."""

from functools import cached_property

import numpy as np
import polars as pl

from ledgerwatch.engine.books.keys import Ints, Mask
from ledgerwatch.engine.payments.groups import NONE, Groups
from ledgerwatch.engine.payments.pairs import OWN, SIDES
from ledgerwatch_models.history import Floats

OF_PARTY, OF_ACCOUNT = 100, 200
"""A habit is that of so many of the latest entries."""
ANY_GAP = 2**30
GAPS = (0, 9, 20, 45, ANY_GAP)
"""The longest gap of each class, in days. Weekly, fortnightly and monthly habits each have their own."""


class Habits:
    def __init__(self, entries: pl.DataFrame) -> None:
        self._entries, self._gaps = entries, entries["gap"].to_numpy()
        self.repeats = entries["repeats"].to_numpy()
        self.whole: Mask = ((entries["debit"] != "") & (entries["credit"] != "")).to_numpy()
        """Both of its sides are known."""

    @cached_property
    def any_party(self) -> Groups:
        """Equal amounts, whoever they went to."""
        return Groups(self._entries, "entity", "currency", "size", "credit")

    @cached_property
    def equal_that_day(self) -> Ints:
        return Groups(self._entries, *OWN, "size", "credit", "day").size

    def known_of_party(self, rows: Ints) -> Ints:
        return self._party.before[rows].clip(max=OF_PARTY)

    def amount_repeats(self, rows: Ints, within: Floats) -> Ints:
        """How often this very amount has come again within about as many days."""
        return self._repeated(Groups(self._entries, *OWN, "size", *SIDES), rows, within)

    def party_repeats(self, rows: Ints, within: Floats | int = ANY_GAP) -> Floats:
        """The share of the party's entries that repeated an amount."""
        return _share(self._repeated(self._party, rows, within, OF_PARTY), self.known_of_party(rows))

    def account_repeats(self, rows: Ints, within: Floats) -> Floats:
        return _share(self._repeated(self._account, rows, within, OF_ACCOUNT), self._known_of_account(rows))

    def account_second_times(self, rows: Ints) -> Floats:
        """The share of the account's new amounts that came a second time."""
        second, first = (self._account.count(self.repeats == count, rows, OF_ACCOUNT) for count in (1, 0))
        return _share(second, first)

    def days_between(self, rows: Ints) -> Floats:
        """The usual time from one entry of the account to the next."""
        days = self._entries["day"].to_numpy()
        span = np.abs(days[rows] - days[self._account.back(rows, OF_ACCOUNT)]) + 1
        return np.asarray(span / (self._known_of_account(rows) + 1))

    def numbered_apart(self, rows: Ints) -> Floats:
        """The share of the party's entries with a reference of their own. A cheque's number is shared."""
        earlier = Groups(self._entries, *OWN, "document", *SIDES).previous
        recent = self._party.before - self._party.before[earlier] <= OF_PARTY
        reused = (earlier != NONE) & recent & (self._entries["document"] != "").to_numpy()
        return np.asarray(1 - self._party.count(reused, rows, OF_PARTY) / (self.known_of_party(rows) + 1))

    def own_numbers(self, rows: Ints) -> Floats:
        """Near 1 where references are the suppliers' own, and near 0 where the ledger issues them in turn."""
        compared, in_turn = (self._account.count(marked, rows, OF_ACCOUNT) for marked in self._numbering)
        return np.asarray(1 - (2 * in_turn / (compared + 2)).clip(max=1))

    @cached_property
    def _numbering(self) -> tuple[Mask, Mask]:
        """Whether an entry follows another party's in its account, and has a reference that begins alike."""
        previous, documents = self._account.previous, self._entries["document"]
        parties = self._entries["party"].hash().to_numpy()
        beginnings = (documents.str.head(3).hash() + documents.str.len_chars()).to_numpy()
        compared = (previous != NONE) & (parties != parties[previous]) & (documents != "").to_numpy()
        return compared, compared & (beginnings == beginnings[previous])

    @cached_property
    def _party(self) -> Groups:
        return Groups(self._entries, *OWN)

    @cached_property
    def _account(self) -> Groups:
        return Groups(self._entries, "entity", "currency", *SIDES)

    def _known_of_account(self, rows: Ints) -> Ints:
        return self._account.before[rows].clip(max=OF_ACCOUNT)

    def _repeated(self, groups: Groups, rows: Ints, within: Floats | int, latest: int | None = None) -> Ints:
        counts = np.zeros(len(rows), int)
        classes = np.broadcast_to(np.searchsorted(GAPS, within), len(rows))
        for kind in np.unique(classes):
            soon = (self._gaps != NONE) & (self._gaps <= GAPS[kind])
            counts[classes == kind] = groups.count(soon, rows[classes == kind], latest)
        return counts


def _share(some: Ints, of: Ints) -> Floats:
    """About one in seven, until there is more to go by."""
    return np.asarray((some + 0.3) / (of + 2))
