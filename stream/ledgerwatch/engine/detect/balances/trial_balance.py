"""The lines do not add up to a trial balance."""

from collections.abc import Callable, Mapping, Sequence

from ledgerwatch.engine.books.balances import Balances, Difference
from ledgerwatch.engine.detect.balances.items import Item, units
from ledgerwatch.engine.detect.balances.problems import Problem, in_words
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
    differing = {one.series: one for one in books.tie_out(entity, ripe[-1]).differences} if ripe else {}
    since, still = dict.fromkeys(differing, ripe[-1]) if ripe else {}, set(differing)
    for day in ripe[-2::-1]:
        if not still:
            break
        still &= {one.series for one in books.tie_out(entity, day).differences}
        since |= dict.fromkeys(still, day)
    stated_on = dict.fromkeys(differing, ripe[-1]) if ripe else {}
    if len(days) > len(ripe):
        new = [one for one in books.tie_out(entity, days[-1]).differences if one.series not in differing]
        awaited = [one for one in new if days[-1] + wait(late.get(one.series, 0)) > today]
        # Journals still to come are whole, so they explain no more than a set of accounts that balances.
        if not sum(one.amount for one in awaited):
            for one in set(new) - set(awaited):
                differing[one.series], since[one.series], stated_on[one.series] = one, days[-1], days[-1]
    found = []
    for first in sorted(set(since.values())):
        own = [differing[series] for series in sorted(since) if since[series] == first]
        own.sort(key=lambda one: -abs(one.amount))
        found.append(_problem(f"{entity} {first}", own, first, stated_on[own[0].series], title))
    return found


def _problem(
    name: str, own: Sequence[Difference], first: int, day: int, title: Callable[[str], str]
) -> Problem:
    largest = own[0]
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
    stated, ledger = units(largest.stated), units(largest.ledger)
    return Problem(CHECK, name, series, summary, items, stated, ledger, start=first, end=day)
