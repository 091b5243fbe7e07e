"""Reads a small history and totals it with Python's own integers."""

from collections import Counter
from datetime import date
from decimal import Decimal

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.ingest.files.options import FileOptions

TODAY = date(2026, 1, 1)
UTC = Days()


def saved(folder, text, name="ledger.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def read(source, days=UTC, **options):
    return read_history(source, FileOptions(**options), days, TODAY)


def totals(source, days=UTC, **options):
    sums = Counter()
    for chunk in read(source, days, **options).chunks:
        for row, amount in zip(chunk.rows, money.to_ints(chunk.rows["amount"]), strict=True):
            sums[chunk.names[row["series"]].replace("\x1f", " in "), str(to_date(int(row["day"])))] += amount
    return {key: Decimal(amount).scaleb(-6) for key, amount in sums.items()}
