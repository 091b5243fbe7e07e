"""Closed cells on their way out: as public totals, and as history for the forecaster."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from ledgerwatch.engine import money
from ledgerwatch.engine.cells import Status, amounts
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.delays import day_lateness
from ledgerwatch.engine.detect.totals.band import THRESHOLDS, Rule
from ledgerwatch.engine.lines import SEPARATOR, Rows
from ledgerwatch.engine.messages import CLOSED, Closed, Note
from ledgerwatch.engine.published import Total

LATER_DAY = "later-day"
_RULES = {rule.value: rule.name.lower().replace("_", "-") for rule in Rule}
_STATUSES: dict[int, Any] = {status.value: status.word for status in Status}
_EDGES = ("expected", "lower", "upper", "eventless", "scale")
_FIRST_JUDGED = Total.__struct_fields__.index("expected")


@dataclass(frozen=True)
class Totals:
    """New revisions of some series' totals for one day."""

    day: int
    names: list[str]
    cells: Rows
    notes: dict[int, Note]

    def closed(self) -> Closed:
        cells, totals = self.cells, np.zeros(len(self.names), CLOSED)
        totals["amount"] = money.to_floats(amounts(cells))
        totals["active"], totals["reach"] = cells["count"] != 0, cells["default_reach"]
        gross = money.to_floats(cells["debits"] - cells["credits"])
        totals["late"] = day_lateness(cells["late_days"], cells["late_amount"], gross)
        return Closed(self.names, self.day, totals)

    def published(self) -> list[Total]:
        """Built from columns in the order of Total's fields, since this is most of the cost of a close."""
        cells = self.cells
        accounts, _, currencies = zip(*map(str.partition, self.names, repeat(SEPARATOR)), strict=True)
        sums = money.texts(np.concatenate([amounts(cells), cells["debits"], -cells["credits"]]))
        columns: list[Iterable[Any]] = [
            accounts,
            repeat(to_date(self.day)),
            cells["revision"].tolist(),
            *_columns(sums, 3),
            cells["count"].tolist(),
            map(_STATUSES.get, cells["status"].tolist()),
            (cells["flagged"] != 0).tolist(),
            [currency or None for currency in currencies],
        ]
        scored = cells["status"] == Status.SCORED
        judged = map(Total, *columns, *self._judgements(scored))
        return list(judged) if scored.all() else list(map(_as_far_as_known, judged))

    def _judgements(self, scored: NDArray[np.bool_]) -> list[Iterable[Any]]:
        """The columns from `expected` on. They mean nothing where a cell has not been scored."""
        if not scored.any():
            return []
        cells, verdict = self.cells, self.cells["verdict"]
        reached = (cells["flagged"] != 0) & (verdict["direction"] == 0)
        edges = np.concatenate([np.where(scored, cells["band"][edge], 0) for edge in _EDGES])
        events = {key: note.events for key, note in self.notes.items()}
        return [
            *_columns(money.estimates(edges), len(_EDGES)),
            verdict["materiality"].astype(float).round(3).tolist(),
            map(_RULES.get, np.where(reached, 255, verdict["rule"]).tolist(), repeat(LATER_DAY)),
            map(_thresholds, cells["thresholds"].view(f"V{THRESHOLDS.itemsize}").tolist()),
            map(events.get, cells["note"].tolist()),
        ]


def _as_far_as_known(total: Total) -> Total:
    return total if total.status == "scored" else Total(*astuple(total)[:_FIRST_JUDGED])


def _columns(texts: list[str], count: int) -> list[list[str]]:
    """Columns are spelled end to end, since a call costs as much as a hundred values."""
    length = len(texts) // count
    return [texts[column * length : (column + 1) * length] for column in range(count)]


@lru_cache(maxsize=1024)
def _thresholds(row: bytes) -> dict[str, float]:
    """As the user typed them, without the noise of their 32 bits."""
    (values,) = np.frombuffer(row, THRESHOLDS)
    return {name: float(str(values[name])) for name in THRESHOLDS.names or ()}


def rule_sentence(rule: str) -> str:
    if rule == LATER_DAY:
        return "It was not enough alone, but later days showed it to be part of a run."
    return Rule[rule.upper().replace("-", "_")].sentence
