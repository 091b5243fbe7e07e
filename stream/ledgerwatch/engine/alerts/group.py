"""Findings that span two entities, from the lines that each has shared."""

from collections.abc import Sequence

from ledgerwatch.engine.alerts.across import Across
from ledgerwatch.engine.alerts.lifecycle import Alerts
from ledgerwatch.engine.alerts.signals import alone
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.detect.balances.intercompany import Intercompany
from ledgerwatch.engine.detect.examiner import STANDING_DAYS
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.life import News
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.messages import Purchases, Shared
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State


class Group:
    def __init__(self, state: State) -> None:
        self._alerts, self._intercompany = Alerts(state), Intercompany(state)
        self._across = Across(state)
        self._saved_sizes = state.table("sizes", dict[str, Size])
        self._sizes = self._saved_sizes.get((), dict)

    def close(self, day: int, shared: Sequence[Shared], plan: Plan) -> list[News]:
        """Every entity has closed `day`. What each has shared is here whole, in order of name."""
        for one in shared:
            self._sizes[one.entity] = one.size
            if not isinstance(one, Purchases):
                self._intercompany.add(one.lines, plan.of(one.entity))
        for key, finding in self._intercompany.close(day, plan).items():
            if finding:
                self._take(finding, day, plan)
            else:
                self._alerts.remove(key)
        bought = [one.lines for one in shared if isinstance(one, Purchases) and len(one.lines)]
        for finding in self._across.close(day, bought, plan):
            # Of the history, only what has been raised is revised.
            if finding.key in self._alerts or (finding.day >= day and not finding.corrected):
                self._take(finding, day, plan)
        if day == month_start(day):
            self._alerts.forget_before(day - STANDING_DAYS)
        return list(self._alerts.reconcile(day))

    def save(self) -> None:
        self._intercompany.save()
        self._saved_sizes[()] = self._sizes

    def _take(self, finding: Finding, day: int, plan: Plan) -> None:
        entity = series_of(finding.series[0]).entity
        own_plan = plan.of(entity)
        signal = alone(finding, own_plan, self._sizes.get(entity, Size()))
        signal.open = finding.open_until >= day
        signal.heeded = finding.check not in plan.checks.off
        self._alerts.put(signal)
