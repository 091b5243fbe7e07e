"""Runs the Chronos-2 weights. The only forecasting module that imports torch."""

import math
from pathlib import Path

import numpy as np
import torch
from chronos.chronos2 import Chronos2Model
from transformers.utils import logging

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats


class Network:
    def __init__(self, folder: Path, device: str | None, threads: int | None) -> None:
        if threads:
            torch.set_num_threads(threads)
        logging.disable_progress_bar()
        self._device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._model = Chronos2Model.from_pretrained(folder).to(self._device).eval()
        self.batch = 16 if self._device.type == "cpu" else 256

    @torch.inference_mode()
    def predict(self, series: Floats, horizon: int) -> Floats:
        """(tasks, variates, past + horizon), the target first, to (tasks, horizon, levels)."""
        config = self._model.chronos_config
        patches = math.ceil(horizon / config.output_patch_size)
        if patches > config.max_output_patches:
            most = config.max_output_patches * config.output_patch_size
            raise InputError(f"A forecast of {horizon} days is longer than the model's limit of {most}")
        tasks, variates, _ = series.shape
        rows = torch.as_tensor(series, dtype=torch.float32, device=self._device).flatten(0, 1)
        quantiles = self._model(
            context=rows[:, :-horizon],
            future_covariates=rows[:, -horizon:],
            group_ids=torch.arange(tasks, device=self._device).repeat_interleave(variates),
            num_output_patches=patches,
        ).quantile_preds
        return np.asarray(quantiles[::variates, :, :horizon].mT.cpu(), dtype=np.float64)
