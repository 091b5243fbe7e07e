"""Alerts with their verdicts, ranked by money."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Subquery,
    case,
    func,
    literal,
    or_,
    select,
    union,
    union_all,
)

from ledgerwatch.database import bulk, marks, stated
from ledgerwatch.database.alerts import alert_in, of_account
from ledgerwatch.database.reviews import AWAITING, REVIEWED, STATUS
from ledgerwatch.database.schema import (
    accounts,
    alerts,
    credentials,
    incidents,
    reviews,
    series,
    trail,
)
from ledgerwatch.engine.alerts.stakes import Stake, counted_once
from ledgerwatch.engine.books.worth import weights
from ledgerwatch.engine.published import Alert, Incident, IncidentEvent, Verdict

Query = TypeVar("Query", bound=Select[*tuple[Any, ...]])

View = Literal["open", "reviewed", "error", "one-off", "normal", "corrected", "withdrawn", "all"]
VERDICTS: tuple[Verdict, ...] = ("error", "one-off", "normal")
_STATUSES: dict[str, tuple[str, ...]] = {
    "open": AWAITING,
    "reviewed": VERDICTS,
    "all": (*AWAITING, *VERDICTS, "corrected", "withdrawn"),
}
_OWNER = func.coalesce(reviews.c.assignee, alerts.c.owner)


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
    entity: str = ""
    parties: tuple[str, ...] = ()
    """An alert that names any of them is kept."""


class Place(NamedTuple):
    """In the queue. It holds whatever happens to other items."""

    subject: str
    worth: float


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

    @property
    def names(self) -> dict[str, str]:
        """As `alert_words` takes them."""
        return {self.alert.account: self.name} if self.name else {}


@dataclass(frozen=True)
class Tally:
    alerts: Counter[str] = field(default_factory=Counter)
    """By status."""
    stakes: defaultdict[str, list[Stake[float]]] = field(default_factory=lambda: defaultdict(list))
    """By status."""
    major: Counter[str] = field(default_factory=Counter)

    def count(self, view: str) -> int:
        return sum(self.alerts[status] for status in _statuses(view))

    def major_count(self, view: str) -> int:
        return sum(self.major[status] for status in _statuses(view))

    def stake(self, view: str) -> dict[str, float]:
        """By currency, the largest first."""
        sums = counted_once(stake for status in _statuses(view) for stake in self.stakes[status])
        worth = weights(sums)
        return dict(sorted(sums.items(), key=lambda item: -item[1] * worth[item[0]]))


@dataclass(frozen=True)
class Group:
    """An incident, in place of its alerts."""

    incident: Incident
    tally: Tally
    owners: list[str]


def listed(
    connection: Connection, chosen: Filter, limit: int | None = None, offset: int = 0
) -> list[Standing]:
    ids = _narrowed(select(alerts.c.alert), chosen).order_by(_worth(connection).desc(), alerts.c.alert)
    return of_ids(connection, connection.scalars(ids.limit(limit).offset(offset)).all())


def items(
    connection: Connection, chosen: Filter, grouped: bool, limit: int, offset: int = 0
) -> list[Standing | Group]:
    """If `grouped`, an incident stands for its alerts."""
    ranking = _ranking(connection, chosen, grouped)
    query = select(ranking.c.id).order_by(ranking.c.worth.desc(), ranking.c.id).limit(limit).offset(offset)
    ranked = connection.scalars(query).all()
    singles = {one.alert.alert: one for one in of_ids(connection, ranked)}
    found: list[Standing | Group] = []
    for subject in ranked:
        members = Filter(chosen.status, incident=subject)
        if subject in singles:
            found.append(singles[subject])
        elif event := incident(connection, subject):
            found.append(Group(event.data, tally(connection, members), owners_of(connection, members)))
        else:  # An incident's own event may be stored a moment after its alerts'.
            found += listed(connection, members, limit)
    return found


def place_of(connection: Connection, chosen: Filter, grouped: bool, subject: str) -> Place | None:
    """Where it stands, or else where it stood before it was decided."""
    for status in chosen.status, "all":
        ranking = _ranking(connection, replace(chosen, status=status), grouped)
        if (worth := connection.scalar(select(ranking.c.worth).where(ranking.c.id == subject))) is not None:
            return Place(subject, worth)
    return None


def neighbour(
    connection: Connection, chosen: Filter, grouped: bool, place: Place | None, *, backwards: bool = False
) -> str | None:
    """The item that comes next, or with no place, the first."""
    ranking = _ranking(connection, chosen, grouped)
    subject, worth = ranking.c.id, ranking.c.worth
    query = select(subject).order_by(*((worth, subject.desc()) if backwards else (worth.desc(), subject)))
    if place:
        later = (worth < place.worth) | ((worth == place.worth) & (subject > place.subject))
        query = query.where(~later if backwards else later, subject != place.subject)
    found: str | None = connection.scalar(query.limit(1))
    return found


def _ranking(connection: Connection, chosen: Filter, grouped: bool) -> Subquery:
    """The id and worth of each item. An incident counts by its larger side, as in `counted_once`."""
    worth = _worth(connection)
    alone = _narrowed(select(alerts.c.alert.label("id"), worth.label("worth")), chosen)
    if not grouped:
        return alone.subquery()
    # Unlike IS NOT NULL, a range leads SQLite to the index.
    members = _narrowed(select(alerts.c.incident, func.sum(worth).label("worth")), chosen)
    sides = members.where(alerts.c.incident > "").group_by(alerts.c.incident, alerts.c.direction).subquery()
    together = select(sides.c.incident, func.max(sides.c.worth)).group_by(sides.c.incident)
    return union_all(alone.where(alerts.c.incident.is_(None)), together).subquery()


def _worth(connection: Connection) -> ColumnElement[float]:
    currencies = connection.scalars(select(series.c.currency).distinct()).all()
    if len(currencies) < 2:
        return alerts.c.stake
    rates = weights(currencies, stated.rates(connection), marks.read(connection, marks.SETTLED) or 0)
    return alerts.c.stake * case(rates, value=alerts.c.currency, else_=1.0)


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
    found = [Standing(alert_in(document), *rest) for document, *rest in connection.execute(query)]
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


def tally_by_entity(connection: Connection, chosen: Filter) -> defaultdict[str, Tally]:
    return _tallies(connection, replace(chosen, entity=""), alerts.c.entity)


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


def owners_of(connection: Connection, chosen: Filter) -> list[str]:
    names = connection.scalars(_narrowed(select(_OWNER), chosen).where(_OWNER > "").distinct())
    return sorted(names, key=str.casefold)


def people(connection: Connection) -> list[str]:
    """Whoever owns an account, may sign in, or has done or been given anything."""
    columns = accounts.c.owner, alerts.c.owner, credentials.c.name, trail.c.who, reviews.c.assignee
    names = connection.scalars(union(*(select(column).where(column > "") for column in columns)))
    return sorted(names, key=str.casefold)


def _statuses(view: str) -> Collection[str]:
    return _STATUSES.get(view, (view,))


def _tallies(connection: Connection, chosen: Filter, key: ColumnElement[str]) -> defaultdict[str, Tally]:
    figures = alerts.c.currency, alerts.c.direction, alerts.c.incident, alerts.c.severity, alerts.c.stake
    columns = key.label("key"), STATUS.label("status"), *figures
    *keys, stake = _narrowed(select(*columns), chosen, any_status=True).subquery().c
    found: defaultdict[str, Tally] = defaultdict(Tally)
    query = select(*keys, func.count(), func.sum(stake)).group_by(*keys)
    rows = bulk.tuples(connection.execute(query))
    for name, status, currency, direction, incident, severity, count, amount in rows:
        found[name].alerts[status] += count
        found[name].major[status] += count * (severity == "major")
        found[name].stakes[status].append(Stake(amount, currency, direction, incident))
    return found


def _narrowed(query: Query, chosen: Filter, any_status: bool = False) -> Query:
    query = query.select_from(REVIEWED)
    if chosen.status != "all" and not any_status:
        query = query.where(STATUS.in_(_statuses(chosen.status)))
    if chosen.account:
        query = query.where(alerts.c.alert.in_(of_account(chosen.account)))
    if chosen.days:
        query = query.where(alerts.c.last_day >= chosen.days[0], alerts.c.first_day <= chosen.days[1])
    if chosen.parties:
        # As its own counterparty, or as the value of a cause.
        quoted = (msgspec.json.encode(name).decode() for name in chosen.parties)
        query = query.where(
            or_(*(alerts.c.document.contains(f":{name}", autoescape=True) for name in quoted))
        )
    equal = [(_OWNER, chosen.owner), (alerts.c.check_name, chosen.check)]
    equal += [(alerts.c.incident, chosen.incident), (alerts.c.entity, chosen.entity)]
    return query.where(*(column == value for column, value in equal if value))
