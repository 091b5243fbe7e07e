"""A day on which far more of a group's lines are copies than is usual for it."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaln

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    key_of,
    on_lines,
)
from ledgerwatch.engine.detect.checks.ledger import ECHO_DAYS, Grouping, by_account, by_ledger
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Ints
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

RECENT_DAYS = 60
STEADINESS = 6.0
"""How closely a day's share of copies keeps to the group's usual share, as a number of lines."""
FEW_LINES = 12
"""So few may all come in pairs by habit."""
USUAL_SHARE = 0.03
ODDS = 10
"""There are fewer batches than lines for a mistake to befall."""


def find(scope: Scope) -> Iterator[Finding]:
    for grouping in scope.feeds:
        sums = scope.day_sums(grouping)
        sums = sums[np.maximum(sums["copies"], sums["echoes"]) >= 2]
        if not len(sums):
            continue
        past, exists = scope.ledger.sums(grouping).latest(sums["key"], sums["day"] - 1, RECENT_DAYS)
        for kind in ("copies", "echoes"):
            repeats, others = sums[kind], sums["count"] - sums[kind]
            evidence = _evidence(kind, sums, past, exists & past["taught"])
            gross = np.maximum(sums["debits"], sums["debits"] - sums["net"])
            for at, surprise in scope.notable(
                evidence + np.log(ODDS), gross * repeats / (repeats + others), sums["row"]
            ):
                day_before = int(past["day"][at, 0]) if exists[at, 0] else 0
                yield from _describe(scope, grouping, kind, sums[at], day_before, surprise)


def _shares(kind: str, sums: Rows) -> tuple[Ints, Ints]:
    """How many of how many lines were repeated."""
    distinct = np.maximum(sums["count"] - sums["copies"], 1)
    return np.minimum(sums[kind], distinct), distinct


def _evidence(kind: str, sums: Rows, past: Rows, exists: Rows) -> Floats:
    """A beta-binomial for ordinary days, against all of the lines repeated, or any share of them."""
    repeated, distinct = _shares(kind, sums)
    past_repeated, past_distinct = (counts * exists for counts in _shares(kind, past))
    usual = (past_repeated.sum(axis=1) + 10 * USUAL_SHARE) / (past_distinct.sum(axis=1) + 10)
    a, b = STEADINESS * usual, STEADINESS * (1 - usual)
    # The binomial coefficient cancels against that of an even chance of every share.
    against_any = (
        betaln(repeated + 1, distinct - repeated + 1)
        - betaln(repeated + a, distinct - repeated + b)
        + betaln(a, b)
    )
    doubled = (sums[kind] >= distinct) & ((sums["count"] % 2 == 0) | (kind == "echoes"))
    evidence = against_any + np.log(np.where(doubled, 0.5 * (distinct + 1), 0.05))
    as_many = past_repeated * distinct[:, None] >= 0.9 * repeated[:, None] * past_distinct
    precedents = (exists & as_many & (past_repeated >= np.maximum(repeated[:, None] // 2, 2))).sum(axis=1)
    by_precedent = np.log((exists.sum(axis=1) + 1) / np.maximum(precedents, 1e-9))
    evidence = np.where(distinct < FEW_LINES, np.minimum(evidence, by_precedent), evidence)
    return np.where(
        (repeated >= 2) & (repeated > usual * distinct) & (exists.sum(axis=1) > 0), evidence, -np.inf
    )


def _describe(
    scope: Scope, grouping: Grouping, kind: str, sum_: Rows, day_before: int, surprise: float
) -> Iterator[Finding]:
    key, day, row = (int(sum_[name]) for name in ("key", "day", "row"))
    rows = scope.members(grouping, key, day, day)
    gaps = scope.ledger.lines.gap[rows]
    repeats = rows[gaps == 0] if kind == "copies" else rows[(gaps > 0) & (gaps <= ECHO_DAYS)]
    original = "another of that day" if kind == "copies" else "one of the days before"
    place = "in" if grouping in (by_account, by_ledger) else "of"
    summary = (
        f"Lines were repeated, as if a batch was posted twice: {len(repeats):,} of {sum_['count']:,} lines "
        f"{place} {scope.group_name(grouping, row)} each copy {original}"
    )
    group = np.uint64(key)
    links = [key_of("repeated-batch", day), key_of("run", group, day), key_of("run", group, day_before)]
    name = key_of(f"repeated-batch {kind} {grouping.__name__}", group, day)
    yield on_lines(
        scope,
        "repeated-batch",
        repeats,
        surprise,
        summary,
        key=name,
        links=links + scope.entries(repeats[:50]),
        whole=True,
        open_until=day + 3,
    )
