"""What Alertmanager is told, with the time passed in."""

import json
from datetime import date

import pytest

from ledgerwatch.engine.published import read_event
from ledgerwatch.engine.state import State
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.delivery import gauges
from ledgerwatch.runtime.delivery.notices import Notices
from ledgerwatch.settings import Settings
from tests.engine.service import Service, ms, steady, usual
from tests.ops.events import DAY, MINUTE, NOW, alert, incident


class Desk:
    """Notices that are read back from their saved state before every step, as after a hand-over."""

    def __init__(self, **alertmanager):
        self.settings, self.saved = Settings(alertmanager={"urls": ["http://a"]} | alertmanager), {}

    def round(self, *events, after=0, accepted=(True,)):
        state, now = State(self.saved), NOW + after
        self.notices = Notices(self.settings, state)
        for event in events:
            self.notices.hear(event, now)
        self.sent = self.notices.review(now)
        self.notices.record(self.sent, list(accepted), now)
        self.saved = {key: value for key, value in (self.saved | state.take_changes()).items() if value}
        return ["firing"] * len(self.sent.firing) + ["resolved"] * len(self.sent.resolved)


def test_an_alert_is_renewed_while_open_then_resolved_once_and_forgotten():
    desk = Desk()
    assert desk.round(alert("opened")) == ["firing"]
    assert desk.round(after=30 * DAY) == ["firing"]
    assert desk.sent.alerts[0].ends_at.timestamp() * 1000 == NOW + 37 * DAY
    assert desk.round(alert("closed", closed_ago=-30), after=31 * DAY) == ["resolved"]
    assert desk.round(alert("updated", -29, closed_ago=-30), after=31 * DAY + MINUTE) == []
    assert desk.saved.keys() == {"stop"}


def test_a_change_of_severity_or_owner_changes_no_label():
    desk = Desk()
    desk.round(alert("opened", owner="treasury", currency="EUR"))
    desk.round(alert("updated", severity="major", owner="sales", currency="EUR"), after=DAY)
    (posted,) = desk.sent.alerts
    assert posted.labels == {
        "alertname": "LedgerAlert",
        "id": "9f2c41d07b6e",
        "ledger": "ledgerwatch",
        "account": "1010-cash",
        "currency": "EUR",
        "owner": "treasury",
        "severity": "minor",
    }
    assert posted.annotations["current_severity"] == "major"


def test_with_escalate_an_alert_that_becomes_major_gains_a_twin_that_is_held_and_resolves_with_it():
    desk = Desk(escalate=True)

    def severities():
        return [posted.labels["severity"] for posted in desk.sent.alerts]

    desk.round(alert("opened"))
    desk.round(alert("updated", severity="moderate"), after=DAY)
    assert severities() == ["minor"]
    ended = alert("closed", severity="major", closed_ago=-1)
    assert desk.round(alert("updated", severity="major"), ended, after=2 * DAY) == ["firing"]
    assert severities() == ["minor", "major"]
    assert desk.round(after=2 * DAY + 10 * MINUTE) == ["resolved"]
    assert severities() == ["minor", "major"]
    assert desk.saved.keys() == {"stop"}

    desk.round(alert("opened", alert="0b", severity="major"))
    assert severities() == ["major"]


def test_an_alert_below_the_least_severity_notifies_when_it_reaches_it():
    desk = Desk(min_severity="major")
    assert desk.round(alert("opened")) == []
    assert desk.round(alert("updated", severity="major"), after=DAY) == ["firing"]
    assert desk.sent.alerts[0].labels["severity"] == "major"


@pytest.mark.parametrize(
    ("events", "told"),
    [
        ([alert("opened", 3), alert("closed", 3)], True),
        ([alert("opened", 4, closed_ago=4), alert("closed", 4, closed_ago=3)], True),
        ([alert("opened", 16)], True),
        ([alert("opened", 17, closed_ago=2), alert("closed", 17)], True),
        ([alert("closed", 2)], True),
        ([alert("opened", 40), alert("closed", 40)], False),
        ([alert("opened", 400, closed_ago=400)], False),
        ([alert("opened", 8, closed_ago=8), alert("closed", 8, closed_ago=7)], True),
        ([alert("opened", 9, closed_ago=9), alert("closed", 9, closed_ago=8)], False),
        ([alert("opened", 20, closed_ago=20), alert("updated")], True),
        ([alert("opened"), alert("withdrawn")], False),
    ],
    ids=[
        "a late restatement",
        "a catch-up after an outage",
        "an account that is scored 15 days late",
        "the same, after an outage",
        "its opening was compacted away",
        "a backfill",
        "a replay",
        "just recent",
        "just too old",
        "an old run that lasts until yesterday",
        "withdrawn before anyone heard",
    ],
)
def test_only_recent_alerts_notify(events, told):
    assert Desk().round(*events) == ["firing"] * told


def test_a_replay_leaves_no_state():
    desk = Desk()
    desk.round(alert("opened", 400, closed_ago=400))
    assert desk.saved
    desk.round(alert("closed", 400, closed_ago=399))
    assert desk.saved.keys() == {"stop"}


def test_an_alert_that_closes_at_once_fires_for_the_hold_from_when_it_was_taken():
    desk = Desk()
    assert desk.round(alert("opened"), alert("closed"), accepted=[False]) == ["firing"]
    assert desk.round(after=20 * DAY) == ["firing"]
    assert desk.notices.next_end(NOW) == NOW + 20 * DAY + 10 * MINUTE
    assert desk.round(after=20 * DAY + 9 * MINUTE) == ["firing"]
    assert desk.round(after=20 * DAY + 10 * MINUTE) == ["resolved"]


def test_the_hold_begins_again_if_alertmanager_goes_away_during_it():
    desk = Desk()
    desk.round(alert("opened"), alert("closed"))
    desk.round(after=MINUTE, accepted=[False])
    assert desk.round(after=60 * MINUTE) == ["firing"]
    assert desk.round(after=70 * MINUTE) == ["resolved"]


def test_a_withdrawal_resolves_without_a_hold():
    desk = Desk()
    desk.round(alert("opened"))
    assert desk.round(alert("withdrawn"), after=1000) == ["resolved"]
    (posted,) = desk.sent.alerts
    assert posted.starts_at == posted.ends_at
    assert "Late data has withdrawn it." in posted.annotations["description"]


def test_a_resolution_is_repeated_until_every_alertmanager_has_it_or_its_lease_is_over():
    desk, one_down = Desk(urls=["http://a", "http://b"]), [True, False]
    desk.round(alert("opened"), accepted=[True, True])
    assert desk.round(alert("closed", closed_ago=0), after=DAY, accepted=one_down) == ["resolved"]
    assert desk.round(after=7 * DAY, accepted=one_down) == ["resolved"]
    assert desk.round(after=8 * DAY, accepted=one_down) == []
    assert desk.saved.keys() == {"stop"}


def test_an_alertmanager_that_is_set_up_later_hears_only_what_is_recent_by_then():
    desk = Desk(urls=[])
    desk.round(alert("opened", alert="0a"), alert("closed", alert="0a"), accepted=[])
    desk.round(alert("opened", -29, closed_ago=-29, alert="0b"), after=30 * DAY, accepted=[])
    desk.settings = Desk().settings
    desk.round(after=31 * DAY)
    assert [posted.labels["id"] for posted in desk.sent.alerts] == ["0b"]


def test_a_controller_reads_the_figures_and_a_command_that_is_safe_to_paste():
    desk = Desk()
    desk.round(alert("opened", account="-cash; $(x)", currency="EUR"))
    assert desk.sent.alerts[0].annotations["description"].splitlines() == [
        "Abnormal: 2025-12-02. It is still open.",
        "Actual 1,200.00 EUR, expected 184,000.00 (normal from 121,000.00 to 262,000.00).",
        "Lines: 3. Debits: 1,500.00. Credits: 300.00.",
        "Largest lines: 1,100.00 (t-7); 400.00.",
        "Events in play: Black Friday.",
        "Why: ledgerwatch explain -- '-cash; $(x)' 2025-12-02",
        "Review: http://127.0.0.1:8400/alerts/9f2c41d07b6e",
    ]


def test_an_incident_is_one_short_alert():
    desk = Desk()
    assert desk.round(incident("opened", 4000), incident("updated", 5000)) == ["firing"]
    (posted,) = desk.sent.alerts
    assert posted.labels["alertname"] == "LedgerIncident"
    assert "check the feed" in posted.annotations["description"]
    assert "a8, a9 and 4,990 more." in posted.annotations["description"]


def test_the_gauges_hold_the_twenty_largest_open_alerts_and_leave_no_currency_out():
    yen = [
        alert("opened", alert=f"{n:x}", account=f"y{n}", currency="JPY", actual=str(n * 10**6), expected="0")
        for n in range(1, 60)
    ]
    dollars = alert("opened", alert="f00", account="d", currency="USD", actual="5.25", expected="90")
    closed = alert("closed", alert="3b", account="y59", currency="JPY")
    desk = Desk()
    desk.round(*yen, dollars, closed, incident("opened", 7))
    gauges.show(desk.notices)

    shown = {one.labels["account"]: one.value for one in metrics.TOP["actual"].collect()[0].samples}
    assert shown == {f"y{n}": n * 10**6 for n in range(40, 59)} | {"d": 5.25}
    assert metrics.WORKER.get_sample_value("ledgerwatch_open_incident_alerts") == 7


def test_what_happened_during_a_long_stop_is_notified_on_recovery_but_an_older_backfill_is_not():
    notices = Notices(Settings(alertmanager={"urls": ["http://127.0.0.1:9093"]}), State())
    notices.review(ms("2025-03-01"))
    for day in "2025-03-04", "2025-01-04":
        service = Service(steady(["cash"], live=date.fromisoformat(day)), now=day)
        service.live(day, day, usual(["cash"], cash={day[5:]: 900}))
        notices.hear(read_event(json.dumps(service.read("alerts")[0]).encode()), ms("2025-03-15"))
    assert [one.annotations["days"] for one in notices.review(ms("2025-03-15")).alerts] == ["2025-03-04"]
