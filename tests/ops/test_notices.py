"""What Alertmanager is told, with the time passed in."""

from datetime import date

import msgspec
import pytest

from ledgerwatch.engine.published import Corrected
from ledgerwatch.engine.state import State
from ledgerwatch.report.alert_words import words
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.delivery import gauges
from ledgerwatch.runtime.delivery.notices import Notices
from ledgerwatch.runtime.delivery.rounds import Rounds
from ledgerwatch.settings import Settings
from tests.engine.service import Service, ms, steady, usual
from tests.intraday.records import event as warning
from tests.ops.events import DAY, MINUTE, NOW, alert, incident


class Desk:
    """Notices that are read back from their saved state before every step, as after a hand-over."""

    def __init__(self, **alertmanager):
        self.settings, self.saved = Settings(alertmanager={"urls": ["http://a"]} | alertmanager), {}

    def round(self, *events, after=0, accepted=(True,)):
        state, now = State(self.saved), NOW + after
        self.notices = Notices(self.settings, state)
        self.rounds = Rounds(self.settings, self.notices)
        for event in events:
            self.notices.hear(msgspec.json.encode(event), now)
        self.notices.age(now)
        self.sent = self.rounds.due(now)
        self.rounds.record(self.sent, list(accepted), now)
        self.notices.age(now)
        self.saved = {key: value for key, value in (self.saved | state.take_changes()).items() if value}
        return ["firing"] * len(self.sent.firing) + ["resolved"] * len(self.sent.resolved)


PUT_RIGHT = Corrected(date(2026, 1, 3), "C1")


def test_a_duplicate_that_nobody_has_touched_keeps_firing():
    desk = Desk()
    assert desk.round(alert("opened", check="duplicate"), alert("closed", check="duplicate")) == ["firing"]
    assert desk.round(after=300 * DAY) == ["firing"]
    assert desk.sent.alerts[0].ends_at.timestamp() * 1000 == NOW + 307 * DAY


@pytest.mark.parametrize(
    ("end", "title"),
    [
        (alert("reviewed"), "Decided: 1 item"),
        (alert("updated", corrected=PUT_RIGHT), "Corrected: 1 item"),
        (alert("withdrawn"), "Withdrawn: 1 item"),
    ],
)
def test_an_alert_is_resolved_once_and_then_forgotten(end, title):
    desk = Desk()
    desk.round(alert("opened"))
    assert desk.round(end, after=31 * DAY) == ["resolved"]
    assert desk.sent.alerts[0].annotations["title"] == title
    ended = alert("closed", closed_ago=-30, corrected=end.data.corrected)
    assert desk.round(ended, after=31 * DAY + MINUTE) == []
    assert desk.round(after=62 * DAY) == []
    assert desk.saved.keys() == {"stop"}


def test_undoing_a_verdict_fires_again_unless_it_has_been_corrected_or_was_never_news():
    desk = Desk()
    old = {"alert": "0c", "closed_ago": 400}
    desk.round(alert("opened"), alert("closed"), alert("opened", alert="0b"), alert("opened", 400, **old))
    verdicts = [alert("reviewed", alert=id_) for id_ in ("9f2c41d07b6e", "0b", "0c")]
    assert desk.round(*verdicts, after=DAY) == ["resolved"] * 2
    undone = [alert("reopened", alert=id_, closed_ago=-19) for id_ in ("9f2c41d07b6e", "0b", "0c")]
    desk.round(alert("updated", alert="0b", corrected=PUT_RIGHT), *undone, after=20 * DAY)
    assert [(one.labels["id"], one.annotations["state"]) for one in desk.sent.alerts] == [
        ("9f2c41d07b6e", "closed")
    ]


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


def test_with_escalate_an_alert_that_becomes_major_gains_a_twin_that_resolves_with_it():
    desk = Desk(escalate=True)

    def severities():
        return [posted.labels["severity"] for posted in desk.sent.alerts]

    desk.round(alert("opened"))
    desk.round(alert("updated", severity="moderate"), after=DAY)
    assert severities() == ["minor"]
    ended = alert("closed", severity="major", closed_ago=-1)
    assert desk.round(alert("updated", severity="major"), ended, after=2 * DAY) == ["firing"]
    assert severities() == ["minor", "major"]
    assert desk.round(alert("withdrawn", severity="major"), after=3 * DAY) == ["resolved"]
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
        ([alert("opened", 105, check="back-dated"), alert("closed", 105, check="back-dated")], True),
        ([alert("opened", 40), alert("closed", 40)], True),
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
        "a back-dated entry",
        "an old day that is restated or judged again",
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


STOPPED = ms("2025-03-10T12:46") - NOW


def test_a_warning_that_recovers_at_once_fires_for_the_hold_from_when_it_was_taken():
    desk = Desk()
    desk.round(warning(), after=STOPPED, accepted=[False])
    assert desk.round(warning(outcome="recovered"), after=STOPPED + MINUTE, accepted=[False]) == ["firing"]
    assert desk.round(after=STOPPED + DAY) == ["firing"]
    assert desk.rounds.next_end(0) == NOW + STOPPED + DAY + 10 * MINUTE
    assert desk.round(after=STOPPED + DAY + 9 * MINUTE) == ["firing"]
    assert desk.round(after=STOPPED + DAY + 10 * MINUTE) == ["resolved"]
    assert desk.sent.alerts[0].annotations["title"] == "Recovered: 1 item"


def test_the_hold_begins_again_if_alertmanager_goes_away_during_it():
    desk = Desk()
    desk.round(warning(), after=STOPPED)
    desk.round(warning(outcome="recovered"), after=STOPPED + MINUTE, accepted=[False])
    assert desk.round(after=STOPPED + 60 * MINUTE) == ["firing"]
    assert desk.round(after=STOPPED + 70 * MINUTE) == ["resolved"]


def test_a_withdrawal_resolves_without_a_hold():
    desk = Desk()
    desk.round(alert("opened"))
    assert desk.round(alert("withdrawn"), after=1000) == ["resolved"]
    (posted,) = desk.sent.alerts
    assert posted.starts_at == posted.ends_at


def test_a_resolution_is_repeated_until_every_alertmanager_has_it_or_its_lease_is_over():
    desk, one_down = Desk(urls=["http://a", "http://b"]), [True, False]
    desk.round(alert("opened"), accepted=[True, True])
    assert desk.round(alert("withdrawn"), after=DAY, accepted=one_down) == ["resolved"]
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
    said = desk.sent.alerts[0].annotations
    assert said["title"] == "1 new item, EUR 182,800 at stake"
    assert said["description"].splitlines() == [
        *words(alert("opened", account="-cash; $(x)", currency="EUR").data, {}).details,
        "In a terminal: ledgerwatch explain -- '-cash; $(x)' 2025-12-02",
        "Review: http://127.0.0.1:8400/alerts/9f2c41d07b6e",
    ]


def test_an_incident_is_one_short_alert():
    desk = Desk()
    assert desk.round(incident("opened", 4000), incident("updated", 5000)) == ["firing"]
    (posted,) = desk.sent.alerts
    assert posted.labels["alertname"] == "LedgerIncident"
    assert "check the feed" in posted.annotations["description"]
    assert "a0, a1, a2 and 4,997 others." in posted.annotations["description"]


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


def test_what_happened_during_a_long_stop_is_notified_on_recovery_but_what_came_long_before_is_not():
    desk, opened = Desk(), []
    desk.round(after=ms("2025-03-01") - NOW)
    for day in "2025-03-04", "2025-01-04":
        service = Service(steady(["cash"], live=date.fromisoformat(day)), now=day)
        service.live(day, day, usual(["cash"], cash={day[5:]: 900}))
        opened.append(service.read("alerts")[0])
    desk.round(*opened, after=ms("2025-03-15") - NOW)
    assert [one.annotations["days"] for one in desk.sent.alerts] == ["2025-03-04"]
