"""A check's features and their fitted weights. The log-odds of an error is their weighted sum."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ledgerwatch.engine.published import Reason
from ledgerwatch_models.history import Floats

WEIGHTS = Path(__file__).with_name("weights")
"""A small table for each scorer, which `make refit` writes."""
LEAST_SHARE = 0.3
"""Of the log-odds. A feature that counted for less is not named."""
_BASE = "base"


@dataclass(frozen=True)
class Feature:
    name: str
    words: str
    """What a high value means, as a person would say it."""
    against: bool = False
    """A high value speaks against an error. Fitting never turns a feature round, so its words stay true."""


@dataclass(frozen=True)
class Scorer:
    name: str
    features: tuple[Feature, ...]
    base: float
    """The log-odds of a candidate whose every feature is typical."""
    weights: Floats
    typical: Floats
    """Each feature's mean among the candidates that it was fitted on."""

    def table(self, values: Mapping[str, ArrayLike]) -> Floats:
        """(candidates, features), from a column for each feature."""
        columns = np.broadcast_arrays(*(np.asarray(values[one.name], float) for one in self.features))
        return np.column_stack(columns)

    def log_odds(self, table: Floats) -> Floats:
        return np.asarray(self.base + ((table - self.typical) * self.weights).sum(axis=-1))

    def why(self, values: Floats | Sequence[float]) -> list[Reason]:
        """The features that one candidate has more of than most, the weightiest first."""
        beyond = np.maximum(np.asarray(values) - self.typical, 0)
        shares = zip(self.features, (beyond * self.weights).tolist(), strict=True)
        reasons = [Reason(one.words, round(share, 1)) for one, share in shares if abs(share) >= LEAST_SHARE]
        return sorted(reasons, key=lambda reason: -reason.weight)

    def save(self) -> None:
        rows = zip(self.features, self.weights.tolist(), self.typical.tolist(), strict=True)
        with (WEIGHTS / f"{self.name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([("feature", "weight", "typical"), (_BASE, f"{self.base:z.3f}", "")])
            writer.writerows((one.name, f"{weight:z.3f}", f"{mean:z.3f}") for one, weight, mean in rows)


Scorers = Mapping[str, Scorer]
"""By the name of a check."""


def unfitted(name: str, features: tuple[Feature, ...]) -> Scorer:
    return Scorer(name, features, 0.0, np.zeros(len(features)), np.zeros(len(features)))


@cache
def shipped(name: str, features: tuple[Feature, ...]) -> Scorer:
    """With the weights of this release."""
    with (WEIGHTS / f"{name}.csv").open(newline="") as file:
        rows = {row["feature"]: row for row in csv.DictReader(file)}
    weights, typical = (
        np.array([float(rows[one.name][column]) for one in features]) for column in ("weight", "typical")
    )
    return replace(
        unfitted(name, features), base=float(rows[_BASE]["weight"]), weights=weights, typical=typical
    )


def probability(log_odds: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(log_odds, float))))
