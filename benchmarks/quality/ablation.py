"""What each part of the default forecast adds on real series, by taking it out."""

import time
from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.quality.real import SCORED, walk
from ledgerwatch.forecasters import Modelled, model_forecaster
from ledgerwatch_models.forecasting import busy, impact, learning, level
from ledgerwatch_models.forecasting.forecaster import Forecaster

SAMPLES = [replace(one, last=one.first + timedelta(119), every=2 * one.every) for one in SCORED[:2]] + [
    replace(SCORED[2], last=SCORED[2].first + timedelta(119))
]


def _no_size_rules(rules, residuals):
    return np.zeros((len(residuals), 0)), np.zeros(len(residuals))


def _no_averages(days, values, weight, origin):
    return np.zeros(origin), np.zeros((origin, len(level.HALF_LIVES)))


RENEWAL_PARTS = {
    "following the level": patch.object(level, "_averages", _no_averages),
    "calibrating the quantiles": patch.object(level, "_stretch", lambda gaps, reach: np.ones(reach.shape[1])),
    "rules for whether it posts": patch.object(busy, "posting_rules", lambda *_: []),
    "learning habits": patch.object(learning, "_habits", lambda flagged: []),
}
FIT_PARTS = {
    "the forest": patch.object(busy, "forest_quantiles", lambda x, y, at: np.full((len(y), len(at)), np.nan)),
    "the regression's share": patch.object(busy, "SHARES", np.zeros(1)),
    "tempering the forest": patch.object(busy, "_tempered", lambda quantiles, *_: quantiles),
    "rules for sizes": patch.object(busy, "size_rules", _no_size_rules),
    "choosing the knee": patch.object(busy, "knee_of", lambda totals, lag: busy.KNEES[0]),
    "borrowing from the profile": patch.object(impact, "borrow", lambda *_: None),
}


def ablation(given):
    if not given.data:
        yield [("not run",), ("it needs --data",)]
        return
    source = Modelled(usual := model_forecaster(given.settings.forecast))

    def losses(change=None, **options):
        with change or nullcontext():
            return [walk(given.data, sample, source, **options).losses[0] for sample in SAMPLES]

    def row(name, without, base):
        ratios = (np.exp(np.log(one / other).mean()) for one, other in zip(without, base, strict=True))
        print(name, ratios := [f"{ratio:.3f}" for ratio in ratios], time.process_time(), flush=True)
        return name, *ratios

    whole = losses()
    # The other parts are measured without the backbone, which would make up for some of them.
    with patch.object(impact, "trial_days", lambda *_: []):
        base = losses()
        table = [
            row("Chronos-2", base, whole),
            row("weekly renewal", losses(renews=lambda day: day.day == 1), base),
        ]
        table += [row(name, losses(change), base) for name, change in RENEWAL_PARTS.items()]
        for name, change in FIT_PARTS.items():
            with TemporaryDirectory() as cache:
                source.forecaster = Forecaster(usual.backbone, cache=cache)
                table.append(row(name, losses(change), base))
    yield [("pinball loss without", *(sample.source for sample in SAMPLES)), *table]
