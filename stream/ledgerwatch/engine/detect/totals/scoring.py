"""Runs the detector on cells."""

import numpy as np
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.cells import Status, amounts
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, Thresholds, judge_day
from ledgerwatch.engine.lines import Rows

_JUDGED = ("evidence", "verdict", "default_evidence", "default_reach")


def threshold_row(thresholds: Thresholds) -> Rows:
    return np.array(tuple(getattr(thresholds, name) for name in THRESHOLDS.names or ()), THRESHOLDS)


_DEFAULTS = threshold_row(Thresholds())


def score(page: Rows, before: Rows, slots: NDArray[np.intp]) -> NDArray[np.intp]:
    """Judges cells of `page`, given the page of the day before. Returns the slots whose result changed."""
    slots = slots.compress(~np.isnan(page["band"]["expected"][slots]))
    if not len(slots):
        return slots
    cells, before = page.take(slots), before.take(slots)
    actual = money.to_floats(amounts(cells))
    evidence, verdict = judge_day(actual, cells["band"], cells["thresholds"], before["evidence"])
    # What later forecasts leave out goes by the default thresholds, so an edit recomputes no forecast.
    default_evidence, default_verdict = evidence, verdict
    if (cells["thresholds"] != _DEFAULTS).any() or (before["evidence"] != before["default_evidence"]).any():
        defaults = np.full(len(slots), _DEFAULTS)
        default_evidence, default_verdict = judge_day(
            actual, cells["band"], defaults, before["default_evidence"]
        )
    reach = np.where(default_verdict["direction"] != 0, default_verdict["reach"], 0)

    changed = np.zeros(len(slots), dtype=bool)
    for field, values in zip(_JUDGED, (evidence, verdict, default_evidence, reach), strict=True):
        changed |= cells[field] != values
        page[field][slots] = values
    page["status"][slots] = Status.SCORED
    return slots.compress(changed)
