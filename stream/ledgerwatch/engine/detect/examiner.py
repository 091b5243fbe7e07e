"""Runs the checks on one entity's books as each day closes, and keeps the findings that stand."""

from collections.abc import Callable, Collection

import msgspec
import numpy as np

from ledgerwatch.engine.books.bookkeeper import YOUNG_DAYS, Bookkeeper, Intake
from ledgerwatch.engine.books.keys import Ints, distinct, text_key
from ledgerwatch.engine.books.memory import SMALLEST
from ledgerwatch.engine.books.understood import Part
from ledgerwatch.engine.days import YEAR
from ledgerwatch.engine.detect.budget import Budget
from ledgerwatch.engine.detect.checks import duplicate, renamed
from ledgerwatch.engine.detect.checks.catalogue import CHECKS
from ledgerwatch.engine.detect.finding import Finding, Revisions
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.detect.weighing import examine, in_entity, shipped_scorers
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.scoring.scorer import Scorers
from ledgerwatch.engine.state import State

REVISED_DAYS = 255
"""How far back a late line has its whole day examined again. The line itself is examined at any age."""
STANDING_DAYS = 400
"""For so long after it was found, a finding can be withdrawn or corrected."""


class Examiner:
    def __init__(self, rules: Rules, state: State, books: Bookkeeper) -> None:
        self._last_day, self._books = rules.last_day, books
        self._findings, self._saved_budget = state.table("suspect", Finding), Parts(state, "budget", Budget)
        self._saved_renamings = state.table("renamings", dict[int, int])
        self._budget = self._saved_budget.get(0) or Budget()
        self._renamings = self._saved_renamings.get((), dict)
        """The old code of each new one, as far as it was found and not declared."""
        self.standing = {key: self._findings[key,] for (key,) in self._findings}
        """In order of key, as a restart finds them: what is raised first decides what joins it."""

    @property
    def is_ready(self) -> bool:
        """In a younger ledger nothing has a habit yet."""
        return 0 < self._books.progress.born <= self._books.progress.closed - YOUNG_DAYS

    def scope(self, plan: Plan, rows: Ints | None = None, days: Collection[int] = ()) -> Scope:
        """Of these rows, those that can alert."""
        memory, rows = self._books.memory, np.zeros(0, np.intp) if rows is None else rows
        rows = rows[(memory.lines.part[rows] == Part.ORDINARY) & (memory.lines.share[rows] >= SMALLEST)]
        rows = rows[memory.lines.amount[rows] != 0]
        return Scope(
            memory, self._books.progress, plan, rows, np.array(sorted(days), np.int64), self._last_day
        )

    def history(self, intake: Intake, since: int, live_from: int, plan: Plan) -> Scope:
        """What is to be examined of a part of the history, which was known after `since`."""
        progress = self._books.progress
        first = max(progress.born + YOUNG_DAYS, live_from - YEAR)
        rows = intake.rows[self._books.memory.lines.known[intake.rows] >= first]
        return self.scope(plan, rows, range(max(first, since + 1), progress.closed + 1))

    def learn(self, past: Scope) -> None:
        """Notes what a part of the history would have raised."""
        if len(past.days):
            self._budget.first = self._budget.first or int(past.days[0])
            self._rename(past.plan)
            # No threshold lies below the finding at which one check would use the whole budget.
            most = 10 + int(2 * past.plan.checks.false_alerts * past.size.accounts)
            self._remember(examine(past, shipped_scorers(), most=most))

    def forget_history(self) -> None:
        self._budget, self._renamings = Budget(), {}
        self._saved_budget.delete(0)
        self._saved_renamings.delete(())

    def close(
        self, intake: Intake, plan: Plan, scorers: Scorers, errors: Collection[int], least: float
    ) -> Revisions:
        """`errors` are the keys of findings that proved right, and no finding passes under `least`."""
        if not self.is_ready:
            return {}
        progress, today = self._books.progress, self._books.progress.closed
        self._budget.first = self._budget.first or today
        notices, mistaken = self._follow_renamings(plan)
        dated = intake.dated[intake.dated >= max(progress.born + YOUNG_DAYS, today - REVISED_DAYS)]
        days = {today, *dated.tolist(), *self._days_of_findings(dated[dated < today])}
        days |= {day for notice in [*notices, *mistaken] for day in range(notice.start, today)}
        doubted = self._doubted(intake.withdrawn, [*notices, *mistaken])
        again = (
            self._books.memory.identified([line for f in doubted for line in f.lines])
            if doubted
            else intake.rows
        )
        passes = self._bar(plan, today, errors, least)
        found = examine(self.scope(plan, distinct(np.append(intake.rows, again)), days), scorers)
        self._remember(found)
        # A finding that stands is not withdrawn merely because the thresholds have since moved.
        passed = [f for f in found if f.key in self.standing or passes(f)]
        # What was due before the first live day is history, even if it is only now given up.
        passed = [f for f in passed if not f.absent or f.end >= progress.live_from]
        reexamined = [f for f in self.standing.values() if f.day in days and _is_of_a_day(f)]
        changes: Revisions = {f.key: None for f in [*reexamined, *doubted, *mistaken]}
        return self._revise(changes | {f.key: f for f in sorted(passed + notices, key=lambda f: f.day)})

    def at_once(self, scope: Scope, scorers: Scorers, errors: Collection[int], least: float) -> list[Finding]:
        """The duplicates in lines that have only just come, if they would pass at the next close."""
        if not (found := examine(scope, scorers, checks=[duplicate.AT_ONCE])):
            return []
        return list(filter(self._bar(scope.plan, self._books.progress.closed + 1, errors, least), found))

    def drop(self, key: int) -> None:
        """It is no longer revised."""
        self.standing.pop(key, None)
        self._findings.delete((key,))

    def is_renumbered(self, series: int, day: int, plan: Plan) -> bool:
        """Whether, by this day, another code had taken this one's lines over."""
        heirs = [new for new, old in self._earlier_codes(plan).items() if old == series]
        lines, stands = self._books.memory.lines, self._books.memory.stands
        if not heirs or day <= lines.day[(lines.posted_to == series) & stands(slice(None))].max(initial=0):
            return False
        return bool(np.isin(lines.posted_to, np.array(heirs, np.uint64)).any())

    def _bar(self, plan: Plan, day: int, errors: Collection[int], least: float) -> Callable[[Finding], bool]:
        """Says whether a finding is within the budget."""
        progress = self._books.progress
        yearly = plan.checks.false_alerts * progress.size.accounts
        thresholds = self._budget.thresholds(yearly, progress.live_from, day, errors)
        return lambda finding: finding.surprise > max(thresholds.get(finding.check, least), least)

    def _remember(self, found: list[Finding]) -> None:
        if found:
            self._budget.remember(found, self.standing.values(), self._books.progress.closed)
        if found or 0 not in self._saved_budget:
            self._saved_budget[0] = self._budget

    def _days_of_findings(self, dated: Ints) -> list[int]:
        """Those whose examination gave a finding that covers any of these."""
        standing = filter(_is_of_a_day, self.standing.values() if len(dated) else ())
        return [f.day for f in standing if ((f.start <= dated) & (dated <= f.day)).any()]

    def _doubted(self, withdrawn: set[int], notices: list[Finding]) -> list[Finding]:
        """Findings on lines, of which one has been withdrawn or its account renumbered."""
        if not withdrawn and not notices:
            return []
        renumbered = {name for notice in notices for name in notice.series}
        on_lines = [
            f for f in self.standing.values() if not (_is_of_a_day(f) or f.absent or f.check == "renamed")
        ]
        return [f for f in on_lines if withdrawn.intersection(f.lines + f.twins) or f.series[0] in renumbered]

    def _follow_renamings(self, plan: Plan) -> tuple[list[Finding], list[Finding]]:
        """The notices of new renamings, and those that no longer hold."""
        memory, today = self._books.memory, self._books.progress.closed
        if self._renamings:  # An old code that is used again was not given up after all.
            new = slice(memory.known_from(today), None)
            used = set(memory.lines.posted_to[new][memory.stands(new)].tolist())
            self._renamings = {new: old for new, old in self._renamings.items() if old not in used}
        self._rename(plan)
        scope = self.scope(plan)
        found = list(renamed.find(scope))
        self._renamings |= {each.new: each.old for each in found}
        self._rename(plan)
        self._saved_renamings[()] = self._renamings
        holding = {renamed.notice_key(new) ^ text_key(scope.books.entity) for new in self._renamings}
        mistaken = [f for key, f in self.standing.items() if f.check == "renamed" and key not in holding]
        return [in_entity(scope, each.notice) for each in found if "renamed" not in plan.checks.off], mistaken

    def _rename(self, plan: Plan) -> None:
        self._books.renumber(renamed.first_codes(self._earlier_codes(plan)))

    def _earlier_codes(self, plan: Plan) -> dict[int, int]:
        return self._renamings | renamed.declared(self.scope(plan))

    def _revise(self, changes: Revisions) -> Revisions:
        changes = {key: f for key, f in changes.items() if _differs(f, self.standing.get(key))}
        for key, finding in changes.items():
            if finding:
                self.standing[key] = self._findings[key,] = finding
            else:
                self.drop(key)
        oldest = self._books.progress.closed - STANDING_DAYS
        for key in [key for key, f in self.standing.items() if f.day < oldest]:
            self.drop(key)
        self.standing = dict(sorted(self.standing.items()))
        return changes


def _is_of_a_day(finding: Finding) -> bool:
    """It stands only if its day's examination gives it again."""
    check = CHECKS[finding.check]
    return bool(check.of_days and not finding.awaited and (finding.whole or not check.of_lines))


def _differs(new: Finding | None, old: Finding | None) -> bool:
    """A score that has merely moved is no news."""
    if not new or not old:
        return new != old
    scored = {name: getattr(old, name) for name in ("surprise", "features", "probability", "why")}
    return msgspec.structs.replace(new, day=old.day if new.awaited else new.day, **scored) != old
