"""A quantile forest: a day is expected to be like the past days that share its leaves."""

import numpy as np
from scipy.sparse import csr_array

from ledgerwatch_models.history import Floats

TREES = 24
IN_BAG = 0.7
LEAF, FEATURES = 2, 0.7


def forest_quantiles(features: Floats, target: Floats, levels: Floats) -> Floats:
    """(days, levels), each day's from the known days of other weeks. NaN where there are none.

    `features` is (days, features). `target` is (days,), NaN where unknown.
    """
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
            tree = ExtraTreeRegressor(min_samples_leaf=LEAF, max_features=FEATURES, random_state=random)
            leaf = nodes + tree.fit(x[bagged], roots[bagged], check_input=False).tree_.apply(x)
            nodes += tree.tree_.node_count
            members.append((leaf[known][bagged[known]], np.flatnonzero(bagged[known])))
            askers.append((np.flatnonzero(~bagged), leaf[~bagged]))
    (leaves, columns), (days, asked) = np.hstack(members), np.hstack(askers)
    inside = csr_array((1 / np.bincount(leaves)[leaves], (leaves, columns)), (nodes, len(known)))
    weights = csr_array((1 / np.bincount(days)[days], (days, asked)), (len(target), nodes)) @ inside
    weights.sort_indices()

    starts, stops = weights.indptr[:-1, None], weights.indptr[1:, None]
    running = np.concatenate([[0], np.cumsum(weights.data)])
    found = np.clip(np.searchsorted(running[1:], running[starts] + levels), starts, stops - 1)
    return np.where(stops > starts, target[known[weights.indices[found]]], np.nan)
