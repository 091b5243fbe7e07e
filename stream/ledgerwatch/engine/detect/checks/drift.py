"""An account that runs above or below its level week after week.

Its level is the better of two yardsticks: its own past, or its usual proportion to another account, as card
fees have to sales. A change that the same weeks showed last year is a season.
"""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.finding import Finding
from ledgerwatch.engine.detect.checks.grid import Grid, busiest
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.robust import MAD_TO_SD, tail
from ledgerwatch.engine.detect.checks.scope import Scope, key_of, spoken
from ledgerwatch_models.history import Floats

YEAR, FEWEST_WEEKS, LONGEST_WEEKS = 52, 3, 20
BASELINE = 26
"""Weeks before the drift, in every one of which the account has posted."""
MOST_ACCOUNTS = 200
LEAST_SPREAD, LEAST_CHANGE = 0.015, 0.1
SUNDAY = 3
"""Of the day number, modulo 7."""


def find(scope: Scope) -> Iterator[Finding]:
    ledger, sundays = scope.ledger, scope.days[scope.days % 7 == SUNDAY]
    if not len(sundays) or ledger.originals.coarseness:
        return
    first, last = int(sundays[0]), int(sundays[-1])
    keys = busiest(ledger, by_account, first - 7 * YEAR, days=BASELINE, lines=1, most=MOST_ACCOUNTS)
    span = YEAR + LONGEST_WEEKS + BASELINE
    grid = Grid.of(ledger, by_account, keys, last, span + (last - first) // 7)
    weekly = grid.sums["net"].reshape(len(keys), len(grid.days) // 7, 7).sum(axis=-1)
    for sunday in sundays.tolist():
        weeks = weekly[:, (sunday - first) // 7 :][:, :span]
        recent = weeks[:, -LONGEST_WEEKS - BASELINE :]
        steady = np.flatnonzero((recent > 0).all(axis=1) | (recent < 0).all(axis=1))
        if len(steady):
            yield from _drifts(scope, grid, steady, weeks[steady], sunday)


def _drifts(scope: Scope, grid: Grid, groups, weeks: Floats, sunday: int) -> Iterator[Finding]:
    logs = np.log(np.where(weeks * weeks[:, -1:] > 0, np.abs(weeks), np.nan))
    baseline = slice(-LONGEST_WEEKS - BASELINE, -LONGEST_WEEKS)
    # Each account against every other, and on the diagonal against nothing but its own past.
    others = np.where(np.eye(len(logs), dtype=bool)[..., None], 0, logs[None, :, baseline])
    yardsticks = np.std(logs[:, None, baseline] - others, axis=-1)
    yardsticks[np.diag_indices(len(logs))] *= 0.7
    for account, partner in enumerate(yardsticks.argmin(axis=1).tolist()):
        measured = logs[account] - (logs[partner] if partner != account else 0)
        length, change, evidence = _latest_shift(measured)
        if partner != account and length:
            # Both of a pair see the same gap. It belongs to the one that left the others' company.
            rest = np.delete(logs, [account, partner], axis=0)
            moves = logs[:, -length:].mean(axis=1) - logs[:, -length - BASELINE : -length].mean(axis=1)
            company = np.delete(np.argsort(yardsticks[account] + yardsticks[partner]), [])
            company = [other for other in company.tolist() if other not in (account, partner)][:3]
            common = float(np.median(moves[company])) if len(rest) else 0.0
            evidence *= abs(moves[account] - common) > abs(moves[partner] - common)
        if not length:
            continue
        actual, column = float(weeks[account, -length:].sum()), sunday - int(grid.days[0])
        expected, row = actual / float(np.exp(change)), grid.example(groups[account], column)
        for _, surprise in scope.notable(
            np.array([evidence]), np.array([actual - expected]), np.array([row])
        ):
            start, key = sunday - 7 * length + 1, grid.keys[groups[account]]
            measure = "its usual level"
            if partner != account:
                measure = f"its usual proportion to {scope.account(grid.example(groups[partner], column))}"
            side = "above" if change > 0 else "below"
            summary = (
                f"{scope.account(row)} has run {abs(np.expm1(change)):.0%} {side} "
                f"{measure} for {length} weeks, since {spoken(start)}"
            )
            yield scope.finding(
                "drift",
                scope.members(by_account, key, start, sunday),
                surprise,
                summary,
                key=key_of("drift", key, start),
                day=sunday,
                actual=f"{actual:.2f}",
                expected=expected,
                lines=[],
                links=[key_of("drift", key, week) for week in range(start, sunday, 7)],
                open_until=sunday + 6,
            )


def _latest_shift(measured: Floats) -> tuple[int, float, float]:
    """The weeks, size and evidence of the likeliest step that lasts until now. No weeks if there is none."""
    lengths = np.arange(FEWEST_WEEKS, LONGEST_WEEKS + 1)
    before = measured[len(measured) - lengths[:, None] - np.arange(BASELINE, 0, -1)]
    levels = np.median(before, axis=1)
    spreads = np.maximum(MAD_TO_SD * np.median(np.abs(before - levels[:, None]), axis=1), LEAST_SPREAD)
    since = np.arange(LONGEST_WEEKS, 0, -1) <= lengths[:, None]
    strays = (measured[-LONGEST_WEEKS:] - levels[:, None]) * since
    changes = strays.sum(axis=1) / lengths
    best = int(np.argmax(np.abs(changes) * np.sqrt(lengths)))
    length, change = int(lengths[best]), float(np.median(strays[best, -lengths[best] :]))
    last_year = np.median(measured[-YEAR - length : -YEAR]) - np.median(
        measured[-YEAR - length - BASELINE : -YEAR - length][
            np.isfinite(measured[-YEAR - length - BASELINE : -YEAR - length])
        ]
        if np.isfinite(measured[-YEAR - length - 1])
        else np.nan
    )
    weakest = float(np.min(strays[best, -FEWEST_WEEKS:] * np.sign(change)))
    step = (
        (strays[best, -length:][:FEWEST_WEEKS].mean() - (before[best, -FEWEST_WEEKS:].mean() - levels[best]))
        / change
        if change
        else 0
    )
    if abs(change) < LEAST_CHANGE or weakest < abs(change) / 2 or step < 0.6 or last_year / change > 0.4:
        return 0, 0.0, 0.0
    return (
        length,
        change,
        float(
            tail(np.array(min(weakest, abs(change)) / spreads[best] * np.sqrt(min(length, 8) / FEWEST_WEEKS)))
        ),
    )
