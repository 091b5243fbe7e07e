"""Puts errors into real lines, far enough apart that none hides another or takes credit for it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.books.mistakes import EVERY_KIND, KINDS, Victims
from ledgerwatch_models.simulator.planted import Planted

EACH_YEAR = 4
"""Errors of each kind. For more, plant another copy with another seed."""
DAYS_APART = 5
"""Between errors that share an account. No two errors share a day or a counterparty."""
ATTEMPTS = 200


@dataclass(frozen=True)
class Spoiled:
    lines: pd.DataFrame
    errors: list[Planted]


def plant(lines, first, last, seed, kinds=tuple(KINDS), each_year=EACH_YEAR):
    """`lines` has account, date (as datetimes), amount, department and counterparty."""
    lines = lines.reset_index(drop=True)
    victims, random = Victims(lines, first, last), np.random.default_rng(seed)
    rounds = max(1, round(each_year * ((last - first).days + 1) / 365))
    errors, changes, taken = [], [], set()
    for kind in list(kinds) * rounds:
        for _ in range(ATTEMPTS):
            change = EVERY_KIND[kind](victims, random)
            if change is None or _day(change) in taken:
                continue
            error = _describe(kind, change)
            if not any(_too_close(error, other) for other in errors):
                errors.append(error)
                changes.append(change)
                taken.add(error.start)
                break
    kept = lines.drop(index=[row for change in changes for row in change.removed.index])
    spoiled = pd.concat([kept, *(change.added for change in changes)])
    # A copy keeps its original's index, and so comes to lie beside it, as in an export.
    spoiled = spoiled.sort_index(kind="stable").sort_values("date", kind="stable", ignore_index=True)
    return Spoiled(spoiled, sorted(errors, key=lambda error: error.start))


def _day(change):
    return (change.added if len(change.added) else change.removed)["date"].min().date()


def _describe(kind, change):
    touched = pd.concat([change.added, change.removed])
    sizes = touched["amount"].abs()

    def by_size(column):
        return sizes.groupby(touched[column].to_numpy(), sort=False).sum().sort_values(ascending=False).index

    counterparties = by_size("counterparty")
    return Planted(
        kind,
        tuple(by_size("account")),
        touched["date"].min().date(),
        touched["date"].max().date(),
        round(float(change.amount), 2),
        counterparty=counterparties[0] if len(counterparties) == 1 else "",
        department=by_size("department")[0],
        slack=change.slack,
    )


def _too_close(error, other):
    if error.counterparty and error.counterparty == other.counterparty:
        return True
    apart = max((error.start - other.end).days, (other.start - error.end).days)
    if set(error.accounts).isdisjoint(other.accounts):
        return apart < 1
    return apart < DAYS_APART + max(error.slack, other.slack)
