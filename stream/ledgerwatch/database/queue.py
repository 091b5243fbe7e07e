"""Alerts with their verdicts, ranked by money."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, func, literal, select, union, union_all
from xxhash import xxh3_64_hexdigest

from ledgerwatch.database import bulk
from ledgerwatch.database.reviews import AWAITING, REVIEWED, STATUS
from ledgerwatch.database.schema import (
    accounts,
    alert_accounts,
    alerts,
    credentials,
    incidents,
    reviews,
    trail,
)
from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent, Verdict

Query = TypeVar("Query", bound=Select[*tuple[Any, ...]])

View = Literal["open", "reviewed", "error", "one-off", "normal", "corrected", "withdrawn", "all"]
VERDICTS: tuple[Verdict, ...] = ("error", "one-off", "normal")
_STATUSES: dict[str, tuple[str, ...]] = {
    "open": AWAITING,
    "reviewed": VERDICTS,
    "all": (*AWAITING, *VERDICTS, "corrected", "withdrawn"),
}
_OWNER = func.coalesce(reviews.c.assignee, alerts.c.owner)
_EVENT = msgspec.json.Decoder(AlertEvent)


@dataclass(frozen=True)
class Filter:
    status: View = "all"
    owner: str = ""
    """The assignee, or else the account's owner."""
    account: str = ""
    check: str = ""
    incident: str = ""
    days: tuple[int, int] | None = None
    """An alert that touches any of them is kept."""


@dataclass(frozen=True)
class Standing:
    """An alert as it stands."""

    alert: Alert
    change: str = "opened"
    status: str = "new"
    """`new`, `changed` since its verdict, `corrected` or `withdrawn` with none, or the verdict."""
    incident: str | None = None
    assignee: str | None = None
    verdict: Verdict | None = None
    who: str | None = None
    at: str | None = None
    comment: str | None = None
    opened_at: str = ""
    reviewed_stake: float | None = None
    name: str | None = None
    """The account's."""
    version: int = 0
    """Its last entry in the trail."""


@dataclass(frozen=True)
class Tally:
    alerts: Counter[str] = field(default_factory=Counter)
    """By status."""
    stakes: defaultdict[str, defaultdict[str, float]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(float))
    )
    """By status and currency."""

    def count(self, view: str) -> int:
        return sum(self.alerts[status] for status in _statuses(view))

    def stake(self, view: str) -> dict[str, float]:
        """By currency, the largest first."""
        sums: defaultdict[str, float] = defaultdict(float)
        for status in _statuses(view):
            for currency, stake in self.stakes[status].items():
                sums[currency] += stake
        return dict(sorted(sums.items(), key=lambda item: -item[1]))


@dataclass(frozen=True)
class Group:
    """An incident, in place of its alerts."""

    incident: Incident
    tally: Tally
    largest: list[Standing]


def listed(
    connection: Connection, chosen: Filter, limit: int | None = None, offset: int = 0
) -> list[Standing]:
    ids = _narrowed(select(alerts.c.alert), chosen).order_by(alerts.c.stake.desc(), alerts.c.alert)
    return of_ids(connection, connection.scalars(ids.limit(limit).offset(offset)).all())


def grouped(connection: Connection, chosen: Filter, limit: int, offset: int = 0) -> list[Standing | Group]:
    """An incident ranks by the sum of its alerts."""
    alone = select(alerts.c.alert.label("id"), alerts.c.stake, literal(False).label("is_incident"))
    alone = _narrowed(alone, chosen).where(alerts.c.incident.is_(None))
    leading = alone.order_by(alerts.c.stake.desc(), alerts.c.alert).limit(offset + limit).subquery()
    together = _narrowed(select(alerts.c.incident, func.sum(alerts.c.stake), literal(True)), chosen)
    # Unlike IS NOT NULL, a range leads SQLite to the index.
    both = union_all(
        select(leading), together.where(alerts.c.incident > "").group_by(alerts.c.incident)
    ).subquery()
    ranked = connection.execute(
        select(both).order_by(both.c.stake.desc(), both.c.id).limit(limit).offset(offset)
    ).all()
    singles = {
        one.alert.alert: one for one in of_ids(connection, [row.id for row in ranked if not row.is_incident])
    }
    items: list[Standing | Group] = []
    for row in ranked:
        if not row.is_incident:
            items.append(singles[row.id])
            continue
        members = Filter(chosen.status, incident=row.id)
        # An incident's own event may be stored a moment after its alerts'.
        if found := incident(connection, row.id):
            items.append(Group(found.data, tally(connection, members), listed(connection, members, 3)))
        else:
            items += listed(connection, members, limit)
    return items


def of_ids(connection: Connection, ids: Sequence[str]) -> list[Standing]:
    """In the order given. Unknown ones are left out."""
    own = trail.alias("own")
    written = select(func.max(own.c.sequence)).where(own.c.alert == alerts.c.alert).scalar_subquery()
    verdict = reviews.c.verdict, trail.c.who, trail.c.at, trail.c.comment
    query = (
        select(alerts.c.document, alerts.c.change, STATUS, alerts.c.incident, reviews.c.assignee, *verdict)
        .add_columns(alerts.c.opened_at, reviews.c.stake, accounts.c.name, func.coalesce(written, 0))
        .select_from(REVIEWED)
        .outerjoin(trail, trail.c.sequence == reviews.c.decided)
        .outerjoin(accounts, accounts.c.account == alerts.c.account)
        .where(bulk.among(connection, alerts.c.alert, ids))
    )
    found = [Standing(_EVENT.decode(document).data, *rest) for document, *rest in connection.execute(query)]
    by_id = {one.alert.alert: one for one in found}
    return [by_id[one] for one in ids if one in by_id]


def incident(connection: Connection, subject: str) -> IncidentEvent | None:
    document = connection.scalar(select(incidents.c.document).where(incidents.c.incident == subject))
    return msgspec.json.decode(document, type=IncidentEvent) if document else None


def tally(connection: Connection, chosen: Filter) -> Tally:
    """Of every status, whichever is chosen."""
    return _tallies(connection, chosen, literal(""))[""]


def tally_by_check(connection: Connection, chosen: Filter) -> dict[str, Tally]:
    return dict(_tallies(connection, chosen, alerts.c.check_name))


def digest(connection: Connection, chosen: Filter) -> str:
    """Changes whenever an alert is raised, is withdrawn with no verdict, or gets another status."""
    query = _narrowed(select(alerts.c.alert + " " + STATUS), chosen).where(STATUS != "withdrawn")
    return xxh3_64_hexdigest("\n".join(sorted(connection.scalars(query))).encode())


def alike(connection: Connection, alert: Alert, limit: int) -> list[Standing]:
    """Other alerts of its account that have a verdict: those of the same check first, then the latest."""
    query = _narrowed(select(alerts.c.alert), Filter(account=alert.account))
    query = query.where(reviews.c.verdict.is_not(None), alerts.c.alert != alert.alert)
    order = alerts.c.check_name != (alert.check or "day-total"), alerts.c.last_day.desc()
    return of_ids(connection, connection.scalars(query.order_by(*order).limit(limit)).all())


def owners(connection: Connection, limit: int = 500) -> list[str]:
    """And assignees."""
    names: set[str] = set()
    for column in alerts.c.owner, reviews.c.assignee:
        names.update(connection.scalars(select(column).where(column > "").distinct().limit(limit)))
    return sorted(names, key=str.casefold)


def people(connection: Connection) -> list[str]:
    """Whoever owns an account, may sign in, or has done or been given anything."""
    columns = accounts.c.owner, alerts.c.owner, credentials.c.name, trail.c.who, reviews.c.assignee
    names = connection.scalars(union(*(select(column).where(column > "") for column in columns)))
    return sorted(names, key=str.casefold)


def _statuses(view: str) -> Collection[str]:
    return _STATUSES.get(view, (view,))


def _tallies(connection: Connection, chosen: Filter, key: ColumnElement[str]) -> defaultdict[str, Tally]:
    columns = key.label("key"), STATUS.label("status"), alerts.c.currency, alerts.c.stake
    rows = _narrowed(select(*columns), chosen, any_status=True).subquery()
    keys = rows.c.key, rows.c.status, rows.c.currency
    found: defaultdict[str, Tally] = defaultdict(Tally)
    query = select(*keys, func.count(), func.sum(rows.c.stake)).group_by(*keys)
    for name, status, currency, count, stake in connection.execute(query):
        found[name].alerts[status] += count
        found[name].stakes[status][currency] += stake
    return found


def _narrowed(query: Query, chosen: Filter, any_status: bool = False) -> Query:
    query = query.select_from(REVIEWED)
    if chosen.status != "all" and not any_status:
        query = query.where(STATUS.in_(_statuses(chosen.status)))
    if chosen.account:
        covering = select(alert_accounts.c.alert).where(alert_accounts.c.account == chosen.account)
        query = query.where(alerts.c.alert.in_(covering))
    if chosen.days:
        query = query.where(alerts.c.last_day >= chosen.days[0], alerts.c.first_day <= chosen.days[1])
    equal = (_OWNER, chosen.owner), (alerts.c.check_name, chosen.check), (alerts.c.incident, chosen.incident)
    return query.where(*(column == value for column, value in equal if value))
