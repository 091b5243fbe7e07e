"""Every write by a person names the version that they saw, and is refused if that has moved.

A version is the number of the trail's last entry when the page was read. Entries become visible in the
order of their numbers, so whatever has a higher one is news to that person.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ledgerwatch.database.entries import Entry
from ledgerwatch_models.errors import InputError

VERSION_PATTERN = r"^([0-9]{1,18}(-[0-9]{1,18}-(mine|theirs))?)?$"


@dataclass(frozen=True)
class Version:
    read: int
    shown: int = 0
    """After a refusal, the person was shown the entries up to this one, and chose."""
    keeps_theirs: bool = False

    @classmethod
    def of(cls, text: str) -> Self:
        """`text` matches VERSION_PATTERN, and is not empty."""
        read, *choice = text.split("-")
        return cls(int(read), int(choice[0]), choice[1] == "theirs") if choice else cls(int(read))


class Overtaken(InputError):
    """Nothing was written. To go on, send the same again with `mine` or `theirs` as its version."""

    def __init__(self, version: Version, entries: Sequence[Entry]) -> None:
        super().__init__(f"{entries[-1].who} has changed this since you looked, so nothing was saved")
        self.entries = entries
        shown = f"{version.read}-{max(entry.sequence for entry in entries)}"
        self.mine, self.theirs = f"{shown}-mine", f"{shown}-theirs"


def standing(rivals: Sequence[Entry], who: str, version: str, **meant: object) -> list[Entry]:
    """Call it inside the writing transaction, and leave alone whatever the returned entries are about.

    `rivals` are the entries that the write would replace, and `meant` the fields of the entry that it would
    add. Returned are those that the person chose to keep, and their own from a double click.
    Raises Overtaken if there are others that they have not seen. With no version, nothing is checked.
    """
    if not version:
        return []
    seen = Version.of(version)
    later = [entry for entry in rivals if entry.sequence > seen.read]
    shown = [entry for entry in later if entry.sequence <= seen.shown]
    unseen = [entry for entry in later if entry.sequence > seen.shown]
    repeats = [entry for entry in unseen if is_repeat(entry, who, **meant)]
    if len(repeats) < len(unseen):
        raise Overtaken(seen, later)
    return [*shown, *repeats] if seen.keeps_theirs else repeats


def is_repeat(entry: Entry, who: str, **meant: object) -> bool:
    return entry.who == who and all(
        (getattr(entry, name) or "") == (one or "") for name, one in meant.items()
    )
