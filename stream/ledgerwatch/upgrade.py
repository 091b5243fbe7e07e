"""Turns what the first release stored, in format 1, into today's format. Nothing else knows the old shapes.

Messages are converted as they are read. State is converted once, in steps that can each be committed alone,
so an upgrade that is interrupted goes on. The database is filled from the public topics.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.sums import WINDOW
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.totals.band import BAND, THRESHOLDS, Rule
from ledgerwatch.engine.detect.totals.day_state import DAY, NEVER, SERIES
from ledgerwatch.engine.detect.totals.series_life import QUIET_DAYS
from ledgerwatch.engine.lines import LINE, Rows, series_name
from ledgerwatch.engine.messages import CLOSED, RECENT_DAYS, Note
from ledgerwatch.engine.packing import FORMAT, decode_array, pack, unpack
from ledgerwatch.engine.published import AlertEvent, IncidentEvent, Total
from ledgerwatch.engine.state import Changes
from ledgerwatch.engine.stored import STATUSES, TOTAL, Announced, DayTotals, Settled, ToDatabase

_STEP_BYTES = 8 * 2**20
_RENAMED_FIELDS = {"run_length": "reach", "version": "edition", "scored_from": "watch"}
_RULES = {rule.word: rule for rule in Rule}


def restamped(packed: bytes) -> bytes:
    """For a record whose shape has not changed."""
    return bytes([FORMAT]) + packed[1:] if packed[0] == 1 else packed


def message(packed: bytes) -> bytes:
    if packed[0] != 1:
        return packed
    old = _opened(packed)
    match old["type"]:
        case "Routed":
            old["lines"]["rows"] = _conformed(old["lines"]["rows"], LINE)
        case "Roster":
            count = len(old["names"])
            old |= {"type": "InitialSeries", "start": _start(old), "lasts": [old["live_from"]] * count}
            old["recent"] = np.full((count, RECENT_DAYS), np.nan, np.float32)
        case "Started":
            old["start"] = _start(old)
        case "Forecasts":
            old |= {"versions": old["editions"], "bands": _conformed(old["bands"], BAND)}
        case "Received":
            old["versions"] = old["editions"]
        case "Closed":
            old["totals"] = _conformed(old["totals"], CLOSED)
    return pack(old)


def state(stage: str, saved: Mapping[str, bytes]) -> Iterator[Changes]:
    # The head goes last, since other records are converted with its help.
    keys = sorted((key for key, value in saved.items() if value[0] == 1), key=lambda key: key == "head")
    head = _opened(saved["head"]) if "head" in keys else {}
    changes: Changes = {}
    size = 0
    for key in keys:
        converted = _converted(stage, key, saved[key], head)
        changes |= {key: None} | converted
        size += sum(map(len, converted.values()))
        if size > _STEP_BYTES or key == keys[-1]:
            yield changes
            changes, size = {}, 0


def _converted(stage: str, key: str, packed: bytes, head: dict[str, Any]) -> dict[str, bytes]:
    table, _, rest = key.partition("/")
    new: dict[str, object]
    match stage, table:
        case "judge", "head":
            aggregator = {"watermark": head["clock"], "closed": head["closed"], "final": head["frozen"]}
            new = {"aggregator": aggregator, "detector": head}
        case "judge", "page":
            cells = _opened(packed)
            windows = _conformed(cells, WINDOW)
            windows["posted"] = windows["count"] != 0
            new = {f"window/{rest}": windows, f"day/{rest}": _conformed(cells, DAY)}
        case "judge", "queue":
            batch = _opened(packed)
            new = {f"buffer/{rest}": batch | {"rows": _conformed(batch["rows"], LINE)}}
        case "judge", "series":
            series = _conformed(_opened(packed), SERIES)
            begun = series["first"] != NEVER
            series["retires"][begun] = np.maximum(series["first"][begun], head["closed"]) + QUIET_DAYS
            series["wanted"] = 0  # Asking again sets a deadline.
            new = {key: series}
        case "judge", "runs":
            runs = _opened(packed)
            for told in runs["told"].values():
                told["alert"]["check"] = "day-total"
            new = {key: runs}
        case "group", "head":
            settled = {"settled": head["through"]}
            new = {"settling": head | settled, "grouping": head | settled | {"heard": head["raised"]}}
        case _:
            return {key: restamped(packed)}
    return {name: pack(value) for name, value in new.items()}


def stored_totals(totals: Iterable[Total]) -> Iterator[ToDatabase]:
    """From the totals topic, in the order in which it holds them."""
    groups = defaultdict(list)
    for total in totals:
        groups[to_day(total.date), total.revision].append(total)
    for (day, _), group in sorted(groups.items()):
        rows, notes = np.zeros(len(group), TOTAL), dict[tuple[str, ...], int]()
        for row, total in zip(rows, group, strict=True):
            _fill(row, total)
            row["note"] = notes.setdefault(total.events, len(notes))
        names = [series_name(total.account, total.currency or "") for total in group]
        yield DayTotals(day, names, rows, list(map(Note, notes)))
    if groups:
        yield Settled(max(groups)[0])


def stored_events(events: list[AlertEvent | IncidentEvent]) -> Iterator[Announced]:
    """From the alerts topic."""
    incidents = [event.data for event in events if isinstance(event, IncidentEvent)]
    within = {alert: incident.incident for incident in incidents for alert in incident.alerts}
    for event in sorted(events, key=lambda event: (event.time, event.data.revision)):
        if isinstance(event, AlertEvent):
            yield Announced(alert=event, within=within.get(event.data.alert))
        else:
            yield Announced(incident=event)


def _fill(row: Any, total: Total) -> None:
    row["debits"] = divmod(_millionths(total.debits), money.BASE)
    row["credits"] = divmod(-_millionths(total.credits), money.BASE)
    row["count"], row["revision"], row["status"] = total.count, total.revision, STATUSES.index(total.status)
    if total.rule is None:
        return
    for edge in "lower", "expected", "upper", "eventless", "scale", "materiality":
        row[edge] = float(getattr(total, edge))
    row["rule"], row["fallback"] = _RULES[total.rule], total.fallback
    row["flagged"] = total.flagged * (1 if float(total.amount) > row["expected"] else -1)
    row["thresholds"] = tuple((total.thresholds or {}).get(name, 0) for name in THRESHOLDS.names or ())


def _millionths(amount: str) -> int:
    return int(f"{Decimal(amount):.6f}".replace(".", ""))


def _start(old: dict[str, Any]) -> dict[str, Any]:
    return {"live_from": old["live_from"], "seeded": old.get("seeded", False)}


def _opened(packed: bytes) -> Any:
    """As plain dictionaries and lists."""
    return unpack(restamped(packed), Any)


def _conformed(parts: Any, dtype: np.dtype[Any]) -> Rows:
    """A stored array in today's layout. New fields are zero."""
    old = decode_array(np.ndarray, parts)
    new = np.zeros(old.shape, dtype)
    _copy_fields(old, new)
    return new


def _copy_fields(old: Rows, new: Rows) -> None:
    if not new.dtype.names:
        new[...] = old
        return
    for name in new.dtype.names:
        if was := next(
            (one for one in (name, _RENAMED_FIELDS.get(name)) if one in (old.dtype.names or ())), None
        ):
            _copy_fields(old[was], new[name])
