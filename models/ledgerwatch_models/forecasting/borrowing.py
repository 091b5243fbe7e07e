"""What an account can take from its profile: how the profile's average account lives through the calendar."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache

import numpy as np

from ledgerwatch_models.embeddings.artefact import PATH_DAYS, Embeddings
from ledgerwatch_models.forecasting.design import Design
from ledgerwatch_models.forecasting.learning import SMALL_CHANGE
from ledgerwatch_models.forecasting.loglinear import Factors, fit_profile
from ledgerwatch_models.forecasting.store import fingerprint
from ledgerwatch_models.history import Floats

LEAST_ACTIVE_DAYS = 14


@dataclass(frozen=True, eq=False)
class Profile:
    design: Design
    totals: Floats
    """(days,). NaN from the origin on, and from where the embeddings stopped learning."""

    @cached_property
    def digest(self) -> bytes:
        return fingerprint(self.totals)

    @cached_property
    def factors(self) -> Factors:
        return fit_profile(self.design, np.log(self.totals))


@lru_cache(maxsize=64)
def borrow(embeddings: Embeddings, name: str, design: Design, origin: date) -> Profile | None:
    """None if the embeddings know too little of this profile before `origin`."""
    if name not in embeddings.profiles:
        return None
    totals = np.full(len(design.columns), np.nan)
    days = np.arange(design.past)
    held = days + PATH_DAYS - (embeddings.until - (origin - timedelta(design.past))).days
    known = (held >= 0) & (held < PATH_DAYS)
    totals[days[known]] = embeddings.paths[embeddings.profiles.index(name), held[known]]
    totals[~(totals > SMALL_CHANGE)] = np.nan
    if np.isfinite(totals).sum() < LEAST_ACTIVE_DAYS:
        return None
    return Profile(design, totals)
