"""`alerts`, `explain` and `report`, with no broker."""

import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from ledgerwatch.database import open_url, reviews
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.stored import HistoryBegins, Settled
from ledgerwatch.report import morning
from ledgerwatch_models.calendar.events import Calendar, Event
from tests.database.records import DAY, alert, counted, forecast, incident, line, total

LEDGERWATCH = Path(sys.executable).with_name("ledgerwatch")
SALE = Event("Sale", date(2025, 3, 8), date(2025, 3, 8))


@pytest.fixture
def books(database, database_url, monkeypatch):
    """History until 5 March. Rent is high on the 10th, the last closed day; `typo` retired after the 6th."""
    monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", database_url)
    database.write_plan(Plan(Calendar((SALE,)), accounts={"spare": Account(name="Never used")}))
    history = [HistoryBegins(DAY - 5), counted(line("rent", "70", DAY - 9), line("rent", "80", DAY - 7))]
    usual = [total(name, "100", day=DAY - n, expected=100) for name in ("rent", "fees") for n in range(1, 6)]
    small = [line("rent", str(n), id=f"t{n}") for n in range(1, 7)]
    today = [
        counted(*small, line("rent", "-879", id="big", counterparty="Acme\x1b[2J\nLtd")),
        total("rent", "21"),
        total("rent", "21", "879", revision=2, count=7, expected=100, flagged=-1, fallback=True),
        total("fees", "100", expected=100),
        total("typo", "0", day=DAY - 4),
        counted(line("rent", "12.5", DAY + 1)),
        forecast("rent", DAY, [100, 300]),
    ]
    raised = [alert("now"), alert("old", "fees", day=DAY - 5), alert("old", "fees", 2, "closed", DAY - 5)]
    database.write([*history, *usual, *today, *raised, Settled(DAY)], "log", None, 1)
    return database


@pytest.mark.parametrize("line", ["alerts", "explain rent 2025-03-10", "report --since 2025-03-10 --out x"])
def test_a_command_that_only_reads_says_that_nothing_is_stored_and_creates_nothing(
    command, tmp_path, monkeypatch, line
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert f"nothing is stored in {tmp_path}/ledgerwatch/ledgerwatch.db" in command(line, status=2).err
    assert list(tmp_path.iterdir()) == []


def test_alerts_are_printed_in_time_order(books, command):
    assert command("alerts").out.splitlines() == [
        "2025-03-05  opened     major     fees was high.  [old]",
        "2025-03-05  closed     major     fees was high.  [old]",
        "2025-03-10  opened     major     rent was high.  [now]",
    ]
    events = map(json.loads, command("alerts --json").out.splitlines())
    assert [event["id"] for event in events] == ["old/1", "old/2", "now/1"]


def test_following_waits_for_the_database_and_prints_each_event_once(tmp_path, monkeypatch):
    monkeypatch.setenv("LEDGERWATCH_DATABASE__URL", f"sqlite:///{tmp_path}/later.db")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([LEDGERWATCH, "alerts", "--follow", "--json"], **pipes) as follower:
        try:
            assert follower.stderr.readline().startswith("Waiting: nothing is stored")
            with open_url(tmp_path / "later.db") as database:
                for event, name in (alert("a"), "a/1"), (incident("i", ["a"], ["rent"]), "i/1"):
                    database.write([event, event])
                    assert json.loads(follower.stdout.readline())["id"] == name
        finally:
            follower.kill()


def test_explain_gives_each_revision_the_largest_lines_and_the_verdict(books, command):
    with books.writing() as connection:
        reviews.decide(connection, "controller", ["now"], "error", "Wrong sign")
    said = command("explain rent 2025-03-10").out
    assert said.startswith("rent on 2025-03-10: flagged\n\nRevision 1\n  total       21.00 in 1 line")
    assert "Revision 2\n  total       -858.00 in 7 lines: debits 21.00, credits 879.00\n" in said
    assert "100.00, in a band of 90.00 to 110.00\n  forecast    A plain fallback" in said
    assert "5 of 7 lines\n  -879.00  id big; counterparty Acme [2J Ltd\n     6.00  id t6\n" in said
    assert "id t2" not in said
    assert "rent was high.\n  verdict     error, by controller at" in said
    assert "fallback" not in command("explain fees 2025-03-10").out
    assert "the day is history" in command("explain rent 2025-03-01").out


def test_explain_says_why_there_is_no_total(books, command):
    reasons = {
        "rent 2025-03-11": "not closed yet. The last closed day is 2025-03-10. "
        "So far it has 12.50 in 1 line, where 300 is expected",
        "rent 9999-12-31": "has not closed yet",
        "rent 2025-03-02": "the history has no line",
        "rent 0001-01-01": "its first is for 2025-03-01",
        "typo 2025-03-09": "retired",
        "spare 2025-03-09": "has had no line",
        "Rnt 2025-03-09": "there is no account 'Rnt'. Did you mean 'rent'?",
        "%'; 2025-03-09": "Check its spelling",
    }
    for asked, reason in reasons.items():
        assert reason in command(f"explain {asked}", status=2).err


def test_a_report_holds_the_alerts_with_news_even_of_older_days(books, command, tmp_path):
    def reported():
        assert "Report:" in command("report --since 2025-03-09 --out review").out
        return [json.loads(one)["id"] for one in (tmp_path / "review/alerts.jsonl").read_text().splitlines()]

    assert reported() == ["now/1"]
    books.write([alert("old", "fees", 9, "updated", DAY - 5)])
    assert reported() == ["old/1", "old/2", "now/1", "old/9"]
    assert "no day has closed since 2025-04-01" in command("report --since 2025-04-01 --out x", status=2).err


def test_a_report_of_a_large_ledger_reads_earlier_days_for_its_alerts_first(books, monkeypatch):
    def read():
        with books.reading() as connection:
            return morning.read_morning(connection, date(2025, 3, 10))

    assert {series.account for series in read().history.series} == {"rent", "fees", "typo"}
    monkeypatch.setattr(morning, "EARLIER_TOTALS", 20)
    assert {series.account for series in read().history.series} == {"rent", "fees"}
    monkeypatch.setattr(morning, "EARLIER_TOTALS", 10)
    found = read()
    assert found.days[["account", "amount", "flagged", "fallback"]].values.tolist() == [
        ["rent", -858, 1, True],
        ["fees", 100, 0, False],
    ]
    assert (found.history.start, found.calendar.events) == (date(2025, 3, 1), (SALE,))
    np.testing.assert_array_equal(found.history.amounts, [[70, 0, 80, 0, 100, 100, 100, 100, 100]])
