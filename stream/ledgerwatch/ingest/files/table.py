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

from ledgerwatch.engine.lines import DETAILS, Rejected
from ledgerwatch.ingest.files.cells import TYPED, UNCALCULATED, Mask, Texts, cell_text, column_texts
from ledgerwatch.ingest.files.grids import grids
from ledgerwatch.ingest.files.header import Layout, find_header, plain
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch_models.errors import InputError

Tabular = Path | str | pd.DataFrame
T = TypeVar("T")

AMOUNTS = ("amount", "debit", "credit")
DATE_FIELDS = re.compile("(document_)?date|timestamp|posted_at|start|end|month")
NUMBER_FIELDS = re.compile(
    r"(base_|min_)?amount|debit|credit|strength|delay|duration|q0\.\d+|balance|rate|amount \d+"
)
_SPARSE = re.compile("id|posted_at|end|accounts|like|strength|delay|duration|min_amount|parent|formerly")
_NO_ENTRY = pa.array(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "none", "null", "-"])
_NO_VALUE = "is a formula with no saved value. Open the workbook and save it"


@dataclass(frozen=True)
class Batch:
    table: "Table"
    first: int
    columns: Sequence[Any]  # as the file has them, from row `first` on
    rows: NDArray[np.int64]
    cells: dict[str, Texts]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, field: str) -> Texts:
        """Blank where the file has no such column."""
        return self.cells[field] if field in self.cells else pa.repeat("", len(self))

    def where(self, keep: Mask) -> "Batch":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, chosen: NDArray[np.int64]) -> "Batch":
        cells = {field: texts.take(chosen) for field, texts in self.cells.items()}
        return replace(self, rows=self.rows[chosen], cells=cells)

    def holding(self, **cells: Texts) -> "Batch":
        return replace(self, cells=self.cells | cells)

    def blank(self, *fields: str) -> Mask:
        return np.asarray(np.logical_and.reduce([np.asarray(pc.equal(self[field], "")) for field in fields]))

    def column(self, position: int) -> Texts:
        return column_texts(self.columns[position], False).take(self.rows - self.first)

    def distinct(self, field: str, read: Callable[[str], T]) -> tuple[list[T], NDArray[np.int32]]:
        """Reads each distinct text once, and gives each row's index. `read` refuses with ValueError."""
        encoded = self[field].dictionary_encode()
        indices, values = np.asarray(encoded.indices), []
        for index, text in enumerate(encoded.dictionary.to_pylist()):
            try:
                values.append(read(text))
            except ValueError as error:
                at = int(np.argmax(indices == index))
                raise error if isinstance(error, InputError) else self.error(at, field, str(error)) from None
        return values, indices

    def each(self, field: str, read: Callable[[str], T]) -> list[T]:
        values, indices = self.distinct(field, read)
        return [values[index] for index in indices.tolist()]

    def refuse(self, faulty: Any, field: str, cause: str) -> None:
        if np.any(faulty):
            raise self.error(int(np.argmax(faulty)), field, cause)

    def error(self, at: int, field: str, cause: str, kind: type[InputError] = InputError) -> InputError:
        text = self[field][at].as_py().removesuffix(TYPED if NUMBER_FIELDS.fullmatch(field) else "")
        problem = {"": "is empty", UNCALCULATED: _NO_VALUE}.get(text, f"{text[:80]!r} {cause}")
        return kind(f"{self.table.name}, row {self.rows[at]}: {self.table.column(field)} {problem}")

    def row_cells(self, at: int) -> list[str]:
        return [cell_text(column[int(self.rows[at]) - self.first]) for column in self.columns]

    def rejected(self, chosen: Mask | list[int], code: str, reason: str) -> Iterator[Rejected]:
        for at in chosen if isinstance(chosen, list) else np.flatnonzero(chosen).tolist():
            content = ", ".join(self.row_cells(at))[:200]
            yield Rejected(code, reason, file=self.table.name, row=int(self.rows[at]), content=content)


class Table:
    def __init__(self, source: Tabular, layout: Layout, options: FileOptions) -> None:
        source = Path(source) if isinstance(source, str) else source
        self.name = layout.kind if isinstance(source, pd.DataFrame) else str(source)
        self.layout, self.options = layout, options
        self.binding = layout.kind == "history"  # other files follow the options only where they fit
        header = find_header(self.name, grids(source, options.encoding), layout, options)
        self._quoted = header.export.get("quoted", True) or header.grid.delimiter in ",;"
        if not self._quoted:
            header = find_header(self.name, grids(source, options.encoding, quoted=False), layout, options)
        self.grid, self.export, self.positions, _ = header
        self.names = [plain(column) for column in self.grid.header]
        for at in (at for field in self.positions if field not in DETAILS for at in self.positions[field]):
            if self.names.count(self.names[at]) > 1:
                raise InputError(f"{self.name}: two columns are called {self.grid.header[at]!r}. Rename one")

    def __contains__(self, field: str) -> bool:
        return field in self.positions

    def column(self, field: str) -> str:
        return " + ".join(self.grid.header[at].strip() for at in self.positions.get(field, ())) or field

    def unused(self) -> dict[int, str]:
        spare = {at for at, name in enumerate(self.names) if name}.difference(*self.positions.values())
        return {at: name.strip() for at, name in enumerate(self.grid.header) if at in spare}

    def blocks(self) -> Iterator[Batch]:
        """Every row under the header. Each call reads the file again."""
        for first, columns in self.grid.blocks():
            cells = {field: self._texts(field, columns) for field in self.positions}
            yield Batch(self, first, columns, first + np.arange(len(columns[0])), cells)

    def _texts(self, field: str, columns: Sequence[Any]) -> Texts:
        number = bool(NUMBER_FIELDS.fullmatch(field))
        parts = [column_texts(columns[at], number) for at in self.positions[field]]
        if not self._quoted:
            parts = [pc.replace_substring_regex(part, '^"(.*)"$', r"\1") for part in parts]
        if number and self.export.get("either_mark"):
            # What is left may separate thousands, and is settled as in any other file.
            point = r"\.(\d+)" if self.grid.delimiter == "," else r"\.(\d\d?|\d{4,})"
            for decimals in point, r",(\d\d?|\d{4,})":
                pattern = rf"^(-?\d+){decimals}$"
                parts = [pc.replace_substring_regex(one, pattern, rf"\1.\2{TYPED}") for one in parts]
        texts, joiner = parts[0], " " if DATE_FIELDS.fullmatch(field) else ":"
        if len(parts) > 1:
            texts = pc.replace_substring_regex(pc.binary_join_element_wise(*parts, joiner), "^:+$|^ | $", "")
        return pc.if_else(pc.is_in(texts, _NO_ENTRY), "", texts) if _SPARSE.fullmatch(field) else texts
