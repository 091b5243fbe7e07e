"""The rules that payments follow, such as "the 15th, or the business day before", and which ones fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from ledgerwatch_models.calendar.position import Ints, Position
from ledgerwatch_models.forecasting.design import Design
from ledgerwatch_models.forecasting.learning import Mask
from ledgerwatch_models.history import Floats

MOST_RULES = 30
DOUBT = 1.5
"""A rule must be this much likelier than the luckiest of its kind would be by chance, in log units."""


@dataclass(frozen=True)
class Rules:
    members: csr_array
    """(rules, days). The days that each rule names."""
    of_day: Ints
    """(days, the most that name one day). Each as rule * 2 + whether it is a business day, padded."""
    cost: Floats
    """(rules,). The log likelihood that a rule must gain to be believed."""

    def count(self, chosen: Mask) -> Ints:
        """(rules, 2). How many of the chosen days each rule names: closed ones, and business days."""
        if 2 * np.count_nonzero(chosen) > len(chosen):
            return self._all - self.count(~chosen)
        return self._count(self.of_day[chosen])

    @cached_property
    def _all(self) -> Ints:
        return self._count(self.of_day)

    def _count(self, codes: Ints) -> Ints:
        return np.bincount(codes.ravel(), minlength=2 * len(self.cost) + 1)[:-1].reshape(-1, 2)

    def days(self, rule: int) -> Ints:
        return np.asarray(self.members.indices[self.members.indptr[rule] : self.members.indptr[rule + 1]])


@lru_cache(maxsize=8)
def rules_of(design: Design) -> Rules:
    rules, days, costs = [], [], list[float]()
    for slots, falls_on, counts in _kinds(design.position):
        names, numbers = np.unique(slots[counts], return_inverse=True)
        rules.append(numbers + len(costs))
        days.append(falls_on[counts])
        # Among rules that fit equally well, the earlier kind is the commoner.
        costs += [np.log(max(len(names), 1) * 5) + DOUBT + 1e-3 * len(rules)] * len(names)
    pairs = np.concatenate(rules), np.concatenate(days)
    members = csr_array((np.ones(len(pairs[0])), pairs), (len(costs), len(design.columns)))
    members.data[:] = 1
    by_day = members.tocsc()
    widths = np.diff(by_day.indptr)
    of_day = np.full((len(widths), widths.max()), 2 * len(costs))
    codes = 2 * by_day.indices + design.position.business.repeat(widths)
    of_day[np.arange(widths.max()) < widths[:, None]] = codes
    return Rules(members, of_day, np.array(costs))


def _kinds(at: Position) -> Iterator[tuple[Ints, Ints, Mask]]:
    """For each kind of rule and each day: its slot, the day on which that is paid, and whether it counts."""
    day, business = np.arange(len(at.weekday)), at.business > 0
    # What falls due on a closed day moves to the business day before, or to the one after.
    before = np.where(business, day, day - at.closed_before - 1)
    after = np.where(business, day, day + at.closed_after + 1)
    moves = [(moved, (moved >= 0) & (moved < len(day))) for moved in (before, after, day)]
    for weeks in 1, 2, 4:
        yield from ((at.day_of_four_weeks % (7 * weeks), *move) for move in moves)
    date = at.day_of_month * (at.days_left > 0)  # 0 is the last day
    for cycle in 0 * day, at.month_of_quarter, at.month:
        yield at.business_days_left + 64 * cycle, day, business
        yield at.business_day + 64 * cycle, day, business
        yield at.days_left + 64 * cycle, day, at.days_left < 4
        yield from ((date + 64 * cycle, *move) for move in moves)
        # As in "the second Wednesday" and "the last Friday".
        yield at.weekday + 7 * ((at.day_of_month - 1) // 7) + 64 * cycle, day, business
        yield at.weekday + 64 * cycle, day, business & (at.days_left < 7)
    yield at.month, day, business
    yield at.day_of_year // 7, day, business


def posting_rules(rules: Rules, posted: Mask, known: Mask, business: Mask) -> list[Ints]:
    """The days of each rule that says whether the account posts. No day belongs to two."""
    found: list[Ints] = []
    free = np.ones(len(known), dtype=bool)
    while len(found) < MOST_RULES and np.count_nonzero(hit := posted & known & free) > 1:
        seen = known & free
        shut = seen & ~business
        open_rate = (hit & business).sum() / ((seen & business).sum() or 1)
        closed_rate = (hit & shut).sum() / (shut.sum() or 1)
        posted_on, named_days = rules.count(hit), rules.count(seen)
        expected = named_days[:, 0] * closed_rate + named_days[:, 1] * open_rate
        likely = np.flatnonzero(np.abs(posted_on[:, 0] + posted_on[:, 1] - expected) > 1.5)
        hits, days, usual = posted_on[likely] @ [1, 1], named_days[likely] @ [1, 1], expected[likely]
        gain = rel_entr(hits, usual) + rel_entr(days - hits, days - usual + 1e-9) - rules.cost[likely]
        if not len(gain) or gain.max() <= 0:
            break
        named = rules.days(likely[gain.argmax()])
        found.append(named[free[named]])
        free[named] = False
    return found


def size_rules(rules: Rules, residuals: Floats) -> tuple[Floats, Floats]:
    """(days, rules) of the rules whose days are larger or smaller than the rest, and what they add up to.

    They are found one at a time, each in what the earlier ones left.
    """
    known = np.isfinite(residuals)
    left, days, columns = np.nan_to_num(residuals), rules.members @ known, []
    lift = np.zeros(len(known))
    for _ in range(MOST_RULES):
        deviation = np.sqrt(left @ left / max(known.sum(), 1) + 1e-6)
        # A few freak days must not make a rule.
        sums = rules.members @ np.clip(left / deviation, -2.5, 2.5)
        gain = sums**2 / (2 * np.maximum(days, 1)) - rules.cost
        if gain.max() <= 0:
            break
        named = np.bincount(rules.days(int(gain.argmax())), minlength=len(known)) > 0
        step = left[known & named].mean()
        left, lift = left - step * (known & named), lift + step * named
        columns.append(named)
    return np.reshape(columns, (-1, len(known))).T.astype(float), lift
