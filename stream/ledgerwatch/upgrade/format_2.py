"""What the second release stored, in the shapes of format 3. All of it belongs to the unnamed entity."""

from collections.abc import Mapping

from ledgerwatch.engine.alerts.stage import entity_key
from ledgerwatch.upgrade.records import opened, packed_as, restamped


def message(packed: bytes) -> bytes:
    old = opened(packed)
    match old["type"]:
        case "Summary":
            old |= {"lines": {"": old["lines"]}, "watched": {"": old["watched"]}}
        case _:
            return restamped(packed, 3)
    return packed_as(3, old)


def record(stage: str, key: str, packed: bytes, saved: Mapping[str, bytes]) -> dict[str, bytes]:
    """The records that take its place. Others in `saved` may have been converted already."""
    new: dict[str, object]
    match stage, key.partition("/")[0]:
        case "judge", "detector":
            detector = opened(packed)
            new = {key: detector | {"lines": _unnamed(detector["lines"])}}
        case "group", "settling":
            old = opened(packed)
            new = {
                key: old | {"lines": _unnamed(old["lines"]), "watched": _unnamed(old["watched"])},
                f"entity/{entity_key('')}": old | {"name": "", "first": 0},
            }
        case "group", "corrections" | "kept" | "lesson" if key.endswith("/0"):
            new = {key: restamped(opened(packed), 3)}  # The first part of a record that is packed itself.
        case _:
            return {key: restamped(packed, 3)}
    return {name: packed_as(3, value) for name, value in new.items()}


def _unnamed(counts: dict[int, int]) -> dict[int, dict[str, int]]:
    return {day: {"": count} for day, count in counts.items()}
