"""A large posting to an account that has had none for a year, or ever."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_group,
)
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.scope import Scope

DORMANT_DAYS, ANNUAL_DAYS = 350, 400
"""A posting of about the same size between these many days ago makes it an annual entry."""
SETTLED_DAYS = 90
"""In a younger ledger, many accounts have yet to post."""
ODDS = 1800.0


def find(scope: Scope) -> Iterator[Finding]:
    if scope.ledger.originals.coarseness:
        return  # an account's small lines are out of sight
    sums = scope.day_sums(by_account)
    past, exists = scope.ledger.sums(by_account).latest(sums["key"], sums["day"] - 1, 3)
    ages = sums["day"][:, None] - past["day"]
    ratios = past["net"] / np.where(sums["net"] == 0, np.inf, sums["net"])[:, None]
    annual = (ages <= ANNUAL_DAYS) & (ratios > 0.5) & (ratios < 2)
    awake = (exists & past["taught"] & ((ages <= DORMANT_DAYS) | annual)).any(axis=1)
    sums = sums[~awake & (sums["day"] >= scope.born + SETTLED_DAYS)]
    if not len(sums):
        return
    stakes = np.maximum(sums["debits"], sums["debits"] - sums["net"])
    times_material = stakes / scope.size.materials(scope.ledger.lines.currency[sums["row"]]) + 1e-12
    watched = np.minimum(sums["day"] - scope.born, DORMANT_DAYS)
    odds = ODDS * times_material * (watched / DORMANT_DAYS / scope.reorganised(sums["row"])) ** 2
    for at, surprise in scope.notable(np.log(odds), stakes, sums["row"]):
        since = "a year or more" if watched[at] == DORMANT_DAYS else f"the ledger's {watched[at]} days"
        summary = (
            f"A new or dormant account was used: {scope.phrase(sums['row'][at])} is its first in {since}"
        )
        yield on_group(scope, "dormant-account", by_account, sums[at], surprise, summary)
