"""Decides on which day scoring starts, and where the history file hands over to the feed."""

from dataclasses import dataclass
from math import isclose

import numpy as np

from ledgerwatch.engine.aggregate.past import Past
from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.messages import Closed, Start
from ledgerwatch_models.errors import InputError

LONG_WEEKEND = MAX_IDLE_DAYS + 1
"""A gap this long between the file and the feed is taken for days with no lines."""
_COMPLETE, _GOING_ON = 0.999, 0.5
"""How much of the file's amounts the feed holds on its first complete day, and on the next few."""
_SAMPLED_TOTALS = 32


@dataclass
class _FeedDay:
    size: float = 0
    least_late: int = 255


class FirstDays:
    """What the feed held on each day as it closed."""

    def __init__(self, past: Past | None) -> None:
        self._past, self._filed = past, set(past.names if past else ())
        self._days: dict[int, _FeedDay] = {}
        self._some_name: str | None = None
        self._shares_a_name = False

    def add(self, closed: Closed) -> None:
        if len(active := closed.totals[closed.totals["active"]]):
            day = self._days.setdefault(closed.day, _FeedDay())
            day.size += float(np.abs(active["amount"]).sum())
            day.least_late = min(day.least_late, int(active["late"].min()))
        self._some_name = self._some_name or min(closed.names)
        self._shares_a_name = self._shares_a_name or not self._filed.isdisjoint(closed.names)

    def mismatch(self) -> str | None:
        """Why scoring must not begin: every account of the history file would seem to have stopped."""
        if not self._past or not self._some_name or self._shares_a_name:
            return None
        fed, filed = series_of(self._some_name), list(map(series_of, self._past.names))
        known = next((one for one in filed if one.account == fed.account), filed[0])
        shown = [f"{one.account!r} in {one.currency or 'no currency'}" for one in (fed, known)]
        if fed.entity != known.entity:
            shown = [
                f"{text} of {one.entity or 'no entity'}"
                for text, one in zip(shown, (fed, known), strict=True)
            ]
        return (
            f"the feed and the history share no account. The feed has {shown[0]}, and the history "
            f"{shown[1]}. Give the file the feed's names, currencies and entities, and restart the forecaster"
        )

    def start(self, closed: int, earliest: int) -> Start | None:
        """Once a day that the feed holds in full has closed."""
        complete = self._first_complete_day(closed)
        if complete is None:
            return None
        live_from = max(complete, earliest)
        return starting(live_from, self.handover(closed, live_from), self._past)

    def handover(self, closed: int, live_from: int) -> int:
        if not self._past or self._past.end + 1 >= live_from:
            return live_from
        return min(live_from, max(self._past.end + 1, self._first_complete_day(closed) or live_from))

    def _first_complete_day(self, closed: int) -> int | None:
        """Back-dated rows do not make a day one."""
        active, past = sorted(day for day in self._days if day <= closed), self._past
        if not past or not active:
            return next(iter(active), None)
        began = min(day + self._days[day].least_late for day in active)
        filed = np.bincount(past.totals["day"] - past.start, np.abs(past.totals["amount"]))

        def holds(day: int, share: float) -> bool:
            fed = self._days[day].size if day in self._days and day <= closed else 0
            return day > past.end or bool(fed >= share * filed[day - past.start])

        for day in active:
            if day < max(began - LONG_WEEKEND, past.start):
                continue
            if day > past.end:
                # After a gap there is no telling whether the feed began in the middle of a day.
                return day + (day - past.end > LONG_WEEKEND)
            if holds(day, _COMPLETE) and all(holds(day + 1 + on, _GOING_ON) for on in range(LONG_WEEKEND)):
                return day
        return None


def starting(live_from: int, handover: int, past: Past | None) -> Start:
    if not past:
        return Start(live_from, handover)
    days = past.totals["day"]
    last = days[days < handover].max(initial=0)
    recent = past.totals[(last - 365 < days) & (days <= last) & (past.totals["amount"] != 0)]
    picked = recent[:: max(1, len(recent) // _SAMPLED_TOTALS)]
    sample = [(past.names[series], day, amount) for series, day, amount, _ in picked.tolist()]
    return Start(live_from, handover, seeded=True, sample=sample)


def require_same_history(start: Start, past: Past | None) -> None:
    """A later export of the same books is accepted, corrections and all."""
    if not start.seeded:
        return
    advice = "Give every forecaster the same file, at every start."
    if not past:
        raise InputError(
            f"This service was started with --history, and its forecasts depend on those days. {advice}"
        )
    rows = {name: row for row, name in enumerate(past.names)}

    def holds(name: str, day: int, amount: float) -> bool:
        own = past.totals[past.bounds[rows[name]] : past.bounds[rows[name] + 1]]
        return isclose(own["amount"][own["day"] == day].sum(), amount)

    found = sum(name in rows and holds(name, day, amount) for name, day, amount in start.sample)
    if found * 2 < len(start.sample):
        raise InputError(
            f"--history is not the ledger that this service was started with: it holds {found} of "
            f"{len(start.sample)} day totals noted from that file. {advice}"
        )
