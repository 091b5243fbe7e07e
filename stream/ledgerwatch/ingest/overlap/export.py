"""One version of one export, and what became of it."""

from collections import defaultdict, deque
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import accumulate, pairwise
from pathlib import PurePath

import msgspec

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.overlap.blocks import Block, Blocks, ByDay
from ledgerwatch.ingest.overlap.naming import SAME_COPY_MS, dated, family_of, in_any_folder


class Export(msgspec.Struct, omit_defaults=True):
    path: str
    family: str
    """As it was first named."""
    days: ByDay
    """In order, and never empty."""
    entities: list[str]
    priced: bool
    """It names currencies."""
    written: int = 0
    stamp: str = ""
    """Differs once the file has changed."""
    reading: str = ""
    """The options that it was read with."""
    renumbers: bool = False
    """Its journals' numbers are only their positions."""
    answer: str = ""
    """What `overlap` under [files] says of it."""
    live: bool = False
    """It is a query's result, so a row that it lacks has been deleted."""
    since: int | None = None
    """The first day that the query was asked for."""

    @property
    def first(self) -> int:
        return next(iter(self.days))

    @property
    def last(self) -> int:
        return next(reversed(self.days))

    @property
    def has_ids(self) -> bool:
        return all(block.has_ids for block in self.days.values())


class Habit(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the exports of one source have done so far."""

    added: bool = False
    repeated: bool = False
    """One has held other rows than those before it; one has held their rows again."""
    anchored: bool = False
    """The latest kept its first day while it grew, as a month-to-date export does."""
    moved: bool = False
    """One has left its first days behind, as a window of the last week does."""

    @property
    def only_adds(self) -> bool:
        return self.added and not self.repeated


class Outcome(msgspec.Struct, omit_defaults=True):
    export: Export
    source: str = ""
    """Exports that follow one another share a source. Each branch is one."""
    habit: Habit = Habit()
    apart: list[str] = []
    """Sources that it showed to hold other rows of the same days."""
    effect: dict[int, dict[str, Block | None]] = {}
    """On the days that it changed, what now counts of each source that it changed."""
    replaced: list[Rejected] = []
    question: str = ""
    """Why it is held, with no effect."""


def export_of(file: HistoryFile, path: str, blocks: Blocks, options: FileOptions) -> Export:
    entities, priced = sorted({one.entity for one in file.series}), any(one.currency for one in file.series)
    days, answer = blocks.put(file.chunks), answer_for(path, options)
    return Export(path, family_of(path), days, entities, priced, renumbers=file.renumbers, answer=answer)


def oldest_first(exports: Sequence[Export], options: FileOptions) -> list[Export]:
    """By the dates in a family's names. Otherwise by when they were written, and then by their last days."""
    moments = sorted(one.written for one in exports)
    copies = accumulate((later - earlier > SAME_COPY_MS for earlier, later in pairwise(moments)), initial=0)
    copy_of = dict(zip(moments, copies, strict=False))
    by_end = options.repeated_ids != "replace"  # A file of corrections may end on any day.
    ordered = sorted(exports, key=lambda one: (copy_of[one.written], one.last * by_end))
    families = defaultdict[str, deque[Export]](deque)
    for export in sorted(ordered, key=lambda one: dated(one.path)):
        families[in_any_folder(export.family)].append(export)
    return [families[in_any_folder(export.family)].popleft() for export in ordered]


def answer_for(path: str, options: FileOptions) -> str:
    """A glob may fit the whole path, or its end. The last that fits wins."""
    whole = PurePath(path).as_posix()
    fitting = [own for glob, own in options.overlap.items() if fnmatch(f"/{whole}", f"*/{glob}")]
    return fitting[-1] if fitting else ""
