"""Reads the trail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, func, select

from ledgerwatch.database import bulk
from ledgerwatch.database.schema import accounts, alerts, trail
from ledgerwatch.engine.stored import Adjusted


@dataclass(frozen=True)
class Entry:
    sequence: int
    kind: str
    who: str
    at: str
    alert: str | None
    """Or an incident."""
    revision: int | None
    verdict: str | None
    comment: str | None
    assignee: str | None
    month: int | None
    """Of a sign-off or an explanation: its first day, counted from 1970-01-01."""
    document: str | None
    """JSON: the alert as it was decided on, the change that was applied, or what was signed off."""
    account: str | None
    account_name: str | None
    """These are the alert's."""

    def deed(self) -> tuple[str | None, ...]:
        """The same for every entry of one action."""
        return self.who, self.at, self.kind, self.verdict, self.comment, self.assignee

    @property
    def adjusted(self) -> Adjusted:
        return msgspec.json.decode(self.document or "", type=Adjusted)

    @property
    def change(self) -> Adjusted:
        """As it was proposed, before it had a number."""
        return msgspec.structs.replace(self.adjusted, sequence=0)

    @property
    def details(self) -> dict[str, Any]:
        """Of an entry about a month."""
        return msgspec.json.decode(self.document or "{}", type=dict)


def latest(connection: Connection, limit: int, offset: int = 0) -> list[Entry]:
    return list(_read(connection, _select().order_by(trail.c.sequence.desc()).limit(limit).offset(offset)))


def after(connection: Connection, sequence: int, limit: int, subject: str = "") -> list[Entry]:
    later = trail.c.sequence > sequence
    return _where(connection, later & (trail.c.alert == subject) if subject else later, limit)


def about(
    connection: Connection, subjects: Sequence[str], kinds: Sequence[str] = (), after: int = 0
) -> list[Entry]:
    """Of every kind, unless some are named."""
    chosen = bulk.among(connection, trail.c.alert, subjects) & (trail.c.sequence > after)
    return _where(connection, chosen & trail.c.kind.in_(kinds) if kinds else chosen)


def numbered(connection: Connection, numbers: range) -> list[Entry]:
    return _where(connection, trail.c.sequence.between(numbers.start, numbers.stop - 1))


def of_month(connection: Connection, month: int) -> list[Entry]:
    """Its sign-offs and reopenings, and the explanations of its variances."""
    kinds = "sign-off", "reopening", "explanation"
    return _where(connection, trail.c.kind.in_(kinds) & (trail.c.month == month))


def for_auditor(connection: Connection, first: int, last: int) -> Iterator[Entry]:
    """All about the alerts and the months of these days, and every adjustment."""
    touching = (alerts.c.last_day >= first) & (alerts.c.first_day <= last)
    within = alerts.alias("within")
    incidents = select(within.c.incident).where(within.c.last_day >= first, within.c.first_day <= last)
    chosen = touching | trail.c.alert.in_(incidents) | trail.c.month.between(first, last)
    return _read(
        connection, _select().where(chosen | (trail.c.kind == "adjustment")).order_by(trail.c.sequence)
    )


def adjustments(connection: Connection) -> list[Entry]:
    """Those in force, the oldest first."""
    every = _where(connection, trail.c.kind == "adjustment")
    undone = {entry.adjusted.undoes for entry in every}
    return [entry for entry in every if entry.sequence not in undone and entry.adjusted.undoes is None]


def last_sequence(connection: Connection) -> int:
    return connection.scalar(select(func.max(trail.c.sequence))) or 0


def _select() -> Select[Any]:
    return (
        select(trail, alerts.c.account, accounts.c.name.label("account_name"))
        .outerjoin_from(trail, alerts, alerts.c.alert == trail.c.alert)
        .outerjoin(accounts, accounts.c.account == alerts.c.account)
    )


def _where(connection: Connection, chosen: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    return list(_read(connection, _select().where(chosen).order_by(trail.c.sequence).limit(limit)))


def _read(connection: Connection, query: Select[Any]) -> Iterator[Entry]:
    return (Entry(**row._asdict()) for row in connection.execute(query))
