"""Balance errors named in simulated groups, and what the balance checks raise on books with none."""

from collections import Counter
from datetime import date

import pandas as pd

from benchmarks.books.detection import share
from benchmarks.books.runs import checks_alone
from benchmarks.books.scoring import standing
from ledgerwatch.engine.published import Alert
from ledgerwatch_models.simulator.company import balance_errors, chart
from ledgerwatch_models.simulator.company.group import AMERICAN, GERMAN, simulate_group

YEARS = range(2024, 2026)
NAMING = {
    "prepayments released into credit": ("wrong-side",),
    "net pay paid twice": ("uncleared", "duplicate", "repeated-batch"),
    chart.SUSPENSE: ("uncleared",),
    chart.PAYROLL_CLEARING: ("uncleared",),
    chart.ACCRUED: ("unreversed",),
    chart.PREPAID: ("unreleased",),
    chart.DEPOSITS: ("wrong-side",),
    chart.INTERCOMPANY_PAYABLE: ("intercompany",),
    balance_errors.LOST: ("trial-balance",),
    balance_errors.REPEATED: ("trial-balance",),
}
"""The checks that name an error, by its kind or else by its account."""
HACK_CLUB = date(2015, 2, 1), date(2017, 12, 31)


def on_groups(given):
    """No role, type or threshold is given. Groups of an even seed have no table of rates."""
    planted, named, single, false, other = Counter(), Counter(), 0, Counter(), 0
    seeds = given.seeds[: given.groups]
    for seed in seeds:
        clean = simulate_group(seed, years=YEARS)
        false.update(alert.check for alert in _raised(clean, seed))
        spoiled = simulate_group(seed, years=YEARS, subsidiaries=dealt(seed))
        alerts, used = _raised(spoiled, seed), set()
        for error in spoiled.errors:
            own = [alert for alert in alerts if _names(alert, error)]
            planted[error.kind] += 1
            named[error.kind] += bool(own)
            single += len(own) == 1
            used |= {alert.alert for alert in own}
        other += len(alerts) - len(used)
    companies = 3 * len(seeds)
    yield [
        ("balance error", "named"),
        *((kind, f"{named[kind]} of {planted[kind]}") for kind in balance_errors.KINDS if planted[kind]),
        ("**all**", share(named.total(), planted.total())),
        ("of those, as one alert about a balance", share(single, named.total())),
        ("**false items for each clean company in six months**", f"{false.total() / companies:.2f}"),
        ("other items for each company of a spoiled group", f"{other / companies:.2f}"),
    ]
    if false:
        yield [("check", "false items"), *false.most_common()]
    if given.data and (journal := given.data / "hack-club/journal.csv").exists():
        alerts = raised_without_forecasts(pd.read_csv(journal), *HACK_CLUB)
        yield [("check", "alerts on Hack Club's books"), *Counter(one.check for one in alerts).most_common()]


def dealt(seed):
    """For each subsidiary, one error in each balance and one in its export. The kinds take turns."""
    by_account = {}
    for name, kind in balance_errors.KINDS.items():
        exported = name in (balance_errors.LOST, balance_errors.REPEATED)
        by_account.setdefault(None if exported else kind.account, []).append(name)
    return {
        company: [kinds[(seed + turn) % len(kinds)] for kinds in by_account.values()]
        for turn, company in enumerate((GERMAN, AMERICAN))
    }


def _names(alert, error):
    """An alert that is worded for the posting behind a balance must still show the balance's items."""
    about = alert.entity == error.entity and error.accounts[0] in (alert.account, *alert.accounts)
    checks = NAMING.get(error.kind) or NAMING[error.accounts[0]]
    return about and alert.check in checks and bool(alert.open_items) and not alert.corrected


def _raised(group, seed):
    """The alerts about a balance, including any that were later marked corrected."""
    files = {"accounts": group.accounts, "events": group.events, "trial_balance": group.trial_balance}
    alerts = raised_without_forecasts(
        group.lines, group.first, group.last, rates=group.rates if seed % 2 else None, **files
    )
    return [alert for alert in alerts if alert.open_items]


def raised_without_forecasts(lines, first, last, **files):
    return [one for one in standing(checks_alone(lines, first, last, **files)) if isinstance(one, Alert)]
