"""Each file format as a grid: a header, then blocks of columns. Nothing is interpreted here."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import charset_normalizer
import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError
from xlrd import XLRDError

from ledgerwatch.ingest.files.audit_file import AuditFile, Posting
from ledgerwatch.ingest.files.options import setting
from ledgerwatch.ingest.files.saft import SafT
from ledgerwatch.ingest.files.sie import Sie
from ledgerwatch.ingest.files.workbooks import MAX_COLUMNS, Sheet, sheets, xml_sheets
from ledgerwatch.ingest.files.xaf import Xaf
from ledgerwatch.ingest.files.xml_records import root_name
from ledgerwatch_models.errors import InputError

BLOCK_ROWS = 50_000
BLOCK_CELLS = 1_000_000
HEADER_WITHIN = 50  # titles and export details may stand above it
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SAMPLE_BYTES = 64 << 20

Block = tuple[int, Sequence[Any]]  # its first row's number, and its columns. A short row's rest is None
Rows = Callable[[], Iterator[list[Any]]]


@dataclass(frozen=True)
class Grid:
    """One way to see a file as a table. The reader takes the first whose header fits."""

    header: Sequence[str]
    blocks: Callable[[], Iterator[Block]]
    above: Sequence[Sequence[Any]] = ()
    sheet: str = ""
    delimiter: str = ""
    encoding: str = ""
    unterminated: bool = False
    audit_file: AuditFile | None = None


def grids(source: Path | pd.DataFrame, encoding: str | None, quoted: bool = True) -> Iterator[Grid]:
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index([name for name in source.index.names if name and name not in source])
        yield Grid([str(name) for name in frame.columns], partial(_frame, frame))
        return
    if not source.is_file():
        raise InputError(f"{source}: {'not a plain file' if source.exists() else 'no such file'}")
    with _reading(source):
        if (suffix := source.suffix.lower()) in (".parquet", ".pq"):
            yield Grid(pq.read_schema(source).names, partial(_parquet, source))
        elif suffix in (".xml", ".xaf") or (suffix == ".xls" and _is_markup(source)):
            yield from _xml(source)
        elif suffix in WORKBOOKS:
            yield from _workbook(source, sheets(source))
        elif suffix in (".se", ".si", ".sie"):
            lines = partial(_text_lines, source, encoding or _sie_encoding(source))
            yield _audit_grid(Sie(source, lines))
        elif suffix in (".jsonl", ".ndjson", ".json"):
            yield _json_lines(source, encoding or "utf-8")
        else:
            about: dict[str, Any] = {"encoding": (encoding := encoding or _encoding(source))}
            with source.open("rb") as file:
                file.seek(max(source.stat().st_size - 2, 0))
                about["unterminated"] = not file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
            for delimiter in ",;\t|":
                read = partial(_csv_rows, source, encoding, delimiter, quoted)
                yield from _under_each_row(source, read, read(False), delimiter=delimiter, **about)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path}: {error}. Pass {setting('encoding', 'NAME')}") from None
    except (OSError, KeyError, pa.ArrowException, CalamineError, XLRDError, BadZipFile) as error:
        raise InputError(f"{path}: cannot be read: {error}. Is it whole, and what its name says?") from None


def _is_markup(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def _xml(path: Path) -> Iterator[Grid]:
    with path.open("rb") as file:
        if re.search(rb"(?i)<(html|table)\b", head := file.read(2000)) and b"<Workbook" not in head:
            raise InputError(f"{path}: is a web page. Open it in a spreadsheet, and save it as xlsx")
    if (root := root_name(path)) == "Workbook":
        yield from _workbook(path, xml_sheets(path))
    elif root in ("AuditFile", "auditfile"):
        yield _audit_grid(SafT(path) if root == "AuditFile" else Xaf(path))
    else:
        raise InputError(f"{path}: is XML of {root[:80]!r}, and not SAF-T, XAF or an Excel 2003 workbook")


def _audit_grid(file: AuditFile) -> Grid:
    header = [name.replace("_", " ") for name in Posting._fields]
    return Grid(header, partial(_blocks, file.path, file.rows, 0, len(header)), audit_file=file)


def _workbook(path: Path, found: Iterable[Sheet]) -> Iterator[Grid]:
    for sheet, rows in found:
        yield from _under_each_row(path, partial(iter, rows), rows, sheet=sheet)


def _encoding(path: Path) -> str:
    best = _valid(path, "utf_8", "utf_16", "cp1252")
    if best is None or "\0" in str(best)[:20]:
        raise UnicodeError("not CSV in UTF-8, UTF-16 or cp1252")
    return best.encoding


def _sie_encoding(path: Path) -> str:
    """The format prescribes code page 437, which some programs and editors pass over for Unicode."""
    return best.encoding if (best := _valid(path, "utf_8", "utf_16")) and "#" in str(best) else "cp437"


def _valid(path: Path, *encodings: str) -> charset_normalizer.CharsetMatch | None:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
        sample = sample.rpartition(b"\n")[0] if file.read(1) else sample
    # A ledger has too few letters to judge by how they look, so only whether its bytes are valid counts.
    return charset_normalizer.from_bytes(sample, 1, 1, cp_isolation=list(encodings)).best()


def _text_lines(path: Path, encoding: str) -> Iterator[str]:
    with _reading(path), path.open(encoding=encoding, newline="") as file:
        yield file.readline().removeprefix("\ufeff")
        yield from file


def _csv_rows(path: Path, encoding: str, mark: str, quoted: bool, strict: bool = True) -> Iterator[list[str]]:
    lines, quote, done = _text_lines(path, encoding), '"' if quoted else None, 0
    try:
        for row in csv.reader(lines, delimiter=mark, quotechar=quote, skipinitialspace=True, strict=strict):
            yield row
            done += 1
    except csv.Error as error:
        raise InputError(f"{path}, row {done + 1}: a quotation mark is out of place ({error})") from None


def _under_each_row(path: Path, rows: Rows, top: Iterable[list[Any]], **about: Any) -> Iterator[Grid]:
    seen: list[list[Any]] = []
    for above, row in enumerate(islice(top, HEADER_WITHIN), 1):
        if len(row) > MAX_COLUMNS:
            raise InputError(f"{path}, row {above}: more than {MAX_COLUMNS:,} columns")
        seen = [*seen, row]
        yield Grid([str(cell) for cell in row], partial(_blocks, path, rows, above, len(row)), seen, **about)


def _blocks(path: Path, rows: Rows, above: int, named: int) -> Iterator[Block]:
    # Some programs end every row but the header with a separator. In only some rows, it has shifted cells.
    lengths = [len(row) for row in islice(rows(), above, above + HEADER_WITHIN) if len(row) >= named]
    remaining, first, width = islice(rows(), above, None), above + 1, min(lengths, default=named)
    while True:
        # One flat list: a list for each row would spend most of the time in the garbage collector.
        cells: list[Any] = []
        for row in islice(remaining, min(BLOCK_ROWS, BLOCK_CELLS // width + 1)):
            if len(row) != named or width != named:
                if any(map(str.strip, row if len(row) > width else row[named:])):
                    place = f"{path}, row {first + len(cells) // width}: {len(row)} cells under a header of"
                    raise InputError(f"{place} {named}. Quote a value that holds the separator")
                row = (row + [None] * width)[:width]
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
                raise InputError(f"{path}, row {number}: each line must be a JSON object ({error})") from None

    # An optional key may first appear on the last line.
    keys = list(dict.fromkeys(key for record in objects() for key in record))
    if len(keys) > MAX_COLUMNS:
        raise InputError(f"{path}: more than {MAX_COLUMNS:,} different keys")
    return Grid(keys, partial(_blocks, path, lambda: ([*map(o.get, keys)] for o in objects()), 0, len(keys)))


def _parquet(path: Path) -> Iterator[Block]:
    first = 1
    with _reading(path):
        for batch in pq.ParquetFile(path).iter_batches(BLOCK_ROWS):
            yield first, batch.columns
            first += len(batch)


def _frame(frame: pd.DataFrame) -> Iterator[Block]:
    typed = [dtype.kind in "iufM" or isinstance(dtype, pd.StringDtype) for dtype in frame.dtypes]
    for first in range(0, len(frame), BLOCK_ROWS):
        columns = [column for _, column in frame.iloc[first : first + BLOCK_ROWS].items()]
        yield first, [pa.array(column) if typed[at] else column.tolist() for at, column in enumerate(columns)]
