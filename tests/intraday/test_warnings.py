"""What is warned of, and what is not."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.warnings.replays import lines_of
from ledgerwatch.engine.days import Days, to_day
from ledgerwatch.engine.intraday.quarters import DAY, first_quarter
from ledgerwatch.engine.intraday.traffic import Traffic
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State
from ledgerwatch_models.calendar.events import Calendar, Event
from tests.intraday.shop import during, scaled, shop, story, warnings, without

FOUR = ("cards", "cash", "online", "vouchers")


def with_event(kind=""):
    return Plan(Calendar((Event("Sale", date(2025, 3, 12), date(2025, 3, 12), kind),)))


def test_an_account_that_stops_is_warned_of_once_and_the_warning_closes_when_lines_come_again():
    table = without(shop(FOUR), "03-05 10:00", "03-05 15:00", "cards")
    assert story(table) == [("03-05 10:45", "cards", "stopped"), ("03-05 15:15", "cards", "recovered")]
    data = warnings(table)[0].data
    assert (data.account, data.since, data.actual, data.expected) == (
        "cards",
        "2025-03-05T09:55:00Z",
        "24",
        "33",
    )


def test_a_feed_that_stops_is_one_warning_that_lists_its_accounts():
    table = without(shop(FOUR, source="tills"), "03-07 12:00", "03-10 08:00")
    assert story(table) == [("03-07 12:45", "feed", "stopped"), ("03-10 08:15", "feed", "recovered")]
    assert (warnings(table)[0].data.account, warnings(table)[0].data.accounts) == (None, list(FOUR))


def test_a_source_that_stops_is_named_and_its_accounts_are_not_blamed():
    tills, web = shop(FOUR[:2], source="tills"), shop(FOUR[2:], source="web")
    table = pd.concat([tills, without(web, "03-05 10:00", "03-05 15:00")])
    assert [event[1:] for event in story(table)] == [("web", "stopped"), ("web", "recovered")]


def test_stray_lines_of_other_accounts_do_not_end_the_outage_of_the_one_that_is_busy():
    strays = shop(["fees"], every="6h", hours=(12, 13))
    table = pd.concat([without(shop(), "03-05 10:00", "03-05 15:00"), strays])
    assert story(table) == [("03-05 10:45", "feed", "stopped"), ("03-05 15:15", "feed", "recovered")]
    assert warnings(table)[0].data.account == "cards"


def test_a_feed_of_sparse_accounts_is_busy_as_a_whole():
    table = shop()
    table["account"] = np.random.default_rng(0).integers(5000, size=len(table)).astype(str)
    events = story(without(table, "03-05 10:00", "03-05 15:00"))
    assert [event[1:] for event in events] == [("feed", "stopped"), ("feed", "recovered")]


@pytest.mark.parametrize(("factor", "kind"), [(0, "stopped"), (0.4, "slumped"), (2.5, "surged")])
def test_a_half_hourly_series_is_judged_by_its_money(factor, kind):
    table = scaled(shop(every="30min", hours=(0, 24)), factor, "03-12 14:00", "03-12 19:00")
    opened, closed = warnings(table)
    assert (opened.data.kind, opened.data.account, closed.data.outcome) == (kind, "cards", "recovered")
    assert "2025-03-12T14:00" < opened.time <= "2025-03-12T15:00:00Z" < "2025-03-12T19:00" < closed.time


def test_one_large_line_or_one_missing_row_is_no_warning():
    table = scaled(shop(every="30min", hours=(0, 24)), 50, "03-12 14:00", "03-12 14:01")
    assert story(without(table, "03-05 10:00", "03-05 10:01")) == []


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(lambda: shop(FOUR, every="D", hours=(0, 1)), id="dates only"),
        pytest.param(lambda: shop(FOUR, every="h", hours=(23, 24)), id="daily totals"),
        pytest.param(lambda: shop(FOUR, every="2min", hours=(1, 4)), id="nightly batch"),
        pytest.param(lambda: shop(every="3h"), id="sparse"),
    ],
)
def test_a_ledger_that_is_not_busy_through_the_day_never_warns(table):
    assert story(without(table(), "03-05", "03-09")) == []


def test_lines_with_dates_only_are_not_kept():
    state = State()
    traffic = Traffic(Days("Asia/Kolkata"), state)
    traffic.add(lines_of(shop(FOUR, "D", (0, 1), "Asia/Kolkata"), Days("Asia/Kolkata")), 0, range(0))
    traffic.save()
    assert state.size() == 0


def test_nights_and_weekends_are_no_stop_but_a_morning_that_does_not_begin_is():
    events = story(without(shop(weekdays=5), "03-10", "03-10 11:00"))
    assert events == [("03-10 08:45", "feed", "stopped"), ("03-10 11:15", "feed", "recovered")]


def test_a_holiday_may_be_silent():
    table = without(shop(), "03-12", "03-13")
    assert (len(story(table)), story(table, plan=with_event("holiday"))) == (2, [])


def test_an_event_may_surge_but_not_fall_back_halfway():
    table = scaled(shop(), 4, "03-12", "03-13")
    assert (story(table)[0][2], story(table, plan=with_event())) == ("surged", [])
    broken = scaled(shop(), 4, "03-12", "03-12 14:00")
    assert story(broken, plan=with_event())[0][1:] == ("cards", "slumped")


@pytest.mark.parametrize("hours", [(0, 24), (8, 20)])
@pytest.mark.parametrize(("zone", "day"), [("America/New_York", "03-09"), ("Australia/Sydney", "04-06")])
def test_a_change_of_clocks_is_an_ordinary_day(zone, day, hours):
    last = date(2025, 4, 8)
    table = shop(every="10min", hours=hours, zone=zone, last=last)
    assert story(table, last=last) == []
    opened, _ = warnings(without(table, f"{day} 12:00", f"{day} 16:00"), last=last)
    assert f"{pd.Timestamp(opened.time).tz_convert(zone):%m-%d %H}" == f"{day} 12"


def test_a_flow_that_often_pauses_is_warned_of_only_for_longer():
    table, random = shop(FOUR), np.random.default_rng(3)
    pauses = pd.date_range("2025-01-27 09:00", "2025-03-13") + pd.to_timedelta(
        random.integers(9, size=45), "h"
    )
    for start in pauses:
        table = without(table, f"{start:%m-%d %H:%M}", f"{start + pd.Timedelta('1h'):%m-%d %H:%M}", "cards")
    events = story(without(table, "03-14 10:00", "03-14 16:00", "cards"))
    assert [(time[:5], subject) for time, subject, _ in events] == [("03-14", "cards")] * 2


def test_the_busiest_accounts_are_followed_however_many_came_before_them():
    crowd, busy = shop([f"a{number}" for number in range(300)], "45min"), shop(every="2min")
    days, traffic = Days(), Traffic(Days(), State())
    for table in crowd, busy:
        traffic.add(lines_of(table[during(table, "03-03", "03-04")], days), 0, range(0))
    names = [traffic.flows[number].name for number in range(len(traffic.flows))]
    start = days.end(20149) // 900_000
    assert (len(names), traffic.read(start, start + 96)["lines"][names.index("cards")].sum()) == (101, 360)


def test_accounts_that_are_equally_busy_do_not_take_turns_to_be_followed():
    table, traffic = shop([f"a{number}" for number in range(600)], "10min"), Traffic(Days(), State())
    table, followed = table[during(table, "03-03", "03-06")], []
    for day, lines in table.groupby(table["timestamp"].dt.floor("D")):
        for _, batch in lines.groupby(lines["timestamp"].dt.floor("2h")):
            traffic.add(lines_of(batch, Days()), 0, range(0))
            followed.append([traffic.flows[number].name for number in range(1, len(traffic.flows))])
        end = first_quarter(Days(), to_day(day.date()) + 1)
        traffic.flows.weigh(traffic.read(end - 7 * DAY, end)["lines"])
    assert len(followed[0]) == 100
    assert followed == [followed[0]] * 18
