"""Printed reports hold totals and notes, and name an account or a date once for all the rows below."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.ingest.files.cells import Texts, matching
from ledgerwatch.ingest.files.table import AMOUNTS, Batch, Table
from ledgerwatch_models.errors import InputError

TOTALS = ("total", "totals", "grand total")
_A_TOTAL = "total_row", "a total of other rows"
_DATED = r"^(\pL{3,9}\.?,? )?\pN"
_BALANCE = r"(?i)^((grand|sub)[- ]?)?totals?:?$|^total for |^(opening|beginning|closing|ending) balance:?$"
_SUBTOTAL = rf"{_BALANCE}|^((grand|sub)[- ]?)?totals?\b|\btotals?:?$"
_SUMS = r"\b((sub-?)?totals?|totale|totaal|sum|summe|gesamt(summe)?|balance|net movement)\b"
_TOTAL = re.compile(rf"(?i){_SUMS}|合计|合計|итого|^\*+$")


def records(blocks: Iterable[Batch], subject: str, dated: str, aside: list[Rejected]) -> Iterator[Batch]:
    """The rows without empty ones, totals, notes and repeated headers. All but the first go to `aside`."""
    for block in blocks:
        if not len(batch := block.where(~block.blank(subject, dated, *AMOUNTS, "id", "currency", "end"))):
            continue
        keep = matching(batch[dated], _DATED) & ~batch.blank(subject)
        end = np.flatnonzero(keep).max(initial=-1)
        # A dated total passes for an account, but one that appears only on the last row.
        last = batch[subject][end].as_py()
        footed = last.casefold() in TOTALS and batch[subject].index(last).as_py() == end > 0
        keep[end] &= not footed
        for at in np.flatnonzero(~keep).tolist():
            verdict = _A_TOTAL if footed and at == end else _verdict(batch, at, subject, dated, at > end)
            aside += batch.rejected([at], *verdict) if verdict else []
            keep[at] = not verdict
        if keep.any():
            yield batch.where(keep)


def _verdict(batch: Batch, at: int, subject: str, dated: str, at_end: bool) -> tuple[str, str] | None:
    cells = [cell for cell in batch.row_cells(at) if cell]
    own = {field: texts[at].as_py() for field, texts in batch.cells.items()}
    name, when, amount, debit, credit = (own.get(field, "") for field in (subject, dated, *AMOUNTS))
    figures = re.search(r"[\d#=]", amount + debit + credit)
    # Beside an account, a memo like "lump sum paid" is no label.
    labels = [name, when, *(cell for cell in cells if not name or len(cell.split()) < 3)]
    labelled = any(map(_TOTAL.search, labels)) or any(re.match("(?i)total (for|of) ", c) for c in cells)
    undated = not re.search(r"\d", when) or _TOTAL.search(when)
    balanced = debit and debit == credit  # the foot of one journal entry
    if re.fullmatch("(?i)pending|processing|vorgemerkt|offen|en attente", when):
        return "pending", "pending, and so not yet booked"
    if (undated and labelled) or (figures and not name and not when and (at_end or balanced)):
        return _A_TOTAL
    remark = batch.table.binding and not figures and (undated or len(cells) == 1)
    if remark or when == batch.table.column(dated):
        return "note_row", "a heading or note, with no date or amount"
    return None


def with_headings(table: Table, dated: str) -> Iterator[Batch]:
    """A section within another is `Parent:Child`, also where an account column has only the child."""
    starts, paths = _sections(table, dated)
    for batch in table.blocks():
        accounts = pa.array(paths).take(np.searchsorted(starts, batch.rows, "right") - 1)
        if "account" in table:
            pairs = zip(accounts.to_pylist(), batch["account"].to_pylist(), strict=True)
            accounts = pa.array(path if path.endswith(f":{own}") else own for path, own in pairs)
            yield batch.holding(account=accounts)
        else:
            heads = np.isin(batch.rows, starts) & batch.blank(*AMOUNTS)
            yield with_account(batch, dated, accounts).where(~heads)


def _sections(table: Table, dated: str) -> tuple[list[int], list[str]]:
    """The rows at which the account changes, and to what. A section ends at its total or the next heading."""
    column, names, ends, latest = table.positions[dated][0], {0: ""}, {}, dict[str | None, int]()
    for batch in table.blocks():
        bare = batch.blank(*AMOUNTS)
        for at in np.flatnonzero(bare | ~matching(batch[dated], _DATED)).tolist():
            cells, row, current = batch.row_cells(at), int(batch.rows[at]), next(reversed(names))
            label, alone = next(filter(None, cells[: column + 1]), ""), sum(map(bool, cells)) == 1
            if (closed := latest.get(_closed(label))) and (closed not in ends or not bare[at]):
                ends[closed] = row
            elif label and bare[at] and not re.search(_BALANCE, label):
                repeated = label == names[current] and current not in ends  # at the top of a page
                if (alone or not cells[column]) and not repeated:
                    names[row], latest[label] = label, row
    starts, paths, seen = sorted({*names, *ends.values()}), [], set()
    stack: list[int] = []
    for row in starts:
        stack = [start for start in stack if ends.get(start, 0) > row] + [row] * (row in names)
        paths.append(":".join(names[start] for start in stack))
        if row in names and paths[-1] in seen and "account" not in table:
            twice = f"{table.name}, row {row}: {paths[-1][:80]!r} heads two sections"
            raise InputError(f"{twice}, which may be two accounts. Export the report with account numbers")
        seen.add(paths[-1])
    return starts, paths


def _closed(label: str) -> str | None:
    found = re.fullmatch(r"(?i)(?:sub-?)?totals?(?: for| of)?:? (.+?)(?: with sub.*)?|(.+) total:?", label)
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
        closers = [name for name in names if re.search(_BALANCE, name) or _closed(name) in seen]
        entries = ~np.asarray(pc.is_in(batch[other], pa.array(["", *closers])))
        own = batch.where(entries)
        for field in above if len(own) else ():
            heads = pc.if_else(own.blank(lead), None, own[field])
            carried = pc.fill_null_forward(heads).fill_null(above[field])
            above[field] = carried[-1].as_py()
            texts = pc.if_else(own.blank(field), carried, own[field])
            batch = batch.holding(**{field: pc.replace_with_mask(batch[field], pa.array(entries), texts)})
        yield batch
