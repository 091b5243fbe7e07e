"""Printed reports name an account or a date once, for all the rows below. This gives each row its own."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.ingest.files.cells import Texts, matching
from ledgerwatch.ingest.files.table import AMOUNTS, Batch
from ledgerwatch_models.errors import InputError

_SUBTOTAL = r"(?i)^((grand|sub)[- ]?)?totals?\b|\btotals?:?$|^(opening|beginning|closing|ending) balance:?$"


def with_file_name(batches: Iterator[Batch], dated: str) -> Iterator[Batch]:
    for batch in batches:
        yield batch.holding("account", _accounts(batch, dated, Path(batch.table.name).stem))


def with_headings(batches: Iterator[Batch], dated: str) -> Iterator[Batch]:
    """A heading is the first cell of a row with no amount or date, in the date's column or left of it."""
    current, seen = "", set()
    for batch in batches:
        column, headings = batch.table.positions[dated][0], np.full(len(batch), "", dtype=object)
        above = current
        for at in np.flatnonzero(np.logical_and.reduce([batch.blank(field) for field in AMOUNTS])).tolist():
            cells = batch.row_cells(at)
            heading = next(filter(None, cells[: column + 1]), "")
            if not heading or re.search(_SUBTOTAL, heading) or (cells[column] and sum(map(bool, cells)) > 1):
                continue
            if heading in seen and heading != current:
                raise InputError(
                    f"{batch.table.name}, row {batch.rows[at]}: {heading[:80]!r} heads two sections, "
                    "which may be two accounts. Export the report with account numbers"
                )
            headings[at] = current = heading
            seen.add(heading)
        accounts = _accounts(batch, dated, _carried(pa.array(headings, pa.string()), above))
        yield batch.holding("account", accounts).where(headings == "")


def filled_down(batches: Iterator[Batch], dated: str) -> Iterator[Batch]:
    """A row that has only one of an account and a date takes the other from above."""
    above = {"account": "", dated: ""}
    for batch in batches:
        for field, other in ("account", dated), (dated, "account"):
            entries = ~batch.blank(other) & ~matching(batch[other], _SUBTOTAL)
            if entries.any():
                texts = _carried(batch[field].filter(entries), above[field])
                above[field] = texts[-1].as_py()
                batch = batch.holding(field, pc.replace_with_mask(batch[field], pa.array(entries), texts))
        yield batch


def _accounts(batch: Batch, dated: str, accounts: Texts | str) -> Texts:
    """An undated row gets none, and so can be told for a total, unless it is to get the date above."""
    undated = batch.blank(dated)
    if batch.table.options.fill_down:
        for at in np.flatnonzero(undated).tolist():
            words = [cell for cell in batch.row_cells(at) if re.search(r"[^\W\d]{2}", cell)]
            undated[at] = not words or any(re.search(_SUBTOTAL, cell) for cell in words)
    return pc.if_else(undated, "", accounts)


def _carried(texts: Texts, above: str) -> Texts:
    return pc.fill_null_forward(pc.if_else(pc.equal(texts, ""), None, texts)).fill_null(above)
