"""A large posting to an account that has had none for a year, or ever."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.finding import Finding
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.scope import Scope, key_of

DORMANT_DAYS, ANNUAL_DAYS = 350, 400
"""A posting of about the same size between these many days ago makes it an annual entry."""
SETTLED_DAYS = 90
"""In a younger ledger, many accounts have yet to post."""
EVIDENCE = 7.5


def find(scope: Scope) -> Iterator[Finding]:
    if scope.ledger.originals.coarseness:
        return  # an account's small lines are out of sight
    lines, sums = scope.ledger.lines, scope.day_sums(by_account)
    past, exists = scope.ledger.sums(by_account).latest(sums["key"], sums["day"] - 1, 3)
    recent = exists & past["taught"] & (past["day"] >= sums["day"][:, None] - DORMANT_DAYS)
    ratios = past["net"] / np.where(sums["net"] == 0, np.inf, sums["net"])[:, None]
    recent |= (
        exists
        & past["taught"]
        & (past["day"] >= sums["day"][:, None] - ANNUAL_DAYS)
        & (ratios > 0.5)
        & (ratios < 2)
    )
    sums = sums[~recent.any(axis=1) & (sums["day"] >= scope.born + SETTLED_DAYS)]
    stakes = np.maximum(sums["debits"], sums["debits"] - sums["net"])
    times_material = np.maximum(stakes / scope.size.materials(lines.currency[sums["row"]]), 1)
    watched = np.minimum(sums["day"] - scope.born, DORMANT_DAYS)
    evidence = (
        EVIDENCE
        + np.log(times_material)
        + 2 * np.log(watched / DORMANT_DAYS)
        - np.log(scope.reorganised(sums["day"]))
    )
    for at, surprise in scope.notable(evidence, stakes, sums["row"]):
        key, day, row = (int(sums[name][at]) for name in ("key", "day", "row"))
        since = (
            "a year or more"
            if watched[at] == DORMANT_DAYS
            else f"all {watched[at]} days of the ledger's history"
        )
        summary = f"A new or dormant account was used: {scope.phrase(row)} is its first posting in {since}"
        rows = scope.members(by_account, key, day, day)
        yield scope.finding(
            "dormant-account",
            rows,
            surprise,
            summary,
            key=key_of("dormant-account", np.uint64(key), day),
            whole=True,
        )
