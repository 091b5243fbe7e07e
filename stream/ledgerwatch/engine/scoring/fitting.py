"""Fits a scorer's weights to labelled candidates, by logistic regression."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ledgerwatch.engine.scoring.scorer import Scorer, probability, unfitted
from ledgerwatch_models.history import Floats


def fit(
    scorer: Scorer, table: Floats, errors: ArrayLike, worth: ArrayLike = 1, stiffness: float = 1
) -> Scorer:
    """Afresh. `errors` says which candidates were errors, and `worth` how many each counts for."""
    blank = replace(unfitted(scorer.name, scorer.features), typical=table.mean(axis=0))
    return taught(blank, table, errors, worth, stiffness, base_stiffness=1e-3)


def taught(
    scorer: Scorer,
    table: Floats,
    errors: ArrayLike,
    worth: ArrayLike = 1,
    stiffness: ArrayLike = 10,
    base_stiffness: float = 2,
) -> Scorer:
    """Moved towards these examples, such as a ledger's own verdicts. A stiffer weight moves less."""
    from scipy.optimize import minimize  # slow to import, and most runs fit nothing

    design = np.column_stack([np.ones(len(table)), table - scorer.typical])
    start, truth = np.array([scorer.base, *scorer.weights]), np.asarray(errors, float)
    pull = np.array([base_stiffness, *np.broadcast_to(stiffness, len(scorer.features))])
    counts = np.broadcast_to(np.asarray(worth, float), truth.shape)

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds, moved = design @ weights, weights - start
        misfit = counts @ (np.logaddexp(0, log_odds) - truth * log_odds)
        slope = design.T @ (counts * (probability(log_odds) - truth))
        return float(misfit + pull @ moved**2 / 2), slope + pull * moved

    bounds = [(None, None), *((None, 0) if one.against else (0, None) for one in scorer.features)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x.round(3)
    return replace(scorer, base=float(best[0]), weights=best[1:])
