import html
import json
import re
from datetime import date
from io import BytesIO

import openpyxl
import pandas as pd

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.stored import HistoryBegins
from ledgerwatch.report.phrases import DASH
from tests.database.records import DAY, alert, counted, line, total
from tests.web.books import APRIL, FEBRUARY, FORMULA, LAST_YEAR, MARKUP
from tests.web.conftest import Desk, field, words

EXPLANATION = "/month-end/explanation?month=2025-03&account=rent"


def sign(person, **more):
    seen = field(person.get("/month-end"), "seen")
    return person.post("/month-end/sign-off", data={"month": "2025-03", "seen": seen} | more)


def sheets(person):
    book = openpyxl.load_workbook(BytesIO(person.get("/month-end/workbook?month=2025-03&least=0").content))
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "d"}
    tables = {sheet.title: list(sheet.values) for sheet in book}
    return {
        title: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for title, rows in tables.items()
    }


def test_roll_ups_follow_the_chart_of_accounts_and_former_codes(either_desk):
    ann = either_desk.person()
    # Fees: 29 days of 100, with 400 and 90,000. Last year's rent was posted to `lease`.
    assert "Running costs costs 94,200 Dr 3,200 Dr 91,000 Dr 3,140 Dr 120 Dr" in words(
        ann.get("/accounts?month=2025-03")
    )
    below = words(ann.get("/accounts?month=2025-03&under=costs"))
    assert "Card fees fees 93,300 Dr 3,100 Dr 90,200 Dr 3,000 Dr 0 Premises premises 900 Dr 100 Dr" in below
    assert "Office rent rent 900" in words(ann.get("/accounts?month=2025-03&q=OFFICE"))


def test_an_account_that_never_alerted_has_its_days_and_their_reasons(desk):
    page = words(desk.person().get("/account?account=quiet&month=2025-03"))
    assert "It has never alerted" in page
    assert "Mon 10 5.00" in page
    assert "Not judged yet" in page


def test_large_variances_pass_both_marks_and_come_largest_first(desk):
    ann = desk.person()
    page = words(ann.get("/month-end?percent=30&least=50"))
    assert "March 2025" in page
    assert "3 large variances" in page  # The bank is 29% out, and FORMULA 20.
    assert page.index("+90,200") < page.index("+800") < page.index("+50.00")
    assert "+780" in words(ann.get("/month-end?basis=last_year&least=0"))


def test_a_variance_has_a_drafted_sentence_that_a_person_can_replace(desk):
    ann = desk.person()
    assert (
        "Office rent came to 900 in March 2025, 800 (800%) more than expected. Compared with February 2025, "
        "Harbor rose by 600; Pier came to 200, after nothing."
    ) in words(ann.get(EXPLANATION))
    credit = words(ann.get("/month-end/explanation?month=2025-03&account=bank"))
    assert "Main bank fell by 900 in March 2025, against a fall of 700 expected." in credit
    ann.post(
        "/month-end/explanation", data={"month": "2025-03", "account": "rent", "comment": "A second floor"}
    )
    assert "A second floor Ann" in words(ann.get(EXPLANATION))


def test_a_sign_off_needs_a_reason_for_open_alerts_and_notices_later_changes(desk):
    ann = desk.person()
    assert sign(ann).status_code == 400
    assert "Signed off Ann signed" in words(sign(ann, comment="Immaterial"))
    desk.database.write([total("rent", "900.01", revision=2, expected=100.0)])
    assert "Totals have changed since" in words(ann.get("/month-end"))
    sign(ann, comment="A cent")
    desk.database.write([alert("a-late")])
    assert "Alerts or their verdicts have changed since" in words(ann.get("/month-end"))


def test_nobody_signs_figures_that_they_have_not_seen_or_a_month_under_way(desk):
    ann = desk.person()
    form = {"month": "2025-03", "seen": field(ann.get("/month-end"), "seen"), "comment": "Fine"}
    assert ann.post("/month-end/sign-off", data=form | {"month": "2025-04"}).status_code == 400
    desk.database.write([total("quiet", "7", day=DAY + 1)])
    assert ann.post("/month-end/sign-off", data=form).status_code == 409
    assert ann.get("/api/trail").json() == []


def test_the_workbook_holds_every_alert_and_decision_with_text_as_text(desk):
    ann, bob = desk.person(), desk.person("Bob")
    desk.database.write([alert("a-huge", "bank", actual="90071992547409.93")])
    ann.post("/act", data={"action": "normal", "alert": "a-formula", "comment": "{=SUM(A1)}"})
    bob.post("/act", data={"action": "error", "alert": "a-formula", "comment": "@cmd"})
    sign(bob, comment="=2+2")
    book = sheets(desk.person("Vic", "viewer"))
    alerts = {row["Alert"]: row for row in book["Alerts"]}
    assert len(alerts) == 6
    assert [alerts["a-formula"][name] for name in ("Account", "At stake", "Verdict", "Decided by")] == [
        FORMULA,
        20,
        "Error",
        "Bob",
    ]
    assert (alerts["a-markup"]["Account"], alerts["a-huge"]["Actual"]) == (MARKUP, "90071992547409.93")
    assert [(row["Who"], row["Action"], row["Comment"]) for row in book["Trail"]] == [
        ("Ann", "marked the alert as Normal", "{=SUM(A1)}"),
        ("Bob", "marked the alert as Error", "@cmd"),
        ("Bob", "signed off March 2025", "=2+2"),
    ]
    assert {"Item": "Changed since", "Value": "No"} in book["Summary"]
    assert "Harbor rose by 600" in book["Variances"][1]["Explanation"]


def test_closing_entries_are_left_out_of_every_month_that_is_compared(empty):
    """Three costs of 100 a month are swept each December. A loan is repaid on the same day."""
    costs, ends = ["fees", "rent", "wages"], pd.date_range("2023-01-31", "2025-01-31", freq="ME")
    posted = [
        line(name, "100", to_day(end.date()), counterparty="Harbor", journal=f"{end:%y%m}")
        for end in ends
        for name in costs
    ]
    for year in 2023, 2024:
        day = to_day(date(year, 12, 31))
        posted += [line(name, "-1200", day, journal="close") for name in costs]
        posted += [line("earnings", "3600", day, journal="close"), line("loan", "-500", day, journal="loan")]
        posted += [line("loan", "500", day - 40)]
    empty.write([HistoryBegins(to_day(date(2025, 2, 1))), counted(*posted)])
    ann = Desk(empty).person()
    december = words(ann.get("/accounts?month=2024-12")).replace(DASH, "-")
    assert "earnings 0 - - 0 0 fees 100 Dr - - 100 Dr 100 Dr loan 500 Cr - - 500 Dr 500 Cr" in december
    assert "without year-end closing entries" in december
    assert "No large variance" in words(ann.get("/month-end?month=2025-01&least=600"))
    assert "Compared with" not in words(ann.get("/month-end/explanation?month=2025-01&account=rent"))


def test_an_uneven_account_is_expected_to_match_its_earlier_months(desk):
    """On each single day, grants were likeliest to be next to nothing."""
    ann = desk.person()
    earlier = counted(line("grants", "5000", FEBRUARY), line("grants", "4000", LAST_YEAR))
    desk.database.write([earlier, total("grants", "4100", expected=30.0)])
    assert "grants 4,100 Dr 4,000 Dr 100 Dr 5,000 Dr 4,000 Dr" in words(ann.get("/accounts?month=2025-03"))


def test_a_clearing_account_is_charted_by_its_debits(desk):
    desk.database.write([total("clearing", "750", "750")])
    page = desk.person().get("/account?account=clearing&month=2025-03")
    chart = json.loads(html.unescape(re.search('data-chart="([^"]*)"', page.text)[1]))
    assert [day[0] for day in chart["days"] if day] == ["750.00"]


def test_a_sign_off_stands_when_a_later_month_brings_a_new_account_or_currency(either_desk):
    ann = either_desk.person()
    sign(ann, comment="Immaterial")
    either_desk.database.write(
        [total(name, "5", day=APRIL) for name in ("audit", series_name("rent", "EUR"))]
    )
    assert "Signed off Ann signed" in words(ann.get("/month-end"))
    assert {"Item": "Changed since", "Value": "No"} in sheets(ann)["Summary"]


def test_a_sign_off_notices_verdicts_that_change_while_their_counts_do_not(either_desk):
    ann = either_desk.person()
    ann.post("/api/alerts/a-rent/verdict", json={"verdict": "error"})
    ann.post("/api/alerts/a-formula/verdict", json={"verdict": "normal"})
    sign(ann, comment="Immaterial")
    ann.post("/api/alerts/a-rent/verdict", json={"verdict": "normal"})
    ann.post("/api/alerts/a-formula/verdict", json={"verdict": "error"})
    assert "Alerts or their verdicts have changed since" in words(ann.get("/month-end"))
    assert {"Item": "Changed since", "Value": "Yes"} in sheets(ann)["Summary"]
