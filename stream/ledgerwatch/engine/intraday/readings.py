"""Reads each busy flow's day. Habits are learned for a week at a time, from the weeks before it."""

import numpy as np

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.intraday.habit import WEEKS, Habit, learn
from ledgerwatch.engine.intraday.occasions import Occasion, Occasions
from ledgerwatch.engine.intraday.quarters import DAY, first_quarter
from ledgerwatch.engine.intraday.reading import Reading, Week
from ledgerwatch.engine.intraday.traffic import Traffic
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.plan import Plan

KEPT_DAYS = 7 * (WEEKS + 1)
_MONDAY = 4


class Readings:
    """It saves nothing: a habit is dropped as soon as anything that it was learned from changes."""

    def __init__(self, days: Days, traffic: Traffic) -> None:
        self._days, self._traffic = days, traffic
        self._plan: Plan | None = None
        self._habits: dict[int, dict[int, Habit | None]] = {}
        """By Monday and flow."""

    def changed(self, quarter: int) -> None:
        self._habits = {
            day: own for day, own in self._habits.items() if first_quarter(self._days, day) <= quarter
        }

    def of(self, day: int, flows: range, plan: Plan) -> dict[int, Reading]:
        """Those of the `flows` that are busy."""
        habits = self._learned(day - (day - _MONDAY) % 7, flows, plan)
        if not (busy := {flow: habit for flow in flows if (habit := habits[flow])}):
            return {}
        week = Week.until(self._days, day)
        cells, occasions = self._traffic.read(week.first, week.today.stop), Occasions(plan, week.days)
        readings = {}
        for flow, habit in busy.items():
            account = self._account(flow)
            readings[flow] = Reading(
                habit, week, cells[flow], occasions.of(account), is_account=bool(account)
            )
        return readings

    def _learned(self, monday: int, flows: range, plan: Plan) -> dict[int, Habit | None]:
        if plan is not self._plan:
            self._plan, self._habits = plan, {}
        self._habits = {day: own for day, own in self._habits.items() if abs(day - monday) <= 7}
        habits = self._habits.setdefault(monday, {})
        if unknown := [flow for flow in flows if flow not in habits]:
            days = range(monday - 7 * WEEKS, monday)
            bounds = np.array([first_quarter(self._days, day) for day in [*days, monday]])
            cells, occasions = self._traffic.read(int(bounds[0]), int(bounds[-1])), Occasions(plan, days)
            for flow in unknown:
                working = (np.diff(bounds) == DAY) & (occasions.of(self._account(flow)) != Occasion.HOLIDAY)
                places = (bounds[:-1][working] - bounds[0])[:, None] + np.arange(DAY)
                habits[flow] = learn(cells[flow].take(places), np.array(days)[working])
        return habits

    def _account(self, number: int) -> str | None:
        flow = self._traffic.flows[number]
        return series_of(flow.name).account if flow.scope == "account" else None
