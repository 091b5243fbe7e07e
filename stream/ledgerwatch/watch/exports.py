"""The exports that have been taken in, and the one ledger that they make together."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.detect.checks.catalogue import columns_of, lacking
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.files.history import NoRows, read_history
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.overlap import combine
from ledgerwatch.settings import Settings
from ledgerwatch.watch.day_blocks import DayBlocks
from ledgerwatch.watch.versions import Export, succeeding
from ledgerwatch_models.errors import InputError


class Exports:
    """One that is deleted or moved away still counts, so a folder can be cleared out."""

    def __init__(self, state: State, blocks: DayBlocks, settings: Settings) -> None:
        self._table, self._blocks, self._settings = state.table("export", Export), blocks, settings
        self._taken = {export.path: export for export in (self._table[key] for key in self._table)}
        self.faults: dict[Path, str] = {}
        """A sentence for each file that was left for another time."""

    @property
    def digests(self) -> set[int]:
        return {digest for export in self._taken.values() for digest in export.digests}

    def forget(self, path: Path) -> None:
        if not self._taken.pop(str(path.resolve()), None):
            raise InputError(f"--forget {path}: no such export has been taken in")

    def take_in(self, paths: Sequence[Path], say: Callable[[str], None]) -> HistoryFile:
        """Reads those that are new or changed, and gives all that is known."""
        read = [export for path in paths if (export := self._read(path, say, len(paths) > 1))]
        taken = self._taken
        for export in read:
            taken = _with(taken, export)
        try:
            ledger, self._taken = self._combined(taken), taken
        except InputError:
            ledger = self._take_one_by_one(read)
        if read and (idle := lacking(columns_of(ledger.chunks))):
            say(idle)
        self._table.replace(
            {(xxh3_64_intdigest(one.path.encode(errors="replace")),): one for one in self._taken.values()}
        )
        return ledger

    def _take_one_by_one(self, read: list[Export]) -> HistoryFile:
        """Files that can each be read may still contradict one another."""
        ledger = self._combined(self._taken)
        for export in read:
            taken = _with(self._taken, export)
            try:
                ledger, self._taken = self._combined(taken), taken
            except InputError as error:
                self.faults[Path(export.path)] = f"Left out {export.path}: {error}"
        return ledger

    def _read(self, path: Path, say: Callable[[str], None], one_of_many: bool) -> Export | None:
        name, settings = str(path.resolve()), self._settings
        try:
            stamp = self._stamp(path)
            if name in self._taken and self._taken[name].stamp == stamp:
                return None
            # Exports differ a little, so one of many may lack a column that the others have.
            named = [*settings.files.dimensions, *map(" + ".join, settings.files.named.values())]
            file = read_history(path, settings.files, settings.days, optional=named if one_of_many else ())
            if self._stamp(path) != stamp:
                raise InputError("it is still being written")
        except NoRows:
            return None  # the export of a quiet day
        except (InputError, OSError) as error:
            self.faults[path] = f"Left out {path}: {str(error).removeprefix(str(path)).lstrip(':, ')}"
            return None
        say(file.summary)
        rows = Counter(np.concatenate([chunk.rows["day"] for chunk in file.chunks]).tolist())
        return Export(name, stamp, self._blocks.put(file.chunks), dict(rows))

    def _stamp(self, path: Path) -> str:
        status, options = path.stat(), self._settings.files.model_dump_json(exclude_defaults=True)
        return f"{status.st_size} {status.st_mtime_ns} {options}"

    def _combined(self, taken: dict[str, Export]) -> HistoryFile:
        """A day that several exports hold alike is read once, as the latest one's."""
        holders: dict[int, str] = {}
        for export in sorted(taken.values(), key=lambda one: one.order):
            for digest in export.digests:
                holders.pop(digest, None)
                holders[digest] = export.path
        parts = [HistoryFile(path, [self._blocks.get(digest)], [], []) for digest, path in holders.items()]
        return combine(parts, self._settings.files, self._settings.days)


def _with(taken: dict[str, Export], export: Export) -> dict[str, Export]:
    """A changed file replaces its earlier rows, and a renamed one those under its old name."""
    if export.path in taken:
        export = succeeding(taken[export.path], export)
    renamed = [one for one in taken.values() if one.days == export.days and not Path(one.path).exists()]
    dropped = [digest for one in renamed for digest in one.dropped] + export.dropped
    order = 1 + max((one.order for one in taken.values()), default=0)
    others = {path: one for path, one in taken.items() if one not in renamed}
    return others | {export.path: msgspec.structs.replace(export, order=order, dropped=dropped)}
