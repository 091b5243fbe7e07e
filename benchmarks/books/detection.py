"""Errors caught and other items raised, by Ledgerwatch and by its peers."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date

from benchmarks.books import devon, scoring
from benchmarks.books.ledgers import company_books, devon_books
from benchmarks.books.mistakes import UNFORESEEN
from benchmarks.books.peers import PEERS
from benchmarks.books.planting import plant
from benchmarks.books.runs import checks_alone_raise, ledgerwatch_raises

OURS = "Ledgerwatch"
PRODUCTS = {OURS: ledgerwatch_raises, "no-forecasts": checks_alone_raise}
CONTENDERS = (*PRODUCTS, *PEERS)
RENAMING = (date(2017, 4, 1), date(2017, 4, 30))
JANUARY = (date(2017, 1, 1), date(2017, 1, 31))


@dataclass(frozen=True)
class Result:
    outcomes: list[scoring.Outcome]
    unspoiled: list[scoring.Raised]
    items: int


def chosen_devon(given):
    return devon_books(devon.payments(given.data), given.first, given.last, given.seeds[: given.copies])


def on_devon(given):
    books = chosen_devon(given)
    results = _contest([books], given)
    years = scoring.account_years(books.lines, books.first, books.last)
    rates = [f"{result.items / years:.2f}" for result in results.values()]
    yield [*_caught(results), ("**other items for each active account-year**", *rates)]
    yield from _details(results)


def unforeseen(given):
    """Kinds of error that no check was written for."""
    books = devon_books(devon.payments(given.data), given.first, given.last)
    copy = plant(books.lines, given.first, given.last, given.seeds[0], UNFORESEEN, each_year=10)
    results = _contest([replace(books, copies=[copy])], given)
    yield list(_caught(results))[:-1]


def on_company(given):
    seeds = given.seeds[: given.companies]
    results = _contest([company_books(seed) for seed in seeds], given)
    rates = [f"{result.items / len(seeds):.1f}" for result in results.values()]
    yield [*_caught(results), ("**false items in six months**", *rates)]
    yield from _details(results)


def real_events(given):
    """Nothing is planted: these happened."""
    payments, first_published = devon.payments(given.data), devon.as_first_published(given.data)
    cases = {
        "January 2017 as first published": devon_books(first_published, *JANUARY),
        "January 2017 as corrected": devon_books(payments, *JANUARY),
        "April 2017, when every department was renamed": devon_books(payments, *RENAMING),
    }
    rows = [("month", "items", "by the check of their first alert")]
    for name, books in cases.items():
        found = ledgerwatch_raises(books.lines, books, given.cache)
        checks = _checks_of_items(found)
        rows.append((name, checks.total(), ", ".join(f"{check} {n}" for check, n in checks.most_common())))
    yield rows


def _contest(ledgers, given):
    results = {}
    for books in ledgers:
        for name, unspoiled, copies in _entries(books, given):
            so_far = results.get(name, Result([], [], 0))
            outcomes = [
                outcome
                for copy, found in zip(books.copies, copies, strict=True)
                for outcome in scoring.outcomes(copy.errors, found, unspoiled)
            ]
            items = scoring.count_items(unspoiled, books.first, books.last)
            own = [each for each in unspoiled if each.start <= books.last and each.end >= books.first]
            results[name] = Result(so_far.outcomes + outcomes, so_far.unspoiled + own, so_far.items + items)
    return results


def _entries(books, given):
    """Each contender's name, and what it raises on the unspoiled books and on each spoiled copy."""
    versions = [books.lines, *(copy.lines for copy in books.copies)]
    for name in given.contenders:
        if name in PRODUCTS:
            unspoiled, *copies = (PRODUCTS[name](lines, books, given.cache) for lines in versions)
            yield name, unspoiled, copies
            continue
        departures = [PEERS[name](lines, books, given.cache) for lines in versions]
        within_budget = departures[0].threshold_for(books.budget, books.material)
        for label, threshold in ("own band", 1), ("same budget", within_budget):
            unspoiled, *copies = (each.raised(threshold, books.material) for each in departures)
            yield f"{name}, {label}", unspoiled, copies


def _caught(results):
    counts = [scoring.by_kind(result.outcomes) for result in results.values()]
    yield "error", *results
    for kind in list(counts[0])[:-1]:
        yield kind, *("{} of {}".format(*own[kind]) for own in counts)
    yield "**all**", *(share(*own["all"]) for own in counts)
    named = ((sum(one.named for one in result.outcomes), len(result.outcomes)) for result in results.values())
    yield (
        "**and named for what they are**",
        *(share(*own) if name in PRODUCTS else "" for name, own in zip(results, named, strict=True)),
    )


def _details(results):
    if (ours := next((results[name] for name in PRODUCTS if name in results), None)) is None:
        return
    caught = [outcome for outcome in ours.outcomes if outcome.caught]
    named = [outcome for outcome in caught if outcome.error.counterparty or outcome.error.department]
    single = sum(outcome.items == 1 for outcome in caught)
    yield [
        ("of the errors that Ledgerwatch caught", "share"),
        ("raised as one item", share(single, len(caught))),
        (
            "true counterparty or department among the first three causes",
            share(sum(outcome.explained for outcome in named), len(named)),
        ),
    ]
    alerts = Counter(each.check for each in ours.unspoiled if each.account)
    yield [("check", "alerts on the unspoiled books"), *alerts.most_common()]


def _checks_of_items(found):
    first = {each.item: each.check for each in reversed(found) if each.account}
    return Counter(first.values())


def share(part, whole):
    return f"{part / whole:.0%} ({part} of {whole})" if whole else "none"
