"""Simulates a labelled ledger."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats, History, Series
from ledgerwatch_models.simulator.accounts import FAMILIES, Account, draw_account
from ledgerwatch_models.simulator.anomalies import Label, Plant, draw_plants, inject
from ledgerwatch_models.simulator.days import Days, Mask, days_of
from ledgerwatch_models.simulator.event_set import Json, Occurrence, default_event_set, occurrences
from ledgerwatch_models.simulator.hours import seconds_of_day
from ledgerwatch_models.simulator.impacts import FamilyImpact, activity, family_impact
from ledgerwatch_models.simulator.postings import Postings, draw_postings, expected_totals

YEARS = range(2023, 2026)
MAX_YEARS, MAX_ACCOUNT_YEARS = 50, 300_000


@dataclass(frozen=True)
class _Books:
    account: Account
    postings: Postings
    clean: Floats
    expected: Floats
    labels: list[Label]


@dataclass(frozen=True)
class _World:
    """All that accounts share. Each has its own random streams, so none depends on the others."""

    seed: int
    days: Days
    impacts: Mapping[str, FamilyImpact]
    anomalies: bool
    plants: Sequence[Plant]

    def books(self, number: int) -> _Books:
        random, faults = (np.random.default_rng([self.seed, number, stream]) for stream in (1, 2))
        account = draw_account(number, random)
        impact = self.impacts[account.family]
        expected = activity(account, impact, self.days)
        postings = draw_postings(account, expected, random)
        clean = postings.totals
        drawn = (
            list(draw_plants(account, expected, impact.events, self.days, faults)) if self.anomalies else []
        )
        asked = [plant for plant in self.plants if plant.account == account.name]
        labels = []
        for plant in drawn + asked:
            postings, label = inject(plant, postings, account, expected, impact.events, self.days, faults)
            if label:
                labels.append(label)
            elif plant in asked:
                raise InputError(f"{plant} changes nothing: the account is idle then")
        return _Books(account, postings, clean, expected_totals(account, expected), labels)


@dataclass(frozen=True)
class Ledger:
    history: History
    clean: History
    """The same ledger before anomalies were injected."""
    expected: History
    """The generator's own mean for each day: the best that any forecast could do."""
    calendar: Calendar
    profiles: dict[str, str]
    labels: tuple[Label, ...]
    _world: _World = field(repr=False)
    _numbers: range = field(repr=False)

    @property
    def anomalous(self) -> Mask:
        """(accounts, days). The labelled days."""
        return np.asarray(self.history.amounts != self.clean.amounts)

    def transactions(self) -> Iterator[pd.DataFrame]:
        """For each account, in time order: `id`, `account`, `timestamp` (UTC) and whole `cents`."""
        midnight = np.datetime64(self.history.start, "s")
        for number in self._numbers:
            books = self._world.books(number)
            day, name = books.postings.day, books.account.name
            random = np.random.default_rng([self._world.seed, number, 3])
            seconds = day * 86_400 + seconds_of_day(books.account.family, len(day), random)
            order = np.argsort(seconds, kind="stable")
            yield pd.DataFrame(
                {
                    "id": f"t{number}-" + pd.RangeIndex(len(day)).astype(str),
                    "account": name,
                    "timestamp": pd.to_datetime(midnight + seconds[order], utc=True),
                    "cents": books.postings.cents[order],
                }
            )


def simulate(
    accounts: int = 1000,
    seed: int = 0,
    *,
    years: range = YEARS,
    anomalies: bool = True,
    plants: Sequence[Plant] = (),
    extra_events: Sequence[Occurrence] = (),
    event_set: Json | None = None,
    first_account: int = 0,
) -> Ledger:
    """`anomalies` are the random ones; `plants` are injected either way.

    Families take turns: 1000-cash, 3000-receivable, 2000-accrual, 4000-revenue, 1001-cash, and so on.
    `first_account` skips ahead, for other accounts that live through the same events.
    """
    if accounts < 1 or seed < 0 or first_account < 0:
        raise InputError("a ledger needs at least one account, and a seed that is not negative")
    if not (0 < len(years) <= MAX_YEARS and years.step == 1 and years[0] >= 1900 and years[-1] <= 2200):
        raise InputError(f"simulate 1 to {MAX_YEARS} consecutive years between 1900 and 2200")
    if accounts * len(years) > MAX_ACCOUNT_YEARS:
        raise InputError(
            f"{accounts:,} accounts over {len(years)} years is past the limit of "
            f"{MAX_ACCOUNT_YEARS:,} account-years"
        )
    for extra in extra_events:
        if extra.event.start.year not in years:
            raise InputError(f"{extra.event.name} starts outside the simulated years")
    happenings = [*occurrences(event_set or default_event_set(), years), *extra_events]
    calendar = Calendar(tuple(occurrence.event for occurrence in happenings))
    days = days_of(years, calendar.events)
    impacts = {family: family_impact(family, happenings, days, seed) for family in FAMILIES}
    world = _World(seed, days, impacts, anomalies, plants)

    numbers = range(first_account, first_account + accounts)
    amounts = np.empty((3, accounts, len(days)))
    profiles, labels = {}, []
    for row, number in enumerate(numbers):
        books = world.books(number)
        amounts[:, row] = books.postings.totals, books.clean, books.expected
        profiles[books.account.name] = books.account.family
        labels += books.labels
    if unknown := {plant.account for plant in plants} - set(profiles):
        raise InputError(f"cannot plant an anomaly in {min(unknown)}: the ledger has no such account")
    series = tuple(Series(name) for name in profiles)
    history, clean, expected = (History(series, days.start, part) for part in amounts)
    return Ledger(history, clean, expected, calendar, profiles, tuple(labels), world, numbers)
