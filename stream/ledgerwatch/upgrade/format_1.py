"""What the first release stored, in the shapes of format 2."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ledgerwatch.engine.aggregate.sums import WINDOW
from ledgerwatch.engine.days import NEVER
from ledgerwatch.engine.detect.totals.band import BAND
from ledgerwatch.engine.detect.totals.day_state import DAY, SERIES
from ledgerwatch.engine.detect.totals.series_life import QUIET_DAYS
from ledgerwatch.engine.lines import LINE
from ledgerwatch.engine.messages import CLOSED, RECENT_DAYS
from ledgerwatch.engine.state import Changes
from ledgerwatch.upgrade.records import conformed, opened, packed_as, restamped


def message(packed: bytes) -> bytes:
    old = opened(packed)
    match old["type"]:
        case "Routed":
            old["lines"]["rows"] = conformed(old["lines"]["rows"], LINE)
        case "Roster":
            count = len(old["names"])
            old |= {"type": "InitialSeries", "start": _start(old), "lasts": [old["live_from"]] * count}
            old["recent"] = np.full((count, RECENT_DAYS), np.nan, np.float32)
        case "Started":
            old["start"] = _start(old)
        case "Forecasts":
            old |= {"versions": old["editions"], "bands": conformed(old["bands"], BAND)}
        case "Received":
            old["versions"] = old["editions"]
        case "Closed":
            old["totals"] = conformed(old["totals"], CLOSED)
        case "Raised":
            old = {"type": "Announced", "alert": old["event"]}
    return packed_as(2, old)


def record(stage: str, key: str, packed: bytes, saved: Mapping[str, bytes]) -> Changes:
    """The records that take its place. The head is converted last, so `saved` still holds it."""
    table, _, rest = key.partition("/")
    new: dict[str, object]
    match stage, table:
        case "judge", "head":
            head = opened(packed)
            aggregator = {"watermark": head["clock"], "closed": head["closed"], "final": head["frozen"]}
            new = {"aggregator": aggregator, "detector": head}
        case "judge", "page":
            cells = opened(packed)
            windows = conformed(cells, WINDOW)
            windows["posted"] = windows["count"] != 0
            new = {f"window/{rest}": windows, f"day/{rest}": conformed(cells, DAY)}
        case "judge", "queue":
            batch = opened(packed)
            new = {f"buffer/{rest}": batch | {"rows": conformed(batch["rows"], LINE)}}
        case "judge", "series":
            series = conformed(opened(packed), SERIES)
            begun, closed = series["first"] != NEVER, opened(saved["head"])["closed"]
            series["retires"][begun] = np.maximum(series["first"][begun], closed) + QUIET_DAYS
            series["wanted"] = 0  # Asking again sets a deadline.
            new = {key: series}
        case "judge", "runs":
            runs = opened(packed)
            for told in runs["told"].values():
                told["alert"]["check"] = "day-total"
            new = {key: runs}
        case "group", "head":
            head = opened(packed)
            settled = {"settled": head["through"]}
            new = {"settling": head | settled, "grouping": head | settled | {"heard": head["raised"]}}
        case _:
            return {key: restamped(packed, 2)}
    return {name: packed_as(2, value) for name, value in new.items()}


def _start(old: dict[str, Any]) -> dict[str, Any]:
    return {"live_from": old["live_from"], "seeded": old.get("seeded", False)}
