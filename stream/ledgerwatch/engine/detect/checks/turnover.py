"""A day on which an account's debits and credits are both far from their usual size, though they net off."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Mask, key_of, mix
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.robust import centre_and_spread, tail
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch.wording import sum_of
from ledgerwatch_models.history import Floats

RECENT_DAYS, FEWEST_DAYS = 91, 8
NETS_OFF = 0.6
"""The smaller side is at least this share of the larger."""
LEAST_SPREAD, LEAST_FACTOR = 0.04, 1.5
PRECEDENT = 0.75
"""An earlier day that strayed this share as far shows that such days happen."""


def find(scope: Scope) -> Iterator[Candidates]:
    sums = scope.day_sums(Group.ACCOUNT)
    if not len(sums := sums[_nets_off(sums)]):
        return
    sums = sums[~scope.during_events(sums["day"], margin=2)]
    past, exists = scope.days_before(Group.ACCOUNT, sums, RECENT_DAYS)
    logs = np.log(_passing(past) + 1e-9)
    weekday = exists & ((sums["day"][:, None] - past["day"]) % 7 == 0)
    alike = np.where(weekday.sum(axis=1, keepdims=True) >= FEWEST_DAYS, weekday, exists)
    (centre, spread), (_, overall) = centre_and_spread(logs, alike), centre_and_spread(logs, exists)
    spread, strayed = (spread + np.minimum(overall, 2 * spread)) / 2, np.log(_passing(sums)) - centre
    as_far = alike & ((logs - centre[:, None]) * strayed[:, None] >= PRECEDENT * strayed[:, None] ** 2)
    clears = (exists & _nets_off(past)).sum(axis=1) >= np.maximum(0.8 * exists.sum(axis=1), FEWEST_DAYS)
    at = np.flatnonzero(clears & (np.abs(strayed) > np.log(LEAST_FACTOR)))
    sums, usual = sums[at], np.exp(centre[at])

    def describe(at: int) -> Finding | None:
        key, day = sums["key"][at], int(sums["day"][at])
        if not len(rows := scope.memory.members(Group.ACCOUNT, key, day, day)):
            return None
        summary = (
            f"The flow through {describing.account_of(scope, rows[0])} was "
            f"{describing.amount_of(scope, rows[0], _passing(sums)[at])} each way, "
            f"against the usual {sum_of(float(usual[at]))}, which its net total hides"
        )
        found = {"key": key_of(CHECK.name, key, day), "whole": True, "expected": float(usual[at])}
        return describing.on_lines(scope, CHECK.name, rows, summary, **found)

    yield Candidates(
        describe=describe,
        stakes=_passing(sums) - usual,
        currency=sums["currency"],
        day=sums["day"],
        error=mix(sums["key"], sums["day"]),
        series=sums["key"],
        features={
            "strayed": np.minimum(tail(strayed / np.maximum(spread, LEAST_SPREAD))[at], 12),
            "precedents": np.log1p(as_far.sum(axis=1))[at],
        },
    )


def _nets_off(sums: Rows) -> Mask:
    return np.asarray(_passing(sums) > NETS_OFF * (_passing(sums) + np.abs(sums["net"])))


def _passing(sums: Rows) -> Floats:
    """The smaller of debits and credits."""
    return np.asarray(np.maximum(np.minimum(sums["debits"], sums["debits"] - sums["net"]), 0))


CHECK = Check(
    name="turnover",
    title="Unusual turnover",
    description="An account's debits and credits were both far from their usual size, though they net off.",
    advice="Look for a batch that went through the account twice, or only in part.",
    of_days=find,
    features=(
        Feature("strayed", "the flow is far outside its usual range"),
        Feature("precedents", "other days have strayed as far", against=True),
    ),
)
