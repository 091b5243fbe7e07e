"""What accounts that move together could add: as covariates, in a group, or by their same day."""

import copy
import sys
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.quality.real import Sample, opened
from benchmarks.quality.walk import renews, walk
from ledgerwatch.forecasters import modelled
from ledgerwatch_models.forecasting import impact
from ledgerwatch_models.forecasting.backbone import Task
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.quantiles import regrid
from ledgerwatch_models.forecasting.second_opinion import CONTEXT_DAYS

SAMPLES = (
    Sample("Grids", date(2023, 1, 1), date(2023, 2, 28)),
    Sample("Trust fund", date(2007, 1, 1), date(2007, 2, 28)),
    Sample("Retail", date(2011, 9, 1), date(2011, 10, 31)),
)
COVARIATES = 3
PATCH = 16
"""The days that the model forecasts in one step."""
STEPS, LEARNING_RATE = 10, 1e-5


def related(given):
    if not given.data:
        yield [("not run",), ("it needs --data",)]
        return
    source, ratios = modelled(given.settings.forecast), {}
    for sample in SAMPLES:
        stretch = opened(given.data, sample)
        today = walk(stretch, source)
        for name, quantiles in _variants(stretch, source, today):
            ratios.setdefault(name, []).append(f"{replace(today, quantiles=quantiles).against(today):.3f}")
            print(sample.source, len(today.actual), name, ratios[name][-1], file=sys.stderr, flush=True)
    header = ("pinball loss of", *(sample.source for sample in SAMPLES))
    yield [header, *((name, *row) for name, row in ratios.items())]


def _variants(stretch, source, today):
    with patch.object(impact, "trial_days", lambda *_: []):
        own = walk(stretch, source).quantiles
    yield "the own model alone", own
    yield "the default, knowing the others' day", _knowing_others(today)

    history, backbone = stretch.history.select(stretch.rows), source.forecaster.backbone
    past, model = history.before(stretch.first).amounts, backbone._network._model
    uses = {
        "by itself": partial(_with_covariates, backbone, np.zeros((len(past), 0), int), False),
        "with related series' past": partial(_with_covariates, backbone, _most_related(past), False),
        "with related series' same day": partial(_with_covariates, backbone, _most_related(past), True),
        "in one group": partial(_in_one_group, model),
        "in one group, fine-tuned": partial(_in_one_group, _fine_tuned(model, past)),
    }
    for name, ask in uses.items():
        theirs = regrid(_renewals(ask, history, stretch.first), backbone.levels)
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


def _renewals(ask, history, first):
    """(series, days, the model's levels). `ask` takes the totals before a renewal and those after."""
    origins = [history.column(day) for day in pd.date_range(first, history.end).date if renews(day)]
    made = [
        ask(history.amounts[:, :origin][:, -CONTEXT_DAYS:], history.amounts[:, origin:following])
        for origin, following in pairwise([*origins, history.days])
    ]
    return np.concatenate(made, axis=1)


def _most_related(amounts):
    """(series, COVARIATES). The others whose changes from week to week rank most like its own."""
    likeness = pd.DataFrame(amounts[:, -CONTEXT_DAYS:].T).diff(7).corr("spearman").fillna(-1).to_numpy()
    return np.argsort(3 * np.eye(len(likeness)) - likeness)[:, :COVARIATES]


def _with_covariates(backbone, related, same_day, past, coming):
    known = np.hstack([past, coming if same_day else np.full(coming.shape, np.nan)])
    tasks = [Task(own, known[others]) for own, others in zip(past, related, strict=True)]
    return backbone.predict(tasks, coming.shape[1])


def _in_one_group(model, past, coming):
    import torch

    context, groups = torch.tensor(past, dtype=torch.float32), torch.zeros(len(past), dtype=torch.long)
    with torch.inference_mode():
        return model(context=context, group_ids=groups).quantile_preds.mT[:, : coming.shape[1]].numpy()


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
