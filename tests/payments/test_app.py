import csv
import io
from datetime import date

import pytest

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.published import Corrected
from tests.database.records import alert, counted, line
from tests.payments.books import BANK, LAST, MARCH, ORMOND, PAPER, PAYABLES, RENT, VAT, Books, before
from tests.web.books import MARKUP
from tests.web.conftest import Desk, empty, press, said, words  # noqa: F401

RUN = f"Supplier,Invoice No,Amount\n{ORMOND},P-1,640.20\nQuay,7,15.00\n"


@pytest.fixture
def desk(empty):  # noqa: F811
    books = (
        Books().bill(before(9), journal="A").bill(MARCH, reference="123", party="ORMOND PAPER", journal="B")
    )
    books.bill(before(30), 75.18, "X1", MARKUP).bill(before(20), 75.18, "Q7741", MARKUP)
    books.bill(before(60), 640.20, "P-1").pay(before(40), 640.20, "P-1")
    books.post(LAST, "Hollin Estates", "", {RENT: 75000, BANK: -75000}, "SLIP").store(empty)
    return Desk(empty)


def rows(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_a_duplicate_goes_from_suspected_to_recovered_by_its_drafted_reversal(desk):
    ann = desk.person()
    page = ann.get("/duplicates")
    assert "Suspected 1,276" in words(page) and "Reference INV-00123 123" in words(page)
    assert "<img src=x" not in page.text

    page = press(ann, page, "It is an error", comment="Rang Ormond")
    assert "You confirmed 1,200.48 to ORMOND PAPER of Mon 10 Mar 2025 as an error" in words(page)
    assert "Confirmed 1,200 Recovered 0" in words(page)
    assert "Rang Ormond" in words(ann.get("/trail")) and "Rang Ormond" in words(ann.get("/corrections"))

    draft = rows(ann.get("/corrections/journal.csv"))
    assert sorted((row["account"], row["debit"], row["credit"]) for row in draft) == [
        (PAYABLES, "1200.48", ""),
        (VAT, "", "200.08"),
        (PAPER, "", "1000.40"),
    ]
    posted = [
        line(
            row["account"],
            row["debit"] or f"-{row['credit']}",
            to_day(LAST),
            journal=row["journal"],
            counterparty=row["counterparty"],
        )
        for row in draft
    ]
    desk.database.write([counted(*posted)])
    assert "Confirmed 0 Recovered 1,200" in words(ann.get("/duplicates"))
    assert "Nothing waits" in words(ann.get("/corrections"))


def test_dismissing_one_makes_the_others_less_likely_and_a_colleague_is_shown_it(desk):
    ann, bob = desk.person(), desk.person("Bob")
    stale, first = bob.get("/duplicates"), rows(ann.get("/duplicates/list.csv"))
    press(ann, ann.get("/duplicates"), "Both are right")
    second = rows(ann.get("/duplicates/list.csv"))
    assert [row["status"] for row in second] == ["dismissed", "suspected"]
    assert float(second[1]["probability"]) < float(first[1]["probability"])
    assert "Ann got there first" in said(press(bob, stale, "It is an error"))


def test_an_item_and_its_alert_share_one_verdict_and_one_reversal(desk):
    figures = {"actual": "1200.48", "expected": "0.00", "journals": ["A", "B"]}
    desk.database.write([alert("a-1", PAPER, day=to_day(MARCH), check="duplicate", **figures)])
    ann = desk.person()
    press(ann, ann.get("/duplicates"), "It is an error")
    assert desk.statuses() == {"a-1": "error"}
    assert len(rows(ann.get("/corrections/journal.csv"))) == 3
    desk.program().delete("/api/alerts/a-1/verdict")
    assert "Confirmed 0" in words(ann.get("/duplicates"))


def test_two_duplicates_of_one_day_and_amount_each_have_their_own_alert(empty):  # noqa: F811
    books, parties = Books(), {"a-1": ORMOND, "a-2": "Jessop Print"}
    for name, party in parties.items():
        for day, copy in (before(9), "A"), (MARCH, "B"):
            books.bill(day, reference=f"INV-77{name[-1]}", party=party, journal=name + copy)
        about = {"counterparty": party, "journals": [f"{name}A", f"{name}B"], "check": "duplicate"}
        empty.write([alert(name, PAPER, day=to_day(MARCH), actual="1200.48", expected="0.00", **about)])
    books.store(empty)
    desk = Desk(empty)
    for name, party in parties.items():
        desk.program().post(f"/api/alerts/{name}/verdict", json={"verdict": "error"})
        listed = rows(desk.person().get("/duplicates/list.csv"))
        assert [row["counterparty"] for row in listed if row["status"] == "confirmed"] == [party]
        draft = rows(desk.person().get(f"/corrections/journal.csv?error={name}"))
        assert {row["counterparty"] for row in draft} == {party}
        desk.program().delete(f"/api/alerts/{name}/verdict")


def test_the_most_to_recover_goes_by_worth_and_not_by_the_bare_number(empty):  # noqa: F811
    Books().store(empty)
    for currency, amount, party in ("JPY", "100123", "Kita"), ("GBP", "5012.34", "Quay"):
        for day in before(9), MARCH:
            about = {"journal": f"{party}{day}", "counterparty": party, "reference": "INV-771"}
            sides = (PAPER, amount), (PAYABLES, f"-{amount}")
            posted = [line(series_name(code, currency), own, to_day(day), **about) for code, own in sides]
            empty.write([counted(*posted)])
    page = words(Desk(empty).person().get("/duplicates?largest=true"))
    assert page.index("for Quay") < page.index("for Kita")


def test_only_uncorrected_errors_are_listed_and_only_what_adds_up_is_drafted(desk):
    slip = {"day": to_day(LAST), "check": "slipped-decimal", "expected": "7500.00", "journals": ["SLIP"]}
    done = Corrected(date(2025, 4, 1), "C1")
    desk.database.write(
        [
            alert("slip", RENT, actual="75000.00", summary="Slipped.", **slip),
            alert("other", RENT, actual="80000.00", summary="Other.", **slip),
            alert("done", RENT, actual="75000.00", summary="Done.", corrected=done, **slip),
        ]
    )
    for name in "slip", "other", "done":
        desk.program().post(f"/api/alerts/{name}/verdict", json={"verdict": "error"})
    page = words(desk.person().get("/corrections"))
    assert "Done." not in page and page.count("No reversal can be drafted") == 1
    draft = rows(desk.person().get("/corrections/journal.csv"))
    assert [(row["account"], row["debit"], row["credit"]) for row in draft] == [
        (BANK, "75000.00", ""),
        (RENT, "", "75000.00"),
    ]


def test_spellings_can_be_kept_apart_and_joined(desk):
    ann = desk.person()
    page = ann.get("/parties")
    assert ORMOND in words(page) and "ORMOND PAPER" in words(page) and "Jessop" not in words(page)
    page = press(ann, page, "Keep apart")
    assert "kept apart by Ann" in words(page)
    assert "I meant Jessop Print" in said(press(ann, page, "Join them", name="Jesop", same_as=ORMOND))

    def held():
        body = [{"counterparty": "Jessop Print", "reference": "P-1", "amount": "640.20"}]
        return [hold["kind"] for hold in desk.program().post("/api/precheck", json=body).json()["held"]]

    assert "duplicate" not in held()
    press(ann, page, "Join them", name="Jessop Print", same_as=ORMOND)
    assert held() == ["duplicate"]


def test_anyone_signed_in_can_check_a_run_and_nothing_is_stored(desk):
    program = desk.program(role="viewer")
    sent = [{"content": RUN, "headers": {"Content-Type": "text/csv"}}, {"files": {"file": ("may.csv", RUN)}}]
    for answer in (program.post("/api/precheck", **how).json() for how in sent):
        assert (answer["clear"], answer["checked"], answer["held"][0]["reference"]) == (False, 2, "P-1")
    page = desk.person(role="viewer").post("/precheck", files={"file": ("may.csv", RUN)})
    assert "Hold 1 of 2 payments" in words(page) and "Hold row 2" in words(page)
    assert program.get("/api/trail").json() == []
    assert desk.stranger().post("/api/precheck", content=RUN).status_code == 401


def test_a_bad_upload_is_refused_by_its_own_name(desk):
    bad = {"file": ("may.csv", RUN.replace("15.00", "soon"))}
    answer = desk.program().post("/api/precheck", files=bad)
    assert answer.status_code == 400 and "ay.csv, row 3" in answer.json()["detail"]
    assert "Nothing was checked. may.csv, row 3" in said(desk.person().post("/precheck", files=bad))
    for how in {"content": b""}, {"json": {"a": 1}}, {"json": []}, {"files": {"file": ("x.xlsx", b"PK")}}:
        assert desk.program().post("/api/precheck", **how).status_code == 400
