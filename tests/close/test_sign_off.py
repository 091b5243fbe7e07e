import shutil
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import exc

from ledgerwatch import forecasters
from ledgerwatch.database import open_url
from ledgerwatch.engine.books.stated import Rate
from ledgerwatch.engine.lines import REVERSE, series_name
from ledgerwatch.report.phrases import MINUS
from tests.close.books import PLAN, RATES, day, fill, journal, posted, sheets, table
from tests.database.records import alert, counted, line, total
from tests.plain_forecasts import PlainForecasts
from tests.web.conftest import Desk, press, said, words

GROUP, UK, DE = (f"/month-end?month=2025-03&entity={entity}" for entity in ("", "UK", "DE"))
RENT = "/month-end/explanation?month=2025-03&entity=UK&account=6100&basis=budget"


def sign(person, path=UK, **typed):
    return press(person, person.get(path), "Sign off", **typed)


def explain(person, text, path=RENT):
    return press(person, person.get(path), "Save", comment=text)


def since(person, path=UK):
    return words(person.get(path)).partition("Since the sign-off")[2].partition("large variance")[0]


def test_postings_into_a_signed_off_month_are_listed_with_who_and_when(database):
    fill(database)
    ann = Desk(database).person()
    assert "Signed off Ann signed" in words(sign(ann))
    late = counted(
        *journal("UK", "2025-03-31", "6100", "2100", 95000, journal="L1", user="bob", memo="Dilapidations"),
        *journal("UK", "2024-06-30", "6100", "2100", 2500, journal="L2", user="cfo"),
        *journal("UK", "2025-04-02", "6100", "2100", 777),
        *journal("DE", "2025-03-31", "6100", "2100", 888),
    )
    late.lines.rows["time"][:2] = day("2025-04-11") * 86_400_000 + 23 * 3_600_000
    database.write([late])
    assert "Changed since Ann signed" in words(ann.get(UK))
    listed = since(ann)
    assert (
        "31 Mar 2025 Rent 6100 Journal L1 Dilapidations 95,000.00 GBP Entered by bob on 11 Apr 2025, 23:00"
        in listed
    )
    assert "30 Jun 2024 Rent 6100 Journal L2 2,500.00 GBP Entered by cfo Arrived on" in listed
    assert "Rent 6100 the month 550.00 95,550.00 +95,000.00" in listed
    assert "Rent 6100 all years" not in listed
    assert "Accruals 2100 balance 0.00 97,500.00" in listed
    assert "777.00" not in listed
    assert "888.00" not in listed

    book = sheets(ann, "month=2025-03&entity=UK")
    assert {"Item": "Changed since", "Value": "Yes"} in book["Summary"]
    debits = [
        (row["Journal"], row["Debit"], row["Entered by"])
        for row in book["Lines since sign-off"]
        if row["Debit"]
    ]
    assert debits == [("L2", 2500, "cfo"), ("L1", 95000, "bob")]
    assert [book[f"Profit and loss{when}"][-1]["Actual"] for when in (", as signed", "")] == [850, -94150]


def test_late_rows_in_an_export_reach_the_sign_off_however_far_back_they_are_dated(
    bare, command, monkeypatch
):
    monkeypatch.setattr(forecasters, "modelled", lambda settings: PlainForecasts())
    monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", str(bare.database.engine.url))
    header = "date,journal,account,amount,user\n"
    rows = [
        f"{when:%Y-%m-%d},J{when:%y%m},{account},{amount},amy\n"
        for when in pd.date_range("2024-01-01", "2025-04-01", freq="MS")
        for account, amount in (("Rent", 300), ("Bank", -300))
    ]
    Path("books.csv").write_text(header + "".join(rows))
    command("watch books.csv --from 2025-03-28 --as-of 2025-04-03")
    ann = bare.person()
    assert "Signed off Ann signed" in words(sign(ann, GROUP, comment="Fine"))
    rows += ["2025-03-31,L1,Rent,95000,bob\n", "2025-03-31,L1,Bank,-95000,bob\n"]
    rows += ["2024-02-29,L2,Rent,2500,cfo\n", "2024-02-29,L2,Bank,-2500,cfo\n"]
    Path("books.csv").write_text(header + "".join(rows))
    command("watch books.csv --as-of 2025-04-05")
    listed = since(ann, GROUP)
    assert "31 Mar 2025 Rent Journal L1 95,000.00 Entered by bob Arrived on" in listed
    assert "29 Feb 2024 Rent Journal L2 2,500.00 Entered by cfo Arrived on" in listed
    assert f"Bank balance {MINUS}4,500.00 {MINUS}102,000.00" in listed


def test_lines_that_leave_every_total_as_it_was_are_listed_too(group):
    ann = group.person()
    sign(ann)
    removed = [
        one | {"action": REVERSE}
        for one in journal("UK", "2025-03-21", "6100", "1000", 250, counterparty="Pier")
    ]
    group.database.write(
        [counted(*removed, *journal("UK", "2025-03-21", "6100", "1000", 250, counterparty="Quay"))]
    )
    assert "Removed Rent 6100 Journal UK-2025-03-21-6100 Pier 250.00" in since(ann)
    assert "Rent 6100 Journal UK-2025-03-21-6100 Quay 250.00" in since(ann)


def test_what_was_signed_can_still_be_read_and_cannot_be_changed(database):
    fill(database)
    ann = Desk(database).person()
    sign(ann)
    database.write([counted(*journal("UK", "2025-03-31", "6100", "2100", 95000))])
    number = ann.get("/api/trail").json()[-1]["sequence"]
    page = ann.get(f"/month-end/profit-and-loss?month=2025-03&entity=UK&signed={number}")
    assert table(page)["Profit"][0] == "850"
    assert "These are the figures that Ann signed" in words(page)
    for change in "DELETE FROM signed", "UPDATE signed SET sequence = 1":
        with pytest.raises(exc.IntegrityError), database.writing() as connection:
            connection.exec_driver_sql(change)


def test_the_history_sent_again_and_later_months_leave_a_sign_off_standing(group):
    ann = group.person()
    sign(ann, GROUP)
    dollars = line(series_name("1000", "USD", "US"), "5", day("2025-04-20"))
    later_rate = Rate("EUR", day("2025-04-01"), Decimal(3))
    fill(group.database, replace(PLAN, rates=(*RATES, later_rate)), [*posted(), dollars])
    assert "Signed off Ann signed" in words(ann.get(GROUP))


def test_a_rate_that_is_changed_afterwards_is_listed(group):
    ann = group.person()
    sign(ann, GROUP)
    group.database.write_plan(replace(PLAN, rates=RATES[:1]))
    assert "rates of EUR were 0.9 and 0.9, and are 0.8 and 0.8" in since(ann, GROUP)
    assert "Sales 4000 the month 1,850.00 1,800.00" in since(ann, GROUP)


def test_a_late_line_that_could_not_be_counted_is_listed(group):
    ann = group.person()
    sign(ann)
    summary = "1 line of June 2024 could not be counted"
    group.database.write(
        [alert("u-1", "6100", day=day("2024-06-30"), entity="UK", check="uncounted", summary=summary)]
    )
    assert summary in since(ann)
    assert "why you sign with lines that could not be counted" in words(ann.get(UK))


def test_a_verdict_that_is_rewritten_afterwards_is_listed_with_its_words(group):
    ann, bob = group.person(), group.person("Bob")
    group.database.write([alert("a-1", "6100", day=day("2025-03-21"), entity="UK")])
    ann.post("/api/alerts/a-1/verdict", json={"verdict": "normal", "comment": "A second office"})
    sign(ann)
    bob.post("/api/alerts/a-1/verdict", json={"verdict": "normal", "comment": "No idea"})
    assert "Marked the alert on Rent as Normal. Bob," in since(ann)
    book = sheets(ann, "month=2025-03&entity=UK")
    assert {"Item": "Changed since", "Value": "Yes"} in book["Summary"]
    assert [(row["Who"], row["Comment"]) for row in book["Since sign-off"]] == [("Bob", "No idea")]


@pytest.mark.parametrize("signed", [UK, GROUP])
def test_an_explanation_cannot_be_rewritten_until_the_month_is_reopened(group, signed):
    ann, bob = group.person(), group.person("Bob")
    explain(ann, "A second office")
    form = bob.get(RENT)
    sign(ann, signed)
    refused = press(bob, form, "Save", comment="Something else")
    assert (refused.status_code, "Reopen the month first" in said(refused)) == (409, True)
    assert "A second office Ann" in words(bob.get(RENT))

    assert press(bob, bob.get(signed), "Reopen").status_code == 400
    assert "Reopened Bob reopened it" in words(press(bob, bob.get(signed), "Reopen", comment="Wrong office"))
    explain(bob, "Something else")
    trail = [(row["Who"], row["Action"].split()[0], row["Comment"]) for row in sheets(ann)["Trail"]]
    assert trail == [
        ("Ann", "explained", "A second office"),
        ("Ann", "signed", None),
        ("Bob", "reopened", "Wrong office"),
        ("Bob", "explained", "Something else"),
    ]


def test_each_entity_signs_for_itself_and_the_group_sees_where_they_stand(group):
    ann = group.person()
    sign(ann)
    assert "Nobody has signed yet" in words(ann.get(DE))
    group.database.write([counted(*journal("UK", "2025-03-31", "6100", "2100", 5))])
    page = words(ann.get(GROUP))
    assert "DE Not signed UK Ann signed on" in page
    assert "2 lines since" in page


def test_an_explanation_asks_again_once_late_entries_change_its_figures(group):
    ann = group.person()
    explain(ann, "A second office")
    assert "1 of 2 explained" in words(ann.get(UK))
    group.database.write([counted(*journal("UK", "2025-03-31", "6100", "2100", 900))])
    page = words(ann.get(RENT))
    assert "Rent came to GBP 1,450" in page
    assert "Confirm again The month was 550.00 when this was written, and is now 1,450.00." in page
    assert "0 of 2 explained" in words(ann.get(UK))
    assert sign(ann).status_code == 400
    assert "1,450.00" in sheets(ann, "month=2025-03&entity=UK")["Variances"][0]["Out of date"]
    explain(ann, "A second office, and its deposit")
    assert "Confirm again" not in words(ann.get(RENT))


def test_an_explanation_of_figures_that_moved_while_it_was_typed_asks_again(group):
    ann = group.person()
    form = ann.get(RENT)
    group.database.write([counted(*journal("UK", "2025-03-31", "6100", "2100", 900))])
    press(ann, form, "Save", comment="A second office")
    assert "Confirm again" in words(ann.get(RENT))


def test_an_explanation_under_another_comparison_is_in_the_workbook_and_on_the_page(group):
    ann = group.person()
    explain(ann, "New Co paid", "/month-end/explanation?month=2025-03&entity=UK&account=1000&basis=last_year")
    for query in "month=2025-03&entity=UK&basis=budget", "month=2025-03":
        row = sheets(ann, query)["Variances"][-1]
        assert (row["Entity"], row["Explanation"], row["Written against"]) == (
            "UK",
            "New Co paid",
            "last year",
        )
        assert "Other explanations Bank 1000 New Co paid Ann" in words(ann.get(f"/month-end?{query}"))


def test_of_two_people_explaining_one_variance_the_later_is_shown_the_others_words(group):
    ann, bob = group.person(), group.person("Bob")
    hers, his = ann.get(RENT), bob.get(RENT)
    for _ in range(2):  # a double click
        press(ann, hers, "Save", comment="A second office")
    asked = press(bob, his, "Save", comment="A rent review")
    assert asked.status_code == 409
    assert all(text in said(asked) for text in ("Ann got there first", "A second office", "A rent review"))
    press(bob, asked, "Keep theirs")
    assert [one["comment"] for one in ann.get("/api/trail").json()] == ["A second office"]
    press(bob, asked, "Replace it with mine")
    assert "A rent review Bob" in words(ann.get(RENT))


def test_nobody_signs_for_an_explanation_that_they_have_not_seen_nor_twice(group):
    ann, bob = group.person(), group.person("Bob")
    page = ann.get(UK)
    explain(bob, "A rent review")
    assert press(ann, page, "Sign off").status_code == 409
    hers, his = ann.get(UK), bob.get(UK)
    press(ann, hers, "Sign off")
    press(ann, hers, "Sign off")
    assert "Ann got there first" in said(press(bob, his, "Sign off"))
    assert [one["kind"] for one in ann.get("/api/trail").json()] == ["explanation", "sign-off"]


def test_a_sign_off_of_the_last_release_stays_whole(tmp_path):
    """tests/web/books.py as that release stored it, with an explanation and a sign-off by Ann."""
    shutil.unpack_archive(Path(__file__).with_name("signed-off-1.tar.xz"), tmp_path, filter="data")
    with open_url(tmp_path / "ledger.db") as database:
        bob = Desk(database).person("Bob")
        assert "Signed off Ann signed" in words(bob.get("/month-end"))
        assert "A second floor Ann" in words(bob.get("/month-end/explanation?month=2025-03&account=rent"))
        assert {"Item": "Changed since", "Value": "No"} in sheets(bob)["Summary"]
        database.write([counted(line("rent", "2500", user="cfo")), total("rent", "3400", revision=2)])
        assert "Office rent rent 2,500.00 Entered by cfo" in since(bob, "/month-end")
        assert "Reopened" in words(press(bob, bob.get("/month-end"), "Reopen", comment="Late rent"))
