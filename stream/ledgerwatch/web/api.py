"""The JSON API. Money is a decimal string."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from ledgerwatch.database import entries, queue, reviews, series, totals
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.queue import Filter, Standing, View
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Alert, Total, Verdict
from ledgerwatch.report import phrases
from ledgerwatch.web import line_table
from ledgerwatch.web.fields import Comment, Day, Month, Name, Number, Page, Text, Version, days_of
from ledgerwatch.web.visit import Visit, alert_url

# The guard checks the token. HTTPBearer only tells OpenAPI of it.
router = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
Limit = Annotated[int, Query(ge=1, le=5000)]


class ReviewedAlert(Alert, frozen=True, kw_only=True, omit_defaults=False):
    """An alert as it stands, with what people made of it."""

    change: str
    """Its latest event: opened, updated, closed or withdrawn."""
    status: str
    """new; changed since its verdict; corrected or withdrawn with no verdict; or else the verdict."""
    stake: str
    verdict: Verdict | None
    decided_by: str | None
    decided_at: str | None
    comment: str | None
    assignee: str | None
    incident: str | None
    url: str
    version: str
    """Send it with a write, to have that refused if a colleague got there first."""


_SHAPES = (ReviewedAlert, list[ReviewedAlert], list[Entry], list[Total], list[line_table.Line])
_REFERENCES, SCHEMAS = msgspec.json.schema_components(_SHAPES, ref_template="#/components/schemas/{name}")


def _gives(shape: object) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {"application/json": {"schema": _REFERENCES[_SHAPES.index(shape)]}}}}


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Version = Field(
        "", description="The alert's. If a colleague has acted since, the answer is 409."
    )


class NewVerdict(_Body):
    verdict: Verdict
    comment: Comment = ""
    revision: int | None = Field(None, description="If it has another by now, the answer is 409.")


class NewComment(_Body):
    comment: Annotated[Comment, Field(min_length=1)]


class NewAssignee(_Body):
    assignee: Name = Field(description="Empty gives it back to the account's owner.")


@router.get("/alerts", responses=_gives(list[ReviewedAlert]))
def list_alerts(
    visit: Visit,
    status: View = "all",
    owner: Text = "",
    account: Text = "",
    check: Text = "",
    incident: Text = "",
    month: Month = "",
    limit: Limit = 1000,
    offset: Number = 0,
) -> Response:
    """The most money first. If there are more, the Link header gives the next page."""
    chosen = Filter(status, owner, account, check, incident, days_of(month) if month else None)
    with visit.reading() as connection:
        found = queue.listed(connection, chosen, limit + 1, offset)
    response = _json([_reviewed(visit, one) for one in found[:limit]])
    if len(found) > limit:
        response.headers["Link"] = f'<{visit.here(offset=offset + limit)}>; rel="next"'
    return response


@router.get("/alerts/{alert}", responses=_gives(ReviewedAlert))
def get_alert(visit: Visit, alert: str) -> Response:
    with visit.reading() as connection:
        found = queue.of_ids(connection, [alert])
    if not found:
        raise HTTPException(404, "There is no such alert.")
    return _json(_reviewed(visit, found[0]))


@router.post("/alerts/{alert}/verdict", responses=_gives(list[Entry]))
def decide(visit: Visit, alert: str, body: NewVerdict) -> Response:
    """On an incident, it covers the alerts that await review, or all of them if none does."""
    with visit.writing() as connection:
        revision = reviews.revisions(connection, [alert])[alert]
        if body.revision not in (None, revision):
            raise HTTPException(409, f"It is now at revision {revision}.")
        done = reviews.decide(
            connection, visit.who, [alert], body.verdict, body.comment, version=body.version
        )
    return _added(visit, done)


@router.delete("/alerts/{alert}/verdict", responses=_gives(list[Entry]))
def reverse(visit: Visit, alert: str, version: Version = "") -> Response:
    """The alert returns to the queue. The trail keeps the verdict and its reversal."""
    with visit.writing() as connection:
        done = reviews.reverse(connection, visit.who, [alert], version=version)
    return _added(visit, done)


@router.post("/alerts/{alert}/comments", responses=_gives(list[Entry]))
def comment(visit: Visit, alert: str, body: NewComment) -> Response:
    with visit.writing() as connection:
        done = reviews.comment(connection, visit.who, [alert], body.comment, body.version)
    return _added(visit, done)


@router.put("/alerts/{alert}/assignee", responses=_gives(list[Entry]))
def assign(visit: Visit, alert: str, body: NewAssignee) -> Response:
    with visit.writing() as connection:
        done = reviews.assign(connection, visit.who, [alert], body.assignee, version=body.version)
    return _added(visit, done)


@router.get("/trail", responses=_gives(list[Entry]))
def read_trail(visit: Visit, after: Number = 0, alert: Text = "", limit: Limit = 1000) -> Response:
    """The oldest first. To go on, give the last `sequence` as `after`."""
    with visit.reading() as connection:
        found = entries.after(connection, after, limit, alert)
    return _json(found)


@router.get("/totals", responses=_gives(list[Total]))
def read_totals(visit: Visit, account: Text, start: Day, end: Day) -> Response:
    """An account's closed days, in each of its currencies."""
    with visit.reading() as connection:
        numbers = series.of_account(connection, account)
        return _json(
            [day for one in numbers for day in totals.of_series(connection, one, to_day(start), to_day(end))]
        )


@router.get("/lines", responses=_gives(list[line_table.Line]))
def read_lines(visit: Visit, account: Text, day: Day, currency: Text = "", page: Page = 1) -> Response:
    """An account's lines of one day, the largest first, 25 to a page."""
    with visit.reading() as connection:
        if (number := series.id_of(connection, account, currency)) is None:
            raise HTTPException(404, "Nothing has been posted to that account in that currency.")
        return _json(line_table.of_series(connection, number, (to_day(day), to_day(day)), page).lines)


def _reviewed(visit: Visit, one: Standing) -> ReviewedAlert:
    return ReviewedAlert(
        **msgspec.structs.asdict(one.alert),
        change=one.change,
        status=one.status,
        stake=str(phrases.stake(one.alert)),
        verdict=one.verdict,
        decided_by=one.who,
        decided_at=one.at,
        comment=one.comment,
        assignee=one.assignee,
        incident=one.incident,
        url=visit.site.settings.serve.url + alert_url(one.alert.alert),
        version=str(one.version),
    )


def _added(visit: Visit, done: range) -> Response:
    return read_trail(visit, done.start - 1, "", len(done))


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")
