"""Closed cells on their way out: as public totals, and as history for the forecaster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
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
_PLAIN = ("revision", "count", "status", "flagged")
_UNSCORED = (*[None] * 8, ())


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
        cells, date = self.cells, to_date(self.day)
        sums = money.texts(np.concatenate([amounts(cells), cells["debits"], -cells["credits"]]))
        return [
            Total(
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
                expected=expected,
                lower=lower,
                upper=upper,
                eventless=eventless,
                scale=scale,
                materiality=materiality,
                rule=rule,
                thresholds=thresholds,
                events=events,
            )
            for (
                (account, _, currency),
                (amount, debits, credits),
                (revision, count, status, flagged),
                (expected, lower, upper, eventless, scale, materiality, rule, thresholds, events),
            ) in zip(
                [name.partition(SEPARATOR) for name in self.names],
                zip(*_columns(sums, 3), strict=True),
                zip(*(cells[field].tolist() for field in _PLAIN), strict=True),
                self._judgements(),
                strict=True,
            )
        ]

    def _judgements(self) -> Iterator[tuple[Any, ...]]:
        """For each cell, the fields of a Total from `expected` on."""
        scored = self.cells["status"] == Status.SCORED
        if not scored.any():
            return repeat(_UNSCORED, len(scored))
        cells = self.cells if scored.all() else self.cells.take(np.flatnonzero(scored))
        verdict = cells["verdict"]
        reached = (cells["flagged"] != 0) & (verdict["direction"] == 0)
        edges = money.estimates(np.concatenate([cells["band"][edge] for edge in _EDGES]))
        events = {key: note.events for key, note in self.notes.items()}
        judgements = zip(
            *_columns(edges, len(_EDGES)),
            verdict["materiality"].astype(float).round(3).tolist(),
            map(_RULES.get, np.where(reached, 255, verdict["rule"]).tolist(), repeat(LATER_DAY)),
            map(_thresholds, cells["thresholds"].view(f"V{THRESHOLDS.itemsize}").tolist()),
            map(events.get, cells["note"].tolist()),
            strict=True,
        )
        return judgements if scored.all() else (next(judgements) if one else _UNSCORED for one in scored)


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
