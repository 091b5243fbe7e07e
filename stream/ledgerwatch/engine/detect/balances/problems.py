"""A standing problem is one finding: it is said again when it changes, and once more when it is put right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import msgspec
import polars as pl
from msgspec.structs import replace

from ledgerwatch.engine import money
from ledgerwatch.engine.books.keys import key_of, text_key
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.balances.items import Item, total
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.engine.detect.finding import CERTAIN, Finding
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.published import Corrected, OpenItem
from ledgerwatch.engine.state import State

LISTED_ITEMS = 50
UNTIL_CORRECTED = 2**30
WITHDRAWN = -CERTAIN
"""The surprise of a finding that no longer applies, since its account's type or role has changed."""


@dataclass(frozen=True)
class Problem:
    check: Check
    name: str
    """Tells it from the check's others, for as long as it stands."""
    series: Sequence[str]
    summary: str
    items: Sequence[Item]
    """What is wrong, the oldest first, in the currency of the first series."""
    expected: Decimal = Decimal(0)
    actual: Decimal | None = None
    """If not what the items add up to."""
    elsewhere: str = ""
    """A series of another company, in which it may be put right too."""
    start: int | None = None
    """If not the oldest item's day."""
    end: int | None = None
    """Set if later lines have no bearing on it."""

    @property
    def key(self) -> int:
        return key_of(self.check.name, text_key(self.name))

    def finding(self, today: int) -> Finding:
        listed = self.items[:LISTED_ITEMS]
        return Finding(
            check=self.check.name,
            key=self.key,
            day=today,
            series=list(self.series),
            start=self.start or self.items[0].day,
            end=self.end or today,
            actual=_text(total(self.items) if self.actual is None else self.actual),
            expected=float(self.expected),
            summary=self.summary,
            count=len(self.items),
            debits=_text(total(item for item in self.items if item.amount > 0)),
            credits=_text(-total(item for item in self.items if item.amount < 0)),
            journals=list(dict.fromkeys(item.journal for item in listed if item.journal))[:5],
            open_items=[_published(item, today) for item in listed],
            open_until=UNTIL_CORRECTED,
        )


class _Stands(msgspec.Struct):
    finding: Finding
    subject: str
    name: str
    watched: list[str]
    """The series in which a line may correct it."""
    dated: bool
    mended: Corrected | None = None
    """Of the lines since the last close, the one that comes nearest to putting it right."""


class Standing:
    def __init__(self, state: State, name: str) -> None:
        self._saved = Parts(state, name, _Stands)
        self._stands = {key: held for key in self._saved if (held := self._saved.get(key))}
        self._keys = {(held.finding.check, held.name): key for key, held in self._stands.items()}

    def said(self, check: Check, name: str) -> Finding | None:
        held = self._stands.get(self._keys.get((check.name, name), 0))
        return held.finding if held else None

    def subjects(self) -> set[str]:
        return {held.subject for held in self._stands.values()}

    def hear(self, lines: pl.DataFrame) -> None:
        """Notes which of the new lines would be named as a correction."""
        if not self._stands:
            return
        series = {series_of(name) for held in self._stands.values() for name in held.watched}
        own = lines.filter(pl.col("account").is_in([one.account for one in series]))
        rows = own.select("account", "currency", "entity", "day", "amount", "journal").rows()
        for key, held in self._stands.items():
            finding, places = held.finding, set(map(series_of, held.watched))
            fitting = [
                (abs(amount + finding.gap), day, journal)
                for *place, day, amount, journal in rows
                if tuple(place) in places
                and amount * finding.gap < 0
                and (not held.dated or day <= finding.end)
            ]
            if fitting:
                _, day, journal = min(fitting)
                held.mended = Corrected(to_date(day), journal)
                self._saved[key] = held

    def update(self, subject: str, problems: Iterable[Problem], today: int) -> list[Finding]:
        """`problems` are all that `subject` has now. Returns what is new, changed or corrected."""
        news, found = [], {problem.key: problem for problem in problems}
        for key, held in sorted(self._stands.items()):
            if held.subject == subject and key not in found:
                corrected = held.mended or Corrected(to_date(today), "")
                news.append(replace(self._drop(key), day=today, open_until=0, corrected=corrected))
        for key, problem in found.items():
            finding = problem.finding(today)
            if key not in self._stands or _figures(self._stands[key].finding) != _figures(finding):
                watched, dated = [problem.series[0], problem.elsewhere], problem.end is not None
                self._saved[key] = self._stands[key] = _Stands(
                    finding, subject, problem.name, [*filter(None, watched)], dated
                )
                self._keys[finding.check, problem.name] = key
                news.append(finding)
        return news

    def withdraw(self, subject: str, today: int) -> list[Finding]:
        keys = sorted(key for key, held in self._stands.items() if held.subject == subject)
        return [replace(self._drop(key), day=today, open_until=0, surprise=WITHDRAWN) for key in keys]

    def end_day(self) -> None:
        for key, held in self._stands.items():
            if held.mended:
                held.mended = None
                self._saved[key] = held

    def _drop(self, key: int) -> Finding:
        self._saved.delete(key)
        held = self._stands.pop(key)
        del self._keys[held.finding.check, held.name]
        return held.finding


def in_words(day: int) -> str:
    when = to_date(day)
    return f"{when.day} {when:%B %Y}"


def _figures(finding: Finding) -> tuple[object, ...]:
    return (
        Decimal(finding.actual) - Decimal(str(finding.expected)),
        finding.count,
        finding.series,
        finding.start,
    )


def _text(amount: Decimal) -> str:
    return money.text(int(amount.scaleb(6)))


def _published(item: Item, today: int) -> OpenItem:
    age = max(today - item.day, 0)
    return OpenItem(
        to_date(item.day), _text(item.amount), age, item.journal, item.counterparty, item.reference
    )
