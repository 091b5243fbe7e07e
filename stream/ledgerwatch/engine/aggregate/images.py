"""A line's image is what was last counted under its identity. These rules say what its next version does."""

from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.keyed_rows import KEYED
from ledgerwatch.engine.lines import ADD, LINE, PRESUME, Repeat, Rows


class Image(NamedTuple):
    day: int
    high: int
    low: int
    digest: int
    repeat: int
    log: int
    position: int
    logged: int
    gone: bool
    """Nothing is counted now. The image is kept for its place in the log."""

    @property
    def content(self) -> tuple[int, ...]:
        return self.day, self.high, self.low, self.digest

    def precedes(self, other: "Image") -> bool:
        """For certain. A database that was restored or failed over may use lower positions at later times."""
        same_log = self.log == other.log != 0
        return same_log and self.position < other.position and self.logged <= other.logged


_COPIED = ("digest", "repeat", "log", "position", "logged")
IMAGE = np.dtype(
    [
        *KEYED,
        *(("day", "<i4"), ("high", "<i8"), ("low", "<i8")),
        *((name, LINE[name]) for name in _COPIED),
        ("gone", "?"),
    ]
)


def images_of(rows: Rows) -> Rows:
    """The image that each line would leave."""
    images = np.empty(len(rows), IMAGE)
    images["key"], images["until"] = rows["identity"], rows["day"]
    images["high"], images["low"] = rows["amount"].T
    for name in "day", *_COPIED:
        images[name] = rows[name]
    images["gone"] = (rows["action"] != ADD) & (rows["action"] != PRESUME)
    return images


def as_images(images: Rows) -> list[Image]:
    return list(map(Image._make, images[list(Image._fields)].tolist()))


class Version(msgspec.Struct, frozen=True, gc=False):
    at: int
    """Its position in the batch."""
    place: int
    image: Image
    seen: bool
    """Its fingerprint has been counted."""
    from_table: bool
    """It is a row of a Debezium source."""
    row_seen: bool
    """Format 1 counted that row in this series and day, and kept no image."""
    restates_row: bool
    """It says how the row stands and changes no amount, as a snapshot does."""


@dataclass
class Outcomes:
    """By position in the batch."""

    first_open_day: int
    added: list[int] = field(default_factory=list)
    reversed: dict[int, Image] = field(default_factory=dict)
    beside: list[int] = field(default_factory=list)
    """These count beside the image, once for each fingerprint."""
    refused: dict[int, str] = field(default_factory=dict)

    def follow(self, last: Image | None, versions: list[Version]) -> Image | None:
        """Applies one identity's versions in turn, and gives the image that they leave."""
        previous = None
        for version in versions:
            if not version.from_table and version.seen:
                last = last or version.image
            elif version.image.repeat in (Repeat.REFUSE, Repeat.ACCUMULATE) and last and not last.gone:
                self._repeat(last, version)
            elif not _is_replay(last, version):
                last = self._replace(last, version)
                self._cancel_pair(previous, version)
            previous = version
        return last

    def _repeat(self, last: Image, version: Version) -> None:
        new = version.image
        if (new.day, new.high, new.low) == (last.day, last.high, last.low):
            return
        other_journal = 0 != new.digest != last.digest != 0
        if new.repeat == Repeat.ACCUMULATE or other_journal:
            self.beside.append(version.at)
        else:
            self.refused[version.at] = (
                f"its id was counted in this account as {money.text(last.high * money.BASE + last.low)} on "
                f'{to_date(last.day)}; set the source\'s repeated_ids to "replace" if a later message '
                'corrects an earlier one, or to "add" if both count'
            )

    def _replace(self, last: Image | None, version: Version) -> Image | None:
        new = version.image
        if last is None and new.gone:
            if not version.from_table:
                return None
            if version.row_seen:
                self.reversed[version.at] = new
        counted = last if last and not last.gone else None
        changed = new.gone or counted is None or counted.content != new.content
        if changed and counted and counted.day >= self.first_open_day:
            self.reversed[version.at] = counted
        if changed and not new.gone:
            self.added.append(version.at)
        if new.repeat == Repeat.SNAPSHOT and not changed:
            return last
        return new

    def _cancel_pair(self, previous: Version | None, version: Version) -> None:
        """An update that puts back just what it took off has changed nothing."""
        if previous and previous.place == version.place and self.added[-1:] == [version.at]:
            taken_off = self.reversed.get(previous.at)
            if previous.image.gone and taken_off and taken_off.content == version.image.content:
                del self.reversed[previous.at], self.added[-1]


def _is_replay(last: Image | None, version: Version) -> bool:
    """Where this cannot be told, a change is applied again. So are those after it, which mend the row."""
    new = version.image
    if version.seen and (last is None or not version.restates_row):
        return True
    # A snapshot's position orders nothing: transactions that began before it may commit after it.
    if last is None or last.repeat == Repeat.SNAPSHOT:
        return False
    if new.repeat == Repeat.INSERT and last.repeat == Repeat.UPDATE and not last.gone:
        return not (last.logged < new.logged or last.precedes(new))
    return new.precedes(last)
