"""How surprising a day's total is by its account's own record.

It raises nothing itself. A forecast's band means little for an account that posts seldom, or in lumps, so
such an account's flagged day alerts only if it is surprising here too.
"""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Keys, mix
from ledgerwatch.engine.books.memory import SMALLEST
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import DAY_TOTAL, Candidates, Check
from ledgerwatch.engine.detect.robust import centre_and_spread, quantile
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.published import Alert
from ledgerwatch.engine.scoring.scorer import Feature

RECENT_DAYS = 250
POOLED_SPREAD, POOLED_DAYS = 1.2, 2
"""Of the log of a day's total. An account with few days is taken to vary as lumpy accounts do."""
FAR = 2.0
"""Spreads past the record. Any account sets a record now and then."""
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
    if lower * upper > 0 and 1 / NARROW <= upper / lower <= NARROW:
        return False
    days, _ = scope.memory.sums(Group.ACCOUNT).between(series, start - BUSY_WITHIN, start - 1)
    if len(days) < BUSY_SHARE * min(BUSY_WITHIN, start - scope.books.born):
        return True
    if not len(days) or np.quantile(days["count"], 0.9) <= 1:
        return False  # a total a day says nothing of the lines in it
    gross = np.full(BUSY_WITHIN, np.nan)
    gross[days["day"] - start] = np.log(np.abs(2 * days["debits"] - days["net"]) + 1e-9)
    changes = np.abs(gross[7:] - gross[:-7])
    return bool(np.median(days["count"]) < FEW_LINES or quantile(changes, np.isfinite(changes)) > UNEVEN)


def find(scope: Scope) -> Iterator[Candidates]:
    """Proposes each day that sets its account's record."""
    sums = scope.day_sums(Group.ACCOUNT)
    sums = sums[scope.in_material_lines(sums["net"], sums["currency"]) >= SMALLEST]
    # Most days fall short of one of the last few, which is far quicker to see.
    for span in 10, RECENT_DAYS:
        past, exists = scope.days_before(Group.ACCOUNT, sums, span)
        record = np.max(past["net"] * np.sign(sums["net"])[:, None] * exists, axis=1, initial=0)
        beyond = np.abs(sums["net"]) > record
        sums, amounts, exists, record = (each[beyond] for each in (sums, past["net"], exists, record))
    days, size = exists.sum(axis=1), np.abs(sums["net"])
    _, spread = centre_and_spread(np.log(np.abs(amounts) + 1e-9), exists)
    spread = np.maximum((days * spread + POOLED_DAYS * POOLED_SPREAD) / (days + POOLED_DAYS), 0.1)
    past_record = np.log(size / np.maximum(record, size / 30)) / spread
    yield Candidates(
        describe=lambda at: describing.on_day(scope, DAY_TOTAL, Group.ACCOUNT, sums[at], ""),
        stakes=(size - record) * (past_record >= FAR),
        currency=sums["currency"],
        day=sums["day"],
        error=mix(sums["key"], sums["day"]),
        series=sums["key"],
        features={
            "long_record": np.log(days + 1),
            "past_record": np.minimum(past_record, 6),
        },
    )


CHECK = Check(
    name=DAY_TOTAL,
    title="Unusual day",
    description="An account's total was far from its forecast, for a day or for several in a row.",
    advice="Look through the days' lines for one that is missing, repeated or of the wrong size.",
    of_days=find,
    features=(
        Feature("long_record", "no day in a long record was as large"),
        Feature("past_record", "it is far past the account's record"),
    ),
)
