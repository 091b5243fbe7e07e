"""Files for the browser to save."""

import re
from io import StringIO

import pandas as pd
from fastapi import Response

from ledgerwatch.report.csv_text import write_csv


def csv(name: str, table: pd.DataFrame, encoding: str = "utf-8") -> Response:
    write_csv(table, text := StringIO())
    return _attachment(name, text.getvalue().encode(encoding), "text/csv")


def workbook(name: str, content: bytes) -> Response:
    return _attachment(name, content, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")


def _attachment(name: str, content: bytes, media_type: str) -> Response:
    plain = re.sub(r"[^A-Za-z0-9.-]", "", name)  # It may hold an entity's name, and goes into a header.
    headers = {"Content-Disposition": f'attachment; filename="{plain}"'}
    return Response(content, media_type=media_type, headers=headers)
