"""What a controller does with the page: searches, shares an address, prints, and reads it on a phone."""

from datetime import date

import pandas as pd
import pytest
from playwright.sync_api import expect

from ledgerwatch.engine.published import Largest
from ledgerwatch.offline.what_if import scenario
from ledgerwatch_models.calendar.events import Calendar, Event
from tests.report.samples import DAY, SALE, alert, days, incident, titles

pytestmark = pytest.mark.needs("chromium")

PHONE = {"width": 360, "height": 740}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def label_height(page):
    return page.locator("svg text").first.bounding_box()["height"]


def test_an_account_with_no_alert_has_its_chart_and_days_and_a_typo_has_neither(show):
    page = show([alert("rent", 900)], names={"calm": "Petty cash"})
    for text in "calm", "PETTY cash", "pett":
        page.get_by_label("Search").fill(text)
        expect(page.locator(".account svg")).to_be_visible()
        expect(page.locator(".account tbody tr")).to_have_count(30)
    sale = page.locator(".account tbody tr", has_text="Fri 28 Nov 2025").locator("td")
    expect(sale).to_have_text(["300.00 Dr", "300 Dr", "290 Dr to 310 Dr", "The total was inside the band."])
    page.get_by_label("Search").fill("clam")
    expect(page.locator("#found")).to_contain_text("No alert or account matches")


def test_the_address_keeps_an_alert_or_a_filter_through_reloading_and_going_back(show):
    page = show([alert("rent", 900, severity="major"), alert("rates & fees", 500), alert("tax", 300)])
    page.get_by_label("Severity").select_option("minor")
    page.get_by_label("Search").press_sequentially("was odd")
    page.get_by_role("link", name="rates & fees", exact=True).click()
    page.reload()
    expect(titles(page)).to_have_text(["rates & fees"])
    page.go_back()
    expect(titles(page)).to_have_text(["rates & fees", "tax"])
    expect(page.get_by_label("Search")).to_have_value("was odd")
    expect(page.get_by_label("Severity")).to_have_value("minor")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("")
    page.go_back()
    expect(titles(page)).to_have_count(3)


def test_printing_gives_every_alert_and_states_the_filter(show):
    events = [alert(f"a{number}", 200 + number) for number in range(26)]
    page = show([*events, alert("large", 900, severity="major"), incident(["a1", "a2"])])
    # This runs after the page's own listener, so it sees what goes onto the paper.
    page.evaluate("addEventListener('beforeprint', () => { window.paper = document.body.cloneNode(true) })")

    def printed(selector):
        page.pdf()
        return page.evaluate("css => [...paper.querySelectorAll(css)].map(one => one.textContent)", selector)

    assert printed(".printed td:first-child") == ["a2", "a1"]
    page.get_by_label("Severity").select_option("minor")
    assert printed("#review h3") == [f"a{number}" for number in reversed(range(26))]
    expect(titles(page)).to_have_count(20)
    page.emulate_media(media="print")
    expect(page.get_by_text("26 of 27 alerts · Severity: Minor")).to_be_visible()


def test_a_day_is_read_by_keyboard_and_by_touch_and_labels_keep_their_size_in_a_narrow_window(show):
    page = show([alert("rent", 900)])
    readout, frame, wide = page.locator(".readout"), page.locator(".frame"), label_height(page)
    expect(readout).to_contain_text("Wed 12 Nov 2025 Actual 900.00 Expected 100 Band 90 to 110")
    frame.press("ArrowLeft")
    expect(readout).to_contain_text("Tue 11 Nov 2025 Actual 100.00")
    page.set_viewport_size(PHONE)
    page.wait_for_function("() => document.querySelector('svg').viewBox.baseVal.width < 360")
    page.locator("circle.flag").tap(force=True)
    expect(readout).to_contain_text("Wed 12 Nov 2025 Actual 900.00")
    assert label_height(page) == pytest.approx(wide, abs=1)
    assert fits(page)


@pytest.mark.parametrize("account", ["1010", "1010-cash"])
def test_an_account_number_finds_that_account_alone(show, account):
    lines = [Largest("JE-1010-7", "500.00")]
    page = show(
        [alert(account, 300), alert("21010", 400), alert("10100", 450), alert("4000", 500, largest=lines)]
    )
    for text, found in ("1010", account), ("1010 2025-11", account), ("je-1010-7", "4000"):
        page.get_by_label("Search").fill(text)
        expect(titles(page)).to_have_text([found])


def test_a_month_or_a_date_finds_a_run_that_began_earlier(show):
    run = alert("run", 900, start=date(2025, 10, 29), end=date(2025, 11, 4))
    october = alert("october", 800, start=date(2025, 10, 2), end=date(2025, 10, 2))
    page = show([run, october, alert("later", 700)], days(["run", "october", "later"]))
    page.get_by_label("Month").select_option("2025-11")
    expect(titles(page)).to_have_text(["run", "later"])
    page.get_by_label("Month").select_option("")
    for text in "2025-11-02", "2 Nov", "2 november 2025":
        page.get_by_label("Search").fill(text)
        expect(titles(page)).to_have_text(["run"])


def test_a_day_above_the_top_of_the_chart_is_marked_as_cut_off(show):
    event = alert("rent", 300)
    frame = days(["rent"], [event])
    frame.loc[frame["date"] == "2025-11-11", "amount"] = 5_000_000
    page = show([event], frame)
    expect(page.locator("svg path.cut")).to_have_count(1)
    page.locator(".frame").press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("5,000,000.00 (cut off)")


def test_each_alert_of_a_silent_feed_names_its_incident_when_sorted_or_filtered(show):
    events = [alert("rent", 0, owner="Ann"), alert("fees", 0), incident(["rent", "fees"])]
    page = show(events)
    named = "Part of an incident: They broke together"
    page.get_by_label("Order").select_option("start")
    expect(page.locator(".within")).to_have_text([named, named])
    page.get_by_label("Owner").select_option("Ann")
    expect(page.locator(".within")).to_have_text([named])


def test_a_flagged_day_inside_the_band_says_why(show):
    event = alert("rent", 108)
    frame = days(["rent"], [event])
    frame.loc[frame["date"] == str(DAY), ["rule", "fallback"]] = "later-day", True
    expect(show([event], frame).locator(".readout")).to_contain_text(
        "Flagged. It was not enough alone, but later days showed it to be part of a run. A plain forecast"
    )


def test_every_quiet_account_can_be_reached_and_adjoining_events_are_both_named(show):
    friday = Event("Black Friday", SALE.start, SALE.end)
    monday = Event("Cyber Monday", date(2025, 11, 29), date(2025, 11, 30))
    page = show([], days([f"shop {number}" for number in range(34)]), Calendar((friday, monday)))
    page.get_by_role("link", name="Kept quiet").click()
    expect(page.locator("#quiet .card")).to_contain_text("in 34 accounts")
    expect(page.locator("#quiet [aria-pressed]")).to_have_count(34)
    page.get_by_role("button", name="shop 33").click()
    expect(page.get_by_role("img", name="shop 33")).to_be_visible()
    expect(page.locator("#quiet .event-name")).to_have_text(["Black Friday", "Cyber Monday"])


def test_the_scenario_page_has_a_controllers_words_and_fits_a_phone(page, tmp_path):
    dates = pd.date_range("2025-01-01", "2025-07-01")
    storm = dates.isin(pd.to_datetime(["2025-03-10", "2025-03-11"]))
    history = pd.DataFrame({"account": "<b>shop", "date": dates, "amount": 8e6 - 4e6 * storm})
    ahead = pd.date_range("2025-07-01", "2025-07-03")
    forecast = pd.DataFrame({"date": ahead, "q0.25": 7e6, "q0.5": 8e6, "q0.75": 9e6})
    source = "<b>shop:2025-03-10..2025-03-12"
    made = scenario(history, "<b>shop", "2025-07-01", "2025-07-03", source, native=forecast, quiet=True)
    page.set_viewport_size(PHONE)
    page.goto(made.save(tmp_path).as_uri())

    expect(page.locator(".tiles dd")).to_contain_text(["24,000,000", "16,000,000", "8,000,000"])
    expect(page.locator(".readout").last).to_contain_text("Actual 4,000,000.00 Without events 8,000,000")
    page.locator(".frame").first.press("End")
    expect(page.locator(".readout").first).to_contain_text("Thu 3 Jul 2025")
    words = page.locator("body").inner_text().lower()
    assert "<b>shop" in words
    assert [word for word in ("native", "steer", "log unit", "signature", "median") if word in words] == []
    assert fits(page)
    assert label_height(page) > 10
