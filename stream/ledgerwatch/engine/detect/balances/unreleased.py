"""A prepayment is not being released, or the whole account has stopped releasing."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

import msgspec

from ledgerwatch.engine.days import YEAR, month_start
from ledgerwatch.engine.detect.balances.items import Item, total
from ledgerwatch.engine.detect.balances.problems import Problem, in_words, problem_of
from ledgerwatch.engine.detect.balances.watched import Setting, Watched
from ledgerwatch.engine.detect.check import Check

CHECK = Check(
    name="unreleased",
    title="Prepayment not released",
    description="Nothing has been released from a prepayment for months.",
    advice="Find the period that it covers, post the releases that are due, and add it to the schedule.",
    needs=("role:prepayment",),
)
TERMS = (1, 2, 3, 4, 6, 9, 12, 18, 24, 36)
"""The numbers of equal releases that a prepayment is spread over."""
_LEAST_RISE = 1 / 40
"""Of a prepayment: less than a month's release over the longest term."""
_LEAP_YEAR, _QUARTER, _MONTH = YEAR + 1, 100, 31
_ROUNDING, _SIMILAR = 0.01, 0.25


class Prepayments(Watched):
    """`items` are its lines of the last two years, or since its oldest problem: a release names no item."""

    earlier: Decimal = Decimal(0)
    """What the lines before those add up to."""
    unreleased: list[Item] = msgspec.field(default_factory=list)
    judged: int = 0
    """The prepayments dated up to this day have had their time."""

    def take(self, lines: Sequence[Item], began: int) -> None:
        oldest = min(item.day for item in (lines[0], *self.unreleased)) - 2 * _LEAP_YEAR
        self.earlier += total(item for item in self.items if item.day < oldest)
        if any(line.amount > 0 for line in lines):
            self.judged = min(self.judged, lines[0].day - 1)
        kept = (item for item in (*self.items, *lines) if item.day >= oldest)
        self.items = sorted(kept, key=lambda item: (item.day, item.amount, item.journal))

    def problems(self, setting: Setting) -> list[Problem]:
        paid = [item for item in self.items if item.amount > 0]
        releases = [item for item in self.items if item.amount < 0]
        due = setting.today - setting.late - _patience(releases)
        since = max(self.judged, setting.began, due - _LEAP_YEAR)
        ripe = [item for item in paid if since < item.day < due and item.amount >= setting.trivial]
        self.judged = max((item.day for item in ripe), default=self.judged)
        self.unreleased = [
            item
            for item in dict.fromkeys((*self.unreleased, *ripe))
            if _is_unreleased(item, paid, releases, self.earlier + (setting.opening or 0), setting)
        ]
        found = [_problem(item, setting) for item in self.unreleased]
        # An opening balance is never a credit, so an unknown one can only add to what is held.
        held = self.earlier + total(self.items) + (setting.opening or 0)
        held -= total(self.unreleased) + total(item for item in paid if item.day >= due)
        if releases and releases[-1].day < due and held >= setting.trivial:
            last = releases[-1]
            summary = (
                f"Releases have stopped. {setting.money(held)} has stood in {setting.title} "
                f"since the last one, on {in_words(last.day)}."
            )
            left = Item(last.day, held, reference="left after the last release")
            found.append(problem_of(CHECK, setting.series, [setting.series], summary, [left], setting.today))
        return found


def _patience(releases: Sequence[Item]) -> int:
    """Two and a half times the usual gap between months with releases."""
    months = sorted({month_start(item.day) for item in releases})
    gaps = sorted(later - earlier for earlier, later in pairwise(months))
    return gaps[len(gaps) // 2] * 5 // 2 if gaps else _QUARTER


def _is_unreleased(
    item: Item, paid: Sequence[Item], releases: Sequence[Item], held: Decimal, setting: Setting
) -> bool:
    """Releases seldom say what they are of, so any sign that one is of this prepayment is believed.

    `held` is the balance before all these lines.
    """
    before = [one for one in releases if item.day - _QUARTER <= one.day < item.day]
    after = [one for one in releases if one.day >= item.day]
    if not after:
        return not before  # or else the whole account has stopped
    old_amounts = {one.amount for one in before}
    new = [one for one in after if one.amount not in old_amounts]
    if any(_names(one, item) for one in after) or any(_is_share(one, item) for one in new):
        return False
    wait = _patience(releases)
    soon = [one for one in after if one.day <= item.day + wait]
    rest = held + total(one for one in (*paid, *releases) if one != item and one.day <= item.day + wait)
    if setting.opening is not None and float(rest) < -_LEAST_RISE * float(item.amount):
        return False  # the releases have outrun everything else in the account
    others = [one for one in paid if one != item and abs(one.day - item.day) <= _QUARTER]
    unexplained = [
        one for one in soon if one.amount in old_amounts or not any(_is_share(one, other) for other in others)
    ]
    then, now = _monthly(before), _monthly(unexplained)
    if any(now[against] - then[against] >= _LEAST_RISE * float(item.amount) for against in now):
        return False
    if _is_renewal(item, paid, before, setting):
        later = _monthly([one for one in soon if one.day > item.day + _MONTH])
        ended = any(_is_share(one, item) for one in before) and not any(_is_share(one, item) for one in after)
        return ended and then.total() - later.total() >= _LEAST_RISE * float(item.amount)
    return True


def _is_renewal(item: Item, paid: Sequence[Item], before: Sequence[Item], setting: Setting) -> bool:
    """Whether it may follow on from an earlier prepayment, so that the releases need not change."""
    if not before:
        return False
    brought_forward = setting.opening != 0 or paid[0].day <= setting.began
    if brought_forward and item.day <= setting.began + _LEAP_YEAR + _MONTH:
        return True
    for other in (one for one in paid if item.day - _LEAP_YEAR - _MONTH <= one.day < item.day - _MONTH // 2):
        if item.counterparty and other.counterparty == item.counterparty:
            return True
        similar = float(abs(other.amount - item.amount)) <= _SIMILAR * float(item.amount)
        nameless = not (item.counterparty and other.counterparty)
        if similar and (nameless or other.day < item.day - _LEAP_YEAR + _MONTH):
            return True
    return False


def _names(release: Item, item: Item) -> bool:
    same_party = bool(item.counterparty) and release.counterparty == item.counterparty
    return same_party or (bool(item.reference) and release.reference == item.reference)


def _is_share(release: Item, item: Item) -> bool:
    """One of equal releases, or some twelfths that catch up."""
    share = float(-release.amount / item.amount)
    twelfths = round(12 * share)
    caught_up = 0 < twelfths <= 12 and abs(12 * share - twelfths) < _ROUNDING / 10
    return caught_up or any(abs(share * term - 1) < _ROUNDING for term in TERMS)


def _monthly(releases: Sequence[Item]) -> Counter[str]:
    """The most that was released to each account in one month, in whole units."""
    sums = Counter[tuple[str, int]]()
    for item in releases:
        sums[item.against, month_start(item.day)] -= round(item.amount)
    most = Counter[str]()
    for (against, _), amount in sums.items():
        most[against] = max(most[against], amount)
    return most


def _problem(item: Item, setting: Setting) -> Problem:
    whose = f" to {item.counterparty}" if item.counterparty else ""
    summary = (
        f"Prepayment not released? {setting.money(item.amount)}{whose}, of {in_words(item.day)}, "
        f"is still whole in {setting.title}."
    )
    name = f"{setting.series} {item.day} {item.journal} {item.amount}"
    return problem_of(CHECK, name, [setting.series], summary, [item], setting.today)
