"""Finds a table's header, which program wrote it, and which of its columns holds each field."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ledgerwatch.ingest.files.grids import Grid
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.ingest.files.refusals import Remedy, Unsettled
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

_KNOWN = tomllib.loads(Path(__file__).with_name("exports.toml").read_text("utf-8"))
_SIDES = {"debit", "credit"}
_OF_SOMETHING_ELSE = re.compile("against|split|contra|offset|type|group|due|update")
_ACCOUNT_FROM = {"headings": "headings name the accounts", "file-name": "it is one account's statement"}


class Layout(NamedTuple):
    """The fields of one kind of file, with spaces between them. Of `a|b`, either will do."""

    kind: str
    needs: str
    optional: str = ""

    def fields(self) -> list[str]:
        return f"{self.needs} {self.optional}".replace("|", " ").split()

    def usual(self, field: str) -> list[str]:
        names = (_KNOWN["usual"]["history"] | _KNOWN["usual"].get(self.kind, {})).get(field, "")
        return [plain(name) for name in names.split("|") if name]


class Header(NamedTuple):
    grid: Grid
    export: dict[str, Any]  # from exports.toml, or empty
    positions: dict[str, list[int]]
    missing: list[str]


@lru_cache(maxsize=4096)
def plain(column: str) -> str:
    """`Posting Date`, `posting_date`, `PostingDate` and a template's `*Posting Date` are one name."""
    return re.sub(r'[\s_*./"-]+', "", unicodedata.normalize("NFKC", column)).casefold()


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
    others, sheets = list[Header](), dict[str, None]()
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
    raise _explain(name, nearest, layout, options)


def _read(grid: Grid, layout: Layout, options: FileOptions) -> Header:
    names = [plain(column) for column in grid.header]
    if layout.kind != "history":
        positions = _positions(names, layout, options, {}, set())
        return Header(grid, {}, positions, _missing(layout, set(positions)))

    known = (one for one in _KNOWN["exports"] if all(locate(names, mark) for mark in one["marks"]))
    export: dict[str, Any] = next(known, {})
    described: dict[str, str] = export.get("columns", {})
    off = {field for field, name in (described | options.named).items() if not any(name)}
    if options.account_from:
        off.add("account")
    positions, free = _positions(names, layout, options, described, off), _free(names, layout, options)
    if not positions.keys() & {"date", "timestamp"} and "date" not in options.columns:
        positions |= _last_resort(free, positions, layout)
    elif _is_doubtful_date(free, positions, layout):
        del positions["date"]
    elsewhere = {"account"} if options.account_from or export.get("sections") else set()
    return Header(grid, export, positions, _missing(layout, positions.keys() | elsewhere))


def _free(names: list[str], layout: Layout, options: FileOptions) -> list[str]:
    """With a blank for each column that the user has given to a field. A document's date may serve twice."""
    named, shared = options.named, ("documentdate", *layout.usual("document_date"))
    taken = {at for field in layout.fields() if field in named for at in locate(names, named[field])}
    return ["" if at in taken and name not in shared else name for at, name in enumerate(names)]


def _positions(
    names: list[str], layout: Layout, options: FileOptions, described: dict[str, str], off: set[str]
) -> dict[str, list[int]]:
    """`described` are a known export's columns, and `off` the fields that are to have none."""
    given = {field: locate(names, own) for field, own in options.named.items()}
    free = _free(names, layout, options)
    positions: dict[str, list[int]] = {}
    for group in [*f"{layout.needs} {layout.optional}".split(), *sorted(described.keys() - layout.fields())]:
        fields = [field for field in group.split("|") if field not in off]
        usual = {f: [free.index(name) for name in layout.usual(f) if name in free] for f in fields}
        # The user's choice, the export's, the field's own name, a usual one. Rival dates need a choice.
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
    return positions


def _missing(layout: Layout, found: set[str]) -> list[str]:
    """A debit column needs its credit column, and the other way round."""
    missing = [group.split("|")[0] for group in layout.needs.split() if found.isdisjoint(group.split("|"))]
    return [*missing, *(_SIDES - found)] if found & _SIDES else missing


def _last_resort(names: list[str], positions: dict[str, list[int]], layout: Layout) -> dict[str, list[int]]:
    """The day of payment dates a line, or else the supplier's own date, but only if there is no other."""
    dates = [at for at, name in enumerate(names) if re.search("^date|date$", name) and "due" not in name]
    dates = [at for at in dates if [at] not in positions.values()]
    if len(dates) == 1 and names[dates[0]] in layout.usual("payment_date"):
        return {"date": dates}
    return {"date": positions["document_date"]} if "document_date" in positions and not dates else {}


def _is_doubtful_date(names: list[str], positions: dict[str, list[int]], layout: Layout) -> bool:
    """In a list of payments, an effective date is as often that of the list as that of a row."""
    vague = "date" in positions and names[positions["date"][0]] in ("effectivedate", "valuedate")
    return vague and not {*names}.isdisjoint(layout.usual("payment_date"))


def _explain(name: str, header: Header, layout: Layout, options: FileOptions) -> InputError:
    cells, missing = [cell.strip() for cell in header.grid.header], header.missing
    if not header.positions and any(re.match(r"\d+([-/.])\d+\1\d+|\d{8}$", cell) for cell in cells):
        fix = f"Add a first line that names the columns: {', '.join(missing)}"
        return InputError(f"{name}: seems to have no header row. {fix}")
    columns = {plain(cell): cell for at, cell in enumerate(cells) if [at] not in header.positions.values()}
    if "amount" in missing and all(any(side in column for column in columns) for side in _SIDES):
        missing = [*(field for field in missing if field != "amount"), "debit", "credit"]
    wanted = {field: " + ".join(options.named.get(field, ())) or field for field in missing}
    likely = {field: _likely(columns, own, layout.usual(field)) for field, own in wanted.items()}
    problem = f"{name}: no column called {listed(wanted.values())}. It has {listed(filter(None, cells))}"
    guesses = {field: own[0] if own else "NAME" for field, own in likely.items()}
    others = [f'--column date="{one}"' for one in likely.get("date", [])[1:4]]
    rivals = f"If the lines go by another date, pass {' or '.join(others)}" if others else ""
    advice = f"Say which to use, as in {_flags(guesses)} (`columns` under [files] in the settings)"
    if layout.kind != "history" or not all(own for field, own in likely.items() if field != "account"):
        return InputError(f"{problem}. {advice}")
    remedies = [Remedy(advice, {"columns": guesses})] if all(likely.values()) else []
    if "account" in likely:
        rest = {field: own for field, own in guesses.items() if field != "account"}
        for place, case in _ACCOUNT_FROM.items():
            flags = f"--account-from {place} {_flags(rest)}".strip()
            remedies.append(Remedy(f"If {case}, pass {flags}", {"columns": rest, "account_from": place}))
    unnamed = [] if all(likely.values()) else ["If a column holds the accounts, name it with --column"]
    return Unsettled(problem, remedies, ". ".join(filter(None, [rivals, *unnamed])))


def _likely(columns: dict[str, str], wanted: str, usual: list[str]) -> list[str]:
    """The columns that may be meant, the likeliest first."""
    names = [name for name in usual if name in columns]
    names += [name for name in columns if plain(wanted) in name and not _OF_SOMETHING_ELSE.search(name)]
    names = names or get_close_matches(plain(wanted), columns, 1, cutoff=0.75)
    return [columns[name] for name in dict.fromkeys(names)]


def _flags(columns: dict[str, str]) -> str:
    return " ".join(f'--column {field}="{name}"' for field, name in columns.items())
