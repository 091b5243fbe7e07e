"""What has been worked out about each line, as columns of numbers, and the ways in which lines group."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ledgerwatch.engine.books.frame import column_of, dimensions
from ledgerwatch.engine.books.keys import Ints, Keys, Mask, bits, mix, stable_order, text_key, text_keys
from ledgerwatch.engine.books.parties import party_key
from ledgerwatch.engine.lines import SEPARATOR
from ledgerwatch_models.history import Floats

NO_TWIN = 9999
BINS_IN_A_DECADE = 4
CREDIT_BINS = 1000
"""Added to a credit's size bin, so that neighbouring bins share a side."""


class Part(IntEnum):
    """The part that a line plays in the books."""

    ORDINARY = 0
    REVERSED = 1
    REVERSAL = 2
    CORRECTION = 3
    """It puts right what an alert found, other than by mirroring it."""
    CLOSING = 4
    """Or opening. It counts in totals, but is neither learned from nor judged."""
    WITHDRAWN = 5


@dataclass(frozen=True)
class Understood:
    serial: Ints
    """It counts up as lines become known, and never changes."""
    day: Ints
    known: Ints
    amount: Floats
    size_bin: Ints
    """Of its amount, as in `size_bins`."""
    gross: Floats
    """What its whole entry is worth: the larger of its debits and its credits."""
    share: Floats
    """That, or its party's day in its account if more, in material lines as they then were."""
    posted_to: Keys
    series: Keys
    """As `posted_to`, but a renumbered account has the key of its first code."""
    currency: Keys
    party: Keys
    department: Keys
    """Or the cost centre, in a ledger without departments."""
    source: Keys
    journal: Keys
    entry: Keys
    """Its journal on its day. In a journal of several parties, such as a payment run, its party's lines."""
    identity: Keys
    """Shared by a line and its withdrawal."""
    part: Ints
    gap: Ints
    """Days since its latest twin, or NO_TWIN. Of twins on one day, all but the first have 0."""
    taught: Mask
    """False if a reviewer has said that nothing is to be learned from it."""

    def __len__(self) -> int:
        return len(self.day)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Understood":
        """To be read: it may share its columns with this one."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool:  # A mask would be read again for each column.
            rows = slice(None) if rows.all() else np.flatnonzero(rows)
        return Understood(*(getattr(self, name)[rows] for name in COLUMNS))


COLUMNS = [field.name for field in fields(Understood)]
Grouping = Callable[[Understood], Keys]


def by_account(lines: Understood) -> Keys:
    return lines.series


def by_party(lines: Understood) -> Keys:
    """And side."""
    return mix(lines.currency, lines.party, lines.amount >= 0)


def by_pair(lines: Understood) -> Keys:
    """One party in one account."""
    return mix(lines.series, lines.party)


def by_pair_size(lines: Understood) -> Keys:
    return mix(by_pair(lines), lines.size_bin)


def by_twin(lines: Understood) -> Keys:
    """Twins have the same account, party and amount."""
    return twin_keys(lines, lines.amount)


def twin_keys(lines: Understood, amounts: Floats) -> Keys:
    """Of lines like these but for their amounts."""
    return mix(by_pair(lines), bits(amounts))


def size_bins(amounts: Floats) -> Ints:
    bins = np.floor(BINS_IN_A_DECADE * np.log10(np.maximum(np.abs(amounts), 1e-6)) + 0.1).astype(np.int16)
    return np.asarray(bins + (amounts < 0) * np.int16(CREDIT_BINS))


def understand(frame: pl.DataFrame, overruled: Mapping[str, str]) -> tuple[Understood, pl.DataFrame]:
    """All that one day's lines say by themselves. Both are in an order that the lines' contents decide."""
    frame = frame.rechunk()
    count, day, amount = len(frame), frame["day"].to_numpy(), frame["amount"].to_numpy()
    texts = ["journal", "counterparty", "reference", *map(column_of, dimensions(frame))]
    keys = {name: text_keys(frame[name]) for name in texts}
    department, centre, source = (
        keys.get(column_of(name), np.zeros(count, np.uint64))
        for name in ("department", "cost_centre", "source")
    )
    department = np.where(department != 0, department, centre)
    currency, journal = text_keys(frame["currency"]), keys["journal"]
    named = pl.concat_str(
        "account", pl.col("currency").replace("", None), separator=SEPARATOR, ignore_nulls=True
    )
    series, party = text_keys(frame.select(named).to_series()), keys["counterparty"]
    if party.any():
        party = text_keys(party_key(frame["counterparty"], overruled))
    # A withdrawal that names its line by id need not repeat the line's details.
    described = mix(keys["counterparty"], department, journal, keys["reference"])
    ids = frame["id"].cast(pl.Binary).to_numpy().astype("S40").view(np.uint64).reshape(count, 5)
    name = np.where(ids[:, 0] != 0, mix(*ids.T), described)
    identity = mix(series, day, bits(np.abs(amount)), amount >= 0, name)
    lines = Understood(
        serial=np.zeros(count, np.int64),
        day=day,
        known=frame["known"].to_numpy(),
        amount=amount,
        size_bin=size_bins(amount),
        gross=np.abs(amount),
        share=np.zeros(count, np.float32),
        posted_to=series,
        series=series,
        currency=currency,
        party=party,
        department=department,
        source=source,
        journal=journal,
        entry=identity.copy(),
        identity=identity,
        part=np.zeros(count, np.int8),
        gap=np.full(count, NO_TWIN, np.int16),
        taught=np.ones(count, bool),
    )
    contents = sum((mix(key, text_key(column)) * (key != 0) for column, key in keys.items()), identity)
    order = stable_order(contents)
    order = order[np.argsort(lines.known[order], kind="stable")]
    lines, frame = lines[order], frame[order]
    _form_entries(lines, np.flatnonzero((lines.journal != 0) & ~frame["withdrawn"].to_numpy()))
    return lines, frame


def _form_entries(lines: Understood, rows: Ints) -> None:
    if not len(rows):
        return
    own = lines[rows]
    journals = mix(own.journal, own.day)
    _, journal = np.unique(mix(journals, own.known), return_inverse=True)
    some_party = np.zeros(len(rows), np.uint64)
    np.maximum.at(some_party, journal, own.party)
    several = np.bincount(journal, (own.party != 0) & (own.party != some_party[journal]))[journal] > 0
    lines.entry[rows] = np.where(several, mix(journals, own.party), journals)
    _, entry = np.unique(mix(lines.entry[rows], own.known, own.currency), return_inverse=True)
    debits, credits = (np.bincount(entry, np.maximum(side * own.amount, 0)) for side in (1, -1))
    lines.gross[rows] = np.maximum(debits, credits)[entry].round(6)
