"""Three ways to a session: the link that `serve` prints, a token, and an OpenID Connect provider."""

import logging
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import quote, unquote

from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, Form, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from ledgerwatch.database import Database, credentials
from ledgerwatch.database.credentials import Credential, Role
from ledgerwatch.settings import ServeSettings
from ledgerwatch.web.fields import Text
from ledgerwatch.web.guard import cookie_name, session_of
from ledgerwatch.web.identity import PROVIDER_FAULTS, identify
from ledgerwatch.web.visit import Visit, local

router = APIRouter(include_in_schema=False)
log = logging.getLogger(__name__)
_WAY_BACK_SECONDS = 600


@dataclass(frozen=True)
class StartLink:
    """Signs in the person who started this process, and no other process takes it."""

    name: str
    hours: float
    key: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    made: float = field(default_factory=time.time)

    def enrol(self, database: Database) -> None:
        """So that `ledgerwatch token` lists it, and can revoke it."""
        with database.writing() as connection:
            credentials.keep(connection, self.key, "link", self.name, "reviewer", timedelta(hours=self.hours))

    def accepts(self, key: str) -> bool:
        fresh = time.time() < self.made + self.hours * 3600
        return secrets.compare_digest(key.encode(), self.key.encode()) and fresh


def provider(settings: ServeSettings) -> Any:
    """Authlib checks the state, the nonce, and the signature, issuer, audience and expiry of the ID token."""
    if not settings.issuer:
        return None
    return OAuth().register(
        "provider",
        client_id=settings.client_id,
        client_secret=settings.client_secret.get_secret_value() if settings.client_secret else None,
        server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": " ".join(settings.scopes), "code_challenge_method": "S256", "timeout": 10},
    )


@router.get("/sign-in")
def sign_in(visit: Visit, key: Text = "", next: Text = "") -> Response:
    request = visit.request
    link: StartLink | None = request.app.state.link
    way_back = _cookie(visit.site.settings.serve, "-next")
    if key:
        target = next or unquote(request.cookies.get(way_back["key"], ""))
        if link and link.accepts(key) and (response := _enter_with(visit, "link", key, target)):
            response.delete_cookie(**way_back)
            return response
        return _ask(visit, target, "That link has expired or was revoked. Start the app again for a new one.")
    if next and session_of(request):  # They have signed in from another tab meanwhile.
        return RedirectResponse(local(next), 303)
    response = _ask(visit, next, None)
    # The printed link does not know where they were going. A browser's own fetches go nowhere.
    if link and next and request.headers.get("Sec-Fetch-Dest", "document") == "document":
        response.set_cookie(value=quote(local(next), safe=""), max_age=_WAY_BACK_SECONDS, **way_back)
    return response


@router.post("/sign-in")
def with_token(
    visit: Visit, token: Annotated[Text, Form()] = "", next: Annotated[Text, Form()] = "/"
) -> Response:
    entered = _enter_with(visit, "token", token.strip(), next)
    return entered or _ask(visit, next, "That token is mistyped, has expired or was revoked.")


@router.get("/sign-in/provider")
async def to_provider(visit: Visit, next: Text = "/") -> Response:
    if (provider := visit.request.app.state.provider) is None:
        return _ask(visit, next, "No identity provider is set up.")
    callback = f"{visit.site.settings.serve.url}/sign-in/callback"
    try:
        trip = await provider.create_authorization_url(callback)
    except PROVIDER_FAULTS as error:
        log.warning("the identity provider cannot be used: %r", error)
        return _ask(visit, next, "Your identity provider cannot be reached. Try again in a moment.", 502)
    # Kept with this trip's state, since each tab makes a trip of its own.
    await provider.save_authorize_data(visit.request, redirect_uri=callback, target=next, **trip)
    return RedirectResponse(trip["url"], 302)


@router.get("/sign-in/callback")
async def from_provider(visit: Visit, state: Text = "") -> Response:
    request, settings = visit.request, visit.site.settings.serve
    if (provider := request.app.state.provider) is None:
        return _ask(visit, "/", "No identity provider is set up.")
    target = (await provider.framework.get_state_data(request.session, state) or {}).get("target", "/")
    try:
        person = await identify(provider, await provider.authorize_access_token(request))
    except PROVIDER_FAULTS as error:
        log.warning("a sign-in failed: %r", error)
        return _ask(visit, target, "Your identity provider did not confirm the sign-in. Try again.")
    roles: dict[Role, list[str]] = {"reviewer": settings.reviewers, "viewer": settings.viewers}
    for role, rules in roles.items():
        if person.is_among(rules):
            return await run_in_threadpool(
                _open_session, visit, visit.site.database, person.name, role, target
            )
    return _ask(visit, target, person.refusal(), 403)


@router.post("/sign-out")
def sign_out(visit: Visit) -> Response:
    if found := session_of(visit.request):
        session, database = found
        with database.writing() as connection:
            credentials.revoke(connection, session)
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(**_cookie(visit.site.settings.serve))
    return response


def _enter_with(visit: Visit, kind: credentials.Kind, secret: str, target: str) -> Response | None:
    if found := visit.request.app.state.keyring.find(kind, secret):
        opener, database = found
        with suppress(credentials.Revoked):
            return _open_session(visit, database, opener.name, opener.role, target, opener)
    return None


def _ask(visit: Visit, target: str, fault: str | None, status: int = 401) -> Response:
    values = {"fault": fault, "target": local(target), "serve": visit.site.settings.serve}
    return visit.page(
        "sign_in.html", status if fault else 200, has_link=visit.request.app.state.link, **values
    )


def _open_session(
    visit: Visit, database: Database, name: str, role: Role, target: str, opener: Credential | None = None
) -> Response:
    settings = visit.site.settings.serve
    life = timedelta(hours=settings.session_hours)
    with database.writing() as connection:
        secret = credentials.issue(connection, "session", name, role, life, opener)
    response = RedirectResponse(local(target), 303)
    response.set_cookie(value=secret, max_age=round(life.total_seconds()), **_cookie(settings))
    return response


def _cookie(settings: ServeSettings, suffix: str = "") -> dict[str, Any]:
    # Strict would leave a person signed out when they follow a notification's link.
    secure = settings.url.startswith("https:")
    return {"key": cookie_name(settings) + suffix, "httponly": True, "samesite": "lax", "secure": secure}
