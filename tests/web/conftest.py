import html
import re
import threading
from contextlib import contextmanager
from datetime import timedelta

import lxml.html
import pytest
import uvicorn
from fastapi.testclient import TestClient

from ledgerwatch.database import credentials, open_url
from ledgerwatch.settings import ServeSettings, Settings
from ledgerwatch.web.app import create_app
from ledgerwatch.web.server import listen
from ledgerwatch.web.visit import Site
from tests.web.books import fill

URL = "http://127.0.0.1:8400"


class Desk:
    """The app over a database, and the people who come to it."""

    def __init__(self, database, link=None, **serve):
        self.database, self.site = database, Site(database, Settings(serve=serve))
        self.site.previews.patience = 600
        self.app = create_app(self.site, link)

    def token(self, name="Ann", role="reviewer", life=timedelta(1)):
        with self.database.writing() as connection:
            return credentials.issue(connection, "token", name, role, life)

    def stranger(self, **headers):
        url = self.site.settings.serve.url
        return TestClient(self.app, url, headers={"Origin": url} | headers)

    def program(self, name="Ann", role="reviewer"):
        return self.stranger(Authorization=f"Bearer {self.token(name, role)}")

    def person(self, name="Ann", role="reviewer"):
        client = self.stranger()
        client.post("/sign-in", data={"token": self.token(name, role)}, follow_redirects=False)
        return client

    def statuses(self):
        return {one["alert"]: one["status"] for one in self.program().get("/api/alerts").json()}


@contextmanager
def serving(make):
    """`make` takes a free port, and gives something with an `app`."""
    with listen(ServeSettings(), 0) as listener:
        made = make(listener.getsockname()[1])
        server = uvicorn.Server(uvicorn.Config(made.app, log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield made
        finally:
            server.should_exit = True
            thread.join()


def words(response):
    """What a page says."""
    assert response.is_success, response.text
    return said(response)


def said(response):
    main = response.text.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def press(person, page, button, **typed):
    """Sends the form of the first visible button whose text begins so, with these fields filled in."""
    buttons = lxml.html.fromstring(page.text).xpath("//button[not(@hidden)]")
    pressed = next(one for one in buttons if one.text_content().strip().startswith(button))
    form = next(pressed.iterancestors("form"))
    fields = {}
    for name, value in form.form_values():
        fields.setdefault(name, []).append(value)
    fields |= typed | ({pressed.get("name"): pressed.get("value")} if pressed.get("name") else {})
    return person.post(form.action, data=fields, headers={"Referer": str(page.url)})


def field(response, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """At the place where commands look for it."""
    monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", f"sqlite:///{tmp_path}/ledger.db")
    with open_url(tmp_path / "ledger.db") as database:
        yield database


@pytest.fixture
def desk(empty):
    fill(empty)
    return Desk(empty)


@pytest.fixture
def either_desk(database):
    """Once on SQLite and once on PostgreSQL."""
    fill(database)
    return Desk(database)
