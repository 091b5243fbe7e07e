import csv
from datetime import date

import pandas as pd
import pytest

from ledgerwatch.engine.days import Days
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.report.account_days import AccountDays
from ledgerwatch.report.csv_text import write_csv
from ledgerwatch.report.findings import findings
from ledgerwatch.report.quiet import kept_quiet
from ledgerwatch.report.scores import score
from tests.report.samples import CALENDAR, SALE, alert, days, incident


def ranking(*events):
    return [[member.account for member in finding.alerts] for finding in findings(events)]


def test_an_incident_ranks_by_the_sum_of_its_alerts():
    events = alert("a", 150), alert("b", 0), alert("c", 220), alert("d", 900), incident(["a", "b"])
    assert ranking(*events) == [["d"], ["b", "a"], ["c"]]


def test_only_the_last_revision_counts_and_withdrawals_disappear():
    events = [
        alert("a", 900, "updated", 2),
        alert("a", 101, "opened"),
        alert("b", 500),
        alert("c", 999, "withdrawn"),
    ]
    assert ranking(*events, incident(["a", "b"], "withdrawn")) == [["a"], ["b"]]


def test_a_large_incident_also_takes_the_alerts_that_it_does_not_list():
    later = alert("later", 150, start=date(2025, 11, 20))
    assert ranking(alert("a", 300), later, alert("b", 200), incident(["a"], count=2)) == [
        ["a", "b"],
        ["later"],
    ]


def test_a_currency_with_large_numbers_does_not_bury_the_others():
    events = (
        alert("a", 9e6, currency="JPY"),
        alert("b", 8e6, currency="JPY"),
        alert("c", 85_000, currency="USD"),
    )
    assert ranking(*events) == [["a"], ["c"], ["b"]]


def test_a_day_is_kept_quiet_only_if_the_event_explains_it_and_nothing_was_flagged():
    frame = days(["followed", "flagged", "unmoved"], [alert("flagged", 320, start=SALE.start)])
    frame.loc[frame["account"] == "unmoved", "amount"] = 100.0
    (swing,) = kept_quiet(AccountDays(frame.sample(frac=1, random_state=0)), CALENDAR)[SALE]
    assert (swing.series.account, swing.start, swing.days, swing.amount) == ("followed", SALE.start, 1, 200)


def test_scores_count_account_days_inside_the_run():
    frame = days(["a", "b", "c"], [alert("a", 500), alert("b", 500)])
    rows = [
        ("a", "2025-11-12", "spike"),
        ("a", "2025-11-13", "drift"),
        ("c", "2025-11-13", "drift"),
        ("a", "2024-01-01", ""),
    ]
    scores = score(
        frame, pd.DataFrame(rows, columns=["account", "date", "type"]).astype({"date": "datetime64[ns]"})
    )
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((1 / 2, 1 / 3, 2 / 5))
    assert (scores.by_type, scores.unmatched) == ({"drift": (0, 2), "spike": (1, 1)}, 1)


def test_formulas_stay_text_in_csv_and_read_back_unchanged(tmp_path):
    names = ["=1+1", "@x", "-2+3", "+a", "plain"]
    write_csv(
        pd.DataFrame({"account": names, "date": date(2025, 1, 2), "amount": "-5.00"}), tmp_path / "a.csv"
    )
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))[1:]
    assert rows == [[name, "2025-01-02", "-5.00"] for name in ("'=1+1", "'@x", "'-2+3", "'+a", "plain")]
    assert read_history(tmp_path / "a.csv", FileOptions(), Days()).chunks[0].names == names
