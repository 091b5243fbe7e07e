"""Adding an event or changing a threshold, after a preview."""

from collections.abc import Mapping
from threading import Lock
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Form, HTTPException, Response
from pydantic import BaseModel, Field, model_validator

from ledgerwatch.database import entries, plan, trail
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.plan_messages import adjusted
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.ingest.files.side_files import MAX_EVENT_DAYS
from ledgerwatch.web import previews
from ledgerwatch.web.deeds import THRESHOLDS, adjustment
from ledgerwatch.web.fields import Comment, Day, Name, Number, Text
from ledgerwatch.web.visit import Visit, back_to
from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.errors import InputError, ServiceError

router = APIRouter(prefix="/tuning", include_in_schema=False)
_FORECASTING = Lock()


class _Change(BaseModel):
    accounts: Text = ""
    comment: Comment = ""
    save: bool = False

    @property
    def glob(self) -> str:
        return self.accounts.strip() or "*"


class NewThreshold(_Change):
    threshold: Literal["min_amount", "breach", "run_evidence", "materiality", "run_materiality"]
    value: Annotated[float, Field(ge=0, le=1e18)]


class NewEvent(_Change):
    name: Annotated[Name, Field(min_length=1)]
    start: Day
    end: Day | Literal[""] = ""
    kind: Literal["", "promotion", "holiday"] = ""
    like: Name = ""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not 0 <= ((self.end or self.start) - self.start).days <= MAX_EVENT_DAYS:
            raise ValueError(
                f"the last day must be on the first, or at most {MAX_EVENT_DAYS:,} days after it"
            )
        return self


@router.get("")
def show(visit: Visit) -> Response:
    """An alert's page links here with some of the fields filled in."""
    return _page(visit, visit.request.query_params)


@router.post("/threshold")
def change_threshold(visit: Visit, form: Annotated[NewThreshold, Form()]) -> Response:
    change = Adjusted(0, accounts=form.glob, thresholds={form.threshold: form.value})
    with visit.reading() as connection:
        numbers = previews.matching(visit.site.tree(connection), form.glob)
        preview = None if form.save else previews.of_thresholds(connection, numbers, change)
    return (
        _save(visit, change, form.comment) if form.save else _previewed(visit, form, change, preview=preview)
    )


@router.post("/event")
def add_event(visit: Visit, form: Annotated[NewEvent, Form()]) -> Response:
    accounts = () if form.glob == "*" else (form.glob,)
    event = Event(form.name, form.start, form.end or form.start, form.kind, accounts, form.like)
    with visit.reading() as connection:
        numbers = previews.matching(visit.site.tree(connection), form.glob)
    if form.save:
        return _save(visit, Adjusted(0, event), form.comment)
    if not _FORECASTING.acquire(blocking=False):
        raise HTTPException(429, "Another event is being previewed. Try again in a minute.")
    try:
        with visit.reading() as connection:
            preview = previews.of_event(connection, numbers, event, visit.site.forecaster)
    except (InputError, ServiceError) as error:
        return _previewed(visit, form, Adjusted(0, event), fault=str(error))
    finally:
        _FORECASTING.release()
    return _previewed(visit, form, Adjusted(0, event), preview=preview)


@router.post("/take-back")
def take_back(visit: Visit, sequence: Annotated[Number, Form()]) -> Response:
    with visit.writing() as connection:
        undone = next(
            (entry for entry in entries.adjustments(connection) if entry.sequence == sequence), None
        )
        if undone is None:
            raise InputError("that change has been taken back already")
        done = trail.adjust(
            connection, visit.who, Adjusted(0, undoes=sequence), f"It was {adjustment(undone.adjusted)}."
        )
    return back_to("/tuning", done)


def _save(visit: Visit, change: Adjusted, comment: str) -> Response:
    with visit.writing() as connection:
        done = trail.adjust(connection, visit.who, change, comment or None)
    return back_to("/tuning", done)


def _previewed(visit: Visit, form: _Change, change: Adjusted, **outcome: Any) -> Response:
    fields = form.model_dump(exclude={"save", "comment"})
    return _page(visit, fields, change=adjustment(change), action=visit.request.url.path, **outcome)


def _page(visit: Visit, fields: Mapping[str, Any], **values: Any) -> Response:
    with visit.reading() as connection:
        in_force = entries.adjustments(connection)
        now = adjusted(plan.read(connection, []), [entry.adjusted for entry in in_force])
        names = visit.site.tree(connection).names
    return visit.page(
        "tuning.html",
        fields=fields,
        in_force=in_force[::-1],
        thresholds=THRESHOLDS,
        usual=now.thresholds_of("*").model_dump(),
        events=sorted({event.name for event in now.calendar(2025, 2025).events})[:500],
        names=names,
        adjustment=adjustment,
        to_date=to_date,
        **values,
    )
