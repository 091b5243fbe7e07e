"""A workbook's cells, with those that calamine gives as blank though they hold an error or a bare formula."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from python_calamine import CalamineWorkbook

UNCALCULATED = "=formula"
_FAULTY = re.compile(
    rb'<(?:\w+:)?c\b(?=[^>]* r="([A-Z]+)(\d+)")(?:[^>]* t="e"[^>]*>(?:<f[^<]*(?:</f>)?)?(?:<v>([^<]*))?'
    rb'|(?![^>]* t="(?:str|inlineStr)")[^>]*(?<!/)><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)


def sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    book = CalamineWorkbook.from_path(path)
    for name in book.sheet_names:
        rows: list[list[Any]] = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        xml = _sheet_xml(path, name) if path.suffix.lower() in (".xlsx", ".xlsm") else b""
        for letters, number, error in _FAULTY.findall(xml) if b"<f" in xml or b't="e"' in xml else ():
            row = int(number) - 1
            column = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1])) - 1
            if row < len(rows) and column < len(rows[row]):
                rows[row][column] = error.decode() or UNCALCULATED
        yield name, rows


def _sheet_xml(path: Path, name: str) -> bytes:
    with ZipFile(path) as archive:
        entries = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = [id_ for entry in entries if entry.get("name") == name for id_ in entry.attrib.values()]
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") in ids)
        return archive.read(f"xl/{target.removeprefix('/').removeprefix('xl/')}")
