"""A workbook's sheets as rows of cells. Calamine gives an error as a blank, so errors are put back."""

import re
from collections.abc import Iterator
from decimal import Decimal
from io import StringIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import xlrd
from python_calamine import CalamineWorkbook

from ledgerwatch.ingest.files.cells import UNCALCULATED
from ledgerwatch.ingest.files.xml_records import Record, xml_records
from ledgerwatch_models.errors import InputError

MAX_COLUMNS = 2_000
MAX_SHEET_ROWS = 1 << 20
_FAULTY = re.compile(
    rb'<(?:\w+:)?c\b(?=[^>]* r="([A-Z]+)(\d+)")(?:[^>]* t="e"[^>]*>(?:<f[^<]*(?:</f>)?)?(?:<v>([^<]*))?'
    rb'|(?![^>]* t="(?:str|inlineStr)")[^>]*(?<!/)><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)
_ODS = {"spreadsheet/table", "table-row/table-cell", "table-row/covered-table-cell"}
_ODS |= {f"{parent}/table-row" for parent in ("table", "table-header-rows", "table-row-group", "table-rows")}

Sheet = tuple[str, list[list[Any]]]
Errors = Iterator[tuple[int, int, str]]  # row and column from 0, and what the cell shows


def sheets(path: Path) -> Iterator[Sheet]:
    book = CalamineWorkbook.from_path(path)
    find = {".xlsx": _xlsx_errors, ".xlsm": _xlsx_errors, ".xls": _xls_errors, ".ods": _ods_errors}
    for name in book.sheet_names:
        rows: list[list[Any]] = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        errors = find.get(path.suffix.lower()) if rows else None
        for row, column, text in errors(path, name) if errors else ():
            if row < len(rows) and column < len(rows[row]):
                rows[row][column] = text
        yield name, rows


def _xlsx_errors(path: Path, name: str) -> Errors:
    """Also formulas that were never worked out."""
    with ZipFile(path) as archive:
        entries = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = [id_ for entry in entries if entry.get("name") == name for id_ in entry.attrib.values()]
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") in ids)
        xml = archive.read(f"xl/{target.removeprefix('/').removeprefix('xl/')}")
    for letters, number, error in _FAULTY.findall(xml) if b"<f" in xml or b't="e"' in xml else ():
        column = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1])) - 1
        yield int(number) - 1, column, error.decode() or UNCALCULATED


def _xls_errors(path: Path, name: str) -> Errors:
    with xlrd.open_workbook(
        path, logfile=StringIO(), on_demand=True, ignore_workbook_corruption=True
    ) as book:
        sheet = book.sheet_by_name(name)
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                if kind == xlrd.XL_CELL_ERROR:
                    yield row, column, xlrd.error_text_from_code.get(sheet.cell_value(row, column), "#N/A")


def _ods_errors(path: Path, name: str) -> Errors:
    row = column = 0
    with ZipFile(path) as archive, archive.open("content.xml") as file:
        for record in xml_records(path, file, _ODS):
            if record.name == "table":
                row = 0
            elif record.name == "table-row":
                row, column = row + _count(record, "@number-rows-repeated", 1), 0
            else:
                repeats = min(_count(record, "@number-columns-repeated", 1), MAX_COLUMNS)
                sheet, shown = record.within and record.within.within, record.get("p")
                if sheet and sheet.get("@name") == name and re.match(r"#[A-Z]|Err:\d", shown):
                    yield from ((row, column + step, shown) for step in range(repeats))
                column += repeats


def xml_sheets(path: Path) -> Iterator[Sheet]:
    """Excel 2003's XML, which many programs save under the name of an xls file."""
    rows, cells = list[list[Any]](), list[Any]()
    with path.open("rb") as file:
        for record in xml_records(path, file, {"Workbook/Worksheet", "Table/Row", "Row/Cell"}):
            index, merged = _count(record, "@Index", 0), _count(record, "@MergeAcross", 0)
            if record.name == "Cell":
                if max(index, len(cells)) + merged > MAX_COLUMNS:
                    raise InputError(f"{path}, line {record.line}: more than {MAX_COLUMNS:,} columns")
                cells += [*[""] * (index - len(cells) - 1), _value(record), *[""] * merged]
            elif record.name == "Row":
                if max(index, len(rows)) > MAX_SHEET_ROWS:
                    raise InputError(f"{path}, line {record.line}: more than {MAX_SHEET_ROWS:,} rows")
                rows += [*([] for _ in range(index - len(rows) - 1)), cells]
                cells = []
            else:
                width = max(map(len, rows), default=0)
                yield record.get("@Name"), [row + [""] * (width - len(row)) if row else row for row in rows]
                rows = []


def _value(cell: Record) -> str | Decimal:
    text = cell.get("Data")
    if cell.get("Data@Type") == "Number" and re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d\d?)?", text):
        return Decimal(text)
    return UNCALCULATED if cell.get("@Formula") and "Data" not in cell.fields else text


def _count(record: Record, path: str, otherwise: int) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text := record.get(path)) else otherwise
