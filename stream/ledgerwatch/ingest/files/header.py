"""Finds a table's header, which program wrote it, and which of its columns holds each field."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from ledgerwatch.ingest.files.grids import Grid
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

_KNOWN = tomllib.loads(Path(__file__).with_name("exports.toml").read_text("utf-8"))
EXPORTS = _KNOWN["exports"]
_SIDES = {"debit", "credit"}


@dataclass(frozen=True)
class Layout:
    """The fields of one kind of file. One field of each group in `needs` must be there."""

    kind: str
    needs: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...] = ()

    def usual(self, field: str) -> list[str]:
        names = (_KNOWN["usual"]["history"] | _KNOWN["usual"].get(self.kind, {})).get(field, "")
        return [plain(name) for name in names.split("|") if name]


@dataclass(frozen=True)
class Header:
    grid: Grid
    export: str
    positions: dict[str, list[int]]
    missing: list[str]


@lru_cache(maxsize=4096)
def plain(column: str) -> str:
    """`Posting Date`, `posting_date`, `PostingDate` and a template's `*Posting Date` are one name."""
    return re.sub(r'[\s_*./"-]+', "", unicodedata.normalize("NFC", column)).casefold()


def locate(names: Sequence[str], wanted: str | list[str]) -> list[int]:
    """Where each wanted column is, or nothing if one is absent. `(xxx)` stands for any currency's code."""
    masked = [re.sub(r"\([a-z]{3}\)$", "(xxx)", name) if name.endswith(")") else name for name in names]
    found = []
    for part in [wanted] if isinstance(wanted, str) else wanted:
        choices = filter(None, map(plain, [part, *part.split("|")]))
        found.append([row.index(name) for name in choices for row in (names, masked) if name in row])
    return [places[0] for places in found] if all(found) else []


def find_header(name: str, grids: Iterable[Grid], layout: Layout, options: FileOptions) -> Header:
    chosen = options.sheet if layout.kind == "history" else None
    fitting: dict[str, Header] = {}
    others, sheets = [], {}
    for grid in grids:
        sheets[grid.sheet] = None
        if grid.sheet in fitting or (chosen and grid.sheet and plain(grid.sheet) != plain(chosen)):
            continue
        header = _read(grid, layout, options)
        if header.missing:
            others += [header] if any(map(str.strip, grid.header)) else []
        elif plain(grid.sheet) in ("", layout.kind):
            return header
        else:
            fitting[grid.sheet] = header
    if len(fitting) == 1:
        return fitting.popitem()[1]
    if fitting:
        fix = f"Pass {setting('sheet', 'NAME')}" if layout.kind == "history" else f"Name one {layout.kind!r}"
        raise InputError(f"{name}: the sheets {listed(fitting)} could each hold the {layout.kind}. {fix}")
    if not others:
        problem = f"no sheet {chosen!r}, only {listed(sheets)}" if chosen and sheets else "the file is empty"
        raise InputError(f"{name}: {problem}")
    nearest = max(others, key=lambda one: (len(one.positions), sum(map(bool, one.grid.header))))
    raise InputError(f"{name}: {_explain(nearest, layout, options)}")


def _read(grid: Grid, layout: Layout, options: FileOptions) -> Header:
    names, history = [plain(column) for column in grid.header], layout.kind == "history"
    known = (name for name, one in EXPORTS.items() if all(locate(names, mark) for mark in one["marks"]))
    export = next(known, "") if history else ""
    described: Mapping[str, str] = EXPORTS.get(export, {}).get("columns", {})
    groups = [*layout.needs, *((field,) for field in layout.optional)]
    given = {f: locate(names, options.columns[f]) for group in groups for f in group if f in options.columns}
    free = ["" if any(at in own for own in given.values()) else name for at, name in enumerate(names)]
    off = {field for field, name in ({**described} | options.columns).items() if history and not any(name)}
    positions: dict[str, list[int]] = {}
    for group in groups[bool(history and options.account_from) :]:
        fields = [field for field in group if field not in off]
        usual = {f: [free.index(name) for name in layout.usual(f) if name in free] for f in fields}
        # The user's choice, the export's, the field's own name, a usual one. Rival dates mean different things.
        choices = [
            {f: given[f] for f in fields if given.get(f)},
            {f: at for f in fields if f in described and (at := locate(names, described[f]))},
            {f: [free.index(plain(f))] for f in fields if plain(f) in free},
            {f: at[:1] for f, at in usual.items() if len(at) == 1 or (at and f != "date")},
        ]
        best = next(filter(None, choices), {})
        if best.keys() >= _SIDES or (best.keys() & _SIDES and "amount" not in best):
            positions |= {f: at for choice in choices[::-1] for f, at in choice.items() if f in _SIDES}
        else:
            positions |= list(best.items())[:1]
    missing = [group[0] for group in layout.needs if not positions.keys() & group]
    if history and (options.account_from or "account_from" in EXPORTS.get(export, {})):
        missing = [field for field in missing if field != "account"]
    if positions.keys() & _SIDES:
        missing += _SIDES - positions.keys()
    return Header(grid, export, positions, missing)


def _explain(header: Header, layout: Layout, options: FileOptions) -> str:
    cells, missing = [cell.strip() for cell in header.grid.header], header.missing
    if not header.positions and any(re.match(r"\d+([-/.])\d+\1\d+|\d{8}$", cell) for cell in cells):
        needed = ", ".join(group[0] for group in layout.needs)
        return f"seems to have no header row. Add a first line that names the columns, such as {needed}"
    columns = {plain(cell): cell for at, cell in enumerate(cells) if [at] not in header.positions.values()}
    if "amount" in missing and all(any(side in column for column in columns) for side in _SIDES):
        missing = [*(field for field in missing if field != "amount"), "debit", "credit"]
    wanted = {field: options.named(field) or field for field in missing}
    flags, otherwise = [], ""
    for field, name in wanted.items():
        likely = [column for column in layout.usual(field) if column in columns]
        likely += [column for column in columns if plain(name) in column]
        likely += get_close_matches(plain(name), columns, 1, cutoff=0.75)
        flags.append(f'--column {field}="{columns[likely[0]] if likely else "NAME"}"')
        if field == "account" and not likely and layout.kind == "history":
            otherwise = ". If accounts head the report's sections, pass --account-from headings; "
            otherwise += "for one account's statement, --account-from file-name"
    return (
        f"no column called {listed(wanted.values())}. It has {listed(filter(None, cells))}. "
        f"Say which to use, as in {' '.join(flags)} (`columns` under [files] in the settings){otherwise}"
    )
