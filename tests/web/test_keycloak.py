"""Signing in with a browser through a real provider, with both behind an HTTPS proxy."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ops.kafka.broker import free_port
from tests.certificates import self_signed
from tests.web.books import fill
from tests.web.conftest import Desk, serving
from tests.web.keycloak import keycloak, nginx
from tests.web.provider import CLIENT, SECRET

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium", "mvn", "nginx", "openssl")]
ONLY_LOOPBACK = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
COMMENTING = """fetch('/api/alerts/a-rent/comments', {
    method: 'POST', headers: {'Content-Type': 'application/json'}, body: '{"comment": "Seen"}'
}).then(answer => answer.status)"""
PEOPLE = {
    "ann": {"email": "ann@example.com", "emailVerified": True},
    "bob": {"groups": ["/controllers"]},
    "cat": {"realmRoles": ["audit"]},
    "dan": {"clientRoles": {CLIENT: ["audit"]}},
    "eve": {"email": "eve@example.com", "groups": ["/clubs/controllers"]},
}


def realm(app_url):
    """As it comes, but for the mapper without which Keycloak names no groups."""
    groups = {"claim.name": "groups", "full.path": "true", "id.token.claim": "true"}
    mapper = {
        "protocol": "openid-connect",
        "protocolMapper": "oidc-group-membership-mapper",
        "config": groups,
    }
    client = {"clientId": CLIENT, "secret": SECRET, "redirectUris": [f"{app_url}/sign-in/callback"]}
    usual = {"enabled": True, "lastName": "Smith", "credentials": [{"type": "password", "value": "password"}]}
    return {
        "realm": "finance",
        "enabled": True,
        "clients": [client | {"protocolMappers": [mapper | {"name": "groups"}]}],
        "roles": {"realm": [{"name": "audit"}], "client": {CLIENT: [{"name": "audit"}]}},
        "groups": [{"name": "controllers"}, {"name": "clubs", "subGroups": [{"name": "controllers"}]}],
        "users": [
            usual | {"username": name, "firstName": name.title(), "email": f"{name}@example.org"} | own
            for name, own in PEOPLE.items()
        ],
    }


def to_provider(page, path):
    page.goto(path)
    page.get_by_text("Sign in with your company account").click()
    page.wait_for_selector("#password")
    return page


def log_in(page, name):
    page.fill("#username", name)
    page.fill("#password", "password")
    page.click("#kc-login")


def test_people_are_let_in_by_address_group_or_role_and_end_on_their_alert(empty, tmp_path, monkeypatch):
    fill(empty)
    app_port, provider_port, plain_port = free_port(), free_port(), free_port()
    url, provider_url = f"https://localhost:{app_port}", f"https://127.0.0.1:{provider_port}"
    certificate, key = self_signed(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    serve = {
        "url": url,
        "issuer": f"{provider_url}/realms/finance",
        "client_id": CLIENT,
        "client_secret": SECRET,
    }
    serve |= {"reviewers": ["*@example.com", "group:controllers"], "viewers": ["group:audit"]}
    with (
        keycloak(tmp_path, plain_port, provider_url, realm(url)),
        serving(lambda port: Desk(empty, port=port, **serve)) as desk,
        nginx(
            tmp_path, certificate, key, {app_port: desk.site.settings.serve.port, provider_port: plain_port}
        ),
        sync_playwright() as playwright,
    ):
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=ONLY_LOOPBACK)

        def browser():
            return chromium.new_context(base_url=url, ignore_https_errors=True)

        for name, status in ("bob", 200), ("cat", 403), ("dan", 403):
            log_in(page := to_provider(browser().new_page(), "/alerts/a-rent"), name)
            page.wait_for_url(f"{url}/alerts/a-rent")
            assert page.evaluate(COMMENTING) == status

        log_in(page := to_provider(browser().new_page(), "/"), "eve")
        expect(page.get_by_role("alert")).to_contain_text("has not verified eve@example.com", timeout=30_000)
        expect(page.get_by_role("alert")).to_contain_text("/clubs/controllers")
        page.screenshot(path=tmp_path / "refused.png")

        anns = browser()
        first, second = to_provider(anns.new_page(), "/alerts/a-rent"), to_provider(anns.new_page(), "/trail")
        log_in(first, "ann")
        first.wait_for_url(f"{url}/alerts/a-rent")
        second.wait_for_url(f"{url}/trail")  # Keycloak's own page sees that she has logged in, and goes on.
