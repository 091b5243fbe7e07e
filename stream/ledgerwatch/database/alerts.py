"""Alerts and incidents: every event, and each as it stands."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import msgspec
from sqlalchemy import Connection, Select, Table, delete, func, select, union

from ledgerwatch.database import bulk, schema
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent, read_event
from ledgerwatch.engine.stored import Announced

Event = AlertEvent | IncidentEvent
_ALERT = msgspec.json.Decoder(AlertEvent)


def write(connection: Connection, records: Sequence[Announced]) -> None:
    """An event that is already stored changes nothing, and one of an earlier revision only joins the list."""
    given = [(event, one.within) for one in records for event in (one.alert, one.incident) if event]
    subjects = {subject_of(event) for event, _ in given}
    seen, standing = _seen(connection, subjects), _standing(connection, subjects)
    sequence, added, changed = last_sequence(connection), [], {}
    for event, within in given:
        subject, revision = subject_of(event), event.data.revision
        if (subject, revision, event.change) in seen:
            if within:  # An alert joins its incident after it has been announced.
                standing[subject] = changed[subject] = standing[subject] | {"incident": within}
            continue
        seen.add((subject, revision, event.change))
        sequence += 1
        row = _row(event, within) | {"sequence": sequence}
        added.append(row | {"subject": subject, "time": event.time})
        before = standing.get(subject, row)
        latest = row if revision >= before["revision"] else before
        latest = latest | {"incident": row["incident"] or before["incident"]}
        standing[subject] = changed[subject] = latest | {"opened_at": min(event.time, before["opened_at"])}
    _insert(connection, schema.events, added)
    alerts = [row for row in changed.values() if "alert" in row]
    _insert(connection, schema.alerts, alerts)
    _insert(connection, schema.incidents, [row for row in changed.values() if "alert" not in row])
    _cover(connection, [alert_in(row["document"]) for row in alerts])


def id_of(subject: Alert | Incident) -> str:
    return subject.alert if isinstance(subject, Alert) else subject.incident


def subject_of(event: Event) -> str:
    return id_of(event.data)


def alert_in(document: str) -> Alert:
    """`document` is a stored event of it."""
    return _ALERT.decode(document).data


def figures(alert: Alert) -> dict[str, Any]:
    """The columns that `alerts` and `reviews` both have. A verdict holds for as long as the two agree."""
    return {
        "stake": float(abs(Decimal(alert.actual) - Decimal(alert.expected))),
        "direction": alert.direction,
        "first_day": to_day(alert.start),
        "last_day": to_day(alert.end),
    }


def of_account(account: str) -> Select[Any]:
    """The ids of the alerts that cover it."""
    return select(schema.alert_accounts.c.alert).where(schema.alert_accounts.c.account == account)


def _seen(connection: Connection, subjects: set[str]) -> set[tuple[Any, ...]]:
    events = schema.events
    query = select(events.c.subject, events.c.revision, events.c.change)
    return set(
        map(tuple, connection.execute(query.where(bulk.among(connection, events.c.subject, subjects))))
    )


def _standing(connection: Connection, subjects: set[str]) -> dict[str, dict[str, Any]]:
    return {
        row[0]: row._asdict()
        for table in (schema.alerts, schema.incidents)
        for row in connection.execute(select(table).where(bulk.among(connection, table.c[0], subjects)))
    }


def _row(event: Event, within: str | None) -> dict[str, Any]:
    data = event.data
    row = {
        "revision": data.revision,
        "first_day": to_day(data.start),
        "last_day": to_day(data.end),
        "change": event.change,
        "severity": data.severity,
        "opened_at": event.time,
        "changed_at": event.time,
        "document": msgspec.json.encode(event).decode(),
    }
    if not isinstance(data, Alert):
        return row | {"incident": data.incident}
    return row | {
        "alert": data.alert,
        "account": data.account,
        "currency": data.currency or "",
        "entity": data.entity or "",
        "check_name": data.check or "day-total",
        **figures(data),
        "owner": data.owner,
        "corrected": to_day(data.corrected.date) if data.corrected else None,
        "incident": within,
    }


def _insert(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    columns = {column.name: [row[column.name] for row in rows] for column in table.c}
    bulk.insert(connection, table, columns, bulk.replacing(table))


def _cover(connection: Connection, alerts: list[Alert]) -> None:
    table = schema.alert_accounts
    connection.execute(delete(table).where(bulk.among(connection, table.c.alert, (a.alert for a in alerts))))
    pairs = [(account, alert.alert) for alert in alerts for account in {alert.account, *alert.accounts}]
    bulk.insert(connection, table, {"account": [one for one, _ in pairs], "alert": [one for _, one in pairs]})


def last_sequence(connection: Connection) -> int:
    return connection.scalar(select(func.max(schema.events.c.sequence))) or 0


def events_after(connection: Connection, sequence: int, limit: int = 5000) -> list[tuple[int, Event]]:
    """With their sequence numbers, in order. None is ever stored below a number that has been read."""
    events = schema.events
    query = select(events.c.sequence, events.c.document).where(events.c.sequence > sequence)
    rows = connection.execute(query.order_by(events.c.sequence).limit(limit))
    return [(number, read_event(document.encode())) for number, document in rows]


def every_event(connection: Connection) -> Iterator[Event]:
    """In time order."""
    query = select(schema.events.c.document).order_by(schema.events.c.time, schema.events.c.sequence)
    documents = connection.scalars(query, execution_options={"yield_per": 1000})
    return (read_event(document.encode()) for document in documents)


def with_news(connection: Connection, day: int, instant: str) -> list[str]:
    """The alerts and incidents that reach `day` or later, or that changed at `instant` or later."""
    queries = [
        select(table.c[0]).where(condition)
        for table in (schema.alerts, schema.incidents)
        for condition in (table.c.last_day >= day, table.c.changed_at >= instant)
    ]
    return list(connection.scalars(union(*queries)))


def events_of(connection: Connection, subjects: Iterable[str]) -> list[Event]:
    """Every event of these alerts and incidents, in time order, and each one's in order of revision."""
    events = schema.events
    query = select(events.c.document).where(bulk.among(connection, events.c.subject, subjects))
    documents = connection.scalars(query.order_by(events.c.time, events.c.sequence))
    return [read_event(document.encode()) for document in documents]


def covering(connection: Connection, account: str, day: int) -> list[str]:
    """The ids of the alerts that cover the account on that day."""
    own = schema.alerts.c
    query = select(own.alert).where(
        own.alert.in_(of_account(account)), own.first_day <= day, own.last_day >= day
    )
    return list(connection.scalars(query.order_by(own.sequence)))
