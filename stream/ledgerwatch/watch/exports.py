"""Every version of every export that has been taken in. One that is deleted or moved away still counts."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ledgerwatch.engine.state import State
from ledgerwatch.ingest.files.history import NoRows, read_history
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.overlap import naming
from ledgerwatch.ingest.overlap.blocks import Block, Blocks
from ledgerwatch.ingest.overlap.export import Export, Outcome, answer_for, export_of, oldest_first
from ledgerwatch.ingest.overlap.spelling import Spelling
from ledgerwatch.ingest.overlap.succession import Succession
from ledgerwatch.settings import Settings
from ledgerwatch.watch.stated import Statements
from ledgerwatch_models.errors import InputError


class Exports:
    def __init__(self, state: State, blocks: Blocks, settings: Settings) -> None:
        self._blocks, self._settings, self._options = blocks, settings, settings.files
        self._saved, self._saved_spelling = state.table("outcome", Outcome), state.table("spelling", Spelling)
        self.succession = Succession(
            blocks, settings.files, settings.days, [self._saved[key] for key in self._saved]
        )
        self.versions = [outcome.export for outcome in self.succession.outcomes]
        """Oldest first. Change them, and then `settle`."""
        self._spelling, self._afresh = self._saved_spelling.get((), Spelling), False
        if self._spelling.case_sensitive != self._options.case_sensitive:
            self._spelling, self._afresh = Spelling(self._options.case_sensitive), True
        meaning = state.table("repeated ids", str)
        if self._options.repeated_ids and self._options.repeated_ids != meaning.get((), str):
            meaning[()], self._afresh = self._options.repeated_ids, True
        self._reading = self._options.model_dump_json(exclude_defaults=True, exclude={"overlap"})
        self.statements = Statements(state)
        self.faults: dict[Path, str] = {}
        """A sentence for each file that was left for another time."""

    @property
    def blocks(self) -> Iterator[Block]:
        for outcome in self.succession.outcomes:
            yield from outcome.export.days.values()
            yield from filter(None, (block for own in outcome.effect.values() for block in own.values()))

    def forget(self, path: Path) -> None:
        """Its versions that are held, or else all of them."""
        own = [one for one in self.succession.outcomes if one.export.path == str(path.resolve())]
        if not own:
            raise InputError(f"--forget {path}: no such export has been taken in")
        self.statements.forget(str(path.resolve()))
        held = [one for one in own if one.question]
        gone = {id(one.export) for one in held or own}
        self.versions = [one for one in self.versions if id(one) not in gone]

    def read(self, paths: Sequence[Path], say: Callable[[str], None]) -> None:
        """Those that are new or have changed."""
        latest = {one.path: one for one in self.versions}
        read = [export for path in paths if (export := self._read(path, latest, say, len(paths) > 1))]
        for export in oldest_first(read, self._options):
            self.add(export)

    def version_of(self, file: HistoryFile, path: str) -> Export:
        self._afresh |= self._spelling.learn(file.chunks)
        self.statements.note(path, file)
        return replace(export_of(file, path, self._blocks, self._options), reading=self._reading)

    def add(self, export: Export) -> None:
        own = [at for at, one in enumerate(self.versions) if one.path == export.path]
        earlier = self.versions[own[-1]] if own else self._renamed(export)
        if earlier and earlier.days == export.days:
            earlier.path, earlier.stamp, earlier.reading = export.path, export.stamp, export.reading
        elif earlier and _is_made_again(earlier, export):
            self.versions[own[-1]] = replace(export, answer=export.answer or earlier.answer)
        else:
            self.versions.insert(self._place_of(export), export)

    def settle(self) -> None:
        """Works out what counts, and what is held. An answer goes to a file's held and latest versions."""
        held = {id(one.export) for one in self.succession.outcomes if one.question}
        latest = {one.path: one for one in self.versions}
        for at, export in enumerate(self.versions):
            answer = answer_for(export.path, self._options) or export.answer
            if answer != export.answer and (id(export) in held or latest[export.path] is export):
                self.versions[at] = replace(export, answer=answer)
        self.succession.follow(self.versions, self._spelling, self._afresh)
        self._afresh = False

    def save(self) -> None:
        self._saved.replace(
            {(at,): replace(one, replaced=[]) for at, one in enumerate(self.succession.outcomes)}
        )
        self._saved_spelling[()] = self._spelling

    def _read(
        self, path: Path, latest: dict[str, Export], say: Callable[[str], None], one_of_many: bool
    ) -> Export | None:
        name, options = str(path.resolve()), self._options
        try:
            stamp, known = stamp_of(path), latest.get(name)
            if known and (known.stamp, known.reading) == (stamp, self._reading):
                return None
            # Exports differ a little, so one of many may lack a column that the others have.
            named = [*options.dimensions, *map(" + ".join, options.named.values())]
            file = read_history(path, options, self._settings.days, optional=named if one_of_many else ())
            if stamp_of(path) != stamp:
                raise InputError("it is still being written")
        except NoRows:
            return None  # the export of a quiet day
        except (InputError, OSError) as error:
            self.faults[path] = f"Left out {path}: {str(error).removeprefix(str(path)).lstrip(':, ')}"
            return None
        say(file.summary)
        return replace(self.version_of(file, name), stamp=stamp, written=written_at(stamp))

    def _renamed(self, export: Export) -> Export | None:
        twins = (one for one in reversed(self.versions) if one.days == export.days and not one.live)
        return next((one for one in twins if not Path(one.path).exists()), None)

    def _place_of(self, export: Export) -> int:
        """The end, unless its name or its age shows it to be older than one that came before it."""
        place = len(self.versions)
        family, dated = naming.in_any_folder(export.family), naming.dated(export.path)
        for at in reversed(range(place)):
            other = self.versions[at]
            akin = naming.in_any_folder(other.family) == family
            if akin and naming.dated(other.path) <= dated:
                break
            overlaps = other.first <= export.last and export.first <= other.last
            if akin or (overlaps and other.written > export.written + naming.SAME_COPY_MS):
                place = at
        return place


def _is_made_again(earlier: Export, export: Export) -> bool:
    """The earlier version then leaves no trace: it was misread, or answered the very same question."""
    if export.live:
        return export.since is not None and (export.since, export.family) == (earlier.since, earlier.family)
    return earlier.stamp == export.stamp or naming.names_a_day(export.path)


def written_at(stamp: str) -> int:
    return int(stamp.split()[1]) // 10**6


def stamp_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
