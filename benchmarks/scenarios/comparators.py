"""The two methods that the signature transfer paper compares with. Neither is part of the product."""

from datetime import timedelta
from functools import cache

import numpy as np

from ledgerwatch_models.forecasting.forecast import LEVELS
from ledgerwatch_models.forecasting.quantiles import regrid

CONTEXT = 128
LAYERS = (3, 6, 9)


def days(history, account, first, count):
    row = [series.account for series in history.series].index(account)
    return history.select([row]).between(first, first + timedelta(count - 1)).amounts[0]


def raw_replay(history, native, target, source, strength=1.0):
    """Moves the native forecast by the source's change since the day before it, background and all."""
    before = days(history, source.accounts[0], source.start - timedelta(CONTEXT), CONTEXT)
    event = np.nan_to_num(days(history, source.accounts[0], source.start, len(native)), nan=before[-1])
    if (before > 0).all() and (event > 0).all():
        return native * (event / before[-1])[:, None] ** strength
    own = days(history, target.accounts[0], target.start - timedelta(CONTEXT), CONTEXT)
    change = (event - before[-1]) * np.nanmean(np.abs(own)) / np.nanmean(np.abs(before))
    return native + strength * change[:, None]


def time2time(history, horizon, target, source, layer):
    """Gives the target's activations, after one encoder block, the source's mean and spread over time.

    This adapts arXiv 2509.05801 to Chronos-2. The source's window ends with its event.
    """
    import torch

    model, moments = _chronos(), []

    def transplant(module, inputs, output):
        hidden = output.hidden_states
        mean, spread = hidden.mean(1, keepdim=True), hidden.std(1, keepdim=True)
        if moments:
            output.hidden_states = (hidden - mean) / (spread + 1e-6) * moments[1] + moments[0]
        moments.extend((mean, spread))
        return output

    windows = (
        days(history, source.accounts[0], source.end - timedelta(CONTEXT - 1), CONTEXT),
        days(history, target.accounts[0], target.start - timedelta(CONTEXT), CONTEXT),
    )
    with torch.inference_mode(), model.encoder.block[layer - 1].register_forward_hook(transplant):
        for window in windows:
            quantiles = model(torch.tensor(window, dtype=torch.float32)[None]).quantile_preds
    return regrid(quantiles[0].T[:horizon].double().numpy(), model.chronos_config.quantiles)


def wql(quantiles, actual):
    """Weighted quantile loss over LEVELS."""
    errors, levels = actual[:, None] - quantiles, np.array(LEVELS)
    return 2 * np.maximum(levels * errors, (levels - 1) * errors).mean(axis=1).sum() / np.abs(actual).sum()


@cache
def _chronos():
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2").model.eval()
