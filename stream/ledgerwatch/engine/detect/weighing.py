"""Has the checks propose their candidates, and describes those that the scorer thinks worth it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import msgspec
import numpy as np

from ledgerwatch.engine.books.keys import text_key
from ledgerwatch.engine.books.memory import SMALLEST
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.checks.catalogue import CHECKS, unmet
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.detect.settings import DEFAULT_FALSE_ALERTS
from ledgerwatch.engine.scoring.scorer import Scorer, Scorers, probability, shipped
from ledgerwatch_models.history import Floats

LEAST_ODDS = -2.5
"""Under the default budget, no less likely error is raised, however tidy the books."""
SMALL_SHARES, SMALL_PENALTIES = np.log([SMALLEST, 0.6, 0.9]), (8.0, 3.0, 0.0)
"""The log-odds that an error loses, by its size as a share of the material line."""
RULE_ODDS = 7.0
"""Of what a certain rule finds. A ledger in which that is everyday has the largest raised."""
ROWS_AT_ONCE = 40_000


def shipped_scorers() -> dict[str, Scorer]:
    return {
        name: shipped(check.weights or f"alert-{name}", check.features)
        for name, check in CHECKS.items()
        if check.features
    }


def proposed(scope: Scope, checks: Iterable[Check] = CHECKS.values()) -> Iterator[tuple[Check, Candidates]]:
    """Lines are taken some at a time, since a check holds dozens of earlier ones beside each."""
    checks = [check for check in checks if check.name not in scope.plan.checks.off]
    checks = [check for check in checks if not unmet(check, scope.books.columns)]
    for check in checks:
        if check.of_days and len(scope.days):
            yield from ((check, candidates) for candidates in check.of_days(scope))
    for start in range(0, len(scope.rows), ROWS_AT_ONCE):
        part = replace(scope, rows=scope.rows[start : start + ROWS_AT_ONCE])
        for check in checks:
            if check.of_lines:
                yield from ((check, candidates) for candidates in check.of_lines(part))


def examine(
    scope: Scope,
    scorers: Scorers,
    most: int | None = None,
    checks: Iterable[Check] = CHECKS.values(),
) -> list[Finding]:
    """Each error once. With `most`, only so many of each proposal's likeliest."""
    found: dict[int, Finding] = {}
    for check, candidates in proposed(scope, checks):
        for finding in _worthwhile(scope, check, candidates, scorers.get(check.name), most):
            if finding.key not in found or finding.surprise > found[finding.key].surprise:
                found[finding.key] = finding
    return list(found.values())


def table_of(scorer: Scorer, candidates: Candidates) -> Floats:
    blank = dict.fromkeys((one.name for one in scorer.features), np.zeros(len(candidates.stakes)))
    return np.broadcast_to(
        scorer.table(blank | dict(candidates.features)), (len(candidates.stakes), len(blank))
    )


def in_entity(scope: Scope, finding: Finding) -> Finding:
    """With a key that no other entity's finding has."""
    return msgspec.structs.replace(finding, key=finding.key ^ text_key(scope.books.entity))


def _worthwhile(
    scope: Scope, check: Check, candidates: Candidates, scorer: Scorer | None, most: int | None
) -> Iterator[Finding]:
    shares = scope.in_material_lines(candidates.stakes, candidates.currency)
    if not (shares >= SMALLEST).any():
        return
    sizes = np.log(np.maximum(shares, SMALLEST))
    table = table_of(scorer, candidates) if scorer else np.zeros((len(shares), 0))
    log_odds = scorer.log_odds(table) if scorer else RULE_ODDS + sizes / 10
    surprises = (log_odds - np.interp(sizes, SMALL_SHARES, SMALL_PENALTIES)).round(3)
    order = np.argsort(-surprises, kind="stable")
    # Where the budget is not short, being small counts against an error half as much.
    least = LEAST_ODDS - np.log(scope.plan.checks.false_alerts / DEFAULT_FALSE_ALERTS) / 2
    is_notable = ((log_odds + surprises) / 2 >= least) & (shares >= SMALLEST)
    order = order[is_notable[order]]
    _, best = np.unique(candidates.error[order], return_index=True)
    for at in order[np.sort(best)][:most].tolist():
        if finding := candidates.describe(at):
            scored = {"surprise": float(surprises[at]), "features": table[at].round(3).tolist()}
            if scorer:
                scored |= {
                    "probability": round(float(probability(log_odds[at])), 3),
                    "why": scorer.why(table[at]),
                }
            yield in_entity(scope, msgspec.structs.replace(finding, **scored))
