"""The paper's five modes (Alipour et al., 2026, section 5.2)."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache

import numpy as np
import pandas as pd

from ledgerwatch_models.calendar.events import PERIOD_END, Calendar, Event
from ledgerwatch_models.embeddings.artefact import DIMENSIONS, PHASES, Embeddings, phase_lags
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.backbone import CachedBackbone, Task
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.forecasting.quantiles import regrid
from ledgerwatch_models.forecasting.scale import recent_scale
from ledgerwatch_models.history import Floats, History

LEAD_DAYS = 7
LAG_BUCKETS = ((1, 3), (4, 7), (8, 14))
"""Days after an event's end. The paper does not give its buckets."""
WIDTHS = {
    "none": 0,
    "binary": 1,
    "same-day": DIMENSIONS,
    "lag": (2 + len(LAG_BUCKETS)) * DIMENSIONS,
    "phase": len(PHASES) * DIMENSIONS,
}
"""How many covariates each mode adds to those of the calendar."""


def paper_forecast(
    mode: str,
    backbone: CachedBackbone,
    history: History,
    origin: date,
    days: int,
    calendar: Calendar,
    embeddings: Embeddings,
) -> Forecast:
    """Every series of `history` as published: 24 months of context as they stand, and no calibration."""
    first, last = (pd.Timestamp(origin) - pd.DateOffset(months=24)).date(), origin + timedelta(days - 1)
    covariates_of = cache(lambda own: covariates(mode, own, embeddings, first, origin, last))
    tasks = []
    for series, past in zip(
        history.series, history.between(first, origin - timedelta(1)).amounts, strict=True
    ):
        born = int(np.isfinite(past).argmax())
        tasks.append(Task(past[born:], covariates_of(calendar.for_account(series.account))[:, born:]))
    answers = [regrid(answer, backbone.levels, normal=False) for answer in backbone.answers(tasks, days)]
    quantiles = np.reshape(answers, (len(tasks), days, len(LEVELS)))
    scale = np.array([recent_scale(task.context) for task in tasks])
    return Forecast(history.series, origin, quantiles, scale, quantiles[..., MEDIAN])


def covariates(
    mode: str, calendar: Calendar, embeddings: Embeddings, first: date, origin: date, last: date
) -> Floats:
    """(covariates, days from `first` to `last`).

    All occurrences of an event share one embedding, from those before `origin`; with none, it is zero.
    Where events overlap, their embeddings add up.
    """
    if mode not in WIDTHS:
        raise InputError(f"{mode!r} is not one of the paper's modes: {', '.join(WIDTHS)}")
    days = pd.date_range(first, last)
    rows = np.zeros((WIDTHS[mode], len(days)))
    for event in calendar.events:
        if event.kind != PERIOD_END:
            start = (event.start - first).days
            for block, (lags, vector) in enumerate(_blocks(mode, event, embeddings, origin)):
                columns = slice(max(0, start + lags.start), max(0, start + lags.stop))
                rows[block * len(vector) : (block + 1) * len(vector), columns] += vector[:, None]
    return np.vstack([_calendar_rows(days), np.minimum(rows, 1) if mode == "binary" else rows])


def _calendar_rows(days: pd.DatetimeIndex) -> Floats:
    angles = 2 * np.pi * np.array([days.day_of_week / 7, (days.month - 1) / 12])
    return np.vstack(
        [np.sin(angles), np.cos(angles), days.day_of_week >= 5, days.is_month_start, days.is_month_end]
    )


def _blocks(mode: str, event: Event, embeddings: Embeddings, origin: date) -> Iterator[tuple[range, Floats]]:
    """For each block of covariates: the days it covers, counted from the event's start, and its values."""
    length = (event.end - event.start).days + 1
    if mode == "binary":
        yield range(length), np.ones(1)
    elif mode == "phase" and (vectors := embeddings.phase_vectors(event.key, origin)) is not None:
        yield from zip(phase_lags(length), vectors, strict=True)
    elif mode in ("same-day", "lag") and (vector := embeddings.vector(event.key, origin)) is not None:
        yield range(length), vector
        if mode == "lag":
            yield range(-LEAD_DAYS, 0), vector
            yield from ((range(length + near - 1, length + far), vector) for near, far in LAG_BUCKETS)
