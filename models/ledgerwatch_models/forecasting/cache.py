"""A backbone that never answers the same task twice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ledgerwatch_models.forecasting.backbone import Backbone, Task
from ledgerwatch_models.forecasting.store import MAX_BYTES, Store, fingerprint
from ledgerwatch_models.history import Floats


class Cached:
    """Keeps a backbone's answers in `folder`. `Forecaster(cache=...)` keeps whole forecasts instead."""

    def __init__(self, backbone: Backbone, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._backbone = backbone
        self._store = Store(Path(folder) / "backbone.sqlite", max_bytes)

    @property
    def name(self) -> str:
        return self._backbone.name

    @property
    def levels(self) -> tuple[float, ...]:
        return self._backbone.levels

    def predict(self, tasks: Sequence[Task], horizon: int) -> Floats:
        keys = [fingerprint(self.name, horizon, task.context, task.covariates) for task in tasks]
        known = self._store.get(keys)
        missing = {key: task for key, task in zip(keys, tasks, strict=True) if key not in known}
        if missing:
            fresh = dict(zip(missing, self._backbone.predict(list(missing.values()), horizon), strict=True))
            self._store.put(fresh)
            known |= fresh
        return np.array([known[key] for key in keys]).reshape(len(tasks), horizon, len(self.levels))
