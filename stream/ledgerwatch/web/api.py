"""The JSON API. Money is a decimal string."""

from itertools import chain, islice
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
from ledgerwatch.report import alert_words, phrases
from ledgerwatch.report.precheck import Checked
from ledgerwatch.web import line_table
from ledgerwatch.web.fields import Comment, Day, Month, Name, Number, Page, Text, Version, days_of
from ledgerwatch.web.trail_file import Narrowing, as_csv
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
    headline: str
    """Its summary, with the accounts as they are now called."""
    advice: str
    verdict: Verdict | None
    decided_by: str | None
    decided_at: str | None
    comment: str | None
    assignee: str | None
    incident: str | None
    url: str
    version: str
    """Send it with a write, to have that refused if a colleague got there first."""


_SHAPES = (ReviewedAlert, list[ReviewedAlert], list[Entry], list[Total], list[line_table.Line], Checked)
_REFERENCES, SCHEMAS = msgspec.json.schema_components(_SHAPES, ref_template="#/components/schemas/{name}")


def gives(shape: object) -> dict[int | str, dict[str, Any]]:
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


@router.get("/alerts", responses=gives(list[ReviewedAlert]))
def list_alerts(
    visit: Visit,
    status: View = "all",
    entity: Text = "",
    owner: Text = "",
    account: Text = "",
    check: Text = "",
    incident: Text = "",
    month: Month = "",
    limit: Limit = 1000,
    offset: Number = 0,
) -> Response:
    """The most money first. If there are more, the Link header gives the next page."""
    chosen = Filter(status, owner, account, check, incident, days_of(month) if month else None, entity)
    with visit.reading() as connection:
        found = queue.listed(connection, chosen, limit + 1, offset)
    response = as_json([_reviewed(visit, one) for one in found[:limit]])
    if len(found) > limit:
        response.headers["Link"] = f'<{visit.here(offset=offset + limit)}>; rel="next"'
    return response


@router.get("/alerts/{alert}", responses=gives(ReviewedAlert))
def get_alert(visit: Visit, alert: str) -> Response:
    with visit.reading() as connection:
        found = queue.of_ids(connection, [alert])
    if not found:
        raise HTTPException(404, "There is no such alert.")
    return as_json(_reviewed(visit, found[0]))


@router.post("/alerts/{alert}/verdict", responses=gives(list[Entry]))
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


@router.delete("/alerts/{alert}/verdict", responses=gives(list[Entry]))
def reverse(visit: Visit, alert: str, version: Version = "") -> Response:
    """The alert returns to the queue. The trail keeps the verdict and its reversal."""
    with visit.writing() as connection:
        done = reviews.reverse(connection, visit.who, [alert], version=version)
    return _added(visit, done)


@router.post("/alerts/{alert}/comments", responses=gives(list[Entry]))
def comment(visit: Visit, alert: str, body: NewComment) -> Response:
    with visit.writing() as connection:
        done = reviews.comment(connection, visit.who, [alert], body.comment, body.version)
    return _added(visit, done)


@router.put("/alerts/{alert}/assignee", responses=gives(list[Entry]))
def assign(visit: Visit, alert: str, body: NewAssignee) -> Response:
    with visit.writing() as connection:
        done = reviews.assign(connection, visit.who, [alert], body.assignee, version=body.version)
    return _added(visit, done)


class TrailPage(Narrowing):
    after: Number = 0
    limit: Annotated[int, Field(ge=1, le=5000)] = 1000


@router.get("/trail", responses=gives(list[Entry]))
def read_trail(visit: Visit, page: Annotated[TrailPage, Query()]) -> Response:
    """The oldest first. To go on, give the last `sequence` as `after`."""
    with visit.reading() as connection:
        found = entries.matching(connection, page.filter(visit, connection), page.after)
        return as_json(list(islice(found, page.limit)))


@router.get("/trail.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def download_trail(visit: Visit, chosen: Annotated[Narrowing, Query()]) -> Response:
    """Every entry that matches, the oldest first."""
    with visit.reading() as connection:
        return as_csv(connection, entries.matching(connection, chosen.filter(visit, connection)))


@router.get("/totals", responses=gives(list[Total]))
def read_totals(visit: Visit, account: Text, start: Day, end: Day, entity: Text = "") -> Response:
    """An account's closed days, in each of its currencies and, unless one is named, entities."""
    with visit.reading() as connection:
        own = series.of_account(connection, account).items()
        numbers = [number for number, one in own if entity in ("", one.entity)]
        days = (totals.of_series(connection, number, to_day(start), to_day(end)) for number in numbers)
        return as_json(list(chain(*days)))


@router.get("/lines", responses=gives(list[line_table.Line]))
def read_lines(
    visit: Visit, account: Text, day: Day, currency: Text = "", entity: Text = "", page: Page = 1
) -> Response:
    """An account's lines of one day, the largest first, 25 to a page."""
    with visit.reading() as connection:
        own = series.of_account(connection, account).items()
        numbers = [number for number, one in own if one.currency == currency and entity in ("", one.entity)]
        if not numbers:
            raise HTTPException(404, "Nothing has been posted to that account in that currency.")
        if len(numbers) > 1:
            raise HTTPException(400, "Several entities have that account. Name one as `entity`.")
        return as_json(line_table.of_series(connection, numbers[0], (to_day(day), to_day(day)), page).lines)


def _reviewed(visit: Visit, one: Standing) -> ReviewedAlert:
    return ReviewedAlert(
        **msgspec.structs.asdict(one.alert),
        change=one.change,
        status=one.status,
        stake=str(phrases.stake(one.alert)),
        headline=alert_words.headline(one.alert, one.names),
        advice=phrases.check_of(one.alert.check).advice,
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
    with visit.reading() as connection:
        return as_json(entries.numbered(connection, done))


def as_json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")
