"""CSV that is safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import TextIO

import pandas as pd

_FORMULA = re.compile(r"[-=+@\t\r]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def write_csv(frame: pd.DataFrame, path: Path | TextIO) -> None:
    """Text that a spreadsheet would run gets a leading apostrophe, which our own readers take off."""
    guarded = {}
    for name in frame.select_dtypes(["object", "string", "category"]).columns.difference(["amount"]):
        risky = [text for text in frame[name].unique() if isinstance(text, str) and _FORMULA.match(text)]
        if guards := {text: f"'{text}" for text in risky if not _NUMBER.fullmatch(text)}:
            column = frame[name].astype(object)
            guarded[str(name)] = column.map(guards).fillna(column)
    frame.assign(**guarded).to_csv(path, index=False, lineterminator="\n", date_format="%Y-%m-%d")
