"""Verdicts, comments and assignments. Each joins the trail, and `reviews` keeps where they leave an alert.

A subject is the id of an alert or of an incident. Each function takes a connection from
`Database.writing`, so people who act at once take turns, and the trail holds what each of them did.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, case, func, select

from ledgerwatch.database import bulk, trail
from ledgerwatch.database.schema import alerts, events, incidents, reviews
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Alert, AlertEvent, IncidentEvent, Verdict
from ledgerwatch.engine.stored import Reviewed
from ledgerwatch_models.errors import InputError

MAX_COMMENT = 4000
MAX_NAME = 200

REVIEWED = alerts.outerjoin(reviews, reviews.c.alert == alerts.c.alert)
_FIGURES = ("stake", "direction", "first_day", "last_day")
_SAME = [reviews.c[name] == alerts.c[name] for name in _FIGURES]
_WITHDRAWN = alerts.c.change == "withdrawn"
STATUS = case(
    (reviews.c.verdict.is_(None), case((_WITHDRAWN, "withdrawn"), else_="new")),
    (_WITHDRAWN | (_SAME[0] & _SAME[1] & _SAME[2] & _SAME[3]), reviews.c.verdict),
    else_="changed",
)
"""Of a row of REVIEWED. A verdict holds for as long as the figures that it was given on."""
AWAITING = ("new", "changed")
_EVENT = msgspec.json.Decoder(AlertEvent)


class UnknownAlert(InputError):
    pass


def decide(
    connection: Connection,
    who: str,
    subjects: Sequence[str],
    verdict: Verdict,
    comment: str = "",
    seen: int | None = None,
) -> range:
    """Returns the numbers of the new entries. `seen` is the last event that the person can have known of.

    The verdict is on each alert as it stood then, so one that has changed since stays in the queue.
    """
    rows = _covered(connection, subjects, awaiting_first=True)
    if seen is not None:
        joined_since = _joined_since(connection, rows, seen) - set(subjects)
        rows = [row for row in rows if row.alert not in joined_since]
    decided = [(row, alert) for row in rows if (alert := _as_seen(connection, row, seen))]
    entries = [_entry(alert, Reviewed(0, alert, verdict, row.incident), comment) for row, alert in decided]
    numbers = trail.append_many(connection, "verdict", who, [one | {"verdict": verdict} for one in entries])
    standing = [
        {"alert": alert.alert, "assignee": row.assignee, "verdict": verdict, "decided": number}
        | _figures(alert)
        for (row, alert), number in zip(decided, numbers, strict=True)
    ]
    _store(connection, standing)
    return numbers


def reverse(connection: Connection, who: str, subjects: Sequence[str], comment: str = "") -> range:
    """The alerts return to the queue. Those with no verdict are left alone."""
    return _reverse(connection, who, [row for row in _covered(connection, subjects) if row.verdict], comment)


def undo(connection: Connection, who: str, numbers: range) -> range:
    """Reverses the verdicts of these entries, but none that has replaced them since."""
    given = reviews.c.decided.between(numbers.start, numbers.stop - 1)
    return _reverse(connection, who, _rows(connection, given), "")


def assign(connection: Connection, who: str, subjects: Sequence[str], assignee: str) -> range:
    """With no assignee, an alert goes back to its account's owner."""
    rows = _covered(connection, subjects)
    entries = [{"alert": row.alert, "revision": row.revision, "assignee": assignee} for row in rows]
    names = [row.alert for row in rows]
    change = "ON CONFLICT (alert) DO UPDATE SET assignee = excluded.assignee"
    bulk.insert(connection, reviews, {"alert": names, "assignee": [assignee or None] * len(names)}, change)
    return trail.append_many(connection, "assignment", who, entries)


def comment(connection: Connection, who: str, subjects: Sequence[str], text: str) -> range:
    if not text:
        raise InputError("the comment is empty")
    standing = revisions(connection, subjects)
    entries = [
        {"alert": subject, "revision": revision, "comment": text} for subject, revision in standing.items()
    ]
    return trail.append_many(connection, "comment", who, entries)


def _reverse(connection: Connection, who: str, rows: Sequence[Row[Any]], comment: str) -> range:
    standing = [(row, _EVENT.decode(row.document).data) for row in rows]
    entries = [
        _entry(alert, Reviewed(0, alert, "reversed", row.incident), comment) for row, alert in standing
    ]
    _store(connection, [{"alert": row.alert, "assignee": row.assignee} for row in rows])
    return trail.append_many(connection, "reversal", who, entries)


def revisions(connection: Connection, subjects: Sequence[str]) -> dict[str, int]:
    """Raises UnknownAlert unless every subject is stored."""
    found: dict[str, int] = {}
    for table in alerts, incidents:
        query = select(table.c[0], table.c.revision).where(bulk.among(connection, table.c[0], subjects))
        found.update((subject, revision) for subject, revision in connection.execute(query))
    if unknown := [subject for subject in subjects if subject not in found]:
        raise UnknownAlert(f"there is no alert {unknown[0][:80]!r}. `ledgerwatch alerts` gives their ids")
    return found


def _covered(connection: Connection, subjects: Sequence[str], awaiting_first: bool = False) -> list[Row[Any]]:
    """With `awaiting_first`, an incident that is partly reviewed covers only the rest of its alerts."""
    revisions(connection, subjects)
    covered = {row.alert: row for row in _rows(connection, bulk.among(connection, alerts.c.alert, subjects))}
    members = _rows(connection, bulk.among(connection, alerts.c.incident, subjects))
    unfinished = {row.incident for row in members if awaiting_first and row.status in AWAITING}
    for row in members:
        if row.status in AWAITING or (row.status != "withdrawn" and row.incident not in unfinished):
            covered[row.alert] = row
    return list(covered.values())


def _rows(connection: Connection, chosen: Any) -> Sequence[Row[Any]]:
    query = select(alerts, reviews.c.verdict, reviews.c.assignee, STATUS.label("status")).select_from(
        REVIEWED
    )
    return connection.execute(query.where(chosen).order_by(alerts.c.stake.desc(), alerts.c.alert)).all()


def _as_seen(connection: Connection, row: Row[Any], seen: int | None) -> Alert | None:
    """None if it had not been raised yet."""
    changed = seen is not None and row.sequence > seen
    document = _document_as_of(connection, row.alert, seen) if changed else row.document
    return _EVENT.decode(document).data if document else None


def _joined_since(connection: Connection, rows: Sequence[Row[Any]], seen: int) -> set[str]:
    """Those that their incident did not list yet."""
    joined: set[str] = set()
    for name in {row.incident for row in rows if row.incident}:
        if document := _document_as_of(connection, name, seen):
            then = msgspec.json.decode(document, type=IncidentEvent).data
            if len(then.alerts) == then.count:
                joined |= {row.alert for row in rows if row.incident == name} - set(then.alerts)
    return joined


def _document_as_of(connection: Connection, subject: str, seen: int | None) -> str | None:
    known = select(func.max(events.c.sequence)).where(events.c.subject == subject, events.c.sequence <= seen)
    query = select(events.c.document).where(events.c.sequence == known.scalar_subquery())
    document: str | None = connection.scalar(query)
    return document


def _entry(alert: Alert, decision: Reviewed, comment: str) -> dict[str, Any]:
    return {
        "alert": alert.alert,
        "revision": alert.revision,
        "comment": comment or None,
        "decision": decision,
    }


def _figures(alert: Alert) -> dict[str, Any]:
    stake = float(abs(Decimal(alert.actual) - Decimal(alert.expected)))
    return dict(zip(_FIGURES, (stake, alert.direction, to_day(alert.start), to_day(alert.end)), strict=True))


def _store(connection: Connection, rows: list[dict[str, Any]]) -> None:
    columns = {column.name: [row.get(column.name) for row in rows] for column in reviews.c}
    bulk.insert(connection, reviews, columns, bulk.replacing(reviews))
