"""What a trial balance, a budget and a table of rates state. Money is in millionths, with debits positive."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from ledgerwatch_models.history import Series


class StatedBalance(NamedTuple):
    """At the end of `day`. The currency and the entity are empty where the file has no such column."""

    account: str
    currency: str
    entity: str
    day: int
    amount: int


class Budgeted(NamedTuple):
    account: str
    currency: str
    entity: str
    month: int
    amount: int


class Rate(NamedTuple):
    """What one unit is worth in the group's currency, from `day` until the next rate."""

    currency: str
    day: int
    rate: Decimal


class Places:
    """Finds the series that a stated figure is about, where its file has other columns than the ledger."""

    def __init__(self, ledger: Iterable[Series], formerly: Mapping[str, str] | None = None) -> None:
        self._renamed = {former: code for code, former in (formerly or {}).items()}
        self._series: dict[tuple[str, str, str], Series] = {
            series: series for series in map(self.present, ledger)
        }
        self._currencies: dict[str, Counter[str]] = defaultdict(Counter)
        for (currency, entity), count in Counter(one[1:] for one in self._series).items():
            self._currencies[entity][currency] = count
        self._entities = {entity.casefold(): entity for entity in self._currencies}

    @cached_property
    def _by_account(self) -> dict[str, list[Series]]:
        found = defaultdict(list)
        for series in self._series.values():
            found[series.account.casefold()].append(series)
        return found

    @property
    def entities(self) -> list[str]:
        return sorted(self._currencies)

    def present(self, series: Series) -> Series:
        """Under the code that the account has today."""
        code = self._renamed.get(series.account)
        return series._replace(account=code) if code else series

    def posts(self, account: str) -> bool:
        return self._renamed.get(account, account).casefold() in self._by_account

    def find(self, account: str, currency: str, entity: str) -> Series:
        """The entity stays as it was given, perhaps empty, if it is none of the ledger's."""
        only = self._currencies.get(entity, ())
        spelt = account, currency or (next(iter(only)) if len(only) == 1 else ""), entity
        if spelt in self._series and (currency or len(only) == 1):
            return self._series[spelt]
        account = self._renamed.get(account, account)
        posting = self._by_account.get(account.casefold(), [])
        spellings = [series.account for series in posting]
        account = spellings[0] if spellings and account not in spellings else account
        entity = self._entity(entity, {series.entity for series in posting})
        if (usual := self._currencies.get(entity)) is None:
            return Series(account, currency, entity)
        if currency and list(usual) != [""]:
            return Series(account, currency, entity)
        own = [series.currency for series in posting if series.entity == entity]
        return Series(account, max(own or usual, key=usual.__getitem__), entity)

    def _entity(self, given: str, posting: set[str]) -> str:
        if list(self._entities) == [""]:
            return ""
        if given:
            return self._entities.get(given.casefold(), given)
        choices = posting or set(self._currencies)
        return choices.pop() if len(choices) == 1 else ""
