"""Chronos-2 as a backbone. Nothing imports torch until a forecast has to be computed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import orjson
import xxhash

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.backbone import NEEDS_MODELS, Task
from ledgerwatch_models.history import Floats

if TYPE_CHECKING:
    from ledgerwatch_models.forecasting.network import Network

FILES = ("config.json", "model.safetensors")
REVISIONS = {"amazon/chronos-2": "915ec4364a8c2ad819c5cbfaf17fb092943969b0"}
"""A new upload must not change anyone's forecasts. Any other model is taken from its main branch."""


class Chronos:
    """`model` is a Hugging Face name or a folder. `threads` matters only on a CPU.

    `batch` counts series, covariates included. Without `device`, a GPU is used where there is one.
    """

    def __init__(
        self,
        model: str | Path = "amazon/chronos-2",
        *,
        device: str | None = None,
        threads: int | None = None,
        batch: int | None = None,
    ) -> None:
        self._model = str(model)
        self._device, self._threads, self._batch = device, threads, batch

    @cached_property
    def name(self) -> str:
        digest = xxhash.xxh3_64()
        for name in FILES:
            with (self._folder / name).open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        return f"chronos-2:{digest.hexdigest()}"

    @cached_property
    def levels(self) -> tuple[float, ...]:
        config = (self._folder / FILES[0]).read_bytes()
        try:
            return tuple(orjson.loads(config)["chronos_config"]["quantiles"])
        except (ValueError, KeyError) as error:
            raise InputError(
                f"{self._model} is not a Chronos-2 model: its config.json has no quantiles"
            ) from error

    def predict(self, tasks: Sequence[Task], horizon: int) -> Floats:
        quantiles = np.empty((len(tasks), horizon, len(self.levels)))
        # Only tasks of one shape share a batch, so that none is padded to suit another.
        alike = defaultdict(list)
        for index, task in enumerate(tasks):
            alike[len(task.context), 1 + len(task.covariates)].append(index)
        for (past, variates), indices in alike.items():
            step = max(1, (self._batch or self._network.batch) // variates)
            for at in range(0, len(indices), step):
                batch = indices[at : at + step]
                series = np.full((len(batch), variates, past + horizon), np.nan)
                for rows, index in zip(series, batch, strict=True):
                    rows[0, :past], rows[1:] = (
                        tasks[index].context,
                        tasks[index].covariates.reshape(-1, past + horizon),
                    )
                quantiles[batch] = self._network.predict(series, horizon)
        return quantiles

    @cached_property
    def _folder(self) -> Path:
        if not all(map(find_spec, ("chronos", "torch", "huggingface_hub"))):
            raise InputError(NEEDS_MODELS)
        folder = Path(self._model).expanduser()
        if not folder.is_dir():
            return _download(self._model)
        for name in FILES:
            if not (folder / name).is_file():
                raise InputError(f"The model folder {folder} has no {name}")
        return folder

    @cached_property
    def _network(self) -> "Network":
        folder = self._folder
        from ledgerwatch_models.forecasting.network import Network

        return Network(folder, self._device, self._threads)


def _download(model: str) -> Path:
    """A copy that is already here wins, so that a restart needs no network and changes no forecast."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    revision = REVISIONS.get(model)
    try:
        held = [try_to_load_from_cache(model, name, revision=revision) for name in FILES]
        if all(isinstance(path, str) for path in held):
            return Path(str(held[0])).parent
        return Path(snapshot_download(model, revision=revision, allow_patterns=list(FILES)))
    except Exception as error:  # The hub's errors share no base class.
        raise InputError(
            f"The model {model} is not a folder and could not be downloaded ({type(error).__name__}). "
            f"Without a network, run `hf download amazon/chronos-2 --local-dir FOLDER` elsewhere, copy the "
            f"folder here, and set LEDGERWATCH_FORECAST__MODEL=FOLDER (`model` under [forecast] in "
            f"the settings)"
        ) from error
