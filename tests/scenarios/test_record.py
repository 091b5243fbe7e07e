"""Saved scenarios stay tied to the amounts that they read."""

import numpy as np
import xxhash

from ledgerwatch_models.scenarios.by_hand import Evidence
from ledgerwatch_models.scenarios.record import digest


def test_amounts_are_hashed_as_format_1_hashed_them():
    evidence = Evidence(np.array([1, np.nan, -0.0]), np.array([1e16, 1e-7]), np.array([-np.inf]))
    assert digest(evidence) == xxhash.xxh3_64_hexdigest(b"[[1.0, NaN, -0.0], [1e+16, 1e-07], [-Infinity]]")
