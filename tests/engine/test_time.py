"""When days close, and what late and early rows do."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

from ledgerwatch.engine.days import to_day
from tests.engine.service import LIVE, Service, days, line, steady, usual

FEW = ["cash", "fees", "sales"]
MANY = [f"account-{number}" for number in range(12)]


def running(accounts=FEW, until="2025-03-05", changed=None, **options):
    service = Service(steady(accounts), **options)
    service.live(LIVE, until, usual(accounts, **changed or {}))
    return service


def test_a_day_closes_only_after_its_grace_period():
    service = running()
    service.live("2025-03-06", "2025-03-06", usual(FEW))
    service.wait("2025-03-07T12:00")
    service.send(usual(FEW)("2025-03-07"))
    service.wait("2025-03-08T00:58")
    assert service.closed() == "2025-03-06"
    service.send([line("cash", "2025-03-07", 5, at="23:59")])
    service.wait("2025-03-08T02:02")
    total = service.totals()["cash", "2025-03-07"]
    assert (total["amount"], total["revision"], total["status"]) == ("105.00", 1, "scored")


def test_a_busy_account_that_stops_closes_at_zero_and_alerts():
    service = running(changed={"sales": {"03-05": 0}})
    assert service.totals()["sales", "2025-03-05"]["amount"] == "0.00"
    assert service.story() == service.story("notifications") == [("alert.opened", "sales", "03-05", "03-05")]


def test_a_feed_that_stops_is_one_incident():
    service = running(MANY)
    service.live("2025-03-06", "2025-03-08", lambda day: [])
    assert service.closed() == "2025-03-08"
    assert len(service.alerts()) == 12
    (notified,) = service.read("notifications")
    assert notified["type"] == "ledgerwatch.incident.opened"
    assert (notified["data"]["silent"], notified["data"]["count"]) == (True, 12)
    assert notified["data"]["summary"].startswith("The feed was silent on 2025-03-06")

    service.live("2025-03-09", "2025-03-10", usual(MANY))
    assert service.story("notifications")[1:] == [("incident.closed", None, "03-06", "03-08")]


def test_days_close_though_a_partition_is_empty_or_goes_quiet():
    service = Service(steady(FEW), sources=3)
    service.wait("2025-03-01T12:00")
    service.send([line("cash", LIVE, 0)], partition=1)
    for day in days(LIVE, "2025-03-04"):
        service.wait(f"{day}T12:00")
        service.send(usual(FEW)(day), partition=0)
    service.wait(minutes=2)
    assert (service.closed(), service.story()) == ("2025-03-03", [])


def test_no_day_closes_before_the_first_line():
    service = Service(steady(FEW))
    service.wait(days=5)
    assert service.read("totals") == []


def test_a_backlog_with_one_partition_far_behind_closes_nothing_early():
    service = Service(steady(FEW), now="2025-04-01T12:00")
    for day in days(LIVE, "2025-04-01"):
        for partition in 0, 1:
            service.send([line(account, day, 40 + 20 * partition) for account in FEW], partition)
    service.routes[1].step(service.now, limit=10)
    for _ in range(3):
        service.settle(routes=service.routes[:1])
        service.now += 120_000
    assert service.closed() is None
    service.settle()
    assert (service.closed(), service.story()) == ("2025-03-31", [])
    assert set(service.amounts().values()) == {100}


def test_a_pause_in_a_replay_does_not_jump_to_today():
    service = Service(steady(FEW), now="2026-06-01")
    feed = usual(FEW, cash={"04-20": 900})
    for burst in days(LIVE, "2025-03-20"), days("2025-03-21", "2025-04-19"), days("2025-04-20", "2025-05-10"):
        service.send(message for day in burst for message in feed(day))
        service.wait(minutes=30)
        assert service.closed() == str(burst[-2])
    assert service.story() == [
        (f"alert.{change}", "cash", "04-20", "04-20") for change in ("opened", "closed")
    ]
    assert service.read("rejected") == []


def test_a_snapshot_in_random_order_that_overlaps_the_history_is_counted_once():
    service = Service(steady(FEW), now="2025-03-17T15:00", source={"debezium": True})
    rows = [row for day in days("2023-03-17", "2025-03-17") for row in usual(FEW, fees={"03-12": 700})(day)]
    random.Random(0).shuffle(rows)
    for at in range(0, len(rows), 500):
        for row in rows[at : at + 500]:
            source = {"snapshot": "last" if row is rows[-1] else "true", "lsn": 1}
            service.send([(row["id"].encode(), {"op": "r", "after": row, "source": source})])
        assert service.closed() is None
        service.wait(minutes=5)
    service.wait(minutes=5)
    assert (service.closed(), service.read("rejected")) == ("2025-03-16", [])
    expected = {(row["account"], row["timestamp"][:10]): Decimal(row["amount"]) for row in rows}
    assert service.amounts() == {key: amount for key, amount in expected.items() if key[1] < "2025-03-17"}
    assert service.totals()["cash", "2025-03-16"]["expected"] == "100.00"
    assert ("alert.opened", "fees", "03-12", "03-12") in service.story()


def test_days_before_a_chosen_start_are_history_only():
    service = Service(steady(FEW), now="2025-07-01", earliest=to_day(date(2025, 5, 1)))
    service.send(line(account, day, 300) for day in days(LIVE, "2025-05-03") for account in FEW)
    service.wait(minutes=2)
    totals = service.totals()
    assert (totals["cash", "2025-04-30"]["status"], totals["cash", "2025-05-01"]["expected"]) == (
        "warming-up",
        "300.00",
    )
    assert service.story() == []


def test_a_feed_that_begins_in_the_middle_of_a_day_of_the_history_is_scored_from_the_next():
    service = Service(steady(FEW), now="2025-07-01")
    service.send([line("cash", "2025-02-26", 40, at="20:00")])
    service.send(message for day in days("2025-02-27", "2025-03-03") for message in usual(FEW)(day))
    service.wait(minutes=2)
    assert [service.totals()["cash", f"2025-02-{day}"]["status"] for day in (26, 27)] == [
        "warming-up",
        "scored",
    ]
    assert service.story() == []


def test_rows_dated_ahead_move_no_clock():
    service = running()
    service.send([line("cash", "2025-04-01", -30), line("cash", "2099-01-01", 1)] * 2)
    service.wait(minutes=5)
    assert service.closed() == "2025-03-05"
    assert {
        (one["code"], "after the message was written" in one["reason"]) for one in service.read("rejected")
    } == {("date", True)}
    service.live("2025-03-06", "2025-04-01", usual(FEW))
    assert service.amounts()["cash", "2025-04-01"] == 70


@pytest.mark.parametrize("late", [3, 90])
def test_a_late_row_restates_its_day_and_opens_updates_or_withdraws(late):
    until = date(2025, 3, 4) + timedelta(late - 1)
    service = running(until=until, changed={"cash": {"03-04": 0}, "fees": {"03-04": 500}})
    told = len(service.story())
    service.send(
        [line(account, "2025-03-04", amount) for account, amount in zip(FEW, (100, 50, 800), strict=True)]
    )
    service.settle()
    assert [service.amounts()[account, "2025-03-04"] for account in FEW] == [100, 550, 900]
    assert service.totals()["cash", "2025-03-04"]["revision"] == 2
    assert sorted(news[:2] for news in service.story()[told:]) == [
        ("alert.closed", "sales"),
        ("alert.opened", "sales"),
        ("alert.updated", "fees"),
        ("alert.withdrawn", "cash"),
    ]
    assert [(alert["account"], alert["actual"]) for alert in service.alerts()] == [
        ("fees", "550.00"),
        ("sales", "900.00"),
    ]


def test_a_row_of_a_forgotten_day_is_rejected_with_its_place():
    service = running(until="2025-03-20", restatement_days=10, archive_megabytes=0)
    offset = service.log["transactions", 1].end
    service.send([line("cash", "2025-03-09", 7, id="old"), line("cash", "2025-03-10", 7)], partition=1)
    service.settle()
    (rejected,) = service.read("rejected")
    assert rejected == {
        "code": "too_late",
        "reason": "its day is no longer remembered, so there is no telling whether it was counted before",
        "topic": "transactions",
        "partition": 1,
        "offset": offset,
        "content": "old, cash, 2025-03-09, 7.00",
    }
    assert [service.amounts()["cash", day] for day in ("2025-03-09", "2025-03-10")] == [100, 107]


@pytest.mark.parametrize(
    ("ledger", "timestamp", "day"),
    [
        ({"zone": "America/New_York"}, "2025-03-10T03:30:00Z", "2025-03-09"),
        ({"zone": "America/New_York"}, "2025-11-03T04:30:00Z", "2025-11-02"),
        ({"zone": "Europe/Paris", "cutoff": "17:00"}, "2025-03-10T17:01:00+01:00", "2025-03-11"),
        ({"zone": "Europe/Paris", "cutoff": "17:00"}, "2025-03-10T16:59:00+01:00", "2025-03-10"),
        ({"zone": "Pacific/Kiritimati", "cutoff": "17:00"}, "2025-03-09", "2025-03-09"),
        ({"zone": "Pacific/Pago_Pago"}, "2025-03-09", "2025-03-09"),
    ],
)
def test_zone_and_cut_off_decide_the_day(ledger, timestamp, day):
    service = Service(now="2025-12-01", **ledger)
    service.send([line("cash", day, 1, timestamp=timestamp)])
    service.wait(days=3)
    assert service.amounts() == {("cash", day): 1}
