"""TimesFM 2.5 as a backbone. Nothing imports torch until a forecast has to be computed."""

from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.backbone import Task
from ledgerwatch_models.history import Floats

DEFAULT_MODEL = "google/timesfm-2.5-200m-pytorch"
WEIGHTS = "model.safetensors"
MAX_HORIZON = 1024
"""The reach of the model's quantile head."""
MAX_CONTEXT = 4096


def is_timesfm(model: str | Path) -> bool:
    """Whether a model's name, or its folder's, says that it is TimesFM."""
    return "timesfm" in Path(model).name.lower()


class TimesFM:
    """`model` is a Hugging Face name or a folder. It sees no covariates, and interpolates unknown days."""

    levels = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    takes_covariates = False

    def __init__(self, model: str | Path = DEFAULT_MODEL) -> None:
        self._model = DEFAULT_MODEL if model == "timesfm" else str(model)

    @cached_property
    def name(self) -> str:
        digest = xxhash.xxh3_64()
        with self._weights.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return f"timesfm-2.5:{digest.hexdigest()}"

    def predict(self, tasks: Sequence[Task], horizon: int) -> Floats:
        if horizon > MAX_HORIZON:
            raise InputError(f"TimesFM forecasts at most {MAX_HORIZON} days, not {horizon}")
        if any(len(task.covariates) for task in tasks):
            raise InputError("TimesFM takes no covariates: use mode impact or none, or Chronos-2")
        quantiles = np.zeros((len(tasks), horizon, len(self.levels)))
        for index, task in enumerate(tasks):
            context = task.context[-MAX_CONTEXT:]
            known = np.flatnonzero(~np.isnan(context))
            # Scaled here, in double precision, so that the model's own epsilons do not depend on the unit.
            if known.size and (size := np.abs(context[known]).mean()):
                quantiles[index] = self._forecast(context[known[0] :] / size, horizon) * size
        return quantiles

    def _forecast(self, context: Floats, horizon: int) -> Floats:
        """One series at a time, so that none is padded to suit another."""
        network = self._network
        from timesfm import ForecastConfig

        network.compile(
            ForecastConfig(
                max_context=len(context),
                max_horizon=horizon,
                normalize_inputs=True,
                use_continuous_quantile_head=True,
                fix_quantile_crossing=True,
                infer_is_positive=False,  # a ledger's sign is arbitrary
            )
        )
        mean_then_quantiles: Floats = network.forecast(horizon, [context])[1][0]
        return mean_then_quantiles[:, 1:].astype(np.float64)

    @cached_property
    def _weights(self) -> Path:
        if not all(map(find_spec, ("timesfm", "torch"))):
            raise InputError("TimesFM needs its extra: pip install 'ledgerwatch[timesfm]'")
        folder = Path(self._model).expanduser()
        if folder.is_dir():
            if not (folder / WEIGHTS).is_file():
                raise InputError(f"The model folder {folder} has no {WEIGHTS}")
            return folder / WEIGHTS
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            held = try_to_load_from_cache(self._model, WEIGHTS)
            return Path(held if isinstance(held, str) else hf_hub_download(self._model, WEIGHTS))
        except Exception as error:  # The hub's errors share no base class.
            raise InputError(
                f"The model {self._model} is no folder and could not be downloaded ({type(error).__name__})"
            ) from error

    @cached_property
    def _network(self) -> Any:
        weights = self._weights
        from timesfm import TimesFM_2p5_200M_torch

        network = TimesFM_2p5_200M_torch(torch_compile=False)
        network.load_checkpoint(str(weights))
        return network
