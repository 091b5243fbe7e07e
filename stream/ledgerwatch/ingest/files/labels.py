"""Reads the days that are known to be abnormal."""

import pandas as pd

from ledgerwatch.engine.lines import series_of
from ledgerwatch.ingest.files.cells import keyword
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import series_names
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_file import plain_dates, records
from ledgerwatch.ingest.files.table import Table, Tabular

LABELS = Layout("labels", (("account",), ("date",)), ("type", "currency"))


def read_labels(source: Tabular, options: FileOptions) -> pd.DataFrame:
    """Distinct days: `account`, `currency` where the file has one, `date` (datetime64) and `type`."""
    table = Table(source, LABELS, options)
    dates = Dates(table, ["date"])
    rows = []
    for batch in records(table, "date"):
        names, series = series_names(batch)
        columns = series, plain_dates(dates, batch, "date"), batch.each("type", keyword)
        rows += [(*series_of(names[at]), day, kind) for at, day, kind in zip(*columns, strict=True)]
    labels = pd.DataFrame(rows, columns=["account", "currency", "date", "type"])
    labels = labels.astype({"date": "datetime64[ns]"})
    labels = labels.drop_duplicates(["account", "currency", "date"], ignore_index=True)
    return labels if "currency" in table else labels.drop(columns="currency")
