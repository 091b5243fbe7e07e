"""A revised total on its way out: for people and the database, and as history for the forecaster."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import compress, repeat
from typing import Any

import numpy as np
from msgspec.structs import astuple

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.sums import days_late, net
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, Rule
from ledgerwatch.engine.detect.totals.day_state import Notes, Status
from ledgerwatch.engine.lines import Rows, series_columns
from ledgerwatch.engine.messages import CLOSED, Closed
from ledgerwatch.engine.published import Total
from ledgerwatch.engine.stored import HINTS, STATUSES, TOTAL, DayTotals

_RULES = {rule.value: rule.word for rule in Rule}
_EDGES = ("expected", "lower", "upper", "eventless", "scale")
_FIRST_SCORED = Total.__struct_fields__.index("expected")


def day_totals(day: int, names: list[str], windows: Rows, states: Rows, notes: Notes) -> DayTotals:
    rows, verdict = np.zeros(len(names), TOTAL), states["verdict"]
    for field in "debits", "credits", "count":
        rows[field] = windows[field]
    for field in "revision", "status", "flagged", "fallback", "thresholds", "version":
        rows[field] = states[field]
    scored = states["status"] == Status.SCORED
    for edge in _EDGES:
        rows[edge] = np.where(scored, states["band"][edge], 0)
    rows["hints"] = states["band"][list(HINTS.names or ())]
    reached = (states["flagged"] != 0) & (verdict["direction"] == 0)
    too_small = (states["flagged"] == 0) & (verdict["direction"] != 0)
    rows["rule"] = verdict["rule"]
    rows["rule"][reached], rows["rule"][too_small] = Rule.LATER_DAY, Rule.IMMATERIAL
    rows["materiality"] = verdict["materiality"]
    keys, rows["note"] = np.unique(states["note"], return_inverse=True)
    return DayTotals(day, names, rows, [notes.get(day, key) for key in keys.tolist()])


def for_forecaster(day: int, names: list[str], windows: Rows, states: Rows, *, restated: bool) -> Closed:
    totals = np.zeros(len(names), CLOSED)
    totals["amount"], totals["late"] = money.to_floats(net(windows)), days_late(windows)
    totals["active"], totals["run_length"] = windows["count"] != 0, states["default_reach"]
    if restated:  # A total that is now empty has to replace the one that was not.
        return Closed(names, day, totals)
    telling = totals["active"] | (totals["run_length"] != 0)
    return Closed(list(compress(names, telling.tolist())), day, totals[telling])


def published(totals: DayTotals) -> list[Total]:
    """Built from columns in the order of Total's fields, since this is most of the cost of a close."""
    rows = totals.rows
    accounts, currencies, entities = series_columns(totals.names)
    sums = money.texts(np.concatenate([net(rows), rows["debits"], -rows["credits"]]))
    columns: list[Iterable[Any]] = [
        accounts,
        repeat(to_date(totals.day)),
        rows["revision"].tolist(),
        *_columns(sums, 3),
        rows["count"].tolist(),
        map(STATUSES.__getitem__, rows["status"].tolist()),
        (rows["flagged"] != 0).tolist(),
        [currency or None for currency in currencies],
        [entity or None for entity in entities],
    ]
    scored = rows["status"] == Status.SCORED
    if scored.any():
        columns += [
            *_columns(money.estimates(np.concatenate([rows[edge] for edge in _EDGES])), len(_EDGES)),
            rows["materiality"].astype(float).round(3).tolist(),
            map(_RULES.get, rows["rule"].tolist()),
            map(_thresholds, rows["thresholds"].view(f"V{THRESHOLDS.itemsize}").tolist()),
            map([note.events for note in totals.notes].__getitem__, rows["note"].tolist()),
            rows["fallback"].tolist(),
        ]
    made = map(Total, *columns)
    return list(made) if scored.all() or not scored.any() else list(map(_as_far_as_known, made))


def _as_far_as_known(total: Total) -> Total:
    return total if total.status == "scored" else Total(*astuple(total)[:_FIRST_SCORED])


def _columns(texts: list[str], count: int) -> list[list[str]]:
    """Columns are spelled end to end, since a call costs as much as a hundred values."""
    length = len(texts) // count
    return [texts[column * length : (column + 1) * length] for column in range(count)]


@lru_cache(maxsize=1024)
def _thresholds(row: bytes) -> dict[str, float]:
    """As the user typed them, without the noise of their 32 bits."""
    (values,) = np.frombuffer(row, THRESHOLDS)
    return {name: float(str(values[name])) for name in THRESHOLDS.names or ()}
