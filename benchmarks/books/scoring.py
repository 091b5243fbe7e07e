"""Errors caught in spoiled books, against the items that the same books raise unspoiled.

An item is what somebody has to look at: an incident, or an alert that is in none.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date

import pandas as pd

from benchmarks.books.kinds import NAMING
from ledgerwatch_models.simulator.planted import Planted

FIRST_CAUSES = 3


@dataclass(frozen=True)
class Raised:
    """An alert or an incident."""

    item: str
    account: str
    """Blank for an incident."""
    accounts: frozenset[str]
    start: date
    end: date
    check: str = ""
    direction: str = ""
    causes: tuple[tuple[str, str], ...] = ()
    summary: str = ""


@dataclass(frozen=True)
class Outcome:
    error: Planted
    catches: list[Raised]

    @property
    def caught(self):
        return bool(self.catches)

    @property
    def named(self):
        """An alert that caught it also says what kind of error it is."""
        return any(raised.check in NAMING.get(self.error.kind, ()) for raised in self.catches)

    @property
    def items(self):
        return len({raised.item for raised in self.catches})

    @property
    def explained(self):
        """The true counterparty or department is among the first causes of the alert nearest to it."""
        alerts = [raised for raised in self.catches if raised.account]
        if not alerts:
            return False
        places = {account: place for place, account in enumerate(self.error.accounts)}
        nearest = min(alerts, key=lambda alert: min(places.get(name, len(places)) for name in alert.accounts))
        return explains(nearest.causes, self.error)


def explains(causes, error):
    """`causes` are pairs of dimension and value, the likeliest first."""
    truth = {("counterparty", error.counterparty), ("department", error.department)}
    return not truth.isdisjoint(causes[:FIRST_CAUSES])


def standing(events):
    """The last revision of each alert and incident that was not withdrawn, from their events in order."""
    latest = {_name(event.data): event for event in events}
    return [event.data for event in latest.values() if event.change != "withdrawn"]


def raised(published):
    """From the final `Alert`s and `Incident`s. Anything with `account`, `start` and `end` will do."""
    incident_of = {alert: each.incident for each in published for alert in getattr(each, "alerts", ())}
    found = []
    for number, each in enumerate(published):
        name, account = _name(each) or str(number), getattr(each, "account", "")
        found.append(
            Raised(
                incident_of.get(name, name),
                account,
                frozenset({account, *getattr(each, "accounts", ())} - {""}),
                each.start,
                each.end,
                getattr(each, "check", ""),
                getattr(each, "direction", ""),
                tuple((cause.dimension, cause.value) for cause in getattr(each, "causes", ())),
                getattr(each, "summary", ""),
            )
        )
    return found


def outcomes(errors, spoiled, unspoiled):
    """What caught each error. `spoiled` and `unspoiled` are `raised` from the two runs."""
    anyway = {}
    for each in unspoiled:
        anyway.setdefault((each.account, each.check, each.direction), []).append(each)

    def is_new(each):
        alike = anyway.get((each.account, each.check, each.direction), ())
        return not any(other.start <= each.end and each.start <= other.end for other in alike)

    new = list(filter(is_new, spoiled))
    return [
        Outcome(error, [each for each in new if error.is_named_by(each.accounts, each.start, each.end)])
        for error in errors
    ]


def false_items(spoiled, errors):
    """Those of which no part points at an error."""
    true = {
        each.item for each in spoiled for e in errors if e.is_named_by(each.accounts, each.start, each.end)
    }
    return {each.item for each in spoiled} - true


def by_kind(outcomes):
    """Caught and planted, for each kind and then for `all`."""
    planted = Counter(outcome.error.kind for outcome in outcomes)
    caught = Counter(outcome.error.kind for outcome in outcomes if outcome.caught)
    counts = {kind: (caught[kind], planted[kind]) for kind in sorted(planted)}
    return counts | {"all": (caught.total(), planted.total())}


def count_items(found, first, last):
    """Those that touch these days."""
    return len({each.item for each in found if each.start <= last and each.end >= first})


def account_years(lines, first, last):
    """An account is active throughout a calendar year in which it has a line."""
    active = lines.groupby(lines["date"].dt.year)["account"].nunique()
    days = pd.date_range(first, last)
    return float((active.reindex(days.year, fill_value=0).to_numpy() / (365 + days.is_leap_year)).sum())


def _name(published):
    return getattr(published, "alert", "") or getattr(published, "incident", "")
