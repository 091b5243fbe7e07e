"""The books that are scored, each with its spoiled copies."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from benchmarks.books import devon
from benchmarks.books.mistakes import MATERIAL_QUANTILE
from benchmarks.books.planting import Spoiled, plant
from benchmarks.books.scoring import account_years
from ledgerwatch_models.simulator.company.books import simulate_company
from ledgerwatch_models.simulator.company.daybook import CALENDARS
from ledgerwatch_models.simulator.company.errors import LEAST_DOLLARS

DEVON_BUDGET = 0.5
"""Other items for each active account-year."""
COMPANY_BUDGET = 4
"""False items in its six months."""


@dataclass(frozen=True)
class Books:
    name: str
    lines: pd.DataFrame
    """Unspoiled."""
    copies: list[Spoiled]
    first: date
    last: date
    calendars: tuple[str, ...]
    material: float
    """No planted error is smaller."""
    budget: float
    """The items that the unspoiled books may raise."""
    accounts: pd.DataFrame | None = None


def devon_books(lines, first, last, seeds=()):
    copies = [plant(lines, first, last, seed) for seed in seeds]
    material = lines["amount"].abs().quantile(MATERIAL_QUANTILE)
    budget = DEVON_BUDGET * account_years(lines, first, last)
    return Books("Devon", lines, copies, first, last, (devon.CALENDAR,), material, budget)


def company_books(seed):
    company = simulate_company(seed)
    return Books(
        f"company {seed}",
        company.unspoiled,
        [Spoiled(company.lines, company.errors)],
        company.first,
        company.last,
        CALENDARS,
        LEAST_DOLLARS,
        COMPANY_BUDGET,
        company.accounts,
    )
