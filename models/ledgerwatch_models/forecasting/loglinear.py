"""A posting as a product: level, season, weekday, close, and the events in play."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ledgerwatch_models.calendar.position import Ints
from ledgerwatch_models.forecasting.design import Design, Group, Part
from ledgerwatch_models.forecasting.learning import SMALL_CHANGE, Span
from ledgerwatch_models.forecasting.ridge import fit_ridge
from ledgerwatch_models.history import Floats

PRIORS = {
    Group.LEVEL: 3.0,
    Group.WALK: 0.015,
    Group.SEASON: 0.07,
    Group.WEEKDAY: 0.2,
    Group.PERIOD: 0.1,
    Group.DURING: 0.4,
    Group.AROUND: 0.1,
    Group.KIND: 0.1,
    Group.BORROWED: 0.3,
    Group.CLOSE: 0.1,
    Group.TIMETABLE: 0.5,
    Group.MONTH: 0.03,
    Group.TREND: 0.1,
    Group.SHIFT: 2.0,
}
"""Each group's standard deviation before any data, in log units."""
OWN_SHARE = 0.2
"""How much of an event's prior spread is left once the profile has had its say."""
KNEES = (0.05, 0.5, 5.0)
"""In typical days. Totals far above the knee vary in proportion, and those below it by differences."""


@dataclass(frozen=True)
class Factors:
    """A profile's days, as logarithms. The three parts add up to the day, less its level."""

    calendar: Floats
    holidays: Floats
    events: Floats
    variance: Floats


@dataclass(frozen=True)
class AccountFit:
    """One item for each day. A past day's mean is that of a fit without it."""

    mean: Floats
    level: Floats
    events: Floats
    """Two of the parts of `mean`."""
    variance: Floats
    """Of `mean`, noise aside."""
    noise: float


def to_scale(totals: Floats, knee: float) -> Floats:
    """Like a logarithm around a typical day, but it passes through zero, so totals may have either sign."""
    return np.asarray(np.hypot(1, knee) * (np.arcsinh(totals / knee) - np.arcsinh(1 / knee)))


def from_scale(values: Floats, knee: float) -> Floats:
    return np.asarray(knee * np.sinh(np.clip(values / np.hypot(1, knee) + np.arcsinh(1 / knee), -20, 20)))


def knee_of(totals: Floats, lag: int) -> float:
    """Stray cents have wild ratios, so the days of real work must call for a higher knee as well."""
    real = np.where(np.abs(totals) > 2 * SMALL_CHANGE, totals, np.nan)
    return min(_likeliest_knee(totals, lag), _likeliest_knee(real, lag))


def _likeliest_knee(totals: Floats, lag: int) -> float:
    """The knee under which changes over `lag` items are likeliest, by Box and Cox's method."""
    known = np.isfinite(totals[lag:] + totals[:-lag])
    later, earlier = totals[lag:][known], totals[:-lag][known]
    if len(later) < 10:
        return KNEES[0]
    knees = np.array(KNEES)[:, None]
    changes = np.abs(np.arcsinh(later / knees) - np.arcsinh(earlier / knees)).mean(axis=1)
    costs = np.log(changes + 1e-9) + np.log(np.hypot(later, knees)).mean(axis=1)
    # Events and seasons multiply, so ratios stand unless they are clearly worse.
    return KNEES[int(np.argmin(costs + 0.03 * np.arange(len(KNEES))))]


def shift_columns(days: Ints, sizes: Floats, shifts: Sequence[Span]) -> Floats:
    """A step up to each lasting run, and one back from it once the days after it can tell its size."""
    steps = days[:, None] >= np.array(shifts, np.int64).ravel()
    return np.asarray(steps[:, steps[np.isfinite(sizes)].sum(axis=0) > 1], dtype=float)


def fit_profile(design: Design, logs: Floats) -> Factors:
    """For a profile's average account."""
    fit = fit_ridge(design.columns, logs, design.groups, priors(design.groups))
    rhythm = np.isin(design.groups, (Group.WEEKDAY, Group.PERIOD, Group.CLOSE))
    calendar, holidays, events = (
        design.columns @ (fit.weights * chosen)
        for chosen in (rhythm, design.parts == Part.HOLIDAY, design.parts == Part.EVENT)
    )
    # An account is part of its profile, so it must not be handed its own day back as a prediction.
    # On a well-known day that correction would be a faint, exact copy of the day, which a fit could magnify.
    left_out = fit.mean - design.columns @ fit.weights
    events += left_out * (fit.variance > 0.2 * fit.noise**2)
    return Factors(calendar, holidays, events, fit.variance)


def fit_account(
    design: Design, sizes: Floats, extra: Mapping[Group, Floats], profile: Factors | None
) -> AccountFit:
    """The account takes its profile's factors at a strength of its own, and adds what is peculiar to it."""
    blocks, borrowed = dict(extra), np.zeros(len(sizes))
    if profile:
        borrowed = profile.calendar + profile.holidays + profile.events
        # An account may settle a day later than its profile does.
        later = -np.diff(profile.events, prepend=0) * (design.position.since_event > 0)
        blocks[Group.BORROWED] = np.column_stack([profile.calendar, profile.holidays, profile.events, later])
    columns = np.hstack([design.columns, *blocks.values()])
    groups = np.concatenate([design.groups, *([group] * block.shape[1] for group, block in blocks.items())])
    groups = groups.astype(np.int64)
    of_events = np.pad(design.parts != Part.CALENDAR, (0, len(groups) - len(design.parts)))
    fit = fit_ridge(
        columns, sizes - borrowed, groups, priors(groups) * np.where(of_events & bool(profile), OWN_SHARE, 1)
    )

    lent = np.flatnonzero(groups == Group.BORROWED)
    of_events[lent[1:]] = True
    events, variance = columns @ (fit.weights * of_events), fit.variance
    if profile:
        events += profile.holidays + profile.events
        variance = variance + profile.variance * np.clip(1 + fit.weights[lent[2]], 0, 1) ** 2
    level = columns @ (fit.weights * np.isin(groups, (Group.LEVEL, Group.WALK)))
    return AccountFit(fit.mean + borrowed, level, events, variance, fit.noise)


def priors(groups: Ints) -> Floats:
    return np.take([PRIORS[group] for group in Group], groups)
