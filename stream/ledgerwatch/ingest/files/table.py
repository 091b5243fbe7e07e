"""Any file as batches of text, one array for each field, with the row numbers that a person would see."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.ingest.files.cells import TYPED, Mask, Texts, blank, cell_text, column_texts, matching
from ledgerwatch.ingest.files.grids import grids
from ledgerwatch.ingest.files.header import Layout, find_header, plain, unused
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

Tabular = Path | str | pd.DataFrame
T = TypeVar("T")

JOINER = ":"
TOTALS = {"total", "totals", "grand total"}
AMOUNTS = ("amount", "debit", "credit")
_NUMBER_FIELDS = re.compile(r"amount|debit|credit|min_amount|strength|delay|duration|q0\.\d+")
_MAY_BE_MISSING = {
    "id",
    "posted_at",
    "end",
    "accounts",
    "like",
    "strength",
    "delay",
    "duration",
    "min_amount",
}
_MISSING = pa.array(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "none", "null", "-"])
"""How R, pandas, spreadsheets and people mark an optional cell as having no value."""
_TOTAL = re.compile(
    r"\b((sub-?)?totals?|totale|totaal|sum|summe|gesamt(summe)?|balance|net movement)\b"
    r"|合计|合計|итого|^\*+$",
    re.I,
)


@dataclass(frozen=True)
class Batch:
    table: "Table"
    first: int
    columns: Sequence[Any]
    """As the file has them, from row `first` on."""
    rows: NDArray[np.int64]
    cells: dict[str, Texts]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, field: str) -> Texts:
        """Blank where the file has no such column."""
        return self.cells[field] if field in self.cells else pa.repeat("", len(self))

    def where(self, keep: Mask) -> "Batch":
        if keep.all():
            return self
        cells = {field: texts.filter(keep) for field, texts in self.cells.items()}
        return replace(self, rows=self.rows[keep], cells=cells)

    def holding(self, field: str, texts: Texts) -> "Batch":
        return replace(self, cells=self.cells | {field: texts})

    def blank(self, field: str) -> Mask:
        return blank(self[field])

    def distinct(self, field: str, read: Callable[[str], T]) -> tuple[list[T], NDArray[np.int32]]:
        """Reads each distinct text once, and gives each row's index. `read` refuses with ValueError."""
        encoded = self[field].dictionary_encode()
        indices, values = np.asarray(encoded.indices), []
        for index, text in enumerate(encoded.dictionary.to_pylist()):
            try:
                values.append(read(text))
            except InputError:
                raise
            except ValueError as error:
                raise self.error(int(np.argmax(indices == index)), field, str(error)) from None
        return values, indices

    def each(self, field: str, read: Callable[[str], T]) -> list[T]:
        values, indices = self.distinct(field, read)
        return [values[index] for index in indices.tolist()]

    def error(self, at: int, field: str, cause: str) -> InputError:
        text = self[field][at].as_py().removesuffix(TYPED if _NUMBER_FIELDS.fullmatch(field) else "")
        problem = f"{text[:80]!r} {cause}" if text else "is empty"
        return InputError(f"{self.table.name}, row {self.rows[at]}: {self.table.column(field)} {problem}")

    def row_cells(self, at: int) -> list[str]:
        return [cell_text(column[int(self.rows[at]) - self.first]) for column in self.columns]

    def rejected(self, at: int, code: str, reason: str) -> Rejected:
        content = ", ".join(self.row_cells(at))[:200]
        return Rejected(code, reason, file=self.table.name, row=int(self.rows[at]), content=content)


class Table:
    def __init__(self, source: Tabular, layout: Layout, options: FileOptions) -> None:
        source = Path(source) if isinstance(source, str) else source
        self.name = layout.kind if isinstance(source, pd.DataFrame) else str(source)
        self.layout, self.options = layout, options
        self.subject = layout.needs[0][0]
        if layout.binding and options.account_from:
            layout = replace(layout, needs=layout.needs[1:])
        self.grid, self.positions = find_header(self.name, grids(source, options.encoding), layout, options)

    def __contains__(self, field: str) -> bool:
        return field in self.positions

    @property
    def remarks(self) -> list[str]:
        """What a person should know of how the file is being read."""
        remarks = []
        if self.grid.encoding == "cp1252" and not self.options.encoding:
            remarks.append(f"Took {self.name} for cp1252 text. If names look wrong, pass --encoding.")
        guessed = [
            f"{self.column(field)!r} for {field}"
            for field in self.positions
            if field not in self.options.columns and plain(self.column(field)) != plain(field)
        ]
        if guessed and self.layout.binding:
            remarks.append(f"Took {', '.join(guessed)}. To choose other columns, pass --column.")
        if columns := unused(self.grid, self.positions):
            remarks.append(f"Columns of {self.name} that were not used: {listed(columns)}.")
        return remarks

    def column(self, field: str) -> str:
        return " + ".join(self.grid.header[at].strip() for at in self.positions.get(field, ())) or field

    def blocks(self) -> Iterator[Batch]:
        """Every row under the header. Each call reads the file again."""
        for first, columns in self.grid.blocks():
            cells = {}
            for field, positions in self.positions.items():
                parts = [column_texts(columns[at], bool(_NUMBER_FIELDS.fullmatch(field))) for at in positions]
                cells[field] = parts[0] if len(parts) == 1 else _joined(parts, field)
                if field in _MAY_BE_MISSING:
                    cells[field] = pc.if_else(pc.is_in(cells[field], _MISSING), "", cells[field])
            yield Batch(self, first, columns, first + np.arange(len(columns[0])), cells)

    def batches(self, blocks: Iterator[Batch] | None = None) -> Iterator[Batch]:
        """The rows in which any field has a value."""
        for block in blocks or self.blocks():
            if len(batch := block.where(~np.logical_and.reduce(list(map(block.blank, block.cells))))):
                yield batch

    def records(
        self, dated: str, aside: list[Rejected], blocks: Iterator[Batch] | None = None
    ) -> Iterator[Batch]:
        """The batches without their totals, notes and repeated headers, which are added to `aside`."""
        for batch in self.batches(blocks):
            keep = np.ones(len(batch), dtype=bool)
            usual = matching(batch[dated], r"^(\pL{3,9}\.?,? )?\pN") & ~batch.blank(self.subject)
            end = np.flatnonzero(usual).max(initial=-1)
            for at in np.flatnonzero(~usual).tolist():
                if verdict := self._aside(batch, at, dated, at_end=at > end):
                    aside.append(batch.rejected(at, *verdict))
                    keep[at] = False
            # A dated total passes for an account, but one that appears only on the last row.
            last = batch[self.subject][-1].as_py()
            if (
                keep[-1]
                and last.casefold() in TOTALS
                and batch[self.subject].index(last).as_py() == len(batch) - 1
            ):
                aside.append(batch.rejected(len(batch) - 1, "total_row", "a total of other rows"))
                keep[-1] = False
            if keep.any():
                yield batch.where(keep)

    def _aside(self, batch: Batch, at: int, dated: str, at_end: bool) -> tuple[str, str] | None:
        cells = [cell for cell in batch.row_cells(at) if cell]
        subject, when, amount, debit, credit = (
            batch.cells[field][at].as_py() if field in batch.cells else ""
            for field in (self.subject, dated, *AMOUNTS)
        )
        figures = re.search(r"\d", amount + debit + credit)
        # Beside an account, a memo like "lump sum paid" is no label.
        labels = [subject, when, *(cell for cell in cells if not subject or len(cell.split()) < 3)]
        labelled = any(map(_TOTAL.search, labels)) or any(re.match("(?i)total (for|of) ", c) for c in cells)
        undated = not re.search(r"\d", when) or _TOTAL.search(when)
        balanced = debit and debit == credit  # the foot of one journal entry
        if (undated and labelled) or (figures and not subject and not when and (at_end or balanced)):
            return "total_row", "a total of other rows"
        if when == self.column(dated) or (
            self.layout.binding and not figures and (undated or len(cells) == 1)
        ):
            return "note_row", "a heading or note, with no date or amount"
        return None


def _joined(parts: Sequence[Texts], field: str) -> Texts:
    joiner = " " if field in ("date", "timestamp", "posted_at") else JOINER
    return pc.replace_substring_regex(pc.binary_join_element_wise(*parts, joiner), f"^{joiner}+$| $", "")
