"""Decides which findings are worth an alert, and raises one alert for each error."""

from collections.abc import Iterable, Sequence

import numpy as np

from ledgerwatch.engine import messages
from ledgerwatch.engine.alerts.lifecycle import Alerts, News, number
from ledgerwatch.engine.alerts.signals import Signal, explain_run, of_finding, of_run
from ledgerwatch.engine.alerts.verdicts import Verdicts
from ledgerwatch.engine.days import month_start, to_day
from ledgerwatch.engine.detect.checks.catalogue import DAY_TOTAL
from ledgerwatch.engine.detect.checks.closing import is_closed, may_be_closed
from ledgerwatch.engine.detect.checks.detector import REVISED_DAYS, LedgerDetector
from ledgerwatch.engine.detect.checks.finding import Finding, covers
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.lumpy_day import is_lumpy
from ledgerwatch.engine.detect.checks.timeline import Keys
from ledgerwatch.engine.detect.totals.day_state import LOOK_BACK
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Reviewed


class Raising:
    def __init__(self, rules: Rules, state: State) -> None:
        self.detector, self._alerts, self._verdicts = (
            LedgerDetector(rules, state),
            Alerts(state),
            Verdicts(state),
        )
        self._held = state.table("held", bool)
        """Runs that wait for the next close, which will show whether they are closing entries."""
        self._memory = max(rules.restatement_days + LOOK_BACK, REVISED_DAYS) + 31

    def close(self, day: int, runs: Sequence[messages.Finding], plan: Plan) -> list[News]:
        """With the news of runs that was waiting for this day."""
        self.detector.leave_unlearned(self._verdicts.unlearned())
        before = dict(self.detector.standing)
        changes = self.detector.close(day, plan)
        standing = self.detector.standing.items()
        changes |= {key: f for key, f in standing if f.check != DAY_TOTAL and key not in self._alerts}
        self._end_findings(day, changes)
        for key, finding in changes.items():
            self._take_finding(key, finding, plan)
        for (key,) in self._held:
            if signal := self._alerts.signal(key):
                self._weigh_run(signal, plan)
        self._held.replace({})
        self._take_runs(runs, plan)
        for key, finding in changes.items():
            self._reconsider_runs(finding or before[key], plan)
        self._prefer_runs_to_a_silent_feed(changes.values())
        news = list(self._alerts.reconcile(day))
        if day == month_start(day):
            self._alerts.forget_before(day - self._memory)
            self._verdicts.forget_before(day)
        return news

    def restate(self, run: messages.Finding, plan: Plan) -> list[News]:
        if run.change == "withdrawn" and (old := self._alerts.signal(number(run.alert.alert))) and old.within:
            # The checks see the late lines only at the next close, which brings back whatever still holds.
            fellows = self._alerts.signals_of(old.within)
            for signal in fellows if sum(not each.finding for each in fellows) == 1 else ():
                self._alerts.remove(number(signal.alert.alert))
        self._take_runs([run], plan, early=True)
        return list(self._alerts.reconcile(run.day))

    def review(self, reviewed: Reviewed, plan: Plan) -> None:
        signals = self._alerts.signals_of(reviewed.alert.alert)
        self._verdicts.learn(
            reviewed, signals, [line for each in signals for line in self._doubted(each, plan)]
        )

    def _doubted(self, signal: Signal, plan: Plan) -> list[int]:
        if signal.finding:
            return signal.finding.lines
        ledger, alert = self.detector.scope(plan).ledger, signal.alert
        rows, _ = ledger.rows(by_account).between(
            self._key(signal.series[0]), to_day(alert.start), to_day(alert.end)
        )
        large = np.abs(ledger.lines.amount[rows]) >= signal.stake / 10
        return list(ledger.lines.identity[rows[large]].tolist())

    def _key(self, series: str) -> Keys:
        return np.array([self.detector.series_key(series)], np.uint64)

    def _end_findings(self, day: int, changes: dict[int, Finding | None]) -> None:
        for key, finding in self.detector.standing.items():
            if key not in changes and finding.open_until < day and (signal := self._alerts.open_signal(key)):
                signal.open = False
                self._alerts.put(signal)

    def _take_finding(self, key: int, finding: Finding | None, plan: Plan) -> None:
        if finding is None or finding.check == DAY_TOTAL or not finding.series:
            self._alerts.remove(key)
            return
        signal = of_finding(finding, self.detector.scope(plan), self._key(finding.series[0]), plan)
        signal.open = max(finding.day, finding.open_until) >= self.detector.closed
        least = plan.thresholds_of(signal.alert.account).min_amount
        signal.heeded = signal.stake >= least and self._is_wanted(signal, plan)
        if finding.check == "missing-entry" and not self._is_raised(signal):
            signal.heeded &= not any(covers(batch, finding) for batch in self.detector.standing.values())
        self._alerts.put(signal)

    def _take_runs(self, runs: Iterable[messages.Finding], plan: Plan, *, early: bool = False) -> None:
        for run in runs:
            key = number(run.alert.alert)
            old = self._alerts.signal(key)
            was_open = old.open if old else run.change != "opened"
            if not old and run.change != "opened":
                self._alerts.inherit(run.alert, is_open=was_open, updated=run.change == "updated")
            if run.change == "withdrawn":
                self._alerts.remove(key)
                continue
            is_open = was_open if run.change == "updated" else run.change == "opened"
            self._weigh_run(
                of_run(run.alert, is_open=is_open), plan, early=early and not (old and old.within)
            )

    def _reconsider_runs(self, finding: Finding, plan: Plan) -> None:
        if finding.check in (DAY_TOTAL, "renamed"):
            for signal in (each for name in finding.series for each in self._alerts.in_series(name)):
                if not signal.finding and to_day(signal.alert.end) >= finding.start:
                    self._weigh_run(signal, plan)

    def _weigh_run(self, signal: Signal, plan: Plan, *, early: bool = False) -> None:
        signal.heeded = DAY_TOTAL not in plan.checks.off and self._is_news(signal, plan, early=early)
        if signal.heeded:
            explain_run(signal, self.detector.scope(plan), self._key(signal.series[0]))
            signal.heeded = self._is_wanted(signal, plan)
        self._alerts.put(signal)

    def _is_news(self, run: Signal, plan: Plan, *, early: bool) -> bool:
        """It is `early` if the checks have yet to see the lines behind it."""
        name, start, end = run.series[0], to_day(run.alert.start), to_day(run.alert.end)
        scope, key = self.detector.scope(plan), self._key(name)
        if self.detector.is_renumbered(name, end, plan):
            return False
        gap = float(run.alert.actual) - float(run.alert.expected)
        if is_closed(scope.ledger, key, start, end, gap):
            return False
        if early and may_be_closed(scope.ledger, key, end, gap):
            self._held[number(run.alert.alert),] = True
            return False
        if not self.detector.calibrated or not is_lumpy(scope, key, run.alert):
            return True
        return any(
            finding.check == DAY_TOTAL and finding.series[0] == name and start <= finding.day <= end
            for finding in self.detector.standing.values()
        )

    def _is_wanted(self, signal: Signal, plan: Plan) -> bool:
        """A verdict keeps new alerts from being raised. It withdraws none."""
        direction = plan.accounts.get(signal.alert.account, Account()).direction
        new_and_normal = not self._is_raised(signal) and self._verdicts.is_normal(signal)
        return direction in (None, signal.alert.direction) and not new_and_normal

    def _is_raised(self, signal: Signal) -> bool:
        old = self._alerts.signal(number(signal.alert.alert))
        return bool(old and old.within)

    def _prefer_runs_to_a_silent_feed(self, findings: Iterable[Finding | None]) -> None:
        """Where most accounts alert by themselves, they make the incident of a silent feed."""
        for finding in findings:
            if not (finding and finding.whole_feed and (silence := self._alerts.signal(finding.key))):
                continue
            alerting = sum(
                any(
                    not each.finding and each.heeded and to_day(each.alert.end) >= finding.start
                    for each in self._alerts.in_series(name)
                )
                for name in finding.series
            )
            if 2 * alerting >= len(finding.series):
                silence.heeded = False
                self._alerts.put(silence)
