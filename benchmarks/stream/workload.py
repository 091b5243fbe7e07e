"""Seeded days of transactions, and the totals and alerts that they must give."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import ClassVar

import numpy as np

from ledgerwatch.engine.lines import series_of

FIRST_DAY = date(2025, 1, 1)
GRACE_MS = 3_600_000
LOWER, EXPECTED, UPPER = 400, 1000, 1600
"""The band of a series of size 1. Only a planted spike leaves it."""
SPIKES = 5
_FIRST_SECOND = 2 * 3600
_CLOCK = [f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}" for second in range(86_400)]

Message = tuple[bytes, bytes]


@dataclass(frozen=True)
class Ledger:
    """The plain job's: accounts of one size, with no entity, currency or details."""

    accounts: int
    source: ClassVar[dict[str, str]] = {}
    """The worker's settings for its messages."""

    @cached_property
    def names(self) -> list[str]:
        return [account_name(number) for number in range(self.accounts)]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.ones(self.accounts)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the series, by `peer_key`."""
        return {peer_key(one.entity, one.account): at for at, one in enumerate(map(series_of, self.names))}

    def day(self, index: int, lines_per_account: int, repeats: bool) -> "Day":
        return Day(index, self.accounts, lines_per_account, repeats)


@dataclass(frozen=True)
class Day:
    index: int
    accounts: int
    lines_per_account: int
    repeats: bool
    """One message in a hundred is sent twice."""
    tolerates_other_alerts: ClassVar[bool] = False

    @property
    def date(self) -> str:
        return str(FIRST_DAY + timedelta(self.index))

    @property
    def count(self) -> int:
        """Of distinct transactions."""
        return self.accounts * self.lines_per_account

    @property
    def planted(self) -> list[str]:
        """What must be alerted on: the accounts that spike."""
        return list(map(account_name, self._spiked))

    def totals(self) -> np.ndarray:
        """In cents, summed from the numbers that the messages are printed from."""
        return self._cents.sum(axis=1)

    def messages(self) -> Iterator[Message]:
        """In time order, with accounts in no order."""
        order = np.random.default_rng([1, self.index]).permutation(self.count)
        ids = np.random.default_rng([2, self.index]).integers(2**63, size=self.count)
        columns = ids, order // self.lines_per_account, self._cents.ravel()[order]
        rows = zip(*(column.tolist() for column in columns), timestamps(self), strict=True)
        return self._repeated(
            _message(f"t-{id:016x}", account, when, cents) for id, account, cents, when in rows
        )

    def closers(self, count: int) -> list[Message]:
        """Transactions of nothing, just past this day's grace period."""
        when = f"{FIRST_DAY + timedelta(self.index + 1)}T{_CLOCK[GRACE_MS // 1000 + 1]}Z"
        return [self._closer(f"close-{self.index}-{number}", when) for number in range(count)]

    def _closer(self, id: str, when: str) -> Message:
        return _message(id, 0, when, 0)

    def _repeated(self, messages: Iterable[Message]) -> Iterator[Message]:
        for number, message in enumerate(messages):
            yield message
            if self.repeats and number % 100 == 0:
                yield message

    @property
    def _spiked(self) -> list[int]:
        return [(self.index * SPIKES + spike) * 7 % self.accounts for spike in range(SPIKES)]

    @cached_property
    def _cents(self) -> np.ndarray:
        mean = EXPECTED * 100 // self.lines_per_account
        shape = self.accounts, self.lines_per_account
        cents = np.random.default_rng([0, self.index]).integers(mean * 3 // 4, mean * 5 // 4, shape)
        cents[self._spiked, 0] += 20 * EXPECTED * 100
        return cents


def timestamps(day: Day) -> list[str]:
    """One for each transaction, evenly through the day."""
    dated, seconds = day.date, np.linspace(_FIRST_SECOND, 86_399, day.count).astype(int)
    return [f"{dated}T{_CLOCK[second]}Z" for second in seconds.tolist()]


def peer_key(entity: str | None, account: str) -> str:
    """What a peer calls a series."""
    return f"{entity}/{account}" if entity else account


def account_name(number: int) -> str:
    return f"account-{number:06}"


def _message(id: str, account: int, timestamp: str, cents: int) -> Message:
    value = (
        f'{{"id": "{id}", "account": "account-{account:06}", '
        f'"timestamp": "{timestamp}", "amount": "{cents // 100}.{cents % 100:02}"}}'
    )
    return id.encode(), value.encode()
