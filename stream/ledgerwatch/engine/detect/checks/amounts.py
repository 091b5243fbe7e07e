"""How usual an amount is for a line's account and counterparty.

A counterparty with few lines borrows from its account, and an account with few from the ledger.
"""

import numpy as np

from ledgerwatch.engine.detect.checks.columns import Columns, bits
from ledgerwatch.engine.detect.checks.ledger import (
    Grouping,
    Ledger,
    by_account,
    by_ledger,
    by_pair,
    size_bins,
)
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, mix
from ledgerwatch_models.history import Floats

NEIGHBOURS = np.array([0.06, 0.22, 0.44, 0.22, 0.06])
"""What a line says of its own size and of the sizes beside it."""
BORROWED = 2.0
"""How many lines the wider group's habit is worth."""
ANY_SIZE = 0.01
MOST_ZEROS = 7


def by_ledger_size(lines: Columns) -> Keys:
    return mix(by_ledger(lines), size_bins(lines.amount))


def by_account_size(lines: Columns) -> Keys:
    return mix(by_account(lines), size_bins(lines.amount))


def by_pair_size(lines: Columns) -> Keys:
    return mix(by_pair(lines), size_bins(lines.amount))


_BY_SIZE: dict[Grouping, Grouping] = {
    by_ledger: by_ledger_size,
    by_account: by_account_size,
    by_pair: by_pair_size,
}


def earlier(ledger: Ledger, grouping: Grouping, lines: Columns) -> Ints:
    """How many lines each one's group had before its day."""
    return ledger.habits(grouping).count(grouping(lines), 0, lines.day - 1)


def earlier_of_size(ledger: Ledger, grouping: Grouping, lines: Columns, amounts: Floats) -> Floats:
    """As `earlier`, of about each of these (..., lines) amounts."""
    keys = mix(grouping(lines)[:, None], size_bins(amounts)[..., None] + np.arange(-2, 3))
    counts = ledger.habits(_BY_SIZE[grouping]).count(keys, 0, lines.day[:, None] - 1)
    return np.asarray((counts * NEIGHBOURS).sum(axis=-1))


def likelihood(ledger: Ledger, lines: Columns, amounts: Floats) -> Floats:
    """(..., lines): the chance of an amount of about this size, for each line's account and counterparty."""
    chance = np.full(amounts.shape, ANY_SIZE)
    for grouping in (by_ledger, by_account, by_pair):
        alike = earlier_of_size(ledger, grouping, lines, amounts)
        own = (alike + BORROWED * chance) / (earlier(ledger, grouping, lines) + BORROWED)
        chance = np.where(lines.counterparty != 0, own, chance) if grouping is by_pair else own
    return chance


def twin_keys(lines: Columns, amounts: Floats) -> Keys:
    """Of lines like these but for their amounts."""
    return mix(by_pair(lines), bits(amounts))


def trailing_zeros(amounts: Floats) -> Ints:
    """In cents: 0 for 12.34, and 3 for 120.00."""
    cents = np.round(np.abs(amounts) * 100, 3)
    return np.asarray((cents[..., None] % 10.0 ** np.arange(1, MOST_ZEROS + 1) == 0).sum(axis=-1))
