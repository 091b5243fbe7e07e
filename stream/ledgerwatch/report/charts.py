"""The numbers behind one chart, packed small."""

import math
from datetime import date, timedelta
from typing import Any

import msgspec
import numpy as np

from ledgerwatch.report.account_days import EVENTLESS, EXPECTED, FLAGGED, AccountDays
from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.history import Series

BEFORE, AFTER = timedelta(28), timedelta(10)
LONGEST = timedelta(120)
EXACT_CHARTS = 2_000
"""Later charts keep three digits, which is all that the eye can see, so that the page can be mailed."""


class Charts:
    def __init__(self, table: AccountDays, calendar: Calendar) -> None:
        self._table, self._events = table, calendar.events
        self._spans = np.array([(e.start.toordinal(), e.end.toordinal()) for e in self._events]).reshape(
            -1, 2
        )
        self._drawn = 0

    def around(self, series: Series, start: date, end: date) -> dict[str, Any]:
        """`values` is JSON of its own, in multiples of `unit`, so the page parses only what it shows."""
        first = start - BEFORE
        last = max(start, min(end + AFTER, start + LONGEST, self._table.last or end))
        values = self._table.stretch(series, first, last)
        flagged = np.flatnonzero(values[FLAGGED] > 0).tolist()
        same = np.array_equal(values[EVENTLESS], values[EXPECTED], equal_nan=True)
        values = values[: EVENTLESS if same else FLAGGED]
        self._drawn += 1
        digits = math.ceil(math.log10(np.fmax.reduce(np.abs(values), axis=None, initial=1e-6)))
        unit = 10.0 ** (min(-2, digits - 4) if self._drawn <= EXACT_CHARTS else digits - 3)
        near = np.flatnonzero(
            (self._spans[:, 0] <= last.toordinal()) & (self._spans[:, 1] >= first.toordinal())
        )
        return {
            "first": first,
            "unit": unit,
            "values": msgspec.json.encode(np.rint(values / unit).tolist()).replace(b".0", b"").decode(),
            "flagged": flagged,
            "events": [at for at in near.tolist() if self._events[at].touches(series.account)],
        }
