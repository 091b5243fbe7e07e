"""One flow's day against its habit. What is said of a quarter depends on no later one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ledgerwatch.engine.books.keys import Mask
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.intraday import habit as habits
from ledgerwatch.engine.intraday.habit import LINES, MONEY, WINDOWS, Habit
from ledgerwatch.engine.intraday.occasions import Occasion
from ledgerwatch.engine.intraday.quarters import HOUR, QUARTER_MS, first_quarter, on_the_clock
from ledgerwatch.engine.intraday.silence import MOST_FROM_A_QUARTER, silence
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

LOOK_BACK = 7
"""Days, for the level and for the last line."""
MATERIAL = np.log(1.5)
"""A slump is under two thirds of what is expected, and a surge is over half as much again."""
_MOST_LEVEL = 1.3
"""A busy day makes a silence count for more, up to this."""
_WEEK_IN_LINES = (60, 15)
"""How many of a day's lines weigh as much as the last week's level: on an ordinary day, and on any other."""
_HOLIDAY_LEVEL = 0.1
_WIDER_STOP = 1.35
"""A feed or a source needs a longer silence, since its busy accounts already have their chance to warn."""
_CHANCE_SPREADS, _LUMPINESS = 5.0, np.array([1, 1.5])
_SETTLED_SHARE = 0.1
"""Once this much of a day has usually come, the day has shown a level of its own."""
BELOW, ABOVE = 0, 1


@dataclass(frozen=True)
class Week:
    """A day and the LOOK_BACK days before it, as quarters in a row."""

    days: range
    bounds: Rows
    """The place of each day's first quarter, and the end."""
    first: int
    clock: Rows
    day_at: Rows
    """For each place, an index into `days`."""

    @staticmethod
    def until(calendar: Days, day: int) -> "Week":
        days = range(day - LOOK_BACK, day + 1)
        clocks = [on_the_clock(calendar, each) for each in days]
        lengths = list(map(len, clocks))
        day_at = np.repeat(np.arange(len(days)), lengths)
        return Week(
            days, np.cumsum([0, *lengths]), first_quarter(calendar, days[0]), np.concatenate(clocks), day_at
        )

    def so_far(self, values: Rows) -> Floats:
        """Running sums that start afresh with each day."""
        sums = np.cumsum(np.append(0, values))
        return np.asarray(sums[1:] - sums[self.bounds[self.day_at]])

    @property
    def today(self) -> range:
        """Its quarters."""
        return range(self.first + int(self.bounds[-2]), self.first + int(self.bounds[-1]))


class Reading:
    """Its arrays end in an axis of the day's quarters."""

    def __init__(self, habit: Habit, week: Week, cells: Rows, occasions: Rows, *, is_account: bool) -> None:
        self._habit, self._week, self._cells, self._occasions = habit, week, cells, occasions
        self._today, self._weekdays = slice(int(week.bounds[-2]), None), np.array(week.days) % 7
        self._measures = np.array([True, is_account])  # a feed or a source may mix currencies
        self.level = self._level()
        self.actual = habits.windows(cells[self._today])
        self._usual = habit.usual[:, :, self._weekdays[-1]][..., week.clock[self._today]]
        self.expected = self._usual * self.level[:, None, None]
        evidence, last = silence(cells, self._hazard())
        last = last[self._today]
        self.last_line = np.where(last >= 0, (week.first + last) * QUARTER_MS + cells["last"][last], 0)
        silent_ms = (np.array(week.today) + 1) * QUARTER_MS - self.last_line
        self._evidence = evidence[self._today]
        due = habit.pace.lines[self._weekdays[-1], week.clock[self._today]]
        self.silence = self._evidence / habit.pace.needed(silent_ms, due)
        """1 is a stop."""
        self.punctual = self._punctual()
        self.stopped: Mask = (self.silence >= (1 if is_account else _WIDER_STOP)) & self.punctual

    @cached_property
    def shifted(self) -> Mask:
        """(sides, measures, windows, quarters). The longer windows count only while the last hour agrees."""
        tolerance = np.maximum(self._habit.tolerance[..., self._week.clock[self._today]], self._by_chance())
        shifted = (self._ratios > tolerance) & (self._ratios[:, :, :1] > MATERIAL) & self._judged[:, None]
        shifted &= self._sustained()[:, :, None]
        shifted[BELOW] &= self._flowing()
        shifted[ABOVE] &= self._occasions[-1] < Occasion.EVENT
        shifted[..., : HOUR - 1] = False
        return np.asarray(shifted & self.punctual)

    @cached_property
    def recovered(self) -> Mask:
        """(sides, measures, quarters). An hour in which nothing is expected shows nothing."""
        plain = habits.log_ratio(self.actual, self.expected, self._habit.cushion)
        ratios = self._ratios if self._occasions[-1] == Occasion.EVENT else np.stack([-plain, plain])
        return np.asarray((ratios[:, :, 0] < MATERIAL / 2) & self._judged)

    def window_start(self, window: int, quarter: int) -> int:
        return max(self._week.today.start, quarter + 1 - WINDOWS[window])

    @cached_property
    def _judged(self) -> Mask:
        working = self._habit.known[self._weekdays[-1]] and self._occasions[-1] < Occasion.BRIDGE
        return np.asarray(
            habits.is_trading(self._usual, self._habit.cushion) & self._measures[:, None] & working
        )

    @cached_property
    def _ratios(self) -> Floats:
        """(sides, measures, windows, quarters): how far it is beyond every level that the day could have."""
        cushion = self._habit.cushion
        ratios = np.stack([habits.log_ratio(self.actual, self._usual * one, cushion) for one in self._levels])
        return np.asarray(np.nan_to_num(np.stack([-ratios.max(axis=0), ratios.min(axis=0)])))

    @cached_property
    def _levels(self) -> list[Floats]:
        levels = [np.ones((2, 1, 1)), self.level[:, None, None]]
        if self._occasions[-1] == Occasion.ORDINARY:
            return levels
        # The calendar says that today differs, and the hours before the window say by how much.
        before, usual = (sums[:, -1:] - sums for sums in (self.actual, self._usual))
        shown = usual > _SETTLED_SHARE * self._usual[:, -1:, -1:]
        own = np.where(shown, before / np.maximum(usual, 1e-9), np.nan)
        return [own] if self._occasions[-1] == Occasion.EVENT else [own, *levels]

    def _by_chance(self) -> Floats:
        """(measures, windows, quarters): the least tolerance, which is wide for a handful of lines."""
        lines = np.maximum(np.minimum(self._usual, self.expected)[LINES], 1)
        spread = np.sqrt(self._habit.chance / lines) * _LUMPINESS[:, None, None]
        return np.asarray(np.maximum(_CHANCE_SPREADS * spread, MATERIAL))

    def _sustained(self) -> Mask:
        """(sides, measures, quarters): in both halves of the hour, unlike one batch or one gap."""

        def halves(sums: Floats) -> Floats:
            so_far = np.pad(sums[:, -1], ((0, 0), (2, 0)))
            later = so_far[:, 2:] - so_far[:, :-2]
            return np.stack([later, sums[:, 0] - later])

        actual, usual = halves(self.actual), halves(self._usual * self._levels[-1][:, :1])
        margin = np.exp(MATERIAL / 2)
        return np.stack([(actual * margin <= usual).all(axis=0), (actual > usual * margin).all(axis=0)])

    def _flowing(self) -> Mask:
        """A silence is a stop or it is nothing, so it must not pass for a slump, even once it is over."""
        paused = np.convolve(self._evidence >= 2 * MOST_FROM_A_QUARTER, np.ones(HOUR + 1))[:-HOUR] > 0
        return np.asarray((self._evidence < MOST_FROM_A_QUARTER) & ~paused)

    def _level(self) -> Floats:
        """(measures,): the median of the last week's days, each against its weekday."""
        totals = np.stack(
            [np.add.reduceat(self._cells[name], self._week.bounds[:-1]) for name in ("lines", "cents")]
        )
        totals[MONEY] /= 100
        usual = self._habit.usual[:, -1, self._weekdays, -1]
        telling = (totals[LINES] > 0) & (usual > 0).all(axis=0) & (self._occasions != Occasion.HOLIDAY)
        telling[-1] = False
        if not telling.any():
            return np.ones(2)
        return np.asarray(np.median(totals[:, telling] / usual[:, telling], axis=1))

    def _hazard(self) -> Floats:
        pace, week, lines = self._habit.pace, self._week, self._cells["lines"]
        occasions, weekdays = self._occasions[week.day_at], self._weekdays[week.day_at]
        holiday = occasions == Occasion.HOLIDAY
        hazard = np.where(holiday, pace.hazard.min(axis=0)[week.clock], pace.hazard[weekdays, week.clock])
        # A day's own level, as it stood at its latest line.
        seen, due = week.so_far(lines), week.so_far(pace.lines[weekdays, week.clock])
        due = due[np.maximum.accumulate(np.where(lines > 0, np.arange(len(lines)), 0))] * (seen > 0)
        weight = np.where(occasions == Occasion.ORDINARY, *_WEEK_IN_LINES)
        level = (weight * np.where(holiday, _HOLIDAY_LEVEL, self.level[LINES]) + seen) / (weight + due)
        # On a day that may be one off, silence counts only once the day has begun.
        counts = (seen > 0) | (self._habit.dependable[weekdays] & (occasions < Occasion.BRIDGE))
        return np.asarray(hazard * counts * np.minimum(level, _MOST_LEVEL))

    def _punctual(self) -> Mask:
        """Lines that come in batches, with their true times, look like silence until the next batch."""
        lines = self._cells["lines"]
        busy = np.cumsum(lines > 0)
        mostly_late = (lines > 0) & (2 * self._cells["late"] > lines)
        last_late = np.maximum.accumulate(np.where(mostly_late, busy, -HOUR))
        return np.asarray(busy - last_late >= HOUR)[self._today]
