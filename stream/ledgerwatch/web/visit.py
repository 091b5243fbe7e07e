"""What every request has at hand, and how a page is rendered."""

import glob
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from zoneinfo import ZoneInfo

import jinja2
from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from sqlalchemy import Connection, select

from ledgerwatch.database import Database, account_tree, chart, entries, schema
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.credentials import Credential
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.forecasters import modelled
from ledgerwatch.report.templates import environment
from ledgerwatch.settings import Settings
from ledgerwatch.web.deeds import deed
from ledgerwatch.web.navigation import sections
from ledgerwatch.web.notices import notice
from ledgerwatch.web.payment_list import Finder, Found
from ledgerwatch.web.slow_work import SlowWork


@dataclass
class Site:
    database: Database
    settings: Settings
    previews: SlowWork[Any] = field(default_factory=SlowWork)
    journal_tests: SlowWork[Any] = field(default_factory=SlowWork)
    _tree: AccountTree | None = field(default=None, init=False)
    _charts: chart.Charts | None = field(default=None, init=False)

    def tree(self, connection: Connection) -> AccountTree:
        self._tree = tree = account_tree.read(connection, self._tree)
        return tree

    def charts(self, connection: Connection) -> chart.Charts:
        self._charts = charts = chart.read(connection, self._charts)
        return charts

    @cached_property
    def payments(self) -> Finder:
        return Finder(self.database)

    @cached_property
    def forecaster(self) -> ForecastSource:
        """Its model loads when the first event is previewed."""
        return modelled(self.settings.forecast)


class _Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.user: Credential | None = getattr(request.state, "user", None)
        self.version: int | None = None
        """Of the trail, when this visit first read anything. Every form sends it back."""

    @property
    def who(self) -> str:
        assert self.user, "the guard lets no stranger this far"
        return self.user.name

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.site.database.reading() as connection:
            if self.version is None:
                self.version = entries.last_sequence(connection)
            yield connection

    def writing(self) -> AbstractContextManager[Connection]:
        return self.site.database.writing()

    def payments(self) -> Found:
        """For a form or a download, which cannot wait as a page does."""
        if not (found := self.site.payments.found()):
            raise HTTPException(503, "The books are still being read. Try again in a moment.")
        return found

    def here(self, **changes: object) -> str:
        """This page's address with other parameters, and without the notice of what was just done."""
        return address(quote(self.request.url.path), **(_lasting(self.request.url.query) | changes))

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        zone = ZoneInfo(self.site.settings.ledger.zone)

        def moment(instant: str) -> str:
            local = datetime.fromisoformat(instant).astimezone(zone)
            return f"{local.day} {local:%b %Y, %H:%M %Z}"

        done = self.request.query_params.get("done")
        if self.user and status != HTTPStatus.SERVICE_UNAVAILABLE:
            with self.reading() as connection:
                values = self._frame(connection) | values
                values["notice"] = done and status == 200 and notice(connection, self.who, done)
        decides = self.user is not None and self.user.role == "reviewer"
        shared: dict[str, Any] = {"user": self.user, "decides": decides, "here": self.here, "moment": moment}
        shared |= {"version": self.version, "came_from": self._came_from()}
        return HTMLResponse(_templates().get_template(template).render(shared | values), status)

    def _frame(self, connection: Connection) -> dict[str, Any]:
        """What stands around every page."""
        has_warnings = connection.scalar(select(schema.warnings.c.warning).limit(1)) is not None
        return {
            "sections": sections(has_warnings=has_warnings),
            "companies": [name for name in self.site.tree(connection).entities if name],
            "request": self.request,
            "entity": self.request.query_params.get("entity", ""),
        }

    def _came_from(self) -> str:
        """The page that a form was sent from."""
        page = urlsplit(self.request.headers.get("Referer", "") if self.request.method == "POST" else "")
        return (
            "/" if page.path == self.request.url.path else local(address(page.path, **_lasting(page.query)))
        )


Visit = Annotated[_Visit, Depends(_Visit)]


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def _lasting(query: str) -> dict[str, object]:
    """Its parameters, but for those that say what was just done."""
    return {name: value for name, value in parse_qsl(query) if name not in ("done", "after")}


def alert_url(subject: str) -> str:
    return f"/alerts/{quote(subject, safe='')}"


def local(target: str) -> str:
    """The address if it is on this site, so that no link can send a person elsewhere."""
    inside = target.startswith("/") and not target.startswith("//") and "\\" not in target
    return target if inside and target.isprintable() else "/"


def back_to(target: str, done: range | int, *, undone: bool = False) -> RedirectResponse:
    """The page then says what these entries of the trail did."""
    numbers = range(done, done + 1) if isinstance(done, int) else done
    target = local(target)
    told = f"{numbers.start}-{len(numbers)}{'-undone' * undone}"
    return RedirectResponse(f"{target}{'&' if '?' in target else '?'}done={told}", 303)


@cache
def _templates() -> jinja2.Environment:
    made = environment(Path(__file__).parent / "templates", lstrip_blocks=True, auto_reload=False)
    made.globals |= {"address": address, "deed": deed}
    made.filters |= {"glob": glob.escape, "alert_url": alert_url, "month_id": "{:%Y-%m}".format}
    return made
