"""The spaces in which an event's response is taken to be additive."""

from dataclasses import dataclass
from math import isfinite
from typing import Literal

import numpy as np

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats

LinkName = Literal["log", "relative", "logit"]


@dataclass(frozen=True)
class Link:
    """`log` for positive amounts, `relative` for signed ones (amount / scale), `logit` within bounds."""

    name: LinkName = "log"
    scale: float = 1.0
    """Negative for an account of credits, so that a rise means more of them."""
    bounds: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        low, high = self.bounds
        if self.name not in ("log", "relative", "logit"):
            raise InputError(f"the link must be log, relative or logit, not {self.name!r}")
        if not (isfinite(self.scale) and self.scale != 0):
            raise InputError(f"the relative link needs a scale other than 0, not {self.scale:g}")
        if not (isfinite(high - low) and low < high):
            raise InputError(f"the logit link needs finite bounds, lower first, not {low:g} and {high:g}")

    def forward(self, values: Floats, what: str) -> Floats:
        """NaN stays NaN. `what` names the values in an error."""
        low, high = self._support
        outside = values[(values <= low) | (values >= high)]
        if outside.size:
            need = {
                "log": "amounts above 0; the relative link allows zeros and signs",
                "relative": "finite amounts",
                "logit": f"amounts strictly between {low:g} and {high:g}",
            }[self.name]
            raise InputError(f"{what} holds {outside[0]:g}, but the {self.name} link needs {need}")
        if self.name == "relative":
            return values / self.scale
        return np.log(values) if self.name == "log" else np.log(values - low) - np.log(high - values)

    def inverse(self, linked: Floats) -> Floats:
        """Refuses a result that rounds onto the edge of the support, where quantiles would merge."""
        low, high = self._support
        with np.errstate(over="ignore"):
            if self.name == "logit":
                values = low + (high - low) / (1 + np.exp(-linked))
            else:
                values = np.exp(linked) if self.name == "log" else linked * self.scale
        if ((values <= low) | (values >= high)).any():
            raise InputError(f"the scenario saturates the {self.name} link; lower the strength or set a cap")
        return np.asarray(values)

    @property
    def _support(self) -> tuple[float, float]:
        return {"log": (0.0, np.inf), "relative": (-np.inf, np.inf), "logit": self.bounds}[self.name]
