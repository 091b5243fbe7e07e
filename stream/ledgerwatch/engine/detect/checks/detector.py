"""Runs the checks as each day closes, and keeps the findings that stand."""

from collections.abc import Callable, Iterator, Set
from dataclasses import replace

import msgspec
import numpy as np

from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.engine.detect.checks import (
    back_dated,
    closing,
    dormant_account,
    drift,
    duplicate,
    flipped_sign,
    lumpy_day,
    missing_batch,
    missing_entry,
    renamed,
    repeated_batch,
    slipped_decimal,
    turnover,
    unbalanced_journal,
    wrong_account,
)
from ledgerwatch.engine.detect.checks.calibration import YEAR, Calibration
from ledgerwatch.engine.detect.checks.finding import Finding
from ledgerwatch.engine.detect.checks.kept import KeptLines
from ledgerwatch.engine.detect.checks.ledger import Corrections, Ledger
from ledgerwatch.engine.detect.checks.parts import Parts
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.size import Size
from ledgerwatch.engine.detect.checks.timeline import Ints, text_key
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Counted

KEPT_DAYS, FORGET_EVERY = 750, 100
WARM_UP_DAYS = 60
"""In a younger ledger nothing has a habit yet."""
REVISED_DAYS = 255
"""How far back a late line can raise or withdraw a finding."""
MOST_NEW = 500
"""Findings in a day."""
ROWS_AT_ONCE = 10_000

Check = Callable[[Scope], Iterator[Finding]]
OF_TIME: tuple[Check, ...] = (missing_batch.find, missing_entry.find, drift.find)
OF_LINES: tuple[Check, ...] = (
    repeated_batch.find,
    duplicate.find,
    flipped_sign.find,
    slipped_decimal.find,
    wrong_account.find,
    unbalanced_journal.find,
    back_dated.find,
    dormant_account.find,
    turnover.find,
    lumpy_day.find,
)

Changes = dict[int, Finding | None]
"""By key: what is new or revised, and None for what no longer holds."""


class Checking(msgspec.Struct):
    closed: int = 0
    born: int = 0
    """The ledger's first day, once it has one."""
    history_until: int = 0
    afresh: bool = True
    """History has come that is yet to be learned from."""
    size: Size = msgspec.field(default_factory=Size)
    renamings: dict[int, int] = {}
    """The old code of each new one, as far as it was found and not declared."""


class LedgerDetector:
    """What it finds depends only on the lines known by then, and never on their order or batching."""

    def __init__(self, rules: Rules, state: State) -> None:
        self._last_day = rules.last_day
        self._kept, self._findings = KeptLines(state), state.table("suspect", Finding)
        self._saved = state.table("checking", Checking)
        self._saved_calibration = state.table("calibration", Calibration)
        self._saved_corrections = Parts(state, "corrections", Corrections)
        self._own = self._saved.get((), Checking)
        self._calibration = self._saved_calibration.get((), Calibration)
        self._corrections = self._saved_corrections.get(0) or Corrections()
        self.standing = {key: self._findings[key,] for (key,) in self._findings}
        self._ledger: Ledger | None = None

    def add(self, counted: Counted) -> None:
        if not len(counted.lines):
            return
        own, days = self._own, counted.lines.rows["day"]
        known = days + counted.late.astype(np.int32)
        history = own.afresh & (days < own.history_until)
        if own.closed and history.any():
            self._ledger = None
        self._kept.add(counted.lines, np.where(history, known, np.maximum(known, own.closed + 1)))

    def forget_before(self, day: int) -> None:
        """The lines of a history that ends before this day come next."""
        self._kept.forget_dated_before(day)
        self._own.history_until, self._own.afresh, self._ledger = day, True, None

    def leave_unlearned(self, lines: Set[int]) -> None:
        """All that are not to be learned from."""
        if lines != self._corrections.untaught:
            self._correct(untaught=set(lines))

    def close(self, day: int, plan: Plan) -> Changes:
        own = self._own
        own.closed, (ledger, dated) = day, self._take_in(day)
        if not len(ledger.lines):
            return self._revise([], set(dated.tolist()), {})
        if own.afresh:
            dated, own.born = np.unique(ledger.lines.day), int(ledger.lines.day.min())
        live_from = day if own.afresh else self._calibration.live_from
        if inactive := closing.not_activity(ledger, dated, own.born, live_from):
            self._correct(inactive=self._corrections.inactive | inactive)
        self._measure(ledger, day)
        first = own.born + WARM_UP_DAYS
        if own.afresh:
            dated = np.unique(ledger.lines.day[ledger.lines.known == day])
            self._calibration = Calibration(first=max(first, day - YEAR), live_from=day)
        afresh, own.afresh = own.afresh, False
        if day < first or not len(ledger.lines):
            return {}

        notices = self._follow_renamings(plan)
        if afresh and self._calibration.first < day:
            ledger.wake()
            past = replace(self.scope(plan), days=np.arange(self._calibration.first, day), replaying=True)
            self._calibration.remember(examine(past), (), day)
        if afresh or (dated < day).any():
            ledger.wake()
        dated = dated[dated >= max(first, day - REVISED_DAYS)]
        again = [f.day for f in self.standing.values() if ((f.start <= dated) & (dated <= f.day)).any()]
        again += [later for notice in [*notices, *self._mistaken()] for later in range(notice.start + 1, day)]
        again += [notice.start for notice in self._mistaken()]
        days = {day, *dated.tolist(), *again}
        found = examine(replace(self.scope(plan), days=np.array(sorted(days))))
        thresholds = self._calibration.thresholds(plan.checks, own.size.accounts, day)
        self._calibration.remember(found, self.standing.values(), day)
        self._saved_calibration[()] = self._calibration
        return self._revise(found + notices, days, thresholds)

    def scope(self, plan: Plan) -> Scope:
        """Of the last closed day."""
        own, year = self._own, to_date(self._own.closed).year
        ledger = self._ledger or self._load(own.closed)
        calendar = plan.calendar(year - 2, year)
        return Scope(ledger, np.array([own.closed]), own.closed, own.born, own.size, calendar, self._last_day)

    @property
    def calibrated(self) -> bool:
        return 0 < self._calibration.first <= self._own.closed

    @property
    def closed(self) -> int:
        return self._own.closed

    def is_renumbered(self, name: str, day: int, plan: Plan) -> bool:
        """Whether, by this day, another code had taken this one's lines over."""
        key, lines = text_key(name), self.scope(plan).ledger.lines
        heirs = [new for new, old in self._corrections.earlier.items() if old == key]
        if not heirs or day <= lines.day[lines.posted_to == key].max(initial=0):
            return False
        return bool(np.isin(lines.posted_to, np.array(heirs, np.uint64)).any())

    def series_key(self, name: str) -> int:
        return self._corrections.formerly.get(text_key(name), text_key(name))

    def save(self) -> None:
        self._kept.save()
        self._saved[()] = self._own

    def _take_in(self, day: int) -> tuple[Ledger, Ints]:
        """The ledger as known at this close, and the days of the lines that are new in it."""
        block = self._kept.get(day)
        if self._ledger is None or day % FORGET_EVERY == 0:
            ledger = self._load(day)
        else:
            ledger = self._ledger
            if block:
                ledger.extend(block, self._corrections)
        return ledger, np.unique(block.rows["day"]) if block else np.zeros(0, np.int32)

    def _load(self, day: int) -> Ledger:
        first_day = day - day % FORGET_EVERY - KEPT_DAYS
        blocks = []
        for known in self._kept.days():
            if known < first_day:
                self._kept.delete(known)
            elif known <= day and (block := self._kept.get(known)):
                blocks.append(block)
        self._ledger = Ledger(blocks, first_day, self._corrections)
        return self._ledger

    def _measure(self, ledger: Ledger, day: int) -> None:
        own, lines = self._own, ledger.lines
        new_currency = not own.size.material.keys() >= set(lines.currency[lines.known == day].tolist())
        if own.afresh or new_currency or day == month_start(day) or day <= own.born + WARM_UP_DAYS:
            own.size = Size.of(lines, day)
            ledger.wake()

    def _follow_renamings(self, plan: Plan) -> list[Finding]:
        own, scope = self._own, self.scope(plan)
        today = scope.ledger.lines.posted_to[scope.ledger.lines.known == scope.today]
        # An old code that is used again was not given up after all.
        revived = set(today.tolist()) & set(own.renamings.values())
        own.renamings = {new: old for new, old in own.renamings.items() if old not in revived}
        declared = renamed.declared(scope, plan)
        self._rename(own.renamings | declared)
        found = list(renamed.find(self.scope(plan)))
        own.renamings |= {each.new: each.old for each in found}
        self._rename(own.renamings | declared)
        return [each.notice for each in found]

    def _mistaken(self) -> list[Finding]:
        """Notices of renamings that no longer hold."""
        holding = set(map(renamed.notice_key, self._own.renamings))
        return [f for key, f in self.standing.items() if f.check == "renamed" and key not in holding]

    def _rename(self, earlier: dict[int, int]) -> None:
        if earlier != self._corrections.earlier:
            self._correct(earlier=earlier, formerly=renamed.first_codes(earlier))

    def _correct(self, **changes: object) -> None:
        self._corrections = self._saved_corrections[0] = msgspec.structs.replace(self._corrections, **changes)
        if self._ledger:
            self._ledger.correct(self._corrections)

    def _revise(self, found: list[Finding], examined: set[int], thresholds: dict[str, float]) -> Changes:
        """A finding that stands is not withdrawn merely because the thresholds have since moved."""
        passed = [f for f in found if f.key in self.standing or f.surprise > thresholds[f.check]]
        # What was due before the first live day is history, even if it is only now given up.
        passed = [f for f in passed if not f.absent or f.end >= self._calibration.live_from]
        passed = sorted(passed, key=lambda f: -f.surprise)[:MOST_NEW]
        changes: Changes = {
            key: None
            for key, f in self.standing.items()
            if f.provisional or (f.day in examined and f.check != "renamed")
        }
        changes |= {f.key: None for f in self._mistaken()}
        changes |= {f.key: f for f in sorted(passed, key=lambda f: f.day)}
        changes = {key: f for key, f in changes.items() if f != self.standing.get(key)}
        expired = [key for key, f in self.standing.items() if f.day < self._own.closed - REVISED_DAYS]
        for key, finding in (dict.fromkeys(expired) | changes).items():
            if finding:
                self.standing[key] = self._findings[key,] = finding
            else:
                del self.standing[key]
                self._findings.delete((key,))
        return changes


def examine(scope: Scope) -> list[Finding]:
    found = [finding for check in OF_TIME for finding in check(scope)]
    for part in _in_parts(scope):
        found += [finding for check in OF_LINES for finding in check(part)]
    return found


def _in_parts(scope: Scope) -> Iterator[Scope]:
    """Its days with lines, a few at a time: a check holds hundreds of earlier lines beside each."""
    if len(scope.rows) <= ROWS_AT_ONCE:
        yield from [scope] if len(scope.rows) else []
        return
    days, counts = np.unique(scope.lines.day, return_counts=True)
    parts = np.cumsum(counts) // ROWS_AT_ONCE
    for part in np.unique(parts):
        yield replace(scope, days=days[parts == part].astype(scope.days.dtype))
