"""How much is at stake in several alerts."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar

Amount = TypeVar("Amount", float, Decimal)


class Stake(NamedTuple, Generic[Amount]):
    amount: Amount
    currency: str
    direction: str
    incident: str | None


def counted_once(stakes: Iterable[Stake[Amount]]) -> dict[str, Amount]:
    """By currency. In an incident, each error shows in debits and in credits: the larger side counts."""
    sides: defaultdict[tuple[str, object], dict[str, Amount]] = defaultdict(dict)
    for amount, currency, direction, incident in stakes:
        own = sides[currency, incident or (direction,)]
        own[direction] = own.get(direction, 0) + amount
    sums: dict[str, Amount] = {}
    for (currency, _), own in sides.items():
        sums[currency] = sums.get(currency, 0) + max(own.values())
    return sums
