"""Gives each line that reaches a judge its one outcome: counted, duplicate or rejected."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.deduplication import Deduplication
from ledgerwatch.engine.book import BLOCK, Book
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import PRESUME, REMEMBER, Rejected, Rows, series_of
from ledgerwatch.engine.messages import Routed


def admit(
    routed: Routed, book: Book, seen: Deduplication, frozen: int, outcomes: Counter[str]
) -> tuple[Rows, list[Rejected]]:
    """The lines to count, with the book's series numbers, and those refused. Days to `frozen` are final."""
    lines = routed.lines
    counts = (lines.rows["action"] != REMEMBER) & (lines.rows["action"] != PRESUME)
    in_time = lines.rows["day"] > frozen
    rejected: list[Rejected] = []
    if not in_time.all():
        reason = f"its day can no longer be restated: days up to {to_date(frozen)} are final"
        rejected += _rejections(routed, ~in_time & counts, "too_late", reason)
        lines, counts = lines.take(in_time), counts[in_time]

    numbers = book.number(lines.names)[lines.rows["series"]]
    if (numbers < 0).any():
        reason = f"its partition already holds the limit of {len(book.names):,} accounts"
        narrowed = Routed(routed.topic, lines, routed.progress)
        rejected += _rejections(narrowed, (numbers < 0) & counts, "too_many_accounts", reason)
        lines = lines.take(numbers >= 0)

    admitted = seen.admit(lines)
    for at, code, reason in admitted.refused:
        rejected += _rejections(Routed(routed.topic, lines, routed.progress), np.array([at]), code, reason)
    outcomes.update(counted=admitted.counted, duplicate=admitted.duplicates, rejected=len(rejected))
    rows = admitted.lines.rows
    rows["series"] = book.number(admitted.lines.names)[rows["series"]]
    earlier = np.flatnonzero(rows["day"] < book.series["first"][rows["series"]])
    np.minimum.at(book.series["first"], rows["series"][earlier], rows["day"][earlier])
    book.changed.update((rows["series"][earlier] // BLOCK).tolist())
    return rows, rejected


def _rejections(routed: Routed, which: Rows, code: str, reason: str) -> Iterator[Rejected]:
    for row in routed.lines.rows[which]:
        amount = money.text(money.to_ints(row["amount"])[0] * int(row["action"]))
        series = series_of(routed.lines.names[row["series"]])
        parts = (row["id"].decode(errors="ignore"), *series, str(to_date(int(row["day"]))), amount)
        place = (routed.topic, routed.progress.partition, int(row["place"]))
        yield Rejected(code, reason, *place, content=", ".join(filter(None, parts)))
