"""An experiment's forecasts as arrays of (cases, 31), and their scores with bootstrap intervals."""

from dataclasses import dataclass

import numpy as np

from benchmarks.evaluation.detectors import FINAL, anomaly_scores, detect, recent_scale
from benchmarks.evaluation.scores import detection_scores, forecast_scores, resamples
from benchmarks.paper.forecasts import DEFAULT
from ledgerwatch.engine.detect.totals.band import EVIDENCE, THRESHOLDS, Rule, Thresholds, judge_day


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: np.ndarray
    """The same score in each bootstrap draw. Models share the draws, so ratios are paired."""

    def __truediv__(self, other):
        with np.errstate(divide="ignore", invalid="ignore"):
            return Estimate(float(np.divide(self.value, other.value)), self.draws / other.draws)

    def __format__(self, spec):
        finite = self.draws[np.isfinite(self.draws)]
        if not np.isfinite(self.value) or not len(finite):
            return "n/a"
        low, high = np.quantile(finite, [0.025, 0.975])
        return f"{self.value:{spec}} ({low:{spec}} to {high:{spec}})"


def _padded(rows, fill=0):
    """Short months are filled up to 31 days, which have no weight."""
    return np.array(
        [np.concatenate([row, np.full((31 - len(row), *row.shape[1:]), fill, row.dtype)]) for row in rows]
    )


class Results:
    def __init__(self, experiment, forecasts, models):
        history, cases = experiment.history, experiment.sample.cases
        self.experiment, self.models = experiment, models
        self.actual = _padded([history.amounts[c.row, c.columns(history)] for c in cases])
        self.types = _padded([experiment.types[c.row, c.columns(history)] for c in cases], "")
        self.labelled = self.types != ""
        self.weights = _padded(experiment.sample.weights)
        self.families = np.array([experiment.profiles.get(history.series[c.row].account, "") for c in cases])
        self.scale = np.array([[recent_scale(history.before(c.origin).amounts[c.row])] for c in cases])
        self._stored = {model: [forecasts.load(experiment, model, c) for c in cases] for model in models}
        self._draws = [counts[:, None] for counts in resamples(np.zeros(len(cases)))]

    def _array(self, model, name):
        return _padded([stored[name] for stored in self._stored[model]])

    def _estimates(self, score, weights):
        values = score(weights)
        draws = np.array([score(weights * counts) for counts in self._draws]).T
        return dict(zip(values._fields, map(Estimate, values, draws), strict=True))

    def forecasting(self, model, weighted=True):
        quantiles = self._array(model, "quantiles")
        weights = self.weights if weighted else self.weights > 0
        return self._estimates(lambda w: forecast_scores(self.actual, quantiles, w), weights)

    def detection(self, flagged, where=True, weighted=True):
        weights = self.weights if weighted else self.weights > 0
        return self._estimates(lambda w: detection_scores(flagged, self.labelled, w), weights * where)

    def scores(self, model):
        return anomaly_scores(self.actual, self._array(model, "quantiles"), self.scale)

    def flagged(self, model, thresholds):
        """By the detector that goes with the model: Ledgerwatch's for the default, else the paper's."""
        flags = self._judged(model) if model == DEFAULT else detect(self.scores(model), thresholds)[FINAL]
        return flags & (self.weights > 0)

    def _judged(self, model):
        """Each month starts with no evidence, since the month before it was not forecast."""
        band = self._array(model, "band")
        thresholds = np.array([tuple(Thresholds().model_dump().values())] * len(band), THRESHOLDS)
        evidence = np.zeros(len(band), EVIDENCE)
        flags, idle = np.zeros((2, *self.actual.shape), dtype=bool)
        for day in range(self.actual.shape[1]):
            evidence, verdict = judge_day(self.actual[:, day], band[:, day], thresholds, evidence)
            idle[:, day] = verdict["rule"] == Rule.IDLE
            for row in np.flatnonzero((verdict["direction"] != 0) & (self.weights[:, day] > 0)):
                reach = slice(max(0, day + 1 - int(verdict["reach"][row])), day + 1)
                flags[row, reach] |= ~idle[row, reach]
        return flags
