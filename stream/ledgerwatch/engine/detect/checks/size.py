"""How large a ledger is, and so what is material in it."""

import msgspec
import numpy as np

from ledgerwatch.engine.detect.checks.columns import Columns
from ledgerwatch.engine.detect.checks.timeline import Keys, text_key
from ledgerwatch.engine.published import Severity
from ledgerwatch_models.history import Floats

MATERIAL_QUANTILE = 0.97
CROWDED = 3000
"""Material lines in a year."""
ACTIVE_DAYS = 273
"""An account is active if it has had a line in so many."""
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
    crowding: float = 0.0
    """The evidence that one line loses for being among very many, of which some look odd by chance."""

    @staticmethod
    def of(lines: Columns, day: int) -> "Size":
        year = lines.day > day - 365
        size = Size(accounts=len(np.unique(lines.series[lines.day > day - ACTIVE_DAYS])))
        material_lines = (1 - MATERIAL_QUANTILE) * lines.count[year].sum()
        size.crowding = float(np.log(np.clip(material_lines / CROWDED, 1, 10)))
        for currency in np.unique(lines.currency).tolist():
            own = lines.currency == currency
            own = own & year if (own & year).any() else own
            amounts = lines.amount[own]
            ranked = np.sort(np.abs(amounts[lines.single[own] & (amounts != 0)]))[::-1]
            counted = len(ranked) + int(lines.count[own & lines.summed].sum())
            rank = min(int(counted * (1 - MATERIAL_QUANTILE)), len(ranked) - 1)
            size.material[currency] = float(ranked[rank]) if len(ranked) else np.inf
            sides = amounts[amounts > 0].sum(), -amounts[amounts < 0].sum()
            size.flow[currency] = float(max(sides)) / len(np.unique(lines.day[own]))
        return size

    def materials(self, currencies: Keys) -> Floats:
        known = np.array(sorted(self.material), np.uint64)
        amounts = np.array([self.material[key] for key in known.tolist()])
        return amounts[known.searchsorted(currencies)]

    def in_material_lines(self, gap: float, currency: str) -> float:
        return abs(gap) / self.material.get(text_key(currency), np.inf)

    def severity(self, gap: float, currency: str) -> Severity | None:
        """None for a currency that has had no lines."""
        if (key := text_key(currency)) not in self.material:
            return None
        least, most = (share * self.flow[key] for share in MAJOR_DAYS)
        major = min(max(MAJOR_LINES * self.material[key], least), most)
        if abs(gap) >= major:
            return "major"
        return "moderate" if abs(gap) >= MODERATE * major else "minor"
