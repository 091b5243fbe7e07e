"""How unlikely a silence is. Its evidence is minus the log of its chance, summed over its quarters."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.intraday.quarters import HOUR, QUARTER_MS, smoothed
from ledgerwatch.engine.lines import Rows
from ledgerwatch_models.history import Floats

STOP_EVIDENCE = 10.0
TIMELY_EVIDENCE, TIMELY_MINUTES = 5.5, (75, 120)
"""The false warnings that can be afforded are spent here: at the last chance to warn within 90 minutes."""
TRADING = (0.05, 0.93)
"""That holds between these shares of a usual day. Outside them, a late start or an early end is common."""
MOST_FROM_A_QUARTER = 3.6
_MOST_FROM_A_PART = 3.0
"""Together these are under STOP_EVIDENCE, so one empty quarter-hour is never a stop."""
_PAUSE_RANK = 16
"""A stop also outdoes the flow's habitual pauses. Its very longest are left out, as they may be outages."""
_PAUSE_MARGINS = ((7, 10), (1.1, 1.4))
"""By the pause's evidence. One that chance cannot explain is a habit, and its length varies more."""
_ALIKE = 0.4
_BURST = 4
"""A quarter counts for no more than this many typical ones."""


@dataclass(frozen=True)
class Pace:
    lines: Floats
    """(weekdays, times): how many a quarter brings."""
    hazard: Floats
    """(weekdays, times): the evidence of an empty quarter, before it is capped."""
    pause: float
    """The evidence that habitual pauses call for."""

    def needed(self, silent_ms: Rows, due: Floats) -> Floats:
        """The evidence that makes a stop of silences this long, as each of a day's quarters ends.

        `due` is the day's usual lines in each quarter.
        """
        share = np.append(0, np.cumsum(due)) / max(due.sum(), 1)
        began = np.maximum(np.arange(1, len(share)) - silent_ms // QUARTER_MS, 0)
        trading = (share[began] >= TRADING[0]) & (share[1:] <= TRADING[1])
        timely = (silent_ms >= TIMELY_MINUTES[0] * 60_000) & (silent_ms < TIMELY_MINUTES[1] * 60_000)
        return np.asarray(np.maximum(np.where(timely & trading, TIMELY_EVIDENCE, STOP_EVIDENCE), self.pause))


def learn_pace(cells: Rows, weekdays: Rows) -> Pace:
    """From (days, times) of the days on which the flow was open."""
    occupied, by_weekday = cells["lines"] > 0, (weekdays == np.arange(7)[:, None]).astype(float)
    typical = np.median(cells["lines"][occupied])
    counts = by_weekday @ np.clip(cells["lines"], 0, _BURST * typical)
    days, totals = by_weekday.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    # Eight Tuesdays say little of one quarter, so the weekdays with a like share around it are pooled.
    around = smoothed(counts / np.maximum(totals, 1), 2 * HOUR + 1)
    alike = np.abs(around[:, None] - around) <= _ALIKE * around[:, None]

    def pooled(values: Floats) -> Floats:
        return np.asarray((alike * values).sum(axis=1))

    lines = pooled(counts) / np.maximum(pooled(totals), 1) * totals / np.maximum(days, 1)
    busy = by_weekday @ occupied
    # A batch with no fixed time brings many lines to quarters that are mostly empty.
    most = -2 * np.log((pooled(days - busy) + 0.1) / (pooled(days) + 0.1))
    hazard = np.minimum(lines * _evidence_of_a_line(lines, busy, days - busy, typical), most)
    evidence, _ = silence(cells.reshape(-1), hazard[weekdays].reshape(-1))
    pauses = np.sort(evidence[:-1][occupied.reshape(-1)[1:]])
    pause = float(pauses[-_PAUSE_RANK:][0])
    return Pace(lines, hazard, pause * float(np.interp(pause, *_PAUSE_MARGINS)))


def silence(cells: Rows, hazard: Floats) -> tuple[Floats, Rows]:
    """At the end of each quarter: the evidence since the last line, and that line's quarter or -1."""
    last = np.maximum.accumulate(np.where(cells["lines"] > 0, np.arange(len(cells)), -1))
    rest = np.minimum(hazard * (1 - cells["last"] / QUARTER_MS), _MOST_FROM_A_PART)
    total = np.cumsum(np.minimum(hazard, MOST_FROM_A_QUARTER))
    return np.where(last < 0, 0, total - total[last] + rest[last]), last


def _evidence_of_a_line(lines: Floats, busy: Floats, empty: Floats, typical: float) -> float:
    """The likeliest: 1 where lines come at random, less in bursts, and more by the clock."""
    choices = np.geomspace(0.1 / typical, 8 / min(typical, 8), 80)
    hazards = np.minimum(choices[:, None] * lines[lines > 0], MOST_FROM_A_QUARTER + 1)
    likelihood = np.log(-np.expm1(-hazards)) @ busy[lines > 0] - hazards @ empty[lines > 0]
    return float(choices[likelihood.argmax()])
