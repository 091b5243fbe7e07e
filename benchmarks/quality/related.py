"""What accounts that move together could add: by Chronos-2's attention, fine-tuning, or their same day."""

import copy
from dataclasses import replace
from datetime import date, timedelta
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.quality.real import Sample, opened, renews, walk
from ledgerwatch.forecasters import modelled
from ledgerwatch_models.forecasting import impact
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.quantiles import regrid
from ledgerwatch_models.forecasting.second_opinion import CONTEXT_DAYS

SAMPLES = (
    Sample("Grids", date(2023, 1, 1), date(2023, 2, 28)),
    Sample("Trust fund", date(2007, 1, 1), date(2007, 2, 28)),
    Sample("Retail", date(2011, 9, 1), date(2011, 10, 31)),
)
USES = ("by itself", False, False), ("in one group", True, False), ("in one group, fine-tuned", True, True)
PATCH = 16
"""The days that the model forecasts in one step."""
STEPS, LEARNING_RATE = 10, 1e-5


def related(given):
    if not given.data:
        yield [("not run",), ("it needs --data",)]
        return
    source, ratios = modelled(given.settings.forecast), {}
    for sample in SAMPLES:
        today = walk(given.data, sample, source)
        for name, quantiles in _variants(given.data, sample, source, today):
            ratio = np.exp(np.log(replace(today, quantiles=quantiles).losses[0] / today.losses[0]).mean())
            ratios.setdefault(name, []).append(f"{ratio:.3f}")
            print(sample.source, len(today.actual), name, ratios[name][-1], flush=True)
    header = ("pinball loss of", *(sample.source for sample in SAMPLES))
    yield [header, *((name, *row) for name, row in ratios.items())]


def _variants(data, sample, source, today):
    with patch.object(impact, "trial_days", lambda *_: []):
        own = walk(data, sample, source).quantiles
    yield "the own model alone", own
    yield "today's, knowing the others' day", _knowing_others(today)

    history, _, rows = opened(data, sample)
    history, backbone = history.select(rows), source.forecaster.backbone
    model = backbone._network._model
    for name, together, tuned in USES:
        weights = _fine_tuned(model, history.before(sample.first).amounts) if tuned else model
        theirs = regrid(_renewals(weights, history, sample, together), backbone.levels)
        yield f"Chronos-2, {name}", theirs
        yield f"half the own model, half Chronos-2, {name}", (own + theirs) / 2


def _knowing_others(today):
    """Scales each day by the others' median surprise on it, as far as the days before it have rewarded."""
    medians = today.quantiles[..., MEDIAN]
    posted = today.actual * medians > 0
    surprise = np.log(np.divide(today.actual, medians, out=np.ones(medians.shape), where=posted))
    others = np.array([np.median(np.delete(surprise, row, 0), axis=0) for row in range(len(surprise))])
    shared, spread = (np.cumsum(one, axis=1) - one for one in (surprise * others, others**2))
    share = np.clip(shared / (spread + 1e-9), 0, 1)
    return today.quantiles * np.exp(share * others)[..., None]


def _renewals(model, history, sample, together):
    """(series, days, the model's levels)."""
    import torch

    origins = [day for day in pd.date_range(sample.first, sample.last).date if renews(day)]
    groups = torch.arange(len(history.series)) * (not together)
    made = []
    for origin, following in zip(origins, [*origins[1:], sample.last + timedelta(1)], strict=True):
        context = torch.tensor(history.before(origin).amounts[:, -CONTEXT_DAYS:], dtype=torch.float32)
        with torch.inference_mode():
            quantiles = model(context=context, group_ids=groups).quantile_preds
        made.append(quantiles.mT[:, : (following - origin).days].numpy())
    return np.concatenate(made, axis=1)


def _fine_tuned(model, amounts):
    """All the weights, on the group as it stood on random earlier days."""
    import torch

    model, random = copy.deepcopy(model), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
    totals = torch.tensor(amounts, dtype=torch.float32)
    groups, days = torch.zeros(len(totals), dtype=torch.long), amounts.shape[1]
    for origin in random.integers(days // 2, days - PATCH, STEPS):
        context, target = totals[:, :origin][:, -CONTEXT_DAYS:], totals[:, origin : origin + PATCH]
        model(context=context, group_ids=groups, future_target=target).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model
