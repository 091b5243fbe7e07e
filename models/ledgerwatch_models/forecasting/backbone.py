"""The interface to a pretrained forecasting model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ledgerwatch_models.history import Floats

NEEDS_MODELS = "Forecasting needs the models extra: pip install 'ledgerwatch[models]'"


@dataclass(frozen=True)
class Task:
    """One series to forecast. Its result never depends on the tasks beside it."""

    context: Floats
    """(past days,). NaN where unknown."""
    covariates: Floats
    """(covariates, past days + horizon). May have no rows."""


class Backbone(Protocol):
    """One that takes no covariates says so with an attribute, `takes_covariates = False`."""

    @property
    def name(self) -> str:
        """Identifies the weights in caches and provenance."""

    @property
    def levels(self) -> tuple[float, ...]:
        """The model's own quantile grid."""

    def predict(self, tasks: Sequence[Task], horizon: int) -> Floats:
        """(tasks, horizon, levels)."""
