"""A table of raw values becomes lines, which have yet to be told from their repeats."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.hash_index import Hashes, ranks
from ledgerwatch.engine.lines import ADD, LINE, Lines, Rows
from ledgerwatch.ingest.messages import names
from ledgerwatch.ingest.messages.amounts import signed_amounts
from ledgerwatch.ingest.messages.dating import date_lines
from ledgerwatch.ingest.messages.details import tidied
from ledgerwatch.ingest.messages.faults import Ints, Mask
from ledgerwatch.ingest.messages.fingerprints import fingerprints, hashes
from ledgerwatch.ingest.messages.table import Table, among, empty
from ledgerwatch.ingest.source import Source


@dataclass(frozen=True)
class Draft:
    """The lines of faulty messages are among these."""

    table: Table
    lines: Lines
    ids: list[bytes]
    series: Hashes

    def identities(self, source: str, hashed: Hashes) -> Hashes:
        """Of each line's hashed name with its series.

        An entry's lines in one series are numbered, so lines of other series may come and go between them.
        """
        numbers = self.table.position
        if numbers.any():
            groups = fingerprints("", hashed, self.series, self.table.message)
            numbers = np.empty_like(numbers)
            numbers[np.argsort(groups, kind="stable")] = ranks(np.unique(groups, return_counts=True)[1])
        return fingerprints(source, hashed, self.series, numbers)


def kept(table: Table, source: Source) -> Mask:
    """By the source's filters."""
    wanted = np.ones(len(table), np.bool_)
    for path, words in source.keep.items():
        wanted &= among(table.words(path), words)
    for path, words in source.ignore.items():
        wanted &= ~among(table.words(path), words)
    return wanted


def draft(table: Table, source: Source, days: Days, offsets: Ints, written: Ints) -> Draft:
    """`offsets` and `written` go by the table's `message`."""
    rows: Rows = np.zeros(len(table), LINE)
    currency = names.currencies(table, source)
    distinct, rows["series"] = names.series(table, source, currency)
    rows["amount"] = signed_amounts(table, source, currency)
    rows["day"], rows["time"] = date_lines(table, source, days, written[table.message])
    rows["place"] = offsets[table.message]
    rows["action"] = ADD
    rows["id"] = ids = names.ids(table, source)
    series = hashes(names.as_list(distinct.view(pa.binary())))[rows["series"]]
    details = table.details
    if source.ids_name_entries and "journal" not in source.model_fields_set:
        own = tidied(pa.array(ids, pa.binary()).view(pa.string()))
        given = details.get("journal", own)
        details = details | {"journal": pc.if_else(empty(given), own, given)}
    details = {name: texts for name, texts in details.items() if not empty(texts).all()}
    return Draft(table, Lines(names.as_list(distinct), rows, details), ids, series)
