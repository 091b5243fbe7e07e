"""Marks the alerts that a close's lines put right, and those lines as corrections."""

from dataclasses import dataclass

import msgspec
import numpy as np

from ledgerwatch.engine.alerts import remedies
from ledgerwatch.engine.alerts.lifecycle import Alerts
from ledgerwatch.engine.alerts.verdicts import Verdicts
from ledgerwatch.engine.books.bookkeeper import Bookkeeper, Intake
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints
from ledgerwatch.engine.books.understood import Part
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.examiner import Examiner
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.published import Corrected


@dataclass(frozen=True)
class Correcting:
    books: Bookkeeper
    examiner: Examiner
    alerts: Alerts
    verdicts: Verdicts

    def take(self, intake: Intake, scope: Scope) -> None:
        """Call it before the checks see the new lines, so that a correction raises nothing itself."""
        rows = intake.rows[scope.memory.stands(intake.rows)]
        if len(rows):
            self._take_remedies(rows, scope)
            self._take_arrivals(rows, scope)

    def may_follow(self, finding: Finding, day: int) -> bool:
        """Whether the late lines that have just come may correct it, rather than withdraw it."""
        if finding.awaited:
            return day - finding.end > remedies.MERELY_LATE_DAYS
        return bool(finding.lines) and not self.books.progress.withdrawing

    def _take_remedies(self, rows: Ints, scope: Scope) -> None:
        for key, own in self.alerts.remedied(lambda: remedies.offered(scope, rows)).items():
            signal = self.alerts.signal(key)
            is_batch = signal and signal.finding and signal.finding.whole
            needed = min(signal.alert.count, remedies.REMEDIED_LINES) / 2 if signal and is_batch else 1
            if len(own) >= needed:
                self._correct(key, own, scope)

    def _take_arrivals(self, rows: Ints, scope: Scope) -> None:
        """Of entries that were missing."""
        missing = [(f, f.awaited.pair) for f in self.examiner.standing.values() if f.awaited]
        if not missing:
            return
        posted = set(Group.PAIR.keys(scope.memory.lines[rows]).tolist())
        for finding, pair in missing:
            if pair in posted and (came := remedies.came(scope, finding, rows)):
                self._take_arrival(finding.key, came, scope)

    def _take_arrival(self, key: int, came: remedies.Came, scope: Scope) -> None:
        signal = self.alerts.signal(key)
        if came.merely_late and not (signal and self.verdicts.is_error(signal.within)):
            self.examiner.drop(key)
            self.alerts.remove(key)
        else:
            self._correct(key, came.rows, scope)

    def _correct(self, key: int, rows: Ints, scope: Scope) -> None:
        lines, signal = scope.memory.lines, self.alerts.signal(key)
        new = np.arange(scope.memory.known_from(scope.today), len(lines))
        entries = new[np.isin(lines.entry[new], lines.entry[rows]) & (lines.part[new] == Part.ORDINARY)]
        self.books.mark(entries, Part.CORRECTION)
        self.examiner.drop(key)
        if not signal:
            return
        corrected = Corrected(to_date(int(lines.day[rows[0]])), scope.text("journal", int(rows[0])))
        signal.alert = msgspec.structs.replace(signal.alert, corrected=corrected)
        signal.remedies = []
        signal.open &= not signal.finding  # A run goes on for as long as its days are flagged.
        self.alerts.put(signal)
        self.verdicts.learn_correction(signal)
