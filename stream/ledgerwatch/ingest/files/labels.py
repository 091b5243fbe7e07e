"""Reads the days that are known to be abnormal."""

import pandas as pd

from ledgerwatch.ingest.files.cells import keyword
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import SideFile
from ledgerwatch.ingest.files.table import Tabular


def read_labels(source: Tabular, options: FileOptions) -> pd.DataFrame:
    """Distinct days: `account`, `currency` where the file has one, `date` (datetime64) and `type`."""
    file, rows = (
        SideFile(source, Layout("labels", (("account",), ("date",)), ("type", "currency")), options),
        [],
    )
    for batch in file.records("date"):
        columns = file.series(batch), file.dates(batch, "date"), batch.each("type", keyword)
        rows += [(*series, day, kind) for series, day, kind in zip(*columns, strict=True)]
    labels = pd.DataFrame(rows, columns=["account", "currency", "date", "type"])
    labels = labels.astype({"date": "datetime64[ns]"})
    labels = labels.drop_duplicates(["account", "currency", "date"], ignore_index=True)
    return labels if "currency" in file else labels.drop(columns="currency")
