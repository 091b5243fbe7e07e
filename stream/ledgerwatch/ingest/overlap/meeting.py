"""A newer export beside one source, and what may come of it."""

from dataclasses import dataclass
from glob import escape
from pathlib import PurePath

from ledgerwatch.ingest.overlap import naming
from ledgerwatch.ingest.overlap.comparison import Comparison
from ledgerwatch.ingest.overlap.export import Export, Habit
from ledgerwatch.ingest.overlap.hashes import Mask
from ledgerwatch_models.errors import InputError

FEW_ROWS = 4
"""An entry or two."""


@dataclass(frozen=True)
class Verdict:
    outranked: Mask
    """Which of the comparison's old rows no longer count."""
    repeats_once: bool = True
    again: bool = False
    """It is a new export of the source's days."""
    emptied: tuple[int, ...] = ()
    """Days beyond its own whose rows were deleted."""


@dataclass(frozen=True)
class Meeting:
    export: Export
    earlier: Export
    """The source's latest, or its latest of the same name."""
    seen: Comparison
    habit: Habit
    own: bool
    """The export is of that source, by its name."""
    apart: bool
    """It is of one that has held other rows of the same days."""

    @property
    def alike(self) -> bool:
        return self.own or naming.alike(self.export.path, self.earlier.path)

    def question(self, finding: str, **meanings: str) -> InputError:
        """`meanings` says when each answer is the right one."""
        path, earlier = self.export.path, self.earlier.path
        choices = ", or ".join(f"={answer} if {meaning}" for answer, meaning in meanings.items())
        name = escape("/".join(PurePath(path).parts[-2:]).lstrip("/"))
        return InputError(
            f"{path}: it {finding} {'its earlier version' if earlier == path else earlier}. "
            f"Pass --overlap '{name}'{choices} (`overlap` under [files] in the settings)"
        )
