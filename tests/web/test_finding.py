"""The queue's order, the search, the trail, and each entity by itself."""

import csv
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from io import StringIO

import lxml.html
import pytest

from ledgerwatch.engine.books.stated import Rate
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.published import Cause, Corrected, OpenItem, Reason
from ledgerwatch.engine.stored import CheckRun, Coverage, Settled
from ledgerwatch.report.page import write_report
from ledgerwatch.web.pages.search import wanted_by
from ledgerwatch_models.calendar.events import Calendar
from tests.database.records import DAY, alert, counted, line, total
from tests.report import samples
from tests.web.conftest import Desk, press, said, words


def link(page, text):
    return lxml.html.fromstring(page.text).xpath(
        "//a[starts-with(normalize-space(), $text)]/@href", text=text
    )[0]


def follow(person, page, text):
    return person.get(link(page, text))


@pytest.fixture
def group(database):
    """Two companies pay Acme, and both have a journal J1. The UK paid one invoice twice."""
    database.write_plan(Plan(accounts={"6100": Account(name="Rent"), "1000": Account(name="Bank")}))
    records = []
    for entity, currency, day, journal, amount, name in (
        ("UK", "GBP", DAY - 9, "J1", "40000", "Acme Ltd"),
        ("UK", "GBP", DAY, "J2", "40000", "ACME LIMITED"),
        ("JP", "JPY", DAY - 9, "J1", "900000", "Acme Ltd"),
    ):
        rent, bank = (series_name(code, currency, entity) for code in ("6100", "1000"))
        bill = line(rent, amount, day, journal=journal, counterparty=name, reference="INV-0042")
        records += [
            counted(bill, line(bank, f"-{amount}", day, journal=journal)),
            total(rent, amount, day=day),
        ]
    twice = {
        "check": "duplicate",
        "summary": "Rent paid twice? GBP 40,000.00 to Acme Ltd",
        "journals": ["J1", "J2"],
    }
    twice |= {
        "why": [Reason("the same invoice number", 4.0), Reason("a round amount", -1.0)],
        "probability": 0.9,
    }
    twice |= {"counterparty": "Acme Ltd", "causes": [Cause("counterparty", "Acme Ltd", "40000.00", "0.00")]}
    records += [
        alert("uk", "6100", entity="UK", currency="GBP", actual="40000.00", expected="0.00", **twice),
        alert("jp", "6100", entity="JP", currency="JPY", actual="900000.00", expected="0.00"),
    ]
    database.write([*records, Settled(DAY)])
    return Desk(database)


def test_currencies_are_ranked_by_their_worth_and_each_entity_stands_alone(group):
    ann = group.person()
    assert [one["alert"] for one in ann.get("/api/alerts").json()] == ["uk", "jp"]
    home = ann.get("/")
    assert (
        "At stake 40,000 GBP 900,000 JPY JP 1 to review UK 1 to review Start here: Rent paid twice?"
        in words(home)
    )
    assert "Rent paid twice" not in words(follow(ann, home, "JP"))
    assert "900,000.00" in words(follow(ann, ann.get("/alerts/jp"), "Rent 6100"))
    assert "Rent 6100 40,000" not in words(ann.get("/accounts?entity=JP"))
    assert (
        ann.get("/api/lines?account=6100&currency=JPY&entity=JP&day=2025-03-01").json()[0]["entity"] == "JP"
    )

    group.database.write_plan(Plan(rates=(Rate("JPY", 0, Decimal("0.05")),)))
    assert [one["alert"] for one in ann.get("/api/alerts").json()] == ["jp", "uk"]
    assert "At stake 85,000 GBP" in words(ann.get("/"))


def test_a_duplicate_shows_why_and_both_journals_but_no_chart_and_no_cause(group):
    page = group.person().get("/alerts/uk")
    shown = words(page)
    assert "About 90% likely to be an error The same invoice number Against: a round amount" in shown
    assert all(text in shown for text in ("Journal J1 Sat 1 Mar 2025, UK", "Journal J2 Mon 10 Mar 2025, UK"))
    assert not any(text in page.text for text in ("<day-chart", "Likeliest causes", "900,000"))


def test_a_search_leads_to_a_party_under_all_its_spellings_and_on_to_a_journal(group):
    ann = group.person()
    party = follow(ann, ann.get("/search?q=acme"), "Acme Ltd")
    assert "Also written as ACME LIMITED" in words(party)
    assert "Rent paid twice?" in words(party)
    assert "Rent 6100 UK · GBP 2 80,000.00 Rent 6100 JP · JPY 1 900,000.00" in words(party)
    assert "Debits, UK 40,000.00 GBP Credits 40,000.00 GBP" in words(follow(ann, party, "J2"))
    counts = {"42": 3, "inv 42&entity=JP": 1, "j1": 2, "£40,000": 2, "40.000,00": 2, "40000.01": 0}
    assert {q: words(ann.get(f"/search?q={q}")).count("Reference INV-0042") for q in counts} == counts
    assert "Accounts Bank 1000" in words(ann.get("/search?q=bank"))
    assert ann.get("/search?q=uk").url.path == "/alerts/uk"


@pytest.mark.parametrize("text", ["1,234", "1234.50", "1 234,5", "-£900", "(900.00)", "GBP 900 Cr", "9" * 17])
def test_an_amount_is_known_as_people_write_it(text):
    assert "amount" in wanted_by(text)
    assert "amount" not in wanted_by(f"INV-{text}")


def test_a_long_list_of_lines_goes_on_with_none_missed_or_repeated(empty):
    posted = [line("rent", f"{at}.25", DAY - at // 20, counterparty="Acme") for at in range(1, 71)]
    empty.write([counted(*posted), Settled(DAY)])
    ann, seen = Desk(empty).person(), []
    page = ann.get("/party?name=Acme")
    for _ in range(3):
        seen += lxml.html.fromstring(page.text).xpath("//td[contains(@class, 'debit')]/text()")
        page = follow(ann, page, "Earlier lines") if "Earlier lines" in page.text else None
    assert (sorted(seen, key=float), page) == ([f"{at}.25" for at in range(1, 71)], None)


def test_the_trail_is_filtered_and_downloaded_with_names(group):
    ann, bob = group.program(), group.program("Bob")
    ann.post("/api/alerts/uk/verdict", json={"verdict": "error", "comment": "=1+1"})
    bob.post("/api/alerts/jp/comments", json={"comment": "Asked Tokyo"})
    bob.post("/tuning/threshold", data={"threshold": "breach", "value": 3, "accounts": "1*", "save": True})
    today = datetime.now(UTC).date()
    wanted = {
        "who=Bob": ["comment", "adjustment"],
        "entity=UK": ["verdict", "adjustment"],
        "account=rent": ["verdict", "comment"],
        "account=1000": ["adjustment"],
        "who=Bob&account=6100&entity=UK": [],
        f"start={today - timedelta(1)}&end={today}": ["verdict", "comment", "adjustment"],
        f"start={today + timedelta(1)}&end=": [],
        f"end={today - timedelta(2)}": [],
    }
    assert {
        query: [one["kind"] for one in ann.get(f"/api/trail?{query}").json()] for query in wanted
    } == wanted
    page = ann.get("/trail?who=Ann")
    assert "Ann marked the alert as Error =1+1 Rent 6100 UK Rent paid twice?" in words(page)
    (row,) = csv.DictReader(StringIO(follow(ann, page, "Download").content.decode("utf-8-sig")))
    assert [row[name] for name in ("account_name", "entity", "comment", "stake")] == [
        "Rent",
        "UK",
        "'=1+1",
        "40000.00",
    ]


def test_the_next_item_is_the_next_whatever_a_colleague_decides(desk):
    ann, bob = desk.person(), desk.program("Bob")
    incident = follow(ann, follow(ann, ann.get("/"), "Review"), "Skip to next")
    assert incident.url.path == "/alerts/i-1"
    bob.post("/api/alerts/a-rent/verdict", json={"verdict": "error"})
    following = press(ann, incident, "Normal")
    assert following.url.path == "/alerts/a-markup"
    bob.delete("/api/alerts/a-rent/verdict")
    assert press(ann, following, "Undo").url.path == "/alerts/i-1"
    assert follow(ann, following, "Previous").url.path == "/alerts/i-1"


def test_an_incident_shows_who_holds_its_alerts(desk):
    ann = desk.program()
    ann.put("/api/alerts/i-1/assignee", json={"assignee": "Bob"})
    assert "Mon 10 Mar 2025 Bob" in words(ann.get("/"))
    assert "With Bob" in words(ann.get("/alerts/i-1"))


def test_a_corrected_alert_leaves_the_queue_and_its_history_has_no_empty_change(desk):
    items = [OpenItem(date(2025, 1, 9), "-800.00", 60, "J1", "Harbor")]
    fixed = {"open_items": items, "corrected": Corrected(date(2025, 3, 21), "C1")}
    desk.database.write([alert("a-rent", revision=2, change="updated", summary="In other words")])
    desk.database.write([alert("a-rent", revision=3, change="updated", **fixed)])
    ann = desk.person()
    assert "4 alerts to review" in words(ann.get("/"))
    page = words(ann.get("/alerts/a-rent"))
    assert "Corrected on Fri 21 Mar 2025, in journal C1" in page
    assert "9 Jan 2025 Harbor 60 days old Journal J1 800.00" in page
    assert "Changed" not in page


def test_the_menu_has_no_warnings_where_there_are_none_and_the_accounts_no_total(desk):
    page = desk.person().get("/accounts")
    assert "Warnings" not in page.text
    assert "Total" not in words(page)


def test_a_form_sent_after_the_session_ended_gives_the_text_back(desk):
    ann = desk.person()
    page = ann.get("/alerts/a-rent")
    ann.cookies.clear()
    refused = press(ann, page, "Error", comment="Asked the landlord")
    assert (refused.status_code, link(refused, "Sign in and go back")) == (401, "/alerts/a-rent")
    assert "Asked the landlord" in said(refused)


def test_the_checks_page_and_the_report_say_which_checks_did_not_run_and_why(group, tmp_path):
    lacks = CheckRun("back-dated", False, "The ledger has no posted_at")
    coverage = [
        Coverage("JP", DAY, [CheckRun("duplicate", False, "It is off"), lacks]),
        Coverage("UK", DAY, [CheckRun("duplicate", True), lacks]),
    ]
    group.database.write(coverage)
    ann = group.person()
    report = write_report(tmp_path, samples.days(["rent"], []), [], Calendar(), coverage=coverage).read_text()
    for text in words(follow(ann, ann.get("/"), "1 check did not run")), report:
        assert "Did not run for JP: it is off." in text
        assert "Did not run: the ledger has no posted_at." in text
    assert "0 of 2 checks ran" in words(ann.get("/checks?entity=JP"))
