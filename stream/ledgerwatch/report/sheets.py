"""Workbooks in which users' text stays text, and no amount loses a digit."""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from io import BytesIO
from typing import Any

import xlsxwriter

from ledgerwatch_models.errors import InputError

EXACT_DIGITS = 15
"""A spreadsheet's number holds no more, so a longer amount is written as text."""
_PATTERNS = {Decimal: "#,##0.00####", date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", int: "#,##0"}
Cells = dict[str, object]
"""A row, by the names of its columns."""


class Bold(str):
    pass


class Workbook:
    def __init__(self, wide: Iterable[str]) -> None:
        """`wide` names the columns that hold sentences."""
        self._content, self._wide = BytesIO(), set(wide)
        self._book: Any = xlsxwriter.Workbook(self._content, {"in_memory": True})
        self._formats = {kind: self._book.add_format({"num_format": one}) for kind, one in _PATTERNS.items()}
        self._bold = self._book.add_format({"bold": True})
        self._heading = self._book.add_format({"bold": True, "bottom": 1})

    def add(self, title: str, rows: Iterable[Cells]) -> None:
        sheet, at, names = self._book.add_worksheet(title), 0, ["None"]
        for at, row in enumerate(rows, 1):
            names = list(row)
            if at >= sheet.xls_rowmax:
                raise InputError(f"the sheet {title} would pass a workbook's million rows. Use the API")
            for column, value in enumerate(row.values()):
                too_long = isinstance(value, Decimal) and len(value.as_tuple().digits) > EXACT_DIGITS
                # `write` would take text such as =1+1 for a formula, and an address for a link.
                if isinstance(value, str) or too_long:
                    sheet.write_string(
                        at, column, str(value), self._bold if isinstance(value, Bold) else None
                    )
                elif value is not None:
                    sheet.write(at, column, value, self._formats[type(value)])
        for column, name in enumerate(names):
            sheet.write_string(0, column, name, self._heading)
            sheet.set_column(column, column, 60 if name in self._wide else 19)
        sheet.freeze_panes(1, 0)
        if at and title != "Summary":
            sheet.autofilter(0, 0, at, len(names) - 1)

    def close(self) -> bytes:
        self._book.close()
        return self._content.getvalue()
