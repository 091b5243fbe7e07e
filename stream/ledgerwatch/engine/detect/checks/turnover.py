"""A day on which an account's debits and credits are both far from their usual size, though they net off."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_group,
)
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.robust import centre_and_spread, tail
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

RECENT_DAYS, FEWEST_DAYS = 91, 8
NETS_OFF = 0.6
"""The smaller side is at least this share of the larger."""
LEAST_SPREAD = 0.04
LEAST_FACTOR = 1.5
PRECEDENT = 0.75
"""An earlier day that strayed this share as far shows that such days happen."""


def find(scope: Scope) -> Iterator[Finding]:
    if scope.ledger.originals.coarseness:
        return
    sums = scope.day_sums(by_account)
    sums = sums[_passing(sums) > NETS_OFF * (_passing(sums) + np.abs(sums["net"]))]
    sums = sums[~scope.during_events(sums["day"], margin=2)]
    if not len(sums):
        return
    past, exists = scope.ledger.sums(by_account).latest(sums["key"], sums["day"] - 1, RECENT_DAYS)
    exists &= past["taught"]
    clears = (exists & (_passing(past) > NETS_OFF * (_passing(past) + np.abs(past["net"])))).sum(axis=1)
    logs, today = np.log(_passing(past) + 1e-9), np.log(_passing(sums))
    weekday = exists & ((sums["day"][:, None] - past["day"]) % 7 == 0)
    alike = np.where(weekday.sum(axis=1, keepdims=True) >= FEWEST_DAYS, weekday, exists)
    centre, spread = centre_and_spread(logs, alike)
    _, overall = centre_and_spread(logs, exists)
    strayed = today - centre
    evidence = tail(strayed / np.maximum((spread + np.minimum(overall, 2 * spread)) / 2, LEAST_SPREAD)) - 1
    precedents = (
        alike & ((logs - centre[:, None]) * strayed[:, None] >= PRECEDENT * strayed[:, None] ** 2)
    ).sum(axis=1)
    habitual = (clears >= np.maximum(0.8 * exists.sum(axis=1), FEWEST_DAYS)) & (
        np.abs(strayed) > np.log(LEAST_FACTOR)
    )
    evidence = np.where(habitual, evidence - 3 * precedents, -np.inf)
    for at, surprise in scope.notable(evidence, _passing(sums) - np.exp(centre), sums["row"]):
        usual = float(np.exp(centre[at]))
        summary = (
            f"The flow through {scope.account(sums['row'][at])} was {_passing(sums)[at]:,.2f} each way, "
            f"against the usual {usual:,.2f}, which its net total hides"
        )
        yield on_group(scope, "turnover", by_account, sums[at], surprise, summary, expected=usual)


def _passing(sums: Rows) -> Floats:
    """The smaller of debits and credits."""
    return np.asarray(np.maximum(np.minimum(sums["debits"], sums["debits"] - sums["net"]), 0))
