"""A quantile forest: a day is expected to be like the past days that share its leaves."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ledgerwatch_models.history import Floats

TREES = 32
IN_BAG = 0.7


@dataclass(frozen=True)
class Neighbours:
    """For every day, a weight on each known day of other weeks."""

    weights: csr_array
    """(days, known days), the columns in rising order of `values`."""
    values: Floats

    def share(self, chosen: np.ndarray) -> Floats:
        """(days,). The weight on those of `values` that are chosen."""
        return np.asarray(self.weights @ chosen.astype(float))

    def quantiles(self, levels: tuple[float, ...]) -> Floats:
        """(days, levels)."""
        starts = self.weights.indptr
        running = np.concatenate([[0], np.cumsum(self.weights.data)])
        found = np.searchsorted(running[1:], running[starts[:-1], None] + levels)
        return np.asarray(
            self.values[self.weights.indices[np.clip(found, starts[:-1, None], starts[1:, None] - 1)]]
        )


def grow_forest(features: Floats, target: Floats) -> Neighbours:
    """`features` is (days, features). `target` is (days,), NaN where unknown, and known at least once."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    known = np.flatnonzero(np.isfinite(target))
    known = known[np.argsort(target[known], kind="stable")]
    x, roots = np.ascontiguousarray(features, np.float32), np.sign(target) * np.sqrt(np.abs(target))
    random = np.random.RandomState(0)
    week = np.arange(len(target)) // 7
    members, askers, nodes = [], [], 0
    with config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            # Whole weeks are left out, or a day would be predicted from the incident that it is part of.
            bagged = (random.rand(week[-1] + 1) < IN_BAG)[week] & np.isfinite(target)
            if not bagged.any():
                continue
            tree = ExtraTreeRegressor(min_samples_leaf=2, max_features=0.7, random_state=random)
            leaf = nodes + tree.fit(x[bagged], roots[bagged], check_input=False).tree_.apply(x)
            nodes += tree.tree_.node_count
            members.append((leaf[known][bagged[known]], np.flatnonzero(bagged[known])))
            askers.append((np.flatnonzero(~bagged), leaf[~bagged]))
    (leaves, columns), (days, asked) = np.hstack(members), np.hstack(askers)
    inside = csr_array((1 / np.bincount(leaves)[leaves], (leaves, columns)), (nodes, len(known)))
    weights = csr_array((1 / np.bincount(days)[days], (days, asked)), (len(target), nodes)) @ inside
    weights.sort_indices()
    return Neighbours(weights, target[known])
