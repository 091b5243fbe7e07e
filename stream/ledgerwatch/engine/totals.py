"""Closed cells on their way out: as public totals, and as history for the forecaster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.cells import Status, amounts
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.delays import day_lateness
from ledgerwatch.engine.detector import THRESHOLDS, Rule
from ledgerwatch.engine.lines import SEPARATOR, Rows
from ledgerwatch.engine.published import Total
from ledgerwatch.engine.records import CLOSED, Closed, Note

LATER_DAY = "later-day"
_RULES = {rule.value: rule.name.lower().replace("_", "-") for rule in Rule}
_STATUSES: dict[int, Any] = {status.value: status.word for status in Status}
_EDGES = ("expected", "lower", "upper", "eventless", "scale")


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

    def published(self) -> Iterator[Total]:
        cells, date = self.cells, to_date(self.day)
        sums = (money.texts(limbs) for limbs in (amounts(cells), cells["debits"], -cells["credits"]))
        plain = (cells[field].tolist() for field in ("revision", "count", "status", "flagged"))
        for name, amount, debits, credits, revision, count, status, flagged, judgement in zip(
            self.names, *sums, *plain, self._judgements(), strict=True
        ):
            account, _, currency = name.partition(SEPARATOR)
            yield Total(
                account=account,
                currency=currency or None,
                date=date,
                revision=revision,
                amount=amount,
                count=count,
                debits=debits,
                credits=credits,
                status=_STATUSES[status],
                flagged=flagged != 0,
                **judgement,
            )

    def _judgements(self) -> list[dict[str, Any]]:
        judgements: list[dict[str, Any]] = [{}] * len(self.names)
        places = np.flatnonzero(self.cells["status"] == Status.SCORED)
        if not len(places):
            return judgements
        cells = self.cells.take(places)
        verdict = cells["verdict"]
        reached = (cells["flagged"] != 0) & (verdict["direction"] == 0)
        columns = {edge: money.estimates(cells["band"][edge]) for edge in _EDGES} | {
            "materiality": verdict["materiality"].astype(float).round(3).tolist(),
            "rule": [
                _RULES.get(rule, LATER_DAY) for rule in np.where(reached, 255, verdict["rule"]).tolist()
            ],
            "thresholds": [_thresholds(row) for row in cells["thresholds"].tolist()],
            "events": [self.notes[key].events for key in cells["note"].tolist()],
        }
        for place, *values in zip(places.tolist(), *columns.values(), strict=True):
            judgements[place] = dict(zip(columns, values, strict=False))
        return judgements


@lru_cache(maxsize=1024)
def _thresholds(row: tuple[float, ...]) -> dict[str, float]:
    """As the user typed them, without the noise of their 32 bits."""
    return {
        name: float(str(np.float32(value))) for name, value in zip(THRESHOLDS.names or (), row, strict=True)
    }


def rule_sentence(rule: str) -> str:
    if rule == LATER_DAY:
        return "It was not enough alone, but later days showed it to be part of a run."
    return Rule[rule.upper().replace("-", "_")].sentence
