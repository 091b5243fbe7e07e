"""In a ledger too large to keep whole, what is forgotten changes nothing that matters."""

import numpy as np
import pytest

from ledgerwatch.engine.alerts.explaining import causes_of_finding
from ledgerwatch.engine.books import archive, retention
from ledgerwatch.engine.books.keys import text_key
from ledgerwatch.engine.books.understood import COLUMNS
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from tests.checks.ledgers import Watching, books, dates, day_of, on, postings, raised, told, trading

YEAR = dates("D", "2024-10-01", "2025-10-31")


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(retention, "LATEST_LINES", 100)


def test_a_busy_account_without_counterparties_keeps_its_small_lines_only_while_they_are_a_habit():
    sales = postings("sales", YEAR, -20, 0.3, each=100)
    watching = Watching(books(postings("rent", YEAR, 3000, 0.3, each=5), sales), "2025-10-01")
    lines = watching.through("2025-10-01").raising.books.memory.lines
    days, counts = np.unique(lines.day[lines.amount < 0], return_counts=True)
    opening, rhythm = day_of("2024-10-01"), range(day_of("2025-09-05"), day_of("2025-10-02"))
    assert days[counts == 100].tolist() == [opening, *rhythm]
    assert (lines.amount > 1500).sum() > 0.9 * 5 * 365


def test_a_monthly_run_of_many_small_lines_is_still_missed():
    wages = postings("wages", dates("MS"), 300, 0.2, each=300, counterparty="Staff")
    alerts = raised(books(trading(), wages[~on(wages, "wages", "2025-10-01")]), "2025-10-01", "2025-10-07")
    assert told(alerts) == [("missing-entry", "wages", "10-01", "10-01")]


def test_a_material_invoice_is_known_again_after_thousands_of_its_suppliers_others():
    invoice = {"department": "works", "counterparty": "Acme", "reference": "INV-77413"}
    twice = postings("supplies", ["2025-05-06", "2025-10-07"], 31_873.41, **invoice)
    alerts = raised(books(trading(), twice), "2025-10-01", "2025-10-08")
    assert ("duplicate", "supplies", "10-07", "10-07") in told(alerts)


def test_a_department_of_small_lines_keeps_its_usual_share_as_a_cause():
    shop = postings("sales", YEAR[YEAR != "2025-10-03"], -10, each=100, department="shop")
    trade = postings("sales", YEAR, -250, each=4, department="trade")
    watching = Watching(books(shop, trade), "2025-10-01").through("2025-10-03")
    kept, day = watching.raising.books, day_of("2025-10-03")
    assert len(kept.memory.lines) < len(shop) / 2
    nothing = np.zeros(0, int)
    scope = Scope(kept.memory, kept.progress, watching.plan, nothing, nothing, day)
    days = {"day": day, "start": day, "end": day}
    short = Finding(check="", key=0, series=[], actual="-1000.00", expected=-2000, summary="", **days)
    (cause,) = causes_of_finding(short, scope, np.array([text_key("sales")], np.uint64), nothing)
    assert (cause.value, cause.actual, cause.expected) == ("shop", "0.00", "-1000.00")


@pytest.mark.parametrize("rewritten", [1, 10**9])
def test_a_restart_brings_no_forgotten_line_back(rewritten, monkeypatch):
    monkeypatch.setattr(archive, "BLOCK_LINES", 1000)
    monkeypatch.setattr(archive, "REWRITTEN_AT_ONCE", rewritten)
    watching = Watching(trading(), "2025-09-29").through("2025-09-30")
    before = len(watching.raising.books.memory.lines)
    held = watching.through("2025-10-01").raising.books.memory
    assert len(held.lines) < before * 0.75
    watching.restart()
    loaded = watching.raising.books.memory
    assert loaded.text.equals(held.text)
    assert all(np.array_equal(getattr(loaded.lines, name), getattr(held.lines, name)) for name in COLUMNS)
