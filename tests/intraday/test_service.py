"""Warnings in the whole service, live and in a backtest."""

import json
from datetime import date
from pathlib import Path

import jsonschema
import msgspec
import pandas as pd
import pytest

from benchmarks.warnings.replays import lines_of
from ledgerwatch.engine.aggregate.past import total
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import read_notification
from ledgerwatch.engine.rules import Rules
from ledgerwatch.offline.replay import replay
from ledgerwatch.pipeline.topics import Topic
from tests.engine.service import Service, ms
from tests.intraday.records import event
from tests.intraday.shop import during, shop, without
from tests.ops.events import NOW
from tests.ops.test_notices import Desk
from tests.plain_forecasts import PlainForecasts

SHOP = shop(("cards", "cash", "online"), "15min")
SCHEMA = json.loads((Path(__file__).parents[2] / "docs/schemas/warnings.json").read_text())


def seed(until):
    chunks = [lines_of(SHOP[during(SHOP, "01-01", until)], Days())]
    return Seed(total(chunks, Rules()), lambda: chunks)


def started():
    """On the morning of 7 March, its second day."""
    service = Service(seed("03-06"), now="2025-03-06T19:45")
    service.send(messages(SHOP[during(SHOP, "03-06", "03-07")]))
    service.wait("2025-03-07T07:00")
    return service


def messages(table):
    rows = table.sort_values("timestamp").itertuples()
    return [
        {"account": r.account, "timestamp": r.timestamp.isoformat(), "amount": str(r.amount)} for r in rows
    ]


def run(service, table, until, every="30min", between=lambda: None):
    """Sends what has been booked at each of these intervals."""
    for now in pd.date_range(pd.Timestamp(service.now, unit="ms", tz="UTC"), f"2025-{until}Z", freq=every)[
        1:
    ]:
        before = pd.Timestamp(service.now, unit="ms", tz="UTC")
        service.wait(now.isoformat())
        service.send(messages(table[table["timestamp"].between(before, now, "right")]))
        service.settle()
        between()
    return service


def in_backtest(table):
    chunks, period = [lines_of(table, Days())], (date(2025, 3, 7), date(2025, 3, 12))
    return replay(chunks, total(chunks, Rules()), period, Rules(), Plan(), PlainForecasts())


@pytest.mark.parametrize("until", ["03-08 11:00", "03-10 11:00"])
def test_a_feed_that_stops_at_noon_is_one_incident_that_says_so(until):
    replayed = in_backtest(without(SHOP, "03-07 12:00", until))
    assert {one.subject for one in replayed.notifications} == {replayed.warnings[-1].data.alert}
    incident = replayed.notifications[0].data
    assert (incident.silent, incident.stopped) == (True, "2025-03-07T11:45:00Z")
    assert incident.summary.startswith("The feed stopped at 11:45 UTC on 2025-03-07")
    assert [one.change for one in replayed.notifications].count("opened") == 1
    assert [(one.time, one.data.outcome) for one in replayed.warnings] == [
        ("2025-03-07T12:30:00Z", None),
        ("2025-03-08T00:00:00Z", "handed-over"),
    ]


def test_a_backtest_does_not_take_the_end_of_its_file_for_a_stop():
    assert in_backtest(shop(hours=(0, 24), last=date(2025, 3, 12))).warnings == []


def test_live_a_stop_is_notified_once_however_often_the_stages_are_rebuilt():
    table, service, desk, firing = (
        without(SHOP, "03-07 12:00", "03-08 08:00"),
        started(),
        Desk(),
        [],
    )
    heard = []

    def deliver():
        for runner in service.partitions[0], service.alert_stages[0]:
            runner.restart()
        news = list(map(read_notification, service.log[Topic.NOTIFICATIONS, 0].take()))
        heard.extend(news)
        desk.round(*news, after=service.now - NOW)
        firing.extend(posted for (posted,) in desk.sent.firing.values())

    run(service, table, "03-07 13:00", "15min", deliver)
    run(service, table, "03-08 02:00", "1h", deliver)
    opened, closed = service.read("warnings")
    for one in opened, closed:
        jsonschema.validate(one, SCHEMA)
    assert opened["data"] == json.loads(msgspec.json.encode(in_backtest(table).warnings[0].data))
    assert closed["data"]["alert"] == heard[-1].data.incident
    assert {json.dumps(posted.labels) for posted in firing} == {json.dumps(firing[0].labels)}
    assert firing[0].labels["alertname"] == "LedgerWarning"
    assert firing[-1].annotations["summary"].startswith("The feed stopped at 11:45")


def test_a_worker_that_is_catching_up_warns_of_nothing_but_finds_the_same_incident():
    service, table = started(), without(SHOP, "03-07 12:00", "03-08 08:00")
    service.now = ms("2025-03-09T12:00")
    service.send(messages(table[during(table, "03-07", "03-09 12:00")]))
    service.settle()
    assert service.read("warnings") == []
    assert service.read("notifications")[0]["data"]["stopped"] == "2025-03-07T11:45:00Z"


def test_a_stop_that_an_incident_has_told_of_is_not_warned_of_afterwards():
    """On its first day a service has no history yet, so the incident comes first."""
    service = Service(seed("03-07"), now="2025-03-07T11:45")
    service.send(messages(SHOP[during(SHOP, "03-07", "03-07 12:00")]))
    for when in "03:00", "10:00":
        service.wait(f"2025-03-08T{when}")
    assert [one["type"] for one in service.read("notifications")] == ["ledgerwatch.incident.opened"]


def test_a_feed_that_delivers_true_times_in_batches_is_not_warned_of_between_them():
    service = started()
    for hour in range(10, 20, 2):
        for minutes in range(-90, 1, 30):
            service.wait((pd.Timestamp(2025, 3, 7, hour) + pd.Timedelta(minutes=minutes)).isoformat())
        service.send(messages(SHOP[during(SHOP, f"03-07 {hour - 2}:00", f"03-07 {hour}:00")]))
    # Until its first batch has come, it is a feed that has not begun the day.
    assert [one["time"][11:16] for one in service.read("warnings")] == ["08:30", "10:15"]


def test_a_warning_resolves_when_its_flow_recovers():
    desk = Desk()
    assert desk.round(event(), after=ms("2025-03-10T12:46") - NOW) == ["firing"]
    labels, recovered = desk.sent.alerts[0].labels, event("2025-03-10T14:00:00Z", outcome="recovered")
    assert desk.round(recovered, after=ms("2025-03-10T14:01") - NOW) == ["resolved"]
    assert desk.sent.alerts[0].labels == labels


def test_a_warning_that_is_heard_hours_late_is_left_to_the_days_alert():
    desk, handed = Desk(), event(outcome="handed-over", alert="00000000000000bb")
    assert (desk.round(event(), handed, after=ms("2025-03-10T18:00") - NOW), list(desk.notices)) == ([], [])
