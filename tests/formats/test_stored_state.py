from datetime import date
from decimal import Decimal

import pytest

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.packing import FORMAT, pack, unpack
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.upgrade.records import packed_as
from ledgerwatch_models.errors import InputError
from tests.engine.service import line, usual
from tests.formats import stopped


@pytest.mark.parametrize("number", stopped.RELEASED)
def test_a_service_stopped_under_each_released_format_goes_on(number):
    """It stopped on 6 March with lines queued and unread, and an incident open for the silent day before."""
    service = stopped.load(number)
    before = {event["id"]: event for event in service.read("alerts")}
    assert ("incident.opened", None, "03-05", "03-05") in service.story()

    service.send(
        [line("cash", "2025-03-03", "0.000001", id="late"), line("cash", "2025-03-06", 60, id="queued")]
    )
    service.send([line("rent", "2025-03-02", 100), line("cash", "2025-03-06", 10)])
    service.live("2025-03-06", "2025-03-06", usual(["fees", "rent", "sales"]))
    service.live("2025-03-07", "2025-04-02", usual(stopped.ACCOUNTS))

    amounts = service.amounts()
    assert [amounts["cash", day] for day in ("2025-03-03", "2025-03-06")] == [Decimal("100.000001"), 100]
    assert service.totals()["euro", "2025-03-06"]["currency"] == "EUR"
    assert service.totals()["cash", "2025-04-02"]["expected"] == "100.00"
    news = [event for event in service.read("alerts") if event["id"] not in before]
    assert len(news) + len(before) == len(service.read("alerts"))
    # The line of 10, where 100 is usual, is news of its own.
    runs = [event for event in news if event["data"].get("check") != "slipped-decimal"]
    assert {event["id"].split("-")[0] for event in runs} <= {id_.split("-")[0] for id_ in before}
    assert {("alert.withdrawn", "rent", "03-02", "03-02"), ("incident.closed", None, "03-05", "03-05")} <= {
        *service.story()
    }


def test_a_newer_format_is_refused():
    with pytest.raises(InputError, match="upgrade"):
        unpack(bytes([FORMAT + 1]) + pack(1)[1:], int)


def test_an_alert_of_the_first_release_is_updated_under_its_id():
    service = stopped.load(1)
    (open_,) = [
        alert for alert in service.alerts() if (alert["account"], alert["start"]) == ("sales", "2025-03-05")
    ]
    service.live("2025-03-06", "2025-03-06", usual(["fees", "rent"]))
    (grown,) = [alert for alert in service.alerts() if alert["alert"] == open_["alert"]]
    assert (grown["revision"], grown["end"]) == (open_["revision"] + 1, "2025-03-06")


def test_an_event_that_the_first_release_published_but_had_not_notified_is_notified_once():
    service = stopped.load(1)
    event = next(one for one in service.read("alerts") if one["type"] == "ledgerwatch.alert.opened")
    event |= {"id": "ab-1", "time": "2025-03-07T00:00:00Z", "data": event["data"] | {"alert": "ab"}}
    raised = {"type": "Raised", "day": to_day(date(2025, 3, 6)), "event": event}
    service.log[Topic.SUMMARIES, 0].append(None, packed_as(1, raised))
    service.live("2025-03-06", "2025-03-06", usual(stopped.ACCOUNTS))
    told = [one["data"] for one in service.read("notifications")]
    assert [one.get("alert") for one in told].count("ab") + any(
        "ab" in one.get("alerts", ()) for one in told
    ) == 1
    assert "ab-1" not in [one["id"] for one in service.read("alerts")]
