"""What the second release stored, in the shapes of format 3. All of it belongs to the unnamed entity."""

from collections.abc import Mapping

from ledgerwatch.engine.alerts.stage import entity_key
from ledgerwatch.engine.detect.finding import CERTAIN
from ledgerwatch.engine.detect.totals.band import BAND
from ledgerwatch.engine.detect.totals.day_state import DAY
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.upgrade import kept_lines
from ledgerwatch.upgrade.records import conformed, in_parts, opened, packed_as, restamped


def message(packed: bytes) -> bytes:
    old = opened(packed)
    match old["type"]:
        case "Summary":
            old |= {"lines": {"": old["lines"]}, "watched": {"": old["watched"]}}
        case "Forecasts":
            old["bands"] = conformed(old["bands"], BAND)
        case _:
            return restamped(packed, 3)
    return packed_as(3, old)


def record(stage: str, key: str, packed: bytes, saved: Mapping[str, bytes]) -> Changes:
    """The records that take its place. Those of `saved` that sort before it have been converted."""
    new: dict[str, object]
    match stage, key.partition("/")[0]:
        case "judge", "detector":
            detector = opened(packed)
            new = {key: detector | {"lines": _unnamed(detector["lines"])}}
        case "judge", "day":
            new = {key: conformed(opened(packed), DAY)}
        case "group", "settling":
            old = opened(packed)
            new = {
                key: old | {"lines": _unnamed(old["lines"]), "watched": _unnamed(old["watched"])},
                f"entity/{entity_key('')}": old | {"name": "", "first": 0},
            }
        case "group", "checking":
            old = opened(packed)
            return kept_lines.begin(old["closed"], saved) | {"renamings": packed_as(3, old["renamings"])}
        case "group", "kept":
            return kept_lines.arrived(int(key.split("/")[1]), saved)
        case "group", "calibration" | "corrections":
            return {}  # They are learned again from the lines.
        case "group", "lesson":
            return _lesson(int(key.split("/")[1]), saved)
        case _:
            return {key: restamped(packed, 3)}
    return {name: packed_as(3, value) for name, value in new.items()}


def _lesson(alert: int, saved: Mapping[str, bytes]) -> Changes:
    lesson, keys = in_parts(f"lesson/{alert}", saved)
    old, state = opened(lesson), State()
    for precedent in old["normal"]:
        # Surprise is measured otherwise now, so only its money says how far the verdict reaches.
        precedent["surprise"] = CERTAIN
    Parts(state, "lesson", dict)[alert] = old
    return dict.fromkeys(keys) | state.take_changes()


def _unnamed(counts: dict[int, int]) -> dict[int, dict[str, int]]:
    return {day: {"": count} for day, count in counts.items()}
