"""A bridge to the actual profit, and a balance over time. Lengths are in hundredths of the chart."""

import heapq
from collections.abc import Mapping
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import NamedTuple

from ledgerwatch.engine.books.statement import RESULTS, Basis, Statement
from ledgerwatch.report.phrases import as_decimal

MOST_STEPS = 7
_LEAST_LENGTH = 0.4


class Bar(NamedTuple):
    title: str
    amount: Decimal
    start: float
    length: float
    kind: str
    """`whole`, `better` or `worse`."""


def bridge(statement: Statement, basis: Basis, title: str) -> list[Bar]:
    """From the profit under `basis`, which has this title, through the accounts that moved it most."""
    total = statement.total("month", *RESULTS)
    mark, lines = getattr(total, basis), statement.of_type(*RESULTS)
    if statement.currency is None or mark is None or total.actual is None or not lines:
        return []
    gaps = [
        (line.name or line.account, own - (line.month.actual or 0))
        for line in lines
        if (own := getattr(line.month, basis)) is not None and own != line.month.actual
    ]
    steps = sorted(heapq.nlargest(MOST_STEPS, gaps, key=lambda gap: abs(gap[1])), key=lambda gap: -gap[1])
    if rest := mark - total.actual - sum(amount for _, amount in steps):
        steps.append(("Other accounts", rest))
    levels = list(accumulate((amount for _, amount in steps), initial=-mark))
    low, high = min(0, *levels), max(0, *levels)

    def bar(name: str, start: int, end: int, kind: str) -> Bar:
        left, right = (100 * (one - low) / (high - low or 1) for one in sorted((start, end)))
        return Bar(
            name,
            as_decimal(end - start),
            min(left, 100 - _LEAST_LENGTH),
            max(right - left, _LEAST_LENGTH),
            kind,
        )

    moves = zip(steps, pairwise(levels), strict=True)
    return [
        bar(title, 0, levels[0], "whole"),
        *(bar(name, *span, "better" if amount > 0 else "worse") for (name, amount), span in moves),
        bar("Actual profit", 0, levels[-1], "whole"),
    ]


def over_time(balances: Mapping[int, int]) -> dict[int, Bar]:
    """By month, each measured from the top."""
    low, high = min(0, *balances.values(), 0), max(0, *balances.values(), 0)
    scale = 100 / (high - low or 1)
    return {
        month: Bar(
            "",
            as_decimal(amount),
            min((high - max(amount, 0)) * scale, 100 - _LEAST_LENGTH),
            max(abs(amount) * scale, _LEAST_LENGTH),
            "worse" if amount < 0 else "whole",
        )
        for month, amount in balances.items()
    }
