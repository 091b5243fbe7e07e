"""Learns event embeddings from daily totals and a calendar."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

import numpy as np

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.embeddings.artefact import LAGS, PATH_DAYS, Embeddings, Occurrence
from ledgerwatch_models.embeddings.baseline import in_typical_days, mean, quantiles
from ledgerwatch_models.embeddings.encoder import fit_encoder
from ledgerwatch_models.embeddings.responses import Responses, by_profile, responses_of
from ledgerwatch_models.embeddings.tensors import phase_tensors, rich_tensor
from ledgerwatch_models.history import Floats, History


def fit_paths(history: History, profiles: Mapping[str, str]) -> Embeddings:
    """Each profile's average account, and no event's vector. The default mode reads nothing else."""
    until = history.start + timedelta(history.days)
    sample, rows_of = by_profile(history, profiles)
    if not rows_of:
        return Embeddings(until=until)
    recent = np.pad(in_typical_days(sample), [(0, 0), (PATH_DAYS, 0)], constant_values=np.nan)[:, -PATH_DAYS:]
    paths = np.array([_robust_mean(recent[rows].T) for rows in rows_of.values()])
    lifts = np.zeros((0, len(rows_of), len(LAGS)))
    return Embeddings(profiles=tuple(rows_of), until=until, lifts=lifts, paths=paths)


def fit_embeddings(history: History, calendar: Calendar, profiles: Mapping[str, str]) -> Embeddings:
    """Learns from every day of `history`, so pass only days before those to be forecast.

    The same totals give the same result. Accounts missing from `profiles` have theirs inferred.
    """
    embeddings, responses = fit_paths(history, profiles), responses_of(history, calendar, profiles)
    if responses is None or not responses.events:
        return embeddings
    occurrences = tuple(
        Occurrence(event.key, event.kind, event.start, event.end) for event in responses.events
    )
    vectors = _vectors(responses)
    return replace(
        embeddings,
        occurrences=occurrences,
        lifts=_lifts(responses),
        vectors=vectors[:, 0],
        phases=vectors[:, 1:],
    )


def _lifts(responses: Responses) -> Floats:
    residual = responses.panel.actual - responses.panel.baseline
    windows = (responses.windows(residual, number) for number in range(len(responses.events)))
    return np.array([[_robust_mean(window) for window in of_profiles] for of_profiles in windows])


def _vectors(responses: Responses) -> Floats:
    """(occurrences, the whole and then each phase, DIMENSIONS)."""
    keys = [event.key for event in responses.events]
    rich, by_phase = [], []
    for number in range(len(keys)):
        windows = responses.windows(responses.panel.scores, number)
        rich.append(rich_tensor(windows, responses.length(number)))
        by_phase.append(phase_tensors(windows, responses.length(number)))
    tensors = [np.array(rich), *np.swapaxes(by_phase, 0, 1)]
    return np.stack([fit_encoder(features, keys)(features) for features in tensors], axis=1)


def _robust_mean(values: Floats) -> Floats:
    """Over the last axis, with the outer tenths drawn in, so that one account's anomaly is not learned."""
    low, high = quantiles(values, (0.1, 0.9))[..., None]
    return mean(np.clip(values, low, high))
