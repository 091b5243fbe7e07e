"""Anomalies, injected into clean transactions and labelled. docs/simulator.md derives the mix."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from ledgerwatch_models.calendar.events import HOLIDAY, Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats
from ledgerwatch_models.simulator.accounts import Account
from ledgerwatch_models.simulator.days import Days, Ints
from ledgerwatch_models.simulator.impacts import Activity
from ledgerwatch_models.simulator.postings import Postings, draw_amounts

AFFECTED_SHARE = 0.3
SEVERITIES = ("minor", "moderate", "major")
SIZES = {
    "magnitude_spike": ((1.8, 2.5), (2.5, 4), (4, 8)),  # multiplies the day
    "magnitude_drop": ((0.4, 0.6), (0.2, 0.4), (0.02, 0.2)),
    "sign_reversal": ((-0.6, -0.3), (-1, -0.6), (-1, -1)),
    "gradual_drift": ((1.5, 2), (2, 3), (3, 4)),  # multiplies the last day
    "holiday_activity": ((0.4, 0.7), (0.7, 1.2), (1.2, 2)),  # ordinary days' worth added
    "missing_month_end": ((0.6, 0.8), (0.8, 0.95), (1, 1)),  # the share that is missing
    "missing_event_response": ((0.6, 0.8), (0.8, 0.95), (1, 1)),
}
_SALES = dict.fromkeys(("magnitude_spike", "magnitude_drop", "sign_reversal", "missing_event_response"), 0.25)
MIX = {
    "cash": {"magnitude_spike": 0.42, "magnitude_drop": 0.42, "holiday_activity": 0.1, "gradual_drift": 0.06},
    "receivable": _SALES,
    "accrual": {"magnitude_spike": 0.5, "missing_month_end": 0.5},
    "revenue": _SALES,
}
DRIFT_DAYS = (10, 21)
LEAST_RESPONSE = 1.3
"""A response can only go missing where there is one to miss."""


@dataclass(frozen=True)
class Plant:
    """An anomaly to inject. Dates are inclusive; `size` is drawn from the severity's range unless given."""

    account: str
    type: str
    start: date
    end: date
    severity: str = "major"
    size: float | None = None


@dataclass(frozen=True)
class Label:
    id: str
    account: str
    family: str
    type: str
    severity: str
    start: date
    end: date
    days: tuple[date, ...]
    """The days whose total changed."""
    event: str
    description: str
    parameters: Mapping[str, float]


def draw_plants(
    account: Account, activity: Activity, events: Sequence[Event], days: Days, random: np.random.Generator
) -> Iterator[Plant]:
    """One to three draws a year. One that falls on an idle day, or on another anomaly, is lost."""
    if random.random() >= AFFECTED_SHARE:
        return
    taken = np.zeros(len(days), dtype=bool)
    mix = MIX[account.family]
    for year in np.unique(days.year):
        for _ in range(random.integers(1, 4)):
            kind = str(random.choice(list(mix), p=list(mix.values())))
            span = _place(kind, np.flatnonzero(days.year == year), activity, events, days, random)
            if len(span) and not taken[span].any():
                taken[span] = True
                yield Plant(
                    account.name, kind, days.day(span[0]), days.day(span[-1]), str(random.choice(SEVERITIES))
                )


def _place(
    kind: str,
    year: Ints,
    activity: Activity,
    events: Sequence[Event],
    days: Days,
    random: np.random.Generator,
) -> Ints:
    day = random.choice(year)
    if kind == "gradual_drift":
        return np.arange(day, min(day + random.integers(*DRIFT_DAYS, endpoint=True), len(days)))
    if kind == "missing_month_end":
        return np.asarray(activity.closes[(activity.closes == day).any(axis=1)].ravel())
    if kind == "holiday_activity":
        spans = [np.array([holiday]) for holiday in year[days.holiday[year]]]
    elif kind == "missing_event_response":
        response = _response(activity) * (activity.gate == 1)
        promotions = [e for e in events if e.kind != HOLIDAY and e.start.year == days.year[day]]
        spans = [np.arange(days.column(e.start), min(days.column(e.end) + 1, len(days))) for e in promotions]
        spans = [span for span in spans if response[span].max() >= LEAST_RESPONSE]
    else:
        spans = [np.array([day])] if activity.gate[day] > 0.5 and not days.holiday[day] else []
    return spans[random.integers(len(spans))] if spans else year[:0]


def _response(activity: Activity) -> Floats:
    return activity.count * activity.size / activity.ordinary


def inject(
    plant: Plant,
    postings: Postings,
    account: Account,
    activity: Activity,
    events: Sequence[Event],
    days: Days,
    random: np.random.Generator,
) -> tuple[Postings, Label | None]:
    """The changed transactions, and their label unless no total changed."""
    if plant.type not in SIZES or plant.severity not in SEVERITIES:
        raise InputError(f"{plant}: the types are {', '.join(SIZES)}; the severities {', '.join(SEVERITIES)}")
    if not 0 <= days.column(plant.start) <= days.column(plant.end) < len(days):
        raise InputError(f"{plant}: its dates must be in order and within the simulated years")
    drawn = random.uniform(*SIZES[plant.type][SEVERITIES.index(plant.severity)])
    size = round(drawn, 3) if plant.size is None else plant.size
    span = np.arange(days.column(plant.start), days.column(plant.end) + 1)
    factors, added = np.ones(len(days)), np.zeros(len(days), np.int64)
    if plant.type == "holiday_activity":
        added[span] = np.ceil(size * account.count)
    elif plant.type == "gradual_drift":
        factors[span] = np.linspace(1, size, len(span) + 1)[1:]
    elif plant.type == "missing_month_end":
        factors[span] = 1 - size
    elif plant.type == "missing_event_response":
        factors[span] = 1 - size * (1 - 1 / _response(activity)[span])
    else:
        factors[span] = size
    if plant.type in ("gradual_drift", "missing_event_response"):
        # A weekend's stray cents are not worth a label, so they are left as they were.
        factors[(activity.gate < 0.5) | (_response(activity) < 0.2)] = 1
    changed = postings.scaled(factors) + draw_amounts(account, added, np.ones(len(days)), random)
    columns = np.flatnonzero(changed.totals != postings.totals)
    if not len(columns):
        return postings, None
    dates = tuple(days.day(column) for column in columns.tolist())
    during = (
        e.name for e in events if e.start <= dates[-1] and dates[0] <= e.end and e.touches(account.name)
    )
    return changed, Label(
        id=f"{account.name}-{dates[0]:%Y%m%d}",
        account=account.name,
        family=account.family,
        type=plant.type,
        severity=plant.severity,
        start=dates[0],
        end=dates[-1],
        days=dates,
        event=next(during, ""),
        description=f"{plant.severity} {plant.type.replace('_', ' ')} of size {size:g}",
        parameters={"size": size},
    )
