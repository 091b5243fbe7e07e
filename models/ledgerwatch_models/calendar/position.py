"""Where each day stands in its week, its accounting period and its year."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, WORKDAY, Calendar

Ints = NDArray[np.int64]
Weekend = tuple[int, ...]
"""Weekdays, with Monday as 0."""
USUAL_WEEKEND = (5, 6)
MARGIN = 70
"""Days looked at on either side, so that the first and last periods are whole."""
LONGEST_PERIOD = 42
"""Calendar month-ends apply again this many days from the nearest `period-end` row."""
NEAR = 8
"""Distances to events stop counting here."""


@dataclass(frozen=True)
class Position:
    """One item for each day. A business day is a day of the working week that is not a holiday."""

    weekday: Ints
    holiday: Ints
    business: Ints
    weekend: Ints
    """0 on a weekend day that the calendar says is worked."""
    day_of_four_weeks: Ints
    """For payrolls."""
    day_of_month: Ints
    day_of_year: Ints
    month: Ints
    """Of the period's middle, so that a 4-4-5 period has one month."""
    month_of_quarter: Ints
    days_left: Ints
    """0 on a period's last day."""
    business_day: Ints
    """1 on a period's first business day."""
    business_days_left: Ints
    """Business days of the period after this day."""
    closed_before: Ints
    """Closed days just before this one, whose postings it may receive."""
    closed_after: Ints
    since_holiday: Ints
    until_holiday: Ints
    since_event: Ints
    until_event: Ints


@lru_cache(maxsize=64)
def position(calendar: Calendar, first: date, last: date, weekend: Weekend = USUAL_WEEKEND) -> Position:
    start = first - timedelta(MARGIN)
    days = np.arange(np.datetime64(start), np.datetime64(last + timedelta(MARGIN + 1)))
    index, number = np.arange(len(days)), days.astype(np.int64)
    holiday, worked, other, closes = np.zeros((4, len(days)), dtype=bool)
    for event in calendar.events:
        begin, stop = max(0, (event.start - start).days), max(0, (event.end - start).days + 1)
        if event.kind == PERIOD_END:
            closes[max(0, stop - 1) : stop] = True
        else:
            {HOLIDAY: holiday, WORKDAY: worked}.get(event.kind, other)[begin:stop] = True

    months = days.astype("datetime64[M]")
    weekday = (number + 3) % 7
    resting = np.isin(weekday, weekend) & ~worked
    business = ~resting & ~holiday
    ends = _period_ends(closes, months != (days + 1).astype("datetime64[M]"))
    period_first = np.maximum(index - _since(np.roll(ends, 1)), 0)
    period_last = np.minimum(index + _until(ends), index[-1])
    counted = np.cumsum(business)
    month = months[(period_first + period_last) // 2].astype(np.int64) % 12
    columns = {
        "weekday": weekday,
        "holiday": holiday,
        "business": business,
        "weekend": resting,
        "day_of_four_weeks": (number + 3) % 28,
        "day_of_month": (days - months).astype(np.int64) + 1,
        "day_of_year": (days - days.astype("datetime64[Y]")).astype(np.int64) + 1,
        "month": month + 1,
        "month_of_quarter": month % 3 + 1,
        "days_left": period_last - index,
        "business_day": counted - (counted - business)[period_first],
        "business_days_left": counted[period_last] - counted,
        "closed_before": np.roll(_since(business), 1),
        "closed_after": np.roll(_until(business), -1),
        "since_holiday": np.minimum(_since(holiday), NEAR),
        "until_holiday": np.minimum(_until(holiday), NEAR),
        "since_event": np.minimum(_since(other), NEAR),
        "until_event": np.minimum(_until(other), NEAR),
    }
    return Position(**{name: values[MARGIN:-MARGIN].astype(np.int64) for name, values in columns.items()})


def _period_ends(closes: NDArray[np.bool_], month_ends: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The `period-end` rows, and calendar month-ends for the stretches that they leave out."""
    since, until = _since(closes), _until(closes)
    return closes | (month_ends & (since + until > LONGEST_PERIOD) & (np.minimum(since, until) > 14))


def _since(marked: NDArray[np.bool_]) -> Ints:
    """Days since the latest marked day: 0 on one, and very many before the first."""
    index = np.arange(len(marked))
    return index - np.maximum.accumulate(np.where(marked, index, -len(marked)))


def _until(marked: NDArray[np.bool_]) -> Ints:
    return _since(marked[::-1])[::-1]
