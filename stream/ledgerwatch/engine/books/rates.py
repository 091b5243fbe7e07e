"""Translation into the group's currency. A missing rate is an error, and never 1."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.books.stated import Rate
from ledgerwatch.engine.days import month_end, to_date
from ledgerwatch.engine.money import Limbs
from ledgerwatch_models.errors import InputError

_CENT = 10_000
_PLACES = Decimal("1e-12")


class MissingRate(InputError):
    pass


class Rates:
    def __init__(self, rates: Iterable[Rate], currencies: Iterable[str]) -> None:
        """`currencies` are the ledger's."""
        self._rates: dict[str, list[Rate]] = defaultdict(list)
        for rate in sorted(rates):
            self._rates[rate.currency].append(rate)
        at_par = [code for code, own in self._rates.items() if all(one.rate == 1 for one in own)]
        self._unrated = sorted(set(currencies) - self._rates.keys())
        # A table may list the group's own currency at 1. Any currency that it leaves out is then missing.
        candidates = at_par[:1] or self._unrated
        self.currency = None if len(candidates) > 1 else "".join(candidates)
        """The group's: None if several lack a rate, and empty if nothing names it."""

    def on(self, currency: str, day: int) -> Decimal:
        if currency == self.currency:
            return Decimal(1)
        if not (own := self._rates.get(currency)):
            raise MissingRate(self.lacking())
        if not (known := bisect_right(own, day, key=lambda rate: rate.day)):
            first = to_date(own[0].day)
            raise MissingRate(f"there is no rate for {currency} on {to_date(day)}. Its first is from {first}")
        return own[known - 1].rate

    def average(self, currency: str, month: int, since: int = 0) -> Decimal:
        """Over the month's days, but none before `since`, when the books began."""
        days = range(min(max(month, since), month_end(month)), month_end(month) + 1)
        mean = sum((self.on(currency, day) for day in days), Decimal(0)) / len(days)
        return mean.quantize(_PLACES).normalize()

    def worth(self, amount: float, currency: str, day: int) -> float:
        """In the group's currency, to rank by."""
        return amount * float(self.on(currency, day))

    def lacking(self) -> str:
        """Why some of the ledger's currencies cannot be translated on any day, or nothing."""
        missing = [code or "lines with no currency" for code in self._unrated if code != self.currency]
        if not missing:
            return ""
        return (
            f"there is no rate for {' or '.join(missing)}. "
            "Give --rates a rate for every currency but the group's own"
        )


def translated(amounts: Limbs, rate: Decimal) -> Limbs:
    """Each to the nearest cent, and a half away from zero."""
    cents = money.to_floats(amounts) * (100 * float(rate))
    # Floats round rightly but for huge amounts and near a half, where integers decide.
    doubtful = (np.abs(cents) > 1e12) | (np.abs(cents % 1 - 0.5) < 0.01)
    high, low = np.divmod(np.rint(np.where(doubtful, 0, cents)).astype(np.int64), money.BASE // _CENT)
    found = np.column_stack([high, low * _CENT])
    times, per = rate.as_integer_ratio()
    for at, amount in zip(np.flatnonzero(doubtful).tolist(), money.to_ints(amounts[doubtful]), strict=True):
        whole = (2 * abs(amount) * times + per * _CENT) // (2 * per * _CENT)
        found[at] = divmod(whole * (_CENT if amount > 0 else -_CENT), money.BASE)
    return found
