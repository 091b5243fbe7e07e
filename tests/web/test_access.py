import html
import re
import subprocess
import sys
import time
from datetime import timedelta
from unittest.mock import Mock

import httpx2
import pytest
from fastapi.testclient import TestClient

from ledgerwatch.database import credentials, open_url
from ledgerwatch.settings import ServeSettings
from ledgerwatch.web.app import create_app
from ledgerwatch.web.sign_in import StartLink
from ops.kafka.broker import free_port
from tests.web.books import PAGES
from tests.web.conftest import URL, Desk, serving, words
from tests.web.provider import CLIENT, SECRET, TENANT, Provider, new_key

VERDICT = {"action": "normal", "alert": "a-rent"}
CHANGES = [
    "/act",
    "/undo",
    "/month-end/sign-off",
    "/month-end/reopen",
    "/month-end/explanation",
    "/tuning/event",
    "/tuning/threshold",
]
CHANGES += ["/tuning/take-back", "/api/alerts/a-rent/verdict", "/api/alerts/a-rent/comments"]


def test_a_stranger_gets_nothing_but_the_way_in(desk):
    stranger = desk.stranger()
    for page in [*PAGES, "/month-end/workbook", "/no-such-page"]:
        assert stranger.get(page, follow_redirects=False).headers["Location"].startswith("/sign-in?next=")
    for path in "/api/alerts", "/api/openapi.json", "/openapi.json", "/api/no-such-thing":
        assert stranger.get(path).status_code == 401
    assert {stranger.post(path, data=VERDICT).status_code for path in CHANGES} == {401}
    assert desk.stranger(Authorization="Bearer lw_mistyped").get("/api/alerts").status_code == 401


def test_a_viewer_sees_everything_and_changes_nothing(desk):
    for viewer in desk.person("Vic", "viewer"), desk.program("Vic", "viewer"):
        assert "cannot decide" in words(viewer.get("/alerts/a-rent"))
        assert len(viewer.get("/api/alerts").json()) == 5
        assert {viewer.post(path, data=VERDICT).status_code for path in CHANGES} == {403}
        assert viewer.put("/api/alerts/a-rent/assignee", json={"assignee": "Vic"}).status_code == 403
    assert viewer.get("/api/trail").json() == []


def test_a_form_from_another_site_or_port_is_ignored(desk):
    ann = desk.person()
    del ann.headers["Origin"]
    for headers in {}, {"Origin": "http://127.0.0.1:9"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}:
        assert ann.post("/act", data=VERDICT, headers=headers).status_code == 403
        assert (
            ann.post("/api/alerts/a-rent/verdict", json={"verdict": "normal"}, headers=headers).status_code
            == 403
        )
        assert ann.post("/sign-in", data={"token": desk.token("Bob")}, headers=headers).status_code == 403
    assert desk.statuses()["a-rent"] == "new"
    ann.post("/act", data=VERDICT, headers={"Sec-Fetch-Site": "same-origin"})
    assert desk.statuses()["a-rent"] == "normal"


def test_the_start_link_signs_in_until_it_expires(empty):
    link = StartLink("dana", hours=1)
    visitor = Desk(empty, link).stranger()
    assert visitor.get("/sign-in?key=wröng").status_code == 401
    arrival = visitor.get(f"/sign-in?key={link.key}")
    assert (arrival.url.path, arrival.url.query) == ("/", b"")
    assert "HttpOnly" in arrival.history[0].headers["Set-Cookie"]
    old = StartLink("dana", hours=1, made=time.time() - 3601)
    assert Desk(empty, old).stranger().get(f"/sign-in?key={old.key}").status_code == 401


def test_revoking_a_name_ends_its_printed_link_and_the_sessions_that_it_opened(empty, command):
    desk = Desk(empty, link := StartLink("dana", hours=1))
    (browser := desk.stranger()).get(f"/sign-in?key={link.key}")
    assert browser.get("/api/alerts").status_code == 200
    assert desk.stranger(Authorization=f"Bearer {link.key}").get("/api/alerts").status_code == 401
    command("token dana --revoke")
    assert browser.get("/api/alerts").status_code == 401
    assert browser.get(f"/sign-in?key={link.key}").status_code == 401


def test_the_printed_link_ends_on_the_alert_that_was_asked_for_and_another_tab_on_its_own(desk):
    browser = Desk(desk.database, link := StartLink("dana", hours=1)).stranger()
    other_tab = browser.get("/checks").url
    browser.get("/alerts/a-rent")
    browser.get("/favicon.ico", headers={"Sec-Fetch-Dest": "image"})
    assert browser.get(f"/sign-in?key={link.key}").url.path == "/alerts/a-rent"
    assert browser.get(other_tab).url.path == "/checks"
    assert browser.get(f"/sign-in?key={link.key}").url.path == "/"


def test_the_demo_takes_the_tokens_and_the_port_of_the_users_settings(command, monkeypatch):
    def visit(site, listener, tokens_of):
        assert listener.getsockname()[1] == port
        browser = TestClient(create_app(site, None, tokens_of), URL, headers={"Origin": URL})
        assert browser.post("/sign-in", data={"token": "lw_none_yet"}).status_code == 401
        token = command("token ann").out.strip()
        assert browser.get("/api/trail", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        browser.post("/sign-in", data={"token": token}, follow_redirects=False)
        statuses.append(browser.get("/api/trail").status_code)
        command("token ann --revoke")
        statuses.append(browser.get("/api/trail").status_code)

    port, statuses = free_port(), []
    monkeypatch.setenv("LEDGERWATCH_SERVE__PORT", str(port))
    monkeypatch.setattr("ledgerwatch.offline.demo.write_demo", lambda folder: Mock(side_files={}))
    monkeypatch.setattr("ledgerwatch.watch.run.run", lambda *_: None)
    monkeypatch.setattr("ledgerwatch.web.server.run", visit)
    command("demo --serve")
    assert statuses == [200, 401]


def test_signing_in_leads_on_only_within_the_site(desk):
    for target, reached in (
        ("/checks", "/checks"),
        ("//example.invalid", "/"),
        ("/\\example.invalid", "/"),
        ("https://example.invalid", "/"),
    ):
        answer = desk.stranger().post(
            "/sign-in", data={"token": desk.token(), "next": target}, follow_redirects=False
        )
        assert answer.headers["Location"] == reached


def test_tokens_and_sessions_expire(empty, monkeypatch):
    desk = Desk(empty, session_hours=2)
    program, person, now = desk.program(), desk.person(), credentials._instant
    for hours, statuses in (1, [200, 200]), (3, [200, 401]), (25, [401, 401]):
        monkeypatch.setattr(credentials, "_instant", lambda hours=hours: now(timedelta(hours=hours)))
        assert [one.get("/api/alerts").status_code for one in (program, person)] == statuses


def test_signing_out_ends_the_session_for_any_copy_of_its_cookie(desk):
    viewer, copy = desk.person("Vic", "viewer"), desk.stranger()
    copy.cookies.update(viewer.cookies)
    assert copy.get("/api/alerts").status_code == 200
    viewer.post("/sign-out")
    assert copy.get("/api/alerts").status_code == 401


def test_revoking_a_token_ends_the_sessions_that_it_opened(desk, command):
    (token,) = command("token robot").out.split()
    program, person, other = (
        desk.stranger(Authorization=f"Bearer {token}"),
        desk.stranger(),
        desk.program("Bob"),
    )
    person.post("/sign-in", data={"token": token})
    assert program.post("/api/alerts/a-rent/verdict", json={"verdict": "error"}).json()[0]["who"] == "robot"
    listed = command("token --list").out
    assert token not in listed
    command("token --revoke", re.search(r"(\w+)  token .* robot", listed)[1])
    assert [one.get("/api/alerts").status_code for one in (program, person, other)] == [401, 401, 200]
    assert "no token" in command("token robot --revoke", status=2).err
    viewer = desk.stranger(Authorization=f"Bearer {command('token auditor --viewer').out.strip()}")
    assert viewer.delete("/api/alerts/a-rent/verdict").status_code == 403


def test_a_token_that_is_revoked_during_a_sign_in_opens_no_session(either_desk, monkeypatch):
    token, browser, writing = either_desk.token(), either_desk.stranger(), either_desk.database.writing

    def after_a_revocation():
        with writing() as connection:
            credentials.revoke(connection, credentials.find(connection, "token", token))
        return writing()

    monkeypatch.setattr(either_desk.database, "writing", after_a_revocation)
    assert browser.post("/sign-in", data={"token": token}).status_code == 401
    assert browser.get("/api/alerts").status_code == 401


def test_an_address_that_would_expose_sign_ins_is_refused():
    for settings in (
        {"url": "http://review.example.com"},
        {"issuer": "https://id.example.com", "client_id": "app"},
    ):
        with pytest.raises(ValueError, match=r"use https|`reviewers` or `viewers`"):
            ServeSettings(**settings)


def test_over_https_the_cookie_never_travels_without_it(empty):
    desk = Desk(empty, url="https://review.example.com")
    cookie = (
        desk.stranger()
        .post("/sign-in", data={"token": desk.token()}, follow_redirects=False)
        .headers["Set-Cookie"]
    )
    assert cookie.startswith("__Host-")
    assert "Secure" in cookie


def test_serve_prints_a_link_that_works(desk):
    start = "from ledgerwatch.cli.main import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", start, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            link = next(line.strip() for line in server.stdout if "http://127.0.0.1:" in line)
            with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
                assert "5 alerts to review" in words(browser.get(link))
        finally:
            server.terminate()


ANN = {"sub": "1", "email": "Ann@example.com", "email_verified": True}


@pytest.fixture(scope="module")
def provider():
    with serving(lambda port: Provider(f"http://127.0.0.1:{port}")) as made:
        yield made


@pytest.fixture
def team(empty, provider):
    allowed = {"reviewers": ["*@example.com"], "viewers": ["group:audit"]}
    return Desk(empty, issuer=provider.url, client_id=CLIENT, client_secret=SECRET, **allowed)


def sent_on(browser, target="/checks"):
    return browser.get(f"/sign-in/provider?next={target}", follow_redirects=False).headers["Location"]


def test_the_provider_names_a_person_and_the_settings_give_their_role(team, provider):
    for claims, shown in (
        (ANN, "ann@example.com<"),
        ({"sub": "2", "name": "Bob", "groups": ["audit"]}, "Bob (2) (viewer)"),
    ):
        browser = team.stranger()
        arrival = browser.get(provider.authorize(sent_on(browser), claims))
        assert arrival.url.path == "/checks"
        assert shown in arrival.text
    for claims in ANN | {"email_verified": False}, ANN | {"email": "ann@example.org", "groups": ["sales"]}:
        browser = team.stranger()
        assert browser.get(provider.authorize(sent_on(browser), claims)).status_code == 403
        assert browser.get("/api/alerts").status_code == 401


ENTRA = {"sub": "3", "tid": TENANT, "oid": "4", "preferred_username": "Ann@example.com"}
GUEST = ENTRA | {"idp": "https://sts.example.org/", "email": "ann@example.com"}
OVERAGE = ENTRA | {"preferred_username": "bob@example.org", "_claim_names": {"groups": "src1"}}
THIN = {"sub": "1", "email": "ann@example.com"}
AUDIT = {"roles": ["audit"]}
UNVERIFIED = "has not verified ann@example.com"


@pytest.mark.parametrize(
    ("claims", "elsewhere", "outcome"),
    [
        (THIN, {"userinfo": ANN}, "reviewer"),
        ({"sub": "2"}, {"userinfo": {"sub": "2", "groups": ["audit"]}}, "viewer"),
        (THIN, {}, UNVERIFIED),
        (THIN, {"userinfo": ANN | {"email": "eve@example.org"}}, UNVERIFIED),
        (THIN, {"userinfo": ANN | {"sub": "another"}}, UNVERIFIED),
        (THIN | {"email_verified": False}, {"userinfo": ANN}, UNVERIFIED),
        (ENTRA, {}, "reviewer"),
        (ENTRA | {"preferred_username": "eve@example.org", "email": "ann@example.com"}, {}, UNVERIFIED),
        (ENTRA | {"tid": "another"}, {}, "subject:3"),
        (GUEST, {}, UNVERIFIED),
        (GUEST | {"xms_edov": True}, {}, "reviewer"),
        (OVERAGE, {"graph": {"value": ["sales", "audit"]}}, "viewer"),
        (OVERAGE | AUDIT, {}, "viewer"),
        (OVERAGE, {}, "too many groups"),
        ({"sub": "2", "preferred_username": "ann@example.com"}, {}, "named no group or role"),
        ({"sub": "2", "groups": ["/audit"]}, {}, "viewer"),
        ({"sub": "2", "groups": ["/clubs/audit"]}, {}, "Your groups and roles are /clubs/audit."),
        ({"sub": "2", "realm_access": AUDIT}, {}, "viewer"),
        ({"sub": "2"}, {"access": {"realm_access": AUDIT}}, "viewer"),
        ({"sub": "2"}, {"access": {"resource_access": {CLIENT: AUDIT}}}, "viewer"),
        ({"sub": "2"}, {"access": {"resource_access": {"another": AUDIT}}}, "named no group or role"),
        ({"sub": "2"}, {"access": {"realm_access": AUDIT, "sub": "another"}}, "named no group or role"),
    ],
)
def test_okta_entra_and_keycloak_let_in_whom_they_vouch_for_and_a_refusal_says_why(
    team, provider, claims, elsewhere, outcome
):
    browser = team.stranger()
    answer = browser.get(provider.authorize(sent_on(browser), claims, **elsewhere), follow_redirects=False)
    with team.database.reading() as connection:
        roles = [one.role for one in credentials.current(connection)]
    if outcome in ("reviewer", "viewer"):
        assert roles == [outcome]
    else:
        assert (answer.status_code, roles) == (403, [])
        assert outcome in html.unescape(answer.text)


def test_two_tabs_that_sign_in_together_each_end_where_they_were_going(team, provider):
    browser, targets = team.stranger(), ["/alerts/a-rent", "/alerts/a-fees"]
    trips = [sent_on(browser, target) for target in targets]
    answers = [browser.get(provider.authorize(trip, ANN), follow_redirects=False) for trip in trips]
    assert [answer.headers["Location"] for answer in answers] == targets


def test_an_answer_that_is_not_for_this_sign_in_is_refused(team, provider):
    browser = team.stranger()
    for wrong in (
        {"nonce": "another"},
        {"aud": "another"},
        {"iss": "http://127.0.0.1"},
        {"exp": int(time.time()) - 600},
    ):
        assert browser.get(provider.authorize(sent_on(browser), ANN | wrong)).status_code == 401, wrong
    assert browser.get(provider.authorize(sent_on(browser), ANN, new_key())).status_code == 401
    assert browser.get(provider.authorize(sent_on(team.stranger()), ANN)).status_code == 401
    assert browser.get("/sign-in/callback?error=access_denied").status_code == 401
    assert browser.get("/api/alerts").status_code == 401


def test_a_database_that_is_away_is_said_to_be(tmp_path):
    with open_url(tmp_path / "folder/ledger.db") as database:
        ann = Desk(database).person()
        database.close()
        (tmp_path / "folder").rename(tmp_path / "elsewhere")
        assert [ann.get(path).status_code for path in ("/", "/api/alerts", "/healthz")] == [503, 503, 200]
