"""Which checks ran and how precise each has been, and the whole trail."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ledgerwatch.database import coverage, entries, queue
from ledgerwatch.database.queue import Filter, Tally
from ledgerwatch.engine.detect.checks.catalogue import CHECKS
from ledgerwatch.report.coverage import outcomes
from ledgerwatch.web.fields import Page, Text
from ledgerwatch.web.trail_file import Narrowing
from ledgerwatch.web.visit import Visit

router = APIRouter(include_in_schema=False)
PAGE = 100


@router.get("/checks")
def checks(visit: Visit, entity: Text = "") -> Response:
    with visit.reading() as connection:
        tallies = {name: Tally() for name in CHECKS} | queue.tally_by_check(connection, Filter(entity=entity))
        ran = outcomes(coverage.read(connection), entity)
    order = sorted(tallies, key=lambda name: (name in ran and not ran[name].ran, -tallies[name].count("all")))
    return visit.page("checks.html", tallies=[(name, tallies[name]) for name in order], outcomes=ran)


class TrailPage(Narrowing):
    page: Page = 1


@router.get("/trail")
def trail(visit: Visit, chosen: Annotated[TrailPage, Query()]) -> Response:
    with visit.reading() as connection:
        every = entries.matching(connection, chosen.filter(visit, connection), latest=True)
        found = list(islice(every, (chosen.page - 1) * PAGE, chosen.page * PAGE + 1))
        standing = queue.of_ids(connection, list({entry.alert for entry in found if entry.alert}))
        people = entries.people(connection)
    alerts, narrowed = {one.alert.alert: one.alert for one in standing}, chosen.model_dump(exclude={"page"})
    return visit.page(
        "trail.html",
        entries=found[:PAGE],
        more=len(found) > PAGE,
        chosen=chosen,
        narrowed=narrowed,
        people=people,
        alerts=alerts,
    )
