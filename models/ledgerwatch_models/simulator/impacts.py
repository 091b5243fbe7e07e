"""Turns impact profiles into day-level effects: first for a family, then for one of its accounts."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ledgerwatch_models.calendar.events import HOLIDAY, Event
from ledgerwatch_models.history import Floats
from ledgerwatch_models.simulator.accounts import Account, ordinary_counts
from ledgerwatch_models.simulator.days import Days, Ints
from ledgerwatch_models.simulator.event_set import Json, Occurrence

COUNT_CAP, AMOUNT_CAP = 8.0, 3.0
TIER_WEIGHTS = {"minor": 0.2, "moderate": 0.4, "major": 0.6}
WINDOW = np.dtype([("event", int), ("day", int), ("count", float), ("amount", float), ("stage", int)])
"""One event's log multipliers on one day. For a cascade, `day` is the number of the month."""
BEFORE, DURING, AFTER, CASCADE = range(4)


@dataclass(frozen=True)
class Release:
    """Volume that an event sends to later days."""

    event: int
    days: Ints
    shares: Floats


@dataclass(frozen=True)
class FamilyImpact:
    events: tuple[Event, ...]
    tiers: Floats
    windows: np.ndarray
    lags: tuple[Release, ...]
    returns: tuple[Release, ...]
    close_shifts: tuple[tuple[int, int], ...]
    """(event, days)."""


@dataclass(frozen=True)
class Activity:
    """What one account is expected to do on each day."""

    gate: Floats
    ordinary: Floats
    count: Floats
    size: Floats
    """Multiplies the account's usual transaction."""
    refunds: Floats
    closes: Ints


def _fade(spec: Json, length: int) -> Floats:
    """Weights from the day nearest the event's start to the farthest."""
    steps = np.arange(length) / length
    fades = {"step": np.ones(length), "linear": 1 - 0.7 * steps, "exponential": np.exp(-2.5 * steps)}
    return fades[spec.get("ramp", "step")]


def _offsets(spec: Json) -> Ints:
    return np.arange(int(min(spec["days"])), int(max(spec["days"])) + 1)


def family_impact(family: str, occurrences: Sequence[Occurrence], days: Days, seed: int) -> FamilyImpact:
    """Draws each occurrence's multipliers from its ranges. All accounts of the family share them."""
    windows: list[tuple[int, int, float, float, int]] = []
    lags: list[Release] = []
    returns: list[Release] = []
    shifts = []
    for number, occurrence in enumerate(occurrences):
        event, impact = occurrence.event, occurrence.impact[family]
        random = np.random.default_rng([seed, zlib.crc32(f"{family} {event.key} {event.start}".encode())])
        start, end = days.column(event.start), days.column(event.end)
        adjustment = random.uniform(*sorted(impact.get("amount_adjustment", (1, 1))))
        stages = [(BEFORE, spec, start - _offsets(spec)) for spec in impact.get("pre_event_phases", ())]
        stages += [(DURING, impact["during_event"], np.arange(start, end + 1))]
        stages += [(AFTER, spec, end + _offsets(spec)) for spec in impact.get("settlement_waves", ())]
        if cascade := impact.get("month_end_cascade"):
            stages += [(CASCADE, cascade, np.searchsorted(days.calendar_closes[:, 1], [start]))]
        for stage, spec, columns in stages:
            count, amount = (random.uniform(*sorted(spec[axis])) for axis in ("count", "amount"))
            for column, weight in zip(columns, _fade(spec, len(columns)), strict=True):
                logs = weight * np.log(count), weight * np.log(amount * adjustment)
                windows.append((number, column, *logs, stage))
        deferred = [(lags, impact["settlement_lag"])] if "settlement_lag" in impact else []
        for releases, spec in deferred + [(returns, spec) for spec in impact.get("return_phases", ())]:
            weights = _fade(spec, len(_offsets(spec)))
            shares = random.uniform(*sorted(spec["fraction"])) * weights / weights.sum()
            releases.append(Release(number, end + _offsets(spec), shares))
        if shift := impact.get("accrual_close_shift"):
            shifts.append((number, int(shift)))
    tiers = np.array([TIER_WEIGHTS[occurrence.tier] for occurrence in occurrences])
    events = tuple(occurrence.event for occurrence in occurrences)
    return FamilyImpact(events, tiers, np.array(windows, WINDOW), tuple(lags), tuple(returns), tuple(shifts))


def _strengths(account: Account, impact: FamilyImpact) -> Floats:
    """(events,). The power to which this account raises its family's multipliers."""
    holiday, promotion, magnitude = account.sensitivities
    axis = [
        event.touches(account.name) * (holiday if event.kind == HOLIDAY else promotion)
        for event in impact.events
    ]
    return np.asarray(np.array(axis) * (1 + (magnitude - 0.5) * impact.tiers))


def _closes(account: Account, impact: FamilyImpact, days: Days) -> Ints:
    closes = account.closes(days).copy()
    for number, shift in impact.close_shifts:
        event = impact.events[number]
        if event.touches(account.name):
            near = np.abs(closes - days.column(event.start)).min(axis=1) <= 3
            if account.business_close:
                open_days = np.flatnonzero(days.open)
                closes[near] = open_days[np.searchsorted(open_days, closes[near]) + shift]
            else:
                closes[near] += shift
    return closes


def _dominant(account: Account, impact: FamilyImpact, closes: Ints, days: Days) -> np.ndarray:
    """The account's windows, with only the strongest left on each day."""
    cascades = np.repeat(impact.windows[impact.windows["stage"] == CASCADE], 2)
    cascades["day"] = closes[cascades["day"], np.arange(len(cascades)) % 2]
    windows = np.concatenate([impact.windows[impact.windows["stage"] != CASCADE], cascades])
    windows["day"] += account.settlement_delay * (windows["stage"] == AFTER) * (account.family == "cash")
    strengths = _strengths(account, impact)[windows["event"]]
    windows["count"] = np.minimum(windows["count"] * strengths, np.log(COUNT_CAP))
    windows["amount"] = np.minimum(windows["amount"] * strengths, np.log(AMOUNT_CAP))
    windows = windows[(windows["day"] >= 0) & (windows["day"] < len(days))]
    windows = windows[np.argsort(-np.abs(windows["count"] + windows["amount"]), kind="stable")]
    return np.asarray(windows[np.unique(windows["day"], return_index=True)[1]])


def activity(account: Account, impact: FamilyImpact, days: Days) -> Activity:
    closes = _closes(account, impact, days)
    gate, ordinary = ordinary_counts(account, days, closes)
    windows = _dominant(account, impact, closes, days)
    count, size = ordinary.copy(), np.ones(len(days))
    count[windows["day"]] *= np.exp(windows["count"])
    size[windows["day"]] = np.exp(windows["amount"])

    extra = (gate * (count - ordinary))[windows["day"]]
    during = windows["stage"] == DURING
    changed = np.bincount(windows["event"], extra * during, len(impact.events))
    sold = np.bincount(windows["event"], np.maximum(extra, 0), len(impact.events))
    booking_days = np.flatnonzero((gate == 1) & ~days.holiday)
    deferred = np.zeros(len(impact.events))
    later, refunds = np.zeros(len(days)), np.zeros(len(days))
    for volumes, releases, into in (np.abs(changed), impact.lags, later), (sold, impact.returns, refunds):
        for release in releases:
            slots = np.searchsorted(booking_days, release.days)
            held = slots < len(booking_days)
            np.add.at(into, booking_days[slots[held]], volumes[release.event] * release.shares[held])
    for lag in impact.lags:
        deferred[lag.event] = lag.shares.sum()
    # A holiday's lost volume is already missing from its day. Deferred extra volume must leave its own.
    count[windows["day"]] -= np.maximum(extra, 0) * during * deferred[windows["event"]]
    return Activity(gate, ordinary, np.minimum(count + later, COUNT_CAP * ordinary), size, refunds, closes)
