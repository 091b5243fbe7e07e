"""The queue: what to look at, the most money first."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy import Connection

from ledgerwatch.database import alerts, marks, queue
from ledgerwatch.database.queue import Filter, Group, Standing, View
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.checks.catalogue import CHECKS
from ledgerwatch.web.fields import Month, Number, Page, Text, days_of
from ledgerwatch.web.pages import warnings
from ledgerwatch.web.visit import Visit, address, alert_url

router = APIRouter(include_in_schema=False)
PAGE = 50


class Search(BaseModel):
    status: View = "open"
    owner: Text = ""
    account: Text = ""
    check: Text = ""
    month: Month = ""
    page: Page = 1
    at: Number | None = None
    """A place in the list, from 0, for someone who is working down it."""

    @property
    def filter(self) -> Filter:
        days = days_of(self.month) if self.month else None
        return Filter(self.status, self.owner, self.account.strip(), self.check, days=days)

    @property
    def narrowed(self) -> dict[str, str]:
        return self.model_dump(include={"owner", "account", "check", "month"}, exclude_defaults=True)


@router.get("/")
def show(visit: Visit, search: Annotated[Search, Query()]) -> Response:
    offset = (search.page - 1) * PAGE
    with visit.reading() as connection:
        items, seen = _items(connection, search, PAGE + 1, offset), alerts.last_sequence(connection)
        settled = marks.read(connection, marks.SETTLED)
        warned = warnings.cards(connection, visit.site.settings.days, warnings.IN_QUEUE + 1, only_open=True)
        values: dict[str, Any] = {
            "warnings": warned[: warnings.IN_QUEUE],
            "more_warnings": len(warned) > warnings.IN_QUEUE,
            "tally": queue.tally(connection, search.filter),
            "owners": queue.owners(connection),
            "people": queue.people(connection),
            "live": f"{seen}-{visit.version}-{settled}",
            "settled": None if settled is None else to_date(settled),
        }
    more = len(items) > PAGE
    return visit.page(
        "queue.html",
        search=search,
        items=items[:PAGE],
        more=more,
        offset=offset,
        seen=seen,
        checks=CHECKS,
        **values,
    )


@router.get("/next")
def following(visit: Visit, search: Annotated[Search, Query()]) -> Response:
    """Whatever now stands at a place in the queue, or the queue itself once that is past its end."""
    with visit.reading() as connection:
        found = _items(connection, search, 1, search.at or 0)
    done = visit.request.query_params.get("done")
    if not found:
        return RedirectResponse(address("/", **search.narrowed, done=done), 303)
    subject = found[0].incident.incident if isinstance(found[0], Group) else found[0].alert.alert
    return RedirectResponse(address(alert_url(subject), **search.narrowed, at=search.at or 0, done=done), 303)


def _items(connection: Connection, search: Search, limit: int, offset: int) -> list[Standing | Group]:
    # A verdict on an incident would reach alerts that the filter or tab hides, so each is listed alone.
    if search.narrowed or search.status not in ("open", "all"):
        return list(queue.listed(connection, search.filter, limit, offset))
    return queue.grouped(connection, search.filter, limit, offset)
