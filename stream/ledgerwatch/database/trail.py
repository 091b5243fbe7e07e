"""What people did, in a list that is only ever added to.

Each function that adds takes a connection from `Database.writing`, and returns the sequence number.
"""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Row, func, insert, select

from ledgerwatch.database import schema
from ledgerwatch.database.connection import Lock, lock
from ledgerwatch.database.schema import trail
from ledgerwatch.engine.published import AlertEvent, Verdict
from ledgerwatch.engine.stored import Adjusted, Decision, Reviewed
from ledgerwatch_models.errors import InputError

Kind = Literal["verdict", "reversal", "comment", "assignment", "adjustment", "sign-off"]
_DECISION: msgspec.json.Decoder[Decision] = msgspec.json.Decoder(Decision)


def append(
    connection: Connection, kind: Kind, who: str, decision: Decision | None = None, **columns: Any
) -> int:
    """`columns` are those of the table. An alert's `revision` is looked up unless it is given."""
    # The lock is held until the commit, so entries become visible in the order of their numbers.
    lock(connection, Lock.TRAIL)
    now, last = datetime.now(UTC), connection.scalar(select(func.max(trail.c.sequence))) or 0
    # Going by the clock, a restored backup reuses no number that the engine has already seen.
    sequence = max(last + 1, int(now.timestamp() * 1000))
    if columns.get("alert") is not None and "revision" not in columns:
        columns["revision"] = _alert(connection, columns["alert"]).revision
    if decision is not None:
        numbered = msgspec.structs.replace(decision, sequence=sequence)
        columns["document"] = msgspec.json.encode(numbered).decode()
    at = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    connection.execute(insert(trail).values(sequence=sequence, kind=kind, who=who, at=at, **columns))
    return sequence


def review(
    connection: Connection,
    who: str,
    alert: str,
    verdict: Verdict | Literal["reversed"],
    comment: str | None = None,
) -> int:
    """Keeps the alert as it stands with the verdict."""
    row = _alert(connection, alert)
    decision = Reviewed(0, msgspec.json.decode(row.document, type=AlertEvent).data, verdict, row.incident)
    about = {"alert": alert, "revision": row.revision, "comment": comment}
    if verdict == "reversed":
        return append(connection, "reversal", who, decision, **about)
    return append(connection, "verdict", who, decision, verdict=verdict, **about)


def adjust(connection: Connection, who: str, adjusted: Adjusted, comment: str | None = None) -> int:
    """The sequence number of `adjusted` is replaced."""
    return append(connection, "adjustment", who, adjusted, comment=comment)


def decisions(connection: Connection, after: int) -> list[Decision]:
    decided = trail.c.kind.in_(["verdict", "reversal", "adjustment"])
    query = select(trail.c.document).where(trail.c.sequence > after, decided).order_by(trail.c.sequence)
    return [_DECISION.decode(document) for document in connection.scalars(query)]


def _alert(connection: Connection, alert: str) -> Row[Any]:
    row = connection.execute(select(schema.alerts).where(schema.alerts.c.alert == alert)).first()
    if row is None:
        raise InputError(f"there is no alert {alert!r}. `ledgerwatch alerts` lists them")
    return row
