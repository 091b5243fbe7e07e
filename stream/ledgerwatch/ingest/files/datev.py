"""What no description of columns can say of a DATEV posting batch."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.ingest.files.cells import cell_text, matching
from ledgerwatch.ingest.files.table import Batch

_YEAR_BEGINS, _CURRENCY = 12, 21  # cells of the line above the header


def postings(batch: Batch) -> Batch:
    """Each row as two lines, for its account and its contra account, with full dates."""
    top = next((row for row in batch.table.grid.above if re.search("(?i)extf|dtvf", str(row[:2]))), [])
    about = dict(enumerate(map(cell_text, top)))

    def with_year(text: str) -> str:
        if not text.isdigit() or len(text) > 4:
            return text
        if not re.fullmatch(r"\d{8}", begins := about.get(_YEAR_BEGINS, "")):
            raise ValueError("has no year, and the EXTF line that gives it is missing above the header")
        day, month = text.zfill(4)[:2], text.zfill(4)[2:]
        return f"{int(begins[:4]) + (month + day < begins[4:])}-{month}-{day}"

    converted = matching(batch["base_amount"], "[1-9]")
    at_home = converted | np.asarray(pc.equal(batch["currency"], about.get(_CURRENCY) or "EUR"))
    amounts = pc.if_else(converted, batch["base_amount"], batch["amount"])
    currencies = pc.if_else(at_home, "", batch["currency"])
    batch = batch.holding(date=pa.array(batch.each("date", with_year)), amount=amounts, currency=currencies)
    both = batch.take(np.arange(len(batch)).repeat(2 if "contra_account" in batch.table else 1))
    contra = np.diff(both.rows, prepend=-1) == 0
    negated = contra != matching(both["reversal"], "^[G1]$")
    accounts = pc.if_else(contra, both["contra_account"], both["account"])
    return both.holding(account=accounts, negated=pc.if_else(negated, "yes", ""))
