"""How surprising a day's total is by its account's own record.

It raises nothing itself. A forecast's band means little for an account that posts seldom, or in lumps, so
such an account's flagged day alerts only if it is surprising here too.
"""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.checks.catalogue import DAY_TOTAL
from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    on_group,
)
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.robust import centre_and_spread, quantile
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Keys
from ledgerwatch.engine.published import Alert

RECENT_DAYS = 250
POOLED_SPREAD, POOLED_DAYS = 1.2, 2
"""Of the log of a day's total. An account with few days is taken to vary as lumpy accounts do."""
NARROW = 5.0
"""A band's far edge over its near one."""
BUSY_WITHIN, BUSY_SHARE = 91, 0.45
"""Of calendar days: three working days in five."""
FEW_LINES = 15
UNEVEN = np.log(2)
"""The median change in an account's gross flow from the same day of the week before."""


def is_lumpy(scope: Scope, series: Keys, run: Alert) -> bool:
    """Unless its band is narrow, or it has many lines on most days, and about as much from week to week."""
    lower, upper, start = float(run.lower), float(run.upper), to_day(run.start)
    if scope.ledger.originals.coarseness or (lower * upper > 0 and 1 / NARROW <= upper / lower <= NARROW):
        return False
    days, _ = scope.ledger.sums(by_account).between(series, start - BUSY_WITHIN, start - 1)
    if len(days) < BUSY_SHARE * min(BUSY_WITHIN, start - scope.born):
        return True
    gross = np.full(BUSY_WITHIN, np.nan)
    gross[days["day"] - start] = np.log(2 * days["debits"] - days["net"] + 1e-9)
    changes = np.abs(gross[7:] - gross[:-7])
    if not len(days) or np.quantile(days["count"], 0.9) <= 1:
        return False  # a total a day says nothing of the lines in it
    return bool(np.median(days["count"]) < FEW_LINES or quantile(changes, np.isfinite(changes)) > UNEVEN)


def find(scope: Scope) -> Iterator[Finding]:
    sums = scope.day_sums(by_account)
    sums = sums[np.abs(sums["net"]) >= 0.05 * scope.size.materials(scope.ledger.lines.currency[sums["row"]])]
    # Most days fall short of one of the last few, which is far quicker to see.
    for span in 10, RECENT_DAYS:
        past, exists = scope.ledger.sums(by_account).latest(sums["key"], sums["day"] - 1, span)
        exists &= past["taught"]
        record = np.max(past["net"] * np.sign(sums["net"])[:, None] * exists, axis=1, initial=0)
        beyond = np.abs(sums["net"]) > record
        sums, amounts, exists, record = (each[beyond] for each in (sums, past["net"], exists, record))
    days, size = exists.sum(axis=1), np.abs(sums["net"])
    _, spread = centre_and_spread(np.log(np.abs(amounts) + 1e-9), exists)
    spread = (days * spread + POOLED_DAYS * POOLED_SPREAD) / (days + POOLED_DAYS)
    # A record is set once in as many days as there have been. Past it, the tail thins by the spread.
    evidence = np.log(days + 1) / 2 + 2 * np.log(size / np.maximum(record, size / 30)) / np.maximum(
        spread, 0.1
    )
    for at, surprise in scope.notable(np.minimum(evidence, 15) - 1.5, size - record, sums["row"]):
        yield on_group(scope, DAY_TOTAL, by_account, sums[at], surprise, "")
