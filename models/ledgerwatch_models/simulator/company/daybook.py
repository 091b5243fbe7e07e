"""Where the company's processes write their journals."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd

from ledgerwatch_models.calendar.events import HOLIDAY
from ledgerwatch_models.calendar.named import named_events

CALENDARS = ("US", "Black Friday", "Cyber Monday")
GROWTH = 1.07
"""Each year."""
_COLUMNS = (
    *("process", "journal", "date", "posted_at", "source", "user", "counterparty", "reference", "memo"),
    *("account", "cents", "department"),
)
_SOURCES = {
    "Tills": ("system", 22),
    "Bank": ("system", 7),
    "Receivables": ("ar-clerk", 10),
    "Payables": ("ap-clerk", 11),
    "Payroll": ("payroll-clerk", 9),
    "General": ("accountant", 15),
}
"""Who books each source's journals, and from what hour."""

Leg = tuple[str, int] | tuple[str, int, str]
"""An account, cents (debits are positive), and a department where it is not the journal's."""


def transfer(debit: str, credit: str, cents: int) -> list[Leg]:
    return [(debit, cents), (credit, -cents)]


class Daybook:
    def __init__(
        self, years: range, seed: int, calendars: Sequence[str] = CALENDARS, stream: int = 0
    ) -> None:
        self.random = np.random.default_rng([seed, stream])
        self.first, self.last = date(years[0], 1, 1), date(years[-1], 12, 31)
        self.days = [stamp.date() for stamp in pd.date_range(self.first, self.last)]
        self.month_ends = [day for day in self.days if (day + timedelta(1)).day == 1]
        self.events = named_events(calendars, range(years.start, years.stop + 1)).events
        self._holidays = {event.start for event in self.events if event.kind == HOLIDAY}
        self.business_days = list(filter(self.is_open, self.days))
        self._rows: list[tuple[object, ...]] = []

    def is_open(self, day: date) -> bool:
        return day.weekday() < 5 and day not in self._holidays

    def open_on(self, day: date, step: int = 1) -> date:
        """The day itself if banks are open, or else the next such day in the direction of `step`."""
        while not self.is_open(day):
            day += timedelta(step)
        return day

    def after(self, day: date, business_days: int) -> date:
        for _ in range(business_days):
            day = self.open_on(day + timedelta(1))
        return day

    def monthly(self, day_of_month: int, months: Sequence[int] = range(1, 13)) -> list[date]:
        return [self.open_on(end.replace(day=day_of_month)) for end in self.month_ends if end.month in months]

    def at_random(self, each_business_day: float) -> Iterator[date]:
        counts = self.random.poisson(each_business_day, len(self.business_days))
        return (day for day, count in zip(self.business_days, counts, strict=True) for _ in range(count))

    def cents(self, day: date, dollars: float, spread: float) -> int:
        """A lognormal amount, whose median grows with the company."""
        growth = GROWTH ** ((day - self.first).days / 365)
        return max(1, round(100 * dollars * growth * float(self.random.lognormal(0, spread))))

    def post(
        self,
        process: str,
        day: date,
        legs: Sequence[Leg],
        source: str,
        department: str,
        memo: str,
        *,
        counterparty: str = "",
        reference: str = "",
        booked: date | None = None,
    ) -> None:
        """Journals dated after the last day are left out."""
        if day > self.last:
            return
        user, hour = _SOURCES[source]
        posted_at = datetime.combine(booked or day, time(hour, int(self.random.integers(60))))
        head = (process, len(self._rows), day, posted_at, source, user, counterparty, reference, memo)
        self._rows += [(*head, *(*leg, department)[:3]) for leg in legs]

    def lines(self) -> pd.DataFrame:
        lines = pd.DataFrame(self._rows, columns=list(_COLUMNS))
        return lines.astype({"date": "datetime64[s]", "posted_at": "datetime64[s]"})
