"""Unusual ledgers stop nothing, and a restart changes nothing."""

import numpy as np
import pandas as pd
import pytest

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.detect.settings import Checks
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.stored import Counted
from tests.checks.ledgers import Watching, as_counted, books, day_of, double_entry, entry, told

ORMOND = "Ormond Paper Ltd"


def shop(*entries, first="2024-11-04"):
    lines = double_entry()
    return Watching(books(lines[lines["date"] < "2024-12-01"], *entries), first).through(first)


def remembered(watching):
    memory = watching.raising.books.memory
    sums = {group: memory.sums(group).values[["key", "day", "known", "count"]].tolist() for group in Group}
    return sums, memory.lines.taught.tolist(), list(watching.raising._examiner.standing)


def assert_a_restart_changes_nothing(watching):
    before = remembered(watching)
    watching.restart()
    assert remembered(watching) == before


def test_a_question_of_cut_off_goes_with_its_sale():
    sale = entry("2024-10-31", "1100", "4000", 57_600, "Customer B")
    watching = shop(sale, entry("2024-11-05", "4000", "1100", 57_600, "Customer B")).through("2024-11-05")
    assert [alert.check for alert in watching.alerts] == ["cut-off"]
    watching.reverse(sale)
    assert "cut-off" not in [alert.check for alert in watching.through("2024-11-06").alerts]


@pytest.mark.parametrize("currency", ["CHF", "EUR", "USD"])
def test_a_currency_that_has_only_had_withdrawals_raises_nothing(currency):
    watching = shop(entry("2024-11-04", "6000", "2000", 700, "Quill", currency="SEK"))
    before = watching.alerts
    watching.reverse(entry("2024-11-05", "6000", "2000", 50_000, currency=currency))
    assert watching.through("2024-11-05").alerts == before


def test_a_ledger_that_has_only_had_withdrawals_raises_nothing():
    lines = entry("2024-01-02", "6000", "2000", 700)
    watching = Watching(lines[:0], "2024-04-01")
    watching.reverse(books(lines, lines.assign(date=pd.Timestamp("2024-04-01"))))
    assert watching.through("2024-04-01").alerts == []


def test_a_currency_that_began_with_zeros_is_checked_from_its_first_amount():
    watching = shop(entry("2024-11-04", "6000", "2000", 0, currency="SEK"))
    watching.add(entry("2024-11-05", "6000", "2000", 500, currency="SEK"))
    assert watching.through("2024-11-05").raising.books.progress.size.material_in("SEK") == 500


def test_a_restart_changes_nothing_after_a_line_dated_years_back():
    watching = shop()
    old = as_counted(entry("2020-03-03", "6000", "2000", 700, "Quill"))
    late = np.full(2, day_of("2024-11-05") - day_of("2020-03-03"))
    watching.raising.add(Counted(old.lines, late), watching.plan)
    assert_a_restart_changes_nothing(watching.through("2024-11-05"))


def test_a_restart_changes_nothing_after_a_line_is_edited():
    bill = entry("2024-11-04", "6700", "2100", 9000, "Hollin")
    watching = shop(bill).through("2024-11-05")
    watching.reverse(bill)
    watching.add(entry("2024-11-04", "6700", "2100", 9100, "Hollin"))
    assert_a_restart_changes_nothing(watching.through("2024-11-06"))


def test_a_restart_changes_nothing_after_a_line_is_deleted_and_entered_again():
    bill = entry("2024-11-04", "6700", "2100", 9000, "Hollin")
    watching = shop(bill)
    watching.reverse(bill)
    watching.through("2024-11-05").add(bill)
    assert_a_restart_changes_nothing(watching.through("2024-11-06"))


def test_a_restart_changes_nothing_after_a_verdict_on_a_duplicate_whose_day_is_open():
    watching = shop()
    for journal in "A1", "A2":
        watching.add(entry("2024-11-05", "6500", "2000", 11_873.41, ORMOND, journal, "INV-7"))
    assert told(watching.alerts) == [("duplicate", "6500", "11-05", "11-05")]
    watching.review(watching.alerts[0], "error")
    memory = watching.through("2024-11-05").raising.books.memory
    assert memory.lines.amount[~memory.lines.taught].max(initial=0) == 11_873.41
    assert_a_restart_changes_nothing(watching)


def test_a_restart_leaves_findings_in_the_same_order():
    slips = (entry(f"2024-11-0{day}", f"70{day}", f"30{day}", 90_000 + day) for day in range(5, 9))
    watching = shop(*slips).through("2024-11-08")
    assert len(watching.raising._examiner.standing) > 3
    assert_a_restart_changes_nothing(watching)


def test_an_entry_is_weighed_as_it_arrives_and_not_again_after_a_restart():
    def opened_at_once(*, restart):
        watching = shop()
        watching.plan = Plan(checks=Checks(off={"duplicate"}))
        for journal in "A1", "A2":
            watching.add(entry("2024-11-05", "6500", "2000", 11_873.41, ORMOND, journal, "INV-7"))
        watching.plan = Plan()
        if restart:
            watching.restart()
        watching.add(entry("2024-11-05", "6000", "2000", 700, "Quill"))
        return watching.alerts

    assert opened_at_once(restart=True) == opened_at_once(restart=False) == []
