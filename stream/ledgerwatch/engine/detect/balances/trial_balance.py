"""The lines do not add up to a trial balance."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from ledgerwatch.engine import money
from ledgerwatch.engine.books.balances import Balances, Difference
from ledgerwatch.engine.detect.balances.items import Item, units
from ledgerwatch.engine.detect.balances.problems import Problem, in_words, problem_of
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.engine.lines import series_name
from ledgerwatch.wording import counted, side_of, sum_of
from ledgerwatch_models.history import Series

CHECK = Check(
    name="trial-balance",
    title="Trial balance does not agree",
    description="The opening balances and the lines do not add up to the trial balance.",
    advice="Export the period again. If it still differs, the feed has lost lines, or has them twice.",
    needs=("trial-balance",),
)
_NAMED, _LISTED = 3, 1000


class _Apart(NamedTuple):
    since: int
    """The first trial balance of those that it has differed from."""
    day: int
    difference: Difference


def wait(late: int) -> int:
    """For closing journals that are usually so many days late. A close with a holiday in it takes longer."""
    return late + max(late, 3) if late else 0


def problems(
    books: Balances, entity: str, today: int, late: Mapping[Series, int], title: Callable[[str], str]
) -> list[Problem]:
    """One for the accounts that began to differ at each trial balance, and still do at the latest.

    A trial balance has the closing journals, which each series may get so many days `late`.
    """
    days = [day for day in books.days(entity) if day <= today]
    ripe = [day for day in days if day + wait(max(late.values())) <= today]
    found = _lasting(books, entity, ripe)
    if len(days) > len(ripe):
        latest, known = days[-1], {one.difference.series for one in found}
        new = [one for one in books.tie_out(entity, latest).differences if one.series not in known]
        awaited = {one for one in new if latest + wait(late.get(one.series, 0)) > today}
        # Journals still to come are whole, so they explain no more than a set of accounts that balances.
        if not sum(one.amount for one in awaited):
            found += [_Apart(latest, latest, one) for one in new if one not in awaited]
    found.sort(key=lambda one: (one.since, -abs(one.difference.amount), one.difference.series))
    return [_problem(list(own), today, title) for _, own in groupby(found, key=lambda one: one.since)]


def _lasting(books: Balances, entity: str, days: Sequence[int]) -> list[_Apart]:
    """The differences at the last of these trial balances, each traced back to where it began."""
    if not days:
        return []
    differences = books.tie_out(entity, days[-1]).differences
    still = {one.series for one in differences}
    since = dict.fromkeys(still, days[-1])
    for day in reversed(days[:-1]):
        if not still:
            break
        still &= {one.series for one in books.tie_out(entity, day).differences}
        since |= dict.fromkeys(still, day)
    return [_Apart(since[one.series], days[-1], one) for one in differences]


def _problem(together: Sequence[_Apart], today: int, title: Callable[[str], str]) -> Problem:
    """Of those that began together, the largest first."""
    first, day, largest = together[0]
    own = [one.difference for one in together]
    lacks = [
        f"{title(account)} lacks a {side_of(stated - ledger)} of {sum_of(units(stated - ledger), currency)}"
        for (account, currency, _), stated, ledger in own[:_NAMED]
    ]
    more = f"; and {len(own) - _NAMED:,} more" if len(own) > _NAMED else ""
    began = f" They first differed at {in_words(first)}." if first < day else ""
    summary = (
        f"The lines differ from the trial balance of {in_words(day)} in {counted(len(own), 'account')}: "
        f"{'; '.join(lacks)}{more}.{began}"
    )
    items = [
        Item(first, -units(one.amount), reference=title(one.series.account))
        for one in own
        if one.series.currency == largest.series.currency
    ]
    series = [series_name(*one.series) for one in own[:_LISTED]]
    stated, ledger = float(units(largest.stated)), money.text(largest.ledger)
    name = f"{largest.series.entity} {first}"
    return problem_of(CHECK, name, series, summary, items, today, end=day, expected=stated, actual=ledger)
