"""What verdicts and corrections teach: lines not to learn from, signals not to raise again, and weights."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from ledgerwatch.engine.alerts.merging import MUCH_LARGER, ranked
from ledgerwatch.engine.alerts.signals import Signal, number, of_run
from ledgerwatch.engine.days import YEAR, to_day
from ledgerwatch.engine.detect.checks import missing_batch
from ledgerwatch.engine.detect.checks.catalogue import CHECKS
from ledgerwatch.engine.detect.weighing import shipped_scorers
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.scoring.fitting import taught
from ledgerwatch.engine.scoring.scorer import Scorers
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Reviewed

MUCH_MORE_SURPRISING = 1.0
"""In log-odds."""
HABIT = 3
"""So many alerts that were normal speak for their account's other counterparties too."""
REMEMBERED_DAYS = 1100
WORTH_READING = 0.06
"""Once fewer than this share of the weakest alerts have been errors, no more so weak are raised."""
_ERRORS = ("error", "corrected")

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
        if self.kind[0] == missing_batch.CHECK.name and not _same_occasion(other.day - self.day):
            return False
        is_larger = other.stake >= MUCH_LARGER * self.stake
        return not is_larger and other.surprise <= self.surprise + MUCH_MORE_SURPRISING


class Example(msgspec.Struct, frozen=True):
    check: str
    features: list[float]
    surprise: float


class Lesson(msgspec.Struct):
    sequence: int
    day: int
    unlearned: list[int] = []
    """Identities of lines."""
    normal: list[Precedent] = []
    verdict: str = ""
    example: Example | None = None
    """Of the finding that worded the alert."""
    findings: list[int] = []
    """The keys of them all."""


@dataclass(frozen=True)
class Taught:
    scorers: Scorers
    errors: set[int]
    """The keys of the findings that proved right."""
    least: float
    """The surprise under which findings have nearly all been called normal."""


class Verdicts:
    def __init__(self, state: State) -> None:
        self._saved = Parts(state, "lesson", Lesson)
        self._lessons = {key: self._saved[key] for key in self._saved}
        self._normal: defaultdict[Kind, list[tuple[int, Precedent]]] | None = None
        """With the alert that each was in."""
        self._taught: Taught | None = None

    def learn(self, reviewed: Reviewed, signals: Sequence[Signal], lines: Sequence[int]) -> None:
        """The latest verdict on an alert stands. `lines` are those that its signals doubt."""
        key, lesson = number(reviewed.alert.alert), Lesson(reviewed.sequence, to_day(reviewed.alert.end))
        if key in self._lessons and self._lessons[key].sequence >= reviewed.sequence:
            return
        lesson.verdict, lesson.example = reviewed.verdict, _example(signals)
        lesson.findings = [signal.finding.key for signal in signals if signal.finding]
        if reviewed.verdict == "normal":
            lesson.normal = list(map(_precedent, signals or [of_run(reviewed.alert, is_open=False)]))
        elif reviewed.verdict != "reversed":
            lesson.unlearned = list(lines)
        self._keep(key, lesson)

    def learn_correction(self, signal: Signal) -> None:
        """To put a finding right confirms it. A person's verdict outranks that."""
        if signal.finding and signal.within and not self.is_decided(signal.within):
            example, findings = _example([signal]), [signal.finding.key]
            lesson = Lesson(0, signal.finding.day, verdict="corrected", example=example, findings=findings)
            self._keep(number(signal.within), lesson)

    def is_decided(self, alert: str) -> bool:
        return self._verdict(alert) not in ("reversed", "corrected", None)

    def is_error(self, alert: str) -> bool:
        return self._verdict(alert) == "error"

    def taught(self) -> Taught:
        if self._taught is None:
            lessons = [self._lessons[key] for key in sorted(self._lessons)]
            errors = {key for one in lessons if one.verdict in _ERRORS for key in one.findings}
            examples = [
                (one.example, one.verdict in _ERRORS)
                for one in lessons
                if one.example and one.verdict in (*_ERRORS, "normal")
            ]
            self._taught = Taught(_scorers(examples), errors, _least(examples))
        return self._taught

    def _verdict(self, alert: str) -> str | None:
        lesson = self._lessons.get(number(alert)) if alert else None
        return lesson.verdict if lesson else None

    def _keep(self, key: int, lesson: Lesson) -> None:
        self._lessons[key] = self._saved[key] = lesson
        self._normal, self._taught = None, None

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
        self._normal, self._taught = None, None


def _example(signals: Sequence[Signal]) -> Example | None:
    findings = [signal.finding for signal in ranked(signals) if signal.finding and signal.finding.features]
    return Example(findings[0].check, findings[0].features, findings[0].surprise) if findings else None


def _scorers(examples: Sequence[tuple[Example, bool]]) -> Scorers:
    scorers = shipped_scorers()
    for name, scorer in scorers.items():
        # Another release may have had other features.
        own = [(one.features, error) for one, error in examples if one.check == name]
        if own := [(features, error) for features, error in own if len(features) == len(scorer.features)]:
            features, errors = zip(*own, strict=True)
            scorers[name] = taught(scorer, np.array(features), errors, stiffness=CHECKS[name].stiffness)
    return scorers


def _least(examples: Sequence[tuple[Example, bool]]) -> float:
    ordered = sorted((one.surprise, error) for one, error in examples)
    errors = np.cumsum([error for _, error in ordered])
    wasted = np.flatnonzero(errors + 1 <= WORTH_READING * np.arange(1, len(ordered) + 1))
    return ordered[wasted[-1]][0] if len(wasted) else -np.inf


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
    same_weekday = days_apart % 7 == 0 and 0 <= days_apart <= 35
    same_season = days_apart > 300 and (days_apart + 10) % YEAR <= 20
    return same_weekday or same_season
