"""Makes each forecast once and keeps it, and times the modes."""

import json
import time
from datetime import date, timedelta

import numpy as np
import xxhash

from benchmarks.evaluation.baselines import BASELINES, baseline_forecast
from ledgerwatch.engine.detect.totals.band import bands
from ledgerwatch_models.forecasting.chronos import Chronos
from ledgerwatch_models.forecasting.forecaster import Forecaster

PAPER_MODES = ("lag", "same-day", "phase", "binary", "none")
DEFAULT = "impact"
TIMED_ACCOUNTS = {DEFAULT: 40, "same-day": 2, "lag": 1}
"""The default shares work among accounts. In the paper's modes one account already fills a batch."""


class Forecasts:
    """A file's name holds a hash of its data, not of the code: after changing a model, `--redo` it."""

    def __init__(self, folder, threads):
        self._folder = folder
        self._backbone = Chronos(threads=threads)

    def path(self, experiment, model, case):
        digest = xxhash.xxh3_64(experiment.history.amounts[case.row].tobytes())
        digest.update(repr([(e.key, e.start, e.end) for e in experiment.calendar.events]).encode())
        account = experiment.history.series[case.row].account
        return (
            self._folder / model / experiment.name / f"{account}-{case.origin:%Y-%m}-{digest.hexdigest()}.npz"
        )

    def load(self, experiment, model, case):
        with np.load(self.path(experiment, model, case)) as stored:
            return dict(stored)

    def make(self, experiment, model, case):
        past, started = experiment.past(case), time.process_time()
        if model in BASELINES:
            context = past.between(case.origin.replace(year=case.origin.year - 2), case.origin - timedelta(1))
            amounts = context.amounts[case.row]
            result = {
                "quantiles": baseline_forecast(model, amounts, case.origin, case.days, experiment.calendar)
            }
        else:
            forecast = self._forecast(experiment, model, past, [case.row], case.origin, case.days)
            result = {"quantiles": forecast.quantiles[0], "band": bands(forecast)[0]}
        path = self.path(experiment, model, case)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path.with_suffix(".part.npz"), **result, seconds=time.process_time() - started)
        path.with_suffix(".part.npz").replace(path)

    def costs(self, experiment):
        """CPU-seconds an account-month. The modes take turns, twice, after the weights have loaded."""
        path = self._folder / DEFAULT / "costs.json"
        if not path.exists():
            self._forecast(
                experiment, DEFAULT, experiment.history, [0], date(experiment.history.end.year, 1, 1), 1
            )
            seconds = dict.fromkeys(TIMED_ACCOUNTS, 0.0)
            for month in (7, 12):
                origin = date(experiment.history.end.year, month, 1)
                for model, accounts in TIMED_ACCOUNTS.items():
                    started = time.process_time()
                    self._forecast(experiment, model, experiment.history, range(accounts), origin, 31)
                    seconds[model] += (time.process_time() - started) / accounts / 2
            path.write_text(json.dumps(seconds))
        return json.loads(path.read_text())

    def _forecast(self, experiment, model, past, rows, origin, days):
        known = experiment.calendar, experiment.embeddings, experiment.profiles
        return Forecaster(self._backbone, model).forecast(past, rows, origin, days, *known)
