"""A standing problem is one finding: it is said again when it changes, and once more when it is put right."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import replace

from ledgerwatch.engine import money
from ledgerwatch.engine.books.keys import key_of, text_key
from ledgerwatch.engine.days import NEVER, to_date
from ledgerwatch.engine.detect.balances.items import Item, total
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.engine.detect.finding import Finding, Revisions
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.published import Corrected, OpenItem
from ledgerwatch.engine.state import State

LISTED_ITEMS = 50


class Problem(msgspec.Struct):
    finding: Finding
    name: str
    """Tells it from the check's others, for as long as it stands."""
    watched: list[str]
    """The series in which a line may correct it."""
    dated: bool
    """Lines dated after its end have no bearing on it."""
    subject: str = ""
    """What was examined, such as an account or a pair of companies."""
    mended: Corrected | None = None
    """Of the lines since the last close, the one that comes nearest to putting it right."""


def problem_of(
    check: Check,
    name: str,
    series: Sequence[str],
    summary: str,
    items: Sequence[Item],
    today: int,
    *,
    elsewhere: Sequence[str] = (),
    **given: Any,
) -> Problem:
    """`items` are what is wrong, the oldest first, in the currency of the first series.

    It may also be put right `elsewhere`, in another company's series. What is `given` goes into its finding.
    """
    listed = items[:LISTED_ITEMS]
    finding = Finding(
        check=check.name,
        key=_key(check.name, name),
        day=today,
        series=list(series),
        start=items[0].day,
        end=today,
        actual=_text(total(items)),
        expected=0.0,
        summary=summary,
        count=len(items),
        debits=_text(total(item for item in items if item.amount > 0)),
        credits=_text(-total(item for item in items if item.amount < 0)),
        journals=list(dict.fromkeys(item.journal for item in listed if item.journal))[:5],
        open_items=[_published(item, today) for item in listed],
        open_until=NEVER,
    )
    return Problem(replace(finding, **given), name, [series[0], *elsewhere], dated="end" in given)


class Standing:
    """The problems that have been said, and are not yet put right."""

    def __init__(self, state: State, name: str) -> None:
        self._saved = Parts(state, name, Problem)
        self._problems = {key: self._saved[key] for key in self._saved}
        self._revisions: Revisions = {}

    def said(self, check: Check, name: str) -> Finding | None:
        problem = self._problems.get(_key(check.name, name))
        return problem.finding if problem else None

    def subjects(self) -> set[str]:
        return {problem.subject for problem in self._problems.values()}

    def hear(self, lines: pl.DataFrame) -> None:
        """Notes which of the new lines would be named as a correction."""
        if not self._problems:
            return
        accounts = {series_of(name).account for one in self._problems.values() for name in one.watched}
        own = lines.filter(pl.col("account").is_in(accounts))
        rows = own.select("account", "currency", "entity", "day", "amount", "journal").rows()
        for key, problem in self._problems.items():
            gap, places = problem.finding.gap, set(map(series_of, problem.watched))
            last = problem.finding.end if problem.dated else NEVER
            fitting = [
                (abs(amount + gap), day, journal)
                for *place, day, amount, journal in rows
                if amount * gap < 0 and day <= last and tuple(place) in places
            ]
            if fitting:
                _, day, journal = min(fitting)
                problem.mended = Corrected(to_date(day), journal)
                self._saved[key] = problem

    def update(self, subject: str, problems: Iterable[Problem], today: int) -> None:
        """`problems` are all that `subject` has now. Any other that it had has been put right."""
        found = {problem.finding.key: problem for problem in problems}
        for key in sorted(self._keys_of(subject) - found.keys()):
            gone = self._drop(key)
            corrected = gone.mended or Corrected(to_date(today), "")
            self._revisions[key] = replace(gone.finding, day=today, open_until=0, corrected=corrected)
        for key, problem in found.items():
            if key not in self._problems or _figures(self._problems[key].finding) != _figures(
                problem.finding
            ):
                self._saved[key] = self._problems[key] = replace(problem, subject=subject)
                self._revisions[key] = problem.finding

    def withdraw(self, subject: str) -> None:
        """Its problems no longer apply, since an account's type or role has changed."""
        for key in sorted(self._keys_of(subject)):
            self._drop(key)
            self._revisions[key] = None

    def end_day(self) -> Revisions:
        """What has changed since the last call."""
        for key, problem in self._problems.items():
            if problem.mended:
                problem.mended = None
                self._saved[key] = problem
        revisions, self._revisions = self._revisions, {}
        return revisions

    def _keys_of(self, subject: str) -> set[int]:
        return {key for key, problem in self._problems.items() if problem.subject == subject}

    def _drop(self, key: int) -> Problem:
        self._saved.delete(key)
        return self._problems.pop(key)


@lru_cache(maxsize=4096)
def _key(check: str, name: str) -> int:
    return key_of(check, text_key(name))


def in_words(day: int) -> str:
    when = to_date(day)
    return f"{when.day} {when:%B %Y}"


def _figures(finding: Finding) -> tuple[object, ...]:
    gap = Decimal(finding.actual) - Decimal(str(finding.expected))
    return gap, finding.count, finding.series, finding.start


def _text(amount: Decimal) -> str:
    return money.text(int(amount.scaleb(6)))


def _published(item: Item, today: int) -> OpenItem:
    age = max(today - item.day, 0)
    return OpenItem(
        to_date(item.day), _text(item.amount), age, item.journal, item.counterparty, item.reference
    )
