"""What batching, threads and precision do to the time and accuracy of a default forecast."""

import time
import warnings
from datetime import date

import numpy as np

from benchmarks.quality.backtests import simulated
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.evaluation.scores import forecast_scores
from ledgerwatch_models.forecasting.chronos import Chronos
from ledgerwatch_models.forecasting.forecaster import Forecaster

ACCOUNTS = 16


class Timed(Chronos):
    seconds = 0.0

    def predict(self, tasks, horizon):
        started = time.process_time()
        quantiles = super().predict(tasks, horizon)
        self.seconds = time.process_time() - started
        return quantiles


def cost(given):
    import torch

    ledger, origin = simulated(given), date(given.year, 7, 1)
    past = ledger.history.before(origin)
    known = ledger.calendar, fit_embeddings(past, ledger.calendar, ledger.profiles), ledger.profiles
    actual = ledger.history.between(origin, date(given.year, 7, 31)).amounts[:ACCOUNTS]
    variants = {
        "float32, 1 thread, batches of 16 series": {},
        "batches of 2": {"batch": 2},
        "batches of 32": {"batch": 32},
        "2 threads": {"threads": 2},
        "bfloat16": {},
        "int8": {},
    }
    rows, first = (
        [("variant", "CPU-s", "of that, Chronos-2", "WAPE", "largest change, in typical days")],
        None,
    )
    for name, options in variants.items():
        backbone = Timed(device="cpu", **{"threads": 1} | options)
        forecaster = Forecaster(backbone)
        forecaster.forecast(past, range(4), origin, 31, *known)  # loads the weights and fits the profiles
        if name == "int8":
            with warnings.catch_warnings(action="ignore"):  # torch is retiring this API
                torch.ao.quantization.quantize_dynamic(backbone._network._model.encoder, inplace=True)
        started = time.process_time()
        with torch.autocast("cpu", torch.bfloat16, enabled=name == "bfloat16"):
            made = forecaster.forecast(past, range(ACCOUNTS), origin, 31, *known)
        seconds = time.process_time() - started, backbone.seconds
        first = made.quantiles if first is None else first
        change = (np.abs(made.quantiles - first) / made.scale[:, None, None]).max()
        wape = forecast_scores(actual, made.quantiles).wape
        rows.append((name, *(f"{part / ACCOUNTS:.3f}" for part in seconds), f"{wape:.4f}", f"{change:.1g}"))
    yield rows
