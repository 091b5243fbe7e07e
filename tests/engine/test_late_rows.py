"""A late row counts once however far back it is dated, or a person is told."""

from datetime import date

import pytest

from ledgerwatch.database import uncounted
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.messages import PlanPart
from ledgerwatch.engine.stored import ToDatabase
from ledgerwatch.pipeline.storing import Storing
from ledgerwatch.pipeline.topics import Topic, read_message
from tests.engine.service import LIVE, Service, line, steady, usual

ACCOUNTS = ["cash", "fees"]


def running(until="2025-03-12", **options):
    service = Service(steady(ACCOUNTS), sources=1, partitions=1, restatement_days=3, **options)
    service.send([line("cash", LIVE, 5, id="first")])
    service.live(LIVE, until, usual(ACCOUNTS))
    return service


def sent(service, *messages):
    service.send(messages)
    service.settle()
    for runner in service.runners:
        runner.restart()


def test_an_archived_day_takes_a_new_row_once_and_knows_its_old_rows():
    service = running(until="2025-05-10")
    before = service.totals()["cash", "2025-03-01"]
    for _ in range(2):
        sent(service, line("cash", LIVE, 50_000, id="audit"), line("cash", LIVE, 5, id="first"))
    service.live("2025-05-11", "2025-05-17", usual(ACCOUNTS))
    sent(service, line("cash", LIVE, 50_000, id="audit"))
    after = service.totals()["cash", "2025-03-01"]
    assert (after["amount"], after["count"], after["revision"]) == ("50105.00", 3, before["revision"] + 1)
    assert after["expected"] == before["expected"]
    assert service.read("rejected") == []


def test_the_checks_and_the_database_learn_how_late_a_row_is():
    service = running()
    service.log[Topic.DATABASE, 0].take()
    sent(service, line("fees", "2023-03-13", 9))
    counted = read_message(service.log[Topic.DATABASE, 0].take()[0], ToDatabase | PlanPart)
    assert counted.late.tolist() == [(date(2025, 3, 13) - date(2023, 3, 13)).days]


def test_an_archived_id_is_corrected_on_its_day_and_a_late_one_wherever_it_moves():
    service = running(source={"repeated_ids": "replace"})
    sent(service, line("cash", LIVE, 8, id="first"), line("fees", "2025-03-02", 70, id="mistyped"))
    sent(service, line("fees", "2025-03-12", 70, id="mistyped"))
    amounts = service.amounts()
    assert amounts["cash", "2025-03-01"] == 108
    assert (amounts["fees", "2025-03-02"], amounts["fees", "2025-03-12"]) == (100, 170)


def test_an_archived_id_may_be_used_again_on_a_later_day():
    service = running()
    sent(service, line("cash", "2025-03-12", 30, id="first"))
    assert (service.amounts()["cash", "2025-03-01"], service.amounts()["cash", "2025-03-12"]) == (105, 130)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_rows_that_cannot_be_counted_are_one_alert_and_their_month_shows_it(database):
    service = running(archive_megabytes=0)
    sent(service, line("cash", "2025-03-02", 50_000), line("fees", "2025-03-03", -20))
    service.live("2025-03-13", "2025-03-14", usual(ACCOUNTS))
    notified = [
        event["data"] for event in service.read("notifications") if event["data"]["start"] > str(LIVE)
    ]
    assert {alert["summary"].partition(".00")[0] for alert in notified} == {
        "2 lines of March 2025, worth 50,000"
    }
    log = service.log[Topic.DATABASE, 0]
    Storing(database, "test").write(log.take(), log.end)
    with database.reading() as connection:
        (alert,) = uncounted.in_month(connection, to_day(LIVE))
        assert uncounted.in_month(connection, to_day(date(2025, 2, 1))) == []
    assert (alert.count, alert.debits, alert.credits, alert.severity) == (2, "50000.00", "20.00", "major")
