"""Do occurrences of one event lie together? The four representations of the paper's table 3."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ledgerwatch_models.embeddings.artefact import DIMENSIONS
from ledgerwatch_models.embeddings.encoder import COMPONENTS, fit_encoder, fit_projection, unit
from ledgerwatch_models.embeddings.responses import Responses
from ledgerwatch_models.embeddings.tensors import rich_tensor, simple_tensor
from ledgerwatch_models.history import Floats

NEIGHBOURS = 5


class Retrieval(NamedTuple):
    hits: float
    """Same-name occurrences among the nearest five, on average."""
    hit_rate: float
    """The share of occurrences with at least one."""


def same_name_hits(vectors: Floats, keys: Sequence[str]) -> NDArray[np.int64]:
    """For each occurrence, how many of its five nearest by cosine share its key."""
    similarity = unit(vectors) @ unit(vectors).T
    np.fill_diagonal(similarity, -np.inf)
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, : min(NEIGHBOURS, len(keys) - 1)]
    names = np.array(keys)
    return np.asarray((names[nearest] == names[:, None]).sum(axis=1))


def retrieval(hits: NDArray[np.int64]) -> Retrieval:
    return Retrieval(float(hits.mean()), float((hits > 0).mean()))


def representations(responses: Responses, trained_on: NDArray[np.bool_]) -> dict[str, Floats]:
    """Every occurrence in each representation. Scaling, PCA and networks see only `trained_on`."""
    windows = [responses.windows(responses.panel.scores, number) for number in range(len(responses.events))]
    simple = np.array([simple_tensor(window) for window in windows])
    rich = np.array([rich_tensor(window, responses.length(n)) for n, window in enumerate(windows)])
    keys = [event.key for event, used in zip(responses.events, trained_on, strict=True) if used]
    return {
        "Simple tensor + PCA": fit_projection(simple[trained_on], DIMENSIONS)(simple),
        "Simple tensor + autoencoder": _autoencode(simple, trained_on),
        "Rich tensor + PCA": fit_projection(rich[trained_on], DIMENSIONS)(rich),
        "Rich tensor + contrastive encoder": fit_encoder(rich[trained_on], keys)(rich),
    }


def _autoencode(features: Floats, trained_on: NDArray[np.bool_]) -> Floats:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import StandardScaler

    inputs = np.nan_to_num(StandardScaler().fit(features[trained_on]).transform(features))
    layers = (2 * COMPONENTS, DIMENSIONS, 2 * COMPONENTS)
    network = MLPRegressor(hidden_layer_sizes=layers, activation="tanh", max_iter=500, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(inputs[trained_on], inputs[trained_on])
    for weights, bias in zip(network.coefs_[:2], network.intercepts_[:2], strict=True):
        inputs = np.tanh(inputs @ weights + bias)
    return np.asarray(inputs)
