"""Adding an event or changing a threshold, after a preview."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Form, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from ledgerwatch.database import alerts, conflicts, entries, marks, plan, trail
from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import adjusted
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.web import changes, previews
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
        standing = [entry for entry in entries.adjustments(connection) if entry.sequence == sequence]
        if not standing:
            return back_to("/tuning", range(0), undone=True)
        was = f"It was {adjustment(standing[0].adjusted)}."
        return back_to("/tuning", trail.adjust(connection, visit.who, Adjusted(0, undoes=sequence), was))


@router.post("/{what}")
def propose(visit: Visit, what: Literal["threshold", "event"], form: Annotated[Change, Form()]) -> Response:
    fields = form.model_dump(exclude={"comment", "version", "save"})
    with visit.reading() as connection:
        codes, events = visit.site.tree(connection).codes, _event_names(_plan(connection))
        books = visit.version, alerts.last_sequence(connection), _stamps(connection)
        if form.entity not in ("", *visit.site.tree(connection).entities):
            raise InputError(f"there is no entity {form.entity!r}")
    try:
        change = (
            changes.event_change(fields, codes, events)
            if what == "event"
            else changes.threshold_change(fields, codes)
        )
    except changes.Mistake as mistake:
        return _page(visit, fields, 422, mistake=mistake, posted=what)
    if form.save:
        return _save(visit, change, form)
    shown: dict[str, Any] = {"change": adjustment(change), "posted": what}
    try:
        key = msgspec.json.encode(change), books
        found = visit.site.previews.result(key, lambda: previews.preview(visit.site, change))
    except (InputError, ServiceError) as error:
        return _page(visit, fields, fault=str(error), **shown)
    return _page(visit, fields, preview=found, **shown)


def _plan(connection: Connection) -> Plan:
    return adjusted(plan.read(connection, []), [entry.adjusted for entry in entries.adjustments(connection)])


def _stamps(connection: Connection) -> tuple[int | None, ...]:
    return tuple(marks.read(connection, name) for name in (marks.SETTLED, marks.PLAN_DIGEST))


def _save(visit: Visit, change: Adjusted, form: Change) -> Response:
    with visit.writing() as connection:
        rivals = [entry for entry in entries.adjustments(connection) if _same_thing(entry.adjusted, change)]
        if kept := conflicts.standing(rivals, visit.who, form.version, change=change, comment=form.comment):
            return back_to("/tuning", kept[-1].sequence)
        for earlier in rivals if change.event else ():  # or the event would count twice
            was = f"It was {adjustment(earlier.adjusted)}."
            trail.adjust(connection, visit.who, Adjusted(0, undoes=earlier.sequence), was)
        return back_to("/tuning", trail.adjust(connection, visit.who, change, form.comment or None))


def _same_thing(one: Adjusted, other: Adjusted) -> bool:
    if one.party and other.party:
        return one.party.name == other.party.name
    if one.overruled and other.overruled:
        return one.overruled.account == other.overruled.account
    if one.event and other.event:
        overlap = one.event.start <= other.event.end and other.event.start <= one.event.end
        named = [(event.key, event.accounts, event.entity) for event in (one.event, other.event)]
        return overlap and named[0] == named[1]
    alike = (one.accounts, one.entity) == (other.accounts, other.entity)
    return alike and not one.thresholds.keys().isdisjoint(other.thresholds)


def _event_names(plan: Plan) -> list[str]:
    year = date.today().year
    return sorted({event.name for event in plan.calendar(year, year).events})


def _replaced(in_force: Sequence[Entry]) -> set[int]:
    """Those that a later change to the same threshold hides, until that is taken back."""
    return {
        entry.sequence
        for at, entry in enumerate(in_force)
        if any(_same_thing(entry.adjusted, later.adjusted) for later in in_force[at + 1 :])
    }


def _page(visit: Visit, fields: dict[str, str], status: int = 200, **values: Any) -> Response:
    with visit.reading() as connection:
        in_force, now = entries.adjustments(connection), _plan(connection)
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
