"""A line that would be ordinary with its decimal point moved."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.books.understood import by_twin, twin_keys
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.habits import precedents, trailing_zeros
from ledgerwatch.engine.detect.robust import centre_and_spread
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch.wording import sum_of

PLACES = np.array([1, 2, 3, -1, -2])
USUAL_SPREAD = 0.8
"""Of the log of a party's amounts, until it has shown its own."""


def find(scope: Scope) -> Iterator[Candidates]:
    """Proposes each line that would be more usual with its point moved, at the place that fits best."""
    memory, amounts = scope.memory, scope.lines.amount
    variants = np.vstack([amounts, np.round(amounts / 10.0 ** PLACES[:, None], 6)])
    chances = scope.sizes.chance(variants)
    # A slip that makes an amount larger leaves a zero behind it.
    fits = chances[1:] * (trailing_zeros(amounts) >= PLACES[:, None])
    place = np.argmax(fits / 2.0 ** np.abs(PLACES[:, None]), axis=0)
    at = np.flatnonzero(fits[place, np.arange(len(amounts))] > chances[0])
    place = place[at]
    if not len(at):
        return
    lines, rows, meant, places = scope.lines[at], scope.rows[at], variants[1 + place, at], PLACES[place]
    past, exists = scope.habit[0][at], scope.habit[1][at]
    earlier = memory.lines.amount[past]
    exists = exists & (earlier * lines.amount[:, None] > 0)
    logs, known = np.log(np.abs(earlier) + 1e-9), exists.sum(axis=1)
    centre, spread = centre_and_spread(logs, exists)
    spread = (known * spread + 2 * USUAL_SPREAD) / (known + 2)
    posted, intended = (
        np.abs(np.log(np.abs(one) + 1e-9) - centre) / spread * (known > 0) for one in (lines.amount, meant)
    )
    towards = np.sign(places)
    beyond = np.min(
        np.where(exists, (np.log(np.abs(lines.amount))[:, None] - logs) * towards[:, None], 9), axis=1
    )
    zeros, past_zeros = trailing_zeros(lines.amount), trailing_zeros(earlier)
    as_posted, as_meant = (
        ((past_zeros == own[:, None]) & exists).sum(axis=1) for own in (zeros, zeros - places)
    )
    twins = memory.rows(by_twin)
    seen, seen_as_meant = (
        twins.count(twin_keys(lines, one), 0, lines.day - 1) > 0 for one in (lines.amount, meant)
    )
    factors = 10.0**-places

    def describe(at: int) -> Finding | None:
        if describing.is_settlement(scope, rows[at]):
            return None
        row = describing.telling_line(scope, rows[at])
        usual = sum_of(float(memory.lines.gross[row] * factors[at]))
        summary = f"Decimal point slipped? {describing.phrase(scope, row)} would be usual as {usual}"
        return describing.on_entry(scope, CHECK.name, row, summary, meant=float(factors[at]))

    yield Candidates(
        describe=describe,
        stakes=lines.gross * (1 - factors),
        currency=lines.currency,
        day=lines.day,
        error=lines.entry,
        series=lines.series,
        features={
            "fits_moved": np.minimum(np.log(chances[1 + place, at] / chances[0, at]), 6),
            "far_out": np.log1p(np.minimum(posted, 12)),
            "still_odd": np.log1p(np.minimum(intended, 12)),
            "beyond_range": np.clip(beyond, 0, 2) * (known > 0) * np.minimum(known, 8) / 8,
            "was_exact": seen_as_meant & (zeros - places < 4),
            "extra_zero": np.clip(np.log((as_meant + 1) / (as_posted + 1)), 0, 3) * (places > 0),
            "cents_meant": (places > 0) & (zeros - places < 2),
            "seen": seen,
            "precedents": precedents(memory, lines, lines.amount),
            "large_as_meant": precedents(memory, lines, meant) * (places < 0),
            "smaller": places < 0,
            "further": np.abs(places) - 1,
            "stranger": known == 0,
        },
    )


CHECK = Check(
    name="slipped-decimal",
    title="Slipped decimal",
    description="A line would be ordinary for its account and party at a tenth, hundredth or thousandth.",
    advice="Compare the amount with its invoice.",
    of_lines=find,
    features=(
        Feature("fits_moved", "the amount is far more usual with its point moved"),
        Feature("far_out", "it is far from this party's usual amount"),
        Feature("still_odd", "it would be unusual even so", against=True),
        Feature("beyond_range", "it is outside all of this party's recent amounts"),
        Feature("was_exact", "the amount with its point moved has come before, to the cent"),
        Feature("extra_zero", "it ends in more zeros than this party's amounts do"),
        Feature("cents_meant", "with its point moved it has cents, as real amounts do"),
        Feature("seen", "this very amount has come before", against=True),
        Feature("precedents", "the party has had amounts of this size", against=True),
        Feature("large_as_meant", "the party often has amounts of the larger size"),
        Feature("smaller", "small amounts are common", against=True),
        Feature("further", "a point seldom slips by several places", against=True),
        Feature("stranger", "the party is new to this account", against=True),
    ),
)
