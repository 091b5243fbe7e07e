"""Finds lines by their party, journal, reference or amount, among all that are stored."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from sqlalchemy import Connection, Row

from ledgerwatch.database import blocks, line_index, lines
from ledgerwatch.engine import money
from ledgerwatch.engine.books.documents import document_key, document_number
from ledgerwatch.engine.books.keys import Keys, Mask
from ledgerwatch.engine.books.parties import party_key
from ledgerwatch.engine.lines import Lines

LAST_DAY = 2**30
SPELLINGS = 200
LINES_READ, LINES_AT_ONCE, LEAST_BLOCK = 1_000_000, 60_000, 1_000
"""A search stops to ask after reading so many. A small block costs as much as one of LEAST_BLOCK lines."""


@dataclass(frozen=True)
class Wanted:
    terms: Keys
    """Every line that it matches has one of them."""
    matches: Callable[[pa.Table], Mask]


@dataclass(frozen=True)
class Found:
    lines: Lines
    """Of whole days, the latest first."""
    rest: int | None
    """The last of the days that were not searched, if there may be more."""


def party(names: Sequence[str]) -> Wanted:
    spelt = pl.Series(names, dtype=pl.String)
    return Wanted(
        line_index.party_terms(spelt),
        lambda table: blocks.text(table, "counterparty").is_in(spelt.implode()).to_numpy(),
    )


def spellings(connection: Connection, name: str, overruled: Mapping[str, str] | None = None) -> list[str]:
    """Of the same party, such as `Acme Ltd` and `ACME LIMITED`. For `overruled`, see `party_key`."""

    def same_party(names: Iterable[str]) -> pl.Series:
        spelt = pl.Series(list(dict.fromkeys([name, *names])), dtype=pl.String)
        keys = party_key(spelt, overruled)
        return spelt.filter(keys == keys[0])

    joined = same_party(one for pair in (overruled or {}).items() for one in pair)
    alike = (
        line_index.parties(connection, key.split(), 20 * SPELLINGS) for key in party_key(joined).unique()
    )
    return same_party(chain(joined, *alike)).to_list()[:SPELLINGS]


def journal(name: str) -> Wanted:
    terms = line_index.number_terms(pl.Series([name]))
    return Wanted(terms, lambda table: (blocks.text(table, "journal") == name).to_numpy())


def numbered(text: str) -> Wanted:
    """A journal or a reference, however it is punctuated. Bare digits also meet `JE-0123` and `123X`."""
    key = pl.select(document_key(pl.lit(text))).item()
    terms = line_index.number_terms(pl.Series([text]))
    spelt = document_key(pl.first())
    same = document_number(spelt).str.strip_chars_start("0") == key if key.isdigit() else spelt == key

    def matches(table: pa.Table) -> Mask:
        found = np.zeros(len(table), bool)
        for name in line_index.NUMBERED:
            column = blocks.text(table, name)
            # Working out a key costs far more than a term does.
            near = np.flatnonzero((line_index.number_terms(column) == terms) & (column != "").to_numpy())
            found[near] |= column[near].to_frame().select(same).to_series().to_numpy()
        return found

    return Wanted(terms, matches)


def amount(size: Decimal, *, exactly: bool) -> Wanted:
    """A debit or a credit. Unless `exactly`, also those that come to it when rounded or cut short."""

    def matches(table: pa.Table) -> Mask:
        sizes = np.abs(money.to_floats(np.column_stack([table["high"], table["low"]])))
        return np.asarray(
            sizes == float(size) if exactly else (int(size) - 0.5 <= sizes) & (sizes < int(size) + 1)
        )

    terms = line_index.amount_term(size) if exactly else line_index.unit_terms([int(size), int(size) + 1])
    return Wanted(terms, matches)


def find(
    connection: Connection,
    wanted: Wanted,
    enough: int,
    days: tuple[int, int] = (0, LAST_DAY),
    numbers: Collection[int] | None = None,
) -> Found:
    """It goes back until it has more than `enough`. `numbers` are the series to look in."""
    parts: list[pa.Table] = []
    count = cost = 0
    for stretch in _stretches(line_index.candidates(connection, wanted.terms, *days)):
        if count > enough or cost > LINES_READ:
            return Found(_joined(connection, parts), stretch[0][0].day)
        likely = [block for block, may_hold in stretch if may_hold]
        table = blocks.concatenate(line_index.read(connection, likely))
        hits = table.filter(wanted.matches(table))
        if numbers is not None:
            hits = hits.filter(np.isin(hits["series"], list(numbers)))
        if len(hits):
            parts.append(_standing(connection, [block for block, _ in stretch], likely, table, hits, wanted))
            count += len(parts[-1])
        cost += _cost(likely)
    return Found(_joined(connection, parts), None)


def _stretches(candidates: list[tuple[Row[Any], bool]]) -> Iterator[list[tuple[Row[Any], bool]]]:
    """The blocks of a few days at a time. A day that cannot hold a match is left out."""
    stretch, cost = [], 0
    for _, same in groupby(candidates, lambda candidate: candidate[0].day):
        own = list(same)
        if likely := [block for block, may_hold in own if may_hold]:
            stretch += own
            cost += _cost(likely)
        if cost >= LINES_AT_ONCE:
            yield stretch
            stretch, cost = [], 0
    if stretch:
        yield stretch


def _cost(chosen: Sequence[Row[Any]]) -> int:
    return sum(max(block.lines, LEAST_BLOCK) for block in chosen)


def _standing(
    connection: Connection,
    every: Sequence[Row[Any]],
    likely: Sequence[Row[Any]],
    table: pa.Table,
    hits: pa.Table,
    wanted: Wanted,
) -> pa.Table:
    """A reversal need not name the party of the line that it cancels, so its block need not be likely."""
    places = np.unique(hits["day"].to_numpy().astype(np.int64) << 32 | hits["series"].to_numpy())
    bounds = [
        (block.day << 32 | block.first_series, (block.day << 32 | block.last_series) + 1) for block in every
    ]
    starts, ends = np.searchsorted(places, np.array(bounds)).T
    sharing = [block for block, holds in zip(every, starts < ends, strict=True) if holds]
    if not set(sharing) <= set(likely):
        table = blocks.concatenate(line_index.read(connection, sharing))
    near = lines.standing(
        table.filter(np.isin(table["low"], hits["low"]) & np.isin(table["series"], hits["series"]))
    )
    return near.filter(wanted.matches(near))


def _joined(connection: Connection, parts: list[pa.Table]) -> Lines:
    return lines.to_lines(connection, blocks.concatenate(parts)) if parts else Lines.none()
