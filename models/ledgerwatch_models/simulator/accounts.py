"""The four account families, and one account drawn from its family's ranges."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch_models.history import Floats
from ledgerwatch_models.simulator.days import Days, Ints

Range = tuple[float, float]
Week = tuple[float, ...]
CLOSE_PROBABILITY = 0.995
OFF_CYCLE_SCALE = 0.03
CLOSE_WEIGHTS = (0.55, 1.0)
QUARTER_END, YEAR_END = 1.35, 1.8


@dataclass(frozen=True)
class Family:
    prefix: int
    weeks: tuple[Week, ...]
    """Weekly templates from Monday. One with a zero weekend makes a business-day account."""
    count: Range
    amount: Range
    month_end: Range
    season: Range
    sensitivities: tuple[Range, Range, Range]
    """Beta shapes: to holidays, to promotions and to an event's magnitude."""


_OFFICE = (1, 1, 1, 1, 1, 0, 0)
_MONDAY_BATCH = (1.6, 1, 0.95, 0.95, 1, 0, 0)
_FRIDAY_SPIKE = (1.2, 1, 0.95, 1, 1.45, 0, 0)
_QUIET_WEEKEND = (1.05, 1, 1, 1, 1.05, 0.7, 0.6)
_SETTLING = (1.3, 1, 0.95, 0.95, 1.2, 0.55, 0.5)
_FLAT = (1, 1, 1, 1, 1, 1, 1)
_BUSY_WEEKEND = (0.9, 0.85, 0.9, 0.95, 1.1, 1.4, 1.25)
FAMILIES = {
    "cash": Family(
        1, (_MONDAY_BATCH, _OFFICE, _FRIDAY_SPIKE), (50, 130), (300, 1500), (0.9, 1.35), (0, 0.06),
        ((18, 2), (4, 4), (4, 4)),
    ),
    "receivable": Family(
        3, (_QUIET_WEEKEND, _SETTLING), (45, 140), (350, 1800), (0.95, 1.3), (0.02, 0.12),
        ((5, 3), (8, 2), (5, 3)),
    ),
    "accrual": Family(2, (_FLAT,), (30, 90), (1500, 9000), (1, 1), (0, 0), ((2, 6), (2, 5), (3, 3))),
    "revenue": Family(
        4, (_FLAT, _BUSY_WEEKEND, _BUSY_WEEKEND, _OFFICE), (60, 200), (250, 1400), (1, 1.2), (0.05, 0.2),
        ((6, 3), (9, 2), (5, 3)),
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Account:
    name: str
    family: str
    week: Floats
    count: float
    """Transactions on an ordinary active day."""
    dispersion: float
    """The negative binomial's shape: the larger, the more regular."""
    amount: float
    amount_sigma: float
    sign: int
    contra_share: float
    """The share of transactions with the opposite sign."""
    off_day_probability: float
    """Of activity at a weekend (business-day accounts) or between closes (accruals)."""
    business_close: bool
    month_end: float
    season: float
    trend: float
    """Log growth in a year."""
    sensitivities: Floats
    settlement_delay: int

    def closes(self, days: Days) -> Ints:
        return days.business_closes if self.business_close else days.calendar_closes


def draw_account(number: int, random: np.random.Generator) -> Account:
    name = list(FAMILIES)[number % len(FAMILIES)]
    family = FAMILIES[name]
    accrual = name == "accrual"
    week = family.weeks[random.integers(len(family.weeks))] * random.lognormal(0, 0.04, 7)
    regularity = random.beta(4, 3)
    return Account(
        name=f"{family.prefix}{number // len(FAMILIES):03d}-{name}",
        family=name,
        week=np.ones(7) if accrual else week,
        count=float(np.exp(random.uniform(*np.log(family.count)))),
        dispersion=30 * 5**regularity,
        amount=float(np.exp(random.uniform(*np.log(family.amount)))),
        amount_sigma=random.uniform(0.6, 0.9) * (1.2 - 0.4 * regularity),
        sign=-1 if accrual and random.random() < 0.5 else 1,
        contra_share=random.uniform(0, 0.08) if name == "cash" else 0.0,
        off_day_probability=random.uniform(0.03, 0.15) * (random.random() < 0.5),
        business_close=random.random() < 0.5 if accrual else not week[6],
        month_end=max(1.0, random.uniform(*family.month_end)),
        season=random.uniform(*family.season),
        trend=random.choice([-0.5, 0, 1]) * random.uniform(0.03, 0.15),
        sensitivities=np.array([random.beta(*shape) for shape in family.sensitivities]),
        settlement_delay=int(random.random() < 0.3),
    )


def ordinary_counts(account: Account, days: Days, closes: Ints) -> tuple[Floats, Floats]:
    """Each day's chance of activity and its expected count if active, with no events."""
    shape = account.week[days.weekday]
    gate = np.ones(len(days))
    if account.family == "accrual":
        shape, gate = np.zeros(len(days)), np.zeros(len(days))
        month = np.arange(len(closes))[:, None] % 12 + 1
        shape[closes] = np.select([month == 12, month % 3 == 0], [YEAR_END, QUARTER_END], 1) * CLOSE_WEIGHTS
        gate[closes] = CLOSE_PROBABILITY
    else:
        shape[closes] *= account.month_end
    off = shape == 0
    gate[off], shape[off] = account.off_day_probability, OFF_CYCLE_SCALE
    years = np.arange(len(days)) / 365.25
    season = 1 + account.season * np.cos(2 * np.pi * (years - 0.92))  # peaks in early December
    return gate, account.count * shape * season * np.exp(account.trend * years)
