"""How large a ledger is, and so what is material in it."""

import msgspec
import numpy as np

from ledgerwatch.engine.books.keys import Keys, text_key
from ledgerwatch.engine.published import Severity
from ledgerwatch_models.history import Floats

MATERIAL_QUANTILE = 0.97
MAJOR_LINES, MAJOR_DAYS = 5, (0.01, 0.75)
"""A gap of so many material lines is major, but within these shares of an average day's flow."""
MODERATE = 0.2
"""Of a major gap."""


class Size(msgspec.Struct):
    """By its last year."""

    material: dict[int, float] = {}
    """For each currency, the 97th percentile line."""
    flow: dict[int, float] = {}
    """For each currency, the larger of debits and credits on an average day with lines."""
    accounts: int = 0

    def measure(self, currency: int, largest: Floats, count: int, flow: float) -> None:
        """`largest` has the sizes of at least the largest few in a hundred of `count` lines."""
        sizes = largest[largest > 0]
        rank = min(int(max(count, 0) * (1 - MATERIAL_QUANTILE)), len(sizes) - 1)
        self.material[currency] = float(-np.partition(-sizes, rank)[rank]) if len(sizes) else np.inf
        self.flow[currency] = flow

    def materials(self, currencies: Keys) -> Floats:
        """Nothing is material in a currency that has had no lines, only withdrawals."""
        amounts = np.full(len(currencies), np.inf)
        for currency, amount in self.material.items():
            amounts[currencies == np.uint64(currency)] = amount
        return amounts

    def material_in(self, currency: str) -> float:
        return self.material.get(text_key(currency), np.inf)

    def severity(self, gap: float, currency: str) -> Severity | None:
        """None for a currency that has had no lines."""
        if (key := text_key(currency)) not in self.material:
            return None
        least, most = (share * self.flow[key] for share in MAJOR_DAYS)
        major = min(max(MAJOR_LINES * self.material[key], least), most)
        if abs(gap) >= major:
            return "major"
        return "moderate" if abs(gap) >= MODERATE * major else "minor"
