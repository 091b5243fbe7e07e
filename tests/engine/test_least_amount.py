import pytest

from ledgerwatch.engine.alerts.lifecycle import Alerts
from ledgerwatch.engine.alerts.signals import alone
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.state import State


@pytest.mark.parametrize(("days", "told"), [(2, []), (3, [("opened", "60000.00")])])
def test_findings_that_are_one_alert_meet_the_least_amount_together(days, told):
    alerts, plan, news = Alerts(State({})), Plan(accounts={"fees": Account(min_amount=50_000)}), []
    for day in range(1, days + 1):
        about = {"check": "repeated-batch", "series": ["fees"], "summary": "Twice", "links": [7]}
        found = Finding(key=day, day=day, start=day, end=day, actual="20000.00", expected=0, **about)
        alerts.put(alone(found, plan, Size()))
        news += alerts.reconcile(day)
    assert [(change, alert.actual) for change, alert in news] == told
