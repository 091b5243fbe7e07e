"""What people did, in a list that is only ever added to.

Each function that adds takes a connection from `Database.writing`, and returns the sequence number.
Verdicts, comments and assignments go through `reviews.py`.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, func, select

from ledgerwatch.database import bulk, marks
from ledgerwatch.database.connection import Lock, lock
from ledgerwatch.database.schema import trail
from ledgerwatch.engine.stored import Adjusted, Decision, Reviewed
from ledgerwatch.wording import utc_text

Kind = Literal[
    "verdict",
    "reversal",
    "restoration",
    "comment",
    "assignment",
    "adjustment",
    "explanation",
    "sign-off",
    "reopening",
    "payment",
]
DECIDING = ("verdict", "reversal", "restoration")
"""These move an alert's verdict. A restoration is an Undo that made an earlier one stand again."""
_DECISION: msgspec.json.Decoder[Decision] = msgspec.json.Decoder(Decision)


def append(connection: Connection, kind: Kind, who: str, **columns: Any) -> int:
    """`columns` are those of the table, or a `decision` for the engine, which is given the entry's number."""
    return append_many(connection, kind, who, [columns]).start


def append_many(connection: Connection, kind: Kind, who: str, entries: Sequence[dict[str, Any]]) -> range:
    # The lock is held until the commit, so entries become visible in the order of their numbers.
    lock(connection, Lock.TRAIL)
    now, last = datetime.now(UTC), connection.scalar(select(func.max(trail.c.sequence))) or 0
    # Going by the clock, a restored backup reuses no number that the engine has already seen.
    first = max(last + 1, int(now.timestamp() * 1000))
    shared, rows = {"kind": kind, "who": who, "at": utc_text(now)}, []
    settled = marks.read(connection, marks.SETTLED)
    for sequence, entry in enumerate(entries, first):
        rows.append(entry | shared | {"sequence": sequence})
        if "decision" in entry:
            numbered = msgspec.structs.replace(entry["decision"], sequence=sequence)
            if isinstance(numbered, Reviewed):
                numbered = msgspec.structs.replace(numbered, settled=settled)
            rows[-1]["document"] = msgspec.json.encode(numbered).decode()
    bulk.insert(
        connection, trail, {column.name: [row.get(column.name) for row in rows] for column in trail.c}
    )
    return range(first, first + len(rows))


def adjust(connection: Connection, who: str, adjusted: Adjusted, comment: str | None = None) -> int:
    """The sequence number of `adjusted` is replaced."""
    return append(connection, "adjustment", who, decision=adjusted, comment=comment)


def decisions(connection: Connection, after: int) -> list[Decision]:
    decided = trail.c.kind.in_([*DECIDING, "adjustment"])
    query = select(trail.c.document).where(trail.c.sequence > after, decided).order_by(trail.c.sequence)
    return [_DECISION.decode(document) for document in connection.scalars(query)]
