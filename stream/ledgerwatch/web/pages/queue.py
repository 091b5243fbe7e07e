"""The queue: whether the books are all right, and what to look at, the most money first."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel
from sqlalchemy import Connection

from ledgerwatch.database import alerts, coverage, marks, plan, queue, stated
from ledgerwatch.database.queue import Filter, Group, Place, Standing, Tally, View
from ledgerwatch.engine.books.rates import MissingRate
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.checks.catalogue import CHECKS
from ledgerwatch.report import alert_words
from ledgerwatch.report.coverage import outcomes
from ledgerwatch.web.fields import Month, Page, Text, days_of
from ledgerwatch.web.pages import warnings
from ledgerwatch.web.visit import Visit, address, alert_url

router = APIRouter(include_in_schema=False)
PAGE = 50


class Search(BaseModel):
    status: View = "open"
    entity: Text = ""
    owner: Text = ""
    account: Text = ""
    check: Text = ""
    month: Month = ""
    page: Page = 1

    @property
    def filter(self) -> Filter:
        days = days_of(self.month) if self.month else None
        return Filter(
            self.status, self.owner, self.account.strip(), self.check, days=days, entity=self.entity
        )

    @property
    def narrowed(self) -> dict[str, str]:
        return self.model_dump(
            include={"entity", "owner", "account", "check", "month"}, exclude_defaults=True
        )

    @property
    def grouped(self) -> bool:
        """A verdict on an incident would reach alerts that a filter or tab hides, so each is then alone."""
        return self.status in ("open", "all") and self.narrowed.keys() <= {"entity"}


class Step(Search):
    after: Text = ""
    worth: float | None = None
    """These two are the place of the item that is being left."""
    backwards: bool = False
    done: Text = ""


@router.get("/")
def show(visit: Visit, search: Annotated[Search, Query()]) -> Response:
    with visit.reading() as connection:
        items = queue.items(connection, search.filter, search.grouped, PAGE + 1, (search.page - 1) * PAGE)
        seen, settled = alerts.last_sequence(connection), marks.read(connection, marks.SETTLED)
        days, tally = visit.site.settings.days, queue.tally(connection, search.filter)
        warned = warnings.cards(connection, days, search.entity, warnings.IN_QUEUE + 1, only_open=True)
        entities = visit.site.tree(connection).entities
        values: dict[str, Any] = {
            "warnings": warned[: warnings.IN_QUEUE],
            "more_warnings": len(warned) > warnings.IN_QUEUE,
            "tally": tally,
            "translated": _translated(connection, tally, settled or 0),
            "by_entity": queue.tally_by_entity(connection, search.filter) if entities[1:] else {},
            "idle": sum(not one.ran for one in outcomes(coverage.read(connection), search.entity).values()),
            "names": _names(connection, items),
            "owners": queue.owners(connection),
            "people": queue.people(connection),
            "live": f"{seen}-{visit.version}-{settled}",
            "settled": None if settled is None else to_date(settled),
            "days_ago": None if settled is None else (date.today() - to_date(settled)).days,
        }
    more = len(items) > PAGE
    return visit.page(
        "queue.html", search=search, items=items[:PAGE], more=more, seen=seen, checks=CHECKS, **values
    )


@router.get("/next")
def following(visit: Visit, step: Annotated[Step, Query()]) -> Response:
    """The open item after the one that is named, whatever has been decided since; or else the queue."""
    left = Place(step.after, step.worth) if step.worth is not None else None
    with visit.reading() as connection:
        found = queue.neighbour(connection, step.filter, step.grouped, left, backwards=step.backwards)
    told = {"done": step.done, "after": step.after} if step.done else {}
    if not found:
        return RedirectResponse(address("/", **step.narrowed, **told), 303)
    return RedirectResponse(address(alert_url(found), **step.narrowed, queue=1, **told), 303)


def _names(connection: Connection, items: Sequence[Standing | Group]) -> dict[str, str]:
    subjects = (item.alert if isinstance(item, Standing) else item.incident for item in items)
    return plan.names(connection, alert_words.accounts_of(subjects))


def _translated(connection: Connection, tally: Tally, day: int) -> tuple[float, str] | None:
    """What is at stake in several currencies, in the group's, if each has a rate."""
    if len(stakes := tally.stake("open")) < 2:
        return None
    rates = stated.rates(connection)
    try:
        return sum(rates.worth(amount, code, day) for code, amount in stakes.items()), rates.currency or ""
    except MissingRate:
        return None
