"""The interface to a pretrained forecasting model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ledgerwatch_models.forecasting.store import Store, fingerprint
from ledgerwatch_models.history import Floats

NEEDS_MODELS = "Forecasting needs the models extra: pip install 'ledgerwatch[models]'"
CHUNK = 32
"""Tasks computed between two writes to the cache."""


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


class CachedBackbone:
    """Asks only what the store cannot answer."""

    def __init__(self, backbone: Backbone, store: Store | None) -> None:
        self._backbone, self._store = backbone, store

    @property
    def levels(self) -> tuple[float, ...]:
        return self._backbone.levels

    def answers(self, tasks: Sequence[Task], horizon: int) -> list[Floats]:
        """For each task, (horizon, levels)."""
        if not getattr(self._backbone, "takes_covariates", True):
            tasks = [Task(task.context, task.covariates[:0]) for task in tasks]
        keys = [fingerprint(self._backbone.name, horizon, task.context, task.covariates) for task in tasks]
        known = self._store.get(keys) if self._store and keys else {}
        missing = {key: task for key, task in zip(keys, tasks, strict=True) if key not in known}
        order = list(missing)
        for first in range(0, len(order), CHUNK):
            chunk = order[first : first + CHUNK]
            made = dict(
                zip(chunk, self._backbone.predict([missing[key] for key in chunk], horizon), strict=True)
            )
            if self._store:
                self._store.put(made)
            known |= made
        return [known[key] for key in keys]
