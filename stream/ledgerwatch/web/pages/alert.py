"""An alert's page, and an incident's."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from sqlalchemy import Connection

from ledgerwatch.database import alerts, entries, line_search, marks, plan, queue, series, totals
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.queue import Filter, Standing
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Alert, IncidentEvent
from ledgerwatch.report import alert_words, phrases
from ledgerwatch.web import charts, line_table
from ledgerwatch.web.fields import Text
from ledgerwatch.web.line_table import LineTable
from ledgerwatch.web.pages.queue import PAGE, Search
from ledgerwatch.web.visit import Visit

router = APIRouter(include_in_schema=False)
DAYS_BEFORE, DAYS_AFTER = 42, 14
JOURNALS_SHOWN = 3
FEW_POSTINGS, SPARSE_DAYS_BEFORE = 5, 130
"""An account that seldom posts needs a longer chart to show its habit."""


class Context(Search):
    queue: bool = False
    """It was reached from the queue, so a verdict leads on to the next item."""
    of: Text = ""
    """Which of the alert's accounts to show."""


@dataclass(frozen=True)
class Moment:
    """In an alert's life: the engine said something of it, or a person did."""

    at: str
    event: alerts.Event | None = None
    entry: Entry | None = None
    count: int = 1


@router.get("/alerts/{subject}")
def show(visit: Visit, subject: str, context: Annotated[Context, Query()]) -> Response:
    with visit.reading() as connection:
        if found := queue.of_ids(connection, [subject]):
            template, values = "alert.html", _alert(connection, found[0], context)
        elif incident := queue.incident(connection, subject):
            template, values = "incident.html", _incident(connection, incident, context)
        else:
            raise HTTPException(
                404, "There is no such alert. If it was raised just now, try again in a moment."
            )
        values |= {"seen": alerts.last_sequence(connection), "people": queue.people(connection)}
        if context.queue:
            values["place"] = queue.place_of(connection, context.filter, context.grouped, subject)
    return visit.page(template, subject=subject, context=context, **values)


def _alert(connection: Connection, standing: Standing, context: Context) -> dict[str, Any]:
    alert = standing.alert
    account = context.of if context.of in alert.accounts else alert.account
    incident = queue.incident(connection, standing.incident) if standing.incident else None
    names = plan.names(connection, [alert.account, *alert.accounts])
    return _evidence(connection, alert, account, context.page) | {
        "standing": standing,
        "alert": alert,
        "names": names,
        "told": alert_words.words(alert, names),
        "journals": _journals(connection, alert),
        "incident": incident and incident.data,
        "alike": queue.alike(connection, alert, 5),
        "history": _history(connection, alert.alert, entries.about(connection, [alert.alert])),
    }


def _incident(connection: Connection, event: IncidentEvent, context: Context) -> dict[str, Any]:
    subject = event.data.incident
    own = Filter(incident=subject)
    members = queue.listed(connection, own, PAGE + 1, (context.page - 1) * PAGE)
    largest = members[0].alert if members else None
    return (_evidence(connection, largest, largest.account) if largest else {}) | {
        "incident": event.data,
        "told": alert_words.words(event.data, plan.names(connection, alert_words.accounts_of([event.data]))),
        "owners": queue.owners_of(connection, own),
        "change": event.change,
        "members": members[:PAGE],
        "more": len(members) > PAGE,
        "tally": queue.tally(connection, own),
        "history": _history(connection, subject, entries.about(connection, [subject, *event.data.alerts])),
    }


def _evidence(connection: Connection, alert: Alert, account: str, page: int | None = None) -> dict[str, Any]:
    """The chart of one of its accounts and, if a page is given, the lines."""
    own = alert.series(account)
    number, holders = series.id_of(connection, *own), series.of_account(connection, account).values()
    parted = [one for one in holders if one.entity and one.currency == own.currency]
    if parted and not alert.entity:
        return {"account": account, "parted": parted}  # It was raised before the books were kept by entity.
    if number is None:
        return {"account": account}
    first, last = to_day(alert.start), to_day(alert.end)
    until = max(last, min(last + DAYS_AFTER, marks.read(connection, marks.SETTLED) or last))
    days = totals.of_series(connection, number, first - SPARSE_DAYS_BEFORE, until)
    posted = [first - to_day(total.date) for total in days if total.count and total.date < alert.start]
    is_sparse = sum(ago <= DAYS_BEFORE for ago in posted) < min(FEW_POSTINGS, len(posted))
    span = first - (SPARSE_DAYS_BEFORE if is_sparse else DAYS_BEFORE), until
    evidence: dict[str, Any] = {"account": account}
    if alert_words.has_chart(alert):
        evidence["chart"] = charts.chart(connection, own, days, span, (alert.start, alert.end))
    if page:
        evidence["lines"] = line_table.of_series(connection, number, (first, last), page, alert.causes)
    return evidence


def _journals(connection: Connection, alert: Alert) -> dict[str, LineTable]:
    """Whole, so that a duplicate stands beside its twin."""
    tables, last = {}, to_day(alert.end)
    for name in dict.fromkeys(alert.journals[:JOURNALS_SHOWN]):
        found = line_search.find(connection, line_search.journal(name), PAGE, (0, last)).lines
        own = line_table.in_entity(found, alert.entity or "")
        # The twin of a duplicate may be another entity's.
        if len(found := found.take(own) if own.any() else found):
            latest = found.take(found.rows["day"] == found.rows["day"].max())
            tables[name] = replace(line_table.of_journal(connection, latest, 1), paged=False)
    return tables


def _gist(event: alerts.Event) -> tuple[object, ...]:
    """What the history shows of it. An event that changes none of this is not listed."""
    data = event.data
    figures = (round(phrases.stake(data)), data.corrected) if isinstance(data, Alert) else (data.count,)
    return event.change == "withdrawn", data.start, data.end, *figures


def _history(connection: Connection, subject: str, written: list[Entry]) -> list[Moment]:
    """The latest first. What one action did to several alerts is told once."""
    moments, told = [], None
    for event in alerts.events_of(connection, [subject]):
        if _gist(event) != told:
            moments.append(Moment(event.time, event=event))
        told = _gist(event)
    for _, same in groupby(written, Entry.deed):
        together = list(same)
        moments.append(Moment(together[0].at, entry=together[0], count=len({one.alert for one in together})))
    return sorted(moments, key=lambda moment: moment.at)[::-1]
