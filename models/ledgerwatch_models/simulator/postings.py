"""One account's transactions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ledgerwatch_models.history import Floats
from ledgerwatch_models.simulator.accounts import Account
from ledgerwatch_models.simulator.days import Ints
from ledgerwatch_models.simulator.impacts import Activity


@dataclass(frozen=True)
class Postings:
    """Transactions in day order."""

    counts: Ints
    """(days,)."""
    cents: Ints
    """(transactions,)."""

    @property
    def day(self) -> Ints:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def totals(self) -> Floats:
        """(days,). Summed in cents, given in whole units."""
        cents, busy = np.zeros(len(self.counts), np.int64), self.counts > 0
        cents[busy] = np.add.reduceat(self.cents, (np.cumsum(self.counts) - self.counts)[busy])
        return cents / 100

    def __add__(self, other: "Postings") -> "Postings":
        if not len(other.cents):
            return self
        places = np.cumsum(self.counts)[other.day]
        return Postings(self.counts + other.counts, np.insert(self.cents, places, other.cents))

    def scaled(self, factors: Floats) -> "Postings":
        """Each transaction times its day's factor. Those of a day whose factor is zero are gone."""
        cents, ends = self.cents.copy(), np.cumsum(self.counts)
        for day in np.flatnonzero(factors != 1):
            lines = slice(ends[day] - self.counts[day], ends[day])
            cents[lines] = np.rint(cents[lines] * factors[day])
        return Postings(self.counts * (factors != 0), cents[np.repeat(factors != 0, self.counts)])


def draw_amounts(account: Account, counts: Ints, size: Floats, random: np.random.Generator) -> Postings:
    # In place: fresh arrays of this length cost more than the arithmetic.
    amounts = random.standard_normal(counts.sum())
    amounts *= account.amount_sigma
    np.exp(amounts, out=amounts)
    amounts *= np.repeat(100 * account.amount * size * np.exp(-(account.amount_sigma**2) / 2), counts)
    cents = np.ceil(amounts, out=amounts).astype(np.int64)
    cents *= account.sign
    cents[random.choice(len(cents), random.binomial(len(cents), account.contra_share), replace=False)] *= -1
    return Postings(counts, cents)


def draw_postings(account: Account, activity: Activity, random: np.random.Generator) -> Postings:
    active = random.random(len(activity.gate)) < activity.gate
    shape = account.dispersion
    counts = random.negative_binomial(shape, shape / (shape + activity.count)) * active
    sales = draw_amounts(account, counts, activity.size, random)
    refunds = draw_amounts(account, random.poisson(activity.refunds), np.ones(len(counts)), random)
    return sales + Postings(refunds.counts, -refunds.cents)


def expected_totals(account: Account, activity: Activity) -> Floats:
    usual = account.sign * account.amount * (1 - 2 * account.contra_share)
    return usual * (activity.gate * activity.count * activity.size - activity.refunds)
