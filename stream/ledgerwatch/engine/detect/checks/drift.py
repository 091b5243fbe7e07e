"""An account that runs above or below its level week after week.

Its level is the steadier of two yardsticks: its own past, or its usual proportion to another account, as card
fees have to sales. A gradual change is a trend, and one that the same weeks showed last year is a season.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints, Keys, Mask, key_of
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.robust import centre_and_spread, quantile, tail
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch_models.history import Floats

YEAR_WEEKS, FEWEST_WEEKS, LONGEST_WEEKS = 52, 3, 20
BASELINE = 26
"""Weeks before the drift, in every one of which the account has posted."""
YARDSTICKS = 50
"""Every steady account is watched, and may be measured against so many of the largest."""
LEAST_SPREAD, LEAST_CHANGE = 0.015, 0.1
"""Of the log of a week's total."""
OWN_PAST = 0.7
"""Another account is the yardstick only if it narrows the spread to this share."""
SUNDAY = 3
"""Of the day number, modulo 7."""


@dataclass(frozen=True)
class _Steps:
    """For each account, the likeliest step that lasts until now."""

    weeks: Ints
    change: Floats
    deviations: Floats
    """0 unless it was sudden, has lasted, and is no season."""


def find(scope: Scope) -> Iterator[Candidates]:
    sundays = scope.days[(scope.days % 7 == SUNDAY) & (scope.days <= scope.last_day)]
    if not len(sundays):
        return
    sums, span = scope.memory.sums(Group.ACCOUNT), YEAR_WEEKS + LONGEST_WEEKS + BASELINE
    first_day, last = int(sundays[0]) + 1 - 7 * span, int(sundays[-1])
    keys, days = np.unique(sums.values["key"][sums.days >= first_day], return_counts=True)
    keys, weeks = keys[days >= LONGEST_WEEKS + BASELINE], (last + 1 - first_day) // 7
    found, owners = sums.between(keys, first_day, last)
    places = owners * weeks + (found["day"] - first_day) // 7
    weekly = np.bincount(places, found["net"], len(keys) * weeks).astype(float)
    currencies = sums.latest(keys, last, 1)[0]["currency"][:, 0]
    for sunday in sundays.tolist():
        own = weekly.reshape(len(keys), weeks)[:, (sunday - int(sundays[0])) // 7 :][:, :span]
        steady = np.flatnonzero((own * own[:, -1:] > 0)[:, -LONGEST_WEEKS - BASELINE :].all(axis=1))
        if len(steady := steady[np.argsort(-np.abs(own[steady, -BASELINE:].sum(axis=1)), kind="stable")]):
            yield _drifts(scope, keys[steady], currencies[steady], own[steady], sunday)


def _drifts(scope: Scope, keys: Keys, currencies: Keys, weeks: Floats, day: int) -> Candidates:
    """The largest accounts come first."""
    logs, each = np.log(np.where(weeks * weeks[:, -1:] > 0, np.abs(weeks), np.nan)), np.arange(len(keys))
    baseline = logs[:, -LONGEST_WEEKS - BASELINE : -LONGEST_WEEKS]
    spreads = np.column_stack([np.std(baseline - one, axis=1) for one in baseline[:YARDSTICKS]])
    spreads[each[:YARDSTICKS], each[:YARDSTICKS]] = np.inf
    partners = np.where(
        spreads.min(axis=1) < OWN_PAST * np.std(baseline, axis=1), spreads.argmin(axis=1), each
    )
    steps = _steps(logs - np.where((partners == each)[:, None], 0, logs[partners]))
    actual = (weeks * (np.arange(weeks.shape[1], 0, -1) <= steps.weeks[:, None])).sum(axis=1)
    expected = actual / np.exp(steps.change)

    def describe(at: int) -> Finding | None:
        partner, length, change = int(partners[at]), int(steps.weeks[at]), float(steps.change[at])
        if partner != at and not _is_the_one_that_moved(logs, spreads, at, partner, length):
            return None
        start = day - 7 * length + 1
        rows, theirs = (scope.memory.members(Group.ACCOUNT, keys[one], start, day) for one in (at, partner))
        if not len(rows) or not len(theirs):
            return None
        measure = "level" if partner == at else f"proportion to {describing.account_of(scope, theirs[0])}"
        summary = (
            f"{describing.account_of(scope, rows[0])} has run {abs(np.expm1(change)):.0%} "
            f"{'above' if change > 0 else 'below'} its usual {measure} for {length} weeks, since "
            f"{describing.spoken(start)}, "
            f"by {describing.amount_of(scope, rows[0], actual[at] - expected[at])}"
        )
        return describing.on_lines(
            scope,
            CHECK.name,
            rows,
            summary,
            key=key_of(CHECK.name, keys[at], start),
            day=day,
            actual=money.estimate(actual[at]),
            expected=float(expected[at]),
            lines=[],
            journals=[],
            links=[key_of(CHECK.name, keys[at], week) for week in range(start, day, 7)],
            open_until=day + 6,
        )

    return Candidates(
        describe=describe,
        stakes=(actual - expected) * (steps.deviations != 0),
        currency=currencies,
        day=np.full(len(keys), day),
        error=keys,
        series=keys,
        features={"strayed": np.minimum(tail(steps.deviations), 12), "in_proportion": partners != each},
    )


def _is_the_one_that_moved(logs: Floats, spreads: Floats, account: int, partner: int, weeks: int) -> bool:
    """Both of a pair see the same gap. It belongs to the one that left those most like them."""
    moves = logs[:, -weeks:].mean(axis=1) - logs[:, -weeks - BASELINE : -weeks].mean(axis=1)
    nearest = np.argsort(spreads[account] + spreads[partner], kind="stable").tolist()
    company = [other for other in nearest if other not in (account, partner)][:3]
    common = float(np.median(moves[company])) if company else 0.0
    return bool(abs(moves[account] - common) > abs(moves[partner] - common))


def _steps(measured: Floats) -> _Steps:
    lengths, back = np.arange(FEWEST_WEEKS, LONGEST_WEEKS + 1), np.arange(measured.shape[1], 0, -1)
    sums = np.cumsum(measured[:, : -LONGEST_WEEKS - BASELINE - 1 : -1], axis=1)
    changes = (
        sums[:, lengths - 1] / lengths - (sums[:, lengths + BASELINE - 1] - sums[:, lengths - 1]) / BASELINE
    )
    weeks = lengths[np.argmax(np.abs(changes) * np.sqrt(lengths), axis=1)]

    def between(latest: Ints | int, earliest: Ints | int) -> Mask:
        """So many weeks back."""
        return (
            (back > np.reshape(latest, (-1, 1)))
            & (back <= np.reshape(earliest, (-1, 1)))
            & np.isfinite(measured)
        )

    level, spread = centre_and_spread(measured, between(weeks, weeks + BASELINE))
    change = quantile(measured, between(0, weeks)) - level
    shares = (measured - level[:, None]) / np.where(change == 0, np.inf, change)[:, None]
    lasting = (quantile(shares, between(0, weeks), 0.15) > 0.5) & (quantile(shares, between(0, 3)) > 0.5)
    sudden = quantile(shares, between(weeks - 3, weeks)) - quantile(shares, between(weeks, weeks + 3)) > 0.6
    before_last_year = between(YEAR_WEEKS + weeks, YEAR_WEEKS + weeks + BASELINE)
    last_year = quantile(shares, between(YEAR_WEEKS, YEAR_WEEKS + weeks)) - quantile(shares, before_last_year)
    seasonal = before_last_year.any(axis=1) & (last_year > 0.4)
    deviations = change / np.maximum(spread, LEAST_SPREAD) * np.sqrt(np.minimum(weeks, 8) / 4)
    drifting = lasting & sudden & ~seasonal & (np.abs(change) >= LEAST_CHANGE)
    return _Steps(weeks, change, np.where(drifting, deviations, 0))


CHECK = Check(
    name="drift",
    title="Lasting drift",
    description="For weeks an account has run above or below its usual level, though few days stand out.",
    advice="Look for a price, rate or rule that changed when it began.",
    of_days=find,
    features=(
        Feature("strayed", "the change is far outside its usual weeks"),
        Feature("in_proportion", "it used to keep step with another account"),
    ),
)
