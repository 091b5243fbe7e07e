"""The paper's five classical baselines, from statsforecast and Prophet (the `baselines` extra)."""

import logging
from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch_models.calendar.events import PERIOD_END, Calendar
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.history import Floats

BASELINES = ("prophet-binary", "prophet", "auto-theta", "auto-ets", "seasonal-naive")
WEEK = 7
BANDS = [round(100 * (1 - 2 * level)) for level in LEVELS[:MEDIAN]]


def baseline_forecast(name: str, past: Floats, origin: date, days: int, calendar: Calendar) -> Floats:
    """(days, LEVELS) from `origin`, given one account's totals up to the day before."""
    if name not in BASELINES:
        raise InputError(f"{name!r} is not one of the baselines: {', '.join(BASELINES)}")
    past = np.nan_to_num(past[np.isfinite(past).argmax() :])
    if name.startswith("prophet"):
        quantiles = _prophet(past, origin, days, calendar if name == "prophet-binary" else None)
    else:
        quantiles = _statsforecast(name, past, days)
    return np.sort(quantiles, axis=1)


def _statsforecast(name: str, past: Floats, days: int) -> Floats:
    from statsforecast.models import AutoETS, AutoTheta, SeasonalNaive

    model = {"auto-theta": AutoTheta, "auto-ets": AutoETS, "seasonal-naive": SeasonalNaive}[name]
    result = model(season_length=WEEK).forecast(y=past, h=days, level=sorted(BANDS))
    names = [*(f"lo-{band}" for band in BANDS), "mean", *(f"hi-{band}" for band in reversed(BANDS))]
    return np.column_stack([result[name] for name in names]).astype(np.float64)


def _prophet(past: Floats, origin: date, days: int, calendar: Calendar | None) -> Floats:
    """The paper takes Prophet's 95% interval for the 96% band. Its samples give the band itself."""
    from prophet import Prophet

    logging.getLogger("cmdstanpy").disabled = True
    frame = pd.DataFrame({"ds": pd.Timestamp(origin) + pd.to_timedelta(range(-len(past), days), unit="D")})
    model = Prophet(daily_seasonality=False, weekly_seasonality=True, yearly_seasonality=len(past) >= 365)
    if calendar:
        frame["event"] = 0.0
        for event in calendar.events:
            if event.kind != PERIOD_END:
                frame.loc[
                    frame["ds"].between(pd.Timestamp(event.start), pd.Timestamp(event.end)), "event"
                ] = 1.0
        model.add_regressor("event")
    model.fit(frame[: len(past)].assign(y=past), seed=0)
    state = np.random.get_state()  # Prophet samples from numpy's global generator
    np.random.seed(0)
    try:
        samples = model.predictive_samples(frame[len(past) :])["yhat"]
    finally:
        np.random.set_state(state)
    return np.asarray(np.quantile(samples, LEVELS, axis=1).T)
