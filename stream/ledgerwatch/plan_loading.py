"""Reads the plan from the settings, and the files that they name."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from ledgerwatch.engine.books.balances import is_whole
from ledgerwatch.engine.books.rates import MissingRate, Rates
from ledgerwatch.engine.books.stated import Places, StatedBalance
from ledgerwatch.engine.plan import Plan
from ledgerwatch.ingest.files import stated_files
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_files import read_accounts, read_events
from ledgerwatch.ingest.files.stated_files import BUDGET, TRIAL_BALANCE
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.settings import Settings
from ledgerwatch.wording import listed
from ledgerwatch_models.history import Series


@dataclass(frozen=True)
class SideFiles:
    """The tables that go with a history, as files or frames."""

    options: FileOptions
    events: Tabular | None = None
    accounts: Tabular | None = None
    trial_balances: Sequence[Tabular] = ()
    budget: Tabular | None = None
    rates: Tabular | None = None

    @staticmethod
    def of(settings: Settings, **given: Any) -> "SideFiles":
        """Those that the settings name, where none is `given`."""
        named = settings.forecast
        files = SideFiles(
            settings.files, named.events, named.accounts, named.trial_balances, named.budget, named.rates
        )
        return replace(files, **{name: table for name, table in given.items() if table is not None})

    def read_into(self, plan: Plan) -> Plan:
        return replace(
            plan,
            events=plan.events if self.events is None else read_events(self.events, self.options),
            accounts=plan.accounts if self.accounts is None else read_accounts(self.accounts, self.options),
            trial_balance=stated_files.read_trial_balances(self.trial_balances, self.options),
            budget=() if self.budget is None else stated_files.read_budget(self.budget, self.options),
            rates=() if self.rates is None else stated_files.read_rates(self.rates, self.options),
        )

    def check(self, plan: Plan, ledger: Collection[Series]) -> None:
        """Refuses what proves wrong beside the ledger: an unknown account or entity, or a missing rate."""
        if plan.rates and (lacking := Rates(plan.rates, {one.currency for one in ledger}).lacking()):
            raise MissingRate(lacking)
        if not plan.trial_balance and not plan.budget:
            return
        places = Places(ledger, plan.formerly)
        known = {*plan.accounts, *_dormant(plan, places)}
        budgets = [] if self.budget is None else [self.budget]
        for layout, sources, rows in (
            (TRIAL_BALANCE, self.trial_balances, plan.trial_balance),
            (BUDGET, budgets, plan.budget),
        ):
            for subject in dict.fromkeys(Series(*row[:3]) for row in rows if row.amount and sources):
                if fault := _fault(layout, subject, places, known, ledger):
                    raise stated_files.refusal(sources, layout, self.options, *fault)


def load_plan(settings: Settings, files: SideFiles | None = None) -> Plan:
    plan = Plan(
        calendars=tuple(settings.forecast.calendars),
        thresholds=settings.thresholds,
        thresholds_for=settings.thresholds_for,
        checks=settings.checks,
        entities=settings.entities,
    )
    for entity in "", *plan.entities:
        plan.of(entity).calendar(2025, 2025)  # refuses an unknown name now, rather than at a month's start
    return (files or SideFiles.of(settings)).read_into(plan)


def with_history(plan: Plan, file: HistoryFile) -> Plan:
    """With the names, types and balances that the exports state. What the user has said outranks them."""
    if not file.accounts and not file.balances:
        return plan
    accounts = {**file.accounts, **plan.accounts}
    for code in file.accounts.keys() & plan.accounts.keys():
        given, found = plan.accounts[code], file.accounts[code]
        accounts[code] = replace(given, name=given.name or found.name, type=given.type or found.type)
    given_for: dict[int, set[str]] = defaultdict(set)
    for row in plan.trial_balance:
        given_for[row.day].add(row.entity.casefold())

    def is_outranked(row: StatedBalance) -> bool:
        entities = given_for[row.day]
        return bool(entities) and (not row.entity or not entities.isdisjoint({"", row.entity.casefold()}))

    balances = [row for row in file.balances if not is_outranked(row)]
    return replace(plan, accounts=accounts, trial_balance=(*plan.trial_balance, *balances))


def _dormant(plan: Plan, places: Places) -> set[str]:
    """Accounts such as share capital, with no line for years. Trial balances that balance vouch for them."""
    stated: dict[str, dict[int, dict[Series, int]]] = defaultdict(lambda: defaultdict(dict))
    for account, currency, entity, day, amount in plan.trial_balance:
        stated[entity][day][Series(account, currency, entity)] = amount
    dormant = set()
    for first, *later in (list(own.values()) for own in stated.values()):
        # One alone may hold a mistyped code, which an accounts file would show up.
        fits = any(places.posts(one.account) for one in first)
        if fits and is_whole(first) and (later or not plan.accounts):
            dormant |= {one.account for one in first if all(other.get(one) == first[one] for other in later)}
    return dormant


def _fault(
    layout: Layout, subject: Series, places: Places, known: set[str], ledger: Collection[Series]
) -> tuple[str, str, str] | None:
    """A field, its value, and what is wrong with it."""
    account, entities = subject.account, listed(places.entities)
    if account not in known and not places.posts(account):
        codes = {one.account for one in ledger}
        likely = get_close_matches(account, codes, 1, cutoff=0.8) if len(codes) < 20_000 else []
        hint = f"Is it {likely[0]!r}? " if likely else ""
        fix = "If the code is right, list it in the accounts file"
        return "account", account, f"is unknown: the ledger has no line in it. {hint}{fix}"
    if places.find(*subject).entity in places.entities:
        return None
    if subject.entity:
        return "entity", subject.entity, f"is unknown. The ledger has {entities}"
    if layout == TRIAL_BALANCE:  # A budget with no entity is the group's.
        return "account", account, f"could be of any of {entities}. Add an entity column"
    return None
