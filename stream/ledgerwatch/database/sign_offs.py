"""What a sign-off signed, and what has been stored since."""

from collections.abc import Sequence
from typing import NamedTuple

import cramjam
import msgspec
import numpy as np
import polars as pl
import pyarrow.compute as pc
from sqlalchemy import Connection, func, insert, select
from xxhash import xxh3_64_hexdigest

from ledgerwatch.database import blocks, line_store, marks, schema
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.reviews import REVIEWED, STATUS
from ledgerwatch.database.schema import alerts, line_blocks, reviews
from ledgerwatch.engine import money
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.balances import TieOut
from ledgerwatch.engine.books.statement import Statement
from ledgerwatch.engine.days import month_end
from ledgerwatch_models.errors import ServiceError

FORMAT = 1
MAX_LISTED = 200_000
"""Of the lines that came after a sign-off. Any more are only counted."""


class Review(NamedTuple):
    status: str
    decided: int | None
    """The verdict's entry in the trail."""


class Signed(msgspec.Struct, frozen=True):
    """The words of explanations and verdicts are in the trail, up to its entry `trail`."""

    format: int
    statement: Statement
    tie_outs: list[TieOut]
    reviews: dict[str, Review]
    uncounted: list[str]
    """The alerts about lines that could not be counted."""
    trail: int
    stored: int
    """The instant at which lines had last been stored."""
    lines: dict[int, int]
    """How many each day had, so that only the days which have changed need be read again."""


class Postings(NamedTuple):
    lines: pl.DataFrame
    """As in `frame.py`, withdrawals included, and with the instant at which each was `stored`."""
    number: int
    """Of them all, listed or not."""


def keep(connection: Connection, sequence: int, signed: Signed) -> None:
    document = bytes(cramjam.zstd.compress(msgspec.json.encode(signed)))
    connection.execute(insert(schema.signed).values(sequence=sequence, document=document))


def read(connection: Connection, sequence: int) -> Signed | None:
    """None for a sign-off from before copies were kept, which has only a digest."""
    document = connection.scalar(select(schema.signed.c.document).where(schema.signed.c.sequence == sequence))
    if document is None:
        return None
    signed = msgspec.json.decode(bytes(cramjam.zstd.decompress(document)), type=Signed)
    if signed.format > FORMAT:
        raise ServiceError("this sign-off was made with a later release: upgrade Ledgerwatch")
    return signed


def reviews_of(connection: Connection, month: int, entity: str) -> dict[str, Review]:
    """Where each alert that touches the month stands."""
    query = select(alerts.c.alert, STATUS, reviews.c.decided).select_from(REVIEWED)
    query = query.where(alerts.c.last_day >= month, alerts.c.first_day <= month_end(month))
    rows = connection.execute(query.where(alerts.c.entity == entity) if entity else query)
    return {alert: Review(status, decided) for alert, status, decided in rows if status != "withdrawn"}


def last_stored(connection: Connection) -> int:
    return marks.read(connection, marks.LINES_STORED) or 0


def lines_by_day(connection: Connection, last: int) -> dict[int, int]:
    day = line_blocks.c.day
    counts = connection.execute(select(day, func.sum(line_blocks.c.lines)).where(day <= last).group_by(day))
    return {day: int(count) for day, count in counts}


def postings(
    connection: Connection, tree: AccountTree, days: Sequence[int], after: int, entity: str
) -> Postings:
    """The lines of these days that were stored after that instant, the latest days first."""
    own = np.array([False, *(entity in ("", series.entity) for series in tree.posting)])
    parts, count = [], 0
    for day in sorted(days, reverse=True):
        query = select(line_blocks.c.arrow).where(line_blocks.c.day == day).order_by(line_blocks.c.batch)
        for table in map(blocks.decode, connection.scalars(query)):
            if "stored" not in table.column_names:
                continue
            table = table.filter(pc.and_(pc.greater(table["stored"], after), own[table["series"].to_numpy()]))
            if len(table) and count < MAX_LISTED:
                stored = pl.Series("stored", table["stored"])
                parts.append(line_store.as_frame(connection, table).with_columns(stored))
            count += len(table)
    lines = frame.concatenate(parts) if parts else frame.concatenate([]).with_columns(stored=pl.lit(0))
    return Postings(lines.head(MAX_LISTED), count)


def digests(connection: Connection, tree: AccountTree, month: int, reviewed: dict[str, Review]) -> list[str]:
    """Of the totals and of the alerts, as a sign-off with no copy has them. It knew of no entities."""
    firsts: dict[tuple[str, str], int] = {}
    rows = [firsts.setdefault(series[:2], row) for row, series in enumerate(tree.posting)]
    activity = np.zeros((len(rows), 2), np.int64)
    np.add.at(activity, rows, tree.months.seen_by(connection).activity(month))
    activity = money.carry(activity)
    posted = np.flatnonzero(activity.any(axis=1))
    statuses = "\n".join(sorted(f"{alert} {review.status}" for alert, review in reviewed.items()))
    parts = np.column_stack([posted, activity[posted]]).astype("<i8").tobytes(), statuses.encode()
    return [xxh3_64_hexdigest(part) for part in parts]
