"""The forms of the queue and of an alert's page."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from ledgerwatch.database import reviews
from ledgerwatch.engine.published import Verdict
from ledgerwatch.web.fields import Comment, Name, Number, Text
from ledgerwatch.web.notices import numbers_of
from ledgerwatch.web.visit import Visit, back_to

router = APIRouter(include_in_schema=False)


class Action(BaseModel):
    action: Verdict | Literal["reverse", "comment", "assign"]
    alert: Annotated[list[Text], Field(max_length=500)] = []
    comment: Comment = ""
    assignee: Name = ""
    seen: Number | None = None
    back: str = "/"
    onward: str = ""
    """Where to go after a verdict, if not back."""


@router.post("/act")
def act(visit: Visit, form: Annotated[Action, Form()]) -> Response:
    with visit.writing() as connection:
        match form.action:
            case "reverse":
                done = reviews.reverse(connection, visit.who, form.alert, form.comment)
            case "assign":
                done = reviews.assign(connection, visit.who, form.alert, form.assignee)
            case "comment":
                done = (
                    reviews.comment(connection, visit.who, form.alert, form.comment)
                    if form.comment
                    else range(0)
                )
            case verdict:
                done = reviews.decide(connection, visit.who, form.alert, verdict, form.comment, form.seen)
                form.back = form.onward or form.back
    return back_to(form.back, done)


@router.post("/undo")
def undo(visit: Visit, entries: Annotated[Text, Form()], back: Annotated[str, Form()] = "/") -> Response:
    with visit.writing() as connection:
        done = reviews.undo(connection, visit.who, numbers_of(entries))
    return back_to(back, done)
