"""What reviewers' verdicts teach: lines not to learn from, and signals not to raise again."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from ledgerwatch.engine.alerts.lifecycle import number
from ledgerwatch.engine.alerts.signals import Signal, of_run
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.checks.parts import Parts
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Reviewed

MUCH_LARGER, MUCH_MORE_SURPRISING = 2.0, 1.0
"""A factor of the stake, and a difference in surprise, which is a logarithm."""
HABIT = 3
"""So many alerts that were normal speak for their account's other counterparties too."""
REMEMBERED_DAYS = 1100

Kind = tuple[str, str, str]
"""A check, a series and a direction."""


class Precedent(msgspec.Struct, frozen=True):
    kind: Kind
    party: str
    """The counterparty. For a batch, its department or source."""
    stake: float
    surprise: float
    day: int

    def covers(self, other: "Precedent") -> bool:
        if self.kind[0] == "missing-batch" and not _same_occasion(other.day - self.day):
            return False
        return (
            other.stake < MUCH_LARGER * self.stake and other.surprise <= self.surprise + MUCH_MORE_SURPRISING
        )


class Lesson(msgspec.Struct):
    sequence: int
    day: int
    unlearned: list[int] = []
    """Identities of lines."""
    normal: list[Precedent] = []


class Verdicts:
    def __init__(self, state: State) -> None:
        self._saved = Parts(state, "lesson", Lesson)
        self._lessons = {key: lesson for key in self._saved if (lesson := self._saved.get(key))}
        self._normal: defaultdict[Kind, list[tuple[int, Precedent]]] | None = None
        """With the alert that each was in."""

    def learn(self, reviewed: Reviewed, signals: Sequence[Signal], lines: Sequence[int]) -> None:
        """The latest verdict on an alert stands. `lines` are those that its signals doubt."""
        key, lesson = number(reviewed.alert.alert), Lesson(reviewed.sequence, to_day(reviewed.alert.end))
        if key in self._lessons and self._lessons[key].sequence >= reviewed.sequence:
            return
        if reviewed.verdict == "normal":
            lesson.normal = list(map(_precedent, signals or [of_run(reviewed.alert, is_open=False)]))
        elif reviewed.verdict != "reversed":
            lesson.unlearned = list(lines)
        self._lessons[key] = self._saved[key] = lesson
        self._normal = None

    def unlearned(self) -> set[int]:
        return {line for lesson in self._lessons.values() for line in lesson.unlearned}

    def is_normal(self, signal: Signal) -> bool:
        if self._normal is None:
            self._normal = defaultdict(list)
            for alert, lesson in self._lessons.items():
                for earlier in lesson.normal:
                    self._normal[earlier.kind].append((alert, earlier))
        new = _precedent(signal)
        alike = [(alert, earlier) for alert, earlier in self._normal.get(new.kind, ()) if earlier.covers(new)]
        same_party = any(earlier.party == new.party for _, earlier in alike)
        return same_party or len({alert for alert, _ in alike}) >= HABIT

    def forget_before(self, day: int) -> None:
        for key in [key for key, lesson in self._lessons.items() if lesson.day < day - REMEMBERED_DAYS]:
            del self._lessons[key]
            self._saved.delete(key)
        self._normal = None


def _precedent(signal: Signal) -> Precedent:
    alert, finding = signal.alert, signal.finding
    if finding and finding.whole:
        party = " ".join(finding.about.get(name, "") for name in ("department", "source"))
    elif finding:
        party = finding.about.get("counterparty", "")
    else:
        party = next((cause.value for cause in alert.causes if cause.dimension == "counterparty"), "")
    kind = alert.check, signal.series[0], alert.direction
    return Precedent(kind, party, signal.stake, finding.surprise if finding else 0.0, to_day(alert.start))


def _same_occasion(days_apart: int) -> bool:
    """That weekday soon after, or that time of year. A Christmas shutdown excuses no outage in June."""
    return (days_apart % 7 == 0 and days_apart <= 35) or (days_apart > 300 and (days_apart + 10) % 365 <= 20)
