"""The trail as an auditor asks for it: filtered, and as a file."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

import pandas as pd
from fastapi import Response
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import Connection

from ledgerwatch.database import entries, queue
from ledgerwatch.database.entries import Entry
from ledgerwatch.report import alert_words, phrases
from ledgerwatch.web import downloads
from ledgerwatch.web.deeds import deed
from ledgerwatch.web.fields import Day, Text
from ledgerwatch.web.visit import Visit

_AnyDay = Annotated[Day | None, BeforeValidator(lambda text: text or None)]
_COLUMNS = (
    "sequence at who kind action verdict assignee comment "
    "entity account account_name alert summary stake currency"
)


class Narrowing(BaseModel):
    who: Text = ""
    entity: Text = ""
    account: Text = Field("", description="Its code, or its whole name.")
    alert: Text = ""
    start: _AnyDay = Field(None, description="The first day on which it was done, in the ledger's zone.")
    end: _AnyDay = None

    def filter(self, visit: Visit, connection: Connection) -> entries.Filter:
        zone, names = visit.site.settings.ledger.zone, visit.site.tree(connection).names
        days = self.start, self.end and self.end + timedelta(1)
        since, before = (datetime.combine(day, time(), ZoneInfo(zone)) if day else None for day in days)
        typed = self.account.strip()
        called = (code for code, name in names.items() if name.casefold() == typed.casefold())
        account = typed if typed in names else next(called, typed)
        return entries.Filter(self.who, self.entity, account, self.alert, since, before)


def as_csv(connection: Connection, found: Iterable[Entry]) -> Response:
    """Each alert is described as it now stands."""
    listed = list(found)
    standing = queue.of_ids(connection, list({entry.alert for entry in listed if entry.alert}))
    about = {
        one.alert.alert: {
            "summary": alert_words.headline(one.alert, one.names),
            "stake": str(phrases.stake(one.alert)),
            "currency": one.alert.currency,
        }
        for one in standing
    }
    rows = [
        vars(entry) | {"action": deed(entry, entry.subject)} | about.get(entry.alert or "", {})
        for entry in listed
    ]
    # The byte-order mark tells Excel that the text is UTF-8.
    return downloads.csv("ledgerwatch-trail.csv", pd.DataFrame(rows, columns=_COLUMNS.split()), "utf-8-sig")
