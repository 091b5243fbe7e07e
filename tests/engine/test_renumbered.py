"""An account that is `formerly` another is forecast from that one's totals."""

from datetime import date

import numpy as np
import pytest

from ledgerwatch.engine.aggregate.route import partition_of
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.forecast import history
from ledgerwatch.engine.forecast.schedule import Schedule, ToForecaster
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.pipeline.topics import Topic, read_message
from tests.engine.service import LIVE, Service, days, steady, usual

OTHERS = ["cash", "fees", "sales"]
RENUMBERED = Plan(accounts={"6225": Account(formerly="6220"), "6230": Account(formerly="6225")})


def trade(day):
    code = "6220" if day < date(2025, 3, 4) else "6225" if day < date(2025, 3, 10) else "6230"
    return usual([*OTHERS, code], **{"6225": {"03-06": 900}})(day)


def judged(service, account):
    own = [total for (name, _), total in sorted(service.totals().items()) if name == account]
    return [(total["date"][5:], total.get("expected")) for total in own]


def test_a_new_code_is_scored_from_its_first_day_and_the_old_one_s_silence_is_quiet():
    service = Service(steady([*OTHERS, "6220"]), plan=RENUMBERED)
    service.live(LIVE, "2025-03-11", trade)
    assert judged(service, "6225")[:2] == [("03-04", "100.00"), ("03-05", "100.00")]
    assert judged(service, "6230") == [("03-10", "100.00"), ("03-11", "100.00")]
    assert [(alert["account"], alert["start"]) for alert in service.alerts()] == [("6225", "2025-03-06")]


def test_declared_afterwards_it_is_scored_from_the_next_day():
    service = Service(steady([*OTHERS, "6220"]))
    service.live(LIVE, "2025-03-04", trade)
    service.plan = RENUMBERED
    service.live("2025-03-05", "2025-03-05", trade)
    assert judged(service, "6225") == [("03-04", None), ("03-05", "100.00")]


@pytest.mark.parametrize(("former", "known_days"), [((), 0), ({"6220"}, 3)])
def test_a_forecaster_keeps_an_earlier_code_of_another_partition(monkeypatch, former, known_days):
    monkeypatch.setattr(history, "SAMPLE_SIZE", 1)
    accounts = ["6220", *(f"account-{number}" for number in range(200))]
    service = Service(partitions=4, now="2025-03-04T12:00")
    service.send(one for day in days(LIVE, "2025-03-04") for one in usual(accounts)(day))
    service.wait(minutes=2)
    home = partition_of("6220", 4)
    share = Schedule(service.rules, frozenset({(home + 1) % 4}), service.assignment, former)
    for number in sorted(range(4), key=home.__eq__):
        for message in service.log[Topic.HISTORY, number].messages:
            share.hear(number, read_message(message.value, ToForecaster))
    share.histories.follow(RENUMBERED)
    assert (
        np.sum(share.histories.of("").only(to_day(LIVE) + 3, ["6225"], 0).history.amounts == 100)
        == known_days
    )
