"""Verdicts, comments and assignments. Each joins the trail, and `reviews` keeps where they leave an alert.

A subject is the id of an alert or of an incident. Each function takes a connection from
`Database.writing`, so people who act at once take turns. For `version`, see `conflicts.py`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Row, and_, case, func, select

from ledgerwatch.database import bulk, conflicts, entries, trail
from ledgerwatch.database.alerts import alert_in, figures
from ledgerwatch.database.conflicts import Version
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.schema import alerts, events, incidents, reviews
from ledgerwatch.database.trail import DECIDING
from ledgerwatch.engine.published import Alert, IncidentEvent, Verdict
from ledgerwatch.engine.stored import Reviewed
from ledgerwatch_models.errors import InputError

MAX_COMMENT = 4000
MAX_NAME = 200

REVIEWED = alerts.outerjoin(reviews, reviews.c.alert == alerts.c.alert)
_SAME = and_(*(reviews.c[name] == alerts.c[name] for name in ("stake", "direction", "first_day", "last_day")))
_WITHDRAWN = alerts.c.change == "withdrawn"
_CORRECTED = alerts.c.corrected.is_not(None)
STATUS = case(
    (reviews.c.verdict.is_(None), case((_WITHDRAWN, "withdrawn"), (_CORRECTED, "corrected"), else_="new")),
    (_WITHDRAWN | _CORRECTED | _SAME, reviews.c.verdict),
    else_="changed",
)
"""Of a row of REVIEWED. A verdict holds for as long as the figures that it was given on."""
AWAITING = ("new", "changed")


class UnknownAlert(InputError):
    pass


def decide(
    connection: Connection,
    who: str,
    subjects: Sequence[str],
    verdict: Verdict,
    comment: str = "",
    seen: int | None = None,
    version: str = "",
) -> range:
    """Returns the numbers of the entries. `seen` is the last event that the person can have known of.

    The verdict is on each alert as it stood then, so one that has changed since stays in the queue.
    """
    rows = _covered(connection, subjects)
    if seen is not None:
        joined_since = _joined_since(connection, rows, seen) - set(subjects)
        rows = [row for row in rows if row.alert not in joined_since]
    rivals = _since(connection, rows, DECIDING, version)
    rows = _awaiting_first(rows, subjects, rivals)
    kept = conflicts.standing(rivals, who, version, kind="verdict", verdict=verdict, comment=comment)
    decided = [(row, alert) for row in _without(rows, kept) if (alert := _as_seen(connection, row, seen))]
    if kept and not decided:
        return _left_as_it_is(connection, who, subjects, comment, kept, version)
    added = [_entry(row, alert, verdict, comment) for row, alert in decided]
    numbers = trail.append_many(connection, "verdict", who, added)
    _store(connection, [_review(*one, verdict, number) for one, number in zip(decided, numbers, strict=True)])
    return numbers


def reverse(
    connection: Connection, who: str, subjects: Sequence[str], comment: str = "", version: str = ""
) -> range:
    """The alerts return to the queue. Those with no verdict are left alone."""
    rows = _covered(connection, subjects)
    rivals = _since(connection, rows, DECIDING, version)
    kept = conflicts.standing(rivals, who, version, kind="reversal", comment=comment)
    rows = [row for row in _without(rows, kept) if row.verdict]
    if not rows:
        return _left_as_it_is(connection, who, subjects, comment, kept, version)
    return _reverse(connection, who, rows, comment)


def assign(
    connection: Connection,
    who: str,
    subjects: Sequence[str],
    assignee: str,
    comment: str = "",
    version: str = "",
) -> range:
    """With no assignee, an alert goes back to its account's owner."""
    rows = _covered(connection, subjects)
    rivals = _since(connection, rows, ("assignment",), version)
    kept = conflicts.standing(rivals, who, version, assignee=assignee, comment=comment)
    changing = [row for row in _without(rows, kept) if (row.assignee or "") != assignee]
    if not changing:
        return _left_as_it_is(connection, who, subjects, comment, kept, version)
    return _assign(connection, who, [(row, assignee) for row in changing], comment)


def comment(connection: Connection, who: str, subjects: Sequence[str], text: str, version: str = "") -> range:
    """A comment replaces nothing, so the version serves only to tell a double click."""
    if not text:
        raise InputError("the comment is empty")
    standing = revisions(connection, subjects)
    later = entries.about(connection, subjects, ("comment",), Version.of(version).read) if version else []
    repeats = [entry for entry in later if conflicts.is_repeat(entry, who, comment=text)]
    said = {entry.alert for entry in repeats}
    added = [
        {"alert": subject, "revision": revision, "comment": text}
        for subject, revision in standing.items()
        if subject not in said
    ]
    return trail.append_many(connection, "comment", who, added) if added else _numbers(repeats)


def undo(connection: Connection, who: str, numbers: range) -> range:
    """Puts back what these entries of one's own replaced, except where someone has acted since."""
    own = [entry for entry in entries.numbered(connection, numbers) if entry.who == who and entry.alert]
    rows = _rows(connection, bulk.among(connection, alerts.c.alert, (entry.alert for entry in own)))
    assigning = bool(own) and own[0].kind == "assignment"
    kinds = ("assignment",) if assigning else DECIDING
    stacks = _stacks(entries.about(connection, [row.alert for row in rows], kinds))
    earlier = [
        (row, stack[-2] if len(stack) > 1 else None)
        for row in rows
        if (stack := stacks[row.alert]) and stack[-1].sequence in numbers and stack[-1].who == who
    ]
    if assigning:
        return _assign(connection, who, [(row, (old and old.assignee) or "") for row, old in earlier], "")
    reopened = [row for row, old in earlier if not (old and old.verdict)]
    reversals = _reverse(connection, who, reopened, "")
    restored = _restore(connection, who, [(row, old) for row, old in earlier if old and old.verdict])
    return range(reversals.start, restored.stop) if reversals and restored else reversals or restored


def _stacks(written: Sequence[Entry]) -> defaultdict[str | None, list[Entry]]:
    """Each alert's entries, less those that were undone, so that the last is the one that stands."""
    stacks: defaultdict[str | None, list[Entry]] = defaultdict(list)
    for entry in written:
        if entry.kind == "restoration":
            stacks[entry.alert].pop()
        else:
            stacks[entry.alert].append(entry)
    return stacks


def _restore(connection: Connection, who: str, earlier: Sequence[tuple[Row[Any], Entry]]) -> range:
    """Each verdict stands again under its author's name, on the figures that it was given on."""
    added, standing = [], []
    for row, entry in earlier:
        then = msgspec.json.decode(entry.document or "", type=Reviewed)
        added.append(_entry(row, then.alert, then.verdict, ""))
        standing.append(_review(row, then.alert, then.verdict, entry.sequence))
    _store(connection, standing)
    return trail.append_many(connection, "restoration", who, added)


def _reverse(connection: Connection, who: str, rows: Sequence[Row[Any]], comment: str) -> range:
    added = [_entry(row, alert_in(row.document), "reversed", comment) for row in rows]
    _store(connection, [{"alert": row.alert, "assignee": row.assignee} for row in rows])
    return trail.append_many(connection, "reversal", who, added)


def _assign(connection: Connection, who: str, given: Sequence[tuple[Row[Any], str]], comment: str) -> range:
    columns = {"alert": [row.alert for row, _ in given], "assignee": [name or None for _, name in given]}
    bulk.insert(
        connection, reviews, columns, "ON CONFLICT (alert) DO UPDATE SET assignee = excluded.assignee"
    )
    added = [
        {"alert": row.alert, "revision": row.revision, "assignee": name, "comment": comment or None}
        for row, name in given
    ]
    return trail.append_many(connection, "assignment", who, added)


def _left_as_it_is(
    connection: Connection, who: str, subjects: Sequence[str], text: str, kept: list[Entry], version: str
) -> range:
    """After a double click, the first one's entries. Otherwise what was typed is kept as a comment."""
    if repeats := [entry for entry in kept if conflicts.is_repeat(entry, who, comment=text)]:
        return _numbers(repeats)
    return comment(connection, who, subjects, text, version) if text else range(0)


def _numbers(written: Sequence[Entry]) -> range:
    return range(written[0].sequence, written[-1].sequence + 1) if written else range(0)


def _since(
    connection: Connection, rows: Sequence[Row[Any]], kinds: Sequence[str], version: str
) -> list[Entry]:
    if not version:
        return []
    return entries.about(connection, [row.alert for row in rows], kinds, Version.of(version).read)


def _without(rows: Sequence[Row[Any]], kept: Sequence[Entry]) -> list[Row[Any]]:
    names = {entry.alert for entry in kept}
    return [row for row in rows if row.alert not in names]


def assigned(connection: Connection, subjects: Sequence[str]) -> int:
    """How many of the alerts have an assignee."""
    return sum(bool(row.assignee) for row in _covered(connection, subjects))


def revisions(connection: Connection, subjects: Sequence[str]) -> dict[str, int]:
    """Raises UnknownAlert unless every subject is stored."""
    found: dict[str, int] = {}
    for table in alerts, incidents:
        query = select(table.c[0], table.c.revision).where(bulk.among(connection, table.c[0], subjects))
        found.update((subject, revision) for subject, revision in connection.execute(query))
    if unknown := [subject for subject in subjects if subject not in found]:
        raise UnknownAlert(f"there is no alert {unknown[0][:80]!r}. `ledgerwatch alerts` gives their ids")
    return found


def _covered(connection: Connection, subjects: Sequence[str]) -> list[Row[Any]]:
    revisions(connection, subjects)
    named = bulk.among(connection, alerts.c.alert, subjects)
    members = bulk.among(connection, alerts.c.incident, subjects) & (STATUS != "withdrawn")
    return list({row.alert: row for chosen in (named, members) for row in _rows(connection, chosen)}.values())


def _awaiting_first(rows: list[Row[Any]], subjects: Sequence[str], rivals: Sequence[Entry]) -> list[Row[Any]]:
    """An incident that was partly reviewed when the person looked covers only the rest of its alerts."""
    awaited = {row.alert for row in rows if row.status in AWAITING} | {entry.alert for entry in rivals}
    unfinished = {row.incident for row in rows if row.alert in awaited}
    wanted = awaited | set(subjects)
    return [row for row in rows if row.alert in wanted or row.incident not in unfinished]


def _rows(connection: Connection, chosen: Any) -> Sequence[Row[Any]]:
    query = select(alerts, reviews.c.verdict, reviews.c.assignee, STATUS.label("status"))
    query = query.select_from(REVIEWED).where(chosen)
    return connection.execute(query.order_by(alerts.c.stake.desc(), alerts.c.alert)).all()


def _as_seen(connection: Connection, row: Row[Any], seen: int | None) -> Alert | None:
    """None if it had not been raised yet."""
    changed = seen is not None and row.sequence > seen
    document = _document_as_of(connection, row.alert, seen) if changed else row.document
    return alert_in(document) if document else None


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


def _entry(
    row: Row[Any], alert: Alert, verdict: Verdict | Literal["reversed"], comment: str
) -> dict[str, Any]:
    return {
        "alert": alert.alert,
        "revision": alert.revision,
        "verdict": None if verdict == "reversed" else verdict,
        "comment": comment or None,
        "decision": Reviewed(0, alert, verdict, row.incident),
    }


def _review(row: Row[Any], alert: Alert, verdict: str, entry: int) -> dict[str, Any]:
    return {"alert": row.alert, "assignee": row.assignee, "verdict": verdict, "decided": entry} | figures(
        alert
    )


def _store(connection: Connection, rows: list[dict[str, Any]]) -> None:
    columns = {column.name: [row.get(column.name) for row in rows] for column in reviews.c}
    bulk.insert(connection, reviews, columns, bulk.replacing(reviews))
