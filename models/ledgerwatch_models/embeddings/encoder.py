"""Standardising, PCA and the contrastive encoder (the paper's 4.4 and B.2).

The network is a few thousand weights, so it trains in numpy in less time than torch takes to import,
and gives the same answer with or without a GPU.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from ledgerwatch_models.embeddings.artefact import DIMENSIONS
from ledgerwatch_models.embeddings.baseline import mean
from ledgerwatch_models.history import Floats

COMPONENTS, HIDDEN = 32, 128
TEMPERATURE, BATCH, LEARNING_RATE, WEIGHT_DECAY = 0.15, 32, 1e-3, 1e-4
MAX_EPOCHS, PATIENCE, LEAST_GAIN = 400, 20, 0.01
LEAST_DEVIATION = 0.1
"""A feature that hardly varies is noise, which standardising must not blow up."""


@dataclass(frozen=True)
class Projection:
    centre: Floats
    matrix: Floats
    """(features, components)."""

    def __call__(self, features: Floats) -> Floats:
        return np.nan_to_num(features - self.centre) @ self.matrix


def fit_projection(features: Floats, components: int = COMPONENTS) -> Projection:
    """Standardises, then keeps the first principal components, with an overall variance of 1 each."""
    centre = np.nan_to_num(mean(features.T))
    centred = np.nan_to_num(features - centre)
    deviation = np.maximum(centred.std(axis=0), LEAST_DEVIATION)
    _, values, axes = np.linalg.svd(centred / deviation, full_matrices=False)
    axes = axes[:components][values[:components] > 1e-8]
    axes *= np.sign(axes.sum(axis=1, keepdims=True))  # LAPACK leaves each sign open
    matrix = np.zeros((features.shape[1], components))
    matrix[:, : len(axes)] = (axes / deviation).T
    return Projection(centre, matrix / max(float((centred @ matrix).std()), 1e-9))


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


@dataclass(frozen=True)
class Encoder:
    projection: Projection
    weights: Sequence[Floats]
    """Empty where too few events recur to train on: the leading components then stand in."""

    def __call__(self, features: Floats) -> Floats:
        inputs = self.projection(features)
        return unit(_forward(self.weights, inputs)[1] if self.weights else inputs[:, :DIMENSIONS])


def _forward(weights: Sequence[Floats], inputs: Floats) -> tuple[Floats, Floats]:
    hidden = np.maximum(inputs @ weights[0] + weights[1], 0)
    return hidden, hidden @ weights[2]


def info_nce(weights: Sequence[Floats], left: Floats, right: Floats) -> tuple[float, list[Floats]]:
    """The symmetric loss, where row i of `left` and of `right` are a positive pair, and its gradients."""
    inputs, pairs = np.vstack([left, right]), len(left)
    hidden, outputs = _forward(weights, inputs)
    vectors = unit(outputs)
    logits = vectors[:pairs] @ vectors[pairs:].T / TEMPERATURE
    across, down = log_softmax(logits, axis=1), log_softmax(logits, axis=0)
    by_logit = (np.exp(across) + np.exp(down) - 2 * np.eye(pairs)) / (2 * pairs * TEMPERATURE)
    by_vector = np.vstack([by_logit @ vectors[pairs:], by_logit.T @ vectors[:pairs]])
    by_output = by_vector - vectors * (by_vector * vectors).sum(axis=1, keepdims=True)
    by_output /= np.maximum(np.linalg.norm(outputs, axis=1, keepdims=True), 1e-12)
    by_hidden = by_output @ weights[2].T * (hidden > 0)
    loss = -np.trace(across + down) / (2 * pairs)
    return float(loss), [inputs.T @ by_hidden, by_hidden.sum(axis=0), hidden.T @ by_output]


def fit_encoder(features: Floats, keys: Sequence[str]) -> Encoder:
    """Draws occurrences of one key together. Adam, stopped once they are, or once the loss levels off.

    Training on would push all events equally far apart, and lose which of them are alike.
    """
    projection = fit_projection(features)
    inputs = projection(features)
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    recurring = [group for group in rows.values() if len(group) > 1]
    if len(recurring) < 2:
        return Encoder(projection, ())

    random = np.random.default_rng(0)
    weights = _first_weights(random)
    moments, squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
    step, best, stale = 0, np.inf, 0
    for _ in range(MAX_EPOCHS):
        # One pair for each event, so that no negative is secretly a positive.
        pairs = random.permutation(np.array([random.permutation(group)[:2] for group in recurring]))
        losses = []
        for batch in np.array_split(pairs, -(-len(pairs) // BATCH)):
            loss, gradients = info_nce(weights, inputs[batch[:, 0]], inputs[batch[:, 1]])
            losses.append(loss)
            step += 1
            for weight, gradient, moment, square in zip(weights, gradients, moments, squares, strict=True):
                gradient += WEIGHT_DECAY * weight
                moment += 0.1 * (gradient - moment)
                square += 0.001 * (gradient**2 - square)
                weight -= (
                    LEARNING_RATE * moment / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
                )
        best, stale = (
            (float(np.mean(losses)), 0) if np.mean(losses) < best - LEAST_GAIN else (best, stale + 1)
        )
        if stale == PATIENCE or _together(unit(_forward(weights, inputs)[1]), recurring):
            break
    return Encoder(projection, weights)


def _together(vectors: Floats, groups: Sequence[list[int]]) -> bool:
    """Whether every recurring occurrence has one of its own event as its nearest neighbour."""
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    nearest = similarity.argmax(axis=1)
    return all(set(nearest[group]) <= set(group) for group in groups)


def _first_weights(random: np.random.Generator) -> list[Floats]:
    """The network starts out passing the leading components through: there are few pairs to learn from."""
    mixing = np.linalg.qr(random.standard_normal((HIDDEN // 2, COMPONENTS)))[0]
    both_signs = np.vstack([mixing, -mixing])
    return [both_signs.T.copy(), np.zeros(HIDDEN), both_signs[:, :DIMENSIONS].copy()]
