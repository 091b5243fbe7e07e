"""Seeded days of transactions, and the totals and alerts that they must give."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

FIRST_DAY = date(2025, 1, 1)
GRACE_MS = 3_600_000
LOWER, EXPECTED, UPPER = 400, 1000, 1600
"""Every account's band. Only a planted spike leaves it."""
SPIKES = 5
_FIRST_SECOND = 2 * 3600
_CLOCK = [f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}" for second in range(86_400)]

Message = tuple[bytes, bytes]


@dataclass(frozen=True)
class Day:
    index: int
    accounts: int
    lines_per_account: int
    repeats: bool
    """One message in a hundred is sent twice."""

    @property
    def date(self) -> str:
        return str(FIRST_DAY + timedelta(self.index))

    @property
    def count(self) -> int:
        """Of distinct transactions."""
        return self.accounts * self.lines_per_account

    @property
    def spiked(self) -> list[int]:
        return [(self.index * SPIKES + spike) * 7 % self.accounts for spike in range(SPIKES)]

    def totals(self) -> np.ndarray:
        """In cents, summed from the numbers that the messages are printed from."""
        return self._cents.sum(axis=1)

    def messages(self) -> Iterator[Message]:
        """In time order, with accounts in no order."""
        order = np.random.default_rng([1, self.index]).permutation(self.count)
        seconds = np.linspace(_FIRST_SECOND, 86_399, self.count).astype(int)
        ids = np.random.default_rng([2, self.index]).integers(2**63, size=self.count)
        columns, day = (ids, order // self.lines_per_account, self._cents.ravel()[order], seconds), self.date
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for number, (id, account, cents, second) in enumerate(rows):
            message = _message(f"t-{id:016x}", account, f"{day}T{_CLOCK[second]}Z", cents)
            yield message
            if self.repeats and number % 100 == 0:
                yield message

    def closers(self, count: int) -> list[Message]:
        """Transactions of nothing, just past this day's grace period."""
        when = f"{FIRST_DAY + timedelta(self.index + 1)}T{_CLOCK[GRACE_MS // 1000 + 1]}Z"
        return [_message(f"close-{self.index}-{number}", 0, when, 0) for number in range(count)]

    @cached_property
    def _cents(self) -> np.ndarray:
        mean = EXPECTED * 100 // self.lines_per_account
        shape = self.accounts, self.lines_per_account
        cents = np.random.default_rng([0, self.index]).integers(mean * 3 // 4, mean * 5 // 4, shape)
        cents[self.spiked, 0] += 20 * EXPECTED * 100
        return cents


def account_name(number: int) -> str:
    return f"account-{number:06}"


def account_number(name: str) -> int:
    return int(name.removeprefix("account-"))


def _message(id: str, account: int, timestamp: str, cents: int) -> Message:
    value = (
        f'{{"id": "{id}", "account": "account-{account:06}", '
        f'"timestamp": "{timestamp}", "amount": "{cents // 100}.{cents % 100:02}"}}'
    )
    return id.encode(), value.encode()
