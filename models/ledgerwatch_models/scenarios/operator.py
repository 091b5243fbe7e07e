"""Event signature transfer: take a completed event's response, and lay it over any model's quantiles."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats
from ledgerwatch_models.scenarios.links import Link

CYCLES = 3
"""A season is fitted on at least this many whole periods."""


@dataclass(frozen=True)
class Signature:
    """Both arrays are in the source's link space."""

    background: Floats
    """(history + event,). What the source would have done without the event."""
    response: Floats
    """(event,). The source less its background."""


@dataclass(frozen=True)
class Controls:
    """How much of a signature the target receives, and when."""

    strength: float = 1.0
    delay: int = 0
    duration: int = 0
    """The steps over which the whole signature plays. 0 means the horizon."""
    cap: float | None = None
    """The largest displacement, in the target's link units."""

    def __post_init__(self) -> None:
        for name in "strength", "delay", "duration":
            if not (isfinite(value := getattr(self, name)) and value >= 0):
                raise InputError(f"the {name} must be 0 or more, not {value}")
        if self.cap is not None and not (isfinite(self.cap) and self.cap > 0):
            raise InputError(f"the cap must be above 0, not {self.cap}")


def fit_background(
    history: Floats, steps: int, period: int = 0, trend: bool = True, zero_is_shut: bool = False
) -> Floats:
    """Level, slope and season fitted jointly on `history`, then extended by `steps`.

    NaN steps are left out of the fit, and a phase of the season that is never seen stays NaN.
    Without `trend` the slope is still fitted, but the level holds from the last step of the history.
    With `zero_is_shut`, a phase that is always 0 takes no slope, which would turn weekends negative.
    """
    if period < 0:
        raise InputError(f"the period must be 0 or more, not {period}")
    known = np.flatnonzero(~np.isnan(history))
    span, least = len(history) - known[0] if known.size else 0, max(CYCLES * period, 2)
    if span < least:
        season = f" with a period of {period}" if period else ""
        raise InputError(f"the source has {span} days before the event; a background{season} needs {least}")
    time = np.arange(len(history) + steps) - (len(history) - 1.0)
    phase = np.arange(len(time)) % max(period, 1)
    seen = np.unique(phase[known])
    if len(known) <= len(seen):
        raise InputError(f"the source has only {len(known)} known days before the event, too few for a slope")
    is_open = np.isin(phase, phase[known[history[known] != 0]]) | (not zero_is_shut)
    design = np.column_stack([time if trend else np.minimum(time, 0), phase[:, None] == seen])
    design *= is_open[:, None]
    weights = np.linalg.lstsq(design[known], history[known])[0]
    return np.where(np.isin(phase, seen), design @ weights, np.nan)


def extract(history: Floats, event: Floats, link: Link, period: int = 0, trend: bool = True) -> Signature:
    """The signature of `event`, the amounts that directly follow `history`."""
    linked = link.forward(history, "the source's history")
    background = fit_background(linked, len(event), period, trend, zero_is_shut=link.name == "relative")
    response = link.forward(event, "the source event") - background[len(history) :]
    if not len(event) or np.isnan(response).any():
        raise InputError("the source event needs an amount, and a background, on each of its days")
    return Signature(background, response)


def displacement(response: Floats, horizon: int, controls: Controls) -> Floats:
    """(horizon,). The response on the target's clock: 0 before it begins, its last value once it ends."""
    steps = np.arange(1, horizon + 1)
    source_steps = len(response) * (steps - controls.delay) / (controls.duration or horizon)
    shift = controls.strength * np.interp(source_steps, np.arange(len(response) + 1), np.r_[0.0, response])
    return shift if controls.cap is None else np.clip(shift, -controls.cap, controls.cap)


def transfer(native: Floats, response: Floats, link: Link, controls: Controls) -> Floats:
    """Steers `native`, (horizon, levels) on any grid. A step that is not displaced is an exact copy."""
    if np.isnan(native).any():
        raise InputError("the native forecast has a missing value")
    shift = displacement(response, len(native), controls)
    moved = shift != 0
    steered = native.astype(np.float64)
    steered[moved] = link.inverse(link.forward(steered[moved], "the native forecast") + shift[moved, None])
    return steered
