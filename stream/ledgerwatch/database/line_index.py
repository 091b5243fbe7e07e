"""Which blocks may hold a party, a number or an amount, so that a search reads few of them.

Each block has a Bloom filter of its terms, made once its day has closed. A block that has none yet is always
read. Terms are stored, so how they are made must never change; they are coarser than any rule for a match.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, Integer, Row, and_, func, select, tuple_

from ledgerwatch.database import blocks, bulk
from ledgerwatch.database.schema import block_terms, line_blocks, party_names
from ledgerwatch.database.share import Share
from ledgerwatch.engine import money
from ledgerwatch.engine.books.keys import Keys, mix, text_keys

NUMBERED = ("journal", "reference")
_LINES_AT_ONCE, _BLOCKS_AT_ONCE = 250_000, 1000
_PARTY, _NUMBER, _AMOUNT, _UNITS = range(1, 5)
_TERMS_A_WORD, _BITS_A_TERM = 4, 5
"""A term sets this many bits of one 64-bit word. About 1 block in 200 is then read in vain."""
_KEY = ("day", "batch", "first_series")
_SAME_BLOCK = and_(*(line_blocks.c[name] == block_terms.c[name] for name in _KEY))
_INDEXED = line_blocks.outerjoin(block_terms, _SAME_BLOCK)
_BLOCK = tuple(line_blocks.c[name] for name in (*_KEY, "last_series", "lines"))


def party_terms(names: pl.Series) -> Keys:
    return mix(_PARTY, text_keys(names))


def number_terms(texts: pl.Series) -> Keys:
    """Its digits, whatever stands between them. One that has none goes by its letters."""
    digits = texts.str.replace_all("[^0-9]+", "").str.tail(18).cast(pl.UInt64, strict=False)
    keys = digits.fill_null(0).to_numpy(writable=True)
    if len(bare := (digits.is_null() & (texts != "")).arg_true()):
        keys[bare] = text_keys(texts[bare].str.to_uppercase().str.replace_all(r"[\W_]+", ""))
    return mix(_NUMBER, keys)


def amount_term(size: Decimal) -> Keys:
    return mix(_AMOUNT, np.uint64(money.millionths(size) % 2**64))


def unit_terms(units: Sequence[int]) -> Keys:
    """Of the amounts that round to these."""
    return mix(_UNITS, np.array(units, np.uint64))


class KnownParties:
    """The names that one writer has stored, with their terms. Most of a day's names are yesterday's too."""

    def __init__(self) -> None:
        self._known, self._stored = pl.DataFrame(schema={"name": pl.String, "term": pl.UInt64}), 0

    def terms(self, connection: Connection, names: pl.Series) -> Keys:
        """Stores the new ones."""
        count = select(func.count()).select_from(party_names)
        if connection.scalar(count) != self._stored:  # A write was rolled back, or a backup restored.
            self._known = self._known.clear()
        given = names.to_frame("name")
        new = given.join(self._known, on="name", how="anti")["name"].unique()
        if len(new):
            columns = {"name": new.to_list(), "folded": folded(new).to_list()}
            bulk.insert(connection, party_names, columns, bulk.KEEP)
            self._known = pl.concat([self._known, pl.DataFrame({"name": new, "term": party_terms(new)})])
            self._stored = connection.execute(count).scalar_one()
        return given.join(self._known, on="name", maintain_order="left")["term"].to_numpy()


def index_some(connection: Connection, share: Share, closed: int, known: KnownParties) -> bool:
    """Gives filters to some blocks that lack them, the latest first. Returns whether more may be left."""
    lacking = select(*_BLOCK).select_from(_INDEXED).where(block_terms.c.day.is_(None))
    lacking = lacking.where(line_blocks.c.day <= closed, share.has_batch(line_blocks.c.batch))
    chosen, size = [], 0
    for block in connection.execute(lacking.order_by(line_blocks.c.day.desc()).limit(_BLOCKS_AT_ONCE)).all():
        if size < _LINES_AT_ONCE:
            chosen.append(block)
            size += block.lines
    if not chosen:
        return False
    tables = read(connection, chosen)
    whole = blocks.concatenate(tables)
    terms, ends = _terms(whole), np.cumsum([len(table) for table in tables])
    if "counterparty" in blocks.detail_names(whole):
        terms.append(known.terms(connection, blocks.text(whole, "counterparty")))
    columns: dict[str, Any] = {name: [getattr(block, name) for block in chosen] for name in _KEY}
    columns["bits"] = [_filter(own) for own in np.split(np.stack(terms), ends[:-1], axis=1)]
    bulk.insert(connection, block_terms, columns)
    return size >= _LINES_AT_ONCE or len(chosen) == _BLOCKS_AT_ONCE


def candidates(connection: Connection, terms: Keys, first: int, last: int) -> list[tuple[Row[Any], bool]]:
    """Every block of these days, the latest day first, and whether it may hold any of the terms."""
    bits = block_terms.c.bits
    words = [
        func.substr(bits, place % (func.length(bits, type_=Integer) // 8) * 8 + 1, 8)
        for place in _places(terms).tolist()
    ]
    query = select(*_BLOCK, *words).select_from(_INDEXED).where(line_blocks.c.day.between(first, last))
    found = connection.execute(query.order_by(line_blocks.c.day.desc(), line_blocks.c.batch)).all()
    stored = b"".join(word or b"\xff" * 8 for row in found for word in row[len(_BLOCK) :])
    masks = _masks(terms)
    may_hold = (np.frombuffer(stored, "<u8").reshape(len(found), len(terms)) & masks == masks).any(axis=1)
    return list(zip(found, may_hold.tolist(), strict=True))


def read(connection: Connection, chosen: Sequence[Row[Any]]) -> list[pa.Table]:
    """In the order given."""
    keys, columns = [tuple(block[: len(_KEY)]) for block in chosen], _BLOCK[: len(_KEY)]
    days = bulk.among(connection, line_blocks.c.day, {block.day for block in chosen})
    query = select(*columns, line_blocks.c.arrow).where(days, tuple_(*columns).in_(keys))
    stored = {tuple(key): arrow for *key, arrow in connection.execute(query)}
    return [blocks.decode(stored[key]) for key in keys]


def parties(connection: Connection, words: Iterable[str], limit: int) -> list[str]:
    """The names that hold every word, in any case and with or without accents, the shortest first."""
    wanted = [word for word in folded(pl.Series(list(words), dtype=pl.String)) if word]
    if not wanted:
        return []
    holding: list[ColumnElement[bool]] = [
        party_names.c.folded.contains(word, autoescape=True) for word in wanted
    ]
    query = (
        select(party_names.c.name)
        .where(*holding)
        .order_by(func.length(party_names.c.name), party_names.c.name)
    )
    names = set(connection.scalars(query.limit(limit)))
    lacking = select(line_blocks.c.arrow).select_from(_INDEXED).where(block_terms.c.day.is_(None))
    for arrow in connection.scalars(lacking, execution_options={"yield_per": 64}):
        fresh = blocks.text(blocks.decode(arrow), "counterparty").unique()
        for word in wanted:
            fresh = fresh.filter(folded(fresh).str.contains(word, literal=True))
        names.update(fresh)
    return sorted(names - {""}, key=lambda name: (len(name), name))[:limit]


def folded(names: pl.Series) -> pl.Series:
    return names.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\W_\p{Mn}]+", "")


def _terms(table: pa.Table) -> list[Keys]:
    """Of each line's amount and numbers."""
    limbs = np.column_stack([table["high"], table["low"]])
    sizes = money.carry(np.where(limbs[:, :1] < 0, -limbs, limbs)).astype(np.uint64)
    high, low = sizes[:, 0], sizes[:, 1]
    terms = [
        mix(_AMOUNT, high * np.uint64(money.BASE) + low),
        mix(
            _UNITS,
            high * np.uint64(money.MILLION)
            + (low + np.uint64(money.MILLION // 2)) // np.uint64(money.MILLION),
        ),
    ]
    has = blocks.detail_names(table)
    terms += [number_terms(blocks.text(table, name)) for name in NUMBERED if name in has]
    return terms


def _filter(terms: Keys) -> bytes:
    ordered = np.sort(terms, axis=None)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    words = np.zeros(len(distinct) // _TERMS_A_WORD + 1, "<u8")
    np.bitwise_or.at(words, _places(distinct) % len(words), _masks(distinct))
    return words.tobytes()


def _places(terms: Keys) -> np.ndarray:
    return (terms >> np.uint64(33)).astype(np.int32)


def _masks(terms: Keys) -> Keys:
    masks = np.zeros(len(terms), np.uint64)
    for at in range(_BITS_A_TERM):
        masks |= np.uint64(1) << (terms >> np.uint64(3 + 6 * at) & np.uint64(63))
    return masks
