"""What reviewers' verdicts teach: lines not to learn from, and signals not to raise again."""

from collections.abc import Sequence

import msgspec

from ledgerwatch.engine.alerts.lifecycle import number
from ledgerwatch.engine.alerts.signals import Signal, of_run
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.checks.parts import Parts
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Reviewed

MUCH_LARGER = 2.0
REMEMBERED_DAYS = 1100


class Likeness(msgspec.Struct, frozen=True):
    check: str
    series: str
    counterparty: str
    direction: str


class Lesson(msgspec.Struct):
    sequence: int
    day: int
    unlearned: list[int] = []
    """Identities of lines."""
    normal: list[tuple[Likeness, float]] = []
    """With the money that was at stake."""


class Verdicts:
    def __init__(self, state: State) -> None:
        self._saved = Parts(state, "lesson", Lesson)
        self._lessons = {key: lesson for key in self._saved if (lesson := self._saved.get(key))}
        self._normal: dict[Likeness, float] | None = None

    def learn(self, reviewed: Reviewed, signals: Sequence[Signal], lines: Sequence[int]) -> None:
        """The latest verdict on an alert stands. `lines` are those that its signals doubt."""
        key, lesson = number(reviewed.alert.alert), Lesson(reviewed.sequence, to_day(reviewed.alert.end))
        if key in self._lessons and self._lessons[key].sequence >= reviewed.sequence:
            return
        if reviewed.verdict == "normal":
            lesson.normal = [
                (_likeness(each), each.stake) for each in signals or [of_run(reviewed.alert, is_open=False)]
            ]
        elif reviewed.verdict != "reversed":
            lesson.unlearned = list(lines)
        self._lessons[key] = self._saved[key] = lesson
        self._normal = None

    def unlearned(self) -> set[int]:
        return {line for lesson in self._lessons.values() for line in lesson.unlearned}

    def is_normal(self, signal: Signal) -> bool:
        if self._normal is None:
            known = (pair for lesson in self._lessons.values() for pair in lesson.normal)
            self._normal = dict(sorted(known, key=lambda pair: pair[1]))
        return signal.stake < MUCH_LARGER * self._normal.get(_likeness(signal), 0)

    def forget_before(self, day: int) -> None:
        for key in [key for key, lesson in self._lessons.items() if lesson.day < day - REMEMBERED_DAYS]:
            del self._lessons[key]
            self._saved.delete(key)
        self._normal = None


def _likeness(signal: Signal) -> Likeness:
    alert = signal.alert
    if signal.finding:
        party = signal.finding.about.get("counterparty", "")
    else:
        party = next((cause.value for cause in alert.causes if cause.dimension == "counterparty"), "")
    return Likeness(alert.check, signal.series[0], party, alert.direction)
