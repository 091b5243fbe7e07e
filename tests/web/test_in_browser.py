import shutil
import subprocess
from contextlib import contextmanager
from io import BytesIO

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from ledgerwatch.web.sign_in import StartLink
from tests.database.records import alert
from tests.report.samples import OFFLINE
from tests.web.books import MARKUP, PAGES, fill
from tests.web.conftest import Desk, serving
from tests.web.firefox import firefox

pytestmark = pytest.mark.needs("chromium")
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def desk(empty):
    """Served on a real port."""
    with serving(lambda port: Desk(empty, StartLink("dana", 1), port=port)) as made:
        yield made


@contextmanager
def signed_in(browser, desk, device=DESKTOP):
    """Afterwards checks that no script failed, no policy was breached and nothing came from elsewhere."""
    url, faults = desk.site.settings.serve.url, []
    with browser.new_context(base_url=url, **device) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(f"/sign-in?key={desk.app.state.link.key}")
        yield page
    assert not faults


@contextmanager
def colleague(browser, desk, name):
    with browser.new_context(base_url=desk.site.settings.serve.url, **DESKTOP) as context:
        page = context.new_page()
        sign_in(page, desk, name, "/")
        yield page


def sign_in(page, desk, name, path=None):
    if path:
        page.goto(path)
    page.get_by_label("token").fill(desk.token(name))
    page.get_by_role("button", name="Sign in").click()


def press(page, keys):
    """The last of them leads to another page."""
    *first, last = keys.split()
    for key in first:
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press(last)


def titles(page):
    return page.locator(".what > a:first-child")


def test_a_morning_by_keyboard_alone(chromium, desk):
    fill(desk.database)
    with signed_in(chromium, desk) as page:
        press(page, "j Enter")
        expect(page.locator("h1")).to_contain_text("Office rent")
        page.keyboard.press("c")
        page.keyboard.type("no one knew")
        press(page, "Escape e")
        expect(page.locator("h1")).to_have_text("Many broke.")
        press(page, "n")
        press(page, "u")
        expect(page.locator("h1")).to_have_text("Many broke.")
        press(page, "q")
        press(page, "j j o")
        press(page, "x k x n")
        expect(page.locator("main")).to_contain_text("All clear")
        verdicts = {"a-rent": "error", "a-markup": "one-off"}
        assert desk.statuses() == dict.fromkeys(["a-fees", "a-bank", "a-formula"], "normal") | verdicts
        assert desk.program().get("/api/alerts/a-rent").json()["comment"] == "no one knew"
        page.keyboard.press("?")
        expect(page.get_by_role("dialog")).to_contain_text("Next and previous alert")


@pytest.mark.needs("firefox-esr")
def test_firefox_draws_the_chart_keeps_a_draft_and_meets_a_colleague_in_chromium(chromium, desk, tmp_path):
    fill(desk.database)
    url = desk.site.settings.serve.url
    with firefox(tmp_path / "profile") as browser, colleague(chromium, desk, "Bob") as bob:
        browser.call("WebDriver:Navigate", url=f"{url}/sign-in?key={desk.app.state.link.key}")
        browser.press("j Enter")
        browser.shows("Actual 900.00")
        browser.press("c o k Escape")
        browser.call("WebDriver:Refresh")
        press(bob, "j n")
        browser.press("e")
        browser.shows("Bob marked it as Normal")
        browser.run("document.querySelector('button[value$=mine]').click()")
        browser.shows("You marked the alert on Office rent as Error")
        browser.call("WebDriver:Navigate", url=f"{url}/month-end?least=0")
        browser.shows("Harbor rose by 600")
    assert desk.program().get("/api/alerts/a-rent").json()["comment"] == "ok"


def test_two_people_decide_one_alert_and_the_later_chooses(chromium, desk):
    fill(desk.database)
    with colleague(chromium, desk, "Ann") as ann, colleague(chromium, desk, "Bob") as bob:
        for page, comment in (ann, "New lease"), (bob, "Paid twice"):
            page.get_by_role("link", name="Review", exact=True).click()
            page.get_by_label("Comment").fill(comment)
        bob.get_by_role("button", name="Error").dblclick()
        expect(bob.locator("h1")).to_have_text("Many broke.")
        expect(bob.get_by_label("Comment")).to_have_value("")

        ann.get_by_role("button", name="Normal").click()
        expect(ann.locator(".theirs")).to_contain_text("Paid twice")
        expect(ann.get_by_label("Your words")).to_have_value("New lease")
        ann.get_by_role("button", name="Replace it with mine").click()
        expect(ann.get_by_role("button", name="Undo")).to_be_in_viewport()
        ann.get_by_role("button", name="Undo").click()
        expect(ann.locator(".standing")).to_contain_text("Error by Bob")
        expect(ann.get_by_label("Comment")).to_have_value("")
    kinds = [entry["kind"] for entry in desk.program().get("/api/trail").json()]
    assert kinds == ["verdict", "verdict", "restoration"]


def test_typed_text_stays_with_its_own_item_whatever_follows(chromium, desk):
    fill(desk.database)
    with colleague(chromium, desk, "Ann") as ann:
        comment = ann.get_by_label("Comment")
        ann.get_by_label("Select rent").check()
        comment.fill("Ask the landlord")
        ann.get_by_label("Select rent").uncheck()
        ann.get_by_label("Select =1+1").check()
        expect(comment).to_have_value("")
        ann.get_by_role("button", name="One-off").click()

        ann.get_by_role("link", name="Office rent was high").click()
        expect(comment).to_have_value("Ask the landlord")
        comment.fill("Asked the landlord")
        ann.get_by_role("link", name="Skip to next").click()
        expect(comment).to_have_value("")
        ann.get_by_role("link", name="Previous").click()
        ann.reload()
        ann.context.clear_cookies()
        ann.get_by_role("button", name="Error").click()
        ann.get_by_role("link", name="Sign in and go back").click()
        sign_in(ann, desk, "Ann")
        expect(comment).to_have_value("Asked the landlord")
        ann.get_by_role("button", name="Error").click()
        expect(ann.locator("h1")).to_have_text("Many broke.")
    trail = [(entry["alert"], entry["comment"]) for entry in desk.program().get("/api/trail").json()]
    assert trail == [("a-formula", None), ("a-rent", "Asked the landlord")]


def test_on_a_phone_every_section_and_the_assignee_can_be_reached(chromium, desk):
    fill(desk.database)
    desk.program().put("/api/alerts/a-rent/assignee", json={"assignee": "Bob"})
    with signed_in(chromium, desk, PHONE) as page:
        expect(page.get_by_role("link", name="Review", exact=True)).to_be_in_viewport()
        expect(page.locator(".rows .owner").first).to_be_visible()
        page.get_by_role("button", name="Menu").tap()
        for link in page.locator("#menu a").all():
            expect(link).to_be_in_viewport(ratio=1)
        page.get_by_role("link", name="Trail").tap()
        expect(page.locator("main")).to_contain_text("Ann assigned the alert to Bob")


def test_every_page_fits_a_phone_and_shows_markup_as_text(chromium, desk):
    with signed_in(chromium, desk, PHONE) as page:
        expect(page.locator("main")).to_contain_text("No day has closed yet")
        fill(desk.database)
        page.goto("/alerts/a-markup")
        page.get_by_label("Comment").fill(MARKUP)
        page.get_by_role("button", name="One-off").tap()
        expect(page.locator(".quote")).to_have_text(MARKUP)
        for path in PAGES:
            page.goto(path)
            expect(page.locator("a[data-include]")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            assert page.locator("img[src=x]").count() == 0, path


def test_the_chart_reads_by_keyboard_and_touch_and_keeps_its_labels(chromium, desk):
    fill(desk.database)
    with signed_in(chromium, desk, PHONE) as page:
        page.goto("/alerts/a-fees")
        readout = page.locator(".readout")
        expect(readout).to_contain_text("Mon 10 Mar 2025 Actual 400.00 Expected 100 Band 90 to 110 Flagged.")
        page.get_by_role("application").focus()
        for _ in range(3):
            page.keyboard.press("ArrowRight")
        expect(readout).to_contain_text("Actual 90,000.00 (cut off)")
        expect(page.locator("svg .cut")).to_have_count(2)  # with February's 3,000
        expect(page.locator(".event-name")).to_have_text(["Spring Sale", "Web Monday"])
        assert page.locator(".event-name").first.bounding_box()["height"] >= 11
        box = page.locator("circle.flag").bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + 40)
        readout.get_by_role("link", name="Mon 10 Mar 2025").tap()
        expect(page.locator("h1")).to_have_text("Card fees fees")


def test_new_alerts_appear_with_no_reload_and_the_selection_holds(chromium, desk):
    fill(desk.database)
    with signed_in(chromium, desk) as page:
        desk.token("Bob")
        page.clock.install()
        page.reload()
        page.get_by_label("Select rent").check()
        page.get_by_label("Select =1+1").check()
        page.get_by_label("Comment").fill("half typed")
        desk.database.write(
            [alert("a-new", "wages", actual="5000.00"), alert("a-formula", "=1+1", 2, actual="130.00")]
        )
        page.clock.fast_forward(11_000)
        expect(titles(page).first).to_have_text("wages was high.")
        expect(page).to_have_title("(6) Queue · Ledgerwatch")
        expect(page.locator("#chosen")).to_have_text("1 selected")
        expect(page.get_by_label("Comment")).to_have_value("half typed")
        page.get_by_label("Assign to").fill("Bob")
        page.get_by_role("button", name="Assign").click()
        expect(page.get_by_role("status").first).to_contain_text("assigned the alert on Office rent to Bob")
        with page.expect_navigation():
            page.get_by_label("Owner").select_option("Bob")
        page.reload()
        expect(titles(page)).to_have_text(["Office rent was high."])
        assert set(desk.statuses().values()) == {"new"}


def test_month_end_from_a_draft_to_the_workbook(chromium, desk):
    fill(desk.database)
    with signed_in(chromium, desk) as page:
        page.goto("/month-end?least=500")
        rent = page.locator("tbody", has_text="Harbor rose by 600")
        rent.get_by_text("Edit or confirm").click()
        rent.get_by_role("textbox").fill("A second floor")
        rent.get_by_role("button", name="Save").click()
        expect(page.locator(".explanation").last).to_contain_text("A second floor")
        page.get_by_label("Say why you sign").fill("Small")
        page.get_by_role("button", name="Sign off").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="workbook").click()
        book = openpyxl.load_workbook(BytesIO(download.value.path().read_bytes()))
        assert ("Signed off by", "dana") in book["Summary"].values


@pytest.mark.needs("pdftotext")
def test_in_print_the_evidence_stays_and_the_controls_go(chromium, desk):
    fill(desk.database)
    desk.database.write([alert(f"many-{at}", f"account{at}", owner="Zoë") for at in range(26)])

    def printed(path):
        if path:
            page.goto(path)
        text = subprocess.run(["pdftotext", "-", "-"], input=page.pdf(), capture_output=True, check=True)
        return " ".join(text.stdout.decode().split())

    with signed_in(chromium, desk) as page:
        queue, one = printed("/?owner=Zoë"), printed("/alerts/a-rent")
        page.evaluate(
            "main.insertAdjacentHTML('beforeend', '<details><summary>More</summary>Folded</details>')"
        )
        assert "Folded" in printed(None)
    assert queue.count("was high") == 26
    assert "Only owner Zoë" in queue
    assert all(text in one for text in ("Spring Sale", "Flagged.", "INV-7", "Main bank"))
    assert not any(text in queue + one for text in ("Sign out", "Comment only", "Any check"))
