"""The default mode. A regressor draws the expected path, and the backbone gets it as its one covariate."""

from dataclasses import dataclass

import numpy as np

from ledgerwatch_models.embeddings.profiles import typical_day
from ledgerwatch_models.forecasting import cleaning
from ledgerwatch_models.forecasting.allowances import (
    allow_closures,
    allow_moved_postings,
    allow_unscheduled_postings,
    allow_unseen_days,
)
from ledgerwatch_models.forecasting.backbone import Task
from ledgerwatch_models.forecasting.borrowing import Profile, fit_borrowing
from ledgerwatch_models.forecasting.cleaning import Mask
from ledgerwatch_models.forecasting.design import Design
from ledgerwatch_models.forecasting.expected import expected_path
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.forecasting.scale import recent_scale
from ledgerwatch_models.forecasting.shifts import accept_shifts
from ledgerwatch_models.forecasting.timetable import ACTIVE, SPARSE, without_slips
from ledgerwatch_models.history import Floats

CONTEXT_DAYS = 224
"""What the backbone reads. The path already carries the years before."""
BACKBONE_SHARE = 0.35
PEAK = 2.0
"""In typical days. The backbone flattens peaks, and closes too, so it has no say in those."""


@dataclass(frozen=True)
class Draft:
    """A forecast that lacks only the backbone's opinion. Arrays are in units of `unit`, a typical day."""

    unit: float
    scale: float
    task: Task | None
    quantiles: Floats
    """(horizon, LEVELS)."""
    ordinary: Mask
    """(horizon,). The days on which the backbone has a say."""
    event_factor: Floats
    """(horizon,). What events multiply the day by."""
    open_day: Floats
    """(horizon,). For a holiday that shuts the account, the day that it would have been; else NaN."""

    def finish(self, backbone: Floats | None) -> tuple[Floats, Floats]:
        """The quantiles and the eventless median, in money. `backbone` is its answer to `task`, on LEVELS."""
        quantiles = self.quantiles
        if backbone is not None:
            quantiles = quantiles + BACKBONE_SHARE * self.ordinary[:, None] * (backbone - quantiles)
        eventless = np.where(np.isnan(self.open_day), quantiles[:, MEDIAN] / self.event_factor, self.open_day)
        return np.sort(quantiles * self.unit, axis=1) + 0.0, eventless * self.unit + 0.0


def draft(design: Design, past: Floats, flagged: Mask, profile: Profile | None) -> Draft:
    """`past` is the totals of the design's past days, NaN where unknown."""
    horizon = len(design.columns) - design.past
    totals = np.pad(cleaning.without_mistypes(past), (0, horizon), constant_values=np.nan)
    totals, flagged = accept_shifts(design, totals, np.pad(flagged, (0, horizon)), profile)
    posted, totals = totals, _without(totals, cleaning.one_offs(flagged))
    unit = typical_day(totals)
    if not unit:
        ones = np.ones(horizon)
        return Draft(0.0, 0.0, None, np.zeros((horizon, len(LEVELS))), ones < 0, ones, ones * np.nan)

    # Rounding makes the forecast the same in any unit of money, and for either sign.
    totals = without_slips(design.position, (totals / unit).round(6))
    factors = fit_borrowing(design, totals, profile)
    incidents = cleaning.unscored_incidents(totals, factors)
    if (incidents := incidents & cleaning.one_offs(incidents | flagged)).any():
        totals = _without(totals, incidents)
        factors = fit_borrowing(design, totals, profile)
    quantiles = allow_moved_postings(expected_path(design, totals, factors), design.position)
    quantiles = allow_unseen_days(quantiles, totals, design.position, profile)
    # These two read flagged days as well, or what was flagged once would be flagged every time.
    posted = (posted / unit).round(6)
    quantiles = allow_unscheduled_postings(allow_closures(quantiles, posted, design), posted)

    median, holiday = quantiles[:, MEDIAN], design.position.holiday > 0
    usual = np.exp(factors.mean - factors.events)
    busy = (median[design.position.business > 0] > ACTIVE).mean() > 0.8
    shut = holiday & (median <= ACTIVE) & (design.position.weekday < 5) & busy
    active = median > ACTIVE
    ordinary = (active & (median <= PEAK) & (active.mean() > SPARSE))[design.past :]
    return Draft(
        unit=unit,
        scale=abs(unit) * recent_scale(totals[: design.past]),
        task=_task(totals[: design.past], quantiles) if ordinary.any() else None,
        quantiles=quantiles[design.past :],
        ordinary=ordinary,
        event_factor=np.where(active, np.exp(factors.events), 1)[design.past :],
        open_day=np.where(shut, usual, np.nan)[design.past :],
    )


def _without(totals: Floats, days: Mask) -> Floats:
    kept = np.where(days, np.nan, totals)
    return kept if np.isfinite(kept).any() else totals


def _task(past: Floats, quantiles: Floats) -> Task:
    first = max(len(past) - CONTEXT_DAYS, min(int(np.isfinite(past).argmax()), len(past) - 1))
    # One freak day would set the scale on which the backbone sees all the others.
    limit = 2 * np.abs(quantiles[first:]).max()
    return Task(np.clip(past[first:], -limit, limit), quantiles[None, first:, MEDIAN].round(6))
