"""The forms of the queue and of an alert's page."""

from difflib import get_close_matches
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from ledgerwatch.database import queue, reviews
from ledgerwatch.engine.published import Verdict
from ledgerwatch.web.asking import Choice, Question
from ledgerwatch.web.fields import Comment, Name, Number, Text, Version
from ledgerwatch.web.notices import numbers_of
from ledgerwatch.web.visit import Visit, back_to
from ledgerwatch.wording import counted

router = APIRouter(include_in_schema=False)
PEOPLE_OFFERED = 8


class Action(BaseModel):
    action: Verdict | Literal["reverse", "comment", "assign"]
    alert: Annotated[list[Text], Field(max_length=500)] = []
    comment: Comment = ""
    assignee: Name = ""
    unassign: bool = False
    seen: Number | None = None
    version: Version = ""
    back: str = "/"
    onward: str = ""
    """Where to go after a verdict, if not back."""


@router.post("/act")
def act(visit: Visit, form: Annotated[Action, Form()]) -> Response:
    who, subjects, comment, version = visit.who, form.alert, form.comment, form.version
    with visit.writing() as connection:
        match form.action:
            case "reverse":
                done = reviews.reverse(connection, who, subjects, comment, version)
            case "assign":
                done = reviews.assign(
                    connection, who, subjects, _assignee(connection, form), comment, version
                )
            case "comment":
                done = reviews.comment(connection, who, subjects, comment, version) if comment else range(0)
            case verdict:
                done = reviews.decide(connection, who, subjects, verdict, comment, form.seen, version)
                form.back = form.onward or form.back
    return back_to(form.back, done)


@router.post("/undo")
def undo(visit: Visit, entries: Annotated[Text, Form()], back: Annotated[str, Form()] = "/") -> Response:
    with visit.writing() as connection:
        done = reviews.undo(connection, visit.who, numbers_of(entries))
    return back_to(back, done, undone=True)


def _assignee(connection: Connection, form: Action) -> str:
    """A known person, as they are usually spelt. A slip must not hide alerts from whoever should see them."""
    if not form.assignee:
        if (held := reviews.assigned(connection, form.alert)) and not form.unassign:
            raise Question(
                "No name was given",
                f"That would take {counted(held, 'alert')} from the people who hold them.",
                [Choice("Give them back to the accounts' owners", "unassign", "true")],
            )
        return ""
    known = {name.casefold(): name for name in queue.people(connection)}
    typed = form.assignee.casefold()
    if typed not in known:
        nearest = get_close_matches(typed, known, PEOPLE_OFFERED, cutoff=0)
        raise Question(
            f"Nobody here is called {form.assignee}",
            "An alert can go to an account's owner, or to anyone who has signed in or has a token.",
            [Choice(f"Assign to {known[name]}", "assignee", known[name]) for name in nearest],
        )
    return known[typed]
