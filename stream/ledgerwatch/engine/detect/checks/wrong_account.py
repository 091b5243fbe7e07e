"""A line in an account that its counterparty, department and size do not point to."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.detect.checks.amounts import earlier, earlier_of_size
from ledgerwatch.engine.detect.checks.columns import Columns, bits
from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_lines,
)
from ledgerwatch.engine.detect.checks.ledger import by_account, by_department, by_ledger, by_pair
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Keys, mix
from ledgerwatch.engine.lines import series_of

RECENT = 40
BORROWED = 3.0
AT_RANDOM = 0.7
"""The share of miscodings that may land in any account. The rest land where such lines are common."""


def by_counterparty(lines: Columns) -> Keys:
    return mix(lines.currency, lines.counterparty, lines.debit)


def by_account_department(lines: Columns) -> Keys:
    return mix(lines.series, lines.department)


def find(scope: Scope) -> Iterator[Finding]:
    ledger = scope.ledger
    rows = scope.examined_rows[(scope.examined.counterparty != 0) | (scope.examined.department != 0)]
    lines, accounts = ledger.lines.take(rows), scope.size.accounts
    in_ledger, in_account = earlier(ledger, by_ledger, lines) + 1, earlier(ledger, by_account, lines)
    of_size = earlier_of_size(ledger, by_ledger, lines, lines.amount) + 1
    size_in_account = (
        earlier_of_size(ledger, by_account, lines, lines.amount) + BORROWED * of_size / in_ledger
    )
    by_size = size_in_account / (in_account + BORROWED) * (in_account + 1) / of_size

    in_department = earlier(ledger, by_department, lines)
    # A department that is new has had no chance to use the account.
    due = in_account * in_department / in_ledger
    department_fits = (earlier(ledger, by_account_department, lines) + 1) / (due + 1)
    prior = np.minimum(by_size * np.clip(department_fits, 0.02, 3), 1)

    past, exists = ledger.habits(by_counterparty).latest(by_counterparty(lines), lines.day - 1, RECENT)
    exists &= (lines.counterparty != 0)[:, None]
    used = np.sort(ledger.lines.series[past] * exists, axis=1)
    # A counterparty that has used many accounts is likelier to use yet another.
    variety = np.maximum((np.diff(used, axis=1, prepend=np.uint64(0)) != 0).sum(axis=1), 1)
    named = lines.counterparty != 0
    here, anywhere = earlier(ledger, by_pair, lines) * named, earlier(ledger, by_counterparty, lines) * named
    # Lines come in bunches, so a thousand say little more than forty.
    weight = np.minimum(anywhere, RECENT)
    chance = (weight * here / np.maximum(np.maximum(anywhere, here), 1) + variety * prior) / (
        weight + variety
    )
    odds = (AT_RANDOM / accounts + (1 - AT_RANDOM) * by_size) / chance
    moved = (exists & (bits(ledger.lines.amount[past]) == bits(lines.amount)[:, None])).any(axis=1) & (
        here == 0
    )
    odds *= np.select([moved, here > 0], [5, 0.1], 1)
    odds /= scope.reorganised(rows) ** 2
    if scope.ledger.originals.cut:
        odds *= named & (anywhere > 0)  # an account's small lines are out of sight
    for at, surprise in scope.notable(np.log(odds + 1e-12) - scope.size.crowding, lines.amount, rows):
        row, others = int(rows[at]), past[at][exists[at]]
        others = others[ledger.lines.series[others] != lines.series[at]]
        series, reason = scope.with_other_sides(row), "is unlike that account's other lines"
        if len(others):
            usual = Counter(scope.text("series", other) for other in others.tolist()).most_common(1)[0][0]
            series = list(dict.fromkeys([series[0], usual, *series]))
            reason = f"would usually go to {series_of(usual).account}"
        summary = f"Possibly the wrong account: {scope.phrase(row)} {reason}"
        yield on_lines(scope, "wrong-account", row, surprise, summary, series=series)
