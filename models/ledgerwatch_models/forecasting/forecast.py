"""What a forecaster returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.history import Floats, Series

Mode = Literal["impact", "none", "binary", "same-day", "lag", "phase"]
LEVELS = (0.02, 0.05, 0.1, 0.5, 0.9, 0.95, 0.98)
LOWER, MEDIAN, UPPER = 0, 3, 6
WARM_UP_DAYS = 21
"""A new account is first forecast once it is this old."""


@dataclass(frozen=True)
class Forecast:
    """Consecutive days from `start`, in each series' own units."""

    series: tuple[Series, ...]
    start: date
    quantiles: Floats
    """(series, days, LEVELS), rising along the last axis."""
    scale: Floats
    """(series,). The size of a recent active day, against which a gap is material or not."""
    eventless: Floats
    """(series, days). The median had no event been in the calendar."""
    analogues: Mapping[tuple[Series, date], tuple[str, ...]] = field(default_factory=dict)
    """The past events that steered a day of a first-time event. An empty tuple: none was found."""
    unsure: NDArray[np.bool_] | None = None
    """(series, days). The band mixes different outcomes, so any total inside it is ordinary."""
    during: NDArray[np.bool_] | None = None
    """(series, days). An event other than a holiday is under way. Without it, any day may be such a day."""
    absent: Floats | None = None
    """(series, days). The chance that nothing is posted."""
    plausible: Floats | None = None
    """(series, days, 2). Where a posting may or may not come, the least and most that one could well be."""
    closing: Floats | None = None
    """(series, days). The total that would close the year, or 0 on a day that cannot."""
    tails: Floats | None = None
    """(series, days, 2). Below and above the band, as `tails.tail_weights` gives them."""
