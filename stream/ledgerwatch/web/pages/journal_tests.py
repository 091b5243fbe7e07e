"""The auditor's journal-entry tests of a period, and their workbook."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from ledgerwatch.database import entries, marks, months
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.report.journal_tests import workbook
from ledgerwatch.report.journal_tests.population import MAX_SAMPLE, Request, Tested, run
from ledgerwatch.web import downloads
from ledgerwatch.web.fields import Day, Number, Page, Text
from ledgerwatch.web.visit import Visit
from ledgerwatch_models.errors import InputError

router = APIRouter(prefix="/journal-tests", include_in_schema=False)
PAGE = 50


class Choice(BaseModel):
    start: Day | Literal[""] = ""
    end: Day | Literal[""] = ""
    sample: Annotated[int, Field(ge=0, le=MAX_SAMPLE)] = 25
    seed: Number = 0
    entity: Text = ""
    test: Text = ""
    """Whose journals to list, in place of the sample."""
    page: Page = 1
    workbook: bool = False


@router.get("")
def show(visit: Visit, choice: Annotated[Choice, Query()]) -> Response:
    """Nothing is run until a period has been chosen."""
    with visit.reading() as connection:
        span = months.span(connection)
        stamps = [
            marks.read(connection, name) for name in (marks.LINES_STORED, marks.PLAN_DIGEST, marks.SETTLED)
        ]
        version = (*stamps, entries.last_sequence(connection))
    last = choice.end or (to_date(span[1]) if span else date.today())
    first = choice.start or last.replace(month=1, day=1)
    shown: dict[str, Any] = {"choice": choice, "first": first, "last": last, "is_stored": span is not None}
    if not (choice.start or choice.end):
        return visit.page("journal_tests.html", **shown)
    request = Request(to_day(first), to_day(last), choice.sample, choice.seed, choice.entity)

    def work() -> Tested:
        with visit.site.database.reading() as connection:
            return run(connection, request, visit.site.settings.days)

    try:
        tested = visit.site.journal_tests.result((request, version), work)
    except InputError as error:
        return visit.page("journal_tests.html", 422, fault=str(error), **shown)
    if tested is None:
        waiting = visit.page("journal_tests.html", 202, waiting=True, **shown)
        waiting.headers["Refresh"] = "1"
        return waiting
    if choice.workbook:
        return downloads.workbook(f"journal-tests-{first}-to-{last}.xlsx", workbook.to_workbook(tested))
    title = choice.test if choice.test in tested.titles else ""
    listed = tested.foremost(choice.page * PAGE + 1, title) if title else tested.sample
    return visit.page(
        "journal_tests.html",
        tested=tested,
        title=title,
        agreement=list(workbook.agreement(tested)),
        population=list(workbook.population(tested)),
        journals=list(workbook.journals(tested, listed.slice((choice.page - 1) * PAGE, PAGE))),
        more=len(listed) > choice.page * PAGE,
        **shown,
    )
