"""What reaches a real mail server and webhook through Apprise, with the time passed in."""

import asyncio
import logging
import ssl
from datetime import date

import msgspec
import pytest
from apprise.plugins.slack import NotifySlack

from ledgerwatch.engine.published import Corrected
from ledgerwatch.engine.state import State
from ledgerwatch.runtime.delivery.dispatch import Destinations, Dispatcher
from ledgerwatch.runtime.delivery.letters import latest_morning
from ledgerwatch.settings import Settings, load_settings
from ledgerwatch_models.errors import InputError
from tests.certificates import self_signed
from tests.engine.service import ms
from tests.intraday.records import event as warning
from tests.ops import inboxes
from tests.ops.events import DAY, NOW, alert, incident

HOUR = DAY // 24
MIDNIGHT = NOW - 9 * HOUR
HOSTILE = "<!channel> @everyone <at>Ann</at> [pay](http://example.invalid) *now* R&D\r\nBcc: eve@example.com"


class Office:
    """Everything is read back from the saved state before every turn, as after a restart."""

    def __init__(self, *urls, **notify):
        self.settings, self.saved = Settings(notify={"urls": urls} | notify), {}

    def turn(self, *events, at=9 * HOUR):
        state, now, destinations = State(self.saved), MIDNIGHT + at, Destinations(self.settings)
        dispatcher = Dispatcher(self.settings, destinations, state)
        for event in events:
            dispatcher.notices.hear(msgspec.json.encode(event), now)
        due = dispatcher.due(now, latest_morning(self.settings, now))
        dispatcher.record(due, asyncio.run(destinations.send(due, 0)), now)
        self.saved = {key: value for key, value in (self.saved | state.take_changes()).items() if value}


def item(change, number, stake, **fields):
    usual = {"summary": f"Item {number}", "check": "duplicate", "currency": "GBP", "expected": "0.00"}
    return alert(change, alert=f"{number:02x}", actual=f"{stake}.00", **usual | fields)


def headlines(mail):
    return [paragraph.splitlines()[0] for paragraph in mail.get_content().replace("\r", "").split("\n\n")]


@pytest.fixture
def post():
    with inboxes.MailServer().running() as server:
        yield server


def test_a_major_item_goes_at_once_and_the_rest_in_one_digest_each_with_its_link(post):
    office = Office(post.url("ann"))
    office.turn(item("opened", 1, 400), item("opened", 2, 40_000, severity="major"), at=HOUR)
    assert post.subjects("ann") == ["1 new item, GBP 40,000 at stake"]
    office.turn(item("opened", 3, 1_000), item("opened", 4, 60_000, severity="moderate"), at=2 * HOUR)
    office.turn(at=7 * HOUR - 1)
    assert post.mails == []

    office.turn(at=7 * HOUR)
    (digest,) = post.take("ann")
    assert digest["Subject"] == "3 new items, GBP 61,400 at stake"
    assert headlines(digest) == [
        "Moderate: Item 4",
        "Minor: Item 3",
        "Minor: Item 1",
        "Still to be decided: 1 earlier item.",
    ]
    assert all(f"http://127.0.0.1:8400/alerts/0{number}" in digest.get_content() for number in (1, 3, 4))

    office.turn(item("opened", 5, 70), at=8 * HOUR)
    assert post.mails == []
    for days in 1, 2, 3:
        office.turn(at=days * DAY + 7 * HOUR)
    assert post.subjects("ann") == ["1 new item, GBP 70.00 at stake"]


def test_a_digest_ranks_by_worth_and_not_by_the_bare_number(post):
    yen, pounds = item("opened", 1, 1_000_000, currency="JPY"), item("opened", 2, 50_000)
    Office(post.url("ann")).turn(yen, pounds, item("opened", 3, 900))
    (digest,) = post.take("ann")
    assert headlines(digest)[:3] == ["Minor: Item 2", "Minor: Item 1", "Minor: Item 3"]


def test_an_item_that_becomes_major_is_told_once_more(post):
    office = Office(post.url("ann"))
    office.turn(item("opened", 1, 400))
    for stake, severity in (900, "moderate"), (50_000, "major"), (60_000, "major"):
        office.turn(item("updated", 1, stake, severity=severity), at=10 * HOUR)
    assert post.subjects("ann") == ["1 new item, GBP 400 at stake", "1 new item, GBP 50,000 at stake"]


def test_only_a_verdict_a_correction_or_a_withdrawal_resolves_an_item(post):
    office = Office(post.url("ann"))
    office.turn(*(item(change, number, 500) for number in range(1, 5) for change in ("opened", "closed")))
    office.turn(at=20 * DAY)
    assert post.subjects("ann") == ["4 new items, GBP 2,000 at stake"]

    corrected = item("updated", 2, 500, corrected=Corrected(date(2025, 12, 21), "C1"))
    office.turn(item("reviewed", 1, 500), corrected, item("withdrawn", 3, 500), at=20 * DAY + 12 * HOUR)
    assert post.mails == []
    office.turn(at=21 * DAY + 7 * HOUR)
    office.turn(at=22 * DAY + 7 * HOUR)
    (digest,) = post.take("ann")
    assert [digest["Subject"], *headlines(digest)] == [
        "3 items resolved",
        "Decided: Item 1",
        "Corrected: Item 2",
        "Withdrawn: Item 3",
        "Still to be decided: 1 earlier item.",
    ]


def test_a_verdict_that_is_undone_before_the_morning_is_no_news(post):
    office = Office(post.url("ann"))
    office.turn(item("opened", 1, 500))
    office.turn(item("reviewed", 1, 500), at=10 * HOUR)
    office.turn(item("reopened", 1, 500), at=11 * HOUR)
    office.turn(at=DAY + 7 * HOUR)
    assert post.subjects("ann") == ["1 new item, GBP 500 at stake"]


def test_owners_get_their_own_items_and_the_common_urls_the_rest(post):
    office = Office(
        post.url("ann"), owners={"Treasury": [post.url("tom")], "sales": [post.url("sue", "ann")]}
    )
    owners = {1: "treasury", 20: "Sales", 300: "payroll", 4000: None}
    items = [item("opened", stake, stake * 100, owner=owner) for stake, owner in owners.items()]
    office.turn(*items, incident("opened", 9))
    assert {person: post.subjects(person) for person in ("tom", "sue", "ann")} == {
        "tom": ["1 new item, GBP 100 at stake"],
        "sue": ["1 new item, GBP 2,000 at stake"],
        "ann": ["4 new items, GBP 432,000 at stake"],
    }


def test_a_receiver_that_is_down_for_weeks_loses_nothing_and_the_others_get_no_repeat():
    post = inboxes.MailServer()
    with inboxes.webhook() as hook:
        office = Office(post.url("ann"), f"json://127.0.0.1:{hook.port}/hook")
        office.turn(item("opened", 1, 400), item("closed", 1, 400), item("opened", 2, 900, severity="major"))
        for days in range(1, 60, 10):
            office.turn(at=days * DAY)
        with post.running():
            office.turn(at=60 * DAY)
            office.turn(at=61 * DAY)
    assert post.subjects("ann") == [one["title"] for one in hook.posts] == ["2 new items, GBP 1,300 at stake"]


def test_a_mailbox_that_refuses_or_a_new_password_causes_no_repeat(post):
    post.refused = {"bob"}
    with inboxes.webhook() as hook:
        office = Office(post.url("ann", "bob"), f"json://me:old@127.0.0.1:{hook.port}")
        office.turn(item("opened", 1, 400))
        office.turn(at=10 * HOUR)
        post.refused = set()
        office.settings = Office(post.url("bob", "ann"), f"json://me:new@127.0.0.1:{hook.port}").settings
        office.turn(at=11 * HOUR)
    assert [len(post.take("ann")), len(post.take("bob")), len(hook.posts)] == [1, 1, 1]


def test_a_stopped_feed_is_told_at_once_and_not_again_as_its_alert(post):
    office, stopped = Office(post.url("ann")), ms("2025-03-10T12:46") - MIDNIGHT
    office.turn(warning(severity="major"), at=stopped)
    assert post.subjects("ann") == ["1 new item"]
    heir = item("opened", 0xBB, 900, severity="major", today=date(2025, 3, 11))
    handed = warning(severity="major", outcome="handed-over", alert="00000000000000bb")
    office.turn(handed, heir, at=stopped + DAY)
    assert post.mails == []


def test_a_flood_is_one_message_that_counts_what_it_cannot_list(post):
    Office(post.url("ann")).turn(*(item("opened", number, number) for number in range(1, 1001)))
    (mail,) = post.take("ann")
    first, *listed, more, _ = headlines(mail)
    assert (mail["Subject"], first) == ("1,000 new items, GBP 500,500 at stake", "Minor: Item 1000")
    assert more == f"And {999 - len(listed)} more."


def test_the_ledgers_text_is_no_header_and_no_markup_in_a_mail(post):
    Office(post.url("ann")).turn(
        item("opened", 1, 400, summary=HOSTILE, currency="X\r\nBcc: eve@example.com")
    )
    ((_, mail),) = post.mails
    assert (mail["Bcc"], mail.get_content_type()) == (None, "text/plain")
    assert headlines(mail)[0] == "Minor: " + HOSTILE.replace("\r\n", "  ")


@pytest.mark.parametrize("options", ["", "?blocks=yes", "?format=markdown"])
def test_the_ledgers_text_is_no_mention_and_no_markup_in_slack(monkeypatch, options):
    with inboxes.webhook() as hook:
        monkeypatch.setattr(NotifySlack, "webhook_url", f"http://127.0.0.1:{hook.port}")
        Office(f"slack://T0000000/B0000000/secret0000{options}").turn(item("opened", 1, 400, summary=HOSTILE))
    (posted,) = hook.posts
    said = str(posted["attachments"])
    assert "R&amp;D" in said
    assert "http://127.0.0.1:8400/alerts/01" in said
    assert not any(live in said for live in ("<!", "<at", "@everyone", "<http://example.invalid"))


@pytest.mark.needs("openssl")
def test_the_ledgers_text_is_no_mention_and_no_markup_in_teams(tmp_path, monkeypatch):
    certificate, key = self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with inboxes.webhook(tls) as hook:
        office = Office(f"workflows://127.0.0.1:{hook.port}/0123abcd/signature")
        office.turn(*(item("opened", number, 400, summary=HOSTILE) for number in range(1, 11)))
    card = hook.posts[0]["attachments"][0]["content"]
    text = card["body"][-1]["text"]
    assert "entities" not in card["msteams"]
    assert text.count(r"\[pay\]\(http://example\.invalid\) \*now\*") == 10
    assert "[Open in Ledgerwatch](http://127.0.0.1:8400/alerts/0a)" in text


def test_no_log_shows_a_secret_even_when_the_receiver_echoes_it(caplog):
    caplog.set_level(logging.DEBUG)
    with inboxes.webhook() as hook:
        hook.status, nobody = 403, inboxes.MailServer().url("ann").replace("//", "//me:s3cret@")
        office = Office(f"json://me:s3cret@127.0.0.1:{hook.port}/s3cret?-key=s3cret", nobody)
        office.turn(item("opened", 1, 400))
    assert "notify.urls, number 1 (JSON) answered 403" in caplog.text
    assert "notify.urls, number 2 (ann@example.com) cannot be reached" in caplog.text
    assert "s3cret" not in caplog.text + repr(office.settings)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('urls = ["nosuch://s3cret"]', "notify.urls, number 1: Apprise cannot use it"),
        ('urls = ["json://127.0.0.1", "slack://s3cret"]', "notify.urls, number 2"),
        ('urls = ["mailto://me:s3cret@127.0.0.1?from=me@example.com&to=nobody"]', "number 1"),
        ('owners.sales = ["json://127.0.0.1/s3cret"]', "give `urls` too"),
    ],
)
def test_a_bad_url_is_refused_by_its_place(tmp_path, caplog, line, cause):
    (tmp_path / "settings.toml").write_text(f"[notify]\n{line}\n")
    with pytest.raises(InputError, match=cause) as refusal:
        Destinations(load_settings(tmp_path / "settings.toml"))
    assert "s3cret" not in str(refusal.value) + caplog.text


@pytest.mark.parametrize(
    "value", ['["json://127.0.0.1/a", "json://127.0.0.1/b"]', "json://127.0.0.1/a json://127.0.0.1/b"]
)
def test_the_variable_holds_a_list_or_bare_urls(monkeypatch, value):
    monkeypatch.setenv("LEDGERWATCH_NOTIFY__URLS", value)
    assert len(Destinations(load_settings()).receivers) == 2


def test_the_morning_goes_by_the_ledgers_clocks_when_they_change():
    settings = Settings(ledger={"zone": "Europe/London"})
    mornings = [latest_morning(settings, ms(f"2025-03-30T{at}")) for at in ("05:59", "06:00")]
    assert mornings == [ms("2025-03-29T07:00"), ms("2025-03-30T06:00")]
