"""What the alert stage tells the deliver stage of verdicts and corrections."""

from datetime import date

from ledgerwatch.engine.alerts.incidents import Incidents, Notification
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Corrected
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Reviewed
from tests.ops.events import TODAY, alert

DAY = to_day(TODAY) - 1


def told(news):
    return [one.event.type.removeprefix("ledgerwatch.") for one in news if isinstance(one, Notification)]


def verdict(id_, word):
    return Reviewed(1, alert("opened", alert=id_).data, word)


def test_a_verdict_on_an_alert_that_is_not_yet_notified_comes_after_it():
    incidents = Incidents(Rules(), State())
    assert incidents.hear(DAY, alert("opened", alert="0a")) + incidents.review(verdict("0a", "error")) == []
    assert told(incidents.settle(DAY, silent=False, watched=10)) == ["alert.opened", "alert.reviewed"]
    assert told(incidents.review(verdict("0a", "reversed"))) == ["alert.reopened"]


def test_an_incident_is_resolved_with_the_last_of_its_alerts_however_long_that_takes():
    incidents, ids = Incidents(Rules(), State()), ["0a", "0b", "0c"]
    for id_ in ids:
        incidents.hear(DAY, alert("opened", alert=id_))
        incidents.hear(DAY, alert("closed", alert=id_))
    assert told(incidents.settle(DAY, silent=True, watched=3)) == ["incident.opened", "incident.closed"]
    incidents.settle(DAY + 400, silent=False, watched=3)

    corrected = alert("updated", alert="0b", corrected=Corrected(date(2026, 1, 3), "C1"))
    assert incidents.review(verdict("0a", "normal")) + incidents.hear(DAY, corrected) == []
    assert told(incidents.hear(DAY, alert("withdrawn", alert="0c"))) == ["incident.reviewed"]
    assert told(incidents.review(verdict("0a", "reversed"))) == ["incident.reopened"]
    assert told(incidents.review(verdict("0a", "error"))) == ["incident.reviewed"]
    assert incidents.review(verdict("0b", "error")) == []


def test_an_incident_that_was_withdrawn_comes_back_with_one_of_its_alerts():
    incidents, ids = Incidents(Rules(), State()), ["0a", "0b"]
    for id_ in ids:
        incidents.hear(DAY, alert("opened", alert=id_))
        incidents.hear(DAY, alert("withdrawn", alert=id_))
    assert told(incidents.settle(DAY, silent=True, watched=2)) == ["incident.opened", "incident.withdrawn"]
    incidents.hear(DAY + 1, alert("opened", alert="0a", revision=3))
    incidents.hear(DAY + 1, alert("closed", alert="0a", revision=4))
    assert told(incidents.settle(DAY + 1, silent=False, watched=2)) == ["incident.opened", "incident.closed"]
