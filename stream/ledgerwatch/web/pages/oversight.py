"""How precise each check has been, and the whole trail."""

from fastapi import APIRouter, Response

from ledgerwatch.database import entries, queue
from ledgerwatch.database.queue import Filter, Tally
from ledgerwatch.engine.detect.checks.catalogue import CHECKS
from ledgerwatch.web.fields import Page
from ledgerwatch.web.visit import Visit

router = APIRouter(include_in_schema=False)
PAGE = 100


@router.get("/checks")
def checks(visit: Visit) -> Response:
    with visit.reading() as connection:
        tallies = {name: Tally() for name in CHECKS} | queue.tally_by_check(connection, Filter())
    return visit.page("checks.html", tallies=sorted(tallies.items(), key=lambda item: -item[1].count("all")))


@router.get("/trail")
def trail(visit: Visit, page: Page = 1) -> Response:
    with visit.reading() as connection:
        found = entries.latest(connection, PAGE + 1, (page - 1) * PAGE)
    return visit.page("trail.html", entries=found[:PAGE], more=len(found) > PAGE, page=page)
