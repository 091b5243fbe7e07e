"""An alert's page, and an incident's."""

from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from sqlalchemy import Connection

from ledgerwatch.database import alerts, entries, marks, plan, queue, series, totals
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.queue import Filter, Standing
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Alert, IncidentEvent
from ledgerwatch.web import charts, line_table
from ledgerwatch.web.fields import Text
from ledgerwatch.web.pages.queue import PAGE, Search
from ledgerwatch.web.visit import Visit

router = APIRouter(include_in_schema=False)
DAYS_BEFORE, DAYS_AFTER = 42, 14
FEW_POSTINGS, SPARSE_DAYS_BEFORE = 5, 130
"""An account that seldom posts needs a longer chart to show its habit."""


class Place(Search):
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
def show(visit: Visit, subject: str, place: Annotated[Place, Query()]) -> Response:
    with visit.reading() as connection:
        if found := queue.of_ids(connection, [subject]):
            template, values = "alert.html", _alert(connection, found[0], place)
        elif incident := queue.incident(connection, subject):
            template, values = "incident.html", _incident(connection, incident, place)
        else:
            raise HTTPException(
                404, "There is no such alert. If it was raised just now, try again in a moment."
            )
        values |= {"seen": alerts.last_sequence(connection), "people": queue.people(connection)}
    return visit.page(template, subject=subject, place=place, **values)


def _alert(connection: Connection, standing: Standing, place: Place) -> dict[str, Any]:
    alert = standing.alert
    account = place.of if place.of in alert.accounts else alert.account
    incident = queue.incident(connection, standing.incident) if standing.incident else None
    return _evidence(connection, alert, account, place.page) | {
        "standing": standing,
        "alert": alert,
        "names": plan.names(connection, [alert.account, *alert.accounts]),
        "incident": incident and incident.data,
        "alike": queue.alike(connection, alert, 5),
        "history": _history(connection, alert.alert, entries.about(connection, [alert.alert])),
    }


def _incident(connection: Connection, event: IncidentEvent, place: Place) -> dict[str, Any]:
    subject = event.data.incident
    own = Filter(incident=subject)
    members = queue.listed(connection, own, PAGE + 1, (place.page - 1) * PAGE)
    largest = members[0].alert if members else None
    return (_evidence(connection, largest, largest.account) if largest else {}) | {
        "incident": event.data,
        "change": event.change,
        "members": members[:PAGE],
        "more": len(members) > PAGE,
        "tally": queue.tally(connection, own),
        "history": _history(connection, subject, entries.about(connection, [subject, *event.data.alerts])),
    }


def _evidence(connection: Connection, alert: Alert, account: str, page: int | None = None) -> dict[str, Any]:
    """The chart of one of its accounts and, if a page is given, the lines."""
    own = alert.series(account)
    number = series.id_of(connection, *own)
    if number is None:
        return {"account": account}
    first, last = to_day(alert.start), to_day(alert.end)
    until = max(last, min(last + DAYS_AFTER, marks.read(connection, marks.SETTLED) or last))
    days = totals.of_series(connection, number, first - SPARSE_DAYS_BEFORE, until)
    posted = [first - to_day(total.date) for total in days if total.count and total.date < alert.start]
    is_sparse = sum(ago <= DAYS_BEFORE for ago in posted) < min(FEW_POSTINGS, len(posted))
    span = first - (SPARSE_DAYS_BEFORE if is_sparse else DAYS_BEFORE), until
    return {
        "account": account,
        "chart": charts.chart(connection, own, days, span, (alert.start, alert.end)),
        "lines": page and line_table.of_series(connection, number, (first, last), page, alert.causes),
    }


def _history(connection: Connection, subject: str, written: list[Entry]) -> list[Moment]:
    """The latest first. What one action did to several alerts is told once."""
    moments, told = [], None
    for event in alerts.events_of(connection, [subject]):
        if (event.data.summary, event.change == "withdrawn") != told:
            moments.append(Moment(event.time, event=event))
        told = event.data.summary, event.change == "withdrawn"
    for _, same in groupby(written, Entry.deed):
        together = list(same)
        moments.append(Moment(together[0].at, entry=together[0], count=len({one.alert for one in together})))
    return sorted(moments, key=lambda moment: moment.at)[::-1]
