"""One entity's findings and runs of flagged days, raised as one alert for each error."""

from collections.abc import Iterable, Sequence

import polars as pl
from msgspec.structs import replace

from ledgerwatch.engine.alerts import across
from ledgerwatch.engine.alerts.at_once import Today
from ledgerwatch.engine.alerts.correcting import Correcting
from ledgerwatch.engine.alerts.lifecycle import Alerts
from ledgerwatch.engine.alerts.merging import is_in_any, missed_together, recurrences, run_link
from ledgerwatch.engine.alerts.runs import explain, is_news, must_wait
from ledgerwatch.engine.alerts.signals import Signal, alone, lines_behind, number, of_finding, of_run
from ledgerwatch.engine.alerts.verdicts import Verdicts
from ledgerwatch.engine.books.bookkeeper import Bookkeeper, Intake
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.days import month_start, to_day
from ledgerwatch.engine.detect.balances import intercompany
from ledgerwatch.engine.detect.balances.fold import Fold
from ledgerwatch.engine.detect.check import DAY_TOTAL
from ledgerwatch.engine.detect.checks import renamed
from ledgerwatch.engine.detect.checks.catalogue import OF_BALANCES, idle_reasons
from ledgerwatch.engine.detect.examiner import STANDING_DAYS, Examiner
from ledgerwatch.engine.detect.finding import Finding, Revisions
from ledgerwatch.engine.detect.totals.day_state import LOOK_BACK
from ledgerwatch.engine.life import News
from ledgerwatch.engine.messages import Purchases, RunNews, Shared
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Counted, Reviewed


class Raising:
    def __init__(self, rules: Rules, state: State) -> None:
        self.books, self._alerts, self._verdicts = Bookkeeper(state), Alerts(state), Verdicts(state)
        self.books.leave_unlearned(self._verdicts.unlearned())
        self._examiner = Examiner(rules, state, self.books)
        self._correcting = Correcting(self.books, self._examiner, self._alerts, self._verdicts)
        self._balances_state = state.within("balances")
        self._balances = Fold(self._balances_state)
        self._shared: list[tuple[type[Shared], pl.DataFrame]] = []
        self._held = state.table("held", bool)
        """Runs to weigh again at the next close, when the checks will have seen the lines behind them."""
        self._early = state.table("early", bool)
        """Findings that were raised since the last close. The next confirms or withdraws them."""
        self._weighed_early = state.table("weighed-early", bool)
        self._today: Today | None = None
        self._remembered_days = max(rules.restatement_days + LOOK_BACK, STANDING_DAYS) + 31

    def add(self, counted: Counted, plan: Plan) -> list[News]:
        """The news is of material duplicates, and is to be told at once."""
        if not len(counted.lines):
            return []
        self.books.overrule_parties(plan.parties)
        lines = self.books.add(counted)
        if self._today:
            self._today.add(lines)
        return self.at_once(plan)

    def at_once(self, plan: Plan) -> list[News]:
        """Call it after a close as well, for the next day's lines that came before that."""
        if not (self.books.progress.live_from and self._examiner.is_ready):
            return []
        if not self._today:
            self._today = Today(self.books, self._weighed_early)
        news: list[News] = []
        for scope in self._today.suspects(self._examiner.scope(plan)):
            awaited = {f.awaited.pair for f in self._examiner.standing.values() if f.awaited}
            if not awaited.isdisjoint(Group.PAIR.keys(scope.lines).tolist()):
                continue  # It may be making up for one that was missed.
            taught = self._verdicts.taught()
            for finding in self._examiner.at_once(scope, taught.scorers, taught.errors, taught.least):
                news += self._raise_early(finding, self._today.day, plan)
        return news

    def _raise_early(self, finding: Finding, day: int, plan: Plan) -> list[News]:
        """By itself: what it belongs with is for the close to say."""
        signal = alone(replace(finding, links=[]), plan, self.books.progress.size)
        if finding.key in self._alerts or self._recurrences(signal) or not self._is_wanted(signal, plan):
            return []
        if signal.stake < signal.least:
            return []
        signal.open = finding.end >= day
        self._alerts.put(signal)
        self._early[finding.key,] = True
        return list(self._alerts.reconcile(day))

    def begin_history(self, until: int) -> None:
        self.books.begin_history(until)
        self._examiner.forget_history()
        self._forget_today()
        self._balances_state.clear()
        self._balances = Fold(self._balances_state)

    def learn(self, live_from: int, plan: Plan) -> bool:
        """Takes in a part of the history before this day, which is about to close. False if none is left."""
        progress = self.books.progress
        if progress.live_from or (until := self.books.next_history(live_from)) is None:
            return False
        since = progress.closed
        intake = self._take_in(until, plan, history=True)
        self._examiner.learn(self._examiner.history(intake, since, live_from, plan))
        return True

    def close(self, day: int, runs: Sequence[RunNews], plan: Plan) -> list[News]:
        """With the news of runs that was waiting for this day."""
        while self.learn(day, plan):
            pass
        self.books.progress.live_from = self.books.progress.live_from or day
        intake = self._take_in(day, plan)
        revised = self._examine(intake, day, plan)
        self._end_findings(day)
        self._weigh_held_runs(plan)
        self._take_runs(runs, plan)
        for finding in revised:
            self._reconsider_runs(finding, plan)
        self._prefer_runs_to_a_silent_feed(revised)
        news = list(self._alerts.reconcile(day))
        if day == month_start(day):
            self._alerts.forget_before(day - self._remembered_days)
            self._verdicts.forget_before(day)
            self.books.leave_unlearned(self._verdicts.unlearned())
        return news

    def restate(self, run: RunNews, plan: Plan) -> list[News]:
        if run.change == "withdrawn" and (old := self._alerts.signal(number(run.alert.alert))) and old.within:
            self._set_aside(self._alerts.signals_of(old.within), run.day)
        self._take_runs([run], plan, early=True)
        return list(self._alerts.reconcile(run.day))

    def review(self, reviewed: Reviewed, plan: Plan) -> None:
        signals, scope = self._alerts.signals_of(reviewed.alert.alert), self._examiner.scope(plan)
        lines = [line for each in signals for line in lines_behind(each, scope)]
        self._verdicts.learn(reviewed, signals, lines)
        self.books.leave_unlearned(self._verdicts.unlearned())

    def save(self) -> None:
        self.books.save()
        self._balances.save()

    def take_shared(self, day: int) -> list[Shared]:
        """Of the lines that have been taken in since the last call, those that bear on other entities."""
        shared, self._shared, books = self._shared, [], self.books.progress
        return [kind(books.entity, day, lines, books.size) for kind, lines in shared]

    def coverage(self, plan: Plan) -> dict[str, str]:
        """For each check, why it did not run at the last close. Blank if it did."""
        has = self.books.progress.columns | self._balances.has
        return idle_reasons(has, plan.checks.off, is_young=not self._examiner.is_ready)

    def _take_in(self, until: int, plan: Plan, *, history: bool = False) -> Intake:
        self.books.overrule_parties(plan.parties)
        intake = self.books.take_in(until, history=history)
        self._forget_today()
        self._balances.add(intake.frame.sort("day", maintain_order=True), plan)
        if self.books.progress.entity and len(intake.frame):
            self._shared.append((Purchases, across.purchases(intake.frame, plan, self.books.progress.size)))
            if len(between := intercompany.shared(intake.frame, plan)):
                self._shared.append((Shared, between))
        return intake

    def _forget_today(self) -> None:
        self._today = None
        self._weighed_early.replace({})

    def _examine(self, intake: Intake, day: int, plan: Plan) -> list[Finding]:
        """Gives the findings of lines and batches that are new, changed or withdrawn."""
        before = dict(self._examiner.standing)
        # What a restatement set aside comes back, unless this close withdraws it.
        self._take_findings({key: one for key, one in before.items() if key not in self._alerts}, plan)
        self._correcting.take(intake, self._examiner.scope(plan))
        taught = self._verdicts.taught()
        revisions = self._examiner.close(intake, plan, taught.scorers, taught.errors, taught.least)
        unconfirmed: Revisions = {key: None for (key,) in self._early}
        self._take_findings(unconfirmed | revisions | self._check_balances(day, plan), plan)
        self._early.replace({})
        return [finding or before[key] for key, finding in revisions.items()]

    def _check_balances(self, day: int, plan: Plan) -> Revisions:
        size = self.books.progress.size
        material = {currency: size.material_in(currency) for currency in self.books.progress.currencies}
        revisions, off = self._balances.close(day, plan, material), plan.checks.off
        return {key: one if one and one.check not in off else None for key, one in revisions.items()}

    def _end_findings(self, day: int) -> None:
        for signal in self._alerts.open_signals():
            if signal.finding and max(signal.finding.end, signal.finding.open_until) < day:
                signal.open = False
                self._alerts.put(signal)

    def _take_findings(self, revisions: Revisions, plan: Plan) -> None:
        standing = self._examiner.standing.values()
        batches = [one for one in standing if one.whole]
        for key, finding in revisions.items():
            old = self._alerts.signal(key)
            # A balance that was put right can go wrong again.
            if old and old.alert.corrected and not (finding and finding.check in OF_BALANCES):
                continue
            if finding and finding.check != DAY_TOTAL and finding.series:
                self._alerts.put(self._signal(finding, old, batches, plan))
            else:
                self._alerts.remove(key)
        if any(finding and finding.awaited for finding in revisions.values()):
            for link, run in missed_together(standing).items():
                self._link(run, link)

    def _signal(self, finding: Finding, old: Signal | None, batches: Sequence[Finding], plan: Plan) -> Signal:
        signal = of_finding(finding, self._examiner.scope(plan))
        goes_on = max(finding.end, finding.open_until) >= self.books.progress.closed
        signal.open = goes_on and not finding.corrected
        signal.heeded = self._is_wanted(signal, plan)
        signal.links = [*signal.links, *self._recurrences(signal)]
        if finding.awaited and not (old and old.within) and is_in_any(signal, batches):
            signal.heeded = False
        # What was missed together stays one item, when some of it comes.
        if finding.awaited and old and (link := run_link(finding.awaited)) in old.links:
            signal.links.append(link)
        return signal

    def _link(self, findings: Iterable[Finding], link: int) -> None:
        for finding in findings:
            if (signal := self._alerts.signal(finding.key)) and link not in signal.links:
                signal.links.append(link)
                self._alerts.put(signal)

    def _recurrences(self, signal: Signal) -> list[int]:
        # One that was raised early has no links yet.
        alike = (one for one in self._alerts.alike(signal) if one.links)
        undecided = (one for one in alike if not self._verdicts.is_decided(one.within))
        return recurrences(signal, undecided, self._examiner.standing.values())

    def _set_aside(self, fellows: Sequence[Signal], day: int) -> None:
        """An alert's findings go with its last run. The next close brings back whatever still holds."""
        if sum(not signal.finding for signal in fellows) == 1:
            for signal in fellows:
                if signal.finding and not self._correcting.may_follow(signal.finding, day):
                    self._alerts.remove(signal.key)

    def _weigh_held_runs(self, plan: Plan) -> None:
        held = [signal for (key,) in self._held if (signal := self._alerts.signal(key))]
        self._held.replace({})
        for signal in held:
            self._weigh_run(signal, plan)

    def _take_runs(self, runs: Iterable[RunNews], plan: Plan, *, early: bool = False) -> None:
        for run in runs:
            key = number(run.alert.alert)
            old = self._alerts.signal(key)
            was_open = old.open if old else run.change != "opened"
            if not old and run.change != "opened":
                self._alerts.inherit(run.alert, is_open=was_open, updated=run.change == "updated")
            if run.change == "withdrawn":
                self._alerts.remove(key)
                continue
            alert = replace(run.alert, corrected=old.alert.corrected if old else None)
            is_open = was_open if run.change == "updated" else run.change == "opened"
            self._weigh_run(of_run(alert, is_open=is_open), plan, early=early and not (old and old.within))

    def _reconsider_runs(self, finding: Finding, plan: Plan) -> None:
        if finding.check in (DAY_TOTAL, renamed.CHECK.name):
            for name in finding.series:
                for run in self._runs_since(name, finding.start):
                    self._weigh_run(run, plan)

    def _weigh_run(self, signal: Signal, plan: Plan, *, early: bool = False) -> None:
        """It is `early` if the checks have yet to see the lines behind it."""
        scope = self._examiner.scope(plan)
        signal.heeded = DAY_TOTAL not in plan.checks.off and is_news(signal, scope, self._examiner)
        if early:
            self._held[signal.key,] = True
            signal.heeded &= not must_wait(signal, scope, self._alerts.in_series(signal.series[0]))
        signal.heeded |= bool(signal.alert.corrected)
        if signal.heeded:
            explain(signal, scope)
            signal.heeded = self._is_wanted(signal, plan)
        self._alerts.put(signal)

    def _is_wanted(self, signal: Signal, plan: Plan) -> bool:
        """A verdict keeps new alerts from being raised. It withdraws none."""
        direction = plan.account(signal.alert.account).direction
        if direction not in (None, signal.alert.direction):
            return False
        if not self._verdicts.is_normal(signal):
            return True
        old = self._alerts.signal(signal.key)
        return bool(old and old.within)

    def _prefer_runs_to_a_silent_feed(self, findings: Iterable[Finding]) -> None:
        """Where most accounts alert by themselves, they make the incident of a silent feed."""
        for finding in findings:
            if not (finding.whole_feed and (silence := self._alerts.signal(finding.key))):
                continue
            runs = (self._runs_since(name, finding.start) for name in finding.series)
            alerting = sum(any(run.heeded for run in own) for own in runs)
            if 2 * alerting >= len(finding.series):
                silence.heeded = False
                self._alerts.put(silence)

    def _runs_since(self, series: str, day: int) -> list[Signal]:
        signals = self._alerts.in_series(series)
        return [signal for signal in signals if not signal.finding and to_day(signal.alert.end) >= day]
