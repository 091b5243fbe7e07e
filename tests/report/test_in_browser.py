import csv

import pandas as pd
import pytest
from playwright.sync_api import expect

from ledgerwatch.engine.lines import Rejected
from ledgerwatch.engine.published import Cause
from ledgerwatch.report import embedded_days
from ledgerwatch_models.calendar.events import Calendar
from tests.report.samples import DAY, alert, days, incident, titles

pytestmark = pytest.mark.needs("chromium")

MARKUP = "</script><script>document.title='ran'</script><img src=x>"
ACME = Cause("counterparty", "Acme", "0.00", "41200.00")
EVENTS = [
    alert("=1+1", "90071992547409.93", severity="major", owner="Zoë", check="duplicate", causes=[ACME]),
    alert(MARKUP, 400, owner="Ann", causes=[Cause("source", MARKUP, "400.00", "0.00")]),
    alert("cash", 0, direction="below"),
    alert("bank", 350, causes=[ACME]),
    incident(["cash", "bank"]),
]
FORECAST = ["q0.02", "q0.5", "q0.98", "eventless"]


def test_findings_are_ranked_charted_and_shown_as_text(show):
    left_out = [Rejected("total_row", "a total", row=9, content=MARKUP)]
    page = show(EVENTS, title=MARKUP, notes=[MARKUP], rejected=left_out, names={"bank": MARKUP})
    expect(titles(page)).to_have_text(["=1+1", MARKUP, "2 alerts together"])
    expect(page.locator("#review .card").first).to_contain_text("90,071,992,547,409.93")
    expect(page.locator("#review svg circle.flag")).to_have_count(2)  # A duplicate has no chart.
    assert page.title().startswith(MARKUP)
    assert page.locator("img").count() == 0


def test_an_alert_shows_its_check_causes_other_accounts_and_fallback(show):
    wide = alert("rent", 900, check="wrong-account", accounts=["rent", "calm"], fallback=True, causes=[ACME])
    page = show([wide, *EVENTS[2:]], names={"rent": "Shop leases"})
    first, together = page.locator("#review .card").all()
    for words in "Shop leases", "Wrong account", "Also in calm", "A plain forecast stood in":
        expect(first).to_contain_text(words)
    for card in first, together:
        expect(card.locator(".causes li")).to_have_text("Acme: nothing, where 41,200 is usual")
    first.get_by_role("link", name="calm").click()
    expect(titles(page)).to_have_text(["Shop leases rent"])


def test_search_filters_and_incidents_narrow_the_list(show):
    page = show(EVENTS)
    page.get_by_role("link", name="Show 2 alerts").click()
    expect(titles(page)).to_have_text(["bank", "cash"])
    page.get_by_label("Direction").select_option("below")
    expect(titles(page)).to_have_text(["cash"])
    page.get_by_role("link", name="Show all").click()
    expect(titles(page)).to_have_count(3)
    page.get_by_label("Search").fill("ZOË")
    expect(titles(page)).to_have_text(["=1+1"])
    page.get_by_label("Search").fill("acme")
    expect(titles(page)).to_have_text(["=1+1", "bank"])
    page.get_by_label("Check").select_option(label="Unusual day")
    expect(titles(page)).to_have_text(["bank"])


def test_the_export_holds_what_is_shown_with_formulas_disarmed(show):
    page = show(EVENTS)
    page.get_by_label("Severity").select_option("major")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["account"], row["stake"], row["owner"]) == ("'=1+1", "90071992547309.93", "Zoë")
    assert (row["check"], row["causes"]) == ("duplicate", "Acme: nothing, where 41,200 is usual")


def test_quiet_events_and_scores_have_their_tabs(show):
    labels = pd.DataFrame({"account": ["cash"], "date": [pd.Timestamp(DAY)], "type": ["drop"]})
    page = show(EVENTS, labels=labels)
    page.get_by_role("link", name="Kept quiet").click()
    expect(page.locator("#quiet .event-name")).to_have_text("Big <Sale>")
    expect(page.locator("#quiet .card")).to_contain_text("4 days in 4 accounts")
    page.get_by_role("link", name="Scores").click()
    expect(page.locator("#scores dd")).to_contain_text(["25.0%", "100.0%", "0.40"])


def test_a_long_list_is_drawn_a_page_at_a_time_and_going_back_finds_the_place(show):
    page = show([alert(f"a{number}", 200 + number) for number in range(25)])
    expect(titles(page)).to_have_count(20)
    page.get_by_role("button", name="Show more (5 left)").click()
    page.get_by_role("link", name="a0", exact=True).click()
    expect(titles(page)).to_have_text(["a0"])
    page.go_back()
    expect(titles(page)).to_have_count(25)
    expect(titles(page).last).to_be_in_viewport()


def test_past_its_limit_the_report_charts_every_alert_and_says_which_accounts_it_leaves_out(
    show, monkeypatch
):
    monkeypatch.setattr(embedded_days, "WHOLE_SERIES", 1)
    page = show([alert("rent", 900), alert("fees", 500)])
    expect(page.locator("#review .readout")).to_contain_text(["Actual 900.00", "Actual 500.00"])
    page.get_by_label("Search").fill("calm")
    expect(page.locator(".account")).to_contain_text("leaves out the days of this account")
    page.get_by_role("link", name="Accounts", exact=True).click()
    expect(page.locator("#accounts")).to_contain_text("1 of 3 accounts")
    expect(page.locator("#accounts tbody td")).to_have_text(["rent", "1", "800", "1", "4,000 Dr"])


def test_a_report_stands_without_days_forecasts_or_alerts(show):
    expect(show([], days([]), Calendar()).locator("#review")).to_contain_text("Nothing needs review")
    expect(titles(show([alert("a", 5)], days([]), Calendar()))).to_have_text("a")
    unforecast = days(["new", "retired"]).assign(**dict.fromkeys(FORECAST, float("nan")))
    page = show([], unforecast.assign(rule=["warming-up"] * 30 + ["inactive"] * 30))
    expect(page.locator(".caveat")).to_contain_text("30 account-days had no forecast")
    page.get_by_label("Search").fill("retired")
    expect(page.locator(".account")).to_contain_text("no totals for these days")
