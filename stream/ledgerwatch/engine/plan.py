"""What the user has said of the ledger: its calendar, accounts, thresholds, balances, budget and rates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from ledgerwatch.engine.books.accounts import Account, Chart
from ledgerwatch.engine.books.stated import Budgeted, Rate, StatedBalance
from ledgerwatch.engine.detect.checks.catalogue import Checks
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.calendar.named import merge, named_events

__all__ = ["Account", "Plan"]


@dataclass(frozen=True)
class Plan:
    events: Calendar = field(default_factory=Calendar)
    calendars: tuple[str, ...] = ()
    """Named ones, such as `US` and `retail`."""
    accounts: Mapping[str, Account] = field(default_factory=dict)
    thresholds: Thresholds = field(default_factory=Thresholds)
    thresholds_for: Mapping[str, Thresholds] = field(default_factory=dict)
    checks: Checks = field(default_factory=Checks)
    trial_balance: tuple[StatedBalance, ...] = ()
    budget: tuple[Budgeted, ...] = ()
    rates: tuple[Rate, ...] = ()

    def of(self, entity: str) -> "Plan":
        """As it would be if that entity were the only one."""
        return self

    def calendar(self, first_year: int, last_year: int) -> Calendar:
        """The user's events, with the named calendars for these years and the next."""
        return _calendar(self.events, self.calendars, range(first_year, last_year + 2))

    @cached_property
    def chart(self) -> Chart:
        """From names and codes alone. Whoever knows how the accounts behave can make a better one."""
        return Chart(self.accounts)

    @cached_property
    def profiles(self) -> dict[str, str]:
        return {name: account.profile for name, account in self.accounts.items() if account.profile}

    @cached_property
    def formerly(self) -> dict[str, str]:
        return {name: account.formerly for name, account in self.accounts.items() if account.formerly}

    def owner(self, account: str) -> str | None:
        return self.accounts.get(account, Account()).owner

    def thresholds_of(self, account: str) -> Thresholds:
        overrides: dict[str, float] = {}
        for glob, thresholds in self.thresholds_for.items():
            if fnmatchcase(account, glob):
                overrides |= thresholds.model_dump(exclude_unset=True)
        if (least := self.accounts.get(account, Account()).min_amount) is not None:
            overrides["min_amount"] = least
        return self.thresholds.model_copy(update=overrides) if overrides else self.thresholds


@lru_cache(maxsize=8)
def _calendar(events: Calendar, names: tuple[str, ...], years: range) -> Calendar:
    return merge(named_events(names, years), events) if names else events
