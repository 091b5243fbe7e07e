"""Verdicts reach the stages at least once."""

import json

from ledgerwatch.engine.published import read_event
from ledgerwatch.engine.stored import Reviewed
from ledgerwatch.pipeline.decisions import addressed
from tests.engine.service import Service, steady, usual


def test_a_verdict_that_is_passed_on_again_is_notified_once():
    service = Service(steady(["cash"]))
    service.live("2025-03-01", "2025-03-08", usual(["cash"], cash={"03-03": 900}))
    alert = read_event(json.dumps(service.read("alerts")[-1]).encode()).data
    for _ in range(2):
        for address, value in addressed([Reviewed(1, alert, "error")]):
            service.log[address].append(None, value, service.now)
        service.settle()
        service.alert_stages[0].restart()
    assert [event["type"] for event in service.read("notifications")].count("ledgerwatch.alert.reviewed") == 1
