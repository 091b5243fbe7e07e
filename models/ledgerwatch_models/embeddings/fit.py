"""Learns event embeddings from daily totals and a calendar."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

import numpy as np

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.embeddings.artefact import DIMENSIONS, LAGS, PATH_DAYS, PHASES, Embeddings, Occurrence
from ledgerwatch_models.embeddings.baseline import mean, quantiles
from ledgerwatch_models.embeddings.encoder import fit_encoder
from ledgerwatch_models.embeddings.responses import Responses, responses_of
from ledgerwatch_models.embeddings.tensors import phase_tensors, rich_tensor
from ledgerwatch_models.history import Floats, History


def fit_embeddings(history: History, calendar: Calendar, profiles: Mapping[str, str]) -> Embeddings:
    """Learns from every day of `history`, so pass only days before those to be forecast.

    The same totals give the same result. Accounts missing from `profiles` have theirs inferred.
    """
    until = history.start + timedelta(history.days)
    responses = responses_of(history, calendar, profiles)
    if responses is None:
        return Embeddings(until=until)
    panel, events = responses.panel, responses.events
    residual = panel.actual - panel.baseline
    lifts = [_robust_mean(window) for at in range(len(events)) for window in responses.windows(residual, at)]
    recent = np.pad(panel.actual, [(0, 0), (PATH_DAYS, 0)], constant_values=np.nan)[:, -PATH_DAYS:]
    embeddings = Embeddings(
        occurrences=tuple(Occurrence(event.key, event.kind, event.start, event.end) for event in events),
        profiles=tuple(responses.rows),
        until=until,
        lifts=np.reshape(lifts, (len(events), len(responses.rows), len(LAGS))),
        paths=np.array([_robust_mean(recent[rows].T) for rows in responses.rows.values()]),
    )
    return _with_vectors(embeddings, responses) if events else embeddings


def _with_vectors(embeddings: Embeddings, responses: Responses) -> Embeddings:
    keys = [event.key for event in responses.events]
    rich, by_phase = [], []
    for number in range(len(keys)):
        windows = responses.windows(responses.panel.scores, number)
        rich.append(rich_tensor(windows, responses.length(number)))
        by_phase.append(phase_tensors(windows, responses.length(number)))
    tensors = [np.array(rich), *np.swapaxes(by_phase, 0, 1)]
    vectors = np.stack([fit_encoder(features, keys)(features) for features in tensors], axis=1)
    assert vectors.shape == (len(keys), 1 + len(PHASES), DIMENSIONS)
    return replace(embeddings, vectors=vectors[:, 0], phases=vectors[:, 1:])


def _robust_mean(values: Floats) -> Floats:
    """Over the last axis, with the outer tenths drawn in, so that one account's anomaly is not learned."""
    low, high = quantiles(values, (0.1, 0.9))[..., None]
    return mean(np.clip(values, low, high))
