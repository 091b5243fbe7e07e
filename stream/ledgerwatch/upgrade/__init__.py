"""Turns what earlier releases stored into today's format. Nothing else knows the old shapes.

Each released format has a module, which gives the next one's shapes. Messages are converted as they are read.
State is converted once, in steps that can each be committed alone, so an upgrade that is interrupted goes on.
"""

from collections.abc import Iterator, Mapping

from ledgerwatch.engine.state import Changes
from ledgerwatch.upgrade import format_1, format_2
from ledgerwatch.upgrade.records import restamped

__all__ = ["message", "restamped", "state"]

_STEP_BYTES = 8 * 2**20
_RELEASED = {1: format_1, 2: format_2}


def message(packed: bytes) -> bytes:
    while packed[0] in _RELEASED:
        packed = _RELEASED[packed[0]].message(packed)
    return packed


def state(stage: str, saved: Mapping[str, bytes]) -> Iterator[Changes]:
    """Apply each to `saved` before asking for the next."""
    # The head goes last, since other records are converted with its help.
    keys = sorted(
        (key for key, value in saved.items() if value[0] in _RELEASED), key=lambda k: (k == "head", k)
    )
    changes: Changes = {}
    size = 0
    for key in keys:
        # One conversion may take care of several records.
        if key not in changes and key in saved and saved[key][0] in _RELEASED:
            converted = dict(_converted(stage, key, saved[key], saved))
            changes |= {key: None} | converted
            size += sum(map(len, filter(None, converted.values())))
        if size > _STEP_BYTES or (changes and key == keys[-1]):
            yield changes
            changes, size = {}, 0


def _converted(
    stage: str, key: str, packed: bytes | None, saved: Mapping[str, bytes]
) -> Iterator[tuple[str, bytes | None]]:
    if not packed or packed[0] not in _RELEASED:
        yield key, packed
        return
    for name, value in _RELEASED[packed[0]].record(stage, key, packed, saved).items():
        yield from _converted(stage, name, value, saved)
