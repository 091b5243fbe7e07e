"""Printed reports hold totals and notes, and name an account or a date once for all the rows below."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.ingest.files.cells import Mask, Texts, cell_text, matching
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table
from ledgerwatch_models.errors import InputError

TOTALS = ("total", "totals", "grand total")
A_TOTAL = "total_row", "a total of other rows"
DATED = r"^(\pL{3,9}\.?,? )?\pN"
_BALANCE = r"(?i)^((grand|sub)[- ]?)?totals?:?$|^total for |^(opening|beginning|closing|ending) balance:?$"
_SUBTOTAL = rf"{_BALANCE}|^((grand|sub)[- ]?)?totals?\b|\btotals?:?$"
_SUMS = r"\b((sub-?)?totals?|totale|totaal|sum|summe|gesamt(summe)?|balance|net movement)\b"
_TOTAL = re.compile(rf"(?i){_SUMS}|^'(opening|closing)'$|合计|合計|итого|^\*+$")
_BROUGHT = r"(?i)^((opening|beginning) balance|(balance )?(brought forward|b/fwd|b/f)|balance forward):?$"
_CARRIED = r"(?i)^((closing|ending) balance|(balance )?(carried forward|c/fwd|c/f)):?$"
_INTRODUCES = re.compile(r"(?i)(ledger|account)( name)? ?:")
_WITH_BALANCE = re.compile(r"(?i) ?\(balance forward.*\)$")
_NUMBERED = re.compile(r"\d[\w.-]* - ")


def records(blocks: Iterable[Batch], subject: str, dated: str, aside: list[Rejected]) -> Iterator[Batch]:
    """The rows without empty ones, totals, notes and repeated headers. All but the first go to `aside`."""
    for block in blocks:
        if not len(batch := block.where(~block.blank(subject, dated, *AMOUNTS, "id", "currency", "end"))):
            continue
        keep = matching(batch[dated], DATED) & ~batch.blank(subject)
        end = np.flatnonzero(keep).max(initial=-1)
        # A dated total passes for an account, but one that appears only on the last row.
        last = batch[subject][end].as_py()
        footed = last.casefold() in TOTALS and batch[subject].index(last).as_py() == end > 0
        keep[end] &= not footed
        for at in np.flatnonzero(~keep).tolist():
            verdict = A_TOTAL if footed and at == end else _verdict(batch, at, subject, dated, at > end)
            aside += batch.rejected([at], *verdict) if verdict else []
            keep[at] = not verdict
        if keep.any():
            yield batch.where(keep)


def _verdict(batch: Batch, at: int, subject: str, dated: str, at_end: bool) -> tuple[str, str] | None:
    cells = [cell for cell in batch.row_cells(at) if cell]
    own = {field: texts[at].as_py() for field, texts in batch.cells.items()}
    name, when, amount, debit, credit = (own.get(field, "") for field in (subject, dated, *AMOUNTS))
    figures = re.search(r"[\d#=]", amount + debit + credit)
    labelled = is_labelled(cells, name, when)
    undated = not re.search(r"\d", when) or _TOTAL.search(when)
    balanced = debit and debit == credit  # the foot of one journal entry
    if re.fullmatch("(?i)pending|processing|vorgemerkt|offen|en attente", when):
        return "pending", "pending, and so not yet booked"
    if (undated and labelled) or (figures and not name and not when and (at_end or balanced)):
        return A_TOTAL
    remark = batch.table.binding and not figures and (undated or len(cells) == 1)
    if remark or when == batch.table.column(dated):
        return "note_row", "a heading or note, with no date or amount"
    return None


def lacks_date(batch: Batch, dated: str) -> Mask:
    """`2025 Total` begins like a date, and is none."""
    return ~matching(batch[dated], DATED) | matching(batch[dated], "(?i)total")


def is_labelled(cells: list[str], name: str, when: str) -> bool:
    """As a total or a balance. Beside an account, a memo like "lump sum paid" is no label."""
    labels = [name, when, *(cell for cell in cells if not name or len(cell.split()) < 3)]
    return any(map(_TOTAL.search, labels)) or any(re.match("(?i)total (for|of) ", cell) for cell in cells)


def balance_rows(batch: Batch, printed: bool) -> tuple[Mask, Mask]:
    """Dated rows that give a balance brought forward, and those that give another balance or no figure.

    Outside a printed ledger or statement, one with an amount is a journal like any other.
    """
    bare = batch.blank(*AMOUNTS)
    possible = bare | (printed and batch.blank("journal", "reference", "source"))
    brought, carried = np.zeros((2, len(batch)), bool)
    for at in range(len(batch.columns)) if possible.any() else ():
        cells = pc.replace_substring_regex(batch.column(at), r"[\s\pZ]+", " ")
        brought |= possible & matching(cells, _BROUGHT)
        carried |= possible & matching(cells, _CARRIED)
    return brought & ~bare, carried | (brought & bare)


def with_headings(table: Table, dated: str) -> Iterator[Batch]:
    """A section within another is `Parent:Child`, also where an account column has only the child."""
    starts, paths = _sections(table, dated)
    for batch in table.blocks():
        accounts = pa.array(paths).take(np.searchsorted(starts, batch.rows, "right") - 1)
        heads = np.isin(batch.rows, starts) & batch.blank(*AMOUNTS)
        sectioned = with_account(batch, dated, accounts)
        if "account" in table:
            pairs = zip(sectioned["account"].to_pylist(), batch["account"].to_pylist(), strict=True)
            accounts = [path if not own or path.endswith(f":{own}") else own for path, own in pairs]
            sectioned = batch.holding(account=pa.array(accounts, pa.string()))
        yield sectioned.where(~heads)


def _sections(table: Table, dated: str) -> tuple[list[int], list[str]]:
    """The rows at which the account changes, and to what. A section ends at its total or the next heading."""
    column, ends, latest = table.positions[dated][0], {}, dict[str | None, int]()
    names = {0: _heading_above(table)}
    figures = {at for field in (*AMOUNTS, "balance") for at in table.positions.get(field, ())}
    labels = [at for at in (*range(column + 1), *table.positions.get("account", ())) if at not in figures]
    for batch in table.blocks():
        bare = batch.blank(*AMOUNTS)
        for at in np.flatnonzero(bare | lacks_date(batch, dated)).tolist():
            cells, row, current = batch.row_cells(at), int(batch.rows[at]), next(reversed(names))
            label = next(filter(None, map(cells.__getitem__, labels)), "")
            if (closed := latest.get(closed_by(label))) and (closed not in ends or not bare[at]):
                ends[closed] = row
            # Where the first heading is introduced as one, other lone cells are addresses and page titles.
            elif bare[at]:
                name = _introduced(cells) if names[0] else _heading(cells, label, column)
                if name and (name != names[current] or current in ends):  # or else it tops a page
                    names[row], latest[name] = name, row
    starts, paths, seen = sorted({*names, *ends.values()}), [], set()
    stack: list[int] = []
    for row in starts:
        stack = [start for start in stack if ends.get(start, 0) > row] + [row] * (row in names)
        path = [names[start] for start in stack]
        paths.append(path[-1] if path and _NUMBERED.match(path[-1]) else ":".join(path))
        if row in names and paths[-1] in seen and "account" not in table:
            twice = f"{table.name}, row {row}: {paths[-1][:80]!r} heads two sections"
            raise InputError(f"{twice}, which may be two accounts. Export the report with account numbers")
        seen.add(paths[-1])
    return starts, paths


def _heading(cells: list[str], label: str, date_column: int) -> str:
    if named := _introduced(cells):
        return named
    if _WITH_BALANCE.search(label):
        return _WITH_BALANCE.sub("", label)
    apart = sum(map(bool, cells)) == 1 or not cells[date_column]
    return label if apart and not re.search(_BALANCE, label) else ""


def _introduced(cells: list[str]) -> str:
    """The name beside a cell such as `Ledger:`."""
    filled = [cell for cell in cells if cell]
    for label, name in (filled[:2], filled[:-3:-1]) if len(filled) > 1 else ():
        if _INTRODUCES.fullmatch(label):
            return name
    return ""


def _heading_above(table: Table) -> str:
    """Some reports name each account first, and repeat the header under it."""
    above = [[cell_text(cell) for cell in row] for row in table.grid.above[:-1]]
    return next(filter(None, map(_introduced, reversed(above))), "")


def closed_by(label: str) -> str | None:
    """The section whose total has this label."""
    found = re.fullmatch(r"(?i)(?:sub-?)?totals?(?: for| of| -)?:? (.+?)(?: with sub.*)?|(.+) total:?", label)
    return found[1] or found[2] if found else None


def with_account(batch: Batch, dated: str, accounts: Texts | str) -> Batch:
    """An undated row gets none, and so can be told for a total, unless it is to get the date above."""
    undated, total = batch.blank(dated), _BALANCE if isinstance(accounts, str) else _SUBTOTAL
    for at in np.flatnonzero(undated).tolist() if batch.table.options.fill_down else ():
        words = [cell for cell in batch.row_cells(at) if re.search(r"[^\W\d]{2}", cell)]
        undated[at] = not words or any(re.search(total, cell) for cell in words)
    return batch.holding(account=pc.if_else(undated, "", accounts))


def filled_down(batches: Iterable[Batch], lead: str, other: str, shared: set[str]) -> Iterator[Batch]:
    """A row that has `other` but not `lead` takes it from above, with whichever of `shared` it lacks."""
    above, seen = dict.fromkeys([*shared - {lead}, lead], ""), set[str]()
    for batch in batches:
        # "Total Rewards" is an account, unless "Rewards" is one.
        seen.update(names := batch[other].unique().to_pylist())
        closers = [name for name in names if re.search(_BALANCE, name) or closed_by(name) in seen]
        entries = ~np.asarray(pc.is_in(batch[other], pa.array(["", *closers])))
        own = batch.where(entries)
        for field in above if len(own) else ():
            heads = pc.if_else(own.blank(lead), None, own[field])
            carried = pc.fill_null_forward(heads).fill_null(above[field])
            above[field] = carried[-1].as_py()
            texts = pc.if_else(own.blank(field), carried, own[field])
            batch = batch.holding(**{field: pc.replace_with_mask(batch[field], pa.array(entries), texts)})
        yield batch
