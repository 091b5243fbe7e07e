"""What the user has said of the ledger: its calendar, accounts, thresholds, balances, budget and rates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from pydantic import BaseModel, ConfigDict

from ledgerwatch.engine.books.accounts import UNLISTED, Account, Chart
from ledgerwatch.engine.books.stated import Budgeted, Rate, StatedBalance
from ledgerwatch.engine.detect.settings import Checks
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.lines import is_about
from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.calendar.named import merge, named_events

__all__ = ["Account", "EntitySettings", "Plan"]


class EntitySettings(BaseModel):
    """`[entities.NAME]`: how one company differs. Thresholds set only what they name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    calendars: tuple[str, ...] | None = None
    """In place of the group's."""
    thresholds: Thresholds = Thresholds()
    thresholds_for: dict[str, Thresholds] = {}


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
    entities: Mapping[str, EntitySettings] = field(default_factory=dict)
    parties: Mapping[str, str] = field(default_factory=dict)
    """For some names, the name of the party that a person has said they are."""

    def of(self, entity: str) -> "Plan":
        """As it would be if that entity were the only one."""
        if entity not in self._of_entities:
            self._of_entities[entity] = self._narrowed(entity)
        return self._of_entities[entity]

    @cached_property
    def named_entities(self) -> set[str]:
        """Those that the settings, the events or the accounts file single out."""
        of_accounts = (name for account in self.accounts.values() for name in account.entities)
        return {*self.entities, *of_accounts, *(event.entity for event in self.events.events)} - {""}

    @cached_property
    def former_codes(self) -> set[str]:
        """In any entity."""
        rows = (row for account in self.accounts.values() for row in (account, *account.entities.values()))
        return {row.formerly for row in rows if row.formerly}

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

    def account(self, code: str) -> Account:
        """A blank row, if the accounts file has none."""
        return self.accounts.get(code, UNLISTED)

    def owner(self, account: str) -> str | None:
        return self.account(account).owner

    def thresholds_of(self, account: str) -> Thresholds:
        overrides: dict[str, float] = {}
        for glob, thresholds in self.thresholds_for.items():
            if fnmatchcase(account, glob):
                overrides |= thresholds.model_dump(exclude_unset=True)
        if (least := self.account(account).min_amount) is not None:
            overrides["min_amount"] = least
        return self.thresholds.model_copy(update=overrides) if overrides else self.thresholds

    @cached_property
    def _of_entities(self) -> dict[str, "Plan"]:
        return {}

    def _narrowed(self, entity: str) -> "Plan":
        if not self.named_entities and not (entity and self.trial_balance):
            return self
        named = (own for name, own in self.entities.items() if name.casefold() == entity.casefold())
        own, thresholds_for = next(named, EntitySettings()), dict(self.thresholds_for)
        for glob, thresholds in own.thresholds_for.items():
            # Taken out and put back, since a later glob wins.
            thresholds_for[glob] = _overridden(thresholds_for.pop(glob, Thresholds()), thresholds)
        events = (replace(one, entity="") for one in self.events.events if is_about(one.entity, entity))
        accounts = self.accounts
        if any(account.entities for account in accounts.values()):
            accounts = {code: account.of(entity) for code, account in accounts.items()}
        return replace(
            self,
            events=Calendar(tuple(events)),
            calendars=self.calendars if own.calendars is None else own.calendars,
            accounts=accounts,
            thresholds=_overridden(self.thresholds, own.thresholds),
            thresholds_for=thresholds_for,
            trial_balance=tuple(row for row in self.trial_balance if is_about(row.entity, entity)),
            entities={},
        )


def _overridden(thresholds: Thresholds, by: Thresholds) -> Thresholds:
    return Thresholds(**thresholds.model_dump(exclude_unset=True) | by.model_dump(exclude_unset=True))


@lru_cache(maxsize=256)
def _calendar(events: Calendar, names: tuple[str, ...], years: range) -> Calendar:
    return merge(named_events(names, years), events) if names else events
