"""Each file format as a grid: a header, then blocks of columns. Nothing is interpreted here."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from ledgerwatch.ingest.files.options import setting
from ledgerwatch_models.errors import InputError

BLOCK_ROWS = 50_000
BLOCK_CELLS = 1_000_000
HEADER_WITHIN = 50
"""Rows of titles and export details that may stand above the header."""
MAX_COLUMNS = 2_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 64 << 20

Block = tuple[int, Sequence[Any]]
"""The number of its first row, and its columns."""


@dataclass(frozen=True)
class Grid:
    """One way to see a file as a table. The reader takes the first whose header fits."""

    header: Sequence[str]
    blocks: Callable[[], Iterator[Block]]
    sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None


def grids(source: Path | pd.DataFrame, encoding: str | None) -> Iterator[Grid]:
    if isinstance(source, pd.DataFrame):
        yield _frame(source)
        return
    if not source.is_file():
        raise InputError(f"{source}: {'not a plain file' if source.exists() else 'no such file'}")
    if not source.stat().st_size:
        return
    suffix = source.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            yield Grid(pq.read_schema(source).names, partial(_parquet, source))
        elif suffix in WORKBOOKS:
            book = CalamineWorkbook.from_path(source)
            for sheet in book.sheet_names:
                rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
                yield from _under_each_row(source, partial(iter, rows), sheet=sheet)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            yield _json_lines(source, encoding or "utf-8-sig")
        else:
            encoding = encoding or _encoding(source)
            for delimiter in ",;\t|":
                read = partial(_csv_rows, source, encoding, delimiter)
                top = _csv_rows(source, encoding, delimiter, strict=False)
                yield from _under_each_row(source, read, top, delimiter=delimiter, encoding=encoding)
    except CalamineError as error:
        # Many programs give a web page or plain text the name of a workbook.
        raise InputError(
            f"{source}: cannot be read as {suffix[1:]}: {error}. Save it again as xlsx or CSV"
        ) from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{source}: cannot be read as {suffix[1:] or 'text'}: {error}") from None


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
        sample = sample.rpartition(b"\n")[0] if file.read(1) else sample
    # A ledger has too few letters to judge by how they look, so the first encoding that fits wins.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    fitting = [name for match in matches for name in match.could_be_from_charset]
    if not fitting or (b"\0" in sample[:20] and "utf_16" not in fitting):
        raise InputError(
            f"{path}: not CSV in UTF-8, UTF-16 or cp1252. "
            f"Pass {setting('encoding', 'NAME')}, or give a .parquet, .jsonl or .xlsx file"
        )
    return min(fitting, key=_ENCODINGS.index)


def _text_lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except UnicodeError:
        raise InputError(f"{path}: not {encoding} text. Pass {setting('encoding', 'NAME')}") from None


def _csv_rows(path: Path, encoding: str, delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    reader = csv.reader(
        _text_lines(path, encoding), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    done = 0
    try:
        for row in reader:
            yield row
            done += 1
    except csv.Error as error:
        raise InputError(f"{path}, row {done + 1}: a quotation mark is out of place ({error})") from None


def _under_each_row(
    path: Path, rows: Callable[[], Iterator[list[Any]]], top: Iterable[list[Any]] | None = None, **about: str
) -> Iterator[Grid]:
    for above, row in enumerate(islice(top or rows(), HEADER_WITHIN), 1):
        if len(row) > MAX_COLUMNS:
            raise InputError(f"{path}, row {above}: more than {MAX_COLUMNS:,} columns")
        yield Grid([str(cell) for cell in row], partial(_blocks, path, rows, above, len(row)), **about)


def _blocks(path: Path, rows: Callable[[], Iterator[list[Any]]], above: int, width: int) -> Iterator[Block]:
    remaining, first = islice(rows(), above, None), above + 1
    while True:
        # One flat list: a list for each row would spend most of the time in the garbage collector.
        cells: list[Any] = []
        for row in islice(remaining, min(BLOCK_ROWS, BLOCK_CELLS // width)):
            if len(row) != width:
                if any(str(cell).strip() for cell in row[width:]):
                    raise InputError(
                        f"{path}, row {first + len(cells) // width}: {len(row)} cells under a header of "
                        f"{width}. A value that holds the separator needs quotation marks"
                    )
                row = (row + [""] * width)[:width]
            cells += row
        if not cells:
            return
        yield first, [cells[at::width] for at in range(width)]
        first += len(cells) // width


def _json_lines(path: Path, encoding: str) -> Grid:
    decoder = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal)

    def objects() -> Iterator[dict[str, Any]]:
        for number, line in enumerate(_text_lines(path, encoding), 1):
            try:
                yield decoder.decode(line) if line.strip() else {}
            except (msgspec.DecodeError, RecursionError, ArithmeticError) as error:
                raise InputError(
                    f"{path}, row {number}: each line must be one JSON object ({error})"
                ) from None

    # An optional key may first appear on the last line.
    keys: dict[str, Any] = {}
    for record in objects():
        keys.update(record)
        if len(keys) > MAX_COLUMNS:
            raise InputError(f"{path}: more than {MAX_COLUMNS:,} different keys")

    def rows() -> Iterator[list[Any]]:
        return (list(map(record.get, keys)) for record in objects())

    return Grid(list(keys), partial(_blocks, path, rows, 0, len(keys)))


def _parquet(path: Path) -> Iterator[Block]:
    first = 1
    try:
        for batch in pq.ParquetFile(path).iter_batches(BLOCK_ROWS):
            yield first, batch.columns
            first += len(batch)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}, from row {first}: cannot be read as parquet: {error}") from None


def _plain_type(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "iufM" or isinstance(column.dtype, pd.StringDtype)


def _frame(frame: pd.DataFrame) -> Grid:
    if levels := [name for name in frame.index.names if name and name not in frame]:
        frame = frame.reset_index(levels)

    def blocks() -> Iterator[Block]:
        for first in range(0, len(frame), BLOCK_ROWS):
            columns = [column for _, column in frame.iloc[first : first + BLOCK_ROWS].items()]
            yield first, [pa.array(column) if _plain_type(column) else column.tolist() for column in columns]

    return Grid([str(name) for name in frame.columns], blocks)
