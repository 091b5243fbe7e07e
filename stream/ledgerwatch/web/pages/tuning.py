"""Adding an event or changing a threshold, after a preview."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from ledgerwatch.database import adjustments, alerts, marks
from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.plan import Plan
from ledgerwatch.web import adjusting, changes, previews
from ledgerwatch.web.deeds import THRESHOLDS, adjustment
from ledgerwatch.web.fields import Comment, Number, Text, Version
from ledgerwatch.web.visit import Visit, back_to
from ledgerwatch_models.errors import InputError, ServiceError

router = APIRouter(prefix="/tuning", include_in_schema=False)


class Change(BaseModel):
    """As it was typed. `changes.py` reads it."""

    entity: Text = ""
    accounts: Text = ""
    threshold: Text = ""
    value: Text = ""
    name: Text = ""
    kind: Text = ""
    start: Text = ""
    end: Text = ""
    like: Text = ""
    comment: Comment = ""
    version: Version = ""
    save: bool = False


@router.get("")
def show(visit: Visit) -> Response:
    """An alert's page links here with some of the fields filled in."""
    return _page(visit, dict(visit.request.query_params))


@router.post("/take-back")
def take_back(visit: Visit, sequence: Annotated[Number, Form()]) -> Response:
    with visit.writing() as connection:
        standing = [entry for entry in adjustments.in_force(connection) if entry.sequence == sequence]
        if not standing:
            return back_to("/tuning", range(0), undone=True)
        return back_to("/tuning", adjusting.take_back(connection, visit.who, standing[0]))


@router.post("/{what}")
def propose(visit: Visit, what: Literal["threshold", "event"], form: Annotated[Change, Form()]) -> Response:
    fields = form.model_dump(exclude={"comment", "version", "save"})
    with visit.reading() as connection:
        tree, events = visit.site.tree(connection), _event_names(adjustments.plan_in_force(connection))
        stamps = (marks.read(connection, name) for name in (marks.SETTLED, marks.PLAN_DIGEST))
        books = visit.version, alerts.last_sequence(connection), *stamps
        if form.entity not in ("", *tree.entities):
            raise InputError(f"there is no entity {form.entity!r}")
    try:
        if what == "event":
            change = changes.event_change(fields, tree.codes, events)
        else:
            change = changes.threshold_change(fields, tree.codes)
    except changes.Mistake as mistake:
        return _page(visit, fields, 422, mistake=mistake, posted=what)
    if form.save:
        with visit.writing() as connection:
            return back_to(
                "/tuning", adjusting.save(connection, visit.who, change, form.version, form.comment)
            )
    shown: dict[str, Any] = {"change": adjustment(change), "posted": what}
    try:
        key = msgspec.json.encode(change), books
        found = visit.site.previews.result(key, lambda: previews.preview(visit.site, change))
    except (InputError, ServiceError) as error:
        return _page(visit, fields, fault=str(error), **shown)
    return _page(visit, fields, preview=found, **shown)


def _event_names(plan: Plan) -> list[str]:
    year = date.today().year
    return sorted({event.name for event in plan.calendar(year, year).events})


def _replaced(in_force: Sequence[Entry]) -> set[int]:
    """Those that a later change to the same threshold hides, until that is taken back."""
    return {
        entry.sequence
        for at, entry in enumerate(in_force)
        if any(adjusting.same_thing(entry.adjusted, later.adjusted) for later in in_force[at + 1 :])
    }


def _page(visit: Visit, fields: dict[str, str], status: int = 200, **values: Any) -> Response:
    with visit.reading() as connection:
        in_force, now = adjustments.in_force(connection), adjustments.plan_in_force(connection)
        names = visit.site.tree(connection).names
    return visit.page(
        "tuning.html",
        status,
        fields=fields,
        in_force=in_force[::-1],
        replaced=_replaced(in_force),
        thresholds=THRESHOLDS,
        kinds=changes.KINDS,
        usual=(now.of(entity) if (entity := fields.get("entity")) else now).thresholds_of("*").model_dump(),
        events=_event_names(now)[:500],
        names=names,
        adjustment=adjustment,
        to_date=to_date,
        **values,
    )
