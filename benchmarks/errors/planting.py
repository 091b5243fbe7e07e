"""Duplicates planted in books that have no known ones, among innocent entries that look like them.

The real ledgers are lists of payments from systems that refuse an exact repeat. These teach the scorer
what they cannot: journals, the same number twice, respelt names, and a regular amount paid once too often.
"""

import numpy as np
import polars as pl

from benchmarks.errors.ledgers import Ledger

EVERY, REGULAR_EVERY = 100, 8
"""One entry in so many is copied."""
SAME_DAY = 0.25
MEDIAN_GAP, GAP_SPREAD = 12, 1.1
"""Of the rest, so that a quarter of all are a month or more apart."""
WAYS = {
    "same number": 0.24,
    "number retyped": 0.15,
    "number mistyped": 0.2,
    "new number": 0.15,
    "name respelt": 0.06,
    "other account": 0.06,
    "with tax": 0.04,
    "other payee": 0.1,
}


def plant(name, lines, seed):
    random = np.random.default_rng(seed)
    lines = lines.with_row_index("place")
    unit = pl.when(pl.col("journal") != "").then("journal").otherwise(pl.col("place").cast(pl.String))
    lines = lines.with_columns(unit=unit, error=pl.lit(""))
    # Journals without a reference are few, and their regular ones are the largest: rent, depreciation.
    regular = lines.filter(
        pl.col("journal") != "", pl.col("reference") == "", pl.len().over("account", "amount") >= 6
    )
    drawn = pl.concat([_drawn(lines, EVERY, random), _drawn(regular, REGULAR_EVERY, random)])
    accounts, names = (lines.filter(pl.col("amount") > 0)[one] for one in ("account", "counterparty"))
    added = []
    for entry in lines.filter(pl.col("unit").is_in(drawn.implode())).partition_by("unit"):
        way = str(random.choice(list(WAYS), p=list(WAYS.values())))
        account, payee = (column[int(random.integers(len(column)))] for column in (accounts, names))
        added.append(_copy(entry, way, account, payee, random))
    added += _instalments(lines, random)
    planted = pl.concat([lines, *added]).filter(pl.col("day") <= lines["day"].max())
    planted = planted.with_columns(known="day").sort("day", maintain_order=True).with_row_index("row")
    largest = planted.filter(pl.col("error") != "").sort("amount").unique("unit", keep="last")
    errors = largest.select("row", "amount", kind="error", other_row=pl.lit(None, pl.Int64)).sort("row")
    return Ledger(name, planted.drop("row", "place", "unit", "error"), errors)


def _drawn(lines, every, random):
    units = lines["unit"].unique(maintain_order=True)
    return units.gather(random.choice(len(units), len(units) // every, replace=False))


def _copy(entry, way, account, payee, random):
    gap = 0 if random.random() < SAME_DAY else 1 + int(MEDIAN_GAP * random.lognormal(0, GAP_SPREAD))
    reference, name = entry["reference"][0], entry["counterparty"][0]
    at = int(random.integers(max(len(reference) - 3, 1))) if reference else 0
    redirected = way == "other payee" and name and payee and payee != name
    changes = {
        "number retyped": {"reference": pl.lit(reference.lower().replace("-", " 0") + "x" * (at % 2))},
        "number mistyped": {"reference": pl.lit(reference[:-3] + str(at) + reference[-3:])},
        "new number": {"reference": pl.lit(str(random.integers(10**6)))},
        "name respelt": {"counterparty": pl.lit(name[:-2] + name[-1:] if len(name) > 9 else name.upper())},
        "other account": {"account": _debits_to(account)} if account not in entry["account"] else {},
        "with tax": {"amount": (pl.col("amount") * 1.2).round(2)} if reference and len(entry) == 2 else {},
        "other payee": {"counterparty": pl.lit(payee)} if redirected else {},
    }.get(way, {})
    if not reference:
        changes.pop("reference", None)
    kind = "wrong-payee" if redirected else "duplicate"
    return _moved(entry, gap, "copy").with_columns(**changes, error=pl.lit(kind))


def _debits_to(account):
    return pl.when(pl.col("amount") > 0).then(pl.lit(account)).otherwise("account")


def _instalments(lines, random):
    """No errors: an equal invoice under the next number, up to a month later."""
    numbered = lines.filter(pl.col("reference").str.contains(r"\d{3}$"))
    drawn = _drawn(numbered, EVERY, random)
    for entry in numbered.filter(pl.col("unit").is_in(drawn.implode())).partition_by("unit"):
        reference, gap = entry["reference"].max(), int(random.choice([0, 7, 14, 30]))
        following = reference[:-3] + f"{int(reference[-3:]) + int(random.integers(1, 4)):03}"
        dated = pl.col("document_date").str.to_date(strict=False) + pl.duration(days=gap)
        yield _moved(entry, gap, "next").with_columns(
            reference=pl.lit(following), document_date=dated.cast(pl.String).fill_null("")
        )


def _moved(entry, gap, mark):
    journal = pl.when(pl.col("journal") != "").then(pl.col("journal") + mark).otherwise("journal")
    return entry.with_columns(day=pl.col("day") + gap, journal=journal, unit=pl.col("unit") + mark)
