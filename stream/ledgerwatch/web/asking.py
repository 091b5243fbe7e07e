"""A form that cannot be saved as it is comes back with all that was typed, and the ways to go on."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from msgspec import to_builtins

from ledgerwatch.database.conflicts import Overtaken
from ledgerwatch.database.entries import Entry
from ledgerwatch.web.visit import Visit


class Choice(NamedTuple):
    """A button that sends the form again, with this field changed."""

    label: str
    field: str
    value: str


class Question(Exception):
    """Raise it while handling any form."""

    def __init__(self, title: str, message: str, choices: Sequence[Choice], entries: Sequence[Entry] = ()):
        self.title, self.message, self.choices, self.entries = title, message, choices, entries


async def ask(request: Request, error: Exception) -> Response:
    if isinstance(error, Overtaken) and request.url.path.startswith("/api/"):
        return JSONResponse({"detail": f"{error}.", "entries": to_builtins(error.entries)}, 409)
    question = _whose(error) if isinstance(error, Overtaken) else error
    assert isinstance(question, Question)
    form, changed = await request.form(), {choice.field for choice in question.choices} | {"comment"}
    return await run_in_threadpool(
        Visit(request).page,
        "question.html",
        409 if question.entries else 422,
        question=question,
        deeds=[list(same) for _, same in groupby(question.entries, key=Entry.deed)],
        form=form,
        kept=[(name, value) for name, value in form.multi_items() if name not in changed],
    )


def _whose(overtaken: Overtaken) -> Question:
    people = " and ".join(dict.fromkeys(entry.who for entry in overtaken.entries))
    return Question(
        f"{people} got there first",
        "This was changed while your page was open, so nothing of yours is saved yet.",
        [
            Choice("Keep theirs", "version", overtaken.theirs),
            Choice("Replace it with mine", "version", overtaken.mine),
        ],
        overtaken.entries,
    )
