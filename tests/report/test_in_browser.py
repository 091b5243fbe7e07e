import csv
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.report.page import write_report
from ledgerwatch_models.calendar.events import Calendar
from tests.report.samples import CALENDAR, DAY, OFFLINE, alert, days, incident

pytestmark = pytest.mark.needs("chromium")

MARKUP = "</script><script>document.title='ran'</script><img src=x>"
EVENTS = [
    alert("=1+1", "90071992547409.93", severity="major", owner="Zoë"),
    alert(MARKUP, 400, owner="Ann"),
    alert("cash", 0, direction="below"),
    alert("bank", 350),
    incident(["cash", "bank"]),
]
ACCOUNTS = ["=1+1", MARKUP, "cash", "bank", "calm"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and afterwards checks that it raised no error and fetched nothing."""
    context, faults = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))

    def opened(*arguments, **options):
        page.goto(write_report(tmp_path, *arguments, **options).as_uri())
        expect(page.locator("#shown")).not_to_be_empty()
        return page

    yield opened
    context.close()
    assert not faults


def titles(page):
    return page.locator("#review h3")


def test_findings_are_ranked_charted_and_shown_as_text(show):
    left_out = [Rejected("total_row", "a total", row=9, content=MARKUP)]
    page = show(days(ACCOUNTS, EVENTS), EVENTS, CALENDAR, title=MARKUP, notes=[MARKUP], rejected=left_out)
    expect(titles(page)).to_have_text(["=1+1", "2 alerts together", MARKUP])
    expect(page.locator("#review .card").first).to_contain_text("90,071,992,547,409.93")
    expect(page.locator("#review svg circle.flag")).to_have_count(3)
    assert page.title().startswith(MARKUP)
    assert page.locator("img").count() == 0

    page.locator("#review svg circle.flag").nth(1).hover()
    expect(page.locator("#tip")).to_contain_text("12 Nov 2025\nActual 350.00\nExpected 100.00")


def test_search_filters_and_incidents_narrow_the_list(show):
    page = show(days(ACCOUNTS, EVENTS), EVENTS, CALENDAR)
    page.get_by_role("button", name="Show 2 alerts").click()
    expect(titles(page)).to_have_text(["bank", "cash"])
    page.get_by_label("Direction").select_option("below")
    expect(titles(page)).to_have_text(["cash"])
    page.get_by_role("button", name="Show all").click()
    page.get_by_label("Search").fill("ZOË")
    expect(titles(page)).to_have_text(["=1+1"])


def test_the_export_holds_what_is_shown_with_formulas_disarmed(show):
    page = show(days(ACCOUNTS, EVENTS), EVENTS, CALENDAR)
    page.get_by_label("Severity").select_option("major")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["account"], row["stake"], row["owner"]) == ("'=1+1", "90071992547309.93", "Zoë")


def test_quiet_events_and_scores_have_their_tabs(show):
    labels = pd.DataFrame({"account": ["cash"], "date": [pd.Timestamp(DAY)], "type": ["drop"]})
    page = show(days(ACCOUNTS, EVENTS), EVENTS, CALENDAR, labels=labels)
    page.get_by_role("tab", name="Kept quiet").click()
    expect(page.locator("#quiet .event-name")).to_have_text("Big <Sale>")
    expect(page.locator("#quiet .card")).to_contain_text("4 days in 4 accounts")
    page.get_by_role("tab", name="Scores").click()
    expect(page.locator("#scores .figure")).to_have_text(["25.0%", "100.0%", "0.40"])


def test_a_long_list_is_drawn_a_page_at_a_time(show):
    events = [alert(f"a{number}", 200 + number) for number in range(45)]
    page = show(days([event.subject for event in events], events), events, CALENDAR)
    expect(titles(page)).to_have_count(20)
    for _ in range(2):
        page.get_by_role("button", name="Show more").click()
    expect(titles(page).last).to_have_text("a0")


def test_a_report_stands_without_days_forecasts_or_alerts(show):
    expect(show(days([]), [], Calendar()).locator("#review")).to_contain_text("Nothing needs review")
    expect(titles(show(days([]), [alert("a", 5)], Calendar()))).to_have_text("a")
    unforecast = days(["a"]).assign(**dict.fromkeys(["q0.02", "q0.5", "q0.98", "eventless"], float("nan")))
    expect(show(unforecast, [], CALENDAR).locator(".caveat")).to_contain_text(
        "30 account-days had no forecast"
    )
