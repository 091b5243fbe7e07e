"""Finds a table's header, and which of its columns holds each field."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from ledgerwatch.ingest.files.grids import Grid
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

_ALSO_CALLED = {
    "account": (
        *("account code", "account number", "account no", "account no.", "account #", "account id"),
        *("gl account", "g/l account", "gl code", "nominal code", "account name", "distribution account"),
    ),
    "date": (
        *("posting date", "post date", "booking date", "accounting date", "gl date", "journal date"),
        *("transaction date", "entry date", "effective date", "document date", "value date"),
    ),
    "timestamp": ("datetime", "date time", "date/time"),
    "amount": ("transaction amount", "signed amount"),
    "debit": ("debit amount", "amount (debit)", "debits", "dr"),
    "credit": ("credit amount", "amount (credit)", "credits", "cr"),
    "direction": ("dr/cr", "d/c", "debit/credit"),
    "currency": ("currency code", "iso currency code", "ccy"),
    "journal": ("journal id", "journal number", "journal no", "entry id", "transaction id"),
    "counterparty": ("vendor", "supplier", "payee", "customer", "vendor name", "supplier name"),
    "reference": ("ref", "invoice number", "invoice", "document number"),
    "memo": ("description", "narrative"),
    "cost_centre": ("cost center",),
    "accounts": ("account",),
    "kind": ("type",),
    "min_amount": ("minimum amount",),
    "name": ("event", "event name", "holiday", "title"),
    "start": ("start date", "from", "date"),
    "end": ("end date", "to", "until"),
}
_SIDES = {"debit", "credit"}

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
            if grid.sheet in fitting or (chosen and plain(grid.sheet) != plain(chosen)):
                continue
        positions = _positions(grid.header, layout, given)
        missing = [group[0] for group in layout.needs if not any(field in positions for field in group)]
        if layout.binding:
            missing = [field for field in given if given[field] and field not in positions] + missing
        if not missing:
            fitting[grid.sheet] = grid, positions
            if grid.sheet is None or plain(grid.sheet) == layout.kind:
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
    raise InputError(f"{name}: {_explain(*nearest[1:], given, layout)}")


def unused(grid: Grid, positions: Positions) -> list[str]:
    used = {at for columns in positions.values() for at in columns}
    return [column.strip() for at, column in enumerate(grid.header) if at not in used and column.strip()]


def plain(column: str) -> str:
    """`Posting Date`, `posting_date`, `PostingDate` and a template's `*Posting Date` are one name."""
    return re.sub(r"[\s_*-]+", "", column).casefold()


def _usual(field: str, present: Container[str]) -> list[str]:
    return [name for name in map(plain, _ALSO_CALLED.get(field, ())) if name in present]


def _positions(header: Sequence[str], layout: Layout, given: Mapping[str, list[str]]) -> Positions:
    names = [plain(column) for column in header]
    free = set(names) - {plain(column) for columns in given.values() for column in columns}
    positions: Positions = {}
    for group in (*layout.needs, *((field,) for field in layout.optional)):
        unnamed = [field for field in group if field not in given or not layout.binding]
        usual = {field: _usual(field, free) for field in unnamed}
        # The user's choice, then the field's own name, then a usual one. Rival dates mean different things.
        choices = (
            {f: given[f] for f in group if given.get(f) and {*map(plain, given[f])} <= {*names}},
            {f: [f] for f in unnamed if plain(f) in free},
            {f: own[:1] for f, own in usual.items() if len(own) == 1 or (own and f != "date")},
        )
        best = next(filter(None, choices), {})
        if best.keys() >= _SIDES or (best.keys() & _SIDES and "amount" not in best):
            best = {f: columns for choice in choices[::-1] for f, columns in choice.items() if f in _SIDES}
        else:
            best = dict(list(best.items())[:1])
        positions |= {f: [names.index(plain(column)) for column in columns] for f, columns in best.items()}
    return positions


def _unrepeated(name: str, grid: Grid, positions: Positions) -> tuple[Grid, Positions]:
    names = [plain(column) for column in grid.header]
    for at in (at for columns in positions.values() for at in columns):
        if names.count(names[at]) > 1:
            raise InputError(f"{name}: two columns are called {grid.header[at].strip()!r}. Rename one")
    return grid, positions


def _explain(
    grid: Grid, found: Positions, missing: Sequence[str], given: Mapping[str, list[str]], layout: Layout
) -> str:
    columns = {plain(column): column for column in unused(grid, found)}
    if "amount" in missing and all(any(side in column for column in columns) for side in _SIDES):
        missing = [*(field for field in missing if field != "amount"), "debit", "credit"]
    absent, flags, otherwise = [], [], ""
    for field in dict.fromkeys(missing):
        wanted = " + ".join(given.get(field) or [field])
        likely = _usual(field, columns)
        likely += [column for column in columns if plain(wanted) in column]
        likely += get_close_matches(plain(wanted), columns, 1, cutoff=0.75)
        absent.append(wanted)
        flags.append(f'--column {field}="{columns[likely[0]] if likely else "NAME"}"')
        if field == "account" and not likely and layout.binding:
            otherwise = (
                ". If accounts head the report's sections, pass --account-from headings; "
                "for one account's statement, --account-from file-name"
            )
    return (
        f"no column called {listed(absent)}. It has {listed(filter(None, map(str.strip, grid.header)))}. "
        f"Say which to use, as in {' '.join(flags)} (`columns` under [files] in the settings){otherwise}"
    )
