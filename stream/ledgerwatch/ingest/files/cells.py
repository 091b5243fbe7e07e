"""Cells as text, whatever type a file stored them in."""

import re
import unicodedata
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledgerwatch.ingest.names import account_name, currency_name, entity_name, tidy, unguarded

Texts = Any  # an Arrow array of trimmed strings, without nulls
Mask = NDArray[np.bool_]

TYPED = "e0"
"""Follows a number that the file stored as a number, whose point can only be a decimal point."""
UNCALCULATED = "=formula"
_DATABASE_BLANKS = pa.array(["NULL", r"\N"])


def matching(texts: Texts, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(texts, pattern))


def keyword(text: str) -> str:
    """One spelling for a word that people type again and again, such as a kind or a profile."""
    return tidy(unicodedata.normalize("NFKC", text)).lower().rstrip(".")


@lru_cache(maxsize=2**18)
def cell_account(text: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d\d", text) or text == UNCALCULATED:
        raise ValueError("has lost digits in a spreadsheet. Export accounts as text")
    return account_name(unguarded(text))


def cell_entity(text: str) -> str:
    return entity_name(unguarded(text))


def cell_currency(text: str) -> str:
    return currency_name(keyword(text))


def column_texts(column: Any, number: bool) -> Texts:
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    kind = str(getattr(column, "type", "list"))
    # A cast would put long account numbers in exponent form.
    if re.search("list|struct|map|extension", kind) or (kind in ("float", "double") and not number):
        cells = column if isinstance(column, list) else column.to_pylist()
        plain = set(map(type, cells)) <= {str, type(None)}
        texts = pa.array(cells if plain else [cell_text(cell, number) for cell in cells], pa.string())
    else:
        texts = column.cast(pa.string())
        if number and re.match("float|double|decimal", kind):
            texts = pc.replace_substring_regex(texts, r"^([-\d.]+)$", rf"\1{TYPED}")
    texts = pc.utf8_trim(pc.utf8_trim_whitespace(texts.fill_null("")), "\0\ufeff\u200b ")
    return pc.if_else(pc.is_in(texts, _DATABASE_BLANKS), "", texts)


def cell_text(cell: Any, number: bool = False) -> str:
    cell = cell.as_py() if isinstance(cell, pa.Scalar) else cell
    if cell is None or cell is pd.NaT or cell is pd.NA or (isinstance(cell, float) and cell != cell):
        return ""
    if isinstance(cell, date):
        return cell.isoformat()
    text = str(cell).strip()
    if isinstance(cell, float | Decimal):
        return text + TYPED if number and not re.search("[eEn]", text) else text.removesuffix(".0")
    return text
