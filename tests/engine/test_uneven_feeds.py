"""Feeds that are filtered, batched or back-dated, and forecasters that fall behind."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_name
from tests.engine.service import LIVE, Service, days, line, steady, usual

FEW = ["cash", "fees", "sales"]


@pytest.mark.parametrize(("unread_for", "closed"), [(0, "2025-03-02"), (90_000, "2025-03-01")])
def test_filtered_messages_hold_no_day_open_unless_they_are_read_late(unread_for, closed):
    service = Service(steady(FEW), source={"ignore": {"status": "pending"}})
    service.live(LIVE, LIVE, usual(FEW))
    service.wait("2025-03-03T00:55")
    for _ in range(20):
        service.send([line("cash", "2025-03-03", 1, status="pending")], partition=1)
        service.now += unread_for
        service.routes[1].step(service.now)
        service.settle(routes=service.routes[:1])
        service.now += 30_000
    assert service.closed() == closed


def test_an_alert_restated_while_the_forecaster_is_behind_is_notified_in_order():
    service = Service(steady(FEW), deadline_minutes=30 * 24 * 60)
    service.live(LIVE, "2025-03-30", usual(FEW))
    service.forecasting = False
    service.live("2025-03-31", "2025-04-02", usual(FEW))
    service.send([line("cash", "2025-03-31", 900)])
    service.settle()
    service.alert_stages[0].restart()
    service.forecasting = True
    service.settle()
    assert [event["type"] for event in service.read("notifications")] == [
        "ledgerwatch.alert.opened",
        "ledgerwatch.alert.closed",
    ]


def test_a_late_row_before_the_forecaster_has_started_leaves_its_day_unscored():
    service = Service(steady(FEW))
    service.forecasting = False
    service.live(LIVE, "2025-03-03", usual(FEW))
    service.send([line("cash", "2025-03-02", 5)])
    service.settle()
    total = service.totals()["cash", "2025-03-02"]
    assert (total["amount"], total["status"]) == ("105.00", "unscored")


@pytest.mark.parametrize("dated", ["2025-01-31", "2025-02-01"], ids=["a large one", "on an empty day"])
def test_a_back_dated_journal_does_not_start_the_feed_inside_the_history(dated):
    service = Service(steady(FEW, lambda day: 100 * (day.weekday() < 5)), now="2025-03-03")
    service.send([line("fees", dated, 400)])
    service.live("2025-03-03", "2025-03-04", usual(FEW))
    assert service.story() == []
    assert service.totals()["cash", "2025-03-04"]["expected"] == "100.00"


def test_a_late_row_does_not_turn_the_gap_after_the_history_into_empty_days():
    service = Service(steady(FEW), now="2025-03-25")
    service.live("2025-03-25", "2025-03-27", usual(FEW))
    service.send([line("fees", "2025-03-02", 4)])
    service.settle()
    cash = (
        service.schedule.histories.of("")
        .before(to_day(date(2025, 3, 28)), ["cash"], to_day(date(2025, 3, 26)))
        .history.amounts[0]
    )
    np.testing.assert_array_equal(cash[-28:], [100] + [np.nan] * 25 + [100] * 2)


def test_friday_s_batch_is_waited_for_when_it_always_comes_on_monday():
    past = steady(FEW, lambda day: 100 * (day.weekday() < 5), late=lambda day: 2 * (day.weekday() == 4))
    service = Service(past)
    for day in days("2025-03-03", "2025-03-17"):
        booked = day + timedelta(3 if day.weekday() == 4 else 1)
        if day.weekday() < 5:
            service.wait(f"{booked}T00:30")
            service.send(line(one, day, 100, timestamp=str(day), posted_at=f"{booked}T00:30Z") for one in FEW)
            service.wait(minutes=2)
    assert service.story() == []
    assert service.totals()["cash", "2025-03-14"]["status"] == "scored"


@pytest.mark.parametrize(
    ("account", "fields", "shown"),
    [("sales", {"currency": "USD"}, "'sales' in USD"), ("4000", {}, "'4000' in no currency")],
)
def test_a_history_that_names_accounts_otherwise_holds_scoring_until_it_is_replaced(account, fields, shown):
    service = Service(steady(["sales"]))
    service.live(LIVE, "2025-03-05", lambda day: [line(account, day, 100, **fields)])
    assert f"The feed has {shown}, and the history 'sales' in no currency" in service.schedule.obstacle()
    assert service.alerts() == []

    service.assignment = replace(service.assignment, seed=steady([series_name(account, **fields)]))
    service.restart_forecaster()
    service.settle()
    assert [total["status"] for total in service.totals().values()] == ["scored"] * 5
    assert service.alerts() == []
