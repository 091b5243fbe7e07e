"""Reads the trail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, func, select, true, union

from ledgerwatch.database import bulk, plan
from ledgerwatch.database.alerts import of_account
from ledgerwatch.database.schema import accounts, alerts, trail
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.wording import utc_text

_AT_ONCE = 1000


@dataclass(frozen=True)
class Filter:
    who: str = ""
    entity: str = ""
    account: str = ""
    subject: str = ""
    since: datetime | None = None
    before: datetime | None = None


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
    entity: str | None
    """These three are of the alert, or of the month's entry."""

    @property
    def subject(self) -> str:
        return "the alert" if self.account else "the incident"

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


def matching(
    connection: Connection, chosen: Filter, after: int = 0, *, latest: bool = False
) -> Iterator[Entry]:
    """The oldest first, unless `latest`. They are read as they are asked for."""
    query, number = _narrowed(chosen).where(trail.c.sequence > after).limit(_AT_ONCE), trail.c.sequence
    query = query.order_by(number.desc() if latest else number)
    rest: ColumnElement[bool] = true()
    while found := list(_read(connection, query.where(rest))):
        yield from (entry for entry in found if entry.alert or _bears_on(entry, chosen))
        rest = number < found[-1].sequence if latest else number > found[-1].sequence


def people(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(trail.c.who).distinct()), key=str.casefold)


def _narrowed(chosen: Filter) -> Select[Any]:
    query = _select()
    if chosen.who:
        query = query.where(trail.c.who == chosen.who)
    if chosen.subject:
        query = query.where(trail.c.alert == chosen.subject)
    if chosen.since:
        query = query.where(trail.c.at >= utc_text(chosen.since))
    if chosen.before:
        query = query.where(trail.c.at < utc_text(chosen.before))
    if chosen.account or chosen.entity:
        own = alerts.alias("own")
        wanted = [own.c.entity == chosen.entity] if chosen.entity else []
        if chosen.account:
            wanted.append(own.c.alert.in_(of_account(chosen.account)))
        subjects = union(*(select(column).where(*wanted) for column in (own.c.alert, own.c.incident)))
        query = query.where(trail.c.alert.is_(None) | trail.c.alert.in_(subjects))
    return query


def _bears_on(entry: Entry, chosen: Filter) -> bool:
    """Of an entry about a month or about the plan."""
    if entry.kind == "adjustment":
        return entry.adjusted.touches(chosen.account, chosen.entity)
    in_entity = not chosen.entity or entry.entity in (None, chosen.entity)
    return in_entity and chosen.account in ("", entry.account or entry.details.get("account"))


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


def of_kind(connection: Connection, kind: str) -> list[Entry]:
    return _where(connection, trail.c.kind == kind)


def last_sequence(connection: Connection) -> int:
    return connection.scalar(select(func.max(trail.c.sequence))) or 0


def _select() -> Select[Any]:
    member = alerts.alias("member")
    of_incident = select(member.c.entity).where(member.c.incident == trail.c.alert).limit(1).scalar_subquery()
    entity = func.coalesce(alerts.c.entity, of_incident)
    return (
        select(
            trail,
            alerts.c.account,
            accounts.c.name.label("account_name"),
            func.nullif(entity, "").label("entity"),
        )
        .outerjoin_from(trail, alerts, alerts.c.alert == trail.c.alert)
        .outerjoin(accounts, accounts.c.account == alerts.c.account)
    )


def _where(connection: Connection, chosen: ColumnElement[bool]) -> list[Entry]:
    return list(_read(connection, _select().where(chosen).order_by(trail.c.sequence)))


def _read(connection: Connection, query: Select[Any]) -> Iterator[Entry]:
    for row in connection.execute(query).all():
        entry = Entry(**row._asdict())
        if entry.month is not None:
            account, entity = entry.details.get("account"), entry.details.get("entity")
            name = account and plan.names(connection, [account]).get(account)
            entry = replace(entry, account=account, account_name=name, entity=entity or None)
        yield entry
