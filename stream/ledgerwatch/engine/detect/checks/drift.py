"""An account that runs above or below its level week after week.

Its level is the steadier of two yardsticks: its own past, or its usual proportion to another account, as card
fees have to sales. A gradual change is a trend, and one that the same weeks showed last year is a season.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    key_of,
    on_lines,
    spoken,
)
from ledgerwatch.engine.detect.checks.grid import Grid, busiest
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.robust import centre_and_spread, quantile, tail
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Ints, Mask
from ledgerwatch_models.history import Floats

YEAR, FEWEST_WEEKS, LONGEST_WEEKS = 52, 3, 20
BASELINE = 26
"""Weeks before the drift, in every one of which the account has posted."""
MOST_ACCOUNTS = 200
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
    evidence: Floats


def find(scope: Scope) -> Iterator[Finding]:
    ledger, sundays = scope.ledger, scope.days[(scope.days % 7 == SUNDAY) & (scope.days <= scope.last_day)]
    if not len(sundays) or ledger.originals.coarseness:
        return
    first, last, span = int(sundays[0]), int(sundays[-1]), YEAR + LONGEST_WEEKS + BASELINE
    keys = busiest(ledger, by_account, first - 7 * YEAR, days=BASELINE, lines=1, most=MOST_ACCOUNTS)
    grid = Grid.of(ledger, by_account, keys, last, span + (last - first) // 7)
    weekly = grid.sums["net"].reshape(len(keys), len(grid.days) // 7, 7).sum(axis=-1)
    for sunday in sundays.tolist():
        weeks = weekly[:, (sunday - first) // 7 :][:, :span]
        one_sided = weeks * weeks[:, -1:] > 0
        steady = np.flatnonzero(one_sided[:, -LONGEST_WEEKS - BASELINE :].all(axis=1))
        if len(steady):
            logs = np.log(np.where(one_sided, np.abs(weeks), np.nan))[steady]
            yield from _drifts(scope, grid, steady, weeks[steady], logs, sunday)


def _drifts(
    scope: Scope, grid: Grid, groups: Ints, weeks: Floats, logs: Floats, day: int
) -> Iterator[Finding]:
    baseline, each = logs[:, -LONGEST_WEEKS - BASELINE : -LONGEST_WEEKS], np.arange(len(logs))
    spreads = np.std(baseline[:, None] - baseline, axis=-1)
    spreads[each, each] = OWN_PAST * np.std(baseline, axis=-1)
    partners = spreads.argmin(axis=1)
    steps = _steps(logs - np.where((partners == each)[:, None], 0, logs[partners]))
    actual = (weeks * (np.arange(weeks.shape[1], 0, -1) <= steps.weeks[:, None])).sum(axis=1)
    expected, column = actual / np.exp(steps.change), day - int(grid.days[0])
    rows = np.array([grid.example(group, column) for group in groups.tolist()])
    for at, surprise in scope.notable(steps.evidence, actual - expected, rows):
        partner, length, change = int(partners[at]), int(steps.weeks[at]), float(steps.change[at])
        if partner != at and not _is_the_one_that_moved(logs, spreads, at, partner, length):
            continue
        start, key = day - 7 * length + 1, grid.keys[groups[at]]
        measure = (
            "its usual level" if partner == at else f"its usual proportion to {scope.account(rows[partner])}"
        )
        summary = (
            f"{scope.account(rows[at])} has run {abs(np.expm1(change)):.0%} "
            f"{'above' if change > 0 else 'below'} {measure} for {length} weeks, since {spoken(start)}"
        )
        yield on_lines(
            scope,
            "drift",
            scope.members(by_account, key, start, day),
            surprise,
            summary,
            key=key_of("drift", key, start),
            day=day,
            actual=f"{actual[at]:.2f}",
            expected=float(expected[at]),
            lines=[],
            links=[key_of("drift", key, week) for week in range(start, day, 7)],
            open_until=day + 6,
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
    before_last_year = between(YEAR + weeks, YEAR + weeks + BASELINE)
    last_year = quantile(shares, between(YEAR, YEAR + weeks)) - quantile(shares, before_last_year)
    seasonal = before_last_year.any(axis=1) & (last_year > 0.4)
    deviations = change / np.maximum(spread, LEAST_SPREAD) * np.sqrt(np.minimum(weeks, 8) / 4)
    drifting = lasting & sudden & ~seasonal & (np.abs(change) >= LEAST_CHANGE)
    return _Steps(weeks, change, np.where(drifting, tail(deviations), -np.inf))
