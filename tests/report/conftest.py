import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ledgerwatch.report.page import write_report
from tests.report.samples import CALENDAR, OFFLINE, days


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(offline=True, has_touch=True)


@pytest.fixture
def page(context):
    """Afterwards checks that it raised no error and fetched nothing."""
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: "/report.html" in request.url or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def show(page, tmp_path):
    """Opens the report of these events. Its days are those of `frame`, or else of the events' accounts."""

    def opened(events, frame=None, calendar=CALENDAR, **options):
        if frame is None:
            frame = days([*dict.fromkeys(event.subject for event in events if event.subject), "calm"], events)
        page.goto("about:blank")
        page.goto(write_report(tmp_path, frame, events, calendar, **options).as_uri())
        expect(page.locator("#shown")).not_to_be_empty(timeout=30_000)
        return page

    return opened
