"""When a series begins, retires and comes back, and how far a block of them has been scored.

    first        scored_from          cursor        covered                 retires
      |-- warming up --|---- scored ----|-- forecast --|-- to be asked for --|

The cursor moves on by one day once that day has closed, has a forecast, and has waited its usual delay.
"""

from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.blocks import Slots
from ledgerwatch.engine.days import NEVER
from ledgerwatch.engine.detect.totals.day_state import due_at, in_use, lacks_forecast
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.messages import InitialSeries

QUIET_DAYS, QUIET_DAYS_AFTER_ONE = 400, 100
"""A series retires after this many days with no line: over a year, unless it only ever posted on one day."""


@dataclass(frozen=True)
class BlockProgress:
    """Each is the least among a block's series."""

    cursor: int
    undecided: int
    """The first day at whose close a finding may yet come."""
    deadline: int
    """Of a forecast that a closed day is waiting for."""


def progress_of(series: Rows, closed: int) -> BlockProgress:
    waiting, used = lacks_forecast(series) & (series["cursor"] <= closed), in_use(series)
    next_close = np.maximum.reduce([due_at(series), series["scored_from"], series["scored_at"]])
    return BlockProgress(
        cursor=int(series["cursor"][used].min(initial=NEVER)),
        undecided=int(next_close[used].min(initial=NEVER)),
        deadline=int(series["deadline"][waiting].min(initial=np.iinfo(np.int64).max)),
    )


def note_lines(series: Rows, slots: Slots, day: int) -> None:
    """These series have lines on a closed day."""
    own = series[slots]
    revived = (own["cursor"] != NEVER) & ~in_use(own) & (own["cursor"] < day)
    series["cursor"][slots[revived]] = day
    only_day = (own["first"] == NEVER) | (own["first"] == day)
    series["first"][slots] = np.minimum(own["first"], day)
    retires = day + np.where(only_day, QUIET_DAYS_AFTER_ONE, QUIET_DAYS)
    series["retires"][slots] = np.maximum(own["retires"], retires)


def start_new(series: Rows, live_from: int, warm_up: int) -> None:
    """Those that have had their first total get a cursor, and a day from which to be scored."""
    new = (series["cursor"] == NEVER) & (series["first"] != NEVER)
    series["cursor"][new] = series["first"][new]
    new &= series["scored_from"] == NEVER
    series["scored_from"][new] = np.maximum(series["first"][new] + warm_up, live_from)


def enrol(series: Rows, slots: Slots, initial: InitialSeries, positions: Slots) -> None:
    firsts, lasts = np.array(initial.firsts)[positions], np.array(initial.lasts)[positions]
    live_from = initial.start.live_from
    # One that also has live lines has posted on more than one day.
    only_day = (firsts == lasts) & (series["first"][slots] == NEVER)
    retires = lasts + np.where(only_day, QUIET_DAYS_AFTER_ONE, QUIET_DAYS)
    series["retires"][slots] = np.maximum(series["retires"][slots], retires)
    series["first"][slots] = np.minimum(series["first"][slots], live_from)
    end_warm_up(series, slots, np.maximum(firsts + initial.warm_up, live_from))


def end_warm_up(series: Rows, slots: Slots, days: Rows) -> None:
    """By these days at the latest. A day that has passed as warming up stays so."""
    passed = np.where(series["cursor"][slots] == NEVER, 0, series["cursor"][slots])
    series["scored_from"][slots] = np.minimum(series["scored_from"][slots], np.maximum(days, passed))
