"""Late lines, restarts, limits and verdicts."""

import numpy as np
import pandas as pd
import pytest

from ledgerwatch.engine.books import archive, retention
from ledgerwatch.engine.books.bookkeeper import Bookkeeper
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.understood import Part
from ledgerwatch.engine.detect import weighing
from ledgerwatch.engine.packing import MAX_RECORD_BYTES
from ledgerwatch.engine.state import State
from ledgerwatch_models.simulator.company.books import simulate_company
from tests.checks.ledgers import (
    Watching,
    books,
    dates,
    day_of,
    double_entry,
    entry,
    on,
    postings,
    raised,
    told,
    trading,
)


def with_rent():
    return books(trading(), postings("rent", dates("MS"), 90_000, counterparty="Estates"))


def changes(watching):
    return [change for change, _ in watching.news]


def test_a_reversed_duplicate_is_withdrawn():
    lines = with_rent()
    copy = lines[on(lines, "rent", "2025-10-01")]
    watching = Watching(books(lines, copy), "2025-10-01").through("2025-10-03")
    watching.reverse(copy)
    assert changes(watching.through("2025-10-04")) == ["opened", "closed", "withdrawn"]


@pytest.mark.parametrize("dated", ["2025-10-01", "2025-10-07"])
def test_a_missing_entry_that_comes_late_is_withdrawn(dated):
    lines = with_rent()
    rent = on(lines, "rent", "2025-10-01")
    watching = Watching(lines[~rent], "2025-09-30").through("2025-10-06")
    assert told(watching.alerts) == [("missing-entry", "rent", "10-01", "10-01")]
    watching.add(lines[rent].assign(date=pd.Timestamp(dated)))
    assert watching.through("2025-10-08").alerts == []


def test_a_late_copy_raises_an_alert_on_its_own_day():
    lines = with_rent()
    watching = Watching(lines, "2025-10-01").through("2025-10-05")
    watching.add(lines[on(lines, "rent", "2025-10-01")])
    assert told(watching.through("2025-10-06").alerts) == [("duplicate", "rent", "10-01", "10-01")]


@pytest.mark.parametrize("latest", [10**9, 1000])
def test_order_batching_restarts_and_later_lines_change_nothing(latest, monkeypatch):
    monkeypatch.setattr(retention, "LATEST_LINES", latest)
    monkeypatch.setattr(archive, "BLOCK_LINES", 2000)
    monkeypatch.setattr(archive, "REWRITTEN_AT_ONCE", 1)
    lines = simulate_company(3, years=range(2024, 2026)).lines.query("date >= '2024-12-01'")
    lines = lines.assign(posted_at=lines["posted_at"].dt.normalize().clip(lower=lines["date"]))
    first, last = "2025-07-27", "2025-08-12"
    at_once = Watching(lines, first).through(last)

    shuffled = lines.sample(frac=1, random_state=0)
    history = shuffled[shuffled["posted_at"] < first]
    daily = Watching(history[:5000], first)
    daily.add(history[5000:])
    for number, day in enumerate(dates("D", first, last)):
        own = shuffled[shuffled["posted_at"] == day]
        daily.add(own[::2])
        if number % 3 == 0:
            daily.restart()
        daily.add(own[1::2])
        daily.through(f"{day:%F}")
    assert at_once.alerts
    assert daily.news == at_once.news


def test_one_huge_day_switches_no_check_off():
    crowd = pd.DataFrame(
        {"account": ["6000", "2000"] * 5000, "journal": (np.arange(10_000) // 2).astype(str)}
    )
    crowd = crowd.assign(
        date=pd.Timestamp("2025-08-29"), amount=np.outer(np.arange(5000) + 0.5, [1, -1]).ravel()
    )
    lopsided = entry("2025-10-07", "6500", "2000", 9140.0).assign(amount=[9140.0, -1940.0])
    alerts = raised(books(double_entry(), crowd, lopsided), "2025-10-06", "2025-10-08")
    assert told(alerts) == [("unbalanced-journal", "6500", "10-07", "10-07")]


def test_forgetting_small_lines_changes_no_sum_and_no_alert(monkeypatch):
    lines, found = (
        books(
            double_entry(),
            *(entry("2025-10-07", "6500", "2000", 9140.55, "Ormond Paper Ltd", one) for one in "AB"),
        ),
        [],
    )
    for latest in 10**9, 1000:
        monkeypatch.setattr(retention, "LATEST_LINES", latest)
        watching = Watching(lines, "2025-10-01").through("2025-10-08")
        memory = watching.raising.books.memory
        alerts = [(alert.alert, alert.check, alert.actual, alert.expected) for alert in watching.alerts]
        found.append((len(memory.lines), memory.sums(Group.ACCOUNT).values.tolist(), alerts))
    (every, *results), (fewer, *same) = found
    assert fewer < every
    assert results[1]
    assert same == results


def test_small_lines_are_forgotten_after_two_years_and_material_ones_after_ten():
    small = postings("cash", dates("D", "2015-01-01", "2025-09-30"), 100, 0.01)
    large = postings("cash", ["2015-06-01", "2016-06-01"], 9000)
    watching = Watching(books(small, large, small.assign(account="fees", amount=1)), "2025-10-01").through(
        "2025-10-01"
    )
    watching.restart()
    lines = watching.raising.books.memory.lines
    assert lines.day[lines.amount == 9000].tolist() == [day_of("2016-06-01")]
    assert lines.day[lines.amount == 1].min() > day_of("2023-09-01")


def refunds(*amounts):
    days = ["2025-10-07", "2025-10-15", "2025-10-23"][: len(amounts)]
    return books(
        trading(), postings("travel", days, np.array(amounts), department="sales", counterparty="Rail")
    )


def reviewed(lines, *verdicts):
    watching = Watching(lines, "2025-10-07").through("2025-10-08")
    for verdict in verdicts:
        watching.review(watching.alerts[0], verdict)
    watching.restart()
    return [f"{alert.start:%d}" for alert in watching.through("2025-10-23").alerts]


def test_after_normal_the_like_is_quiet_but_something_much_larger_alerts():
    assert reviewed(refunds(-9_100.5, -9_300.5, -900_000), "normal") == ["07", "23"]


@pytest.mark.parametrize(("normal", "alerts"), [(2, 5), (3, 4)])
def test_three_normal_verdicts_in_an_account_speak_for_its_other_counterparties(normal, alerts):
    days = ["2025-10-01", "2025-10-07", "2025-10-13", "2025-10-17", "2025-10-23"]
    amounts = [20_100.5, 21_300.5, 22_700.5, 23_900.5, 95_000.5]
    twice = [
        postings("fees", [day, day], amount, counterparty=f"Firm {number}")
        for number, (day, amount) in enumerate(zip(days, amounts, strict=True))
    ]
    usual = [
        postings("fees", dates("W"), size, counterparty=f"Firm {number}", noise=0.3)
        for number, size in enumerate(amounts)
    ]
    watching = Watching(books(trading(), *usual, *twice), "2025-10-01").through("2025-10-14")
    for alert in [alert for alert in watching.alerts if alert.check == "duplicate"][:normal]:
        watching.review(alert, "normal")
    raised = [alert for alert in watching.through("2025-10-23").alerts if alert.check == "duplicate"]
    assert len(raised) == alerts
    assert raised[-1].actual == "95000.50"


def test_a_shutdown_that_was_normal_excuses_no_outage_weeks_later():
    lines = trading()
    for first, last in ("2025-10-06", "2025-10-10"), ("2025-11-18", "2025-11-20"):
        lines = lines[~on(lines, "supplies", first, last)]
    watching = Watching(lines, "2025-10-06").through("2025-10-15")
    watching.review(watching.alerts[0], "normal")
    alerts = watching.through("2025-11-21").alerts
    assert [f"{alert.start:%m-%d}" for alert in alerts if alert.check == "missing-batch"] == [
        "10-06",
        "11-18",
    ]


def test_a_reversed_verdict_teaches_nothing():
    assert reviewed(refunds(-9_100.5, -9_300.5), "normal", "reversed") == ["07", "15"]


@pytest.mark.parametrize(
    ("verdicts", "days"), [((), ["07"]), (("error",), ["07", "15"]), (("one-off",), ["07", "15"])]
)
def test_an_error_or_a_one_off_is_not_learned_and_so_alerts_again(verdicts, days):
    loans = postings("loans", ["2025-10-07", "2025-10-15"], np.array([51_234.56, 48_765.43]))
    assert reviewed(books(trading(), loans), *verdicts) == days


def test_lines_that_are_examined_in_parts_give_the_same_alerts(monkeypatch):
    lines, found = refunds(-9_100.5, -900_000), []
    for rows in 10**9, 5:
        monkeypatch.setattr(weighing, "ROWS_AT_ONCE", rows)
        found.append(Watching(lines.query("date >= '2025-07-01'"), "2025-10-01").through("2025-10-15").news)
    assert found[0]
    assert found[0] == found[1]


def test_a_column_counts_from_the_close_of_its_first_line_however_early_that_came():
    lines = trading().drop(columns="department")
    later = postings("supplies", "2025-10-03", 1200, department="works")
    early, punctual = (Watching(lines, "2025-10-01") for _ in range(2))
    early.add(later)
    punctual.through("2025-10-02").add(later)
    memories = [one.through("2025-10-04").raising.books.memory for one in (early, punctual)]
    sums = [memory.sums(Group.DEPARTMENT) for memory in memories]
    assert sums[0].values.tolist() == sums[1].values.tolist()
    assert set(sums[0].days) == {day_of("2025-10-03")}


def test_a_hundred_thousand_renumbered_accounts_fit_a_brokers_records():
    state, codes = State(), np.random.default_rng(0).integers(2**63, size=(100_000, 2)).tolist()
    keeper = Bookkeeper(state)
    keeper.renumber(dict(codes))
    keeper.save()
    saved = state.take_changes()
    assert max(map(len, saved.values())) <= MAX_RECORD_BYTES
    assert Bookkeeper(State(saved)).memory.first_code(np.array(codes[7][:1], np.uint64)) == codes[7][1]


def test_a_close_after_a_restart_may_bring_nothing_but_a_withdrawal():
    lines = trading().query("date < '2025-10-01'")
    watching = Watching(lines, "2025-10-01").through("2025-10-01")
    watching.restart()
    watching.reverse(lines[-1:])
    held = watching.through("2025-10-02").raising.books.memory.lines
    assert held.amount[held.part == Part.WITHDRAWN].tolist() == lines["amount"][-1:].tolist()


def test_a_late_copy_that_is_deleted_before_the_close_of_its_booking_raises_nothing():
    lines = with_rent()
    copy = lines[on(lines, "rent", "2025-10-01")]
    watching = Watching(lines, "2025-10-01").through("2025-10-02")
    watching.add(copy.assign(posted_at=pd.Timestamp("2025-10-06")))
    watching.reverse(copy)
    assert watching.through("2025-10-08").alerts == []
