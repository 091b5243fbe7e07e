"""Confirmed errors that still stand in the books, each with a draft of the journal that reverses it."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl
from fastapi import APIRouter, HTTPException, Response
from sqlalchemy import Connection

from ledgerwatch.database import queue
from ledgerwatch.database.queue import Filter, Standing
from ledgerwatch.report import reversing
from ledgerwatch.web import downloads, payment_list
from ledgerwatch.web.fields import Page, Text, page_of
from ledgerwatch.web.payment_list import Found, Item
from ledgerwatch.web.visit import Visit

router = APIRouter(prefix="/corrections", include_in_schema=False)
PAGE = 25


@dataclass(frozen=True)
class Uncorrected:
    """An alert, an item of the list of duplicates, or both."""

    name: str
    alert: Standing | None
    item: Item | None

    def lines(self, connection: Connection) -> pl.DataFrame | None:
        if self.item:
            return reversing.of_suspect(connection, self.item.suspect)
        return reversing.of_alert(connection, self.alert.alert) if self.alert else None


@router.get("")
def show(visit: Visit, entity: Text = "", page: Page = 1) -> Response:
    if not (found := visit.site.payments.found()):
        return visit.page("reading_payments.html")
    with visit.reading() as connection:
        errors = _uncorrected(connection, found, entity)
        shown, more = page_of(errors, page, PAGE)
        rows = [(error, error.lines(connection)) for error in shown]
    return visit.page(
        "corrections.html",
        rows=rows,
        count=len(errors),
        page=page,
        more=more,
        entered_again=reversing.ENTERED_AGAIN,
    )


@router.get("/journal.csv")
def draft(visit: Visit, error: Text = "", entity: Text = "") -> Response:
    """Of one error, or else of all that can be drafted."""
    found = visit.payments()
    with visit.reading() as connection:
        chosen = [one for one in _uncorrected(connection, found, entity) if error in ("", one.name)]
        wrong = [lines for one in chosen if (lines := one.lines(connection)) is not None]
    if not wrong:
        raise HTTPException(404, "There is nothing to reverse. Perhaps it has been corrected since.")
    today = datetime.now(ZoneInfo(visit.site.settings.ledger.zone)).date()
    return downloads.csv("reversing-journal.csv", reversing.journal(wrong, today))


def _uncorrected(connection: Connection, found: Found, entity: str) -> list[Uncorrected]:
    items = payment_list.items(connection, found, entity)
    of_alerts = {item.alert.alert.alert: item for item in items if item.alert}
    errors = [
        Uncorrected(one.alert.alert, one, of_alerts.get(one.alert.alert))
        for one in queue.listed(connection, Filter("error", entity=entity))
        if not one.alert.corrected and one.change != "withdrawn"
    ]
    errors += [Uncorrected(item.suspect["name"], None, item) for item in items if not item.alert]
    return [error for error in errors if not error.item or error.item.status == "confirmed"]
