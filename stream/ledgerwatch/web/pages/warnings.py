"""Warnings within the day, each with a chart of its day so far."""

from dataclasses import dataclass

from fastapi import APIRouter, Response
from sqlalchemy import Connection
from starlette.exceptions import HTTPException

from ledgerwatch.database import warnings
from ledgerwatch.database.warnings import Charted
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.intraday.quarters import HOUR, local
from ledgerwatch.web.fields import Text
from ledgerwatch.web.visit import Visit

router = APIRouter(include_in_schema=False)
IN_QUEUE, LISTED, _SIFTED = 3, 50, 500
_WIDTH, _HEIGHT = 420, 96


@dataclass(frozen=True)
class Card:
    """Places are in the units of a plot of _WIDTH by _HEIGHT."""

    stored: Charted
    expected: str
    actual: str
    """These two are the points of a polyline."""
    latest: tuple[float, float]
    hours: list[tuple[float, str]]
    top: float


def cards(
    connection: Connection, days: Days, entity: str, limit: int, *, only_open: bool = False
) -> list[Card]:
    """Those of one entity, if it is named, and of the whole feed."""
    found = warnings.latest(connection, _SIFTED if entity else limit, only_open=only_open)
    return [_card(one, days) for one in found if not entity or one.warning.entity in (None, entity)][:limit]


@router.get("/warnings")
def listed(visit: Visit, entity: Text = "") -> Response:
    with visit.reading() as connection:
        found = cards(connection, visit.site.settings.days, entity, LISTED)
    return visit.page("warnings.html", warnings=found, alone=False)


@router.get("/warnings/{warning}")
def show(visit: Visit, warning: str) -> Response:
    with visit.reading() as connection:
        found = warnings.one(connection, warning) if warning.isalnum() else None
    if not found:
        raise HTTPException(404)
    return visit.page("warnings.html", warnings=[_card(found, visit.site.settings.days)], alone=True)


def _card(stored: Charted, days: Days) -> Card:
    points = stored.points
    top = max([1.0, *(max(point.expected, point.actual or 0) for point in points)])

    def place(at: int, value: float) -> tuple[float, float]:
        return round(_WIDTH * at / max(1, len(points) - 1), 1), round(_HEIGHT * (1 - value / top), 1)

    expected = [place(at, point.expected) for at, point in enumerate(points)]
    actual = [place(at, point.actual) for at, point in enumerate(points) if point.actual is not None]
    marked = range(0, len(points), 6 * HOUR)
    hours = [(place(at, 0)[0], f"{local(days, points[at].instant):%H:%M}") for at in marked]
    drawn = (" ".join(f"{x},{y}" for x, y in line) for line in (expected, actual))
    return Card(stored, next(drawn), next(drawn), actual[-1] if actual else place(0, 0), hours, top)
