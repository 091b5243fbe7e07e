"""Finds a table's header, and which of its columns holds each field."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from ledgerwatch.ingest.file_options import FileOptions, setting
from ledgerwatch.ingest.grids import Grid
from ledgerwatch_models.errors import InputError

_ALSO_CALLED = {
    "direction": ("dr/cr", "d/c", "debit/credit"),
    "currency": ("currency code", "ccy"),
    "kind": ("type",),
    "min_amount": ("minimum amount",),
    "name": ("event", "event name"),
    "start": ("start date", "date"),
    "end": ("end date",),
}

Positions = dict[str, list[int]]


@dataclass(frozen=True)
class Layout:
    """The fields of one kind of file."""

    kind: str
    needs: tuple[tuple[str, ...], ...]
    """One field of each group must be there."""
    optional: tuple[str, ...] = ()

    @property
    def fields(self) -> tuple[str, ...]:
        return (*(field for group in self.needs for field in group), *self.optional)

    @property
    def binding(self) -> bool:
        """The options describe the history. Other files follow them only where they fit."""
        return self.kind == "history"


def find_header(
    name: str, grids: Iterable[Grid], layout: Layout, options: FileOptions
) -> tuple[Grid, Positions]:
    given: dict[str, list[str]] = {
        field: [column for column in ([columns] if isinstance(columns, str) else columns) if column]
        for field, columns in options.columns.items()
        if field in layout.fields
    }
    chosen = options.sheet if layout.binding else None
    fitting: dict[str | None, tuple[Grid, Positions]] = {}
    nearest: tuple[tuple[int, int], Grid, Positions, list[str]] | None = None
    sheets: dict[str, None] = {}
    for grid in grids:
        if grid.sheet is not None:
            sheets[grid.sheet] = None
            if grid.sheet in fitting or (chosen and _plain(grid.sheet) != _plain(chosen)):
                continue
        positions = _positions(grid.header, layout, given)
        missing = [group[0] for group in layout.needs if not any(field in positions for field in group)]
        if layout.binding:
            missing = [field for field in given if given[field] and field not in positions] + missing
        if not missing:
            fitting[grid.sheet] = grid, positions
            if grid.sheet is None or _plain(grid.sheet) == layout.kind:
                return _unrepeated(name, grid, positions)
        closeness = (len(positions), sum(bool(cell.strip()) for cell in grid.header))
        if closeness[1] and (nearest is None or closeness > nearest[0]):
            nearest = closeness, grid, positions, missing

    if len(fitting) == 1:
        return _unrepeated(name, *next(iter(fitting.values())))
    if fitting:
        fix = f"Pass {setting('sheet', 'NAME')}" if layout.binding else f"Name one of them {layout.kind!r}"
        raise InputError(
            f"{name}: the sheets {listed(map(str, fitting))} could each hold the {layout.kind}. {fix}"
        )
    if nearest is None:
        problem = f"no sheet {chosen!r}, only {listed(sheets)}" if chosen and sheets else "the file is empty"
        raise InputError(f"{name}: {problem}")
    raise InputError(f"{name}: {_explain(*nearest[1:], given)}")


def unused(grid: Grid, positions: Positions) -> list[str]:
    used = {at for columns in positions.values() for at in columns}
    return [column.strip() for at, column in enumerate(grid.header) if at not in used and column.strip()]


def _plain(column: str) -> str:
    return re.sub(r"[\s_-]+", " ", column).strip().casefold()


def _positions(header: Sequence[str], layout: Layout, given: Mapping[str, list[str]]) -> Positions:
    plain = [_plain(column) for column in header]
    taken = {_plain(column) for columns in given.values() for column in columns}
    positions: Positions = {}
    for field in layout.fields:
        choices = [given[field]] if given.get(field) else []
        if field not in given or not layout.binding:
            choices += [[name] for name in (field, *_ALSO_CALLED.get(field, ())) if _plain(name) not in taken]
        for columns in choices:
            if all(_plain(column) in plain for column in columns):
                positions[field] = [plain.index(_plain(column)) for column in columns]
                break
    # Of two ways to say one thing, such as amount and debit, the one that the user named wins.
    for group in layout.needs:
        if named := [field for field in group if given.get(field) and field in positions]:
            kept = {*named, "debit", "credit"} if {"debit", "credit"} & set(named) else set(named)
            positions = {field: at for field, at in positions.items() if field in kept or field not in group}
    return positions


def _unrepeated(name: str, grid: Grid, positions: Positions) -> tuple[Grid, Positions]:
    plain = [_plain(column) for column in grid.header]
    for at in (at for columns in positions.values() for at in columns):
        if plain.count(plain[at]) > 1:
            raise InputError(f"{name}: two columns are called {grid.header[at].strip()!r}. Rename one")
    return grid, positions


def _explain(grid: Grid, found: Positions, missing: Sequence[str], given: Mapping[str, list[str]]) -> str:
    columns = {_plain(column): column for column in unused(grid, found)}
    absent, flags = [], []
    for field in dict.fromkeys(missing):
        wanted = " + ".join(given.get(field) or [field])
        likely = [column for column in columns if _plain(wanted) in column]
        likely += get_close_matches(_plain(wanted), columns, 1)
        absent.append(wanted)
        flags.append(f'--column {field}="{columns[likely[0]] if likely else "NAME"}"')
    return (
        f"no column called {listed(absent)}. It has {listed(filter(None, map(str.strip, grid.header)))}. "
        f"Say which to use, as in {' '.join(flags)} (`columns` under [files] in the settings)"
    )


def listed(names: Iterable[str]) -> str:
    return ", ".join([repr(name[:60]) for name in names][:30])
